model! {
    /// The project that something belongs to.
    pub struct ProjectOwner {
        /// The project's name.
        #[schemars(length(min = 1))]
        pub project_name: String,
    }

    /// The component that something belongs to.
    pub struct Owner {
        /// The project's name.
        #[schemars(length(min = 1))]
        pub project_name: String,
        /// The component's name.
        #[schemars(length(min = 1))]
        pub component_name: String,
    }
}

impl Owner {
    /// The owner with these names.
    pub fn new(project: &str, component: &str) -> Self {
        Self {
            project_name: project.into(),
            component_name: component.into(),
        }
    }

    /// The field selector of the objects that name a component like this one, in any project.
    pub fn field_selector(&self) -> String {
        let name = self
            .component_name
            .replace('\\', r"\\")
            .replace(',', r"\,")
            .replace('=', r"\=");
        format!("spec.owner.componentName={name}")
    }
}

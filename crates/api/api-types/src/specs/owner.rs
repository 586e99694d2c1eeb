model! {
    pub struct ProjectOwner {
        /// The project's name.
        #[schemars(length(min = 1))]
        pub project_name: String,
    }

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
    pub fn new(project: &str, component: &str) -> Self {
        Self {
            project_name: project.into(),
            component_name: component.into(),
        }
    }
}

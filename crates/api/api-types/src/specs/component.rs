use super::{Application, ComponentBuild, DEFAULT, Owner, ProjectOwner, Runnable, TypeChoice};

model! {
    /// One deployable unit of a project.
    pub struct ComponentSpec {
        /// The project.
        pub owner: ProjectOwner,
        /// Service, WebApplication, ScheduledTask, ManualTask, APIProxy, or another type that runs as a service.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub r#type: String,
        #[serde(flatten)]
        pub choice: TypeChoice,
        /// With a `componentType`: variables, files, hooks, processes and the canary, as a Service has them.
        pub application: Option<Application>,
        /// How to build it from source.
        pub build: Option<ComponentBuild>,
    }
}

impl crate::Component {
    /// With a `componentType`, it keeps its first Binding itself, as a Service does.
    pub fn as_runnable(&self) -> Option<Runnable> {
        self.spec.choice.component_type.as_ref()?;
        Some(Runnable {
            owner: Owner::new(&self.spec.owner.project_name, self.logical_name()),
            workload_name: self.name().into(),
            class_name: DEFAULT.into(),
            application: self.spec.application.clone(),
            ..Default::default()
        })
    }
}

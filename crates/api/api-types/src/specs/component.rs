use super::{ComponentBuild, ProjectOwner};

model! {
    /// One deployable unit of a project.
    pub struct ComponentSpec {
        /// The project.
        pub owner: ProjectOwner,
        /// Service, WebApplication, ScheduledTask, ManualTask, APIProxy, or another type that runs as a service.
        pub r#type: String,
        /// How to build it from source.
        pub build: Option<ComponentBuild>,
    }
}

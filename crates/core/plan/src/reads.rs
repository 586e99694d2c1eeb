//! The kinds that each part of this crate reads. A controller watches those of the parts that it calls.

use api_types::Kind::{self, *};

/// Kinds that must be cached.
#[derive(Clone, Copy, Debug)]
pub struct Reads {
    /// Those whose spec or status is read.
    pub objects: &'static [Kind],
    /// Those of which only names, parents and readiness are read.
    pub summaries: &'static [Kind],
}

/// For Bindings, their APIs and previews, and for what a promotion would leave out.
pub const BINDINGS: Reads = Reads {
    objects: &[
        Project,
        DeploymentPipeline,
        Environment,
        DataPlane,
        ServiceClass,
        WebApplicationClass,
        ScheduledTaskClass,
        APIClass,
        ConfigurationGroup,
        ComponentSettings,
        Resource,
        ResourceClass,
        ServiceBinding,
        WebApplicationBinding,
        ScheduledTaskBinding,
        API,
        APIBinding,
        Release,
        Rollout,
        Endpoint,
    ],
    summaries: &[Component],
};

/// For [`crate::DeploymentPlan`].
pub const DEPLOYMENTS: Reads = Reads {
    objects: &[
        Project,
        Environment,
        DataPlane,
        ServiceClass,
        ConfigurationGroup,
        ComponentSettings,
        Resource,
        ResourceClass,
        Component,
        DeploymentTrack,
        DeployableArtifact,
        Deployment,
        Endpoint,
        Rollout,
    ],
    summaries: &[],
};

/// For [`crate::routes_of`].
pub const ENDPOINTS: Reads = Reads {
    objects: &[
        Project,
        Environment,
        DataPlane,
        ComponentSettings,
        Component,
        Deployment,
        Endpoint,
    ],
    summaries: &[DeploymentTrack],
};

/// For [`crate::Planner`].
pub const RELEASES: Reads = Reads {
    objects: &[Environment, DataPlane],
    summaries: &[Project],
};

/// For [`crate::resource`].
pub const RESOURCES: Reads = Reads {
    objects: &[
        Resource,
        ResourceClass,
        ComponentSettings,
        DeployableArtifact,
        Release,
        ServiceBinding,
        WebApplicationBinding,
        ScheduledTaskBinding,
        Deployment,
    ],
    summaries: &[Project, Component, Environment],
};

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
        ComponentBinding,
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
        BackupSchedule,
        Backup,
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

/// For [`crate::Planner`], and for the backups that a hook waits for.
pub const RELEASES: Reads = Reads {
    objects: &[Environment, DataPlane, BackupSchedule, Backup],
    summaries: &[Project],
};

/// For [`crate::resource`] and [`crate::data_format`].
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
        ComponentBinding,
        Deployment,
        Restore,
    ],
    summaries: &[Project, Component, Environment],
};

/// For [`crate::backup`].
pub const BACKUPS: Reads = Reads {
    objects: &[
        Environment,
        DataPlane,
        Resource,
        ResourceClass,
        ComponentSettings,
        DeployableArtifact,
        Release,
        ServiceBinding,
        WebApplicationBinding,
        ScheduledTaskBinding,
        ComponentBinding,
        Deployment,
        BackupSchedule,
        Backup,
        Restore,
    ],
    summaries: &[Project, Component],
};

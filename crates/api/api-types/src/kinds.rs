//! The table of kinds: each one's names, spec, status and finalizer.

use kube_core::ApiResource;
use serde_json::Value;

/// OpenChoreo's API group.
pub const GROUP: &str = "openchoreo.dev";
/// The API version of every kind.
pub const VERSION: &str = "v1alpha1";
/// The `apiVersion` of OpenChoreo's kinds.
pub const API_VERSION: &str = "openchoreo.dev/v1alpha1";
/// The group of the kinds that OpenChoreo does not have.
pub const OWN_GROUP: &str = "pavane.dev";
/// The `apiVersion` of Pavane's own kinds.
pub const OWN_API_VERSION: &str = "pavane.dev/v1alpha1";

/// Passes the table to a macro. A row has a kind, its plural, short names, scope, spec, and what its status adds.
macro_rules! with_kinds {
    ($declare:ident) => { $declare! {
        Organization: "organizations" ["org", "orgs"], ClusterResourceScope, OrganizationSpec, OrganizationDetails;
        DataPlane: "dataplanes" ["dp", "dps"], Namespaced, DataPlaneSpec, PlaneDetails;
        BuildPlane: "buildplanes" [], Namespaced, BuildPlaneSpec, PlaneDetails;
        Environment: "environments" ["env", "envs"], Namespaced, EnvironmentSpec, NoDetails;
        DeploymentPipeline: "deploymentpipelines" ["deppipe", "deppipes"], Namespaced, DeploymentPipelineSpec, NoDetails;
        ServiceClass: "serviceclasses" [], Namespaced, ServiceClassSpec, NoDetails;
        WebApplicationClass: "webapplicationclasses" [], Namespaced, WebApplicationClassSpec, NoDetails;
        ScheduledTaskClass: "scheduledtaskclasses" [], Namespaced, ScheduledTaskClassSpec, NoDetails;
        APIClass: "apiclasses" [], Namespaced, ApiClassSpec, NoDetails;
        ConfigurationGroup: "configurationgroups" ["configgrp"], Namespaced, ConfigurationGroupSpec, NoDetails;
        ResourceClass: "resourceclasses" [], Namespaced, ResourceClassSpec, NoDetails;
        ComponentType: "componenttypes" ["ct", "cts"], Namespaced, ComponentTypeSpec, NoDetails;
        ClusterComponentType: "clustercomponenttypes" ["cct", "ccts"], ClusterResourceScope, ClusterComponentTypeSpec, NoDetails;
        Trait: "traits" [], Namespaced, TraitSpec, NoDetails;
        ClusterTrait: "clustertraits" ["ctrait", "ctraits"], ClusterResourceScope, ClusterTraitSpec, NoDetails;
        Project: "projects" ["proj", "projs"], Namespaced, ProjectSpec, ProjectDetails;
        Component: "components" ["comp", "comps"], Namespaced, ComponentSpec, NoDetails;
        ComponentSettings: "componentsettings" [], Namespaced, ComponentSettingsSpec, NoDetails;
        Resource: "resources" [], Namespaced, ResourceSpec, ResourceDetails;
        Workload: "workloads" [], Namespaced, WorkloadSpec, NoDetails;
        Service: "services" [], Namespaced, ServiceSpec, Running;
        WebApplication: "webapplications" [], Namespaced, WebApplicationSpec, Running;
        ScheduledTask: "scheduledtasks" [], Namespaced, ScheduledTaskSpec, Running;
        ServiceBinding: "servicebindings" [], Namespaced, ServiceBindingSpec, Running;
        WebApplicationBinding: "webapplicationbindings" [], Namespaced, WebApplicationBindingSpec, Running;
        ScheduledTaskBinding: "scheduledtaskbindings" [], Namespaced, ScheduledTaskBindingSpec, Running;
        ComponentBinding: "componentbindings" [], Namespaced, ComponentBindingSpec, Running;
        API: "apis" [], Namespaced, ApiSpec, Addressed;
        APIBinding: "apibindings" [], Namespaced, ApiBindingSpec, Addressed;
        Release: "releases" [], Namespaced, ReleaseSpec, Inventory;
        Promotion: "promotions" [], Namespaced, PromotionSpec, PromotionDetails;
        Rollout: "rollouts" [], Namespaced, RolloutSpec, RolloutDetails;
        AnalysisRun: "analysisruns" [], Namespaced, AnalysisRunSpec, AnalysisRunDetails;
        Alert: "alerts" [], Namespaced, AlertSpec, NoDetails;
        Trigger: "triggers" [], Namespaced, TriggerSpec, TriggerDetails;
        Preview: "previews" [], Namespaced, PreviewSpec, PreviewDetails;
        DeploymentTrack: "deploymenttracks" ["deptrack", "deptracks"], Namespaced, DeploymentTrackSpec, NoDetails;
        Build: "builds" [], Namespaced, BuildSpec, BuildDetails;
        GitCommitRequest: "gitcommitrequests" [], Namespaced, GitCommitRequestSpec, GitCommitDetails;
        DeployableArtifact: "deployableartifacts" [], Namespaced, DeployableArtifactSpec, ArtifactDetails;
        Deployment: "deployments" [], Namespaced, DeploymentSpec, Deployed;
        Endpoint: "endpoints" [], Namespaced, EndpointSpec, Deployed;
        BackupSchedule: "backupschedules" [], Namespaced, BackupScheduleSpec, BackupScheduleDetails;
        Backup: "backups" [], Namespaced, BackupSpec, Transferred;
        Restore: "restores" [], Namespaced, RestoreSpec, RestoreDetails;
    } };
}
pub(crate) use with_kinds;

macro_rules! declare_names {
    ($($kind:ident: $plural:literal $short:tt, $scope:ty, $spec:ty, $details:ty;)*) => {
        /// One of the kinds that Pavane serves.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind),* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind),*];

            /// As a manifest spells it.
            pub const fn name(self) -> &'static str {
                match self { $(Kind::$kind => stringify!($kind)),* }
            }

            /// As a URL and a Role spell it.
            pub const fn plural(self) -> &'static str {
                match self { $(Kind::$kind => $plural),* }
            }

            /// The abbreviations that kubectl takes.
            pub const fn short_names(self) -> &'static [&'static str] {
                match self { $(Kind::$kind => &$short),* }
            }

            /// How the reasons `NotFound`, `Finalizing` and `Created` of this kind are spelt.
            pub(crate) const fn reasons(self) -> [&'static str; 3] {
                match self {$(
                    Kind::$kind => [
                        concat!(stringify!($kind), "NotFound"),
                        concat!(stringify!($kind), "Finalizing"),
                        concat!(stringify!($kind), "Created"),
                    ],
                )*}
            }
        }
    };
}
with_kinds!(declare_names);

impl Kind {
    /// The kinds that join a Workload to a class.
    pub const RUNNABLES: [Kind; 3] = [Kind::Service, Kind::WebApplication, Kind::ScheduledTask];
    /// The Binding kind of each of those, and that of a Component with a `componentType`.
    pub const BINDINGS: [Kind; 4] = [
        Kind::ServiceBinding,
        Kind::WebApplicationBinding,
        Kind::ScheduledTaskBinding,
        Kind::ComponentBinding,
    ];

    /// The kinds that place a component in an environment.
    pub const PLACEMENTS: [Kind; 5] = [
        Kind::ServiceBinding,
        Kind::WebApplicationBinding,
        Kind::ScheduledTaskBinding,
        Kind::ComponentBinding,
        Kind::Deployment,
    ];

    /// The kinds of types and traits, which are those of OpenChoreo 1.2.
    pub const DEFINITIONS: [Kind; 4] = [
        Kind::ComponentType,
        Kind::ClusterComponentType,
        Kind::Trait,
        Kind::ClusterTrait,
    ];

    /// The kind that is spelt so.
    pub fn from_name(name: &str) -> Option<Kind> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    /// The kind of a manifest, if it is one of ours.
    pub fn of(manifest: &Value) -> Option<Kind> {
        Kind::from_name(manifest["kind"].as_str()?)
            .filter(|kind| manifest["apiVersion"] == kind.api_version())
    }

    /// Whether the OpenChoreo that Pavane takes over has this kind too.
    pub fn is_inherited(self) -> bool {
        self.is_openchoreos() && !Self::DEFINITIONS.contains(&self)
    }

    /// Whether any OpenChoreo has this kind too.
    const fn is_openchoreos(self) -> bool {
        use Kind::*;
        !matches!(
            self,
            ComponentSettings
                | ComponentBinding
                | Resource
                | ResourceClass
                | Promotion
                | Rollout
                | AnalysisRun
                | Alert
                | Trigger
                | Preview
                | BackupSchedule
                | Backup
                | Restore
        )
    }

    /// Its API group.
    pub const fn group(self) -> &'static str {
        if self.is_openchoreos() {
            GROUP
        } else {
            OWN_GROUP
        }
    }

    /// Its group and version, as a manifest states them.
    pub const fn api_version(self) -> &'static str {
        if self.is_openchoreos() {
            API_VERSION
        } else {
            OWN_API_VERSION
        }
    }

    /// Whether its objects are in a namespace.
    pub fn is_namespaced(self) -> bool {
        self != Kind::Organization && !self.is_shared()
    }

    /// Whether its objects are the whole cluster's, and no organization's.
    pub fn is_shared(self) -> bool {
        matches!(self, Kind::ClusterComponentType | Kind::ClusterTrait)
    }

    /// Whether this kind has `spec.owner.componentName`.
    pub fn names_its_component(self) -> bool {
        matches!(
            self,
            Kind::Workload | Kind::API | Kind::Release | Kind::Build | Kind::ComponentSettings
        ) || matches!(
            self,
            Kind::Rollout | Kind::AnalysisRun | Kind::Trigger | Kind::Preview
        ) || Self::RUNNABLES.contains(&self)
            || Self::BINDINGS.contains(&self)
    }

    /// Whether a list of this kind can be narrowed by `spec.owner.projectName`.
    pub fn is_selectable_by_project(self) -> bool {
        self == Kind::Component || self.names_its_component()
    }

    /// Whether this kind says what and where an organization's tenants are. Its number does not grow with the components.
    pub fn is_of_tenancy(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Organization | DataPlane | BuildPlane | Environment | DeploymentPipeline | Project
        )
    }

    /// Whether a controller reports on this kind. The others are only read.
    pub fn is_reconciled(self) -> bool {
        use Kind::*;
        !matches!(
            self,
            ServiceClass
                | WebApplicationClass
                | ScheduledTaskClass
                | APIClass
                | ResourceClass
                | ConfigurationGroup
                | ComponentSettings
                | Alert
        ) && !Self::DEFINITIONS.contains(&self)
    }

    /// The finalizer's name, without its domain.
    pub fn finalizer(self) -> Option<&'static str> {
        Some(match self {
            Kind::Organization => "delete-namespace",
            Kind::Project => "project-cleanup",
            Kind::Component => "component-cleanup",
            Kind::DeploymentTrack => "deploymenttrack-cleanup",
            Kind::DeployableArtifact => "deployableartifact-cleanup",
            Kind::Deployment | Kind::Endpoint => "data-plane-cleanup",
            Kind::Release | Kind::DataPlane => "dataplane-cleanup",
            Kind::BuildPlane => "buildplane-cleanup",
            Kind::Build => "build-cleanup",
            Kind::Backup | Kind::Restore => "backup-cleanup",
            Kind::Resource => "resource-in-use",
            Kind::Environment => "environment-cleanup",
            _ => return None,
        })
    }

    /// The kind as a client addresses it.
    pub fn resource(self) -> ApiResource {
        ApiResource {
            group: self.group().into(),
            version: VERSION.into(),
            api_version: self.api_version().into(),
            kind: self.name().into(),
            plural: self.plural().into(),
        }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

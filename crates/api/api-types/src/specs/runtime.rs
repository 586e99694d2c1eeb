//! The parts of `application` that go beyond one stateless container, and a class's limits on them.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::duration;
use k8s_openapi::api::core::v1::Probe;

choice! {
    /// Whether data goes with what it belongs to.
    pub enum DeletionPolicy {
        #[default]
        Retain,
        Delete,
    }

    /// What pods are spread over.
    pub enum Spread {
        #[default]
        Node,
        Zone,
    }
}

model! {
    /// A disk of the component's own.
    pub struct Volume {
        /// Its name. The same name gets the same data back.
        pub name: String,
        /// The absolute path of its folder in the main container.
        pub mount_path: String,
        /// A quantity, such as `10Gi`. It can grow, and never shrink.
        pub size: String,
        /// Default: the cluster's.
        pub storage_class: Option<String>,
        /// `Delete` lets the data go with the volume. Default: `Retain`.
        pub deletion_policy: Option<DeletionPolicy>,
        /// The one process that mounts it: `main`, or a worker. It is needed where there are `processes`.
        pub process: Option<String>,
        /// How it is backed up. Default: as its Environment says.
        pub backup: Option<super::BackupPolicy>,
    }

    /// Commands that run around a deployment.
    pub struct Hooks {
        /// Runs before anything else changes. If it fails, the old version goes on serving.
        pub pre_deploy: Option<Hook>,
        /// Runs once the new version is healthy.
        pub post_deploy: Option<Hook>,
    }

    /// A command that runs once.
    pub struct Hook {
        /// Replaces the image's entry point.
        pub command: Vec<String>,
        /// Its arguments.
        pub args: Vec<String>,
        /// How long it may take. Default: `10m`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub timeout: Option<String>,
    }

    /// What keeps some pods serving when a node goes.
    pub struct Availability {
        /// The pods, or the share of them, that a drain of nodes must leave.
        pub min_available: Option<IntOrString>,
        /// The pods, or the share of them, that a drain may take at once. Default: 1.
        pub max_unavailable: Option<IntOrString>,
        /// What the pods are spread over, as far as there is room.
        pub spread: Vec<Spread>,
    }

    /// A container's health checks.
    pub struct Probes {
        /// Restarts the container when it fails.
        pub liveness_probe: Option<Probe>,
        /// Keeps traffic away while it fails.
        pub readiness_probe: Option<Probe>,
        /// Holds the other two back until it has passed once.
        pub startup_probe: Option<Probe>,
    }

    /// An amount of CPU and memory.
    pub struct ResourceLimits {
        /// A quantity, such as `500m`.
        pub cpu: Option<String>,
        /// A quantity, such as `256Mi`.
        pub memory: Option<String>,
    }

    /// The settings of a container other than the main one.
    pub struct Sidecar {
        /// Health checks.
        pub probes: Option<Probes>,
        /// The most that it may use.
        pub resource_limits: Option<ResourceLimits>,
        /// What it is sure to get.
        pub resource_requests: Option<ResourceLimits>,
    }

    /// A ServiceAccount of the component's own.
    pub struct OwnAccount {
        /// The ServiceAccount's annotations. The class must allow each.
        pub annotations: BTreeMap<String, String>,
    }

    /// What `application` may ask for.
    pub struct Allowance {
        /// The most pods. Default: any number.
        pub max_replicas: Option<i32>,
        /// The highest request or limit of a container. Default: any.
        pub max_resources: Option<ResourceLimits>,
        /// The largest volume. Default: any.
        pub max_volume_size: Option<String>,
        /// The storage classes that a volume may name. Default: any.
        pub storage_classes: Vec<String>,
        /// Each annotation that an account may have, with the form of its value, in which `*` is any text, and
        /// `{project}` and `{environment}` are those. Default: none.
        pub service_account_annotations: BTreeMap<String, String>,
        /// The traits that a Component of a built-in type may have. Default: none.
        pub traits: Vec<super::TraitRef>,
    }
}

impl Volume {
    /// The name of the process that mounts it.
    pub fn process(&self) -> &str {
        super::given(&self.process).unwrap_or(super::MAIN_PROCESS)
    }
}

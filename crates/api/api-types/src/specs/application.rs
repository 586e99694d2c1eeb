use std::collections::BTreeMap;

use super::{
    AlertRule, Availability, Connection, Hooks, OwnAccount, Probes, ResourceLimits,
    RolloutStrategy, Sidecar, Volume,
};
use super::{MAIN_PROCESS, Process};

model! {
    /// How the main container runs.
    pub struct Application {
        /// Replaces the image's arguments.
        pub args: Vec<String>,
        /// Environment variables. They win over `envFrom`.
        pub env: Vec<EnvVar>,
        /// A variable for each key of a group or a Secret.
        pub env_from: Vec<EnvFrom>,
        /// Single files.
        pub file_mounts: Vec<FileMount>,
        /// A file for each key of a group or a Secret.
        pub file_mounts_from: Vec<FileMountsFrom>,
        /// Health checks.
        pub probes: Option<Probes>,
        /// The most that the container may use.
        pub resource_limits: Option<ResourceLimits>,
        /// What the container is sure to get.
        pub resource_requests: Option<ResourceLimits>,
        /// The number of pods, where no autoscaler decides. Default: the class's, or 1.
        #[schemars(range(min = 0))]
        pub replicas: Option<i32>,
        /// A disruption budget, and where the pods are spread.
        pub availability: Option<Availability>,
        /// The other containers' settings, by name.
        pub sidecars: BTreeMap<String, Sidecar>,
        /// An account of the component's own, for a cloud identity.
        pub service_account: Option<OwnAccount>,
        /// Disks that outlive the pods.
        pub volumes: Vec<Volume>,
        /// Commands that run once for each version.
        pub hooks: Option<Hooks>,
        /// How a new version takes over. Default: by the class's rolling update.
        pub rollout: Option<RolloutStrategy>,
        /// When the project's notifications are told, by name.
        pub alerts: BTreeMap<String, AlertRule>,
        /// Connections of the type `resource`, by name, beside the Workload's.
        pub connections: BTreeMap<String, Connection>,
        /// Further host names inside the project, which lead straight to the pods, on every port.
        pub aliases: Vec<String>,
        /// Autoscaling.
        pub scaling: Option<Scaling>,
        /// When a task runs.
        pub task: Option<Task>,
        /// Workers and scheduled commands beside the main process, by name.
        pub processes: BTreeMap<String, Process>,
        /// Further public addresses. Only in one environment's own settings, so that no promotion carries them.
        pub domains: Vec<Domain>,
    }

    /// A host of the user's own choice.
    pub struct Domain {
        /// The host, such as `shop.example.com`.
        pub host: String,
        /// The path that requests start with. Default: `/`.
        pub path: Option<String>,
        /// The endpoint or API that answers. Default: the only public one.
        pub endpoint: Option<String>,
        /// Where the certificate comes from. With `{}`, the plane gets and renews one by ACME.
        pub tls: DomainTls,
    }

    /// Where a domain's certificate comes from.
    pub struct DomainTls {
        /// One of the project's Secrets, with `tls.crt` and `tls.key`.
        pub secret_ref: Option<String>,
        /// A cert-manager issuer, which is asked for a Certificate.
        pub issuer_ref: Option<IssuerRef>,
    }

    /// An issuer of cert-manager.
    pub struct IssuerRef {
        /// The issuer.
        pub name: String,
        /// `ClusterIssuer` or `Issuer`. Default: `ClusterIssuer`.
        pub kind: Option<String>,
    }

    /// An environment variable.
    pub struct EnvVar {
        /// The variable's name.
        pub key: String,
        /// A plain value.
        pub value: Option<String>,
        /// A value from elsewhere.
        pub value_from: Option<ValueFrom>,
    }

    /// Where a value comes from.
    pub struct ValueFrom {
        /// A key of a ConfigurationGroup.
        pub configuration_group_ref: Option<KeyRef>,
        /// A key of a Secret in the project's namespace on the plane.
        pub secret_ref: Option<KeyRef>,
    }

    /// One key of a ConfigurationGroup or a Secret.
    pub struct KeyRef {
        /// The object.
        pub name: String,
        /// The key in it.
        pub key: String,
    }

    /// A ConfigurationGroup or a Secret whose keys all become variables.
    pub struct EnvFrom {
        /// A ConfigurationGroup. Its keys are upper-cased, with `_` for other signs.
        pub configuration_group_ref: Option<NameRef>,
        /// A Secret in the project's namespace on the plane. Its keys are used as they are.
        pub secret_ref: Option<NameRef>,
    }

    /// A reference by name.
    pub struct NameRef {
        /// The object.
        pub name: String,
    }

    /// One file in the container.
    pub struct FileMount {
        /// The file's absolute path.
        pub mount_path: String,
        /// Its content.
        pub value: Option<String>,
        /// Its content, from elsewhere.
        pub value_from: Option<ValueFrom>,
    }

    /// A ConfigurationGroup or a Secret whose keys all become files.
    pub struct FileMountsFrom {
        /// A ConfigurationGroup.
        pub configuration_group_ref: Option<FolderRef>,
        /// A Secret in the project's namespace on the plane.
        pub secret_ref: Option<FolderRef>,
    }

    /// What is mounted, and at which folder.
    pub struct FolderRef {
        /// The object.
        pub name: String,
        /// The absolute path of the folder that gets the files.
        pub mount_path: String,
    }

    /// How the number of pods follows the load.
    pub struct Scaling {
        /// A HorizontalPodAutoscaler.
        pub hpa: Option<Hpa>,
        /// Scaling to zero. Not done; reported when set.
        pub s2z: Option<ScaleToZero>,
    }

    /// A HorizontalPodAutoscaler's bounds and thresholds.
    pub struct Hpa {
        /// The fewest pods. Default: 1.
        pub min_replicas: Option<i32>,
        /// The most pods.
        pub max_replicas: Option<i32>,
        /// The CPU use to aim for, in percent of the request.
        pub cpu_threshold: Option<i32>,
        /// The memory use to aim for, in percent of the request.
        pub memory_threshold: Option<i32>,
    }

    /// Scaling to no pods. It is accepted, and not acted on.
    pub struct ScaleToZero {
        /// The most pods.
        pub max_replicas: Option<i32>,
        /// The requests that may wait for each pod.
        pub queue_length: Option<i32>,
    }

    /// When a task runs.
    pub struct Task {
        /// Stops new runs.
        pub disabled: Option<bool>,
        /// When it runs.
        pub schedule: Option<Schedule>,
    }

    /// A cron line in a time zone.
    pub struct Schedule {
        /// A cron line of five fields.
        pub cron: String,
        /// An IANA time zone. Default: `Etc/UTC`.
        pub timezone: Option<String>,
    }

    /// Values that differ by environment.
    pub struct ConfigurationGroupSpec {
        /// The keys.
        pub configurations: Vec<ConfigurationKey>,
        /// Named sets of environments that share values.
        pub environment_groups: Vec<EnvironmentGroup>,
        /// Not used; reported when set. The label `openchoreo.dev/project` limits a group to one project.
        #[schemars(extend("default" = {}))]
        pub scope: BTreeMap<String, String>,
    }

    /// One key of a group, with its values.
    pub struct ConfigurationKey {
        /// The key.
        pub key: String,
        /// Its values: an environment's own wins over its group's, and that over one that names neither.
        pub values: Vec<ConfigurationValue>,
    }

    /// A key's value in some environments.
    pub struct ConfigurationValue {
        /// The environment that this value is for.
        pub environment: Option<String>,
        /// The environment group that this value is for.
        pub environment_group_ref: Option<String>,
        /// A plain value.
        pub value: Option<String>,
        /// A path in Vault, whose key `value` is read on the plane. `path#key` reads another key, and `path#key#3` a version.
        pub vault_key: Option<String>,
    }

    /// A name for several environments.
    pub struct EnvironmentGroup {
        /// The set's name.
        pub name: String,
        /// Its environments.
        pub environments: Vec<String>,
    }
}

impl Application {
    /// Takes the settings of `other` that say how a version is operated, and are no part of it.
    pub fn operate_like(&mut self, other: &Self) {
        self.replicas = other.replicas;
        self.scaling.clone_from(&other.scaling);
        self.availability.clone_from(&other.availability);
        self.rollout.clone_from(&other.rollout);
        self.alerts.clone_from(&other.alerts);
        self.domains.clone_from(&other.domains);
        self.task.get_or_insert_default().disabled =
            other.task.as_ref().and_then(|task| task.disabled);
        self.task.take_if(|task| *task == Task::default());
        for volume in &mut self.volumes {
            if let Some(theirs) = other
                .volumes
                .iter()
                .find(|theirs| theirs.name == volume.name)
            {
                volume.size.clone_from(&theirs.size);
                volume.deletion_policy = theirs.deletion_policy;
                volume.backup.clone_from(&theirs.backup);
            }
        }
        for (name, theirs) in &other.processes {
            // A process that only `other` defines is of its version, and must not come along.
            if !theirs.has_a_command() {
                self.processes.entry(name.clone()).or_default();
            }
        }
        self.change_processes(|name, own| {
            own.operate_like(&other.processes.get(name).cloned().unwrap_or_default())
        });
    }

    /// Edits each process. An entry that ends up empty is removed.
    pub fn change_processes(&mut self, mut change: impl FnMut(&str, &mut Process)) {
        self.processes.retain(|name, process| {
            change(name, process);
            *process != Process::default()
        });
    }

    /// The processes that run. An environment may hold settings for one that this version does not have.
    pub fn defined_processes(&self) -> impl Iterator<Item = (&String, &Process)> {
        self.processes
            .iter()
            .filter(|(_, process)| process.has_a_command())
    }

    /// The variables of all of its processes.
    pub fn variables(&self) -> impl Iterator<Item = &EnvVar> {
        self.env.iter().chain(
            self.defined_processes()
                .flat_map(|(_, process)| &process.env),
        )
    }

    /// The volumes that the main process mounts.
    pub fn main_volumes(&self) -> impl Iterator<Item = &Volume> {
        self.volumes
            .iter()
            .filter(|volume| volume.process() == MAIN_PROCESS)
    }
}

//! A component's further processes, and the runs of what has a schedule.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{EnvVar, ResourceLimits, Scaling};
use crate::duration;

/// The name of the process that serves a component's endpoints. It has no entry in `processes`.
pub const MAIN_PROCESS: &str = "main";

choice! {
    /// What became of one run of a task.
    pub enum RunOutcome {
        #[default]
        Running,
        Succeeded,
        Failed,
        Missed,
    }
}

model! {
    /// Further pods with the component's image, configuration, connections and version. They have no port.
    pub struct Process {
        /// Replaces the entry point, and drops the arguments.
        pub command: Vec<String>,
        /// Replaces the arguments.
        pub args: Vec<String>,
        /// Variables, which win over the component's.
        pub env: Vec<EnvVar>,
        /// The most that it may use. Default: the component's.
        pub resource_limits: Option<ResourceLimits>,
        /// What it is sure to get. Default: the component's, unless it has limits of its own.
        pub resource_requests: Option<ResourceLimits>,
        /// The number of pods, where no autoscaler decides. Default: 1.
        #[schemars(range(min = 0))]
        pub replicas: Option<i32>,
        /// Autoscaling.
        pub scaling: Option<Scaling>,
        /// A cron line of five fields. With it, the process runs to its end at those times, and not all the time.
        pub schedule: Option<String>,
        /// The schedule's IANA time zone. Default: `Etc/UTC`.
        pub timezone: Option<String>,
        /// How long a scheduled run may take. Default: `1h`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub timeout: Option<String>,
        /// Switches it off.
        pub disabled: Option<bool>,
        /// A new value replaces its pods.
        pub restarted_at: Option<String>,
    }

    /// One run of a task or of a scheduled process.
    pub struct TaskRun {
        /// Its Job. One that was missed has none.
        pub job: Option<String>,
        /// What became of it.
        pub outcome: RunOutcome,
        /// When it began, or should have.
        pub began: Option<Time>,
        /// When it ended.
        pub ended: Option<Time>,
        /// Why it failed.
        pub cause: Option<String>,
        /// Its last lines, with the values of its Secrets masked.
        pub output: Option<String>,
    }

    /// The restarts of the containers that a Deployment has now.
    pub struct Restarts {
        /// How many there have been.
        pub count: i64,
        /// When the last was.
        pub last: Option<Time>,
        /// When a container that has not been restarted again was last killed for its memory.
        pub out_of_memory: Option<Time>,
    }
}

impl Process {
    /// Whether it says what to run. One that does not only holds an environment's settings for a process.
    pub fn has_a_command(&self) -> bool {
        !self.command.is_empty() || !self.args.is_empty()
    }

    /// Takes the settings of `other` that say how it is operated, and are no part of a version.
    pub fn operate_like(&mut self, other: &Self) {
        self.replicas = other.replicas;
        self.scaling.clone_from(&other.scaling);
        self.disabled = other.disabled;
        self.restarted_at.clone_from(&other.restarted_at);
    }
}

impl TaskRun {
    /// Whether it has failed or was missed.
    pub fn is_bad(&self) -> bool {
        matches!(self.outcome, RunOutcome::Failed | RunOutcome::Missed)
    }
}

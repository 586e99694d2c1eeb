//! When a component needs somebody's attention.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::ProjectOwner;
use crate::duration;

/// The alerts that every component has in production, and elsewhere once it names them.
pub const BUILT_IN_ALERTS: [&str; 3] = [CRASH_LOOP, OUT_OF_MEMORY, FAILED_TASK];
/// A container keeps crashing.
pub const CRASH_LOOP: &str = "crashLoop";
/// A container was killed for its memory.
pub const OUT_OF_MEMORY: &str = "outOfMemory";
/// The last run of something with a schedule has failed or was missed.
pub const FAILED_TASK: &str = "failedTask";

model! {
    /// One of `errorRate`, `latency`, `restarts` and `query`. The names `crashLoop`, `outOfMemory` and `failedTask` take none.
    pub struct AlertRule {
        /// The highest percent of the gateways' requests that may fail.
        #[schemars(range(min = 0, max = 100))]
        pub error_rate: Option<f64>,
        /// The longest that 95% of the gateways' requests may take, such as `500ms`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub latency: Option<String>,
        /// The most restarts of its containers.
        #[schemars(range(min = 0))]
        pub restarts: Option<i32>,
        /// The last while that those three are taken over. Default: `5m`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub over: Option<String>,
        /// PromQL as in an analysis. It fires while that gives any series, so write it as `queue_length > 100`.
        pub query: Option<String>,
        /// Switches it off.
        pub disabled: bool,
    }

    /// An alert that fires, or has lately ended. Pavane makes it.
    pub struct AlertSpec {
        /// The project. The label `openchoreo.dev/component` names the component, if it is about one.
        pub owner: ProjectOwner,
        /// The environment.
        pub environment: String,
        /// Its name in `application.alerts`, or the claim that is nearly full.
        pub rule: String,
        /// The cause, as one word for programs.
        pub reason: String,
        /// What was seen when it began.
        pub message: String,
        /// When it began.
        pub since: Option<Time>,
        /// When it ended.
        pub ended: Option<Time>,
    }
}

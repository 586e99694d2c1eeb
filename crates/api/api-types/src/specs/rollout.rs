//! How a new version takes over from the one that serves, and the measurements that decide it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{Hook, Owner};
use crate::duration;

/// The `pause` that ends only by `pavane rollout advance`.
pub const MANUAL: &str = "manual";

choice! {
    /// How far a Rollout has got.
    pub enum RolloutPhase {
        #[default]
        Progressing,
        Replacing,
        Draining,
        Complete,
        Aborted,
    }

    /// What a person can ask of a Rollout.
    pub enum RolloutAction {
        #[default]
        Advance,
        SkipSteps,
        Abort,
        Retry,
    }
}

model! {
    /// How a new version takes over.
    pub struct RolloutStrategy {
        /// Moves the gateways' traffic to the new version step by step.
        pub canary: Option<Canary>,
        /// Starts the new version beside the old, and then moves all traffic at once.
        pub blue_green: Option<BlueGreen>,
    }

    /// Traffic that moves step by step.
    pub struct Canary {
        /// After the last, the new version replaces the old. With none, it does so at once.
        pub steps: Vec<RolloutStep>,
    }

    /// Traffic that moves at once.
    pub struct BlueGreen {
        /// What must pass before the switch.
        pub analysis: Option<Analysis>,
        /// How long to wait before the switch, or `manual`.
        pub pause: Option<String>,
    }

    /// One step: a weight, a pause or an analysis.
    pub struct RolloutStep {
        /// The percent of the gateways' requests that the new version gets from now on.
        #[schemars(range(min = 0, max = 100))]
        pub weight: Option<i32>,
        /// How long to wait, such as `10m`, or `manual`.
        pub pause: Option<String>,
        /// What must pass.
        pub analysis: Option<Analysis>,
    }

    /// A check that a version must pass. With neither `prometheus` nor `job`, it is judged by its `traffic`.
    pub struct Analysis {
        /// What messages call it.
        pub name: Option<String>,
        /// A query to the DataPlane's `prometheus`.
        pub prometheus: Option<PrometheusAnalysis>,
        /// A command in the project's namespace, which passes by exiting with 0.
        pub job: Option<JobAnalysis>,
        /// The gateway's errors and latency, compared with the stable version's.
        pub traffic: Option<TrafficAnalysis>,
    }

    /// How much of a version's traffic is looked at.
    pub struct TrafficAnalysis {
        /// The fewest requests that pass. Default: 100.
        #[schemars(range(min = 1))]
        pub requests: Option<i32>,
        /// The shortest time that passes. Default: `1m`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub duration: Option<String>,
        /// How long to wait for those requests. Default: `30m`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub timeout: Option<String>,
    }

    /// A query whose value must stay within bounds.
    pub struct PrometheusAnalysis {
        /// PromQL, which may hold `{{ .namespace }}`, `.service`, `.project`, `.component` and `.environment`.
        pub query: String,
        /// The lowest value that passes.
        pub min: Option<f64>,
        /// The highest value that passes.
        pub max: Option<f64>,
        /// How many measurements must pass. Default: 3.
        #[schemars(range(min = 1))]
        pub count: Option<i32>,
        /// The time before each. Default: `30s`.
        #[schemars(regex(pattern = duration::PATTERN))]
        pub interval: Option<String>,
    }

    /// A command that must succeed.
    pub struct JobAnalysis {
        /// The image. It gets the query's placeholders as `PAVANE_NAMESPACE`, `PAVANE_SERVICE` and so on.
        #[schemars(length(min = 1))]
        pub image: String,
        #[serde(flatten)]
        pub run: Hook,
    }

    /// The change of version of one Binding or Deployment that has `application.rollout`. Pavane makes it, and writes all but `command`.
    pub struct RolloutSpec {
        /// The component.
        pub owner: Owner,
        /// The environment.
        pub environment: String,
        /// Counts up with each new candidate, and each change of the steps.
        pub attempt: i64,
        /// The version that is being tried.
        pub candidate: Option<Candidate>,
        /// The steps.
        pub steps: Vec<RolloutStep>,
        /// The versions that served before the stable one, as format 2 stored them. They move to its owner's `status.versions`.
        pub earlier: Vec<String>,
        /// Whether the candidate was let through a freeze.
        pub overrides_freeze: bool,
        /// What a person has asked for.
        pub command: Option<RolloutCommand>,
    }

    /// A version that is being tried.
    pub struct Candidate {
        /// A hash of its pods.
        pub version: String,
        /// The same of the version that it would replace.
        pub replaces: String,
        /// Its main image.
        pub image: String,
        /// The Service that leads to it alone.
        pub service: String,
    }

    /// What a person has asked of one attempt.
    pub struct RolloutCommand {
        /// `Advance` ends a pause; `SkipSteps` skips all that are left, analyses too; `Retry` tries an aborted version again.
        pub action: RolloutAction,
        /// The attempt that it is for.
        pub attempt: i64,
        /// The step that `Advance` is for.
        pub step: Option<u32>,
    }

    /// Where an attempt stands.
    pub struct RolloutDetails {
        /// The attempt that the rest speaks of.
        pub attempt: Option<i64>,
        /// The steps are `Progressing`. Then the stable pods are replaced, and the candidate's own are drained.
        pub phase: Option<RolloutPhase>,
        /// The step that is under way, from 0.
        pub step: Option<u32>,
        /// The candidate's percent of the requests.
        pub weight: Option<i32>,
        /// When the pause began.
        pub since: Option<Time>,
        /// Why it was aborted.
        pub cause: Option<String>,
    }

    /// One analysis, for a step of a Rollout or for a Promotion. Pavane makes it.
    pub struct AnalysisRunSpec {
        /// The component.
        pub owner: Owner,
        /// The environment.
        pub environment: String,
        /// The Service of the version that is judged.
        pub service: String,
        /// What is measured.
        pub analysis: Analysis,
    }

    /// What an analysis has found so far.
    pub struct AnalysisRunDetails {
        /// The measurements that have passed.
        pub measured: Option<i32>,
        /// The queries in a row that gave no data.
        pub missed: Option<i32>,
        /// When the last was made.
        pub measured_at: Option<Time>,
        /// Set once it has ended.
        pub passed: Option<bool>,
        /// What was last seen.
        pub finding: Option<String>,
    }
}

impl Analysis {
    /// Whether it goes by the gateway's figures.
    pub fn is_of_traffic(&self) -> bool {
        self.prometheus.is_none() && self.job.is_none()
    }
}

impl RolloutStrategy {
    /// The steps of a canary, or those that blue-green stands for.
    pub fn steps(&self) -> Vec<RolloutStep> {
        let Some(BlueGreen { analysis, pause }) = self.blue_green.clone() else {
            return self.canary.clone().unwrap_or_default().steps;
        };
        let none = RolloutStep::default;
        let all = [
            RolloutStep { analysis, ..none() },
            RolloutStep { pause, ..none() },
            RolloutStep {
                weight: Some(100),
                ..none()
            },
        ];
        all.into_iter().filter(|step| *step != none()).collect()
    }
}

impl crate::Rollout {
    /// Where the present attempt stands.
    pub fn state(&self) -> RolloutDetails {
        self.status.details.of_attempt(self.spec.attempt)
    }

    /// The phase of the present attempt. With no candidate, it is complete.
    pub fn phase(&self) -> RolloutPhase {
        match self.spec.candidate {
            Some(_) => self.state().phase.unwrap_or_default(),
            None => RolloutPhase::Complete,
        }
    }

    /// What a person has asked of the present attempt.
    pub fn action(&self) -> Option<RolloutAction> {
        let command = self.spec.command.as_ref()?;
        (command.attempt == self.spec.attempt).then_some(command.action)
    }

    /// The cause of an abort that a person has asked for.
    pub fn aborted_by(&self) -> String {
        let person = self.annotation(crate::labels::CHANGED_BY);
        format!("{} aborted it", person.unwrap_or("somebody"))
    }
}

impl RolloutDetails {
    /// Where an attempt stands. One that has not been taken up is at its start.
    pub fn of_attempt(&self, attempt: i64) -> Self {
        let start = || Self {
            attempt: Some(attempt),
            phase: Some(RolloutPhase::Progressing),
            step: Some(0),
            weight: Some(0),
            ..Self::default()
        };
        if self.attempt == Some(attempt) {
            self.clone()
        } else {
            start()
        }
    }

    /// All of it that shapes the objects. A Release or a Deployment says with this text what it was rendered for.
    pub fn stage(&self) -> String {
        format!(
            "{}/{:?}/{}",
            self.attempt.unwrap_or_default(),
            self.phase.unwrap_or_default(),
            self.weight.unwrap_or_default()
        )
    }
}

//! What all kinds report, and the inventory of those that write to a plane.

use crate::{Restarts, RunOutcome, TaskRun, given};
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::{Timestamp, Unit},
};

use crate::{Class, Json, Problem, Reason, Remedy};

/// True while this generation is running and healthy.
pub const READY: &str = "Ready";
/// On a Binding: False while a reference that has never resolved is left out.
pub const CONFIGURATION_RESOLVED: &str = "ConfigurationResolved";
/// False once a claim that had been made was deleted by somebody else.
pub const DATA_KEPT: &str = "DataKept";
/// On a Binding or Deployment: False while the last run of something with a schedule has failed or was missed.
pub const RUNS_SUCCEED: &str = "RunsSucceed";
/// On an object that is being deleted: True while it, or a child, waits for more than time.
pub const DELETION_BLOCKED: &str = "DeletionBlocked";
/// True while only an edit can help.
pub const STALLED: &str = "Stalled";

/// The longest message that a condition carries.
const MESSAGE_LIMIT: usize = 2048;

choice! {
    /// Whether a condition holds.
    pub enum Truth {
        True,
        False,
        #[default]
        Unknown,
    }

    /// How an object on a plane is doing.
    pub enum Health {
        Healthy,
        Progressing,
        Degraded,
        Suspended,
        #[default]
        #[serde(other)]
        Unknown,
    }
}

model! {
    /// What the controller last saw.
    pub struct Status<D> {
        /// The generation that this status speaks of.
        pub observed_generation: Option<i64>,
        /// `Ready`, `Stalled` when only an edit can help, and those of the kind.
        pub conditions: Vec<Condition>,
        #[serde(flatten)]
        pub details: D,
    }

    /// A status with only the common fields.
    pub struct NoDetails {}

    /// One aspect of an object's state.
    pub struct Condition {
        /// The aspect.
        pub r#type: String,
        /// Whether it holds.
        pub status: Truth,
        /// The cause, as one word for programs.
        pub reason: String,
        /// The cause, for people.
        pub message: String,
        /// The generation that this condition speaks of.
        pub observed_generation: Option<i64>,
        /// When `status` last changed.
        pub last_transition_time: Option<Time>,
    }

    /// What an owner has put on which plane.
    pub struct Inventory {
        /// The plane that `resources` are on.
        pub plane: Option<PlaneRef>,
        /// Each object that is wanted, or is not yet seen gone.
        pub resources: Vec<ResourceRecord>,
        /// Further planes that hold objects of this owner, as during a move.
        pub other_planes: Vec<PlaneInventory>,
        /// The last value of `pavane.dev/reconcile-at` that was acted on.
        pub last_handled_reconcile_at: Option<String>,
        /// The hosts and paths that it wants, and that another owner has.
        pub taken_addresses: Vec<String>,
        /// The claims and passwords that somebody else deleted, and that no restore has mended.
        pub lost: Vec<String>,
    }

    /// The objects on one plane.
    pub struct PlaneInventory {
        /// The plane.
        pub plane: PlaneRef,
        /// The objects.
        pub resources: Vec<ResourceRecord>,
    }

    /// A DataPlane or a BuildPlane.
    #[derive(Eq, PartialOrd, Ord, Hash)]
    pub struct PlaneRef {
        /// Its namespace.
        pub namespace: String,
        /// Its `metadata.name`.
        pub name: String,
        /// Whether it is a BuildPlane.
        pub build: bool,
    }

    /// One object on a plane.
    pub struct ResourceRecord {
        /// Its id in the owner's list.
        pub id: String,
        /// Its API group; empty for the core group.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub group: String,
        /// Its API version.
        pub version: String,
        /// Its kind.
        pub kind: String,
        /// Its namespace, if it has one.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub namespace: String,
        /// Its name.
        pub name: String,
        /// Its own status, left out where the whole would not fit.
        pub status: Option<Json>,
        /// Healthy, Progressing, Degraded, Suspended or Unknown.
        #[schemars(with = "Option<String>")]
        pub health_status: Option<Health>,
        /// Why it is not healthy, left out where the whole would not fit.
        pub cause: Option<Cause>,
        /// When `status` or `healthStatus` last changed.
        pub last_observed_time: Option<Time>,
        /// Its UID on the plane.
        pub uid: Option<String>,
        /// A hash of the fields that the last apply gave us. It changes when someone else edits one of them.
        pub fingerprint: Option<String>,
        /// What tells whether it has changed since: the digest of what was applied, or a Secret's resource version.
        pub content: Option<String>,
        /// For a claim that has taken another's place: what tells its data from other data.
        pub data_id: Option<String>,
        /// Whether every attempt to create it was refused.
        pub absent: bool,
        /// A hash of the content with which it ran to its end. It is not made again until that changes.
        pub ended: Option<String>,
        /// For a component's healthy Deployment: the image digest that each container runs, where its node names one.
        pub digests: Option<std::collections::BTreeMap<String, String>>,
        /// For a project's Secret: a salted hash of the values that its pods were last rolled for.
        pub rolled_for: Option<String>,
        /// The process that it is of, unless that is the main one.
        pub process: Option<String>,
        /// For a component's Deployment: its containers' restarts.
        pub restarts: Option<Restarts>,
        /// For a component's CronJob: its last ten runs, and its last three bad ones, the oldest first.
        pub runs: Vec<TaskRun>,
    }

    /// Why something is not healthy.
    pub struct Cause {
        /// One word, for programs.
        pub reason: String,
        /// A sentence, for people.
        pub message: String,
    }
}

/// No resolver knows this domain; only the relay does.
const AGENT_DOMAIN: &str = ".agent.invalid";

impl PlaneRef {
    /// The host that stands for this plane where it is reached through its agent.
    pub fn agent_host(&self) -> String {
        format!(
            "{}.{}.{}{AGENT_DOMAIN}",
            if self.build { "build" } else { "data" },
            self.name,
            self.namespace
        )
    }

    /// The plane that a [`PlaneRef::agent_host`] stands for.
    pub fn of_agent_host(host: &str) -> Option<Self> {
        let (kind, rest) = host.strip_suffix(AGENT_DOMAIN)?.split_once('.')?;
        let (name, namespace) = rest.rsplit_once('.')?;
        ["build", "data"].contains(&kind).then(|| Self {
            build: kind == "build",
            ..Self::data(namespace, name)
        })
    }

    /// A DataPlane.
    pub fn data(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
            build: false,
        }
    }

    /// DataPlane or BuildPlane.
    pub fn kind(&self) -> crate::Kind {
        if self.build {
            crate::Kind::BuildPlane
        } else {
            crate::Kind::DataPlane
        }
    }
}

impl std::fmt::Display for PlaneRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}/{}", self.kind(), self.namespace, self.name)
    }
}

impl AsMut<Inventory> for Inventory {
    fn as_mut(&mut self) -> &mut Inventory {
        self
    }
}

impl Inventory {
    /// Every plane with its objects, the main one first.
    pub fn planes(&self) -> impl Iterator<Item = (&PlaneRef, &[ResourceRecord])> {
        let main = self
            .plane
            .iter()
            .map(|plane| (plane, self.resources.as_slice()));
        main.chain(
            self.other_planes
                .iter()
                .map(|other| (&other.plane, other.resources.as_slice())),
        )
    }
}

/// The present, to the second, as the API server stores it.
pub fn now() -> Time {
    let now = Timestamp::now();
    Time(now.round(Unit::Second).unwrap_or(now))
}

impl ResourceRecord {
    /// What is wrong with its last run that has ended, unless it is switched off.
    fn bad_run(&self) -> Option<(Reason, String)> {
        let run = self
            .runs
            .iter()
            .rfind(|run| run.outcome != RunOutcome::Running)?;
        if !run.is_bad() || self.health_status == Some(Health::Suspended) {
            return None;
        }
        let name = self.process.as_deref().unwrap_or("the task");
        let began = run.began.as_ref()?.0;
        if run.outcome == RunOutcome::Missed {
            return Some((
                Reason::RunMissed,
                format!("{name} did not start at {began}"),
            ));
        }
        let mut message = format!(
            "{name} failed in its run of {began}, since {}",
            run.cause.as_deref().unwrap_or_default()
        );
        if let Some(output) = given(&run.output) {
            message += &format!("; its last lines:\n{output}");
        }
        Some((Reason::RunFailed, message))
    }
}

impl Condition {
    /// Whether it holds.
    pub fn is_true(&self) -> bool {
        self.status == Truth::True
    }

    /// Whether something is wrong, and not merely under way or stopped on purpose.
    pub fn is_alarming(&self) -> bool {
        let calm = matches!(self.class(), Some(Class::Progress | Class::Rest));
        self.is_true() == (self.r#type == STALLED) && !calm
    }

    /// Whether this `Ready` condition is of something that is suspended or undeployed on purpose.
    pub fn is_at_rest(&self) -> bool {
        self.class() == Some(Class::Rest)
    }

    fn class(&self) -> Option<Class> {
        Reason::parse(&self.reason).map(Reason::class)
    }
}

impl<D> Status<D> {
    /// The condition of this type, of whichever generation.
    pub fn condition(&self, r#type: &str) -> Option<&Condition> {
        self.conditions
            .iter()
            .find(|condition| condition.r#type == r#type)
    }

    /// Sets a condition for `observed_generation`. Its time moves only if its truth does.
    pub fn set(&mut self, r#type: &str, holds: bool, reason: impl AsRef<str>, message: &str) {
        let status = if holds { Truth::True } else { Truth::False };
        let since = self
            .condition(r#type)
            .filter(|old| old.status == status)
            .and_then(|old| old.last_transition_time.clone());
        let condition = Condition {
            r#type: r#type.into(),
            status,
            reason: reason.as_ref().into(),
            message: message[..message.floor_char_boundary(MESSAGE_LIMIT)].into(),
            observed_generation: self.observed_generation,
            last_transition_time: Some(since.unwrap_or_else(now)),
        };
        match self.conditions.iter_mut().find(|old| old.r#type == r#type) {
            Some(old) => *old = condition,
            None => self.conditions.push(condition),
        }
    }

    /// Sets `RunsSucceed` by an inventory. It appears with the first bad run.
    pub fn report_runs(&mut self, records: &[ResourceRecord]) {
        let (reasons, messages): (Vec<_>, Vec<_>) =
            records.iter().filter_map(ResourceRecord::bad_run).unzip();
        if let Some(reason) = reasons.first() {
            self.set(RUNS_SUCCEED, false, reason, &messages.join("\n"));
        } else if self.condition(RUNS_SUCCEED).is_some() {
            self.set(
                RUNS_SUCCEED,
                true,
                Reason::RunsSucceed,
                "no task's last run has failed",
            );
        }
    }

    /// Removes a condition.
    pub fn unset(&mut self, r#type: &str) {
        self.conditions
            .retain(|condition| condition.r#type != r#type);
    }

    /// Sets `Ready=False`, with `Stalled` if only an edit can help.
    pub fn fail(&mut self, problem: &Problem) {
        self.set(READY, false, &problem.reason, &problem.message);
        match problem.remedy {
            Remedy::Edit => self.set(STALLED, true, &problem.reason, &problem.message),
            _ => self.unset(STALLED),
        }
    }

    /// Sets `Ready=True`, and removes `Stalled`.
    pub fn succeed(&mut self, reason: impl AsRef<str>, message: &str) {
        self.set(READY, true, reason, message);
        self.unset(STALLED);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transition_time_follows_the_truth_alone() {
        let mut status = Status::<NoDetails>::default();
        status.fail(&Problem::stalled("A", "a"));
        let epoch = Some(Time(Timestamp::UNIX_EPOCH));
        status.conditions[0].last_transition_time = epoch.clone();
        assert!(status.condition(STALLED).is_some());
        status.fail(&Problem::waiting("B", "b"));
        assert_eq!(status.conditions[0].last_transition_time, epoch);
        assert!(status.condition(STALLED).is_none());
        status.succeed("C", "c");
        assert_ne!(status.conditions[0].last_transition_time, epoch);
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let mut status = Status::<NoDetails>::default();
        status.succeed("R", &"€".repeat(1000));
        assert_eq!(status.conditions[0].message, "€".repeat(682));
    }
}

//! Backups of Resources and volumes, and restores from them.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::ProjectOwner;
use crate::{Inventory, Json, PlaneRef};

/// The Secret in an organization's namespace that holds the key of all its backups.
pub const BACKUP_KEY: &str = "backup-key";
/// The warning for backups on a plane that has no bucket.
pub const ON_THE_CLUSTER: &str = "its backups are in a claim on the plane, and won't survive the cluster; set backups.s3 on the DataPlane";

choice! {
    /// Why a backup is taken.
    pub enum BackupCause {
        #[default]
        Manual,
        Upload,
        Scheduled,
        BeforeHook,
        BeforeRestore,
    }

    /// How far a Backup or a Restore has got.
    pub enum RunPhase {
        #[default]
        Pending,
        Running,
        Succeeded,
        Failed,
    }

    /// One step of a Restore.
    pub enum RestoreStep {
        #[default]
        BackUpForTrial,
        LoadForTrial,
        DiscardTrial,
        Load,
        Stop,
        BackUpOld,
        Switch,
        AwaitPods,
        Revert,
        Download,
        CleanUp,
    }
}

model! {
    /// When data is backed up, and for how long that is kept.
    pub struct BackupPolicy {
        /// `false` stops the backups by the schedule and before hooks. Default: true.
        pub enabled: Option<bool>,
        /// A cron line of five fields, in UTC. Default: once a night.
        pub schedule: Option<String>,
        /// The scheduled backups that are kept.
        pub keep: Option<Retention>,
    }

    /// How many scheduled backups are kept.
    pub struct Retention {
        /// The last one of each of this many days. Default: 7.
        #[schemars(range(min = 1, max = 200))]
        pub daily: Option<i32>,
        /// The last one of each of this many weeks. Default: 4.
        #[schemars(range(min = 0, max = 100))]
        pub weekly: Option<i32>,
    }

    /// Where a plane's backups go.
    pub struct PlaneBackups {
        /// A bucket outside the cluster. Default: claims on the plane, which are lost with it.
        pub s3: Option<Bucket>,
        /// How the organization's own objects are backed up to that bucket.
        pub platform: Option<BackupPolicy>,
    }

    /// A bucket of a store that speaks S3.
    pub struct Bucket {
        /// The store's address, such as `https://s3.eu-west-1.amazonaws.com`.
        #[schemars(regex(pattern = r"^https?://[A-Za-z0-9.\[\]:-]+/?$"))]
        pub endpoint: String,
        /// The bucket.
        #[schemars(regex(pattern = r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$"))]
        pub bucket: String,
        /// What every key starts with.
        #[schemars(regex(pattern = r"^([A-Za-z0-9_-][A-Za-z0-9._-]*/?)*$"))]
        pub prefix: Option<String>,
        /// A Secret in this namespace, of no project, with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.
        #[schemars(regex(pattern = r"^[a-z0-9][a-z0-9.-]*$"))]
        pub secret_ref: String,
    }

    /// How an instance's data is dumped and loaded. Both commands run in a copy of its first container, which needs `sh`.
    pub struct ClassBackup {
        /// Writes the data to standard output. With `STOPPED=true` no server runs, and the claim is mounted.
        pub dump: Vec<String>,
        /// Reads a dump from standard input into the empty claim that is mounted, and fails unless it can be served.
        pub load: Vec<String>,
        /// Text within the last 1,024 bytes of every whole dump. One without it does not count.
        pub ends_with: Option<String>,
        /// The parameters whose change needs a dump and a load, as a major version does.
        pub upgrade_on: Vec<String>,
    }

    /// The backups of one Resource or volume in one environment. `backup-controller` makes it.
    pub struct BackupScheduleSpec {
        /// The project. The schedule of the platform's own objects has none.
        pub owner: Option<ProjectOwner>,
        /// The environment. That schedule has none either.
        pub environment: Option<String>,
        /// The name of the data: `resource`, `component/volume` or `component/track/volume`.
        pub data: String,
        /// The `metadata.name` of the Resource, if it is one's.
        pub resource: Option<String>,
        /// The claim that holds the data.
        pub claim: Option<String>,
        /// The name that a Resource's host and Secret start with, by which a hook that uses it is known.
        pub instance: Option<String>,
        /// The policy, with every default filled in.
        pub policy: BackupPolicy,
        /// Whether a `preDeploy` hook that uses the data waits for a backup.
        pub before_hooks: bool,
        /// Whether the claim or a password was lost. Nothing is backed up then, so that no good backup is pruned.
        pub data_lost: bool,
    }

    /// When the data was backed up, and where to.
    pub struct BackupScheduleDetails {
        /// When the last backup that counts was complete.
        pub last_success: Option<Time>,
        /// When the next is due.
        pub next: Option<Time>,
        /// Whether the backups leave the cluster.
        pub off_cluster: bool,
    }

    /// One backup of a Resource or a volume. Deleting the object leaves the backup in its store.
    pub struct BackupSpec {
        /// The project.
        pub owner: ProjectOwner,
        /// The environment.
        #[schemars(length(min = 1))]
        pub environment: String,
        /// The name of the data, as its BackupSchedule has it.
        #[schemars(length(min = 1))]
        pub data: String,
        /// `Manual`, or `Upload` for one that a file fills. The others are the controllers'. Default: `Manual`.
        pub cause: Option<BackupCause>,
        /// For `BeforeRestore`: the claim to which the old data was moved.
        pub stopped_claim: Option<String>,
    }

    /// Where some backups are.
    pub struct BackupStore {
        /// The plane whose Jobs wrote them.
        pub plane: PlaneRef,
        /// The bucket. With none, they are in a claim on that plane.
        pub s3: Option<Bucket>,
        /// The repository's path in the store.
        pub path: String,
    }

    /// What the Job at the store reports.
    pub struct Snapshot {
        /// restic's id.
        pub id: String,
        /// When it was taken.
        pub time: Option<Time>,
        /// The size of the dump.
        pub bytes: i64,
        /// The short ids of all snapshots that were left after pruning, unless they are too many to tell.
        pub kept: Vec<String>,
        /// Why old snapshots were not pruned this time.
        pub prune_failure: Option<String>,
    }

    /// What a Backup and a Restore both report.
    pub struct Transferred {
        /// How far it has got.
        pub phase: Option<RunPhase>,
        /// The plane that it works on.
        pub on_plane: Option<PlaneRef>,
        /// When it began, or when a Restore's present step did.
        pub began: Option<Time>,
        /// The store that it writes or reads.
        pub store: Option<BackupStore>,
        /// The snapshot that it wrote or read.
        pub snapshot: Option<Snapshot>,
        /// Why it failed.
        pub failure: Option<String>,
        /// When it ended.
        pub ended: Option<Time>,
        #[serde(flatten)]
        pub inventory: Inventory,
    }

    /// Puts a backup in the place of the data that is there, which is kept as a backup.
    pub struct RestoreSpec {
        /// The project.
        pub owner: ProjectOwner,
        /// The environment whose data is replaced.
        #[schemars(length(min = 1))]
        pub environment: String,
        /// The name of the data, as its BackupSchedule has it.
        #[schemars(length(min = 1))]
        pub data: String,
        /// The environment whose backup it is. Default: the same.
        pub from_environment: Option<String>,
        /// The Backup. Default: the store's newest that is neither an upload nor from before a restore.
        pub backup: Option<String>,
        /// Dump and load the data that is there, in place of a backup. That gives it the present password.
        pub current: bool,
        /// For an upgrade, which `resource-controller` asks for: the parameters to load with.
        pub parameters: BTreeMap<String, Json>,
        /// Replace nothing, and hand the dump to `pavane backup download`.
        pub download: bool,
    }

    /// A persistent volume that is moved from one claim to another.
    pub struct MovedVolume {
        /// Its name.
        pub name: String,
        /// Its reclaim policy, which is `Retain` for as long as it is moved.
        pub reclaim_policy: String,
    }

    /// How far a Restore has got.
    pub struct RestoreDetails {
        /// The step that it is at, until it has ended.
        pub step: Option<RestoreStep>,
        /// The claim as it was before.
        pub claim: Option<Json>,
        /// The volume with the old data.
        pub old_volume: Option<MovedVolume>,
        /// The volume that was loaded.
        pub new_volume: Option<MovedVolume>,
        /// Why the old data could not be backed up. Its claim then stays.
        pub old_not_backed_up: Option<String>,
        #[serde(flatten)]
        pub run: Transferred,
    }
}

impl BackupPolicy {
    /// This policy, with what it leaves out taken from `other`.
    pub fn or(&self, other: &Self) -> Self {
        let [own, theirs] = [self, other].map(|policy| policy.keep.clone().unwrap_or_default());
        Self {
            enabled: self.enabled.or(other.enabled),
            schedule: self.schedule.clone().or(other.schedule.clone()),
            keep: Some(Retention {
                daily: own.daily.or(theirs.daily),
                weekly: own.weekly.or(theirs.weekly),
            }),
        }
    }

    /// Whether backups are taken unasked.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

impl BackupCause {
    /// The causes of backups that hold the data as it was served. A restore takes the newest of those by default.
    pub const OF_SERVED_DATA: [Self; 3] = [Self::Manual, Self::Scheduled, Self::BeforeHook];
}

impl Transferred {
    /// Whether it has succeeded or failed, and has left nothing on the plane.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Some(RunPhase::Succeeded | RunPhase::Failed))
    }

    /// Whether it has succeeded.
    pub fn has_succeeded(&self) -> bool {
        self.phase == Some(RunPhase::Succeeded)
    }

    /// Enters its end, which is a success unless it has a `failure`.
    pub fn end(&mut self) {
        self.ended = Some(crate::now());
        self.phase = Some(if self.failure.is_some() {
            RunPhase::Failed
        } else {
            RunPhase::Succeeded
        });
    }
}

impl AsMut<Self> for Transferred {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl AsMut<Transferred> for RestoreDetails {
    fn as_mut(&mut self) -> &mut Transferred {
        &mut self.run
    }
}

impl AsMut<Inventory> for Transferred {
    fn as_mut(&mut self) -> &mut Inventory {
        &mut self.inventory
    }
}

impl AsMut<Inventory> for RestoreDetails {
    fn as_mut(&mut self) -> &mut Inventory {
        &mut self.run.inventory
    }
}

impl RestoreSpec {
    /// The environment whose backup is read.
    pub fn source(&self) -> &str {
        super::given(&self.from_environment).unwrap_or(&self.environment)
    }

    /// Whether it changes the format of the data.
    pub fn is_an_upgrade(&self) -> bool {
        !self.parameters.is_empty()
    }
}

impl super::DataPlaneSpec {
    /// The bucket that its backups go to.
    pub fn bucket(&self) -> Option<&Bucket> {
        self.backups.as_ref()?.s3.as_ref()
    }
}

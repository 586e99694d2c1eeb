//! Which data is backed up and when, which backups a hook waits for, and the steps of a restore.

use std::sync::Arc;

use api_types::{
    Backup, BackupCause, BackupPolicy, BackupSchedule, BackupScheduleSpec, BackupSpec, DATA_KEPT,
    DataPlane, EnvironmentSpec, Kind, Object, Problem, ProjectOwner, Reason, ReleaseSpec, Resource,
    Restore, RestoreSpec, RestoreStep, Retention, Spec, Status, first_created, given, names,
};
use hierarchy::{Scope, Summary, View};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use validation::Instance;

use crate::{Effective, Placement, resource};

/// A failed scheduled backup is tried again after this.
const RETRY: SignedDuration = SignedDuration::from_mins(15);
/// A backup that has been due for this long is overdue.
pub const GRACE: SignedDuration = SignedDuration::from_hours(6);

/// The name of the BackupSchedule of some data.
pub fn schedule_name(view: &View, project: &str, environment: &str, data: &str) -> String {
    let (project, environment) = (
        view.project_name(project),
        view.environment_name(environment),
    );
    // A hash of its own keeps `a-b` in `c` apart from `a` in `b-c`.
    let unique = names::digest(&format!("{project}/{environment}/{data}"), 6);
    names::limited(63, &[data, &environment, &unique])
}

/// The path of its repository in a store.
pub fn repository(view: &View, project: &str, environment: &str, data: &str) -> String {
    let parts = [
        view.namespace().to_owned(),
        view.project_name(project),
        view.environment_name(environment),
        // No name has this sign.
        data.replace('/', "+"),
    ];
    parts.join("/")
}

/// The policy where none is stated. Its hour follows from `name`, so that not all backups start at once.
pub fn default_policy(name: &str) -> BackupPolicy {
    let spread = u32::from_str_radix(&names::digest(name, 6), 16).unwrap_or_default();
    BackupPolicy {
        enabled: Some(true),
        schedule: Some(format!("{} {} * * *", spread % 60, 1 + spread / 60 % 4)),
        keep: Some(Retention {
            daily: Some(7),
            weekly: Some(4),
        }),
    }
}

/// Completes a schedule of which `spec` has the data, the claim and the owner's own policy.
fn schedule(
    view: &View,
    project: &str,
    environment: &str,
    spec: BackupScheduleSpec,
) -> BackupSchedule {
    let name = schedule_name(view, project, environment, &spec.data);
    let settings = view
        .named::<EnvironmentSpec>(environment)
        .unwrap_or_default();
    let policy = spec
        .policy
        .or(&settings.spec.backup.clone().unwrap_or_default())
        .or(&default_policy(&name));
    let spec = BackupScheduleSpec {
        owner: Some(ProjectOwner {
            project_name: view.project_name(project),
        }),
        environment: Some(view.environment_name(environment)),
        before_hooks: settings.spec.is_production && policy.is_enabled(),
        policy,
        ..spec
    };
    Object::new(view.namespace(), &name, spec)
}

fn has_lost<D>(status: &Status<D>) -> bool {
    status
        .condition(DATA_KEPT)
        .is_some_and(|kept| !kept.is_true())
}

/// A schedule for each instance that has been healthy, if the class says how to dump one.
pub fn schedules_of_resource(
    view: &View,
    resource: &Resource,
) -> Result<Vec<BackupSchedule>, Problem> {
    let mut schedules = Vec::new();
    for instance in &resource.status.details.instances {
        let environment = &instance.environment;
        let Some(dumpable) = Instance::of(view, resource, environment)?.dumpable()? else {
            continue;
        };
        if !instance.provisioned {
            continue;
        }
        let release = view.get::<ReleaseSpec>(&resource::release_name(resource, environment));
        let spec = BackupScheduleSpec {
            data: resource.logical_name().into(),
            resource: Some(resource.name().into()),
            claim: Some(dumpable.claim),
            instance: Some(dumpable.instance),
            policy: resource.spec.backup.clone().unwrap_or_default(),
            data_lost: release.is_some_and(|release| has_lost(&release.status)),
            ..Default::default()
        };
        schedules.push(schedule(
            view,
            &resource.spec.owner.project_name,
            environment,
            spec,
        ));
    }
    Ok(schedules)
}

/// A schedule for each volume of a Binding or a Deployment that has a claim on the plane.
pub fn schedules_of_placement(view: &View, summary: &Summary) -> Vec<BackupSchedule> {
    let Some(placement) = Placement::of(view, summary) else {
        return Vec::new();
    };
    let volumes = Effective::of(view, summary, &placement).application.volumes;
    if volumes.is_empty() {
        return Vec::new();
    }
    let inventory = placement.inventory(view);
    let lineage = &summary.lineage;
    let mut schedules = Vec::new();
    for volume in volumes {
        // The id of a volume `b-a` ends like that of `a`, and is longer.
        let ending = format!("-{}-volume", volume.name);
        let claims = inventory.resources.iter();
        let claims = claims.filter(|record| {
            record.kind == "PersistentVolumeClaim" && record.id.ends_with(&ending)
        });
        let Some(claim) = claims.min_by_key(|record| record.id.len()) else {
            continue;
        };
        let mut parts = vec![lineage.component.as_str(), &lineage.track, &volume.name];
        parts.retain(|part| !part.is_empty());
        let spec = BackupScheduleSpec {
            data: parts.join("/"),
            claim: Some(claim.name.clone()),
            policy: volume.backup.unwrap_or_default(),
            data_lost: inventory
                .lost
                .iter()
                .any(|lost| lost.ends_with(&claim.name)),
            ..Default::default()
        };
        schedules.push(schedule(view, &lineage.project, &lineage.environment, spec));
    }
    schedules
}

/// The schedule of the organization's own objects, on a plane that has a bucket.
pub fn schedule_of_platform(plane: &DataPlane) -> Option<BackupSchedule> {
    let name = names::limited(63, &["platform", plane.name()]);
    let stated = plane.spec.backups.clone()?;
    let policy = stated
        .platform
        .unwrap_or_default()
        .or(&default_policy(&name));
    if stated.s3.is_none() || !policy.is_enabled() {
        return None;
    }
    let spec = BackupScheduleSpec {
        data: "platform".into(),
        policy,
        ..Default::default()
    };
    Some(Object::new(plane.org(), &name, spec))
}

/// A project's objects in an environment, by whichever names they give those. The oldest first.
fn in_environment<S: Spec>(view: &View, project: &str, environment: &str) -> Vec<Arc<Object<S>>> {
    let found = view
        .spec_only()
        .resolve(Kind::Project, &Scope::organization(), project);
    let projects = found
        .as_ref()
        .map_or(vec![project], |found| view.names_of(found));
    let mut all = Vec::new();
    for environment in view.environment_names(environment) {
        for project in &projects {
            all.extend(view.list::<S>(&Scope::project_in(project, &environment)));
        }
    }
    all.sort_by_key(|object| (first_created(&object.metadata), object.name().to_owned()));
    all
}

/// The Backups of some data, the oldest first.
pub fn backups(view: &View, project: &str, environment: &str, data: &str) -> Vec<Arc<Backup>> {
    let mut all = in_environment::<BackupSpec>(view, project, environment);
    all.retain(|backup| backup.spec.data == data);
    all
}

/// The Restores of some data that have not ended, the oldest first.
pub fn restores(view: &View, project: &str, environment: &str, data: &str) -> Vec<Arc<Restore>> {
    let mut all = in_environment::<RestoreSpec>(view, project, environment);
    all.retain(|restore| restore.spec.data == data && !restore.status.details.run.has_ended());
    all
}

/// The Backups of a schedule's data, the oldest first.
pub fn backups_of(view: &View, schedule: &BackupScheduleSpec) -> Vec<Arc<Backup>> {
    let project = schedule.owner.clone().unwrap_or_default().project_name;
    let environment = given(&schedule.environment).unwrap_or_default();
    backups(view, &project, environment, &schedule.data)
}

/// A Backup of a schedule's data. `occasion` tells it from others.
pub fn backup(schedule: &BackupSchedule, cause: BackupCause, occasion: &str) -> Backup {
    let environment = schedule.spec.environment.clone().unwrap_or_default();
    let unique = names::digest(&format!("{}/{occasion}", schedule.name()), 6);
    let name = names::limited(63, &[&schedule.spec.data, &environment, &unique]);
    let spec = BackupSpec {
        owner: schedule.spec.owner.clone().unwrap_or_default(),
        environment,
        data: schedule.spec.data.clone(),
        cause: Some(cause),
        stopped_claim: None,
    };
    Object::new(schedule.org(), &name, spec)
}

/// Where a schedule stands.
#[derive(Debug, Default, PartialEq)]
pub struct Standing {
    /// When a backup of the data as it was served last succeeded.
    pub last_success: Option<Timestamp>,
    /// The first time of the schedule that no scheduled backup has answered.
    pub due: Option<Timestamp>,
    /// When to start the next. `None` while one runs.
    pub start: Option<Timestamp>,
    /// Why the last backup failed, unless a later one has succeeded.
    pub failure: Option<String>,
}

/// `backups` are the schedule's own, the oldest first.
pub fn standing(schedule: &BackupSchedule, backups: &[Arc<Backup>]) -> Standing {
    let mut standing = Standing::default();
    let mut answered = first_created(&schedule.metadata)
        .unwrap_or(api_types::now())
        .0;
    let (mut retry, mut is_running) = (None, false);
    for backup in backups {
        let cause = backup.spec.cause.unwrap_or_default();
        let run = &backup.status.details;
        let is_scheduled = cause == BackupCause::Scheduled;
        let Some(ended) = run.ended.as_ref().map(|time| time.0) else {
            is_running |= is_scheduled;
            continue;
        };
        if !BackupCause::OF_SERVED_DATA.contains(&cause) {
            continue;
        }
        if run.has_succeeded() {
            standing.last_success = Some(ended);
            standing.failure = None;
        } else {
            let cause = run.failure.as_deref().unwrap_or_default();
            standing.failure = Some(format!("Backup {} failed: {cause}", backup.name()));
        }
        if is_scheduled && run.has_succeeded() {
            (answered, retry) = (ended, None);
        } else if is_scheduled {
            retry = Some(ended + RETRY);
        }
    }
    let line = given(&schedule.spec.policy.schedule).unwrap_or_default();
    standing.due = render::cron::next(line, "Etc/UTC", answered);
    if !is_running {
        standing.start = standing.due.max(retry);
    }
    standing
}

/// The backups that a `preDeploy` hook's Job waits for: one of each claim or instance whose name it holds.
/// `occasion` tells this start of the Job from others.
pub fn before_hook(view: &View, owner: &Summary, job: &Value, occasion: &str) -> Vec<Backup> {
    let project = view.project_name(&owner.lineage.project);
    let environment = view.environment_name(&owner.lineage.environment);
    let manifest = job.to_string();
    let mut schedules = view.list::<BackupScheduleSpec>(&Scope::project_in(&project, &environment));
    schedules.retain(|schedule| {
        schedule.spec.before_hooks
            && [&schedule.spec.claim, &schedule.spec.instance]
                .into_iter()
                .flatten()
                .any(|name| manifest.contains(name))
    });
    let wanted = schedules.iter();
    wanted
        .map(|schedule| backup(schedule, BackupCause::BeforeHook, occasion))
        .collect()
}

/// `Ok` once this backup has succeeded, or after its failure a later one.
pub fn check_backed_up(view: &View, wanted: &Backup) -> Result<(), Problem> {
    let spec = &wanted.spec;
    let all = backups(
        view,
        &spec.owner.project_name,
        &spec.environment,
        &spec.data,
    );
    let since: Vec<_> = all
        .iter()
        .skip_while(|found| found.name() != wanted.name())
        .collect();
    let counts = |backup: &&Arc<Backup>| {
        backup.status.details.has_succeeded()
            && BackupCause::OF_SERVED_DATA.contains(&backup.spec.cause.unwrap_or_default())
    };
    if since.iter().any(counts) {
        return Ok(());
    }
    let waits = format!("its preDeploy waits for a backup of {}", spec.data);
    let own = since.first();
    if let Some(cause) = own.and_then(|backup| backup.status.details.failure.as_ref()) {
        let message = format!(
            "{waits}, and Backup {} failed: {cause}; pavane backup create tries again",
            wanted.name()
        );
        return Err(Problem::stalled(Reason::BackupFailed, message));
    }
    let progress = own
        .and_then(|backup| backup.ready())
        .map(|ready| format!(": {}", ready.message));
    Err(Problem::progressing(
        Reason::BackupInProgress,
        waits + &progress.unwrap_or_default(),
    ))
}

/// The steps of a Restore that does not fail.
///
/// The old data is backed up once nothing can write to it. An upgrade is first tried while the old version serves, so
/// that what can go wrong does so before anything stops.
pub fn steps(restore: &RestoreSpec) -> &'static [RestoreStep] {
    use RestoreStep::*;
    if restore.download {
        &[Download, CleanUp]
    } else if restore.is_an_upgrade() {
        &[
            BackUpForTrial,
            LoadForTrial,
            DiscardTrial,
            Stop,
            BackUpOld,
            Load,
            Switch,
            AwaitPods,
            CleanUp,
        ]
    } else if restore.current {
        &[Stop, BackUpOld, Load, Switch, AwaitPods, CleanUp]
    } else {
        &[Load, Stop, Switch, AwaitPods, BackUpOld, CleanUp]
    }
}

/// Whether a Restore at `step` has begun `other`, or is past it.
pub fn has_reached(restore: &RestoreSpec, step: RestoreStep, other: RestoreStep) -> bool {
    let place = |step| steps(restore).iter().position(|found| *found == step);
    place(other).is_some() && place(step) >= place(other)
}

/// Whether a Restore can still fail at this step, and leave the data as it was.
pub fn may_fail(restore: &RestoreSpec, step: RestoreStep) -> bool {
    !matches!(step, RestoreStep::Revert | RestoreStep::CleanUp)
        && !has_reached(restore, step, RestoreStep::Switch)
}

/// The step after one that has succeeded or failed. `None` after the last.
pub fn next_step(
    restore: &RestoreSpec,
    step: RestoreStep,
    has_failed: bool,
) -> Option<RestoreStep> {
    match step {
        RestoreStep::CleanUp => None,
        RestoreStep::Revert => Some(RestoreStep::CleanUp),
        _ if !has_failed => steps(restore)
            .iter()
            .skip_while(|found| **found != step)
            .nth(1)
            .copied(),
        _ if has_reached(restore, step, RestoreStep::Stop) => Some(RestoreStep::Revert),
        _ => Some(RestoreStep::CleanUp),
    }
}

//! Backups of Resources and volumes: what has them, asking for one, and restoring one.

use std::sync::Arc;

use anyhow::{Result, bail};
use api_types::{
    BackupCause, BackupSchedule, BackupScheduleSpec, BackupSpec, Kind, ON_THE_CLUSTER, Object,
    Reason, RestoreSpec, RunPhase, first_created, given, names,
};
use hierarchy::{Scope, Summary};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

pub use crate::dumps::Passage;
use crate::{Change, ControlPlane, Unknown, caveats::Caveat, suggestion};

/// How one Resource or volume is backed up in one environment.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Schedule {
    pub project: Option<String>,
    pub data: String,
    pub environment: Option<String>,
    /// The reason of its `Ready`.
    pub state: String,
    pub message: String,
    pub last: Option<Time>,
    pub next: Option<Time>,
}

/// One backup, as it is shown.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Listed {
    pub name: String,
    pub project: String,
    pub data: String,
    pub environment: String,
    pub cause: BackupCause,
    pub phase: RunPhase,
    pub time: Option<Time>,
    pub bytes: Option<i64>,
    pub failure: Option<String>,
}

/// What a restore reads.
#[derive(Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// The Backup; without it, the newest
    pub from: Option<String>,
    /// Copy into this environment, and leave the backup's own as it is
    pub to_env: Option<String>,
    /// Dump and load the data that is there, which mends a lost password
    #[serde(default)]
    pub current: bool,
}

/// Whether `name` means this data: it is its whole name, or that of its component.
fn is_named(data: &str, name: &str) -> bool {
    data.strip_prefix(name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// What narrows a list: the plane's project, and a name and an environment if they are given.
fn narrowed<S: api_types::Spec>(
    plane: &ControlPlane,
    environment: Option<&str>,
) -> Result<Vec<Arc<Object<S>>>> {
    let read = &plane.read;
    let mut all = read.summaries(S::KIND, &Scope::organization());
    if let Some(project) = &plane.project {
        let project = plane.named(Kind::Project, project)?;
        all.retain(|found| read.project_name(&found.lineage.project) == project.logical_name);
    }
    if let Some(environment) = environment {
        plane.named(Kind::Environment, environment)?;
        all.retain(|found| read.is_same_environment(&found.lineage.environment, environment));
    }
    Ok(all
        .iter()
        .filter_map(|found| read.full_object(found))
        .collect())
}

/// Each Resource and volume that can be backed up.
pub fn schedules(plane: &ControlPlane, environment: Option<&str>) -> Result<Vec<Schedule>> {
    let show = |schedule: Arc<BackupSchedule>| {
        let ready = schedule.ready().cloned().unwrap_or_default();
        Schedule {
            project: schedule.spec.owner.clone().map(|owner| owner.project_name),
            data: schedule.spec.data.clone(),
            environment: schedule.spec.environment.clone(),
            state: ready.reason,
            message: ready.message,
            last: schedule.status.details.last_success.clone(),
            next: schedule.status.details.next.clone(),
        }
    };
    Ok(narrowed(plane, environment)?
        .into_iter()
        .map(show)
        .collect())
}

/// The backups, the oldest first.
pub fn list(
    plane: &ControlPlane,
    name: Option<&str>,
    environment: Option<&str>,
) -> Result<Vec<Listed>> {
    let mut all = narrowed::<BackupSpec>(plane, environment)?;
    all.retain(|backup| name.is_none_or(|name| is_named(&backup.spec.data, name)));
    all.sort_by_key(|backup| first_created(&backup.metadata));
    let show = |backup: &Arc<api_types::Backup>| {
        let run = &backup.status.details;
        Listed {
            name: backup.name().into(),
            project: backup.spec.owner.project_name.clone(),
            data: backup.spec.data.clone(),
            environment: backup.spec.environment.clone(),
            cause: backup.spec.cause.unwrap_or_default(),
            phase: run.phase.unwrap_or_default(),
            time: first_created(&backup.metadata),
            bytes: run.snapshot.as_ref().map(|snapshot| snapshot.bytes),
            failure: run.failure.clone(),
        }
    };
    Ok(all.iter().map(show).collect())
}

/// The one Resource or volume that a name means in an environment.
fn find(plane: &ControlPlane, name: &str, environment: &str) -> Result<Arc<BackupSchedule>> {
    let all = narrowed::<BackupScheduleSpec>(plane, Some(environment))?;
    let mut found: Vec<_> = all
        .iter()
        .filter(|schedule| is_named(&schedule.spec.data, name))
        .collect();
    if found.iter().any(|schedule| schedule.spec.data == name) {
        found.retain(|schedule| schedule.spec.data == name);
    }
    match found[..] {
        [only] => Ok(only.clone()),
        [] => {
            let nearest = suggestion(name, all.iter().map(|schedule| schedule.spec.data.as_str()));
            let message = format!(
                "{environment} has no volume or instance {name:?} that can be backed up{nearest}; it must have run there, \
                 its class must have spec.backup, and backup-controller must be installed"
            );
            Err(Unknown {
                kind: Kind::BackupSchedule,
                message,
            }
            .into())
        }
        _ => {
            let name_of = |schedule: &&Arc<BackupSchedule>| {
                format!(
                    "{} of {}",
                    schedule.spec.data,
                    schedule.spec.owner.clone().unwrap_or_default().project_name
                )
            };
            bail!(
                "{name:?} may mean {}; give the whole name, or --project",
                Vec::from_iter(found.iter().map(name_of)).join(" or ")
            )
        }
    }
}

/// What tells this request from every other.
fn occasion() -> String {
    k8s_openapi::jiff::Timestamp::now().to_string()
}

/// A new Backup: `Manual`, or an `Upload` that [`Passage::send`] then fills.
pub fn create(
    plane: &ControlPlane,
    name: &str,
    environment: &str,
    cause: BackupCause,
) -> Result<Change> {
    let schedule = find(plane, name, environment)?;
    Change::creating(plan::backup::backup(&schedule, cause, &occasion()).to_value())
}

fn new_restore(
    plane: &ControlPlane,
    name: &str,
    environment: &str,
    source: &Source,
    download: bool,
) -> Result<Change> {
    let target = find(plane, name, source.to_env.as_deref().unwrap_or(environment))?;
    let from = plane.named(Kind::Environment, environment)?;
    let spec = RestoreSpec {
        owner: target.spec.owner.clone().unwrap_or_default(),
        environment: target.spec.environment.clone().unwrap_or_default(),
        data: target.spec.data.clone(),
        from_environment: source.to_env.is_some().then(|| from.logical_name.clone()),
        backup: source.from.clone(),
        current: source.current,
        download,
        ..Default::default()
    };
    if let Some(wanted) = given(&spec.backup) {
        let all = plan::backup::backups(
            &plane.read,
            &spec.owner.project_name,
            environment,
            &spec.data,
        );
        let whole = all
            .iter()
            .filter(|backup| backup.status.details.has_succeeded());
        let known: Vec<&str> = whole.map(|backup| backup.name()).collect();
        if !known.contains(&wanted) {
            let nearest = suggestion(wanted, known);
            let message = format!(
                "{} in {environment} has no Backup {wanted:?} that has succeeded{nearest}",
                spec.data
            );
            return Err(Unknown {
                kind: Kind::Backup,
                message,
            }
            .into());
        }
    }
    let purpose = if download { "download" } else { "restore" };
    let name = names::limited(
        63,
        &[
            &spec.data,
            &spec.environment,
            purpose,
            &names::digest(&occasion(), 4),
        ],
    );
    Change::creating(Object::new(target.org(), &name, spec).to_value())
}

/// A new Restore of a backup of `environment`.
pub fn restore(
    plane: &ControlPlane,
    name: &str,
    environment: &str,
    source: &Source,
) -> Result<Change> {
    new_restore(plane, name, environment, source, false)
}

/// A new Restore that only hands a backup to [`Passage::receive`].
pub fn download(
    plane: &ControlPlane,
    name: &str,
    environment: &str,
    from: Option<String>,
) -> Result<Change> {
    let source = Source {
        from,
        ..Default::default()
    };
    new_restore(plane, name, environment, &source, true)
}

/// What is wrong with the backups of a row's volumes and of the Resources that it is, or that it uses.
pub(crate) fn caveats(plane: &ControlPlane, of: &Summary, resources: &[String]) -> Vec<Caveat> {
    let (read, lineage) = (&plane.read, &of.lineage);
    let scope = Scope::project_in(
        &read.project_name(&lineage.project),
        &read.environment_name(&lineage.environment),
    );
    let mut caveats = Vec::new();
    for summary in read.summaries(Kind::BackupSchedule, &scope) {
        let schedule = read
            .full_object::<BackupScheduleSpec>(&summary)
            .unwrap_or_default();
        let is_used = schedule.spec.resource.is_some() && resources.contains(&schedule.spec.data);
        let Some(ready) = summary.ready.as_ref().filter(|ready| !ready.is_at_rest()) else {
            continue;
        };
        if !is_used && summary.controller.as_ref() != Some(&of.uid) {
            continue;
        }
        if ready.is_alarming() {
            caveats.push(Caveat {
                reason: ready.reason.clone(),
                message: ready.message.clone(),
                is_fault: true,
            });
        } else if !schedule.status.details.off_cluster {
            let message = format!("{}: {ON_THE_CLUSTER}", schedule.spec.data);
            caveats.push(Caveat {
                reason: Reason::BackupsOnSchedule.to_string(),
                message,
                is_fault: false,
            });
        }
    }
    caveats
}

//! Starts each scheduled backup, and says when one has failed or is overdue.

use std::{sync::Arc, time::Duration};

use api_types::{
    Backup, BackupCause, BackupSchedule, BackupScheduleSpec, Kind, Problem, Reason, RunPhase,
    given, now,
};
use controller_runtime::{Cx, Ready, Reconciler};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use plan::backup::{self, GRACE};

use crate::platform::Platform;

/// The failed Backups of some data that are kept to be looked at.
const FAILURES_KEPT: usize = 5;

pub struct Schedules {
    pub platform: Platform,
}

/// Says whether `time` has come, and otherwise reconciles again when it does.
pub fn has_come<S: api_types::Spec>(cx: &mut Cx<S>, time: Timestamp) -> bool {
    match Duration::try_from(time.duration_since(Timestamp::now())) {
        Ok(left) => {
            cx.recheck_after(left);
            false
        }
        Err(_) => true,
    }
}

/// Deletes the Backups whose snapshots were pruned, and old failures.
async fn tidy(cx: &Cx<BackupScheduleSpec>, backups: &[Arc<Backup>]) -> Result<(), Problem> {
    let in_phase = |phase| {
        backups
            .iter()
            .filter(move |backup| backup.status.details.phase == Some(phase))
    };
    let mut gone: Vec<_> = in_phase(RunPhase::Failed)
        .rev()
        .skip(FAILURES_KEPT)
        .collect();
    let last =
        in_phase(RunPhase::Succeeded).max_by_key(|backup| backup.status.details.ended.clone());
    if let Some(last) = last.map(|backup| &backup.status.details)
        && let Some(pruned) = last
            .snapshot
            .as_ref()
            .filter(|snapshot| !snapshot.kept.is_empty())
    {
        gone.extend(in_phase(RunPhase::Succeeded).filter(|backup| {
            let run = &backup.status.details;
            let id = run.snapshot.clone().unwrap_or_default().id;
            run.store == last.store
                && run.ended < last.ended
                && pruned.kept.iter().all(|kept| !id.starts_with(kept))
        }));
    }
    for backup in gone {
        if let Some(summary) = cx.summary(Kind::Backup, backup.name()) {
            cx.write.delete(&summary).await?;
        }
    }
    Ok(())
}

fn check_overdue(
    cx: &mut Cx<BackupScheduleSpec>,
    data: &str,
    due: Timestamp,
    backups: &[Arc<Backup>],
) -> Result<(), Problem> {
    // One that was missed long ago, as before an upgrade, has its time from when it is started.
    let running = backups
        .iter()
        .find(|backup| !backup.status.details.has_ended());
    let since = running.and_then(|backup| api_types::first_created(&backup.metadata));
    if has_come(cx, since.unwrap_or(now()).0.max(due) + GRACE) {
        let cause = running
            .and_then(|backup| backup.ready())
            .map(|ready| ready.message.as_str());
        let message = format!(
            "a backup of {data} was due at {due}: {}",
            cause.unwrap_or_default()
        );
        return Err(Problem::waiting(Reason::BackupOverdue, message));
    }
    Ok(())
}

impl Reconciler for Schedules {
    type Spec = BackupScheduleSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<BackupScheduleSpec>,
        schedule: &BackupSchedule,
    ) -> Result<Ready, Problem> {
        let spec = &schedule.spec;
        let Some(environment) = given(&spec.environment) else {
            return self.platform.reconcile(cx, schedule).await;
        };
        let backups = backup::backups_of(cx, spec);
        tidy(cx, &backups).await?;
        let standing = backup::standing(schedule, &backups);
        let plane = cx.main_target(environment)?.plane;
        let details = &mut cx.status.details;
        details.off_cluster = plane.spec.bucket().is_some();
        details.last_success = standing.last_success.map(Time);
        details.next = None;
        if spec.data_lost {
            let message = format!(
                "the data of {} in {environment} or its password was lost, so backups are paused; pavane backup restore mends it",
                spec.data
            );
            return Err(Problem::waiting(Reason::DataLost, message));
        }
        if !spec.policy.is_enabled() {
            return Err(Problem::progressing(
                Reason::BackupsDisabled,
                "backup.enabled is false",
            ));
        }
        details.next = standing.start.map(Time);
        if let Some(start) = standing.start
            && has_come(cx, start)
        {
            let wanted = backup::backup(schedule, BackupCause::Scheduled, &start.to_string());
            if cx.summary(Kind::Backup, wanted.name()).is_none() {
                cx.write.ensure(None, &wanted).await?;
            }
        }
        if let Some(failure) = standing.failure {
            return Err(Problem::waiting(Reason::BackupFailed, failure));
        }
        if let Some(due) = standing.due {
            check_overdue(cx, &spec.data, due, &backups)?;
        }
        let message = if cx.status.details.off_cluster {
            "its backups go to the plane's bucket"
        } else {
            api_types::ON_THE_CLUSTER
        };
        Ok(Ready::new(Reason::BackupsOnSchedule, message))
    }
}

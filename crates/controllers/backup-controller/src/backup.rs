//! The reconciler of Backups.

use api_types::{
    Backup, BackupCause, BackupSpec, Kind, Problem, Reason, Remedy, RestoreStep, RunPhase,
    Snapshot, given, now,
};
use controller_runtime::{Cx, Name, Ready, Reconciler};
use hierarchy::View;
use plan::backup;
use render::transfer::ProjectSide;

use crate::{
    data::Data,
    store,
    transfer::{Stream, Transfers, failure},
};

pub struct Backups(pub Transfers);

/// `Ok` once no other backup writes to the repository, and no restore has stopped the data.
fn await_turn(view: &View, own: &Backup) -> Result<(), Problem> {
    let BackupSpec {
        owner,
        environment,
        data,
        ..
    } = &own.spec;
    let waiting = |what: String| {
        Err(Problem::progressing(
            Reason::BackupInProgress,
            format!("waiting for {what}"),
        ))
    };
    let is_served = own.spec.stopped_claim.is_none();
    let mut is_older = true;
    for other in backup::backups(view, &owner.project_name, environment, data) {
        is_older &= other.name() != own.name();
        let run = &other.status.details;
        // A restore waits for the backup of what it has stopped, so that one passes those that wait for the restore.
        if run.phase == Some(RunPhase::Running) || (is_older && is_served && !run.has_ended()) {
            return waiting(format!("Backup {}", other.name()));
        }
    }
    for restore in backup::restores(view, &owner.project_name, environment, data) {
        let step = restore.status.details.step.unwrap_or_default();
        let has_reached = |other| backup::has_reached(&restore.spec, step, other);
        let has_stopped = has_reached(RestoreStep::Stop) && !has_reached(RestoreStep::AwaitPods);
        if is_served && (has_stopped || step == RestoreStep::Revert) {
            return waiting(format!("Restore {}", restore.name()));
        }
    }
    Ok(())
}

impl Backups {
    async fn take(&self, cx: &mut Cx<BackupSpec>, wanted: &Backup) -> Result<Snapshot, Problem> {
        let spec = &wanted.spec;
        let (project, cause) = (&spec.owner.project_name, spec.cause.unwrap_or_default());
        let data = Data::find(cx, project, &spec.environment, &spec.data)?;
        let stopped = given(&spec.stopped_claim);
        if cx.status.details.phase != Some(RunPhase::Running) {
            if data.schedule.spec.data_lost && stopped.is_none() && cause != BackupCause::Upload {
                return Err(failure(
                    "the data or its password was lost; pavane backup restore mends that first",
                ));
            }
            await_turn(cx, wanted)?;
            cx.status.details.store =
                Some(store::of(cx, project, &spec.environment, &spec.data).map_err(failure)?);
            cx.status.details.began = Some(now());
            cx.status.details.phase = Some(RunPhase::Running);
            cx.checkpoint().await?;
        }
        let site = self.0.site(cx).await?;
        let claim = stopped.unwrap_or(&data.claim);
        let gone = || failure(format!("the claim {claim} is not on the plane"));
        let source = site.claims().get(claim).await?.ok_or_else(gone)?;
        let project_side = if cause == BackupCause::Upload {
            ProjectSide::CommandLine
        } else {
            let mut pod = data.dump(cx, &self.0.image, stopped)?;
            site.claims().place_beside_users(&mut pod).await?;
            ProjectSide::Dump(pod)
        };
        let keep = data.schedule.spec.policy.keep.clone().unwrap_or_default();
        let stream = Stream {
            purpose: "backup",
            store: cx.status.details.store.clone().unwrap_or_default(),
            store_arguments: vec![
                "store".into(),
                format!("--cause={cause:?}"),
                format!("--daily={}", keep.daily.unwrap_or(1)),
                format!("--weekly={}", keep.weekly.unwrap_or_default()),
                format!("--ends-with={}", data.ends_with(cx)?),
            ],
            project_side,
            backs_up: Some(source),
        };
        self.0.run(cx, &site, stream).await
    }
}

impl Reconciler for Backups {
    type Spec = BackupSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(&self, cx: &mut Cx<BackupSpec>, wanted: &Backup) -> Result<Ready, Problem> {
        let run = &cx.status.details;
        if !run.has_ended() {
            if run.snapshot.is_none() && run.failure.is_none() {
                match self.take(cx, wanted).await {
                    Ok(snapshot) => cx.status.details.snapshot = Some(snapshot),
                    Err(problem) if problem.remedy == Remedy::Edit => {
                        cx.status.details.failure = Some(problem.message)
                    }
                    Err(problem) => return Err(problem),
                }
                // The result is in the pods, which go next.
                cx.checkpoint().await?;
            }
            self.0.remove(cx).await?;
            cx.status.details.end();
            self.forget(&Name::of(&wanted.metadata));
        }
        let run = &cx.status.details;
        if let Some(cause) = &run.failure {
            return Err(failure(cause));
        }
        let snapshot = run.snapshot.clone().unwrap_or_default();
        let mut message = format!(
            "{} bytes of {} are backed up",
            snapshot.bytes, wanted.spec.data
        );
        if let Some(cause) = snapshot.prune_failure {
            message += &format!("; old backups were not pruned: {cause}");
        }
        Ok(Ready::new(Reason::BackupSucceeded, message))
    }

    async fn finalize(&self, cx: &mut Cx<BackupSpec>, _: &Backup) -> Result<(), Problem> {
        self.0.remove(cx).await
    }

    fn forget(&self, name: &Name) {
        self.0.engine.forget(Kind::Backup, name);
    }
}

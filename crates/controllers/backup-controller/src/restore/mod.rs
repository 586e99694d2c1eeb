//! The reconciler of Restores. It goes through [`plan::backup::steps`], and stores each before it begins.

mod load;
mod switch;

use std::time::Duration;

use api_types::{
    Kind, Problem, Reason, Remedy, Restore, RestoreSpec, RestoreStep, RunPhase, names, now,
};
use controller_runtime::{Cx, Name, Ready, Reconciler};
use plan::backup;

use crate::{
    claims::waiting,
    data::Data,
    transfer::{Site, Transfers},
};

/// Claims and pods are not watched, and consumers are stopped while they are waited for.
const POLL: Duration = Duration::from_millis(300);

pub struct Restores(pub Transfers);

/// One step of one Restore.
struct Step<'a> {
    cx: &'a mut Cx<RestoreSpec>,
    restore: &'a Restore,
    transfers: &'a Transfers,
    site: Site,
}

/// The name of a Restore's claim for the `new` or the `old` data.
fn own_claim(restore: &Restore, which: &str) -> String {
    names::limited(
        100,
        &[
            restore.name(),
            &names::digest(api_types::first_uid(&restore.metadata), 4),
            which,
        ],
    )
}

/// `Ok` once every other Restore of the data that is older, or has begun, has ended. A download changes nothing.
fn await_turn(view: &hierarchy::View, own: &Restore) -> Result<(), Problem> {
    let RestoreSpec {
        owner,
        environment,
        data,
        download,
        ..
    } = &own.spec;
    let mut is_older = true;
    for other in backup::restores(view, &owner.project_name, environment, data) {
        is_older &= other.name() != own.name();
        if !download && !other.spec.download && (is_older || other.status.details.step.is_some()) {
            return Err(waiting(format!("Restore {}", other.name())));
        }
    }
    Ok(())
}

impl Step<'_> {
    fn data(&self) -> Result<Data, Problem> {
        let spec = &self.restore.spec;
        Data::find(
            self.cx,
            &spec.owner.project_name,
            &spec.environment,
            &spec.data,
        )
    }

    async fn run(&mut self, step: RestoreStep) -> Result<(), Problem> {
        match step {
            RestoreStep::BackUpForTrial => self.back_up(false).await,
            RestoreStep::LoadForTrial => self.load(true).await,
            RestoreStep::DiscardTrial => self.discard("new").await,
            RestoreStep::Load => self.load(false).await,
            RestoreStep::Download => self.download().await,
            RestoreStep::Stop => self.stop().await,
            RestoreStep::BackUpOld => self.back_up_old().await,
            RestoreStep::Switch => self.switch().await,
            RestoreStep::AwaitPods => self.await_pods().await,
            RestoreStep::Revert => self.revert().await,
            RestoreStep::CleanUp => self.clean_up().await,
        }
    }
}

impl Restores {
    /// `Ok` once it has ended, in either way.
    async fn advance(&self, cx: &mut Cx<RestoreSpec>, restore: &Restore) -> Result<(), Problem> {
        if cx.status.details.step.is_none() && !cx.status.details.run.has_ended() {
            await_turn(cx, restore)?;
            cx.status.details.run.phase = Some(RunPhase::Running);
            begin(cx, backup::steps(&restore.spec).first().copied()).await?;
        }
        while let Some(step) = cx.status.details.step {
            let site = match self.0.site(cx).await {
                Ok(site) => site,
                Err(problem) if problem.remedy == Remedy::Edit => {
                    cx.status.details.run.failure = Some(problem.message);
                    return begin(cx, None).await;
                }
                Err(problem) => return Err(problem),
            };
            let is_called_off = restore.is_deleting() && backup::may_fail(&restore.spec, step);
            let outcome = if is_called_off {
                Err(Problem::stalled(Reason::RestoreFailed, "it was deleted"))
            } else {
                let transfers = &self.0;
                Step {
                    cx,
                    restore,
                    transfers,
                    site,
                }
                .run(step)
                .await
            };
            match outcome {
                Ok(()) => {}
                Err(problem)
                    if problem.remedy == Remedy::Edit && backup::may_fail(&restore.spec, step) =>
                {
                    cx.status.details.run.failure = Some(problem.message);
                }
                Err(problem) if problem.remedy == Remedy::InProgress => {
                    if problem.reason == Reason::RestoreInProgress {
                        cx.recheck_after(POLL);
                    }
                    return Err(problem
                        .with_reason(Reason::RestoreInProgress)
                        .within(format!("{step:?}")));
                }
                Err(problem) => return Err(Problem::retry(problem.reason, problem.message)),
            }
            let has_failed = cx.status.details.run.failure.is_some();
            begin(cx, backup::next_step(&restore.spec, step, has_failed)).await?;
        }
        self.forget(&Name::of(&restore.metadata));
        Ok(())
    }
}

/// Stores the next step, or with `None` the end.
async fn begin(cx: &mut Cx<RestoreSpec>, step: Option<RestoreStep>) -> Result<(), Problem> {
    let details = &mut cx.status.details;
    details.step = step;
    details.run.began = Some(now());
    if step.is_none() {
        details.run.end();
    }
    cx.checkpoint().await
}

impl Reconciler for Restores {
    type Spec = RestoreSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(
        &self,
        cx: &mut Cx<RestoreSpec>,
        restore: &Restore,
    ) -> Result<Ready, Problem> {
        self.advance(cx, restore).await?;
        let (spec, details) = (&restore.spec, &cx.status.details);
        if let Some(cause) = &details.run.failure {
            return Err(Problem::stalled(
                Reason::RestoreFailed,
                format!("{cause}; the data is as it was"),
            ));
        }
        let taken = details
            .run
            .snapshot
            .as_ref()
            .and_then(|snapshot| snapshot.time.as_ref());
        let taken = taken
            .map(|time| format!("{:.0}", time.0))
            .unwrap_or_default();
        let mut message = if spec.download {
            format!("the backup of {taken} is downloaded")
        } else {
            format!(
                "{} in {} has the data of {taken}",
                spec.data, spec.environment
            )
        };
        if let Some(cause) = &details.old_not_backed_up {
            let claim = own_claim(restore, "old");
            message += &format!(
                "; what was there stays in the claim {claim}, since it could not be backed up: {cause}"
            );
        } else if details.old_volume.is_some() {
            message += &format!(
                "; what was there is the Backup {}",
                load::own_backup(restore, true)
            );
        }
        Ok(Ready::new(Reason::RestoreSucceeded, message))
    }

    /// One that is deleted before its switch puts the old data back, and one that is past it goes on to its end.
    async fn finalize(&self, cx: &mut Cx<RestoreSpec>, restore: &Restore) -> Result<(), Problem> {
        if cx.status.details.step.is_none() || apply_engine::orphans(cx) {
            return Ok(());
        }
        self.advance(cx, restore).await.map_err(apply_engine::stuck)
    }

    fn forget(&self, name: &Name) {
        self.0.engine.forget(Kind::Restore, name);
    }
}

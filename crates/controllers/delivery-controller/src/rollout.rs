//! Rollouts. The controller of the Binding or Deployment renders the stage that is stored here.

use crate::decisions::rollout::{self, Next};
use api_types::{Kind, Problem, Reason, Rollout, RolloutSpec, now};
use controller_runtime::{Cx, Ready, Reconciler};
use hierarchy::Scope;

pub struct Rollouts;

impl Reconciler for Rollouts {
    type Spec = RolloutSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(
        &self,
        cx: &mut Cx<RolloutSpec>,
        object: &Rollout,
    ) -> Result<Ready, Problem> {
        crate::recoveries::post(&cx.write, &cx.summary, &object.metadata, |line| {
            cx.event(true, Reason::Recovered, line)
        })
        .await?;
        cx.environment(&object.spec.environment)?;
        for run in cx.summaries(Kind::AnalysisRun, &Scope::owner(&object.spec.owner)) {
            if run.controller.as_deref() == Some(object.uid())
                && !run.name.starts_with(&rollout::runs_of(object))
            {
                cx.write.delete(&run).await?;
            }
        }
        loop {
            match rollout::next(cx, object, &cx.status.details, now().0) {
                Next::Record(state) => {
                    cx.status.details = state;
                    cx.checkpoint().await?;
                }
                Next::Start(run) => drop(cx.write.ensure(None, &run).await?),
                Next::Wait(problem, delay) => {
                    if let Some(delay) = delay {
                        cx.recheck_after(delay);
                    }
                    return Err(problem);
                }
                Next::Done => return Ok(Ready::new(Reason::RolloutComplete, "one version serves")),
            }
        }
    }
}

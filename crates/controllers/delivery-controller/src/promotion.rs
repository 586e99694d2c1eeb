//! Promotions.

use crate::decisions::automatic;
use crate::decisions::promotion::{self, Next};
use api_types::Undo;
use api_types::{Problem, Promotion, PromotionSpec, Reason, now};
use controller_runtime::{Cx, Ready, Reconciler, Writer};
use plan::Placement;

/// Creates `wanted`, or changes `current` into it unless that has changed meanwhile.
pub async fn store(
    write: &Writer,
    current: Option<&Placement>,
    wanted: &Placement,
) -> Result<(), Problem> {
    let current = current
        .filter(|current| current.kind() == wanted.kind())
        .map(Placement::to_value);
    write
        .ensure_manifest(wanted.kind(), current.as_ref(), wanted.to_value())
        .await?;
    Ok(())
}

pub struct Promotions;

impl Reconciler for Promotions {
    type Spec = PromotionSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(
        &self,
        cx: &mut Cx<PromotionSpec>,
        asked: &Promotion,
    ) -> Result<Ready, Problem> {
        loop {
            match promotion::next(cx, asked, &cx.status.details, now().0) {
                Next::Record(state) => {
                    cx.status.details = state;
                    cx.checkpoint().await?;
                }
                Next::Start(run) => drop(cx.write.ensure(None, &run).await?),
                Next::Write(change) => store(&cx.write, change.0.as_ref(), &change.1).await?,
                Next::TakeBack(index, target) => {
                    let revisions = controller_runtime::revisions_of(&cx.write, &target).await?;
                    let cause = format!("Promotion {} is undone", asked.name());
                    match automatic::taken_back(&target, &revisions, &cause) {
                        Some((_, restored)) => store(&cx.write, Some(&target), &restored).await?,
                        None => cx.status.details.items[index].undo = Some(Undo::Kept),
                    }
                }
                Next::Wait(problem, delay) => {
                    if let Some(delay) = delay {
                        cx.recheck_after(delay);
                    }
                    return Err(problem);
                }
                Next::Done(message) => return Ok(Ready::new(Reason::Promoted, message)),
            }
        }
    }
}

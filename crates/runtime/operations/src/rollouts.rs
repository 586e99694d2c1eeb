//! Where a canary stands, and a person's say in it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use api_types::{
    Fate, Kind, Reason, Rollout, RolloutAction, RolloutCommand, RolloutPhase, RolloutSpec,
};
use serde_json::json;

use crate::{Change, ControlPlane, Selector};

/// Where a canary stands.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Progress {
    pub phase: RolloutPhase,
    pub candidate: Option<String>,
    /// The candidate's percent of the requests.
    pub weight: Option<i32>,
    pub message: Option<String>,
    /// Whether it is at a pause, and so can be advanced.
    pub paused: bool,
    /// The weight after that. 100 is the end.
    pub next: i32,
}

fn find(plane: &ControlPlane, which: &Selector, environment: &str) -> Result<Arc<Rollout>> {
    let placed = which.get(plane, environment)?;
    let found = plane
        .read
        .get::<RolloutSpec>(&plan::rollout_name(placed.kind, &placed.name));
    found.with_context(|| format!("{placed} has no Rollout; application.rollout gives it one"))
}

fn is_paused(rollout: &Rollout) -> bool {
    let step = rollout
        .spec
        .steps
        .get(rollout.state().step.unwrap_or_default() as usize);
    step.is_some_and(|step| step.pause.is_some())
}

/// Where a component's canary stands in an environment.
pub fn progress(plane: &ControlPlane, which: &Selector, environment: &str) -> Result<Progress> {
    let rollout = find(plane, which, environment)?;
    let candidate = rollout.spec.candidate.as_ref();
    let ahead = rollout
        .spec
        .steps
        .iter()
        .skip(rollout.state().step.unwrap_or_default() as usize + 1);
    Ok(Progress {
        paused: is_paused(&rollout),
        next: { ahead }.find_map(|step| step.weight).unwrap_or(100),
        phase: rollout.phase(),
        candidate: candidate.map(|candidate| candidate.image.clone()),
        weight: candidate.and(rollout.state().weight),
        message: rollout.ready().map(|ready| ready.message.clone()),
    })
}

/// The change that advances, aborts or retries a canary.
pub fn command(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    action: RolloutAction,
) -> Result<Change> {
    let rollout = find(plane, which, environment)?;
    let spec = &rollout.spec;
    let phase = rollout.phase();
    let step = rollout.state().step;
    if action == RolloutAction::Retry {
        let placement = plane.placement(&*which.get(plane, environment)?)?;
        let is_aborted = placement
            .running()
            .record
            .asked()
            .is_some_and(|asked| asked.fate == Fate::Aborted);
        ensure!(
            is_aborted || phase == RolloutPhase::Aborted,
            "the Rollout is {phase:?}, and only an aborted version is tried again"
        );
    } else {
        ensure!(
            phase == RolloutPhase::Progressing,
            "the Rollout is {phase:?}; pavane rollback goes back, and pavane rollout retry tries an aborted one again"
        );
    }
    ensure!(
        is_paused(&rollout) || action != RolloutAction::Advance,
        "it is at no pause; --skip-steps skips all that is left, analyses too"
    );
    let rest: &[Reason] = match action {
        RolloutAction::Abort => &[Reason::RolloutAborted],
        _ => &[Reason::RolloutInProgress, Reason::RolloutPaused],
    };
    let patch = json!({ "command": RolloutCommand { action, attempt: spec.attempt, step } });
    Ok(
        Change::patching(plane, &*plane.named(Kind::Rollout, rollout.name())?, patch)?
            .ending_with(rest),
    )
}

//! Where a canary stands, and a person's say in it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use api_types::{Kind, Reason, Rollout, RolloutAction, RolloutCommand, RolloutPhase, RolloutSpec};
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
}

fn find(plane: &ControlPlane, which: &Selector, environment: &str) -> Result<Arc<Rollout>> {
    let placed = which.get(plane, environment)?;
    let found = plane
        .read
        .get::<RolloutSpec>(&plan::rollout_name(placed.kind, &placed.name));
    found.with_context(|| format!("{placed} has no Rollout; application.rollout gives it one"))
}

fn phase(rollout: &Rollout) -> RolloutPhase {
    let stored = rollout
        .status
        .details
        .of_attempt(rollout.spec.attempt)
        .phase;
    rollout
        .spec
        .candidate
        .as_ref()
        .and(stored)
        .unwrap_or(RolloutPhase::Complete)
}

/// Where a component's canary stands in an environment.
pub fn progress(plane: &ControlPlane, which: &Selector, environment: &str) -> Result<Progress> {
    let rollout = find(plane, which, environment)?;
    Ok(Progress {
        phase: phase(&rollout),
        candidate: rollout
            .spec
            .candidate
            .as_ref()
            .map(|candidate| candidate.image.clone()),
        weight: if rollout.spec.candidate.is_some() {
            rollout
                .status
                .details
                .of_attempt(rollout.spec.attempt)
                .weight
        } else {
            None
        },
        message: rollout.ready().map(|ready| ready.message.clone()),
    })
}

/// The change that advances or aborts a canary.
pub fn command(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    action: RolloutAction,
) -> Result<Change> {
    let rollout = find(plane, which, environment)?;
    let spec = &rollout.spec;
    let phase = phase(&rollout);
    ensure!(
        phase == RolloutPhase::Progressing,
        "the Rollout is {phase:?}; pavane rollback goes back, and pavane restart tries an aborted one again"
    );
    let step = rollout.status.details.of_attempt(spec.attempt).step;
    let is_paused = spec
        .steps
        .get(step.unwrap_or_default() as usize)
        .is_some_and(|step| step.pause.is_some());
    ensure!(
        is_paused || action != RolloutAction::Advance,
        "it is at no pause; --skip-steps skips all that is left, analyses too"
    );
    let rest = if action == RolloutAction::Abort {
        Reason::RolloutAborted
    } else {
        Reason::RolloutInProgress
    };
    let patch = json!({ "command": RolloutCommand { action, attempt: spec.attempt, step } });
    Change::patching(
        plane,
        &*plane.named(Kind::Rollout, rollout.name())?,
        patch,
        Some(rest),
    )
}

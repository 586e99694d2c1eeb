//! How an object is doing, as far as anybody can know.

use api_types::{Kind, Problem, Reason, Remedy};
use hierarchy::Summary;

use crate::{ControlPlane, tree::State};

/// The reasons under which an earlier version goes on serving.
const HELD: [Reason; 2] = [Reason::RolloutAborted, Reason::HookFailed];

/// Why nothing is known of what runs in an environment: its plane is not reached.
pub fn unreachable(plane: &ControlPlane, environment: &str) -> Option<Problem> {
    let targets = plane.read.targets(environment).ok()?;
    targets.iter().find_map(|target| {
        let found = plane.read.summary(Kind::DataPlane, target.plane.name())?;
        found.ready.as_ref().filter(|ready| ready.is_alarming())?;
        found.readiness().err()
    })
}

/// What keeps a component that runs nowhere from being deployed, if that takes more than time or a first build.
pub(crate) fn obstacle(plane: &ControlPlane, component: &Summary) -> Option<Problem> {
    component
        .ready
        .as_ref()
        .filter(|ready| ready.reason == Reason::NothingDeployed)?;
    let newest_build = plane
        .parts(component, &[Kind::Build])
        .into_iter()
        .max_by_key(|build| build.created);
    let parts = plane
        .parts(component, &Kind::RUNNABLES)
        .into_iter()
        .chain(newest_build);
    parts
        .filter(|part| !part.is_at_rest())
        .filter_map(|part| part.readiness().err())
        .find(|problem| {
            problem.remedy != Remedy::InProgress
                && problem.reason != Reason::NotFound(Kind::Workload)
        })
}

/// The environments whose planes an object's readiness speaks of.
fn environments(plane: &ControlPlane, of: &Summary) -> Vec<String> {
    let placed = match of.kind {
        Kind::Environment => return vec![of.name.clone()],
        Kind::Component => plane.parts(of, &Kind::PLACEMENTS),
        Kind::Resource => plane.instances(of),
        kind if kind == Kind::Release || Kind::PLACEMENTS.contains(&kind) => {
            return vec![of.lineage.environment.clone()];
        }
        _ => Vec::new(),
    };
    placed
        .iter()
        .map(|found| found.lineage.environment.clone())
        .collect()
}

/// Whether a new version was turned down, and the one before it serves.
fn is_held(plane: &ControlPlane, of: &Summary, problem: &Problem) -> bool {
    if HELD.iter().all(|held| problem.reason != *held) {
        return false;
    }
    if !Kind::PLACEMENTS.contains(&of.kind) {
        return problem.reason == Reason::RolloutAborted;
    }
    plane
        .placement(of)
        .is_ok_and(|placement| placement.revision().is_some())
}

/// An object's state, and the cause unless it is Ready.
pub fn of(plane: &ControlPlane, object: &Summary) -> (State, Option<Problem>) {
    let own = obstacle(plane, object).or(object.readiness().err());
    let state = match &own {
        None => State::Ready,
        Some(_) if object.is_at_rest() => State::Resting,
        Some(problem) if problem.remedy == Remedy::InProgress => State::Progressing,
        Some(problem) if is_held(plane, object, problem) => State::Incomplete,
        Some(_) => State::Failing,
    };
    if state == State::Ready
        && let Some(cause) = environments(plane, object)
            .iter()
            .find_map(|name| unreachable(plane, name))
    {
        return (State::Unknown, Some(cause));
    }
    (state, own)
}

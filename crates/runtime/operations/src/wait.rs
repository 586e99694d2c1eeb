//! Waits until the controllers have done all that the stored objects ask for.
//!
//! `Ready` speaks of an object's own generation, which a changed class, group or Workload does not move. So the plans
//! are worked out here too, and compared with what the controllers have stored.

use std::time::Duration;

use api_types::{Kind, Problem, Reason, Remedy};
use hierarchy::{Scope, Summary};
use kube_cache::Reader;
use tokio::time::Instant;

use crate::{ControlPlane, Offline, offline::key};

fn behind(about: &Summary) -> Problem {
    Problem::progressing(
        Reason::ResourceHealthProgressing,
        "waiting for its controller",
    )
    .within(about)
}

/// What the controllers have not taken up yet.
fn lagging(plane: &ControlPlane, is_meant: &impl Fn(&Summary) -> bool) -> Vec<Problem> {
    // A caller who may not read the planes can work out nothing.
    if !plane.read.any(&[Kind::DataPlane], &Scope::organization()) {
        return Vec::new();
    }
    let offline = Offline::new(plane.manifests());
    let store = offline.store.clone();
    let rendering = offline.render();
    let planned = Reader::detached(&store, plane.read.namespace());
    let kinds = [
        &Kind::BINDINGS[..],
        &[Kind::Release, Kind::Deployment, Kind::Endpoint],
    ]
    .concat();
    let lags = |found: &Summary| {
        let spec = |read: &Reader| {
            read.manifest(found.kind, &found.name)
                .map(|mut manifest| manifest["spec"].take())
        };
        let said = plane.manifest(found)["status"]["renderedDigest"].take();
        let has_a_fault = rendering
            .problems
            .iter()
            .any(|(about, _)| *about == key(found));
        let digest = rendering
            .outcomes
            .get(&key(found))
            .map(|outcome| outcome.digest.as_str());
        let is_ready = found.readiness().is_ok();
        spec(&planned) != spec(&plane.read)
            || (is_ready && (has_a_fault || said.as_str().is_some_and(|said| Some(said) != digest)))
    };
    let all = planned.summaries_of(&kinds, &Scope::organization());
    let cause = |found: &Summary| {
        let mut waiting = plane.read.summaries_of(
            &Kind::PLACEMENTS,
            &found
                .lineage
                .component_scope()
                .within(&found.lineage.environment),
        );
        waiting.retain(|placed| {
            placed
                .ready
                .as_ref()
                .is_some_and(|ready| ready.reason == Reason::ResourceNotReady)
        });
        waiting
            .first()
            .and_then(|placed| placed.readiness().err())
            .unwrap_or_else(|| behind(found))
    };
    all.iter()
        .filter(|found| is_meant(found) && lags(found))
        .map(|found| cause(found))
        .collect()
}

/// Why the objects that `is_meant` picks are not yet as asked. What is stopped on purpose is as asked.
fn pending(plane: &ControlPlane, is_meant: &impl Fn(&Summary) -> bool) -> Vec<Problem> {
    let lagging = lagging(plane, is_meant);
    if !lagging.is_empty() {
        return lagging;
    }
    let kinds = Vec::from_iter(
        Kind::ALL
            .iter()
            .copied()
            .filter(|kind| kind.is_reconciled()),
    );
    let mut all = plane.read.summaries_of(&kinds, &Scope::organization());
    all.retain(|found| is_meant(found) && (found.deleting || !found.is_at_rest()));
    let cause = |found: &Summary| {
        found
            .readiness()
            .err()
            .or_else(|| found.deleting.then(|| behind(found)))
    };
    let all = Vec::from_iter(all.iter().filter_map(|found| cause(found)));
    // A parent repeats its child's message.
    let repeats = |problem: &&Problem| {
        all.iter()
            .any(|other| other != *problem && problem.message.contains(&other.message))
    };
    all.iter()
        .filter(|problem| !repeats(problem))
        .cloned()
        .collect()
}

/// Gives what is still wrong at the `timeout`, or as soon as only an edit can help. `progress` hears each new cause.
pub async fn wait(
    plane: &ControlPlane,
    is_meant: impl Fn(&Summary) -> bool,
    timeout: Duration,
    mut progress: impl FnMut(&Problem),
) -> Vec<Problem> {
    let deadline = Instant::now() + timeout;
    let mut last = Vec::new();
    loop {
        let mut problems = pending(plane, &is_meant);
        if problems
            .iter()
            .any(|problem| problem.remedy == Remedy::Edit)
        {
            problems.retain(|problem| problem.remedy == Remedy::Edit);
            return problems;
        }
        problems
            .iter()
            .filter(|problem| !last.contains(*problem))
            .for_each(&mut progress);
        if problems.is_empty()
            || Instant::now() >= deadline
            || tokio::time::timeout_at(deadline, plane.change())
                .await
                .is_err()
        {
            return problems;
        }
        last = problems;
    }
}

//! Waits until the controllers have done all that the stored objects ask for.

use std::time::Duration;

use api_types::{Kind, Problem, Remedy};
use hierarchy::{Scope, Summary};
use tokio::time::Instant;

use crate::{
    ControlPlane,
    lag::{behind, lagging, quotes_the_past},
};

/// Why the objects that `is_meant` picks are not yet as asked. What is stopped on purpose is as asked.
fn pending(plane: &ControlPlane, is_meant: &impl Fn(&Summary) -> bool) -> Vec<Problem> {
    let lagging = lagging(plane, is_meant);
    if lagging.iter().any(|problem| !problem.is_a_pause()) {
        return lagging;
    }
    let kinds = Vec::from_iter(
        Kind::ALL
            .iter()
            .copied()
            // The Binding or Deployment speaks for its Rollout.
            .filter(|kind| kind.is_reconciled() && *kind != Kind::Rollout),
    );
    let mut all = plane.read.summaries_of(&kinds, &Scope::organization());
    all.retain(|found| is_meant(found) && (found.deleting || !found.is_at_rest()));
    let cause = |found: &Summary| match found.readiness() {
        Err(problem)
            if problem.remedy == Remedy::Edit && quotes_the_past(plane, found, &problem) =>
        {
            Some(behind(found))
        }
        Err(problem) => Some(problem),
        Ok(()) => found.deleting.then(|| behind(found)),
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

/// Gives what is still wrong at the `timeout`, or as soon as only an edit can help, or `is_enough` says so of what is
/// left. `progress` hears each new cause.
pub async fn wait(
    plane: &ControlPlane,
    is_meant: impl Fn(&Summary) -> bool,
    is_enough: impl Fn(&[Problem]) -> bool,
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
            || is_enough(&problems)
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

/// Whether only somebody's edit can end this problem of a pod, though the kubelet goes on trying.
pub fn cannot_pass(plane: &ControlPlane, problem: &Problem) -> bool {
    let message = &problem.message;
    // The kubelet also says this of a Secret or a key that is on its way to the plane.
    let is_about = |name: &str, key: &Option<String>| {
        message.contains(&format!("secret {name:?} not found"))
            || key
                .as_ref()
                .is_some_and(|key| message.contains(&format!("couldn't find key {key} in Secret")))
    };
    let lacks_it = |placed: &std::sync::Arc<Summary>| {
        let (read, lineage) = (&plane.read, &placed.lineage);
        let project = read
            .named::<api_types::ProjectSpec>(&lineage.project)
            .unwrap_or_default();
        let used = plane
            .placement(placed)
            .map(|placement| plan::Effective::of(read, placed, &placement).secrets());
        used.unwrap_or_default().iter().any(|(name, key)| {
            let secret = project.status.details.secret(name, |own| {
                read.is_same_environment(own, &lineage.environment)
            });
            is_about(name, key)
                && secret
                    .is_none_or(|secret| key.as_ref().is_some_and(|key| !secret.keys.contains(key)))
        })
    };
    let placements = plane
        .read
        .summaries_of(&Kind::PLACEMENTS, &Scope::organization());
    let mut quoted = placements.iter().filter(|placed| {
        placed.ready.as_ref().is_some_and(|ready| {
            !ready.is_true()
                && ready
                    .message
                    .contains(message.rsplit(": ").next().unwrap_or_default())
        })
    });
    message.contains("InvalidImageName") || quoted.any(lacks_it)
}

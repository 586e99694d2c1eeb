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

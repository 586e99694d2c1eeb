//! When a route closes, in both flows.
//!
//! While an owner has a fault, what runs stays as it is, with one exception: no route stays open that has asked not to
//! be. So new protection is applied by itself, and a route whose protection can't be worked out is withheld.

use api_types::{EndpointSpec, Problem, Release, labels};
use render::{Level, Manifest, Routing, asks_gateway_auth};

/// A route may outlive its class, but may not go on without one that it has newly named. `old` is what runs.
pub fn lack_class(
    routing: &mut Routing,
    old: &[Manifest],
    route: &str,
    class: &str,
    problem: Problem,
) {
    let running = old
        .iter()
        .find(|(id, _)| id == route)
        .map(|(_, route)| route);
    let names_a_new_class = match running {
        None => true,
        // A route that does not name its class is from OpenChoreo, and may well have had this one.
        Some(route) => route["metadata"]["annotations"][labels::API_CLASS]
            .as_str()
            .is_some_and(|before| before != class),
    };
    if names_a_new_class {
        routing.withheld.push(route.into());
    }
    routing.faults.push(problem);
}

/// The ids of the routes that a Release asks to have deleted at once.
pub fn withheld_by(release: &Release) -> Vec<String> {
    release
        .annotation(labels::WITHHELD)
        .and_then(|ids| serde_json::from_str(ids).ok())
        .unwrap_or_default()
}

/// Closes each of the `unwanted` routes that may still be open, so that no hook, canary or fault keeps a level that
/// has been taken away. `closing` are the routes whose deletion was asked for, and `old` what else was.
pub fn unpublish(routing: &mut Routing, unwanted: &[String], closing: &[String], old: &[Manifest]) {
    let may_be_open =
        |route: &&String| closing.contains(route) || old.iter().any(|(id, _)| id == *route);
    routing
        .withheld
        .extend(unwanted.iter().filter(may_be_open).cloned());
}

/// Whether `wanted` lacks a level that `current` has.
pub fn drops_a_level(current: &EndpointSpec, wanted: &EndpointSpec) -> bool {
    let staying = Level::of_endpoint(wanted);
    Level::of_endpoint(current)
        .iter()
        .any(|(level, _)| staying.iter().all(|(other, _)| other != level))
}

/// The protection of those routes that `runs` picks.
pub fn guards(routing: &Routing, runs: impl Fn(&str) -> bool) -> Vec<Manifest> {
    routing
        .guards
        .iter()
        .filter(|(route, _)| runs(route))
        .map(|(_, guard)| guard.clone())
        .collect()
}

/// What runs, without the routes that are withheld, and with the protection of the others.
pub fn secure(mut objects: Vec<Manifest>, routing: &Routing) -> Vec<Manifest> {
    objects.retain(|(id, _)| !routing.withheld.contains(id));
    for (guard_id, guard) in guards(routing, |route| objects.iter().any(|(id, _)| id == route)) {
        match objects.iter_mut().find(|(id, _)| *id == guard_id) {
            // The new route may lead to a port that does not run yet.
            Some((_, old)) if asks_gateway_auth(old) => {}
            Some((_, old)) => *old = guard,
            None => objects.push((guard_id, guard)),
        }
    }
    objects
}

/// Whether an Endpoint has a policy that keeps callers out.
pub fn asks_for_protection(spec: &EndpointSpec) -> bool {
    let levels = Level::of_endpoint(spec);
    let mut policies = levels.iter().flat_map(|(_, level)| &level.policies);
    policies.any(|policy| !["cors", "rate-limit"].contains(&policy.r#type.as_str()))
}

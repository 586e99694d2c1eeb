//! Removes the namespaces that a project does not want any more.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{PlaneRef, Problem, ProjectSpec, names::label_value};
use apply_engine::{Cluster, DesiredState, Engine, ProjectNamespace};
use controller_runtime::Cx;
use hierarchy::Scope;

use crate::project::DEPLOYED;

/// Keeps a plane in the inventory, even if nothing is wanted there.
fn retain(desired_states: &mut BTreeMap<PlaneRef, DesiredState>, plane: &PlaneRef) {
    desired_states.entry(plane.clone()).or_insert(DesiredState {
        plane: plane.clone(),
        ..Default::default()
    });
}

fn is_own(cx: &Cx<ProjectSpec>, found: &ProjectNamespace) -> bool {
    found.project == label_value(&cx.summary.logical_name)
}

fn is_used(cx: &Cx<ProjectSpec>, plane: &PlaneRef, found: &ProjectNamespace) -> bool {
    cx.any(
        DEPLOYED,
        &Scope::in_plane_namespace(plane, &found.namespace),
    )
}

/// For a project that is being deleted, which asks for its data to go too.
pub async fn all(cx: &Cx<ProjectSpec>, cluster: &Cluster, plane: &PlaneRef) -> Result<(), Problem> {
    cluster
        .remove_namespaces(cx, |found, _| {
            is_own(cx, found) && !is_used(cx, plane, found)
        })
        .await
}

/// The UIDs of the namespaces that are wanted, since two planes may be one cluster. `None` while a plane is silent.
async fn wanted(
    engine: &Engine,
    cx: &Cx<ProjectSpec>,
    desired_states: &BTreeMap<PlaneRef, DesiredState>,
) -> Option<BTreeSet<String>> {
    let mut wanted = BTreeSet::new();
    for desired_state in desired_states.values() {
        let found = engine
            .open(cx, &desired_state.plane)
            .await
            .ok()?
            .project_namespaces(cx)
            .await
            .ok()?;
        let here = found.into_iter().filter(|(found, _)| {
            desired_state
                .own_namespaces
                .iter()
                .any(|own| own.environment == found.environment)
        });
        wanted.extend(here.map(|(_, live)| live.uid.clone()));
    }
    Some(wanted)
}

/// Removes the namespaces of environments that the project has left, or that have left their plane, once they hold
/// nothing. Gives those that are still there, if that is known, and what they wait for.
pub async fn dropped(
    engine: &Engine,
    cx: &Cx<ProjectSpec>,
    desired_states: &mut BTreeMap<PlaneRef, DesiredState>,
    unsure: &BTreeSet<String>,
) -> (Option<BTreeSet<String>>, Vec<Problem>) {
    let known: BTreeSet<PlaneRef> = cx
        .status
        .details
        .planes()
        .map(|(plane, _)| plane)
        .chain(desired_states.keys())
        .cloned()
        .collect();
    let Some(wanted) = wanted(engine, cx, desired_states).await else {
        for plane in &known {
            retain(desired_states, plane);
        }
        return (None, Vec::new());
    };
    let mut remaining = BTreeSet::new();
    let mut problems = Vec::new();
    for plane in known {
        let Ok(cluster) = engine.open(cx, &plane).await else {
            continue;
        };
        let namespaces = match cluster.project_namespaces(cx).await {
            Ok(namespaces) => namespaces,
            Err(problem) => {
                retain(desired_states, &plane);
                return (None, vec![problem]);
            }
        };
        let mut empty = BTreeSet::new();
        for (found, live) in namespaces
            .iter()
            .filter(|(found, live)| is_own(cx, found) && !wanted.contains(&live.uid))
        {
            // The plane stays in the inventory for as long as a namespace there is ours to remove.
            retain(desired_states, &plane);
            remaining.insert(found.namespace.clone());
            if !unsure.contains(&found.environment) && !is_used(cx, &plane, found) {
                match cluster.check_unused(found, &cx.summary.name).await {
                    Ok(()) => drop(empty.insert(live.uid.clone())),
                    Err(problem) => problems.push(problem),
                }
            }
        }
        problems.extend(
            cluster
                .remove_namespaces(cx, |_, live| empty.contains(&live.uid))
                .await
                .err(),
        );
    }
    (Some(remaining), problems)
}

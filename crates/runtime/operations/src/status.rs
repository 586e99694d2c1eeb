//! Each component in each environment.

use std::sync::Arc;

use anyhow::Result;
use api_types::Kind;
use hierarchy::Summary;

use crate::{ControlPlane, caveats, health, tree::State};

/// The health of what is scaled to no pod.
const STOPPED: &str = "Stopped";

/// One component in one environment, as it is shown.
#[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct Row {
    pub project: String,
    pub component: String,
    /// Of the Binding, Deployment or Release, or of the Component if it runs nowhere.
    pub kind: &'static str,
    pub name: String,
    pub environment: Option<String>,
    pub ready: bool,
    pub state: State,
    /// `Ready`, `Stopped`, `Unknown`, or the reason why all is not well.
    pub health: String,
    pub message: Option<String>,
    pub image: Option<String>,
    pub address: Option<String>,
    pub note: Option<String>,
    /// The main one first.
    pub processes: Vec<crate::processes::ProcessState>,
}

/// The rows of one component or Resource, or of all components, each in the order of its pipeline.
pub fn status(plane: &ControlPlane, name: Option<&str>) -> Result<Vec<Row>> {
    let components = match name {
        Some(name) => vec![plane.component_or_resource(name)?],
        None => plane.components()?,
    };
    Ok(components
        .iter()
        .flat_map(|component| rows(plane, component))
        .collect())
}

/// The rows of one component or Resource.
pub fn rows(plane: &ControlPlane, component: &Arc<Summary>) -> Vec<Row> {
    let read = &plane.read;
    let is_beside = |one: &Summary, other: &Summary| {
        read.is_same_environment(&one.lineage.environment, &other.lineage.environment)
    };
    let is_a_resource = component.kind == Kind::Resource;
    let mut placed = if is_a_resource {
        plane.instances(component)
    } else {
        plane.parts(component, &Kind::PLACEMENTS)
    };
    // A hand-written Release has a row only where nothing else speaks for the component.
    let releases = if is_a_resource {
        Vec::new()
    } else {
        plane.own_releases(component)
    };
    for release in &releases {
        if !placed.iter().any(|other| is_beside(release, other)) {
            placed.push(release.clone());
        }
    }
    let pipeline = read
        .pipeline_of(&component.lineage.project)
        .unwrap_or_default();
    let order = pipeline.spec.ordered().unwrap_or_default();
    placed.sort_by_key(|found| {
        order
            .iter()
            .position(|name| read.is_same_environment(name, &found.lineage.environment))
            .unwrap_or(usize::MAX)
    });
    if placed.is_empty() {
        placed.push(component.clone());
    }
    let row = |of: &Arc<Summary>| {
        row(
            plane,
            component,
            of,
            &Vec::from_iter(releases.iter().filter(|release| is_beside(release, of))),
        )
    };
    placed.iter().map(row).collect()
}

/// The state of an object, or else of the first of its Releases that is not Ready.
fn first_trouble(
    plane: &ControlPlane,
    of: &Summary,
    releases: &[&Arc<Summary>],
) -> (State, Option<api_types::Problem>) {
    let mut states = [of]
        .into_iter()
        .chain(releases.iter().map(|release| &***release))
        .map(|one| health::of(plane, one));
    states
        .find(|(_, problem)| problem.is_some())
        .unwrap_or((State::Ready, None))
}

/// `releases` are the hand-written ones in the same environment.
fn row(plane: &ControlPlane, component: &Summary, of: &Summary, releases: &[&Arc<Summary>]) -> Row {
    let (state, problem) = first_trouble(plane, of, releases);
    let mut caveats = caveats::of(&plane.manifest(of));
    for release in releases.iter().filter(|release| release.uid != of.uid) {
        caveats.extend(caveats::of(&plane.manifest(release)));
    }
    let running = plane
        .placement(of)
        .map(|placement| placement.running().clone())
        .unwrap_or_default();
    let resources = if component.kind == Kind::Resource {
        vec![component.logical_name.clone()]
    } else {
        running.resources_in_use.clone()
    };
    caveats.extend(crate::backups::caveats(plane, of, &resources));
    let fault = caveats
        .iter()
        .find(|caveat| caveat.is_fault)
        .map(|caveat| caveat.reason.clone());
    let notes = caveats.into_iter().map(|caveat| caveat.message);
    let notes = notes.chain(
        releases
            .iter()
            .map(|release| format!("hand-written {release}")),
    );
    let processes = crate::processes::states(&plane.records(of));
    let is_stopped = state == State::Ready
        && !processes.is_empty()
        && processes.iter().all(|one| one.is_off && one.pods.is_some());
    let (state, health) = match (&problem, fault) {
        (Some(_), _) if state == State::Unknown => (state, "Unknown".into()),
        (Some(problem), _) => (state, problem.reason.clone()),
        (None, Some(fault)) => (State::Incomplete, fault),
        (None, None) if is_stopped => (State::Resting, STOPPED.into()),
        (None, None) => (state, "Ready".into()),
    };
    let obstacle = health::obstacle(plane, of);
    let first_environment = obstacle
        .as_ref()
        .and_then(|_| plane.read.first_environment(&of.lineage.project).ok());
    let from_elsewhere = obstacle.or(problem.clone().filter(|_| state == State::Unknown));
    Row {
        project: component.lineage.project.clone(),
        component: component.shown_name().into(),
        kind: of.kind.name(),
        name: of.name.clone(),
        environment: first_environment
            .or(Some(of.lineage.environment.clone()).filter(|name| !name.is_empty())),
        ready: problem.is_none(),
        state,
        health,
        message: from_elsewhere
            .map(|problem| problem.message)
            .or(of.ready.as_ref().map(|ready| ready.message.clone())),
        image: running.image,
        address: running.address.filter(|_| !is_stopped),
        processes,
        note: notes.reduce(|all, next| format!("{all}; {next}")),
    }
}

//! Each component in each environment.

use std::sync::Arc;

use anyhow::Result;
use api_types::Kind;
use hierarchy::Summary;

use crate::{ControlPlane, caveats};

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
    /// `Ready`, or the reason why all is not well.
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
    let mut all: Vec<Row> = components
        .iter()
        .flat_map(|component| rows(plane, component))
        .collect();
    for row in &mut all {
        if let Some(of) =
            Kind::from_name(row.kind).and_then(|kind| plane.read.summary(kind, &row.name))
        {
            row.processes = crate::processes::states(&plane.records(&of));
        }
    }
    Ok(all)
}

/// The rows of one component or Resource, without their processes.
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

/// `releases` are the hand-written ones in the same environment.
fn row(plane: &ControlPlane, component: &Summary, of: &Summary, releases: &[&Arc<Summary>]) -> Row {
    let problem = of.readiness().err().or_else(|| {
        releases
            .iter()
            .find_map(|release| release.readiness().err())
    });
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
    Row {
        project: component.lineage.project.clone(),
        component: component.shown_name().into(),
        kind: of.kind.name(),
        name: of.name.clone(),
        environment: Some(of.lineage.environment.clone()).filter(|name| !name.is_empty()),
        ready: problem.is_none(),
        health: problem
            .map(|problem| problem.reason)
            .or(fault)
            .unwrap_or("Ready".into()),
        message: of.ready.as_ref().map(|ready| ready.message.clone()),
        image: running.image,
        address: running.address,
        processes: Vec::new(),
        note: notes.reduce(|all, next| format!("{all}; {next}")),
    }
}

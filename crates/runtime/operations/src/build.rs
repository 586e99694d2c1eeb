//! A component's Builds, and a new one from its `spec.build`.

use std::sync::Arc;

use anyhow::{Context, Result};
use api_types::{Build, ComponentSpec, Kind, Revision, labels, names};

use crate::{Change, ControlPlane};

/// `revision` takes the place of the Component's own. With no `track`, the component's only one gets the artifact.
pub fn build(
    plane: &ControlPlane,
    component: &str,
    revision: Option<Revision>,
    track: Option<&str>,
) -> Result<Change> {
    let component = plane.named(Kind::Component, component)?;
    let taken = plane.parts(&component, &[Kind::Build]);
    let last = taken
        .iter()
        .filter_map(|build| build.name.rsplit_once("-build-")?.1.parse::<u32>().ok())
        .max()
        .unwrap_or(0);
    let name = names::as_name(&format!("{}-build-{}", component.name, u64::from(last) + 1));
    let build = plane
        .read
        .get::<ComponentSpec>(&component.name)
        .and_then(|found| plan::build_of(&found, &name, revision));
    let mut build = build.with_context(|| {
        format!("{component} has no spec.build; add its repository and template")
    })?;
    let tracks = plane.parts(&component, &[Kind::DeploymentTrack]);
    let track = match (track, tracks.as_slice()) {
        (Some(track), _) => Some(plane.read.resolve(
            Kind::DeploymentTrack,
            &hierarchy::Scope::owner(&build.spec.owner),
            track,
        )?),
        (None, [] | [_]) => tracks.first().cloned(),
        (None, _) => anyhow::bail!("{component} has several tracks; choose with --track"),
    };
    build.add_labels(
        track
            .as_ref()
            .map(|track| (labels::TRACK, track.logical_name.as_str())),
    );
    Change::creating(build.to_value())
}

/// The oldest first.
pub fn builds(plane: &ControlPlane, component: &hierarchy::Summary) -> Vec<Arc<Build>> {
    let mut all: Vec<Arc<Build>> = plane
        .parts(component, &[Kind::Build])
        .iter()
        .filter_map(|build| plane.read.full_object(build))
        .collect();
    all.sort_by_key(|build| build.order());
    all
}

/// Whether a Build has not ended.
pub fn is_running(build: &Build) -> bool {
    build.status.end().is_none()
}

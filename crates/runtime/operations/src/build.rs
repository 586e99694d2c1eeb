//! A component's Builds, and a new one from its `spec.build`.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use api_types::{
    Build, BuildSpec, ComponentSpec, Kind, Revision, TemplateRef, UploadedFolder, labels, names,
};

use serde_json::json;

use crate::{Change, ControlPlane};

/// `revision` takes the place of the Component's own. With no `track`, the component's only one gets the artifact.
pub fn build(
    plane: &ControlPlane,
    component: &str,
    revision: Option<Revision>,
    track: Option<&str>,
) -> Result<Change> {
    if let Some(commit) = revision
        .as_ref()
        .and_then(|revision| revision.commit.as_ref())
    {
        let is_a_hash =
            (4..=64).contains(&commit.len()) && commit.bytes().all(|sign| sign.is_ascii_hexdigit());
        ensure!(
            is_a_hash,
            "commit: {commit:?} is not a commit's hash; for a branch, give that as the branch, and for a tag its commit"
        );
    }
    let build = next_build(plane, component, revision, track)?;
    ensure!(
        !build.spec.repository.is_unset(),
        "{component} has no spec.build.repository; add one, or run pavane deploy in its folder"
    );
    Change::creating(build.to_value())
}

/// A Build of an uploaded folder, in place of the Component's repository if it has one.
pub fn build_folder(
    plane: &ControlPlane,
    component: &str,
    folder: UploadedFolder,
) -> Result<Change> {
    let mut build = next_build(plane, component, None, None)?;
    let BuildSpec {
        repository,
        template_ref,
        ..
    } = &mut build.spec;
    // A repository's template may name paths from that one's root.
    if !std::mem::take(repository).is_unset() {
        *template_ref = TemplateRef {
            name: "docker".into(),
            ..Default::default()
        };
    }
    template_ref.engine = Some("job".into());
    build.spec.folder = Some(folder);
    Change::creating(build.to_value())
}

fn next_build(
    plane: &ControlPlane,
    component: &str,
    revision: Option<Revision>,
    track: Option<&str>,
) -> Result<Build> {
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
    Ok(build)
}

/// Refuses a repository's address, after its field, or a branch that git could never fetch.
pub(crate) fn check_source((field, url): (&str, &str), branch: Option<&str>) -> Result<()> {
    validation::check_no_credential(field, url)?;
    let is_a_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
    ensure!(
        is_a_word(url) && url.contains(':'),
        "{field}: that is not a repository's address; write one such as https://git.example.com/shop.git"
    );
    ensure!(
        branch.is_none_or(is_a_word),
        "branch: that is not a branch's name"
    );
    Ok(())
}

/// Where a component is built from.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// The git repository
    url: String,
    /// Without it, the repository's default one
    branch: Option<String>,
    /// The application's folder in it; without it, the root
    app_path: Option<String>,
    /// One of the project's Secrets, for a private repository
    secret_ref: Option<String>,
}

/// Changes where a component is built from. One that was not built so far gets the template `docker`.
pub fn set_source(plane: &ControlPlane, component: &str, source: &Source) -> Result<Change> {
    check_source(("url", &source.url), source.branch.as_deref())?;
    let component = plane.named(Kind::Component, component)?;
    let revision = json!({ "branch": source.branch, "commit": null });
    let app_path = source.app_path.as_deref().unwrap_or(".");
    let mut build = json!({ "repository": { "url": source.url, "revision": revision, "appPath": app_path, "secretRef": source.secret_ref } });
    if plane.manifest(&component)["spec"]["build"].is_null() {
        build["templateRef"] = json!({ "engine": "job", "name": "docker" });
    }
    Change::patching(plane, &component, json!({ "build": build }))
}

/// Stops a Build that runs. It stays in the list, with its output.
pub fn cancel_build(plane: &ControlPlane, build: &hierarchy::Summary) -> Result<Change> {
    let whole = plane.read.full_object(build);
    ensure!(
        whole.is_some_and(|whole| is_running(&whole)),
        "{build} has ended"
    );
    Ok(Change::patching(plane, build, json!({}))?.annotating(labels::CANCELLED, "true"))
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

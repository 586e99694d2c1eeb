//! A component's Builds, and one's steps with their output.

use api_types::{BuildSpec, Kind};
use maud::html;

use super::{Page, Visit, layout::Refresh, logs, parts, urls::At};
use crate::Failure;

/// The page that lists a component's Builds.
pub async fn list(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let component = visit.call.component(&plane)?;
    let builds = operations::builds(&plane, &component);
    let can_build = plane.manifest(&component)["spec"]["build"].is_object();
    let next = if can_build {
        "Start one, and its image runs in the first environment."
    } else {
        "This component runs an image. Give its Component a spec.build to build it from a repository."
    };
    let rows = html! {
        @for build in builds.iter().rev() {
            @let revision = &build.spec.repository.revision;
            tr {
                th scope="row" { a href=(at.url(&["builds", build.name()])) { (build.name()) } }
                td { @if let Some(found) = plane.read.summary(Kind::Build, build.name()) { (parts::readiness(&found)) } }
                td { code { (revision.commit.as_ref().map(|commit| format!("{commit:.8}")).or(revision.branch.clone()).unwrap_or_default()) } }
                td { @if let Some(image) = build.image() { (parts::image(image)) } }
                td { (parts::time(build.metadata.creation_timestamp.as_ref().map(|time| time.0))) }
            }
        }
    };
    let body = if builds.is_empty() {
        parts::empty("No build yet", next)
    } else {
        parts::table(
            "Builds",
            &["Build", "State", "Revision", "Image", "Started"],
            rows,
        )
    };
    let actions = html! { @if can_build { a.button.primary href=(at.form("build", &[])) { "Start a build" } } };
    Ok(Page {
        actions,
        ..Page::of_component(at, "Builds", body)
    })
}

/// The page of one Build.
pub async fn one(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let found = visit.call.part(&plane, "Build", &[Kind::Build])?;
    let is_running = plane
        .read
        .full_object::<BuildSpec>(&found)
        .is_some_and(|build| operations::is_running(&build));
    let steps = logs::show(visit.call.clone(), None).await;
    let body = html! {
        div.card { h2 { (found.name) " " (parts::readiness(&found)) } @if let Some(ready) = &found.ready { p.cause { (ready.message) } } }
        (steps)
    };
    let actions = html! { @if is_running { a.button href=(at.form("cancel_build", &[("name", &found.name)])) { "Cancel the build" } } };
    Ok(Page {
        actions,
        refresh: if is_running {
            Refresh::Often
        } else {
            Refresh::OnChange
        },
        ..Page::of_component(at, "Builds", body)
    })
}

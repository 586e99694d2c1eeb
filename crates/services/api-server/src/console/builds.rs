//! A component's Builds, and one's steps with their output.

use api_types::{BuildSpec, Kind};
use maud::html;

use super::{Page, Visit, layout::Refresh, logs, offers::button, parts, urls::At};
use crate::{Failure, rest::reading::Search};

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
        "This component runs an image. To build it, set a repository in its settings."
    };
    let rows = html! {
        @for build in builds.iter().rev() {
            @let revision = &build.spec.repository.revision;
            tr {
                th scope="row" { a href=(at.url(&["builds", build.name()])) { (build.name()) } }
                td { @if let Some(found) = plane.read.summary(Kind::Build, build.name()) { (parts::readiness(&plane, &found)) } }
                td { code { (build.status.details.commit.as_ref().or(revision.commit.as_ref()).map(|commit| format!("{commit:.8}")).or(revision.branch.clone()).or(build.spec.folder.as_ref().map(|_| "a folder".into())).unwrap_or_default()) } }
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
    let may = visit.offers(&plane).develop(at.project, None).await;
    let actions = html! {
        (button(may, "", at.form("set_repository", &[]), "Set the repository"))
        (button(may && can_build, "primary", at.form("build", &[]), "Start a build"))
    };
    Ok(Page {
        actions,
        ..Page::of_component(&visit, "Builds", body)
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
    let further = html! { code { "pavane logs --build" } " prints all of the newest build." };
    let steps = logs::show(
        visit.call.clone(),
        Search {
            tail: None,
            search: None,
        },
        further,
    )
    .await;
    let body = html! {
        div.card { h2 { (found.name) " " (parts::readiness(&plane, &found)) } p.cause { (parts::detail(&plane, &found)) } }
        (steps)
    };
    let may = is_running && visit.offers(&plane).develop(at.project, None).await;
    let actions = button(
        may,
        "",
        at.form("cancel_build", &[("name", &found.name)]),
        "Cancel the build",
    );
    Ok(Page {
        actions,
        refresh: if is_running {
            Refresh::Often
        } else {
            Refresh::OnChange
        },
        ..Page::of_component(&visit, "Builds", body)
    })
}

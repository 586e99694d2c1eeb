//! The organizations, and one's projects with what needs somebody.

use api_types::{Kind, labels, text};
use hierarchy::Scope;
use maud::html;
use operations::tree::{Node, State};

use super::{
    Answer, Page, Visit,
    offers::button,
    parts, promotions,
    urls::{self, At},
    wording,
};
use crate::Failure;

const MOST_FAILING: usize = 20;

/// The list of organizations. Somebody who has only one is sent on to it.
pub async fn organizations(visit: Visit) -> Result<Answer, Failure> {
    let all = visit.call.caller.organizations().await?;
    let url = |plane: &operations::ControlPlane| urls::path(&["orgs", plane.read.namespace()]);
    if let ([only], None) = (&all[..], visit.asked("all")) {
        return Ok(Answer::Go(url(only)));
    }
    let body = html! {
        @if all.is_empty() {
            (parts::empty("You are in no organization yet", html! { "Ask a project's admin to add " code { (visit.principal.name()) } " to its access." }))
        }
        div.cards { @for plane in &all { a.card href=(url(plane)) { h2 { (plane.read.namespace()) } } } }
    };
    Ok(Page {
        title: "Organizations".into(),
        body,
        ..Default::default()
    }
    .into())
}

/// An organization's first page.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let projects = plane.read.summaries(Kind::Project, &Scope::organization());
    let mut failing = plane.components()?;
    failing.retain(|component| {
        [State::Failing, State::Unknown].contains(&parts::state(&plane, component))
    });
    let waiting = promotions::for_approval(&visit, &plane).await?;
    let body = html! {
        @if !waiting.is_empty() { h2 { "Waiting for your approval" } (promotions::list(visit.offers(&plane), at, &waiting).await) }
        @if !failing.is_empty() {
            h2 { "Failing" span.count { (failing.len()) } }
            (parts::table("Failing", &["Component", "Project", "Environment", "Cause"], html! {
                @for component in failing.iter().take(MOST_FAILING) {
                    tr {
                        th scope="row" { a href=(at.project(&component.lineage.project).component(&component.logical_name).url(&[])) { (component.logical_name) } }
                        td { (component.lineage.project) }
                        td { @for row in operations::rows(&plane, component).iter().filter(|row| !row.ready) { div { (row.environment.as_deref().unwrap_or_default()) " " (parts::health(row)) } } }
                        td.cause { @for node in Node::of(&plane, component).causes() { p { (wording::for_a_page(node.cause.as_deref().unwrap_or_default())) } } }
                    }
                }
            }))
        }
        @if !waiting.is_empty() || !failing.is_empty() { h2 { "All projects" } }
        @if projects.is_empty() { (parts::empty("You see no project yet", "Make one, or ask a project's admin for a role in it.")) }
        div.cards {
            @for project in &projects {
                @let components = Vec::from_iter(project.names().flat_map(|name| plane.read.summaries(Kind::Component, &Scope::project(name))));
                @let manifest = plane.manifest(project);
                a.card href=(at.project(&project.name).url(&[])) {
                    h2 { (manifest["metadata"]["annotations"][labels::DISPLAY_NAME].as_str().unwrap_or(&project.name)) }
                    p.help { (text(&manifest["metadata"]["annotations"][labels::DESCRIPTION])) }
                    p.help { (parts::environments(&plane, &project.name).join(" → ")) }
                    @if components.is_empty() { (parts::badge(State::Resting, "No components")) }
                    @if plane.read.pipeline_of(&project.name).is_err() { " " (parts::badge(State::Failing, "No pipeline")) " " }
                    @let states = Vec::from_iter(components.iter().map(|component| parts::state(&plane, component)));
                    @for state in [State::Failing, State::Unknown, State::Incomplete, State::Progressing, State::Ready, State::Resting] {
                        @let count = states.iter().filter(|own| **own == state).count();
                        @if count > 0 { (parts::badge(state, format!("{count} {state:?}"))) " " }
                    }
                }
            }
        }
    };
    let actions = button(
        visit.offers(&plane).on_project("create", None).await,
        "primary",
        at.form("create_project", &[]),
        "New project",
    );
    Ok(Page {
        actions,
        ..Page::live("Projects", "Projects", body)
    })
}

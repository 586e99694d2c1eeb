//! A project's components in each environment, its connections and its Resources.

use api_types::Kind;
use hierarchy::Scope;
use maud::html;

use super::{
    Page, Visit, graph, parts,
    urls::{self, At},
};
use crate::Failure;

const PAGE_SIZE: usize = 50;

/// A project's page.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let environments = parts::environments(&plane, at.project);
    let search = visit.asked("search").unwrap_or_default();
    let all = plane.components()?;
    let found = Vec::from_iter(
        all.iter()
            .filter(|component| component.logical_name.contains(search)),
    );
    let pages = found.len().div_ceil(PAGE_SIZE).max(1);
    let number = visit
        .asked("page")
        .and_then(|number| number.parse().ok())
        .unwrap_or(1)
        .clamp(1, pages);
    let to_page = |number: usize| {
        urls::with_query(
            &at.url(&[]),
            [("search", search), ("page", &number.to_string())],
        )
    };
    let columns = Vec::from_iter(
        ["Component"]
            .into_iter()
            .chain(environments.iter().map(String::as_str)),
    );
    let shown = found.iter().skip((number - 1) * PAGE_SIZE).take(PAGE_SIZE);
    let rows =
        html! { @for component in shown { (component_row(&plane, at, component, &environments)) } };
    let body = html! {
        @if all.is_empty() { (parts::empty("No component yet", "Make the first, from an image or a repository.")) } @else {
            @if all.len() > PAGE_SIZE / 5 {
                form.inline role="search" { input id="search" name="search" type="search" value=(search) aria-label="Name" placeholder="Name"; button { "Search" } }
            }
            (parts::table("Components", &columns, rows))
            @if pages > 1 {
                nav.actions aria-label="Pages" {
                    @if number > 1 { a.button href=(to_page(number - 1)) { "Previous" } }
                    span.help { "Page " (number) " of " (pages) }
                    @if number < pages { a.button href=(to_page(number + 1)) { "Next" } }
                }
            }
        }
        @if let Some(drawing) = graph::draw(&plane, at) { h2 { "Connections" } div.scroll role="region" aria-label="Connections" tabindex="0" { (drawing) } }
        (resources(&plane, at))
    };
    Ok(Page {
        actions: actions(at, &environments, !all.is_empty()),
        ..Page::live("Projects", at.project, body).below(at.project(""))
    })
}

fn actions(at: At, environments: &[String], has_components: bool) -> maud::Markup {
    html! {
        @if has_components {
            @for to in environments.iter().skip(1) {
                a.button href=(at.form("request_promotion", &[("to", to)])) { "Promote all to " (to) }
            }
        }
        a.button href=(at.url(&["backups"])) { "Backups" }
        a.button.primary href=(at.form("init_component", &[])) { "New component" }
    }
}

/// One component, with a cell for each environment.
fn component_row(
    plane: &operations::ControlPlane,
    at: At,
    component: &std::sync::Arc<hierarchy::Summary>,
    environments: &[String],
) -> maud::Markup {
    let rows = operations::rows(plane, component);
    html! {
        tr {
            th scope="row" {
                a href=(at.component(&component.logical_name).url(&[])) { (component.logical_name) }
                p.help { (api_types::text(&plane.manifest(component)["spec"]["type"])) }
            }
            @for environment in environments {
                @let here = Vec::from_iter(rows.iter().filter(|row| parts::is_in(plane, row, environment)));
                td {
                    @if here.is_empty() { span.help { "Not deployed" } }
                    @for row in here {
                        div { (parts::health(plane, row)) " " @if let Some(image) = &row.image { (parts::image(image)) } }
                        @if let Some(address) = &row.address { (parts::address(address)) }
                    }
                }
            }
        }
    }
}

fn resources(plane: &operations::ControlPlane, at: At) -> maud::Markup {
    let resources = plane
        .read
        .summaries(Kind::Resource, &Scope::project(at.project));
    html! {
        @if !resources.is_empty() {
            h2 { "Resources" }
            (parts::table("Resources", &["Resource", "Class", "Health", "Detail"], html! {
                @for resource in &resources {
                    tr {
                        th scope="row" { (resource.logical_name) }
                        td { (api_types::text(&plane.manifest(resource)["spec"]["className"])) }
                        td { (parts::readiness(resource)) }
                        td.cause { @if let Some(ready) = &resource.ready { (ready.message) } }
                    }
                }
            }))
        }
    }
}

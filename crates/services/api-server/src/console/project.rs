//! A project's components in each environment, and its connections.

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
    let found = Vec::from_iter(all.iter().filter(|component| {
        component
            .names()
            .any(|name| name.contains(&search.trim().to_lowercase()))
    }));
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
        @if let Err(missing) = plane.read.pipeline_of(at.project) { p.notice.failing role="alert" { "Nothing of this project can be deployed: " (missing.message) } }
        @if all.is_empty() { (parts::empty("No component yet", "Make the first, from an image or a repository.")) } @else {
            @if all.len() > PAGE_SIZE / 5 {
                form.inline role="search" { input id="search" name="search" type="search" value=(search) aria-label="Name" placeholder="Name"; button { "Search" } }
            }
            @if found.is_empty() { (parts::empty("No match", "No component has that in its name.")) } @else { div.matrix { (parts::table("Components", &columns, rows)) } }
            @if pages > 1 {
                nav.actions aria-label="Pages" {
                    @if number > 1 { a.button href=(to_page(number - 1)) { "Previous" } }
                    span.help { "Page " (number) " of " (pages) }
                    @if number < pages { a.button href=(to_page(number + 1)) { "Next" } }
                }
            }
        }
        @if let Some(drawing) = graph::draw(&plane, at) { h2 { "Connections" } div.scroll role="region" aria-label="Connections" tabindex="0" { (drawing) } }
    };
    let may = visit.offers(&plane).develop(at.project, None).await;
    Ok(Page {
        actions: html! { @if may { (actions(at, &environments, !all.is_empty())) } },
        ..Page::of_project(at, "Components", body)
    })
}

fn actions(at: At, environments: &[String], has_components: bool) -> maud::Markup {
    html! {
        @if has_components {
            @for to in environments.iter().skip(1) {
                a.button href=(at.form("request_promotion", &[("to", to)])) { "Promote all to " (to) }
            }
        }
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
                a href=(at.component(&component.logical_name).url(&[])) { (component.shown_name()) }
                @let spec = plane.manifest(component)["spec"].take();
                p.help { (api_types::text(spec.get("type").unwrap_or(&spec["componentType"]["name"]))) }
                @for row in rows.iter().filter(|row| row.environment.is_none() && row.state == operations::tree::State::Failing) { (parts::health(row)) }
            }
            @for environment in environments {
                @let here = Vec::from_iter(rows.iter().filter(|row| parts::is_in(plane, row, environment)));
                td {
                    @if here.is_empty() { span.help { "Not deployed" } }
                    @for row in here {
                        div { (parts::health(row)) " " @if let Some(image) = &row.image { (parts::image(image)) } }
                        @if let Some(address) = &row.address { (parts::address(address)) }
                    }
                }
            }
        }
    }
}

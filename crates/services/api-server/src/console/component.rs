//! A component: the cause of any trouble, its pipeline, its previews, its tree and its events.

use api_types::{Kind, PreviewSpec, RolloutPhase};
use maud::{Markup, html};
use operations::{ControlPlane, Row, Selector, rollouts, tree::Node};

use super::{Page, Visit, parts, urls::At};
use crate::Failure;

const MOST_EVENTS: usize = 20;

fn branch(node: &Node) -> Markup {
    html! {
        li {
            div {
                span.help { (node.kind) } " " (node.name) " " (parts::badge(node.state, format!("{:?}", node.state)))
                @if node.cause != node.reason { @if let Some(cause) = &node.cause { p.cause { (cause) } } }
            }
            @if !node.children.is_empty() { ul { @for child in &node.children { (branch(child)) } } }
        }
    }
}

/// `track` tells it apart from others in the environment.
fn running(
    plane: &ControlPlane,
    at: At,
    environment: &str,
    row: &Row,
    track: Option<&str>,
) -> Markup {
    let form = |operation| {
        at.form(
            operation,
            &[
                ("environment", environment),
                ("track", track.unwrap_or_default()),
            ],
        )
    };
    let which = Selector {
        component: at.component.into(),
        track: track.map(String::from),
    };
    let canary = rollouts::progress(plane, &which, environment)
        .ok()
        .filter(|canary| canary.phase != RolloutPhase::Complete);
    let pause = if ["ResourcesSuspended", "ResourcesUndeployed"].contains(&row.health.as_str()) {
        ("resume", "Resume")
    } else {
        ("suspend", "Suspend")
    };
    html! {
        p { (parts::health(plane, row)) " " @if let Some(image) = &row.image { (parts::image(image)) } }
        @if let Some(address) = &row.address { p { (parts::address(address)) } }
        @if let Some(note) = &row.note { p.cause { (note) } }
        @if let Some(canary) = canary {
            progress max="100" value=(canary.weight.unwrap_or_default()) aria-label="The canary's share of the requests" {}
            p.cause { (canary.message.unwrap_or_default()) }
            @if canary.phase == RolloutPhase::Progressing {
                div.actions { a.button.small href=(form("advance_rollout")) { "Advance" } a.button.small href=(form("abort_rollout")) { "Abort" } }
            } @else if canary.phase == RolloutPhase::Aborted {
                div.actions { a.button.small href=(form("retry_rollout")) { "Try again" } }
            }
        }
        @if row.kind != Kind::Release.name() {
            div.actions {
                @for (operation, words) in [("rollback", "Roll back"), ("restart", "Restart"), ("scale", "Scale"), pause] {
                    a.button.small href=(form(operation)) { (words) }
                }
            }
        }
    }
}

fn stage(plane: &ControlPlane, at: At, environment: &str, rows: &[Row]) -> Markup {
    let here = Vec::from_iter(
        rows.iter()
            .filter(|row| parts::is_in(plane, row, environment)),
    );
    let pipeline = plane.read.pipeline_of(at.project).unwrap_or_default();
    let ways = plan::promotion::paths_to(&plane.read, &pipeline.spec, environment);
    let has_source = ways
        .iter()
        .any(|(from, _)| rows.iter().any(|row| parts::is_in(plane, row, from)));
    let is_checked = pipeline.spec.requires_approval(environment)
        || pipeline
            .spec
            .edges()
            .any(|(_, to)| to.name == environment && to.verify.is_some());
    html! {
        li.card data-environment=(environment) {
            div.heading {
                h2 { (environment) }
                @if has_source && is_checked {
                    a.button.small.primary href=(at.form("request_promotion", &[("to", environment), ("components", at.component)])) { "Ask to promote" }
                } @else if has_source {
                    a.button.small.primary href=(at.form("promote", &[("environment", environment)])) { "Promote here" }
                }
            }
            @if let Err(frozen) = validation::freeze::check(&plane.read, environment, api_types::now().0) { p.cause { (frozen.problem.message) } }
            @if here.is_empty() { p.help { (if ways.is_empty() { "Not deployed. Deploy an image, or start a build." } else { "Not deployed. A promotion brings it here." }) } }
            @for row in &here { (running(plane, at, environment, row, (here.len() > 1).then_some(&row.name))) }
        }
    }
}

/// A component's page.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let component = visit.call.component(&plane)?;
    let rows = operations::rows(&plane, &component);
    let tree = Node::of(&plane, &component);
    let previews = Vec::from_iter(
        plane
            .parts(&component, &[Kind::Preview])
            .into_iter()
            .filter_map(|found| Some((plane.read.full_object::<PreviewSpec>(&found)?, found))),
    );
    let events = operations::events(&plane, at.component, None).await;
    let body = html! {
        @for node in tree.causes() {
            div.notice.(format!("{:?}", node.state).to_lowercase()) { strong { (node.kind) " " (node.name) } p.cause { @if let Some(cause) = &node.cause { (cause) } } }
        }
        ol.pipeline { @for environment in parts::environments(&plane, at.project) { (stage(&plane, at, &environment, &rows)) } }
        @if !previews.is_empty() {
            h2 { "Previews" }
            (parts::table("Previews", &["Pull request", "Commit", "Health", "Address"], html! {
                @for (preview, summary) in &previews {
                    tr {
                        th scope="row" { "#" (preview.spec.number) }
                        td { code { (format!("{:.8}", preview.spec.commit)) } }
                        td { (parts::readiness(summary)) }
                        td { @if let Some(address) = &preview.status.details.address { (parts::address(address)) } }
                    }
                }
            }))
        }
        div.columns {
            section { h2 { "Objects" } ul.tree.card { (branch(&tree)) } }
            section {
                h2 { "Events" }
                @match &events {
                    Err(error) => (parts::empty("The events can't be read", format!("{error:#}"))),
                    Ok(events) if events.is_empty() => (parts::empty("No recent events", "They appear here when something changes.")),
                    Ok(events) => ol.events.card tabindex="0" aria-label="Events" {
                        @for event in events.iter().rev().take(MOST_EVENTS) {
                            li {
                                p.help { (parts::time(event.time.as_ref().map(|time| time.0))) " · " (event.object) }
                                p.cause { strong { (event.reason.as_deref().unwrap_or_default()) } " " (event.message.as_deref().unwrap_or_default()) }
                            }
                        }
                    },
                }
            }
        }
    };
    let has_workload = !plane.parts(&component, &[Kind::Workload]).is_empty();
    let actions = html! { @if has_workload { a.button href=(at.form("set_image", &[])) { "Deploy an image" } } };
    Ok(Page {
        actions,
        ..Page::of_component(at, "Overview", body)
    })
}

//! A component: the cause of any trouble, its pipeline, its previews, its tree and its events.

use api_types::{Kind, PreviewSpec, RolloutPhase};
use hierarchy::Summary;
use maud::{Markup, html};
use operations::{
    ControlPlane, Row, Selector,
    rollouts::{self, Progress},
    tree::{Node, State},
};

use super::{
    Page, Visit,
    offers::button,
    parts,
    urls::{self, At},
    wording::for_a_page,
};
use crate::Failure;

const MOST_EVENTS: usize = 20;

fn branch(node: &Node) -> Markup {
    html! {
        li {
            div {
                span.help { (node.kind) } " " (node.name) " " (parts::badge(node.state, format!("{:?}", node.state)))
                @if node.cause != node.reason { @if let Some(cause) = &node.cause { p.cause { (for_a_page(cause)) } } }
            }
            @if !node.children.is_empty() { ul { @for child in &node.children { (branch(child)) } } }
        }
    }
}

/// What the visitor may do in one environment.
#[derive(Clone, Copy)]
struct May {
    /// In the project.
    ask: bool,
    change: bool,
    recover: bool,
}

fn canary(progress: &Progress, may: May, form: impl Fn(&str) -> String) -> Markup {
    html! {
        @if progress.phase == RolloutPhase::Progressing {
            progress max="100" value=(progress.weight.unwrap_or_default()) aria-label="The canary's share of the requests" {}
            p.cause { (for_a_page(progress.message.as_deref().unwrap_or_default())) }
            div.actions {
                (button(may.change && progress.paused, "small", form("advance_rollout"), "Advance"))
                (button(may.recover, "small", form("abort_rollout"), "Abort"))
            }
        } @else if progress.phase == RolloutPhase::Aborted {
            div.actions { (button(may.change, "small", form("retry_rollout"), "Try again")) }
        }
    }
}

/// `track` tells it apart from others in the environment.
fn running(plane: &ControlPlane, at: At, row: &Row, track: Option<&str>, may: May) -> Markup {
    let environment = row.environment.as_deref().unwrap_or_default();
    let own = [
        ("environment", environment),
        ("track", track.unwrap_or_default()),
    ];
    let form = |operation: &str| at.form(operation, &own);
    let which = Selector {
        component: at.component.into(),
        track: track.map(String::from),
    };
    let is_paused = ["ResourcesSuspended", "ResourcesUndeployed"].contains(&row.health.as_str());
    let pods = row
        .processes
        .first()
        .and_then(|main| parts::pods(plane, &which, environment, main));
    let is_placed = Kind::from_name(row.kind).is_some_and(|kind| Kind::PLACEMENTS.contains(&kind));
    let says_why =
        [State::Unknown, State::Incomplete].contains(&row.state) && !row.ready || !is_placed;
    html! {
        p { (parts::health(row)) " " @if let Some(image) = &row.image { (parts::image(image)) } }
        @if let Some(pods) = pods.as_ref().filter(|_| row.state != State::Unknown) { p.help { (pods) } }
        @if let Some(address) = &row.address { p { (parts::address(address)) } }
        @if let Some(message) = row.message.as_ref().filter(|_| says_why) { p.cause { (for_a_page(message)) } }
        @if parts::is_held(row) { p.help { "This clears when you deploy another version, roll back, or try this one again." } }
        @if let Some(note) = &row.note { p.cause { (note) } }
        @if let Ok(progress) = rollouts::progress(plane, &which, environment) { (canary(&progress, may, form)) }
        @if is_placed {
            div.actions {
                (button(may.recover, "small", urls::with_query(&at.url(&["history"]), own), "Roll back"))
                (button(may.recover, "small", form("restart"), "Restart"))
                (button(may.recover && pods.is_some(), "small", form("scale"), "Scale"))
                @if is_paused { (button(may.change, "small", form("resume"), "Resume")) } @else { (button(may.change, "small", form("suspend"), "Suspend")) }
                (button(may.change && row.health != "ResourcesUndeployed", "small", form("undeploy"), "Undeploy"))
            }
        }
    }
}

fn stage(plane: &ControlPlane, at: At, environment: &str, rows: &[Row], may: May) -> Markup {
    let here = Vec::from_iter(
        rows.iter()
            .filter(|row| parts::is_in(plane, row, environment)),
    );
    let pipeline = plane.read.pipeline_of(at.project).unwrap_or_default();
    let ways = plan::promotion::paths_to(&plane.read, &pipeline.spec, environment);
    let has_source = ways.iter().any(|(from, _)| {
        rows.iter()
            .any(|row| row.kind != Kind::Component.name() && parts::is_in(plane, row, from))
    });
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
                    (button(may.ask, "small primary", at.form("request_promotion", &[("to", environment), ("components", at.component)]), "Ask to promote"))
                } @else if has_source {
                    (button(may.change, "small primary", at.form("promote", &[("environment", environment)]), "Promote here"))
                }
            }
            @if let Err(frozen) = validation::freeze::check(&plane.read, environment, api_types::now().0) { p.cause { (frozen.problem.message) } }
            @if here.is_empty() { p.help { (if ways.is_empty() { "Not deployed. Deploy an image, or start a build." } else { "Not deployed. A promotion brings it here." }) } }
            @for row in &here { (running(plane, at, row, (here.len() > 1).then_some(&row.name), may)) }
        }
    }
}

fn previews(plane: &ControlPlane, component: &Summary) -> Markup {
    let all = plane.parts(component, &[Kind::Preview]).into_iter();
    let previews = Vec::from_iter(
        all.filter_map(|found| Some((plane.read.full_object::<PreviewSpec>(&found)?, found))),
    );
    html! {
        @if !previews.is_empty() {
            h2 { "Previews" }
            (parts::table("Previews", &["Pull request", "Commit", "Health", "Address"], html! {
                @for (preview, summary) in &previews {
                    tr {
                        th scope="row" { "#" (preview.spec.number) }
                        td { code { (format!("{:.8}", preview.spec.commit)) } }
                        td { (parts::readiness(plane, summary)) }
                        td { @if let Some(address) = &preview.status.details.address { (parts::address(address)) } }
                    }
                }
            }))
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
    let events = operations::events(&plane, at.component, None).await;
    let offers = visit.offers(&plane);
    let ask = offers.develop(at.project, None).await;
    let mut stages = Vec::new();
    for environment in parts::environments(&plane, at.project) {
        let change = ask && offers.develop(at.project, Some(&environment)).await;
        let may = May {
            ask,
            change,
            recover: change || offers.recover(at.project),
        };
        stages.push(stage(&plane, at, &environment, &rows, may));
    }
    let body = html! {
        @for node in tree.causes() {
            div.notice.(format!("{:?}", node.state).to_lowercase()) { strong { (node.kind) " " (node.name) } p.cause { @if let Some(cause) = &node.cause { (for_a_page(cause)) } } }
        }
        ol.pipeline { @for stage in stages { (stage) } }
        (previews(&plane, &component))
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
                                p.cause { strong { (event.reason.as_deref().unwrap_or_default()) } " " (for_a_page(event.message.as_deref().unwrap_or_default())) }
                            }
                        }
                    },
                }
            }
        }
    };
    let has_workload = !plane.parts(&component, &[Kind::Workload]).is_empty();
    let actions = button(
        ask && has_workload,
        "",
        at.form("set_image", &[]),
        "Deploy an image",
    );
    Ok(Page {
        actions,
        ..Page::of_component(&visit, "Overview", body)
    })
}

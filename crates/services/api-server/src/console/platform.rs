//! Planes, environments with their freezes, pipelines, and Pavane's own services.

use api_types::{DeploymentPipelineSpec, EnvironmentSpec, Freeze, Kind, PromotionTarget};
use hierarchy::Scope;
use maud::{Markup, html};
use operations::{
    check::{Report, SERVICES, Verdict},
    tree::State,
};
use validation::freeze;

use super::{Page, Visit, parts};
use crate::Failure;

fn window(freeze: &Freeze) -> Markup {
    let is_in_force = freeze::end_of("", freeze, api_types::now().0).is_ok_and(|end| end.is_some());
    html! { p.cause { @if is_in_force { (parts::badge(State::Incomplete, "In force")) " " } (freeze::describe(freeze)) } }
}

fn gates(target: &PromotionTarget) -> String {
    let all = [
        (target.auto_promote.is_some(), "automatic"),
        (target.verify.is_some(), "verified"),
        (
            target.requires_approval || target.is_manual_approval_required,
            "needs approval",
        ),
        (target.auto_rollback, "rolls back by itself"),
    ];
    Vec::from_iter(
        all.into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, words)| words),
    )
    .join(", ")
}

/// The platform's page.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let server = &visit.principal.server;
    let mut report = Report::default();
    let namespace = &server.options.flags.lease_namespace;
    let client = &server.all.client;
    report.services(client, namespace, &SERVICES).await;
    let all = Scope::organization();
    let planes = plane
        .read
        .summaries_of(&[Kind::DataPlane, Kind::BuildPlane], &all);
    let body = html! {
        h2 { "Planes" }
        @if planes.is_empty() { (parts::empty("You see no plane", html! { "Add one with " code { "pavane plane add" } "." })) } @else {
            (parts::table("Planes", &["Plane", "Kind", "Health", "Kubernetes", "Detail"], html! {
                @for found in &planes {
                    tr {
                        th scope="row" { (found.name) } td { (found.kind) } td { (parts::readiness(&plane, found)) }
                        td { (api_types::text(&plane.manifest(found)["status"]["version"])) }
                        td.cause { @if let Some(ready) = &found.ready { (ready.message) } }
                    }
                }
            }))
        }
        h2 { "Environments" }
        (parts::table("Environments", &["Environment", "Plane", "Health", "Freezes"], html! {
            @for found in plane.read.summaries(Kind::Environment, &all) {
                @let whole = plane.read.full_object::<EnvironmentSpec>(&found).unwrap_or_default();
                tr {
                    th scope="row" { (found.name) @if whole.spec.is_production { span.count { "production" } } }
                    td { (whole.spec.data_planes().join(", ")) }
                    td { (parts::readiness(&plane, &found)) @if parts::state(&plane, &found) != State::Ready { p.cause { (parts::detail(&plane, &found)) } } }
                    td {
                        @if whole.spec.freezes.is_empty() { span.help { "None" } }
                        @for freeze in &whole.spec.freezes { (window(freeze)) }
                    }
                }
            }
        }))
        h2 { "Pipelines" }
        (parts::table("Pipelines", &["Pipeline", "Paths"], html! {
            @for pipeline in plane.read.list::<DeploymentPipelineSpec>(&all) {
                tr { th scope="row" { (pipeline.name()) } td { @for (from, to) in pipeline.spec.edges() { div { (from) " → " (to.name) " " span.help { (gates(to)) } } } } }
            }
        }))
        h2 { "Services" }
        (parts::table("Services", &["Service", "Health"], html! {
            @for line in &report.lines {
                tr {
                    th scope="row" { (line.check) }
                    td { @if line.result == Verdict::Ok { (parts::badge(State::Ready, &line.detail)) } @else { (parts::badge(State::Failing, "Down")) " " span.cause { (line.detail) } } }
                }
            }
        }))
    };
    Ok(Page::live("Platform", "Platform", body))
}

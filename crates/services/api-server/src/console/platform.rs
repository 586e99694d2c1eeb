//! Planes, environments with their freezes, pipelines, and Pavane's own services.

use api_types::{DeploymentPipelineSpec, EnvironmentSpec, Freeze, Kind, PromotionTarget};
use hierarchy::Scope;
use maud::html;
use operations::{
    check::{Report, SERVICES, Verdict},
    tree::State,
};

use super::{Page, Visit, parts};
use crate::Failure;

fn window(freeze: &Freeze) -> String {
    let fields = [
        ("from", &freeze.from),
        ("until", &freeze.until),
        ("at", &freeze.cron),
        ("for", &freeze.duration),
        ("in", &freeze.timezone),
        ("because of", &freeze.reason),
    ];
    Vec::from_iter(
        fields
            .into_iter()
            .filter_map(|(word, value)| Some(format!("{word} {}", value.as_ref()?))),
    )
    .join(" ")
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
                        th scope="row" { (found.name) } td { (found.kind) } td { (parts::readiness(found)) }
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
                    td { (parts::readiness(&found)) }
                    td {
                        @if validation::freeze::check(&plane.read, &found.name, api_types::now().0).is_err() { (parts::badge(State::Incomplete, "Frozen now")) }
                        @if whole.spec.freezes.is_empty() { span.help { "None" } }
                        @for freeze in &whole.spec.freezes { p.cause { (window(freeze)) } }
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

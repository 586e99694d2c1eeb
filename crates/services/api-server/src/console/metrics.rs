//! A component's charts, a project's figures, and their alerts.

use maud::{Markup, html};
use monitoring::Figures;
use operations::ControlPlane;

use super::{Page, Visit, chart, parts, urls::At};
use crate::{
    Failure,
    rest::{
        Call, Nothing,
        metrics::{self, Asked, Lately, Raised},
    },
};
use operations::tree::State;

const SINCE: [&str; 6] = ["5m", "1h", "6h", "24h", "7d", "30d"];

fn heading(plane: &ControlPlane, at: At, environment: &str, since: &str) -> Markup {
    html! {
        div.heading {
            (parts::switch(plane, at, "metrics", environment))
            form.inline {
                input type="hidden" name="environment" value=(environment);
                (parts::since(&SINCE, since))
                button { "Show" }
            }
        }
    }
}

/// The alerts of the call's environment, and of its component if it names one.
async fn alerts(call: &Call, plane: &ControlPlane) -> Result<Markup, Failure> {
    let mut all = metrics::alerts(call.clone(), Nothing {}).await?;
    let component = call.component(plane).ok();
    all.retain(|found| {
        plane
            .read
            .is_same_environment(&found.alert.environment, call.name("environment"))
            && component
                .as_ref()
                .is_none_or(|component| component.names().any(|name| name == found.component))
    });
    let rows = html! {
        @for Raised { component, alert } in &all {
            tr {
                th scope="row" { (alert.rule) p.help { (component) } }
                td { @if alert.ended.is_some() { (parts::badge(State::Resting, "Ended")) } @else { (parts::badge(State::Failing, "Firing")) } }
                td { (parts::time(alert.since.as_ref().map(|time| time.0))) }
                td { (parts::time(alert.ended.as_ref().map(|time| time.0))) }
                td.cause { (alert.message) }
            }
        }
    };
    Ok(parts::section(
        "Alerts",
        html! {},
        &["Alert", "State", "Since", "Until", "Cause"],
        rows,
        "None has fired in the last day.",
    ))
}

/// The page of a component's charts.
pub async fn of_component(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let (which, environment) = visit.placed(&plane)?;
    let since = visit.asked("since").unwrap_or("1h");
    let call = visit.call.in_environment(&environment);
    let found = metrics::metrics(
        call.clone(),
        Asked {
            since: Some(since.into()),
            track: which.track,
        },
    )
    .await;
    let body = html! {
        (heading(&plane, At::of(&visit.call), &environment, since))
        @match found {
            Ok(found) => div.cards.charts { @for figure in &Figures::ALL { (chart::card(figure, &found)) } },
            Err(failure) => (parts::unavailable(&failure)),
        }
        (alerts(&call, &plane).await?)
    };
    Ok(Page::of_component(&visit, "Metrics", body))
}

/// The page of the figures of each of a project's components.
pub async fn of_project(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let first = || plane.read.first_environment(at.project);
    let environment = visit
        .asked("environment")
        .map_or_else(first, |name| Ok(name.into()))?;
    let since = visit.asked("since").unwrap_or("5m");
    let call = visit.call.in_environment(&environment);
    let found = metrics::top(
        call.clone(),
        Lately {
            since: Some(since.into()),
        },
    )
    .await;
    let columns = Vec::from_iter(
        ["Component"]
            .into_iter()
            .chain(Figures::ALL.iter().map(|figure| figure.title)),
    );
    let body = html! {
        (heading(&plane, at, &environment, since))
        @match found {
            Ok(all) => (parts::table("Components", &columns, html! {
                @for usage in &all {
                    @let asked = [("environment", &*environment), ("track", &usage.track)];
                    tr {
                        th scope="row" { a href=(super::urls::with_query(&at.component(&usage.component).url(&["metrics"]), asked)) { (usage.component) } }
                        @for figure in &Figures::ALL { td { (figure.show((figure.value)(&usage.total))) } }
                    }
                }
            })),
            Err(failure) => (parts::unavailable(&failure)),
        }
        (alerts(&call, &plane).await?)
    };
    Ok(Page::of_project(at, "Metrics", body))
}

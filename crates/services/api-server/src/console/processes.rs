//! A component's processes in one environment, and the runs of those that have a schedule.

use api_types::MAIN_PROCESS;
use maud::html;
use operations::processes;

use super::{Page, Visit, offers::button, parts, urls::At};
use crate::Failure;

/// Their page.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let (which, environment) = visit.placed(&plane)?;
    let may_run = visit
        .offers(&plane)
        .develop(at.project, Some(&environment))
        .await;
    let may = may_run || visit.offers(&plane).recover(at.project);
    let track = which.track.as_deref().unwrap_or_default();
    let form = |operation, process: &str| {
        at.form(
            operation,
            &[
                ("environment", &environment),
                ("track", track),
                ("process", process),
            ],
        )
    };
    let mut rows = operations::rows(&plane, &visit.call.component(&plane)?);
    rows.retain(|row| parts::is_in(&plane, row, &environment));
    let states = html! {
        @for state in rows.iter().flat_map(|row| &row.processes) {
            @let process = if state.name == MAIN_PROCESS { "" } else { &state.name };
            tr {
                th scope="row" { (state.name) }
                td { (parts::pods(&plane, &which, &environment, state).unwrap_or("on a schedule".into())) }
                td { (state.restarts) }
                td { div.actions {
                    @if state.pods.is_some() {
                        (button(may, "small", form("scale", process), "Scale"))
                        (button(may, "small", form("restart", process), "Restart"))
                    }
                    (button(may_run, "small", form("start_run", process), if state.pods.is_some() { "Run a command" } else { "Run now" }))
                } }
            }
        }
    };
    let runs = html! {
        @for shown in processes::runs(&plane, &which, &environment, None).unwrap_or_default().iter().rev() {
            tr {
                th scope="row" { (shown.process) p.help { (parts::time(shown.run.began.as_ref().map(|time| time.0))) } }
                td { (format!("{:?}", shown.run.outcome)) p.help { (shown.duration.as_deref().unwrap_or_default()) } }
                td { @for text in shown.run.cause.iter().chain(&shown.run.output) { pre.cause { (text) } } }
            }
        }
    };
    let body = html! {
        (parts::switch(&plane, at, "processes", &environment))
        (parts::section("Processes", html! {}, &["Process", "Pods", "Recent restarts", "Change"], states, "Nothing runs here."))
        (parts::section("Runs", html! {}, &["Run", "Outcome", "Last lines"], runs, "Nothing has run on a schedule here."))
    };
    Ok(Page::of_component(&visit, "Processes", body))
}

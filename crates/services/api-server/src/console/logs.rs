//! A component's logs in one environment.

use maud::{Markup, html};

use super::{
    Page, Visit,
    layout::Refresh,
    parts,
    urls::{self, At},
    wording,
};
use crate::{
    Failure,
    rest::{
        Call,
        reading::{Search, read_logs},
    },
};

/// Each container's lines, of the environment or the Build that `call` names. `further` follows a cut.
pub async fn show(call: Call, asked: Search, further: Markup) -> Markup {
    let none = if asked.search.is_some() {
        "No line matches."
    } else {
        "No lines."
    };
    html! {
        @match read_logs(call, asked).await {
            Err(failure) => (parts::empty("No logs", wording::for_a_page(&failure.error))),
            Ok(logs) => @for log in logs {
                h2 { (log.container) span.count { (log.pod) } }
                p.help hidden[!log.cut] { @if log.cut { "Only the last " (log.lines.len()) " lines are shown. " (further) } }
                div.log role="region" aria-label=(format!("{} of {}", log.container, log.pod)) tabindex="0" id=(format!("{}.{}", log.pod, log.container)) {
                    pre { (log.lines.iter().flat_map(|line| [line, "\n"]).chain(log.cause.as_deref().or(log.lines.is_empty().then_some(none))).collect::<String>()) }
                }
            },
        }
    }
}

/// The page of a component's logs.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let (_, environment) = visit.placed(&plane)?;
    let is_stored = plane
        .read
        .main_target(&environment)
        .is_ok_and(|target| target.plane.spec.opensearch().is_some());
    if is_stored && visit.asked("live").is_none() {
        return Ok(super::stored_logs::page(&visit, &plane, &environment).await);
    }
    let search = visit.asked("search");
    let is_whole = visit.asked("all").is_some();
    let call = visit.call.in_environment(&environment);
    let whole = [
        ("environment", &*environment),
        ("search", search.unwrap_or_default()),
        ("all", "true"),
        ("live", visit.asked("live").unwrap_or_default()),
    ];
    let further = html! {
        @if is_whole { "A search finds the earlier ones." } @else { a href=(urls::with_query(&at.url(&["logs"]), whole)) { "Show earlier lines" } }
    };
    let asked = Search {
        tail: is_whole.then_some(u16::MAX),
        search: search.map(String::from),
    };
    let logs = show(call, asked, further).await;
    let body = html! {
        div.heading {
            (parts::switch(&plane, at, "logs", &environment))
            form.inline role="search" {
                input type="hidden" name="environment" value=(environment);
                @if is_stored { input type="hidden" name="live" value="true"; }
                input id="search" name="search" type="search" value=[search] aria-label="Text" placeholder="Text";
                button { "Search" }
            }
        }
        (logs)
    };
    // These read each whole log, which is too much to do every few seconds.
    let refresh = if is_whole || search.is_some() {
        Refresh::Never
    } else {
        Refresh::Often
    };
    Ok(Page {
        refresh,
        ..Page::of_component(&visit, "Logs", body)
    })
}

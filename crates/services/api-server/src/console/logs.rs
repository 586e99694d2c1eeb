//! A component's logs in one environment.

use maud::{Markup, html};

use super::{
    Page, Visit,
    layout::Refresh,
    parts,
    urls::{self, At},
};
use crate::{
    Failure,
    rest::{
        Call,
        reading::{Search, read_logs},
    },
};

/// Each container's lines, of the environment or the Build that `call` names.
pub async fn show(call: Call, search: Option<&str>) -> Markup {
    let logs = read_logs(
        call,
        Search {
            tail: None,
            search: search.map(String::from),
        },
    )
    .await;
    html! {
        @match logs {
            Err(failure) => (parts::empty("No logs", failure.error)),
            Ok(logs) => @for log in logs {
                h2 { (log.container) span.count { (log.pod) } }
                div.log role="region" aria-label=(format!("{} of {}", log.container, log.pod)) tabindex="0" id=(format!("{}.{}", log.pod, log.container)) {
                    pre { @for line in &log.lines { (line) "\n" } @if log.lines.is_empty() && log.cause.is_none() { "No lines." } (log.cause.unwrap_or_default()) }
                }
            },
        }
    }
}

/// The page of a component's logs.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let plane = visit.call.open().await?;
    let at = At::of(&visit.call);
    let environment = visit
        .call
        .which(None)
        .environment(&plane, visit.asked("environment"))?;
    let search = visit.asked("search");
    let mut call = visit.call.clone();
    call.names.insert("environment".into(), environment.clone());
    let url = |name: &str| {
        urls::with_query(
            &at.url(&["logs"]),
            [
                ("environment", name),
                ("search", search.unwrap_or_default()),
            ],
        )
    };
    let logs = show(call, search).await;
    let body = html! {
        div.heading {
            (parts::switch(&parts::environments(&plane, at.project), &environment, url))
            form.inline role="search" {
                input type="hidden" name="environment" value=(environment);
                input id="search" name="search" type="search" value=[search] aria-label="Text" placeholder="Text";
                button { "Search" }
            }
        }
        (logs)
    };
    Ok(Page {
        refresh: Refresh::Often,
        ..Page::of_component(at, "Logs", body)
    })
}

//! A component's logs where its plane stores them.

use maud::html;
use operations::ControlPlane;

use super::{
    Page, Visit,
    layout::Refresh,
    parts,
    urls::{self, At},
};
use crate::rest::{
    ROOT,
    stored_logs::{Asked, search},
};

/// The page of the newest lines, which follows them, or of earlier ones.
pub async fn page(visit: &Visit, plane: &ControlPlane, environment: &str) -> Page {
    let at = At::of(&visit.call);
    let since = visit.asked("since").unwrap_or("24h");
    let [text, builds, until] = ["search", "builds", "until"].map(|name| visit.asked(name));
    let asked = Asked {
        name: Some(at.component.into()),
        builds: Some(builds.is_some()),
        grep: text.map(String::from),
        since: Some(since.into()),
        until: until.map(String::from),
        ..Default::default()
    };
    let found = search(visit.call.in_environment(environment), asked).await;
    let [text, builds] = [text, builds].map(Option::unwrap_or_default);
    let with = |pair| {
        let place = [("environment", environment), ("since", since)];
        let pairs = [("search", text), ("builds", builds), pair];
        urls::with_query(&at.url(&["logs"]), place.into_iter().chain(pairs))
    };
    let body = html! {
        div.heading {
            (parts::switch(plane, at, "logs", environment))
            form.inline role="search" {
                input type="hidden" name="environment" value=(environment);
                select name="builds" aria-label="Source" {
                    option value="" { "Pods, hooks and tasks" }
                    option value="true" selected[!builds.is_empty()] { "Builds" }
                }
                (parts::since(&["1h", "24h", "7d", "30d"], since))
                input id="search" name="search" type="search" value=(text) aria-label="Text" placeholder="Text";
                button { "Search" }
            }
        }
        div.actions.pages {
            @if let Some(earlier) = found.as_ref().ok().and_then(|page| page.earlier.as_ref()) { a href=(with(("until", earlier))) { "Earlier lines" } }
            @if until.is_some() { a href=(with(("until", ""))) { "Newest lines" } }
            a href=(with(("live", "true"))) { "Only the pods of now" }
        }
        @match &found {
            Err(failure) => (parts::unavailable(failure)),
            Ok(page) => div.log role="region" aria-label="Lines" tabindex="0" id="lines" {
                pre {
                    @for line in &page.lines {
                        span.help { (line.timestamp().strftime("%b %-d %H:%M:%S ")) (line.pod) "/" (line.container) " " } (line.line) "\n"
                    }
                    @if page.lines.is_empty() { @if text.is_empty() { "No lines." } @else { "No line matches." } }
                }
            },
        }
    };
    let follows = || Refresh::With(stream(at, environment, text, builds));
    Page {
        refresh: until.map_or_else(follows, |_| Refresh::Never),
        ..Page::of_component(visit, "Logs", body)
    }
}

/// The stream at whose lines the page is read again.
fn stream(at: At, environment: &str, text: &str, builds: &str) -> String {
    let path = at
        .component("")
        .url(&["environments", environment, "logs", "follow"]);
    urls::with_query(
        &format!("{ROOT}{path}"),
        [("name", at.component), ("grep", text), ("builds", builds)],
    )
}

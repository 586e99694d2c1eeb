//! The timeline of an organization, a project or a component.

use api_types::audit::{Action, Entry};
use maud::{Markup, html};
use operations::tree::State;

use super::{
    Page, Visit, parts,
    urls::{self, At},
    wording,
};
use crate::{
    Failure,
    rest::audit::{Asked, read},
};

fn row(entry: &Entry) -> Markup {
    let state = match entry.action {
        Action::Refused => State::Failing,
        Action::Create | Action::Update => State::Progressing,
        Action::SignIn => State::Resting,
        _ => State::Incomplete,
    };
    let place = Vec::from_iter(
        [&entry.project, &entry.component, &entry.environment]
            .into_iter()
            .flatten()
            .map(String::as_str),
    );
    html! {
        tr {
            th scope="row" { (parts::time(Some(entry.timestamp()))) }
            td { code { (entry.user) } }
            td { (parts::badge(state, wording::label(&format!("{:?}", entry.action)))) }
            td {
                (entry.object()) p.help { (place.join(" / ")) }
                @for remark in entry.remarks() { p.cause { (remark) } }
                @if !entry.changes.is_empty() {
                    details open[entry.action == Action::Update] {
                        summary { "Fields" }
                        pre.wrap { @for change in &entry.changes { (change) "\n" } }
                    }
                }
            }
        }
    }
}

/// The page of whichever the address names.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let at = At::of(&visit.call);
    let since = visit.asked("since").unwrap_or("7d");
    let names = &visit.call.names;
    let own_or_asked = |part| names.get(part).map(String::as_str).or(visit.asked(part));
    let [component, user, until] = [
        own_or_asked("component"),
        visit.asked("user"),
        visit.asked("until"),
    ];
    let asked = Asked {
        project: own_or_asked("project").map(String::from),
        component: component.map(String::from),
        user: user.map(String::from),
        since: Some(since.into()),
        until: until.map(String::from),
        limit: Some(50),
    };
    visit.call.open().await?;
    let found = read(visit.call.clone(), asked).await;
    let before = |until| {
        let kept = visit
            .query
            .iter()
            .filter(|(name, _)| *name != "until")
            .map(|(name, value)| (&**name, &**value));
        urls::with_query(&at.url(&["audit"]), kept.chain([("until", until)]))
    };
    let body = html! {
        form.inline role="search" {
            input name="user" value=[user] aria-label="User" placeholder="User";
            @if at.component.is_empty() { input name="component" value=[component] aria-label="Component" placeholder="Component"; }
            (parts::since(&["1h", "24h", "7d", "30d", "90d"], since))
            button { "Show" }
        }
        @match &found {
            Err(failure) => (parts::unavailable(failure)),
            Ok(page) if page.entries.is_empty() => (parts::empty("No entry", "Look further back, or for another user.")),
            Ok(page) => {
                (parts::table("Timeline", &["When", "Who", "Did", "What"], html! { @for entry in &page.entries { (row(entry)) } }))
                div.actions.pages {
                    @if let Some(earlier) = &page.earlier { a href=(before(earlier)) { "Earlier entries" } }
                    @if until.is_some() { a href=(before("")) { "Newest entries" } }
                }
            },
        }
    };
    let page = match (at.project, at.component) {
        ("", _) => Page::live("Audit", "Audit", body),
        (_, "") => Page::of_project(at, "Audit", body),
        _ => Page::of_component(&visit, "Audit", body),
    };
    // A new entry would move the one that is being read.
    Ok(Page {
        refresh: super::layout::Refresh::Never,
        ..page
    })
}

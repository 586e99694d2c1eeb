//! The Promotions that wait, and those that have ended.

use api_types::{Kind, PromotionPhase};
use maud::{Markup, html};
use operations::{
    ControlPlane,
    promotions::{self, Record},
    rights::{self, Question},
    tree::State,
};

use super::{Page, Visit, parts, urls::At};
use crate::Failure;

const MOST_ENDED: usize = 100;

/// Those that the visitor could approve.
pub async fn for_approval(visit: &Visit, plane: &ControlPlane) -> Result<Vec<Record>, Failure> {
    let mut own = Vec::new();
    for record in promotions::list(plane)? {
        let question = Question {
            verb: "approve".into(),
            kind: Some(Kind::Environment),
            name: Some(record.to.clone()),
            ..Default::default()
        };
        let is_open = record.phase == Some(PromotionPhase::AwaitingApproval)
            && record.asker.as_deref() != Some(visit.principal.name());
        if is_open && rights::obstacle(plane, &question).await?.is_none() {
            own.push(record);
        }
    }
    Ok(own)
}

fn phase(phase: Option<PromotionPhase>) -> Markup {
    match phase {
        None => parts::badge(State::Progressing, "Asked"),
        Some(PromotionPhase::AwaitingApproval) => {
            parts::badge(State::Incomplete, "Awaiting approval")
        }
        Some(PromotionPhase::Succeeded) => parts::badge(State::Ready, "Succeeded"),
        Some(PromotionPhase::Failed) => parts::badge(State::Failing, "Failed"),
        Some(ended @ (PromotionPhase::Rejected | PromotionPhase::Superseded)) => {
            parts::badge(State::Resting, format!("{ended:?}"))
        }
        Some(going @ (PromotionPhase::Verifying | PromotionPhase::Applying)) => {
            parts::badge(State::Progressing, format!("{going:?}"))
        }
    }
}

/// A table of Promotions.
pub fn table(name: &str, at: At, records: &[Record]) -> Markup {
    let rows = html! {
        @for record in records {
            tr {
                th scope="row" { (record.name) p.help { (parts::time(record.time.as_ref().map(|time| time.0))) } }
                td { a href=(at.project(&record.project).url(&[])) { (record.project) } p.help { (record.from) " → " (record.to) } }
                td { @for (component, runs) in record.moves.iter().filter_map(|one| one.split_once('=')) { div { (component) " " (parts::image(runs)) } } }
                td {
                    (record.asker.as_deref().unwrap_or("the pipeline"))
                    @if let Some(decider) = &record.decider { p.help { "decided by " (decider) } }
                }
                td { (phase(record.phase)) }
                td {
                    @if let Some(outcome) = &record.outcome { span.cause { (outcome) } } @else if record.decider.is_none() {
                        div.actions {
                            @if record.phase == Some(PromotionPhase::AwaitingApproval) { a.button.small.primary href=(at.form("approve", &[("name", &record.name)])) { "Review" } }
                            a.button.small href=(at.form("reject", &[("name", &record.name)])) { "Reject" }
                        }
                    }
                }
            }
        }
    };
    parts::table(
        name,
        &[
            "Promotion",
            "Project",
            "Moves",
            "Asked by",
            "State",
            "Outcome",
        ],
        rows,
    )
}

/// The page of an organization's Promotions.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let at = At::of(&visit.call);
    let all = promotions::list(&visit.call.open().await?)?;
    let (open, mut ended): (Vec<_>, Vec<_>) = all
        .into_iter()
        .rev()
        .partition(|record| record.outcome.is_none());
    ended.truncate(MOST_ENDED);
    let body = html! {
        h2 { "Waiting" }
        @if open.is_empty() { (parts::empty("Nothing waits", "Ask for a promotion on a project's or a component's page.")) } @else { (table("Waiting", at, &open)) }
        @if !ended.is_empty() { h2 { "History" } (table("History", at, &ended)) }
    };
    Ok(Page::live("Promotions", "Promotions", body))
}

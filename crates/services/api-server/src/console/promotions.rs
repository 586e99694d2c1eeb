//! The Promotions that wait, and those that have ended.

use api_types::{PromotionPhase, Verdict};
use maud::{Markup, html};
use operations::{
    ControlPlane,
    promotions::{self, Record},
    tree::State,
};

use super::{
    Page, Visit,
    offers::{Offers, button},
    parts,
    urls::At,
    wording,
};
use crate::Failure;

const MOST_ENDED: usize = 100;

/// Those that the visitor could approve.
pub async fn for_approval(visit: &Visit, plane: &ControlPlane) -> Result<Vec<Record>, Failure> {
    let mut own = Vec::new();
    for record in promotions::list(plane)? {
        let is_open = record.phase == Some(PromotionPhase::AwaitingApproval)
            && record.asker.as_deref() != Some(visit.principal.name());
        if is_open
            && visit
                .offers(plane)
                .on_environment("approve", &record.to)
                .await
        {
            own.push(record);
        }
    }
    Ok(own)
}

fn phase(record: &Record) -> Markup {
    match record.phase {
        _ if record.frozen.is_some() => parts::badge(State::Incomplete, "Waits for a freeze"),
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

async fn actions(offers: Offers<'_>, at: At<'_>, record: &Record) -> Markup {
    let form = |operation| at.project("").form(operation, &[("name", &record.name)]);
    let is_own = record.asker.as_deref() == Some(offers.visit.principal.name());
    let decides = offers.on_environment("approve", &record.to).await;
    let overrides = record.frozen.is_some() && offers.on_environment("override", &record.to).await;
    let is_open = record.verdict.is_none() || (record.frozen.is_some() && record.unapplied);
    let ending = if is_own || record.verdict.is_some() {
        "Withdraw"
    } else {
        "Reject"
    };
    html! {
        (button(decides && !is_own && record.phase == Some(PromotionPhase::AwaitingApproval), "small primary", form("approve"), "Review"))
        (button(overrides, "small", form("override_freeze"), "Go through the freeze"))
        (button(is_open && (decides || is_own), "small", form("reject"), ending))
    }
}

fn card(at: At, record: &Record, actions: &Markup) -> Markup {
    let verdict = if record.verdict == Some(Verdict::Approved) {
        "Approved"
    } else {
        "Rejected"
    };
    html! {
        li.card {
            div.heading { h3 { (record.name) " " (phase(record)) } div.actions { (actions) } }
            p { a href=(at.project(&record.project).url(&[])) { (record.project) } ": " (record.from) " → " (record.to) }
            @for (component, runs) in record.moves.iter().filter_map(|one| one.split_once('=')) { div { (component) " " (parts::image(runs)) } }
            p.help { "Asked by " (record.asker.as_deref().unwrap_or("the pipeline")) " · " (parts::time(record.time.as_ref().map(|time| time.0))) }
            @if let Some(decider) = &record.decider {
                p.help {
                    (verdict) " by " (decider) " · " (parts::time(record.decided.as_ref().map(|time| time.0)))
                    @if let Some(reason) = &record.reason { ": " (reason) }
                }
            }
            @if let Some(reason) = &record.r#override { p.help { "May pass a freeze: " (reason) } }
            @if let Some(frozen) = &record.frozen { p.cause { "It waits, since " (frozen) } }
            @if let Some(outcome) = &record.outcome { p.cause { (wording::for_a_page(outcome)) } }
        }
    }
}

/// A list of Promotions, with what the visitor may do about each.
pub async fn list(offers: Offers<'_>, at: At<'_>, records: &[Record]) -> Markup {
    let mut cards = Vec::new();
    // Only the newest that moved something into a project's environment can be undone.
    let mut places = std::collections::BTreeSet::new();
    for record in records {
        let has_moved = record.phase == Some(PromotionPhase::Succeeded) && !record.moves.is_empty();
        let buttons = if record.outcome.is_none() {
            actions(offers, at, record).await
        } else if has_moved && places.insert((&record.project, &record.to)) {
            let may = offers.recover(&record.project)
                || offers.develop(&record.project, Some(&record.to)).await;
            button(
                may,
                "small",
                at.project("")
                    .form("undo_promotion", &[("name", &record.name)]),
                "Undo",
            )
        } else {
            html! {}
        };
        cards.push(card(at, record, &buttons));
    }
    html! { ul.promotions { @for card in cards { (card) } } }
}

/// The page of an organization's Promotions.
pub async fn page(visit: Visit) -> Result<Page, Failure> {
    let at = At::of(&visit.call);
    let plane = visit.call.open().await?;
    let offers = visit.offers(&plane);
    let all = promotions::list(&plane)?;
    let (open, mut ended): (Vec<_>, Vec<_>) = all
        .into_iter()
        .rev()
        .partition(|record| record.outcome.is_none());
    ended.truncate(MOST_ENDED);
    let body = html! {
        h2 { "Waiting" }
        @if open.is_empty() { (parts::empty("Nothing waits", "Ask for a promotion on a project's or a component's page.")) } @else { (list(offers, at, &open).await) }
        @if !ended.is_empty() { h2 { "History" } (list(offers, at, &ended).await) }
    };
    Ok(Page::live("Promotions", "Promotions", body))
}

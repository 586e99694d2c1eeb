//! A Promotion of several components is undone as one: once a member is aborted or rolled back, the others go back
//! too, the last stage first.

use api_types::{
    Fate, Kind, Problem, Promotion, PromotionDetails, PromotionItem, Reason, Remedy, Undo, labels,
};
use hierarchy::View;
use plan::{Placement, promotion};

use super::promotion::Next;

/// An item's target, if this Promotion was the last to write it.
fn target(view: &View, asked: &Promotion, item: &PromotionItem) -> Option<Placement> {
    let summary = view.summary(Kind::from_name(&item.kind)?, &item.target)?;
    Placement::of(view, &summary)
        .filter(|target| target.annotation(labels::PROMOTION) == Some(asked.uid()))
}

/// Whether a canary of what the Promotion moves has been aborted.
pub fn is_aborted(view: &View, asked: &Promotion, state: &PromotionDetails) -> bool {
    state.items.iter().filter(|item| !item.done).any(|item| {
        target(view, asked, item).is_some_and(|target| {
            let version = target.running().record.asked();
            promotion::content(&target) == item.content
                && version.is_some_and(|version| version.fate == Fate::Aborted)
        })
    })
}

/// Marks each item that has moved as one to take back. A single one has no others to keep in step with.
pub fn begin(view: &View, asked: &Promotion, state: &mut PromotionDetails) {
    if state.items.len() > 1 {
        for item in &mut state.items {
            item.undo = target(view, asked, item).map(|_| Undo::Pending);
        }
    }
}

/// The next step of a Promotion that has failed. `None` if nothing is left to take back.
pub fn next(view: &View, asked: &Promotion, stored: &PromotionDetails) -> Option<Next> {
    let mut state = stored.clone();
    let is_rolled_back = |item: &PromotionItem| {
        target(view, asked, item).is_some_and(|target| {
            target.annotation(labels::ROLLED_BACK_FROM) == Some(&item.content)
        })
    };
    if state.items.iter().all(|item| item.undo.is_none()) && state.items.iter().any(is_rolled_back)
    {
        begin(view, asked, &mut state);
        return (state != *stored).then_some(Next::Record(state));
    }
    let is_pending = |item: &PromotionItem| item.undo == Some(Undo::Pending);
    let stage = state.items.iter().rfind(|item| is_pending(item))?.stage;
    let mut waiting = None;
    for (index, item) in state.items.iter_mut().enumerate().rev() {
        if !is_pending(item) || item.stage != stage {
            continue;
        }
        let Some(target) = target(view, asked, item) else {
            item.undo = Some(Undo::Done);
            continue;
        };
        // With only its tag's digest changed, a member has the same content after it has gone back.
        if promotion::content(&target) == item.content && !is_rolled_back(item) {
            return Some(Next::TakeBack(index, target.into()));
        }
        let summary = view.summary(target.kind(), &item.target)?;
        match summary.readiness() {
            Err(problem)
                if problem.remedy == Remedy::InProgress
                    && !problem.is_a_pause()
                    && !summary.is_at_rest() =>
            {
                waiting = Some(problem)
            }
            // One that does not get well must not keep the others from going back.
            _ => item.undo = Some(Undo::Done),
        }
    }
    Some(match waiting {
        Some(cause) if state == *stored => Next::Wait(
            Problem::progressing(
                Reason::PromotionInProgress,
                format!("it is being undone: {cause}"),
            ),
            None,
        ),
        _ => Next::Record(state),
    })
}

/// What is added to the outcome of a Promotion that was undone.
pub fn summary(state: &PromotionDetails) -> String {
    let mut said = String::new();
    for (undo, what) in [
        (Undo::Done, "taken back"),
        (Undo::Kept, "left running, with no version to go back to"),
    ] {
        let items = state
            .items
            .iter()
            .rev()
            .filter(|item| item.undo == Some(undo));
        let names: Vec<&str> = items.map(|item| item.component.as_str()).collect();
        if !names.is_empty() {
            said += &format!("; {what}: {}", names.join(", "));
        }
    }
    said
}

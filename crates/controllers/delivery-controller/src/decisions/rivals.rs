//! Several Promotions of one component to one environment. The newest wins, once it has passed its gates.

use std::sync::Arc;

use api_types::{Promotion, PromotionItem, PromotionPhase, PromotionSpec, labels};
use hierarchy::{Scope, View};
use plan::{Placement, promotion};

/// The other Promotions of an item's target, each with its own item, and with whether it is the newer wish.
fn rivals(
    view: &View,
    asked: &Promotion,
    item: &PromotionItem,
) -> Vec<(Arc<Promotion>, PromotionItem, bool)> {
    // Times are cut to the second, and within one the source's revision tells.
    let order = |asked: &Promotion, item: &PromotionItem| {
        (
            api_types::first_created(&asked.metadata),
            item.revision,
            asked.name().to_owned(),
        )
    };
    let mut found = Vec::new();
    for other in view.list::<PromotionSpec>(&Scope::project(&asked.spec.owner.project_name)) {
        let mut items = other.status.details.items.iter();
        let same =
            items.find(|theirs| (&theirs.kind, &theirs.target) == (&item.kind, &item.target));
        if let Some(theirs) = same.cloned()
            && other.uid() != asked.uid()
        {
            let is_newer = order(&other, &theirs) > order(asked, item);
            found.push((other, theirs, is_newer));
        }
    }
    found
}

/// The name of a newer Promotion that has moved this item's component, is only waiting for its turn to, or asks for the same.
pub fn successor(
    view: &View,
    asked: &Promotion,
    item: &PromotionItem,
    target: Option<&Placement>,
) -> Option<String> {
    let has_passed = |other: &Promotion, theirs: &PromotionItem| {
        let has_written = theirs.applied
            || target
                .is_some_and(|target| target.annotation(labels::PROMOTION) == Some(other.uid()));
        // What is on its way to the plane is followed until something else is written.
        // One request is enough to approve.
        let waits = |one: &Promotion| {
            one.status.details.phase == Some(PromotionPhase::AwaitingApproval)
                && one.spec.decision.is_none()
        };
        has_written
            || (theirs.content == item.content && waits(asked) && waits(other))
            || (!item.applied && other.status.details.phase == Some(PromotionPhase::Applying))
    };
    let mut all = rivals(view, asked, item).into_iter();
    all.find(|(other, theirs, is_newer)| *is_newer && has_passed(other, theirs))
        .map(|(other, ..)| other.name().into())
}

/// Whether `target` has just what an older Promotion moved, which a newer one may replace.
pub fn has_an_older_one(
    view: &View,
    asked: &Promotion,
    item: &PromotionItem,
    target: &Placement,
) -> bool {
    rivals(view, asked, item)
        .iter()
        .any(|(other, theirs, is_newer)| {
            !is_newer
                && target.annotation(labels::PROMOTION) == Some(other.uid())
                && promotion::content(target) == theirs.content
        })
}

//! A freeze holds every change of what runs in its environment but a rollback, unless somebody overrides it.

use std::collections::BTreeSet;

use crate::recovery;
use api_types::{
    EnvironmentSpec, Kind, Problem, Reason,
    labels::{self, FREEZE_OVERRIDE},
    text,
};
use controller_runtime::Writer;
use hierarchy::Scope;
use validation::freeze::{self, OVERRIDE};

use crate::{
    approval::{may, own_name},
    reach,
    review::Review,
};

/// Whether the write only downloads a backup, aborts a Rollout, or returns to a stored revision.
async fn passes(review: &Review, write: &Writer) -> Result<bool, Problem> {
    let mut versions = review.new.iter().chain(&review.old);
    if versions.any(|version| {
        version.summary.kind == Kind::Restore && version.manifest["spec"]["download"] == true
    }) {
        return Ok(true);
    }
    let Some((old, new)) = review.update_in_place() else {
        return Ok(false);
    };
    Ok(recovery::is_an_abort(old, new)
        || !recovery::revisions_returned_to(write, old, new)
            .await?
            .is_empty())
}

/// Refuses a request that a freeze holds.
pub async fn check(review: &Review, write: &Writer) -> Result<(), Problem> {
    let read = &review.read;
    let now = api_types::now().0;
    let latest = review.new.as_ref().or(review.old.as_ref());
    let of_a_secret = || labels::get(&review.secret.last()?.annotations, FREEZE_OVERRIDE);
    let reason = latest.map_or_else(of_a_secret, |version| version.annotation(FREEZE_OVERRIDE));
    let mut needed = BTreeSet::new();
    // Controllers act on a reason later, so it takes the verb also before a freeze has begun.
    let old = review.old.as_ref();
    if let Some(new) = review.new.as_ref()
        && reason.is_some()
        && reason != old.and_then(|old| old.annotation(FREEZE_OVERRIDE))
    {
        let own = if new.summary.kind == Kind::Promotion {
            text(&new.manifest["spec"]["to"])
        } else {
            &new.summary.lineage.environment
        };
        if !own.is_empty() {
            needed.insert(own_name(read, own));
        }
    }
    let all = read.list::<EnvironmentSpec>(&Scope::organization());
    let frozen = BTreeSet::from_iter(
        all.iter()
            .map(|found| found.name().to_owned())
            .filter(|name| freeze::check(read, name, now).is_err()),
    );
    let reached = if frozen.is_empty() {
        BTreeSet::new()
    } else {
        reach::of(review, &frozen)
    };
    let held = &frozen
        & &reached
            .iter()
            .map(|place| own_name(read, &place.environment))
            .collect();
    if let Some(Err(first)) = held.first().map(|name| freeze::check(read, name, now))
        && !passes(review, write).await?
    {
        let advice = format!(
            "only a rollback passes, or a change with a reason in {FREEZE_OVERRIDE}, as --override-freeze writes it"
        );
        reason.ok_or_else(|| {
            Problem::stalled(Reason::Frozen, format!("{}; {advice}", first.problem))
        })?;
        needed.extend(held);
    }
    for environment in needed {
        if !may(review, write, OVERRIDE, &environment).await? {
            let message = format!(
                "{} lacks the verb {OVERRIDE} on the Environment {environment}",
                review.user_name()
            );
            return Err(Problem::stalled(Reason::Frozen, message));
        }
    }
    Ok(())
}

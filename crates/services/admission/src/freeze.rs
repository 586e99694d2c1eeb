//! A freeze holds every change of what runs in its environment but a rollback, unless somebody overrides it.

use std::collections::BTreeSet;

use api_types::{
    EnvironmentSpec, Kind, Problem, Reason,
    labels::{self, FREEZE_OVERRIDE},
    text,
};
use controller_runtime::Writer;
use hierarchy::Scope;
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{Api, api::ListParams};
use plan::{Placement, revisions::Revision};
use validation::freeze::{self, OVERRIDE};

use crate::{
    approval::{may, own_name},
    reach,
    review::{Review, Version},
};

/// Whether the write only aborts a Rollout, or returns to a stored revision with that one's values.
async fn goes_back(review: &Review, write: &Writer) -> Result<bool, Problem> {
    let (Some(old), Some(new)) = (&review.old, &review.new) else {
        return Ok(false);
    };
    let rest = |version: &Version| {
        ["labels", "ownerReferences"].map(|field| version.manifest["metadata"][field].clone())
    };
    if rest(old) != rest(new) {
        return Ok(false);
    }
    if new.summary.kind == Kind::Rollout {
        let mut aborted = old.manifest["spec"].clone();
        aborted["command"] = new.manifest["spec"]["command"].clone();
        return Ok(aborted == new.manifest["spec"] && aborted["command"]["action"] == "Abort");
    }
    let (Some(now), Some(wanted)) = (
        Placement::read(&old.manifest),
        Placement::read(&new.manifest),
    ) else {
        return Ok(false);
    };
    let own = ListParams::default().labels(&format!("{}={}", labels::REVISION_OF, old.summary.uid));
    let revisions =
        Api::<ControllerRevision>::namespaced(write.client.clone(), review.read.namespace());
    let revisions = Writer::call("list the revisions", revisions.list(&own)).await?;
    Ok(Revision::read_all(&now, revisions).into_iter().any(
        |Revision {
             mut restored,
             values,
             ..
         }| {
            restored.set_pins(wanted.pins().clone());
            wanted
                .pins()
                .iter()
                .all(|(name, pin)| values.get(name) == Some(&pin.configurations))
                && restored.to_value()["spec"] == wanted.to_value()["spec"]
        },
    ))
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
        && !goes_back(review, write).await?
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

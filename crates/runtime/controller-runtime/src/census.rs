//! The metrics that are counted when they are read.

use std::collections::BTreeMap;

use crate::leases::Shards;
use api_types::{Kind, Name, Remedy};
use kube_cache::Store;
use service_runtime::metrics::METRICS;

pub(crate) fn count(store: &Store, shards: &Shards, kinds: &[Kind]) {
    METRICS
        .shards
        .set(shards.held().try_into().unwrap_or_default());
    for kind in kinds {
        let mut counts =
            BTreeMap::from(["ready", "progressing", "resting", "failing"].map(|state| (state, 0)));
        for summary in store
            .summaries(*kind)
            .iter()
            .filter(|summary| shards.holds(&Name::new(&summary.namespace, &summary.name)))
        {
            let state = match summary.readiness() {
                Ok(()) => "ready",
                Err(_) if summary.is_at_rest() => "resting",
                Err(problem) if problem.remedy == Remedy::InProgress => "progressing",
                Err(_) => "failing",
            };
            *counts.entry(state).or_default() += 1;
        }
        for (state, count) in counts {
            METRICS
                .objects
                .get_or_create(&[("kind", kind.name()), ("state", state)])
                .set(count);
        }
    }
}

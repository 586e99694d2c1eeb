//! What some manifests would change on the planes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use api_types::{Kind, Problem};
use hierarchy::{Scope, Summary};
use kube_cache::Reader;
use serde_json::{Value, json};

use crate::{
    Bounds, Consent, Delivered, Offline, Removal, Rendering, Spared, caveats, identity,
    offline::key,
    prune::{Pruning, pruning},
};

/// What applying some manifests would do.
#[derive(Debug)]
pub struct Diff {
    pub changes: Vec<Difference>,
    /// What pruning would delete on the control plane.
    pub removals: Vec<Removal>,
    /// What pruning would leave, though the manifests lack it.
    pub spared: Vec<Spared>,
    /// What the user must name for all this to go ahead.
    pub consent: Consent,
    /// The components whose objects on a plane would change, each after its organization.
    pub components: Vec<(String, Scope)>,
    /// What would newly be wrong, each named by its object.
    pub problems: Vec<Problem>,
    /// Where a rollback would go on running something other than the manifests.
    pub pins: Vec<String>,
}

/// One object on a plane, before and after.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Difference {
    /// Its environment, kind, namespace and name.
    pub object: String,
    pub environment: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Fails with each problem that `manifests` would bring to what is `stored`.
pub fn diff(stored: Vec<Value>, manifests: Vec<Value>) -> Result<Diff> {
    let diff = foresee(stored, manifests, None);
    diff.check(|_| true).map(|()| diff)
}

impl Diff {
    /// Fails with the problems that `counts` picks.
    pub fn check(&self, counts: impl Fn(&Problem) -> bool) -> Result<()> {
        let errors = Vec::from_iter(
            self.problems
                .iter()
                .filter(|problem| counts(problem))
                .map(ToString::to_string),
        );
        ensure!(errors.is_empty(), "{}", errors.join("\n"));
        Ok(())
    }
}

/// What applying `manifests` would do, and with `prune` what deleting those that they leave out would.
pub fn foresee(stored: Vec<Value>, manifests: Vec<Value>, prune: Option<&Bounds>) -> Diff {
    let summaries = manifests.iter().filter_map(Summary::of_manifest);
    let mut components =
        Vec::from_iter(summaries.map(|found| (found.namespace, found.lineage.component_scope())));
    let before = Offline::new(stored.clone());
    let is_added = |manifest: &&Value| {
        Kind::of(manifest) == Some(Kind::Resource)
            && stored
                .iter()
                .all(|other| identity(other) != identity(manifest))
    };
    let added = Vec::from_iter(
        manifests
            .iter()
            .filter(is_added)
            .filter_map(|manifest| api_types::decode(manifest).ok()),
    );
    let mut staying = applied(stored, manifests.clone());
    let pruned = prune
        .map(|bounds| pruning(&Offline::new(staying.clone()).store, &manifests, bounds))
        .unwrap_or_default();
    let mut consent = Consent::for_pruning(&before.store, &pruned, &added);
    let Pruning { removals, spared } = pruned;
    let before = before.render();
    staying.retain(|object| {
        removals
            .iter()
            .all(|removal| key(&removal.summary) != identity(object))
    });
    let after = Offline::new(staying);
    let pins = pins(&after, &components);
    let store = after.store.clone();
    let after = after.render();
    let problems = after
        .problems
        .iter()
        .filter(|problem| !before.problems.contains(problem));
    let problems = problems
        .map(|([kind, _, name], problem)| problem.clone().within(format!("{kind} {name}")))
        .collect();
    for kind in [Kind::Release, Kind::Deployment, Kind::Endpoint] {
        for owner in store.summaries(kind) {
            if before.digests.get(&key(&owner)) != after.digests.get(&key(&owner)) {
                components.push((owner.namespace.clone(), owner.lineage.component_scope()));
            }
        }
    }

    let changes = differences(before, after, &mut consent);
    Diff {
        changes,
        removals,
        spared,
        consent,
        components,
        problems,
        pins,
    }
}

/// Each manifest replaces its object's spec, and adds to its labels and annotations.
fn applied(stored: Vec<Value>, manifests: Vec<Value>) -> Vec<Value> {
    let mut all = BTreeMap::from_iter(stored.into_iter().map(|object| (identity(&object), object)));
    for manifest in manifests {
        let object = all.entry(identity(&manifest)).or_insert(manifest.clone());
        let manifest = plan::upgrade::keep_public(object, &manifest).unwrap_or(manifest);
        object["spec"] = manifest.get("spec").cloned().unwrap_or(json!({}));
        for place in ["labels", "annotations"] {
            for (key, value) in manifest["metadata"][place]
                .as_object()
                .into_iter()
                .flatten()
            {
                object["metadata"][place][key] = value.clone();
            }
        }
    }
    all.into_values().collect()
}

/// `components` are each after their organization.
fn pins(after: &Offline, components: &[(String, Scope)]) -> Vec<String> {
    let mut pins = Vec::new();
    for placed in Kind::PLACEMENTS
        .into_iter()
        .flat_map(|kind| after.store.summaries(kind))
    {
        if components.contains(&(placed.namespace.clone(), placed.lineage.component_scope())) {
            let manifest = Reader::detached(&after.store, &placed.namespace)
                .manifest(placed.kind, &placed.name);
            let found = caveats::of(&manifest.unwrap_or_default())
                .into_iter()
                .filter(|caveat| !caveat.is_fault);
            pins.extend(found.map(|pin| format!("{placed} is {}", pin.message)));
        }
    }
    pins
}

fn objects(rendering: Rendering) -> BTreeMap<Vec<String>, Value> {
    let of = |outcome: Delivered| {
        outcome.objects.into_iter().map(move |object| {
            (
                [vec![outcome.environment.clone()], identity(&object).into()].concat(),
                object,
            )
        })
    };
    rendering.outcomes.into_values().flat_map(of).collect()
}

/// Hides a Secret's values, and still shows which of them change.
fn mask(old: &mut Option<Value>, new: &mut Option<Value>) {
    let before = old
        .as_ref()
        .map(|old| old["data"].clone())
        .unwrap_or_default();
    for secret in [old, new]
        .into_iter()
        .flatten()
        .filter(|object| object["kind"] == "Secret")
    {
        for (key, value) in secret
            .get_mut("data")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
        {
            *value = if before.get(key).is_none_or(|was| was == value) {
                "(hidden)"
            } else {
                "(hidden, changed)"
            }
            .into();
        }
    }
}

/// The objects on the planes that differ. `consent` is told of each that goes.
fn differences(before: Rendering, after: Rendering, consent: &mut Consent) -> Vec<Difference> {
    let mut before = objects(before);
    let mut after = objects(after);
    let mut changes = Vec::new();
    for key in before
        .keys()
        .chain(after.keys())
        .cloned()
        .collect::<BTreeSet<_>>()
    {
        let parts: Vec<&str> = key
            .iter()
            .map(String::as_str)
            .filter(|part| !part.is_empty())
            .collect();
        let mut change = Difference {
            object: parts.join("/"),
            environment: key[0].clone(),
            before: before.remove(&key),
            after: after.remove(&key),
        };
        if let (Some(removed), None) = (&change.before, &change.after) {
            consent.note_removed(removed);
        }
        if change.before != change.after {
            mask(&mut change.before, &mut change.after);
            changes.push(change);
        }
    }
    changes
}

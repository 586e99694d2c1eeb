//! `pavane diff`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use api_types::Kind;
use controller_kit::Reader;
use hierarchy::Scope;
use serde_json::{Value, json};

use crate::{
    caveats,
    cluster::Target,
    manifests::{self, Files, identity},
    offline::{Offline, Rendering},
    output::{Format, difference, note, printable, say},
    view::View,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Print each changed object before and after, in place of a diff
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let cluster = target.connect().await?;
        let files = manifests::read(&self.files.paths, &cluster.namespace)?;
        let mut stored = BTreeMap::new();
        for namespace in
            files.iter().filter_map(|file| file.value["metadata"]["namespace"].as_str()).collect::<BTreeSet<_>>()
        {
            stored.extend(
                View::of(cluster.clone(), namespace)
                    .await?
                    .manifests()
                    .into_iter()
                    .map(|manifest| (identity(&manifest), manifest)),
            );
        }
        let before = Offline::new(stored.values().cloned().collect()).render();
        let outlines = files.iter().filter_map(|file| manifests::outline(&file.value));
        let components = Vec::from_iter(outlines.map(|found| (found.namespace, found.lineage.component_scope())));
        for file in files {
            let object = stored.entry(identity(&file.value)).or_insert(file.value.clone());
            object["spec"] = file.value.get("spec").cloned().unwrap_or(json!({}));
            for place in ["labels", "annotations"] {
                file.value["metadata"][place]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .for_each(|(key, value)| object["metadata"][place][key] = value.clone());
            }
        }
        let after = Offline::new(stored.into_values().collect());
        note_pins(&after, &components);
        let after = after.render();
        let new_problems = after.problems.iter().filter(|problem| !before.problems.contains(problem));
        let errors: Vec<String> =
            new_problems.map(|([kind, _, name], problem)| format!("{kind} {name}: {problem}")).collect();
        ensure!(errors.is_empty(), "{}", errors.join("\n"));

        let (mut before, mut after, mut changes) = (objects(before), objects(after), Vec::new());
        rules::dropped_claims(before.values(), after.values())
            .iter()
            .for_each(|warning| note(format!("warning: {}", printable(warning))));
        for key in before.keys().chain(after.keys()).cloned().collect::<BTreeSet<_>>() {
            let (mut old, mut new) = (before.remove(&key), after.remove(&key));
            if old != new {
                mask(&mut old, &mut new);
                changes.push((
                    key.iter().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join("/"),
                    old,
                    new,
                ));
            }
        }
        match self.output {
            Some(format) => drop(
                format.print(
                    &changes
                        .iter()
                        .map(|(object, old, new)| json!({ "object": object, "before": old, "after": new }))
                        .collect(),
                )?,
            ),
            None => {
                changes.iter().try_for_each(|(name, old, new)| difference(name, old.as_ref(), new.as_ref()).map(say))?
            }
        }
        Ok(changes.is_empty())
    }
}

/// Says where these components, each in its organization, would go on running something other than their files.
fn note_pins(after: &Offline, components: &[(String, Scope)]) {
    for kind in Kind::BINDINGS.into_iter().chain([Kind::Deployment]) {
        for placed in after.store.outlines(kind) {
            if !components.contains(&(placed.namespace.clone(), placed.lineage.component_scope())) {
                continue;
            }
            let manifest =
                Reader::detached(&after.store, &placed.namespace).manifest(kind, &placed.name).unwrap_or_default();
            for pin in caveats::of(&manifest).iter().filter(|caveat| !caveat.is_fault) {
                note(format!("{placed} is {}.", printable(&pin.message)));
            }
        }
    }
}

fn objects(rendering: Rendering) -> BTreeMap<Vec<String>, Value> {
    let of = |outcome: crate::offline::Outcome| {
        outcome
            .objects
            .into_iter()
            .map(move |object| ([vec![outcome.environment.clone()], identity(&object).into()].concat(), object))
    };
    rendering.outcomes.into_values().flat_map(of).collect()
}

/// Hides a Secret's values, and still shows which of them change.
fn mask(old: &mut Option<Value>, new: &mut Option<Value>) {
    let before = old.as_ref().map(|old| old["data"].clone()).unwrap_or_default();
    for secret in [old, new].into_iter().flatten().filter(|object| object["kind"] == "Secret") {
        for (key, value) in secret.get_mut("data").and_then(Value::as_object_mut).into_iter().flatten() {
            *value =
                if before.get(key).is_none_or(|was| was == value) { "(hidden)" } else { "(hidden, changed)" }.into();
        }
    }
}

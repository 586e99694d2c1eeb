//! What a folder no longer holds, and what its removal takes along.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{Kind, labels};
use hierarchy::{Scope, Summary};
use kit_cache::{Reader, Store};
use serde_json::Value;

use crate::{identity, offline::key};

#[derive(Debug, PartialEq, serde::Serialize)]
pub struct Removal {
    pub kind: &'static str,
    pub name: String,
    pub environment: Option<String>,
    /// The object that takes it along. With none, it is itself missing from the files.
    pub with: Option<String>,
    #[serde(skip)]
    pub summary: Summary,
}

/// Whether a person wrote it, and not a controller, a build or a promotion.
fn is_written(summary: &Summary, manifest: &Value) -> bool {
    let is_made = [labels::PROMOTED_FROM, labels::BUILD_ORDER]
        .iter()
        .any(|key| manifest["metadata"]["annotations"][key].is_string());
    let is_kept =
        ["annotations", "labels"].iter().any(|place| manifest["metadata"][place][labels::PRUNE] == "disabled");
    summary.controller.is_none()
        && !is_made
        && !is_kept
        && !matches!(summary.kind, Kind::Build | Kind::GitCommitRequest | Kind::Promotion)
}

/// The objects of the projects that `files` speak of which are `stored` and not among them, each followed by all that
/// its deletion takes along.
pub fn removals(stored: &[Value], files: &[Value]) -> Vec<Removal> {
    let store = Store::of(stored.iter().cloned());
    let read = |summary: &Summary| Reader::detached(&store, summary.org());
    let project = |summary: &Summary| {
        let name = if summary.kind == Kind::Project { &summary.logical_name } else { &summary.lineage.project };
        (!name.is_empty()).then(|| (summary.namespace.clone(), read(summary).project_name(name)))
    };
    let projects =
        BTreeSet::from_iter(files.iter().filter_map(Summary::of_manifest).filter_map(|found| project(&found)));
    let listed = BTreeSet::from_iter(files.iter().map(identity));
    let all = Vec::from_iter(stored.iter().filter_map(|manifest| Some((Summary::of_manifest(manifest)?, manifest))));
    let is_dropped = |(summary, manifest): &&(Summary, &Value)| {
        summary.kind != Kind::Project
            && is_written(summary, manifest)
            && !listed.contains(&key(summary))
            && project(summary).is_some_and(|project| projects.contains(&project))
    };
    let mut going = Vec::from_iter(all.iter().filter(is_dropped).map(|(summary, _)| (summary.clone(), None)));
    let mut found = BTreeMap::new();
    while let Some((parent, with)) = going.pop() {
        if found.contains_key(&key(&parent)) {
            continue;
        }
        let read = read(&parent);
        let waves = read.names_of(&parent).into_iter().flat_map(|name| hierarchy::children(&parent, name));
        let named = Vec::from_iter(waves.flat_map(|wave| read.summaries_of(wave.kinds, &wave.scope)));
        let made = read.summaries_of(Kind::ALL, &Scope::project(&parent.lineage.project));
        let made = made.into_iter().filter(|child| child.controller.as_ref() == Some(&parent.uid));
        // At the front, so that each object that is itself missing from the files is found as such.
        going.splice(
            0..0,
            named.into_iter().chain(made).map(|child| (Summary::clone(&child), Some(parent.to_string()))),
        );
        let environment = Some(parent.lineage.environment.clone()).filter(|name| !name.is_empty());
        found.insert(
            key(&parent),
            Removal { kind: parent.kind.name(), name: parent.name.clone(), environment, with, summary: parent },
        );
    }
    found.into_values().collect()
}

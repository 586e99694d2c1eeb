//! What a folder no longer holds, what its removal takes along, and what must stay all the same.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use api_types::{Kind, labels};
use hierarchy::{Scope, Summary};
use kube_cache::{Reader, Store};
use serde_json::Value;

use crate::{identity, offline::key};

/// An object's kind, namespace and name.
type Key = [String; 3];

/// The organization and the project that a prune may not leave, where the user has named them.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    pub organization: Option<String>,
    pub project: Option<String>,
}

/// An object that a prune would delete.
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

/// An object that is missing from the files, and stays.
#[derive(Debug, PartialEq, serde::Serialize)]
pub struct Spared {
    pub kind: &'static str,
    pub name: String,
    pub why: String,
    #[serde(skip)]
    pub summary: Summary,
}

/// What a prune would delete, and what it would spare.
#[derive(Debug, Default)]
pub struct Pruning {
    pub removals: Vec<Removal>,
    pub spared: Vec<Spared>,
}

/// Whether a person wrote it, and not a controller, a build or a promotion.
fn is_written(summary: &Summary, manifest: &Value) -> bool {
    let is_made = [labels::PROMOTED_FROM, labels::BUILD_ORDER]
        .iter()
        .any(|key| manifest["metadata"]["annotations"][key].is_string());
    summary.controller.is_none()
        && !is_made
        && !matches!(
            summary.kind,
            Kind::Project | Kind::Build | Kind::GitCommitRequest | Kind::Promotion
        )
}

fn reader(store: &Store, of: &Summary) -> Reader {
    Reader::detached(store, of.org())
}

fn manifest(store: &Store, of: &Summary) -> Value {
    reader(store, of)
        .manifest(of.kind, &of.name)
        .unwrap_or_default()
}

/// `root` and all that its deletion takes along, each with what takes it.
fn cascade(store: &Store, root: &Summary) -> BTreeMap<Key, Removal> {
    let read = reader(store, root);
    let of_the_project = read.summaries_of(Kind::ALL, &Scope::project(&root.lineage.project));
    let mut found = BTreeMap::new();
    let mut next = vec![(root.clone(), None)];
    while let Some((parent, with)) = next.pop() {
        if found.contains_key(&key(&parent)) {
            continue;
        }
        let waves = read
            .names_of(&parent)
            .into_iter()
            .flat_map(|name| hierarchy::children(&parent, name));
        let mut children =
            Vec::from_iter(waves.flat_map(|wave| read.summaries_of(wave.kinds, &wave.scope)));
        children.extend(
            of_the_project
                .iter()
                .filter(|child| child.controller.as_ref() == Some(&parent.uid))
                .cloned(),
        );
        next.extend(
            children
                .iter()
                .map(|child| (Summary::clone(child), Some(parent.to_string()))),
        );
        let environment = Some(parent.lineage.environment.clone()).filter(|name| !name.is_empty());
        let removal = Removal {
            kind: parent.kind.name(),
            name: parent.name.clone(),
            environment,
            with,
            summary: parent,
        };
        found.insert(key(&removal.summary), removal);
    }
    found
}

/// What a Binding or a Deployment runs with: its artifact, groups and Resources, and the components that it calls.
fn used_by(store: &Store, placed: &Summary) -> Vec<Arc<Summary>> {
    let read = reader(store, placed);
    let referred_to = |user: &Summary| {
        let resolve = |reference: validation::Reference| {
            reference
                .scopes
                .iter()
                .find_map(|scope| read.resolve(reference.kind, scope, &reference.name).ok())
        };
        Vec::from_iter(
            validation::references(user, &manifest(store, user))
                .into_iter()
                .filter_map(resolve),
        )
    };
    let mut used = referred_to(placed);
    let settings = read.summaries(
        Kind::ComponentSettings,
        &placed
            .lineage
            .component_scope()
            .within(&placed.lineage.environment),
    );
    let artifacts = Vec::from_iter(
        used.iter()
            .filter(|found| found.kind == Kind::DeployableArtifact)
            .cloned(),
    );
    used.extend(
        artifacts
            .iter()
            .chain(&settings)
            .flat_map(|source| referred_to(source)),
    );
    used
}

/// The objects of the projects that `files` speak of which are not among them. `store` holds what is stored, with the
/// files applied.
pub fn pruning(store: &Store, files: &[Value], bounds: &Bounds) -> Pruning {
    let listed = BTreeSet::from_iter(files.iter().map(identity));
    let dropped = dropped(store, files, bounds);
    let mut cascades =
        BTreeMap::from_iter(dropped.iter().map(|root| (key(root), cascade(store, root))));
    let placements = Kind::PLACEMENTS
        .into_iter()
        .flat_map(|kind| store.summaries(kind));
    let uses = Vec::from_iter(
        placements
            .filter(|placed| !placed.deleting)
            .map(|placed| (used_by(store, &placed), placed)),
    );

    // Whatever is spared goes on running, and so may use more of what was to go.
    let mut spared = Vec::new();
    loop {
        let objection = |member: &Removal| {
            let found = &member.summary;
            if listed.contains(&key(found)) {
                return Some(format!("{found} is in the files"));
            }
            if is_marked(store, found) {
                return Some(format!("{found} has {}: disabled", labels::PRUNE));
            }
            let stays = |placed: &Summary| {
                cascades
                    .values()
                    .all(|going| !going.contains_key(&key(placed)))
            };
            let (_, user) = uses.iter().find(|(used, placed)| {
                used.iter().any(|one| one.uid == found.uid) && stays(placed)
            })?;
            Some(format!("{user} uses it in {}", user.lineage.environment))
        };
        let objected = cascades
            .iter()
            .find_map(|(root, going)| Some((root.clone(), going.values().find_map(objection)?)));
        let Some((root, why)) = objected else { break };
        // Its parts stay with it.
        for (member, removal) in cascades.remove(&root).unwrap_or_default() {
            if member == root || cascades.remove(&member).is_some() {
                spared.push(Spared {
                    kind: removal.kind,
                    name: removal.name,
                    why: why.clone(),
                    summary: removal.summary,
                });
            }
        }
    }
    let mut removals = BTreeMap::new();
    for (member, removal) in cascades.into_values().flatten() {
        // One that is itself missing from the files is shown as such.
        if removal.with.is_none() || !removals.contains_key(&member) {
            removals.insert(member, removal);
        }
    }
    Pruning {
        removals: removals.into_values().collect(),
        spared,
    }
}

fn is_marked(store: &Store, object: &Summary) -> bool {
    validation::prune_mark(&manifest(store, object)) == Some("disabled")
}

/// What people have written for the projects that `files` speak of, and the files leave out.
fn dropped(store: &Store, files: &[Value], bounds: &Bounds) -> Vec<std::sync::Arc<Summary>> {
    let project = |summary: &Summary| {
        let name = if summary.kind == Kind::Project {
            &summary.logical_name
        } else {
            &summary.lineage.project
        };
        (!name.is_empty()).then(|| {
            (
                summary.namespace.clone(),
                reader(store, summary).project_name(name),
            )
        })
    };
    let mut projects = BTreeSet::from_iter(
        files
            .iter()
            .filter_map(Summary::of_manifest)
            .filter_map(|found| project(&found)),
    );
    projects.retain(|(organization, project)| {
        bounds
            .organization
            .as_ref()
            .is_none_or(|only| only == organization)
            && bounds.project.as_ref().is_none_or(|only| {
                Reader::detached(store, organization).project_name(only) == *project
            })
    });
    let listed = BTreeSet::from_iter(files.iter().map(identity));
    let mut dropped = Vec::from_iter(Kind::ALL.iter().flat_map(|kind| store.summaries(*kind)));
    dropped.retain(|found| {
        !listed.contains(&key(found))
            && project(found).is_some_and(|project| projects.contains(&project))
            && is_written(found, &manifest(store, found))
            && !is_marked(store, found)
    });
    dropped
}

//! What a change may do only if the user names it: remove something from production, or give up data.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use api_types::{DeletionPolicy, Kind, ReleaseState, ResourceSpec, text};
use hierarchy::{Summary, View};
use kube_cache::{Reader, Store};
use plan::{Effective, Placement};
use serde_json::Value;

use crate::prune::Pruning;

/// What a person must allow before a change may go ahead.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Consent {
    /// The environments that are production or need approval, and from which something is removed.
    pub remove_from: BTreeSet<String>,
    /// The Resources, components and Releases whose data is deleted, or is left behind for an empty disk.
    pub drop_data: BTreeSet<String>,
}

fn volumes(view: &View, summary: &Summary, placement: &Placement) -> Vec<api_types::Volume> {
    if placement.release_state() == ReleaseState::Undeploy {
        return Vec::new();
    }
    Effective::of(view, summary, placement).application.volumes
}

impl Consent {
    /// What changing a Binding or a Deployment from `current` to `wanted` needs.
    pub(crate) fn for_change(
        view: &View,
        summary: &Summary,
        current: &Placement,
        wanted: &Placement,
    ) -> Self {
        let staying = volumes(view, summary, wanted);
        let is_deleted = |volume: &api_types::Volume| {
            volume.deletion_policy == Some(DeletionPolicy::Delete)
                && staying.iter().all(|other| other.name != volume.name)
        };
        let loses_data = volumes(view, summary, current).iter().any(is_deleted);
        Self {
            drop_data: loses_data
                .then(|| summary.lineage.component.clone())
                .into_iter()
                .collect(),
            ..Default::default()
        }
    }

    /// What a prune needs. `stored` is the state before the files, which add the Resources `added`.
    pub(crate) fn for_pruning(
        stored: &Store,
        pruning: &Pruning,
        added: &[api_types::Resource],
    ) -> Self {
        let mut consent = Self::default();
        let resource_with_data = |found: &Summary| {
            let resource =
                Reader::detached(stored, &found.namespace).get::<ResourceSpec>(&found.name);
            resource.filter(|resource| {
                found.kind == Kind::Resource && !resource.status.details.instances.is_empty()
            })
        };
        for found in pruning.removals.iter().map(|removal| &removal.summary) {
            let read = Reader::detached(stored, &found.namespace);
            let lineage = &found.lineage;
            if !lineage.environment.is_empty()
                && read.is_protected(&lineage.project, &lineage.environment)
            {
                consent
                    .remove_from
                    .insert(read.environment_name(&lineage.environment));
            }
            let placement = read
                .summary(found.kind, &found.name)
                .and_then(|found| Placement::of(&read, &found));
            if placement.is_some_and(|placement| !volumes(&read, found, &placement).is_empty()) {
                consent.drop_data.insert(lineage.component.clone());
            }
            consent.drop_data.extend(
                resource_with_data(found).map(|resource| resource.logical_name().to_owned()),
            );
        }
        // One that is renamed stays for now, but the next promotion would start on the new one's empty disk.
        for resource in pruning
            .spared
            .iter()
            .filter_map(|spared| resource_with_data(&spared.summary))
        {
            if added.iter().any(|new| {
                (&new.spec.owner, &new.spec.class_name)
                    == (&resource.spec.owner, &resource.spec.class_name)
            }) {
                consent.drop_data.insert(resource.logical_name().into());
            }
        }
        consent
    }

    /// Takes note of an object that goes from a plane.
    pub(crate) fn note_removed(&mut self, object: &Value) {
        if object["kind"] == "PersistentVolumeClaim"
            && validation::prune_mark(object) != Some("disabled")
        {
            let owners = [
                "resource-name",
                "component-name",
                "openchoreo.dev/release-name",
            ];
            let labels = &object["metadata"]["labels"];
            self.drop_data.extend(
                owners
                    .iter()
                    .map(|label| text(&labels[label]))
                    .find(|name| !name.is_empty())
                    .map(String::from),
            );
        }
    }

    /// Takes note that the user has named this data.
    pub fn give_up_data(&mut self, name: Option<&str>) {
        self.drop_data
            .retain(|needed| Some(needed.as_str()) != name);
    }

    /// What is needed and not `given`, as flags of the command line.
    pub fn lacking(&self, given: &Self) -> Vec<String> {
        let environments = self
            .remove_from
            .difference(&given.remove_from)
            .map(|name| format!("--remove-from {name}"));
        environments
            .chain(
                self.drop_data
                    .difference(&given.drop_data)
                    .map(|name| format!("--drop-data {name}")),
            )
            .collect()
    }

    /// Fails unless all that is needed is `given`.
    pub fn check(&self, given: &Self) -> Result<()> {
        let lacking = self.lacking(given);
        ensure!(
            lacking.is_empty(),
            "nothing was changed, since this removes something from production or gives up data; if that is meant, pass {}",
            lacking.join(" ")
        );
        Ok(())
    }
}

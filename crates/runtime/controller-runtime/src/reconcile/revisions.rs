//! Keeps each spec that became Ready, with the values that it ran with, as a ControllerRevision, for rollbacks.

use api_types::{
    Digests, KeptRevision, Problem, Running, Spec, labels, merge_patch, names, revision_of,
};
use hierarchy::{Groups, Pins, Summary};
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{
    Api,
    api::{DeleteParams, ListParams},
};
use kube_cache::Writer;
use plan::revisions::{self, Healthy};
use serde_json::json;

use crate::reconcile::Cx;

impl<S: Spec> Cx<S> {
    /// Removes from `spec.pinnedGroups` what holds no more, so that it can't come back with the group's old values.
    pub async fn drop_stale_pins(&self, pins: &Pins) -> Result<(), Problem> {
        let Summary {
            lineage,
            namespace,
            name,
            ..
        } = &*self.summary;
        if pins.is_empty() {
            return Ok(());
        }
        let holding = self.holding_pins(
            &lineage.project,
            &self.environment_name(&lineage.environment),
            pins,
        );
        let Some(stale) = merge_patch(&json!(pins), &json!(holding)) else {
            return Ok(());
        };
        let patch = json!({ "metadata": { "resourceVersion": self.object.metadata.resource_version }, "spec": { "pinnedGroups": stale } });
        self.write
            .merge(S::KIND, namespace, name, &patch, true)
            .await
    }

    /// The ControllerRevision of the object's spec. `changed` is the object whose edit led to it.
    fn revision(
        &self,
        number: i64,
        digest: &str,
        changed: &kube::api::ObjectMeta,
        groups: &Groups,
        images: &Digests,
    ) -> serde_json::Value {
        let object = &self.object;
        // A revision's data can't change, so a spec that follows a crash gets a name of its own.
        let unique = names::digest(&format!("{}{digest}", object.uid()), 8);
        let name = names::limited(100, &[object.name(), &number.to_string(), &unique]);
        let mut people = std::collections::BTreeMap::new();
        for key in [labels::CHANGED_BY, labels::APPROVED_BY] {
            if let Some(person) = labels::get(&changed.annotations, key) {
                people.insert(key.to_owned(), person.to_owned());
            }
        }
        let data = json!({ "spec": revision_of(&object.spec), "values": groups.values(), "digests": images, "format": api_types::FORMAT });
        json!(ControllerRevision {
            metadata: kube::api::ObjectMeta {
                name: Some(name),
                labels: Some(
                    [
                        (labels::REVISION_OF.into(), object.uid().into()),
                        (labels::REVISION.into(), number.to_string())
                    ]
                    .into()
                ),
                annotations: Some(people),
                owner_references: Some(vec![object.as_owner()]),
                ..Default::default()
            },
            revision: number,
            data: Some(k8s_openapi::apimachinery::pkg::runtime::RawExtension(data)),
        })
    }

    /// Notes that the version which is asked for is healthy with these digests, and keeps it as a revision.
    pub async fn enter_healthy(
        &mut self,
        groups: &Groups,
        digests: &Digests,
        limit: Option<i32>,
    ) -> Result<(), Problem>
    where
        S::Details: AsMut<Running>,
    {
        // The record changes only once the revision is stored, so that a failure is tried again from the start.
        let mut running = self.status.details.as_mut().clone();
        if let Some(healthy) =
            revisions::enter_healthy(&self.object.to_value(), &mut running, digests)
        {
            let kept = self
                .store_revision(&healthy, groups, running.revision.take(), limit)
                .await?;
            if let Some(version) = running.record.versions.last_mut() {
                version.revision = Some(kept.number);
            }
            running.revision = Some(kept);
        }
        *self.status.details.as_mut() = running;
        Ok(())
    }

    /// Takes a new record of versions, and stores it at once if a crash could otherwise lose something.
    pub async fn enter_record(
        &mut self,
        record: Option<api_types::VersionRecord>,
    ) -> Result<(), Problem>
    where
        S::Details: AsMut<Running>,
    {
        let Some(record) = record else { return Ok(()) };
        let is_urgent = plan::versions::is_urgent(&self.stored.details.as_mut().record, &record);
        self.status.details.as_mut().record = record;
        if is_urgent {
            self.checkpoint().await
        } else {
            Ok(())
        }
    }

    /// Stores the spec unless it is the `last` one stored, and drops those beyond `limit`. Gives the newest.
    /// A change of the groups' values alone is a revision too.
    async fn store_revision(
        &self,
        served: &Healthy,
        groups: &Groups,
        last: Option<KeptRevision>,
        limit: Option<i32>,
    ) -> Result<KeptRevision, Problem> {
        let object = &self.object;
        let limit = i64::from(limit.unwrap_or(10).max(0));
        let of_spec = &served.digest;
        let of_values = groups.digest.as_deref().unwrap_or_default();
        let digest = format!("{of_spec}{of_values}");
        // In format 2, the hash was of the operating settings too.
        let former = format!("{}{of_values}", api_types::revision_digest(&object.spec));
        let has_new_values = last
            .as_ref()
            .is_some_and(|last| last.digest != digest && last.digest.starts_with(of_spec));
        let changed = match groups.latest() {
            Some(group) if has_new_values => &group.metadata,
            _ => &object.metadata,
        };
        let number = match last {
            Some(last) if !served.is_new && [&digest, &former].contains(&&last.digest) => {
                return Ok(KeptRevision { digest, ..last });
            }
            last => last.map_or(1, |last| last.number + 1),
        };
        let api = Api::<ControllerRevision>::namespaced(self.write.client.clone(), object.org());
        if limit > 0 {
            let revision = self.revision(number, &digest, changed, groups, &served.images);
            let name = api_types::text(&revision["metadata"]["name"]);
            let params = self.write.patch_params().force();
            Writer::call(
                "keep a revision",
                api.patch(name, &params, &crate::applying(&revision)),
            )
            .await?;
        }
        if number > 1 {
            let old = format!(
                "{}={},{}<{}",
                labels::REVISION_OF,
                object.uid(),
                labels::REVISION,
                (number - limit + 1).max(0)
            );
            Writer::call(
                "drop old revisions",
                api.delete_collection(
                    &DeleteParams::default(),
                    &ListParams::default().labels(&old),
                ),
            )
            .await?;
        }
        Ok(KeptRevision {
            number,
            digest,
            since: Some(api_types::now()),
        })
    }
}

/// The stored revisions of a Binding or a Deployment, the oldest first.
pub async fn revisions_of(
    write: &Writer,
    placement: &plan::Placement,
) -> Result<Vec<revisions::Revision>, Problem> {
    let metadata = placement.metadata();
    let api = Api::<ControllerRevision>::namespaced(
        write.client.clone(),
        metadata.namespace.as_deref().unwrap_or_default(),
    );
    let own = ListParams::default().labels(&revisions::selector(
        metadata.uid.as_deref().unwrap_or_default(),
    ));
    let stored = Writer::call("list the revisions", api.list(&own)).await?;
    Ok(revisions::Revision::read_all(placement, stored))
}

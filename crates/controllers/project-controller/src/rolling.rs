//! Rolls the pods that use a project's Secret when its values change.
//!
//! The project's inventory remembers what each copy was last rolled for, so a crash rolls late and never twice, and a
//! Secret that has never changed leaves no mark on any pod.

use std::{collections::BTreeMap, time::Duration};

use api_types::{Inventory, PlaneRef, Problem, ProjectSpec, Reason, ResourceRecord, names};
use apply_engine::{Cluster, Engine};
use controller_runtime::{Cx, ProjectSecret, watch};
use k8s_openapi::{
    ByteString,
    api::{
        apps::v1::{DaemonSet, Deployment, StatefulSet},
        core::v1::Secret,
    },
    jiff::Timestamp,
};
use kube::{
    Api, ResourceExt,
    api::{ListParams, Patch},
};
use serde_json::json;

/// A copy that is older than this was not made by the reconcile that first records it.
const JUST_MADE: Duration = Duration::from_secs(60);

/// A Secret in one of the project's namespaces. It has no `Debug`, so that it can't reach a log.
pub struct SecretCopy {
    plane: PlaneRef,
    namespace: String,
    name: String,
    data: BTreeMap<String, ByteString>,
    /// Salted with the Secret's UID, so that nobody who can't read it can test a guess.
    token: String,
    is_new: bool,
}

fn is_of(record: &ResourceRecord, namespace: &str, name: &str) -> bool {
    record.kind == "Secret" && record.namespace == namespace && record.name == name
}

impl SecretCopy {
    /// `inventory` is that from before the copy is applied.
    pub fn of(
        inventory: &Inventory,
        plane: &PlaneRef,
        namespace: &str,
        secret: &ProjectSecret,
    ) -> Self {
        let mut records = inventory
            .planes()
            .filter(|(other, _)| *other == plane)
            .flat_map(|(_, records)| records);
        Self {
            plane: plane.clone(),
            namespace: namespace.into(),
            name: secret.name.clone(),
            data: secret.data.clone(),
            token: names::digest(&json!([secret.first_uid, secret.data]).to_string(), 16),
            is_new: !records.any(|record| is_of(record, namespace, &secret.name)),
        }
    }

    fn record<'a>(&self, inventory: &'a mut Inventory) -> Option<&'a mut ResourceRecord> {
        let records = if inventory.plane.as_ref() == Some(&self.plane) {
            &mut inventory.resources
        } else {
            &mut inventory
                .other_planes
                .iter_mut()
                .find(|other| other.plane == self.plane)?
                .resources
        };
        records
            .iter_mut()
            .find(|record| is_of(record, &self.namespace, &self.name))
    }

    /// Replaces the pods that use a Secret whose values have changed since the last call.
    pub async fn roll_if_changed(
        &self,
        engine: &Engine,
        cx: &mut Cx<ProjectSpec>,
    ) -> Result<(), Problem> {
        let Some(record) = self
            .record(&mut cx.status.details)
            .filter(|record| record.uid.is_some())
        else {
            return Ok(());
        };
        let last = record.rolled_for.clone();
        if last.as_ref() == Some(&self.token) {
            return Ok(());
        }
        // One that is new may take the place of one that was deleted while its pods ran on.
        if last.is_some() || self.is_new {
            let cluster = engine.open(cx, &self.plane).await?;
            let secrets = Api::<Secret>::namespaced(cluster.client().clone(), &self.namespace);
            let stored = cluster
                .ask("read a Secret", secrets.get(&self.name))
                .await?;
            if stored.data.as_ref().unwrap_or(&BTreeMap::new()) != &self.data {
                return Ok(());
            }
            // A copy that is older than the Project was made by a control plane that has been restored since.
            let made = stored.creation_timestamp();
            let is_just_made = made >= cx.object().metadata.creation_timestamp
                && made.is_some_and(|made| made.0 + JUST_MADE > Timestamp::now());
            if last.is_some() || is_just_made {
                self.roll(&cluster, cx, last.is_some()).await?;
            }
        }
        if let Some(record) = self.record(&mut cx.status.details) {
            record.rolled_for = Some(self.token.clone());
        }
        Ok(())
    }

    /// Unless it `has_changed`, what does not run yet starts with it by itself.
    async fn roll(
        &self,
        cluster: &Cluster,
        cx: &Cx<ProjectSpec>,
        has_changed: bool,
    ) -> Result<(), Problem> {
        let mark = format!("secrets.pavane.dev/{}", names::as_dns_label(&self.name));
        let patch = Patch::Merge(
            json!({ "spec": { "template": { "metadata": { "annotations": { mark: self.token } } } } }),
        );
        for kind in [
            watch::resource::<Deployment>(),
            watch::resource::<StatefulSet>(),
            watch::resource::<DaemonSet>(),
        ] {
            let api = watch::api(cluster.client(), &kind, &self.namespace);
            for workload in cluster
                .ask("list workloads", api.list(&ListParams::default()))
                .await?
            {
                let mut pod = workload.data["spec"]["template"]["spec"].clone();
                // A running pod does not use its pull Secret.
                pod["imagePullSecrets"].take();
                let status = &workload.data["status"];
                let runs = status["readyReplicas"]
                    .as_i64()
                    .or(status["numberReady"].as_i64())
                    > Some(0);
                let is_ours = workload
                    .labels()
                    .contains_key(api_types::labels::MANAGED_BY);
                if is_ours
                    && (has_changed || runs)
                    && validation::secrets_named(&pod).contains(self.name.as_str())
                {
                    let name = workload.name_any();
                    cluster
                        .ask(
                            "roll a workload",
                            api.patch(&name, &cx.write.patch_params(), &patch),
                        )
                        .await?;
                    let message = format!(
                        "{} {}/{name} is rolled, since Secret {} changed",
                        kind.kind, self.namespace, self.name
                    );
                    cx.event(false, Reason::SecretChanged, &message);
                }
            }
        }
        Ok(())
    }
}

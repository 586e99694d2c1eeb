//! Registering a cluster as a plane, for the first time or again.

use anyhow::Result;
use api_types::merge_patch;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, MANAGER, refused},
    manifests::identity,
};

/// Creates `plane` with `settings` laid over its spec. One that exists gets only its `kubernetesCluster` and `settings`.
pub async fn save(control: &Cluster, mut plane: Value, settings: Value) -> Result<()> {
    let [_, namespace, name] = identity(&plane);
    let api = control.api_for(&plane).await?;
    let Some(stored) = api.get_opt(&name).await.map_err(refused)? else {
        render::overlay(&mut plane["spec"], settings);
        return control.apply_patiently(&plane, false).await.map(drop);
    };
    // An apply would drop the other fields that pavane apply has set, since the two are one field manager.
    let mut spec = stored.data["spec"].clone();
    spec["kubernetesCluster"] = plane["spec"]["kubernetesCluster"].take();
    render::overlay(&mut spec, settings);
    let Some(change) = merge_patch(&stored.data["spec"], &spec) else {
        return Ok(());
    };
    let params = PatchParams {
        field_manager: Some(MANAGER.into()),
        ..Default::default()
    };
    let patch = Patch::Merge(json!({ "spec": change }));
    let request = || async {
        api.patch(&name, &params, &patch)
            .await
            .map(drop)
            .map_err(refused)
    };
    control.patiently(&namespace, false, request).await
}

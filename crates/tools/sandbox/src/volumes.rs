//! The default storage class: a folder for each claim, which goes when the claim does. Its size is not enforced.

use std::{os::unix::fs::PermissionsExt, path::Path};

use anyhow::Result;
use k8s_openapi::api::{
    core::v1::{PersistentVolume, PersistentVolumeClaim},
    storage::v1::StorageClass,
};
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
};
use kube_cache::watch::{api, resource};
use serde_json::{Value, json};

use crate::play::{each, status_patch};

const CLASS: &str = "local";
const PROVISIONER: &str = "pavane.dev/local-folder";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
pub(crate) const FOLDERS: &str = "/var/lib/volumes";

/// Makes and removes volumes, for as long as it is polled.
pub async fn serve(client: Client) {
    let claims = each(
        client.clone(),
        resource::<PersistentVolumeClaim>(),
        |api, claim| async move {
            provision(
                &api.into_client(),
                &serde_json::from_value(claim).map_err(kube::Error::SerdeError)?,
            )
            .await
            .map_err(again)
        },
    );
    let volumes = each(
        client,
        resource::<PersistentVolume>(),
        |api, volume| async move {
            reclaim(
                &api.into_client(),
                &serde_json::from_value(volume).map_err(kube::Error::SerdeError)?,
            )
            .await
            .map_err(again)
        },
    );
    futures::join!(claims, volumes);
}

/// Any other failure is tried again.
fn again(error: anyhow::Error) -> kube::Error {
    error
        .downcast()
        .unwrap_or_else(|other| kube::Error::Service(other.into()))
}

/// Makes it the cluster's default class.
pub async fn install_class(client: &Client) -> Result<()> {
    let class = json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": { "name": CLASS, "annotations": { "storageclass.kubernetes.io/is-default-class": "true" } },
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": true,
    });
    Api::<StorageClass>::all(client.clone())
        .patch(
            CLASS,
            &PatchParams::apply(PROVISIONER),
            &Patch::Apply(class),
        )
        .await?;
    Ok(())
}

/// Says that a claim has a volume of the size that it asks for.
async fn report_bound(api: &Api<DynamicObject>, claim: &Value) -> kube::Result<()> {
    let size = &claim["spec"]["resources"]["requests"];
    if claim["status"]["capacity"] != *size {
        let status = json!({ "phase": "Bound", "capacity": size, "accessModes": claim["spec"]["accessModes"] });
        api.patch_status(
            api_types::text(&claim["metadata"]["name"]),
            &PatchParams::default(),
            &status_patch(claim, status),
        )
        .await?;
    }
    Ok(())
}

/// For the simulator, where a claim of this class is bound to nothing.
pub async fn play(api: Api<DynamicObject>, claim: Value) -> kube::Result<()> {
    if claim["spec"]["storageClassName"] == CLASS {
        report_bound(&api, &claim).await
    } else {
        Ok(())
    }
}

async fn provision(client: &Client, claim: &PersistentVolumeClaim) -> Result<()> {
    let is_ours = claim
        .annotations()
        .get("volume.kubernetes.io/storage-provisioner")
        .is_some_and(|name| name == PROVISIONER);
    if !is_ours {
        return Ok(());
    }
    let Some(spec) = claim.spec.as_ref() else {
        return Ok(());
    };
    if spec.volume_name.is_some() {
        let is_bound = claim
            .status
            .as_ref()
            .is_some_and(|status| status.phase.as_deref() == Some("Bound"));
        let api = api(
            client,
            &resource::<PersistentVolumeClaim>(),
            &claim.namespace().unwrap_or_default(),
        );
        return if is_bound {
            Ok(report_bound(&api, &json!(claim)).await?)
        } else {
            Ok(())
        };
    }
    let name = format!("pvc-{}", claim.uid().unwrap_or_default());
    let folder = Path::new(FOLDERS).join(&name);
    std::fs::create_dir_all(&folder)?;
    // The kubelet applies no fsGroup to a folder of the node.
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o777))?;
    let volume = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": { "name": name, "annotations": { PROVISIONED_BY: PROVISIONER } },
        "spec": {
            "accessModes": spec.access_modes,
            "capacity": spec.resources.as_ref().map(|resources| &resources.requests),
            "claimRef": { "namespace": claim.namespace(), "name": claim.name_any(), "uid": claim.uid() },
            "hostPath": { "path": folder },
            "persistentVolumeReclaimPolicy": "Delete",
            "storageClassName": spec.storage_class_name,
        },
    });
    let volumes = Api::<PersistentVolume>::all(client.clone());
    volumes
        .patch(
            &name,
            &PatchParams::apply(PROVISIONER),
            &Patch::Apply(volume),
        )
        .await?;
    Ok(())
}

async fn reclaim(client: &Client, volume: &PersistentVolume) -> Result<()> {
    let is_ours = volume
        .annotations()
        .get(PROVISIONED_BY)
        .is_some_and(|name| name == PROVISIONER);
    let policy = volume
        .spec
        .as_ref()
        .and_then(|spec| spec.persistent_volume_reclaim_policy.as_deref());
    let phase = volume
        .status
        .as_ref()
        .and_then(|status| status.phase.as_deref());
    let folder = Path::new(FOLDERS).join(volume.name_any());
    if is_ours
        && policy == Some("Delete")
        && phase == Some("Released")
        && volume.metadata.deletion_timestamp.is_none()
    {
        if folder.exists() {
            std::fs::remove_dir_all(folder)?;
        }
        Api::<PersistentVolume>::all(client.clone())
            .delete(&volume.name_any(), &Default::default())
            .await?;
    }
    Ok(())
}

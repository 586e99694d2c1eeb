//! The organization `default`, with this cluster as its data and build plane.

use std::time::Duration;

use anyhow::{Context, Result};
use api_types::{Credential, DEFAULT, Kind, KubernetesCluster};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, api::Patch, runtime::wait::await_condition};
use serde_json::{Value, json};

use super::{
    releases::{self, Release, layered},
    wishes::{BUILD_PLANE, DATA_PLANE, Wishes},
};
use crate::{
    cluster::{Cluster, OWN_SERVER, refused},
    defaults,
};

/// The name of the broker's account for this cluster, of its binding, and of both Secrets with its token.
const ACCOUNT: &str = "pavane-own-plane";

/// The account is not in the organization's namespace, where whoever may make a Secret could get its token.
pub fn account(namespace: &str) -> [Value; 3] {
    let metadata = json!({ "name": ACCOUNT, "namespace": namespace });
    let annotations = json!({ "kubernetes.io/service-account.name": ACCOUNT });
    [
        json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "automountServiceAccountToken": false }),
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": { "name": ACCOUNT },
            "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin" },
            "subjects": [{ "kind": "ServiceAccount", "name": ACCOUNT, "namespace": namespace }],
        }),
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": ACCOUNT, "namespace": namespace, "annotations": annotations },
            "type": "kubernetes.io/service-account-token",
        }),
    ]
}

/// Makes the account, and copies its token to the organization.
pub async fn store_credential(cluster: &Cluster, namespace: &str) -> Result<()> {
    for object in account(namespace) {
        cluster.apply_patiently(&object, false).await?;
    }
    let secrets = Api::<Secret>::namespaced(cluster.client.clone(), namespace);
    let has_token = |secret: Option<&Secret>| {
        secret
            .and_then(|secret| secret.data.as_ref())
            .is_some_and(|data| data.contains_key("token"))
    };
    let filled = tokio::time::timeout(
        Duration::from_secs(60),
        await_condition(secrets, ACCOUNT, has_token),
    )
    .await;
    let data = json!(filled.context("the cluster puts no token into a ServiceAccount's Secret")??)
        ["data"]
        .take();
    let copy = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": { "name": ACCOUNT, "namespace": DEFAULT },
        "data": { "token": data["token"], "ca.crt": data["ca.crt"] },
    });
    cluster.apply_patiently(&copy, false).await.map(drop)
}

/// The BuildPlane, then the DataPlane. `values` are those of the chart `data-plane`.
pub fn planes(wishes: &Wishes, values: &Value) -> [Value; 2] {
    let stored = || Credential {
        secret_ref: Some(ACCOUNT.into()),
        value: None,
    };
    let mut own = KubernetesCluster {
        server: OWN_SERVER.into(),
        ..Default::default()
    };
    own.tls.ca = stored();
    own.auth.bearer_token = Some(stored());
    let registry = json!({ "registry": { "prefix": wishes.registry } });
    let mut gateway = json!({ "gateway": releases::gateway_spec(wishes, values) });
    if values["prometheus"]["enabled"] == true {
        gateway["prometheus"] =
            crate::charts::prometheus_in(api_types::text(&gateway["gateway"]["namespace"]));
    }
    [
        (true, BUILD_PLANE, Value::Null),
        (false, DATA_PLANE, gateway),
    ]
    .map(|(is_for_builds, key, gateway)| {
        let mut plane = defaults::plane(DEFAULT, DEFAULT, is_for_builds, &own);
        plane["spec"] = layered([
            plane["spec"].take(),
            registry.clone(),
            gateway,
            wishes.values.under(key),
        ]);
        plane
    })
}

/// A first installation gets the defaults and the planes. A later one gets nothing back that somebody has deleted.
pub async fn settle(
    cluster: &Cluster,
    wishes: &Wishes,
    releases: &[Release],
    namespace: &str,
    has_planes: bool,
) -> Result<()> {
    for manifest in defaults::of(DEFAULT) {
        defaults::keep(cluster, &manifest, !has_planes).await?;
    }
    if !has_planes {
        store_credential(cluster, namespace).await?;
        for plane in planes(
            wishes,
            releases::of_the_plane(releases).unwrap_or(&Value::Null),
        ) {
            cluster.apply_patiently(&plane, false).await?;
        }
        return Ok(());
    }
    for (kind, key) in [
        (Kind::BuildPlane, BUILD_PLANE),
        (Kind::DataPlane, DATA_PLANE),
    ] {
        let api = cluster.api(kind);
        let Some(stored) = api.get_opt(DEFAULT).await.map_err(refused)? else {
            continue;
        };
        // pavane uninstall has deleted the account.
        if stored.data["spec"]["kubernetesCluster"]["auth"]["bearerToken"]["secretRef"] == ACCOUNT {
            store_credential(cluster, namespace).await?;
        }
        if let Some(spec) = wishes.values.0.get(key) {
            let patch = Patch::Merge(json!({ "spec": spec }));
            api.patch(DEFAULT, &Default::default(), &patch)
                .await
                .map_err(refused)
                .context(key)?;
        }
    }
    Ok(())
}

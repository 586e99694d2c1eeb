//! Stands in for a cloud's balancer: gives each Service of type LoadBalancer an address, which kube-proxy then serves.

use k8s_openapi::api::core::v1::Service;
use kube::{Client, api::PatchParams};
use kube_cache::watch::resource;
use serde_json::json;

use super::BALANCER_ADDRESS;
use crate::play::{each, status_patch};

/// Does so for as long as it is polled. All get the same address, so two can't have the same port.
pub async fn serve(client: Client) {
    each(client, resource::<Service>(), |api, service| async move {
        let has_none = service["status"]["loadBalancer"]["ingress"].is_null();
        if service["spec"]["type"] == "LoadBalancer" && has_none {
            let status = json!({ "loadBalancer": { "ingress": [{ "ip": BALANCER_ADDRESS }] } });
            let name = api_types::text(&service["metadata"]["name"]);
            api.patch_status(
                name,
                &PatchParams::default(),
                &status_patch(&service, status),
            )
            .await?;
        }
        Ok(())
    })
    .await;
}

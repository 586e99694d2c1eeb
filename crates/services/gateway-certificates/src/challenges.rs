//! Answers an HTTP-01 challenge, through a route that exists only for as long as that takes.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::Path, http::StatusCode, routing::get};
use kube::{
    Client,
    api::{ApiResource, GroupVersionKind},
};
use kube_cache::watch;
use parking_lot::Mutex;
use serde_json::json;
use service_runtime::web;

use crate::{
    NAME,
    certificate::{Certificate, apply},
};

const PATH: &str = "/.well-known/acme-challenge";
const ROUTE: &str = "acme-challenge";
/// How long a gateway may take to serve a new route.
const PROPAGATION: Duration = Duration::from_secs(15);
/// By how much one of a gateway's replicas may lag behind another.
const LAG: Duration = Duration::from_secs(3);

/// A kind of Gateway API.
pub fn gateway_api(kind: &str) -> ApiResource {
    let plural = format!("{}s", kind.to_lowercase());
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk("gateway.networking.k8s.io", "v1", kind),
        &plural,
    )
}

/// One challenge at a time.
pub struct Challenges {
    client: Client,
    web: web::Client,
    /// Its token, and the answer.
    open: Arc<Mutex<Option<(String, String)>>>,
}

impl Challenges {
    /// With none open.
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            web: web::Client::new(Duration::from_secs(2)),
            open: Arc::default(),
        }
    }

    /// Serves the answer.
    pub fn router(&self) -> Router {
        let open = self.open.clone();
        let answer = async move |Path(asked): Path<String>| match &*open.lock() {
            Some((token, answer)) if *token == asked => Ok(answer.clone()),
            _ => Err(StatusCode::NOT_FOUND),
        };
        Router::new().route(&format!("{PATH}/{{token}}"), get(answer))
    }

    /// Returns once the answer is served at the certificate's host. Not every cluster reaches its own balancer, so
    /// it also returns when the gateway has had time enough.
    pub async fn open(
        &self,
        certificate: &Certificate,
        token: &str,
        answer: &str,
    ) -> kube::Result<()> {
        *self.open.lock() = Some((token.into(), answer.into()));
        let host = &certificate.spec.host;
        let resource = gateway_api("HTTPRoute");
        let parent = json!({ "namespace": &*certificate.name.namespace, "name": certificate.spec.gateway, "sectionName": "http" });
        let rule = json!({
            "matches": [{ "path": { "type": "PathPrefix", "value": PATH } }],
            "backendRefs": [{ "name": NAME, "port": 80 }],
        });
        let route = json!({
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "metadata": { "name": ROUTE, "namespace": self.client.default_namespace() },
            "spec": { "parentRefs": [parent], "hostnames": [host], "rules": [rule] },
        });
        apply(&self.client, &resource, &route).await?;
        let url = format!("http://{host}{PATH}/{token}");
        let is_served = async || {
            self.web
                .get(&url)
                .await
                .is_ok_and(|found| found.body == answer.as_bytes())
        };
        let served = async {
            while !is_served().await {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        let _ = tokio::time::timeout(PROPAGATION, served).await;
        tokio::time::sleep(LAG).await;
        Ok(())
    }

    /// Stops answering. A route that can't be deleted leads to nothing, and the next challenge takes it over.
    pub async fn close(&self) {
        if self.open.lock().take().is_some() {
            let routes = watch::api(
                &self.client,
                &gateway_api("HTTPRoute"),
                self.client.default_namespace(),
            );
            let _ = routes.delete(ROUTE, &Default::default()).await;
        }
    }
}

//! One replica judges all requests of a policy that has a rate limit, so that the limit holds for all of them together.

use std::{net::SocketAddr, time::Duration};

use api_types::{Name, names::digest};
use axum::{
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::{
    Api, Client,
    runtime::{WatchStreamExt, reflector, watcher},
};
use service_runtime::web;

/// The end of the path at which a replica judges by itself.
pub const HERE: &str = "here";
const TIMEOUT: Duration = Duration::from_secs(1);

/// The replicas behind this one's Service.
pub struct Replicas {
    own: SocketAddr,
    slices: reflector::Store<EndpointSlice>,
    web: web::Client,
}

impl Replicas {
    /// Starts to watch them. They all listen on the port of `own`.
    pub fn watch(client: &Client, own: SocketAddr) -> Self {
        let (slices, writer) = reflector::store();
        let selected = watcher::Config::default()
            .labels(&format!("kubernetes.io/service-name={}", crate::NAME));
        let events = watcher(Api::default_namespaced(client.clone()), selected)
            .default_backoff()
            .reflect(writer);
        tokio::spawn(events.for_each(async |event| {
            if let Err(error) = event {
                tracing::warn!("can't watch the other replicas: {error}");
            }
        }));
        Self {
            own,
            slices,
            web: web::Client::new(TIMEOUT).without_proxy(),
        }
    }

    /// By rendezvous hashing, so that a replica which comes or goes moves only its own policies.
    fn owner(&self, policy: &Name) -> Option<SocketAddr> {
        let slices = self.slices.state();
        let endpoints = slices.iter().flat_map(|slice| &slice.endpoints);
        endpoints
            .filter(|endpoint| {
                endpoint
                    .conditions
                    .as_ref()
                    .is_none_or(|state| state.ready != Some(false))
            })
            .filter_map(|endpoint| {
                Some(SocketAddr::new(
                    endpoint.addresses.first()?.parse().ok()?,
                    self.own.port(),
                ))
            })
            .max_by_key(|address| digest(&format!("{policy} {address}"), 16))
    }

    /// The verdict of the replica that owns the policy. `None` if that is this one, or gives none.
    pub async fn ask_owner(&self, policy: &Name, headers: &HeaderMap) -> Option<Response> {
        let owner = self.owner(policy).filter(|owner| *owner != self.own)?;
        let url = format!("http://{owner}/{}/{}/{HERE}", policy.namespace, policy.name);
        let mut headers = headers.clone();
        headers.remove(header::CONTENT_LENGTH);
        let answer = self
            .web
            .send(web::Method::GET, &url, |request| request.headers(headers))
            .await
            .ok()?;
        // One of an earlier version does not know the path.
        matches!(answer.status.as_u16(), 200 | 401 | 403 | 429)
            .then(|| (answer.status, answer.headers, answer.body).into_response())
    }
}

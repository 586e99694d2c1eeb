//! The questions that Traefik asks, and the probes.

use std::sync::Arc;

use api_types::Name;
use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    routing::get,
};

use crate::{
    policies::Policies,
    request::{Refusal, Request},
};

/// The routes of the checks and the probes.
pub fn router(policies: Arc<Policies>) -> Router {
    let ready = async |State(policies): State<Arc<Policies>>| {
        if policies.is_listed() {
            StatusCode::OK
        } else {
            StatusCode::SERVICE_UNAVAILABLE
        }
    };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/{namespace}/{name}", get(judge))
        .with_state(policies)
}

async fn judge(
    State(policies): State<Arc<Policies>>,
    Path((namespace, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<HeaderMap, Refusal> {
    let policy = policies
        .get(&Name::new(&namespace, &name))
        .ok_or(Refusal::Unable)?;
    policy
        .guard
        .as_ref()
        .map_err(|_| Refusal::Unable)?
        .judge(&Request::forwarded(&headers)?)
        .await
}

//! The questions that Traefik asks, and the probes.

use std::sync::Arc;

use api_types::Name;
use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::get,
};

use crate::{
    policies::Policies,
    replicas::{HERE, Replicas},
    request::{Refusal, Request},
};

/// The routes of the checks and the probes.
pub fn router(policies: Arc<Policies>, replicas: Option<Arc<Replicas>>) -> Router {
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
        .route(
            "/{namespace}/{name}",
            get(move |policies, path, headers| judge(replicas, policies, path, headers)),
        )
        .route(
            &format!("/{{namespace}}/{{name}}/{HERE}"),
            get(|policies, path, headers| judge(None, policies, path, headers)),
        )
        .with_state(policies)
}

async fn judge(
    replicas: Option<Arc<Replicas>>,
    State(policies): State<Arc<Policies>>,
    Path((namespace, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let name = Name::new(&namespace, &name);
    let policy = policies.get(&name).ok_or(Refusal::Unable)?;
    let guard = policy.guard.as_ref().map_err(|_| Refusal::Unable)?;
    if let Some(replicas) = replicas
        && guard.counts()
        && let Some(verdict) = replicas.ask_owner(&name, &headers).await
    {
        return Ok(verdict);
    }
    Ok(guard
        .judge(&Request::forwarded(&headers)?)
        .await?
        .into_response())
}

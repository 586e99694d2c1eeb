//! Kubernetes' own API, for a command line that has only a token of ours.

mod control;
mod forward;
mod kept_data;
mod planes;
mod runs;
mod visit;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::Request,
    response::{IntoResponse, Response},
    routing::any,
};
use forward::{forward, rewrite_lines};
use serde_json::json;

use crate::{Failure, identity, principal::Principal, server::Server};

/// Below this, the control plane answers.
pub const CONTROL_PATH: &str = "/clusters/control";

/// Below this, the organization's plane with that address answers.
pub fn plane_path(organization: &str, address: &str) -> String {
    format!("/clusters/planes/{organization}/{}", hex::encode(address))
}

/// The routes of the proxy.
pub fn routes() -> Router<Arc<Server>> {
    let serve = async |axum::extract::State(server), request: Request| {
        let answer = async {
            // No cookie counts here: a GET can run a command.
            let principal = Principal::with(
                &server,
                identity::bearer(request.headers()).unwrap_or_default(),
            )
            .await?;
            if request.headers().contains_key("impersonate-user") {
                return Err(Failure::forbidden("a login can't act as somebody else"));
            }
            let path = request.uri().path().to_owned();
            let is_plain = |part: &str| !["", ".", ".."].contains(&part) && !part.contains('%');
            match &Vec::from_iter(path.split('/').skip(2))[..] {
                parts if !parts.iter().copied().all(is_plain) => {
                    Err(Failure::invalid("path", "it is not in its plain form"))
                }
                ["control", rest @ ..] => control::answer(&principal, rest, request).await,
                ["planes", organization, address, rest @ ..] => {
                    planes::answer(&principal, organization, address, rest, request).await
                }
                _ => Err(Failure::unknown("cluster", "there is no such cluster")),
            }
        };
        answer.await.unwrap_or_else(as_status)
    };
    Router::new().route("/clusters/{*path}", any(serve))
}

/// As a Kubernetes client expects an error.
fn as_status(Failure { status, error, .. }: Failure) -> Response {
    let reason = status
        .canonical_reason()
        .unwrap_or_default()
        .replace(' ', "");
    let body = json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": status.as_u16(), "reason": reason, "message": error });
    (status, Json(body)).into_response()
}

//! The routes, and what holds for every answer.

use std::{collections::HashMap, sync::Arc};

use api_types::PlaneRef;
use axum::{
    Json, Router,
    body::{Body, Bytes},
    http::{HeaderName, HeaderValue, StatusCode, header},
    middleware::map_response,
    response::Response,
    routing::{any, get},
};
use dataplane_client::Connection;
use operations::ControlPlane;
use parking_lot::Mutex;

use crate::{Failure, Options, console, oidc::Provider, proxy, rest, stream};

const MOST_BYTES: usize = 2 << 20;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Server {
    pub options: Options,
    /// Every organization, with this service's own client.
    pub all: ControlPlane,
    /// A client for the control plane that has no credential, for callers whose own token is sent on.
    pub anonymous: kube::Client,
    pub provider: Option<Provider>,
    pub planes: Mutex<HashMap<PlaneRef, Arc<Connection>>>,
}

pub fn router(server: Arc<Server>) -> Router {
    Router::new()
        .route("/health", get("OK"))
        .route("/ready", get("Ready"))
        .route("/api/v1/openapi.json", get(Json(rest::openapi::document())))
        .route(
            &format!("{}{}", rest::ROOT, stream::PATH),
            get(stream::changes),
        )
        .route(
            "/api/{*rest}",
            any(Failure::new(
                StatusCode::NOT_FOUND,
                "NOT_FOUND",
                "there is no such route",
            )),
        )
        .merge(rest::http::routes())
        .method_not_allowed_fallback(Failure::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "METHOD_NOT_ALLOWED",
            "the route lacks that method",
        ))
        .merge(proxy::routes())
        .merge(console::routes())
        .layer(map_response(async |mut response: Response| {
            response
                .headers_mut()
                .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
            response
        }))
        .with_state(server)
}

pub async fn read_body(body: Body) -> Result<Bytes, Failure> {
    let too_large = |_| {
        Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "BODY_TOO_LARGE",
            "the body is past 2 MiB, or broke off",
        )
    };
    axum::body::to_bytes(body, MOST_BYTES)
        .await
        .map_err(too_large)
}

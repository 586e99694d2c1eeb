//! The routes, and what holds for every answer.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderName, HeaderValue, StatusCode, header},
    middleware::map_response,
    response::Response,
    routing::{any, get},
};

use crate::{Failure, console, proxy, rest, server::Server, stream};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Every route of the server.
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
            &format!("{}{}", rest::ROOT, rest::stored_logs::stream_path()),
            get(rest::stored_logs::follow),
        )
        .route(
            &format!("{}{}", rest::ROOT, crate::mcp::PATH),
            any(crate::mcp::over_http),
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
        .merge(rest::dumps::routes())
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

//! When each certificate expires.

use std::sync::LazyLock;

use axum::{http::header::CONTENT_TYPE, response::IntoResponse};
use jiff::Timestamp;
use prometheus_client::{
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};

static EXPIRY: LazyLock<Family<[(&str, String); 1], Gauge>> = LazyLock::new(Family::default);

/// Replaces all series. A host that has no certificate yet has none.
pub fn set(expiries: impl Iterator<Item = (String, Timestamp)>) {
    EXPIRY.clear();
    // An object's host is text that nobody else has checked.
    for (host, time) in expiries.filter(|(host, _)| api_types::names::is_subdomain(host)) {
        EXPIRY
            .get_or_create(&[("host", host)])
            .set(time.as_second());
    }
}

/// Answers `/metrics`.
pub async fn serve() -> impl IntoResponse {
    let mut registry = Registry::with_prefix("pavane");
    let help = "When a host's certificate expires";
    registry.register("certificate_expiry_timestamp_seconds", help, EXPIRY.clone());
    let mut text = String::new();
    // Writing to a string can't fail.
    let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(CONTENT_TYPE, format)], text)
}

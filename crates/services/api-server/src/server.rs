//! What all requests share.

use std::sync::Arc;

use axum::{
    body::{Body, Bytes},
    http::StatusCode,
};
use controller_runtime::Trail;
use dataplane_client::Connections;
use operations::ControlPlane;

use crate::{Failure, Options, oidc::Provider, sessions::Sessions};

pub const MOST_BYTES: usize = 2 << 20;

pub struct Server {
    pub options: Options,
    /// Every organization, with this service's own client.
    pub all: ControlPlane,
    /// A client for the control plane that has no credential, for callers whose own token is sent on.
    pub anonymous: kube::Client,
    pub provider: Option<Arc<Provider>>,
    pub sessions: Sessions,
    pub planes: Connections,
    pub trail: Trail,
}

/// A request's whole body, of up to 2 MiB.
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

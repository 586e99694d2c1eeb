//! What all requests share.

use std::{collections::HashMap, sync::Arc};

use api_types::PlaneRef;
use axum::{
    body::{Body, Bytes},
    http::StatusCode,
};
use dataplane_client::Connection;
use operations::ControlPlane;
use parking_lot::Mutex;

use crate::{Failure, Options, oidc::Provider, sessions::Sessions};

const MOST_BYTES: usize = 2 << 20;

pub struct Server {
    pub options: Options,
    /// Every organization, with this service's own client.
    pub all: ControlPlane,
    /// A client for the control plane that has no credential, for callers whose own token is sent on.
    pub anonymous: kube::Client,
    pub provider: Option<Arc<Provider>>,
    pub sessions: Sessions,
    pub planes: Mutex<HashMap<PlaneRef, Arc<Connection>>>,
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

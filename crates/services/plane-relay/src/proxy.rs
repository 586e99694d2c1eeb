//! The HTTP proxy that the controllers use. It takes only `CONNECT` to a plane, with that plane's ticket.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    handler::Handler,
    http::{Method, StatusCode, header::PROXY_AUTHORIZATION},
    serve::ListenerExt,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use broker_proto::tunnel::{Connect, order::Task, pipe};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::{
    agents::{Agents, Reply},
    certificates::digest,
};

const USER: &str = "plane";

/// The proxy's address, with a ticket as its password.
pub fn url(address: &str, ticket: &str) -> String {
    format!("http://{USER}:{ticket}@{address}")
}

/// Serves the proxy until the listener fails.
pub async fn serve(listener: TcpListener, agents: Arc<Agents>) -> std::io::Result<()> {
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, connect.with_state(agents).into_make_service()).await
}

async fn connect(State(agents): State<Arc<Agents>>, request: Request) -> StatusCode {
    if request.method() != Method::CONNECT {
        return StatusCode::METHOD_NOT_ALLOWED;
    }
    let Some(plane) = request.uri().host() else {
        return StatusCode::METHOD_NOT_ALLOWED;
    };
    let Some(agent) = agents.of(plane).await else {
        return StatusCode::SERVICE_UNAVAILABLE;
    };
    let wanted = format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{USER}:{}", agent.ticket))
    );
    // Comparing digests takes no longer for a better guess.
    if request
        .headers()
        .get(PROXY_AUTHORIZATION)
        .map(|given| digest(given.as_bytes()))
        != Some(digest(wanted.as_bytes()))
    {
        return StatusCode::PROXY_AUTHENTICATION_REQUIRED;
    }
    let Some(Reply::Connected(incoming, outgoing)) =
        agents.order(&agent, Task::Connect(Connect {})).await
    else {
        return StatusCode::BAD_GATEWAY;
    };
    let carry = async move {
        let socket = hyper::upgrade::on(request)
            .await
            .map_err(std::io::Error::other)?;
        pipe(TokioIo::new(socket), *incoming, outgoing).await
    };
    tokio::spawn(agent.ended.clone().run_until_cancelled_owned(carry));
    StatusCode::OK
}

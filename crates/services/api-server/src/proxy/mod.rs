//! Kubernetes' own API, for a command line that has only a token of ours.

mod control;
mod planes;

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Body,
    extract::Request,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::any,
};
use futures::TryStreamExt;
use hyper_util::rt::TokioIo;
use kube::Client;
use serde_json::json;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use crate::{
    Failure, identity,
    principal::Principal,
    server::{Server, read_body},
};

/// Below this, the control plane answers.
pub const CONTROL_PATH: &str = "/clusters/control";

/// Below this, the organization's plane with that address answers.
pub fn plane_path(organization: &str, address: &str) -> String {
    format!("/clusters/planes/{organization}/{}", hex::encode(address))
}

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

/// The same answer with each line, line end and all, passed through `rewrite` as it arrives.
fn rewrite_lines(
    response: Response,
    rewrite: impl Fn(&str) -> String + Send + 'static,
) -> Response {
    let (mut parts, body) = response.into_parts();
    parts.headers.remove(header::CONTENT_LENGTH);
    let reader = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
    let lines = futures::stream::try_unfold(reader, async |mut reader| {
        let mut line = Vec::new();
        std::io::Result::Ok(
            (reader.read_until(b'\n', &mut line).await? > 0).then_some((line, reader)),
        )
    });
    Response::from_parts(
        parts,
        Body::from_stream(lines.map_ok(move |line| rewrite(&String::from_utf8_lossy(&line)))),
    )
}

/// Sends the request on to `path`, with no header that says who asks, and joins the two ends of a WebSocket.
async fn forward(
    client: &Client,
    path: &[&str],
    mut request: Request,
) -> Result<Response, Failure> {
    let upgrade = hyper::upgrade::on(&mut request);
    let (parts, body) = request.into_parts();
    let query = parts
        .uri
        .query()
        .map(|query| format!("?{query}"))
        .unwrap_or_default();
    let mut onward = Request::builder()
        .method(parts.method)
        .uri(format!("/{}{query}", path.join("/")));
    for (name, value) in &parts.headers {
        if [header::CONTENT_TYPE, header::CONNECTION, header::UPGRADE].contains(name)
            || name.as_str().starts_with("sec-websocket-")
        {
            onward = onward.header(name, value);
        }
    }
    // With no `Accept`, the answer is plain JSON, which can be sifted.
    let onward = onward.body(read_body(body).await?.into());
    let mut response = client
        .send(onward.map_err(|cause| Failure::invalid("path", cause))?)
        .await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let far = hyper::upgrade::on(&mut response);
        tokio::spawn(async move {
            if let Ok((near, far)) = futures::try_join!(upgrade, far) {
                let _ =
                    tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut TokioIo::new(far))
                        .await;
            }
        });
    }
    Ok(response.map(Body::new))
}

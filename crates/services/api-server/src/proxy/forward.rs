//! Passes a request on to a cluster, and its answer back.

use axum::{
    body::Body,
    extract::Request,
    http::{StatusCode, header},
    response::Response,
};
use futures::TryStreamExt;
use hyper_util::rt::TokioIo;
use kube::Client;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use crate::{Failure, server::read_body};

/// The same answer with each line, line end and all, passed through `rewrite` as it arrives.
pub fn rewrite_lines(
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
pub async fn forward(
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

//! The two routes whose body is a dump. It passes through in chunks, and is never held.

use std::sync::Arc;

use api_types::{BackupCause, Role};
use axum::{
    Json, Router,
    body::Body,
    extract::Request,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use operations::{
    Change, ControlPlane,
    backups::{self, Passage},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{
    Call, ROOT,
    backups::IN_AN_ENVIRONMENT,
    http::{Names, call},
    input,
};
use crate::{
    Failure,
    principal::{Place, Principal},
    server::Server,
};

const CHUNK: usize = 256 << 10;

/// The query of both routes.
#[derive(Deserialize, JsonSchema)]
pub struct Query {
    /// The Resource, the component, or component/volume
    data: String,
    /// For a download: the Backup; without it, the newest
    from: Option<String>,
}

/// The path of `download` or `upload`.
pub fn path(direction: &str) -> String {
    format!("{ROOT}{IN_AN_ENVIRONMENT}/backups/{direction}")
}

fn query(request: &Request) -> Result<Query, Failure> {
    let schema = input::schema::<Query>();
    let given = Value::from(input::from_pairs(
        &schema,
        request.uri().query().unwrap_or_default().as_bytes(),
    ));
    input::check_known("", &given, &schema)?;
    input::read(&given)
}

/// Creates the Backup or the Restore, if the user may run a command in that environment's pods.
async fn open(
    principal: &Principal,
    plane: &ControlPlane,
    change: &mut Change,
) -> Result<(Passage, kube::Client), Failure> {
    let passage = Passage::of(plane, &change.about).await?;
    let place = Place {
        server: &passage.server,
        namespace: &passage.namespace,
        selector: "",
    };
    let client = principal.enter(plane, place, Role::Developer).await?;
    change.write(plane, false).await?;
    Ok((passage, client))
}

/// A backup's dump. If it turns out not to be whole, the answer breaks off.
pub async fn download(
    principal: &Principal,
    call: &Call,
    environment: &str,
    data: &str,
    from: Option<String>,
) -> Result<Response, Failure> {
    let plane = call.open().await?;
    let mut change = backups::download(&plane, data, environment, from)?;
    let (passage, client) = open(principal, &plane, &mut change).await?;
    let (reader, writer) = tokio::io::duplex(CHUNK);
    let receiving =
        tokio::spawn(async move { passage.receive(&plane, &client, &change, writer).await });
    let outcome = receiving.map(|joined| joined?);
    let failure =
        stream::once(outcome).filter_map(|outcome| std::future::ready(outcome.err().map(Err)));
    let mut chunks = ReaderStream::with_capacity(reader, CHUNK)
        .err_into()
        .chain(failure)
        .boxed();
    // A failure before the first byte can still be told as one.
    let first = chunks.try_next().await?;
    let body = Body::from_stream(stream::iter(first.map(Ok::<_, anyhow::Error>)).chain(chunks));
    let name = api_types::names::as_dns_label(&format!("{data}-{environment}"));
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}.dump\""),
        ),
    ];
    Ok((headers, body).into_response())
}

async fn upload(
    principal: Principal,
    names: Names,
    request: Request,
) -> Result<(StatusCode, Json<Value>), Failure> {
    let (call, query) = (call(&principal, names)?, query(&request)?);
    let length = request
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok());
    let bytes = length.filter(|bytes| *bytes > 0);
    let bytes =
        bytes.ok_or_else(|| Failure::invalid("body", "send the dump, with its Content-Length"))?;
    let plane = call.open().await?;
    let mut change = backups::create(
        &plane,
        &query.data,
        call.name("environment"),
        BackupCause::Upload,
    )?;
    let (passage, client) = open(&principal, &plane, &mut change).await?;
    let dump = StreamReader::new(
        request
            .into_body()
            .into_data_stream()
            .map_err(std::io::Error::other),
    );
    passage.send(&plane, &client, &change, dump, bytes).await?;
    Ok((
        StatusCode::CREATED,
        Json(json!({ "success": true, "data": { "name": change.about.name } })),
    ))
}

/// The two routes.
pub fn routes() -> Router<Arc<Server>> {
    let download = async |principal: Principal, names: Names, request: Request| {
        let (call, query) = (call(&principal, names)?, query(&request)?);
        download(
            &principal,
            &call,
            call.name("environment"),
            &query.data,
            query.from,
        )
        .await
    };
    Router::new()
        .route(&path("download"), post(download))
        .route(&path("upload"), post(upload))
}

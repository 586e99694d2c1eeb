//! What `pavane resource purge` lists and deletes. A caller sees only names, and reaches only data that nothing uses.

use api_types::labels;
use axum::{
    Json,
    extract::Request,
    response::{IntoResponse, Response},
};
use controller_runtime::watch;
use kube::{
    Client,
    api::{ApiResource, DeleteParams, ListParams, Preconditions},
};
use operations::{ControlPlane, purge};
use serde_json::{Value, json};

use crate::{Failure, server::read_body};

/// The kind with this plural, if a login may purge it.
pub fn kind(plural: &str) -> Option<ApiResource> {
    purge::usual_kinds()
        .into_iter()
        .find(|kind| kind.plural == plural)
}

/// The names and the UIDs of one owner's data.
pub async fn list(
    client: &Client,
    kind: &ApiResource,
    namespace: &str,
    request: Request,
) -> Result<Response, Failure> {
    let mut query =
        url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let is_of_data = |selector: &str| selector.starts_with(&format!("{}=", labels::DATA_OF));
    let Some((_, selector)) =
        query.find(|(name, value)| name == "labelSelector" && is_of_data(value))
    else {
        return Err(Failure::forbidden("a login lists only kept data"));
    };
    let listed = watch::api(client, kind, namespace)
        .list_metadata(&ListParams::default().labels(&selector))
        .await?;
    let items: Vec<Value> = listed.iter().map(|object| json!({ "metadata": { "name": object.metadata.name, "uid": object.metadata.uid } })).collect();
    Ok(Json(json!({ "metadata": {}, "items": items })).into_response())
}

/// Refuses an object that is no kept data, or that something still wants.
pub async fn check_deletable(
    plane: &ControlPlane,
    client: &Client,
    kind: &ApiResource,
    namespace: &str,
    name: &str,
) -> Result<(), Failure> {
    let object = watch::api(client, kind, namespace)
        .get_metadata(name)
        .await?;
    let is_wanted = purge::wanted_in(plane, namespace)
        .iter()
        .any(|(wanted_kind, wanted, _)| *wanted_kind == kind.kind && wanted == name);
    if is_wanted || labels::get(&object.metadata.labels, labels::DATA_OF).is_none() {
        return Err(Failure::forbidden(format!(
            "{} {name} is in use, or is no kept data",
            kind.kind
        )));
    }
    Ok(())
}

/// Deletes it. The plane's answer may hold a Secret's values, so it is not passed on.
pub async fn delete(
    client: &Client,
    kind: &ApiResource,
    namespace: &str,
    name: &str,
    request: Request,
) -> Result<Response, Failure> {
    let is_dry_by_query = request
        .uri()
        .query()
        .is_some_and(|query| query.contains("dryRun"));
    let body = read_body(request.into_body()).await?;
    let options: Value =
        serde_json::from_slice(&body).map_err(|cause| Failure::invalid("body", cause))?;
    let seen = Preconditions {
        uid: options["preconditions"]["uid"].as_str().map(String::from),
        resource_version: None,
    };
    let params = DeleteParams {
        dry_run: is_dry_by_query || options["dryRun"].is_array(),
        ..DeleteParams::background().preconditions(seen)
    };
    watch::api(client, kind, namespace)
        .delete(name, &params)
        .await?;
    Ok(Json(json!({ "apiVersion": "v1", "kind": "Status", "status": "Success" })).into_response())
}

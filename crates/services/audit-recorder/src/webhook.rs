//! Stores each attempt before the write may go on.

use api_types::{Problem, Reason};
use axum::{Json, Router, routing::post};
use controller_runtime::{Trail, Writer, trail};
use kube::{
    api::{DynamicObject, ListParams, VersionMatch},
    core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
};
use serde_json::json;

use crate::{attempt, outcome};

async fn note(
    write: &Writer,
    own_namespace: &str,
    request: &AdmissionRequest<DynamicObject>,
) -> Result<(), Problem> {
    let Some((entry, mut attempt)) =
        attempt::of(request, own_namespace).filter(|_| !request.dry_run)
    else {
        return Ok(());
    };
    // The server's cache answers this at once. The object's own version may be too old to watch from.
    let version = attempt.version_before.as_deref().unwrap_or("0");
    let named = ListParams::default()
        .fields(&outcome::selector(&attempt))
        .at(version)
        .matching(VersionMatch::NotOlderThan);
    let listed = Writer::call(
        "look at the object",
        outcome::api(write, &entry).list_metadata(&named),
    )
    .await?;
    let current = listed
        .items
        .first()
        .and_then(|found| found.metadata.resource_version.as_ref());
    if attempt.version_before.is_some() && current != attempt.version_before.as_ref() {
        // It will conflict, and a further try comes here again.
        return Ok(());
    }
    attempt.watch_from = listed.metadata.resource_version.unwrap_or_default();

    let name = attempt::name(&attempt);
    let mut object = trail::object(&name, &entry, Some(trail::ATTEMPTED));
    object.data["attempt"] = json!(attempt);
    // It replaces an earlier try, which was not stored, as the object's version shows.
    let params = write.patch_params().force();
    let trail = Trail::new(&write.client);
    Writer::call(
        "note the change",
        trail
            .api
            .patch_metadata(&name, &params, &controller_runtime::applying(&object)),
    )
    .await
    .map(drop)
}

/// The route that the API server calls.
pub fn router(write: Writer, own_namespace: String) -> Router {
    let answer = async move |Json(review): Json<AdmissionReview<DynamicObject>>| {
        let request: AdmissionRequest<DynamicObject> = match review.try_into() {
            Ok(request) => request,
            Err(error) => return Json(AdmissionResponse::invalid(error).into_review()),
        };
        let mut response = AdmissionResponse::from(&request);
        if let Err(problem) = note(&write, &own_namespace, &request).await {
            response = response.deny(format!(
                "no change is made that the audit trail would lack: {}",
                problem.message
            ));
            response.result.code = 500;
            response.result.reason = Reason::InternalError.to_string();
        }
        Json(response.into_review())
    };
    Router::new().route("/record", post(answer))
}

//! The Jobs of `pavane run`. A caller chooses the command, and nothing else of the pod.

use api_types::labels;
use axum::{
    Json,
    extract::Request,
    response::{IntoResponse, Response},
};
use k8s_openapi::api::batch::v1::Job;
use kube::{Api, Client, api::DeleteParams};

use crate::{Failure, server::read_body};

/// Makes the Job that was sent anew, from what is on the plane.
pub async fn start(
    client: &Client,
    namespace: &str,
    request: Request,
) -> Result<Response, Failure> {
    let body = read_body(request.into_body()).await?;
    let job = serde_json::from_slice(&body).map_err(|cause| Failure::invalid("body", cause))?;
    let started = operations::runs::Request::of_job(&job)
        .start(client, namespace)
        .await?;
    Ok(Json(started).into_response())
}

/// Deletes a Job that `pavane run` has made. A migration, or a run on schedule, is not reached.
pub async fn cancel(client: &Client, namespace: &str, name: &str) -> Result<Response, Failure> {
    let jobs = Api::<Job>::namespaced(client.clone(), namespace);
    let job = jobs.get(name).await?;
    if labels::get(&job.metadata.annotations, labels::RUN).is_none() {
        return Err(Failure::forbidden(format!(
            "Job {name} is not one of pavane run"
        )));
    }
    jobs.delete(name, &DeleteParams::background()).await?;
    Ok(Json(job).into_response())
}

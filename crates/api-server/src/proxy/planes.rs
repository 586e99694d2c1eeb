//! Pods, their logs, and the ways into them. Nothing else of a plane is reached.

use api_types::{Role, labels, names};
use axum::{extract::Request, http::Method, response::Response};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;

use super::forward;
use crate::{
    Failure,
    rest::Caller,
    visitor::{Place, Visitor},
};

pub async fn answer(
    visitor: &Visitor,
    organization: &str,
    address: &str,
    path: &[&str],
    request: Request,
) -> Result<Response, Failure> {
    let refusal = || {
        Failure::forbidden(
            "a login reaches a plane only for logs, exec and port-forward; the rest takes a kubeconfig for it",
        )
    };
    let (&Method::GET, ["api", "v1", "namespaces", namespace, "pods", rest @ ..]) = (request.method(), path) else {
        return Err(refusal());
    };
    let needed = match rest {
        [] | [_, "log"] => Role::Viewer,
        [_, "exec" | "portforward"] => Role::Developer,
        _ => return Err(refusal()),
    };
    let plane = visitor.open(organization).await?;
    let server = String::from_utf8_lossy(&hex::decode(address).unwrap_or_default()).into_owned();
    let query = request.uri().query().unwrap_or_default().to_owned();
    let selector = match rest.first() {
        // The projects of an organization share the namespace of its builds.
        Some(pod) if *namespace == names::build_namespace(organization) => {
            let pods = Api::<Pod>::namespaced(visitor.plane_client(&plane, &server, true).await?, namespace);
            format!("uuid={}", labels::get(&pods.get(pod).await?.metadata.labels, "uuid").unwrap_or_default())
        }
        _ => {
            let selectors = url::form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == "labelSelector");
            // A server skips a pair that has a semicolon, so it may take any of several.
            Vec::from_iter(selectors.map(|(_, selector)| selector)).join(";")
        }
    };
    forward(
        &visitor.enter(&plane, Place { server: &server, namespace, selector: &selector }, needed).await?,
        path,
        request,
    )
    .await
}

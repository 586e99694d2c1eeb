//! Pods, their logs, and the ways into them. Nothing else of a plane is reached.

use api_types::{BuildSpec, Role, labels, names};
use axum::{extract::Request, http::Method, response::Response};
use hierarchy::Scope;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::ListParams};
use operations::Masks;

use super::{forward, rewrite_lines};
use crate::{
    Failure,
    principal::{Place, Principal},
    rest::Caller,
};

/// Passes a request for a pod on to its plane, and refuses any other.
pub async fn answer(
    principal: &Principal,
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
    let (&Method::GET, ["api", "v1", "namespaces", namespace, "pods", rest @ ..]) =
        (request.method(), path)
    else {
        return Err(refusal());
    };
    let needed = match rest {
        [] | [_, "log"] => Role::Viewer,
        [_, "exec" | "portforward"] => Role::Developer,
        _ => return Err(refusal()),
    };
    let plane = principal.open(organization).await?;
    let server = String::from_utf8_lossy(&hex::decode(address).unwrap_or_default()).into_owned();
    let query = request.uri().query().unwrap_or_default().to_owned();
    let selector = match rest.first() {
        // The projects of an organization share the namespace of its builds.
        Some(pod) if *namespace == names::build_namespace(organization) => {
            let pods = Api::<Pod>::namespaced(
                principal.plane_client(&plane, &server, true).await?,
                namespace,
            );
            format!(
                "uuid={}",
                labels::get(&pods.get(pod).await?.metadata.labels, "uuid").unwrap_or_default()
            )
        }
        _ => {
            let selectors = url::form_urlencoded::parse(query.as_bytes())
                .filter(|(name, _)| name == "labelSelector");
            // A server skips a pair that has a semicolon, so it may take any of several.
            Vec::from_iter(selectors.map(|(_, selector)| selector)).join(";")
        }
    };
    let client = principal
        .enter(
            &plane,
            Place {
                server: &server,
                namespace,
                selector: &selector,
            },
            needed,
        )
        .await?;
    if *namespace != names::build_namespace(organization) {
        return forward(&client, path, request).await;
    }
    forward_masked(principal, &plane, &client, &selector, path, request).await
}

/// Passes on a request for the pods that `selector` picks among those of builds, and masks the Build's secrets.
async fn forward_masked(
    principal: &Principal,
    plane: &operations::ControlPlane,
    client: &kube::Client,
    selector: &str,
    path: &[&str],
    request: Request,
) -> Result<Response, Failure> {
    let query = request.uri().query().unwrap_or_default();
    if url::form_urlencoded::parse(query.as_bytes()).any(|(name, _)| name == "limitBytes") {
        return Err(Failure::invalid(
            "limitBytes",
            "it could cut a secret in two, which then would not be masked",
        ));
    }
    let response = forward(client, path, request).await?;
    let namespace = &names::build_namespace(plane.read.namespace());
    let builds = plane.read.list::<BuildSpec>(&Scope::organization());
    let Some(build) = builds
        .iter()
        .find(|build| selector == format!("uuid={}", build.uid()))
    else {
        return Ok(response);
    };
    // A pod's status quotes its output too.
    let pods = Api::<Pod>::namespaced(client.clone(), namespace)
        .list(&ListParams::default().labels(selector))
        .await?;
    let masks = Masks::of_build(
        &plane.read,
        build,
        &pods.items,
        &principal.server.all.client,
        client,
    )
    .await?;
    Ok(rewrite_lines(response, move |line| masks.apply(line)))
}

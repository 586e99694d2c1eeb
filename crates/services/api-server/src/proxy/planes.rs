//! Pods, their logs, the ways into them, runs and kept data. Nothing else of a plane is reached.

use api_types::{BuildSpec, Role, labels, names};
use axum::{extract::Request, http::Method, response::Response};
use hierarchy::Scope;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;

use super::{forward, kept_data, rewrite_lines, runs, visit::Visit};
use crate::{
    Failure,
    principal::{Place, Principal},
    rest::Caller,
};

/// Answers a request that a command of ours makes of a plane, and refuses any other.
pub async fn answer(
    principal: &Principal,
    organization: &str,
    address: &str,
    path: &[&str],
    request: Request,
) -> Result<Response, Failure> {
    let (["api", "v1", "namespaces", namespace, _, ..]
    | [
        "apis",
        "apps" | "batch",
        "v1",
        "namespaces",
        namespace,
        _,
        ..,
    ]) = path
    else {
        return Err(refusal());
    };
    let plane = principal.open(organization).await?;
    let server = String::from_utf8_lossy(&hex::decode(address).unwrap_or_default()).into_owned();
    let place = Place {
        server: &server,
        namespace,
        selector: "",
    };
    let visit = Visit::of(principal, &plane, place, path, &request);
    let outcome = pass_on(principal, &plane, place, path, request, &visit).await;
    if let Err(failure) = &outcome {
        visit.record_refusal(failure);
    }
    outcome
}

fn refusal() -> Failure {
    Failure::forbidden(
        "a login reaches a plane only for the commands of pavane; the rest takes a kubeconfig for it",
    )
}

async fn pass_on(
    principal: &Principal,
    plane: &operations::ControlPlane,
    place: Place<'_>,
    path: &[&str],
    request: Request,
    visit: &Visit,
) -> Result<Response, Failure> {
    let namespace = place.namespace;
    let Some([_, _, plural, rest @ ..]) = path
        .iter()
        .position(|part| *part == "namespaces")
        .map(|at| &path[at..])
    else {
        return Err(refusal());
    };
    let enter = async {
        let client = principal.enter(plane, place, Role::Developer).await?;
        visit.record(&client, namespace).await.map(|()| client)
    };
    match (request.method(), *plural, rest) {
        (&Method::GET, "pods", [] | [_, "log"]) => {
            pods(principal, plane, place, path, request).await
        }
        (&Method::GET, "pods", [_, "exec" | "portforward"]) => {
            forward(&enter.await?, path, request).await
        }
        (&Method::GET, "pods", [pod, "attach"]) => {
            forward(
                &enter_own_upload(principal, plane, place, pod).await?,
                path,
                request,
            )
            .await
        }
        (&Method::GET, "deployments" | "cronjobs" | "jobs", [_]) => {
            forward(&enter.await?, path, request).await
        }
        (&Method::POST, "jobs", []) => runs::start(&enter.await?, namespace, request).await,
        (&Method::DELETE, "jobs", [name]) => runs::cancel(&enter.await?, namespace, name).await,
        (&Method::GET, _, []) if let Some(kind) = kept_data::kind(plural) => {
            kept_data::list(&enter.await?, &kind, namespace, request).await
        }
        (&Method::DELETE, _, [name]) if let Some(kind) = kept_data::kind(plural) => {
            let client = principal.enter(plane, place, Role::Developer).await?;
            kept_data::check_deletable(plane, &client, &kind, namespace, name).await?;
            let answer = kept_data::delete(&client, &kind, namespace, name, request).await?;
            if answer.status().is_success() {
                visit.record(&client, namespace).await?;
            }
            Ok(answer)
        }
        _ => Err(refusal()),
    }
}

/// A client for the build plane, if the pod is the run of a folder's Build that this user has made.
async fn enter_own_upload(
    principal: &Principal,
    plane: &operations::ControlPlane,
    place: Place<'_>,
    pod: &str,
) -> Result<kube::Client, Failure> {
    if place.namespace != names::build_namespace(plane.read.namespace()) {
        return Err(refusal());
    }
    let client = principal.plane_client(plane, place.server, true).await?;
    let pod = Api::<Pod>::namespaced(client.clone(), place.namespace)
        .get(pod)
        .await?;
    let is_theirs = plane
        .read
        .list::<BuildSpec>(&Scope::organization())
        .iter()
        .any(|build| {
            labels::get(&pod.metadata.labels, "uuid") == Some(build.uid())
                && build.spec.folder.is_some()
                && build.annotation(labels::CHANGED_BY) == Some(principal.name())
        });
    is_theirs
        .then_some(client)
        .ok_or_else(|| Failure::forbidden("only who made a Build sends it its folder"))
}

/// Passes on a request for pods, if the user may look at them.
async fn pods(
    principal: &Principal,
    plane: &operations::ControlPlane,
    place: Place<'_>,
    path: &[&str],
    request: Request,
) -> Result<Response, Failure> {
    let Place {
        server, namespace, ..
    } = place;
    let is_for_builds = namespace == names::build_namespace(plane.read.namespace());
    let query = request.uri().query().unwrap_or_default().to_owned();
    let pod = path.get(5);
    let selector = match pod {
        // The projects of an organization share the namespace of its builds.
        Some(pod) if is_for_builds => {
            let pods = Api::<Pod>::namespaced(
                principal.plane_client(plane, server, true).await?,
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
            plane,
            Place {
                selector: &selector,
                ..place
            },
            Role::Viewer,
        )
        .await?;
    if !is_for_builds {
        return forward(&client, path, request).await;
    }
    forward_masked(principal, plane, &client, &selector, path, request).await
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
    let builds = plane.read.list::<BuildSpec>(&Scope::organization());
    let Some(build) = builds
        .iter()
        .find(|build| selector == format!("uuid={}", build.uid()))
    else {
        return Ok(response);
    };
    // A pod's status quotes its output too.
    let pods = operations::logs::of_build(plane, build)?;
    let masks = pods
        .masks(plane, client, &principal.server.all.client)
        .await?;
    Ok(rewrite_lines(response, move |line| masks.apply(line)))
}

//! Where a type's endpoints are reached, read from the Services and the routes that it has rendered.

use api_types::{EndpointStatus, EndpointVisibility, WorkloadEndpoint, decode, items, text};
use serde_json::Value;

use super::{Composed, copies};
use crate::{App, BasePath, Manifest, project_address, route::gateway_address};

/// The endpoint that a route is labelled for, and its visibility.
fn labelled_for(route: &Value) -> Option<(&str, EndpointVisibility)> {
    let labels = &route["metadata"]["labels"];
    text(&route["kind"]).ends_with("Route").then_some(())?;
    Some((
        labels["openchoreo.dev/endpoint-name"].as_str()?,
        decode(&labels["openchoreo.dev/endpoint-visibility"]).ok()?,
    ))
}

/// The ids of the routes among `old` that have a visibility which their endpoint has lost.
pub fn unpublished(composed: &Composed, old: &[Manifest]) -> Vec<String> {
    let is_lost = |(name, visibility): (&str, _)| {
        composed
            .endpoints
            .get(name)
            .is_some_and(|endpoint| !endpoint.of_a_type.visibility.contains(&visibility))
    };
    old.iter()
        .filter(|(_, route)| labelled_for(route).is_some_and(is_lost))
        .map(|(id, _)| id.clone())
        .collect()
}

fn path(stated: Option<&str>) -> BasePath {
    BasePath::parse("", stated.unwrap_or_default()).unwrap_or_default()
}

fn has_port(service: &Value, endpoint: &WorkloadEndpoint) -> bool {
    items(&service["spec"]["ports"])
        .iter()
        .any(|port| port["port"] == endpoint.port)
}

/// The Service with the most of the endpoints' ports, and rather one with an address than a headless one.
fn main_service<'a>(composed: &Composed, objects: &'a [Manifest]) -> Option<&'a Value> {
    let is_a_proxy = copies::services(objects).next().is_none();
    let all = objects
        .iter()
        .map(|(_, object)| object)
        .filter(|object| is_a_proxy && object["kind"] == "Service")
        .chain(copies::services(objects));
    all.max_by_key(|service| {
        (
            composed
                .endpoints
                .values()
                .filter(|endpoint| has_port(service, endpoint))
                .count(),
            service["spec"]["clusterIP"] != "None",
        )
    })
}

/// Each endpoint's addresses.
pub fn statuses(app: &App, composed: &Composed, objects: &[Manifest]) -> Vec<EndpointStatus> {
    let service = main_service(composed, objects);
    let status = |(name, endpoint): (&String, &WorkloadEndpoint)| {
        let of_a_type = &endpoint.of_a_type;
        let inside = |domain: &str| {
            let host =
                text(&service.filter(|service| has_port(service, endpoint))?["metadata"]["name"]);
            Some(project_address(
                endpoint.r#type,
                &format!("{host}{domain}"),
                endpoint.port,
                &path(of_a_type.base_path.as_deref()),
            ))
        };
        let routed = |visibility| {
            let (_, route) = objects
                .iter()
                .find(|(_, route)| labelled_for(route) == Some((name, visibility)))?;
            let stated =
                route["metadata"]["annotations"]["openchoreo.dev/endpoint-base-path"].as_str();
            let path =
                path(stated.or(route["spec"]["rules"][0]["matches"][0]["path"]["value"].as_str()));
            Some(gateway_address(
                app.place,
                endpoint.r#type,
                route["spec"]["hostnames"][0].as_str()?,
                &path,
            ))
        };
        let direct = || {
            inside(&format!(".{}.svc", app.place.namespace())).filter(|_| {
                of_a_type
                    .visibility
                    .contains(&EndpointVisibility::Namespace)
            })
        };
        EndpointStatus {
            name: name.clone(),
            r#type: endpoint.r#type,
            project: inside(""),
            organization: routed(EndpointVisibility::Internal).or_else(direct),
            public: routed(EndpointVisibility::External),
            domains: Vec::new(),
        }
    };
    composed.endpoints.iter().map(status).collect()
}

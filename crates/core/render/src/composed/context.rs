//! An [`App`] as a type sees it.

use api_types::{Connection, Container, given, items, labels, names, text};
use component_types::{Context, Dependency};
use serde_json::{Value, json};

use super::Composed;
use crate::{
    App, Level, Place, configuration::Configuration, encode, manifest::listed, pod,
    route::gateway_port, tidy,
};

/// An id in the form of a UID. It goes by names, since a selector holds it and must outlive a restore of the platform.
fn uid(kind: &str, place: &Place, names: &[&str]) -> String {
    let hex = names::digest(
        &[&[kind, &place.organization], names].concat().join("/"),
        32,
    );
    [
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..],
    ]
    .join("-")
}

/// A built-in type's `workload` keeps its name and its labels.
fn metadata(app: &App, workload: Option<&Value>) -> Value {
    let place = app.place;
    let component = uid("component", place, &[&place.project, &place.component]);
    let project = uid("project", place, &[&place.project]);
    let environment = uid("environment", place, &[&place.environment]);
    let plane = given(&place.settings.data_plane_ref).unwrap_or(api_types::DEFAULT);
    let own = labels::of([
        ("openchoreo.dev/namespace", &*place.organization),
        (labels::PROJECT, &place.project),
        (labels::COMPONENT, &place.component),
        (labels::ENVIRONMENT, &place.environment),
        ("openchoreo.dev/project-uid", &project),
        ("openchoreo.dev/component-uid", &component),
        ("openchoreo.dev/environment-uid", &environment),
    ]);
    let (name, labels) = match workload {
        Some(workload) => (text(&workload["metadata"]["name"]).into(), &app.labels),
        None => (names::name(&[&place.component, &place.environment]), &own),
    };
    json!({
        "name": name, "namespace": place.namespace(), "componentNamespace": place.organization,
        "componentName": place.component, "componentUID": component,
        "projectName": place.project, "projectUID": project,
        "environmentName": place.environment, "environmentUID": environment,
        "dataPlaneName": plane, "dataPlaneUID": uid("plane", place, &[plane]),
        "annotations": {}, "labels": labels, "podSelectors": labels,
    })
}

fn gateway(place: &Place) -> Value {
    let (scheme, port) = gateway_port(place);
    let one = |level| {
        let listener = json!({ "port": port, "host": place.domain(level).to_ascii_lowercase() });
        (!place.domain(level).is_empty()).then(|| json!({ "name": place.gateway(level), "namespace": place.plane.gateway.namespace(), scheme: listener }))
    };
    tidy(
        json!({ "ingress": { "external": one(Level::Public), "internal": one(Level::Organization) } }),
    )
}

fn container(app: &App) -> Value {
    let Some(Container { command, args, .. }) = app.containers.get(&app.main) else {
        return json!({});
    };
    let args = if app.application.args.is_empty() {
        args
    } else {
        &app.application.args
    };
    tidy(
        json!({ "image": pod::image(app, &app.main), "command": listed(command), "args": listed(args) }),
    )
}

/// `variables` are those of the main container.
fn dependency(place: &Place, connection: &Connection, variables: &Value) -> Dependency {
    let parameter = |key: &str| connection.params.get(key).filter(|value| !value.is_empty());
    let project = parameter("projectName").unwrap_or(&place.project);
    let to = match connection.resource() {
        Some(name) => json!({ "ref": name }),
        None => json!({
            "namespace": place.organization, "project": project, "component": parameter("componentName"), "endpoint": parameter("endpoint"),
            "visibility": if *project == place.project { "project" } else { "namespace" },
        }),
    };
    let injected = connection.inject.env.iter();
    let variables = injected.filter_map(|injected| {
        items(variables)
            .iter()
            .find(|variable| variable["name"] == injected.name)
    });
    Dependency {
        to,
        variables: variables.cloned().collect(),
    }
}

/// `built_in` is the Deployment or CronJob of a built-in type.
pub fn of(
    app: &App,
    composed: &Composed,
    configuration: &Configuration,
    built_in: Option<&Value>,
) -> Context {
    let (place, gateway) = (app.place, gateway(app.place));
    let variables = encode(
        configuration
            .containers
            .get(&names::as_dns_label(&app.main))
            .map(|main| &main.env),
    );
    let store = place
        .plane
        .secret_store_ref
        .as_ref()
        .map(|store| &store.name);
    Context {
        place: tidy(json!({
            "metadata": metadata(app, built_in),
            "gateway": gateway,
            "dataplane": { "gateway": gateway, "secretStore": store },
            // A project's alerts go to its own notifications.
            "environment": { "gateway": gateway, "defaultNotificationChannel": place.project },
        })),
        container: container(app),
        endpoints: composed.endpoints.clone(),
        configurations: configuration.of_the_type.clone(),
        dependencies: composed
            .connections
            .values()
            .map(|connection| dependency(place, connection, &variables))
            .collect(),
    }
}

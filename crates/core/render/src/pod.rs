//! The one pod template, for Deployments and CronJobs of both flows.

use std::collections::BTreeMap;

use api_types::{ResourceLimits, Sidecar, given, names};
use k8s_openapi::{
    api::core::v1::{
        Container, ContainerPort, LocalObjectReference, PodSpec, PodTemplateSpec,
        ResourceRequirements,
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};
use serde_json::{Value, json};

use crate::{
    App, Place, account, check::quantity, configuration::Configuration, encode, merge::overlay,
    volumes,
};

/// A hash of the values in use, so that a changed one rolls the pods.
pub(crate) const CONFIGURATION_DIGEST: &str = "pavane.dev/configuration";
/// On a pod: the time of the last restart that was asked for.
pub const RESTARTED_AT: &str = "pavane.dev/restarted-at";

/// Lays the application over a class's pod template.
pub fn fill(mut template: Value, app: &App, configuration: &Configuration) -> Value {
    fit_class(&mut template, app);
    overlay(&mut template, encode(own_template(app, configuration)));
    volumes::mount(&mut template["spec"], app);
    for container in containers(&mut template) {
        let settings = settings_for(app, api_types::text(&container["name"]));
        overlay(container, encode(&settings.probes));
        size(container, &settings);
    }
    template
}

pub(crate) fn pull_secrets(place: &Place) -> Option<Vec<LocalObjectReference>> {
    given(&place.plane.registry.secret_ref)
        .map(|name| vec![LocalObjectReference { name: name.into() }])
}

fn containers(template: &mut Value) -> &mut [Value] {
    match template.pointer_mut("/spec/containers") {
        Some(Value::Array(containers)) => containers,
        _ => &mut [],
    }
}

/// A class shapes the main container under the name `main`, whatever the Workload calls it.
fn fit_class(template: &mut Value, app: &App) {
    let main = names::as_dns_label(&app.main);
    let containers = containers(template);
    let names_the_main_one = containers.iter().any(|container| container["name"] == main);
    for container in containers {
        if !names_the_main_one && container["name"] == "main" && container["image"].is_null() {
            container["name"] = main.as_str().into();
        }
        aim_probes(container, app);
    }
}

/// What the application itself says of its pods.
fn own_template(app: &App, configuration: &Configuration) -> PodTemplateSpec {
    let mut annotations = BTreeMap::new();
    if !configuration.used.is_empty() {
        let digest = names::digest(&json!(configuration.used).to_string(), 16);
        annotations.insert(CONFIGURATION_DIGEST.into(), digest);
    }
    if let Some(time) = &app.restarted_at {
        annotations.insert(RESTARTED_AT.into(), time.clone());
    }
    PodTemplateSpec {
        metadata: Some(ObjectMeta {
            labels: Some(app.labels.clone()),
            annotations: (!annotations.is_empty()).then_some(annotations),
            ..Default::default()
        }),
        spec: Some(PodSpec {
            containers: app
                .containers
                .keys()
                .map(|name| container(app, name, configuration))
                .collect(),
            volumes: Some(configuration.volumes.values().cloned().collect()),
            image_pull_secrets: pull_secrets(app.place),
            service_account_name: account::name(app),
            ..Default::default()
        }),
    }
}

/// The probes and amounts of the container that has this name in the pod.
fn settings_for(app: &App, container: &str) -> Sidecar {
    let application = &app.application;
    if container == names::as_dns_label(&app.main) {
        return Sidecar {
            probes: application.probes.clone(),
            resource_limits: application.resource_limits.clone(),
            resource_requests: application.resource_requests.clone(),
        };
    }
    let sidecar = application
        .sidecars
        .iter()
        .find(|(name, _)| container == names::as_dns_label(name));
    sidecar
        .map(|(_, sidecar)| sidecar.clone())
        .unwrap_or_default()
}

/// The image of one of the Workload's containers, with the digest that it is pinned to.
pub(crate) fn image(app: &App, container: &str) -> String {
    let image = app
        .containers
        .get(container)
        .map_or("", |source| &source.image);
    match app.digests.get(&names::as_dns_label(container)) {
        Some(digest) if !image.contains('@') => format!("{image}@{digest}"),
        _ => image.into(),
    }
}

fn container(app: &App, name: &str, configuration: &Configuration) -> Container {
    let source = &app.containers[name];
    let name_in_pod = names::as_dns_label(name);
    let values = configuration
        .containers
        .get(&name_in_pod)
        .cloned()
        .unwrap_or_default();
    let mut container = Container {
        name: name_in_pod,
        image: Some(image(app, name)),
        command: Some(source.command.clone()),
        args: Some(source.args.clone()),
        env: Some(values.env),
        env_from: Some(values.env_from),
        volume_mounts: Some(values.mounts),
        ..Default::default()
    };
    if name == app.main {
        if !app.application.args.is_empty() {
            container.args = Some(app.application.args.clone());
        }
        let ports = app.ports.iter().map(|port| ContainerPort {
            name: Some(port.name()),
            container_port: port.number,
            protocol: Some(port.protocol().into()),
            ..Default::default()
        });
        container.ports = Some(ports.collect());
    }
    container
}

/// A class can't know the ports, so its probes may name none: they get the lowest TCP port, or are dropped without one.
fn aim_probes(container: &mut Value, app: &App) {
    let port = app
        .ports
        .iter()
        .find(|port| !port.udp)
        .map(|port| port.number);
    for (_, probe) in container
        .as_object_mut()
        .into_iter()
        .flatten()
        .filter(|(name, _)| name.ends_with("Probe"))
    {
        let is_unaimed =
            |handler: &&str| probe[handler].is_object() && probe[handler]["port"].is_null();
        match (
            ["tcpSocket", "httpGet", "grpc"]
                .into_iter()
                .find(is_unaimed),
            port,
        ) {
            (Some(handler), Some(port)) => probe[handler]["port"] = port.into(),
            (Some(_), None) => *probe = Value::Null,
            (None, _) => {}
        }
    }
}

/// Sets requests and limits. Kubernetes refuses a request above its limit, so the class's gives way to the user's.
fn size(container: &mut Value, settings: &Sidecar) {
    let asked = ResourceRequirements {
        limits: settings.resource_limits.as_ref().map(quantities),
        requests: settings.resource_requests.as_ref().map(quantities),
        claims: None,
    };
    if asked != ResourceRequirements::default() {
        overlay(&mut container["resources"], encode(&asked));
    }
    let Some(resources) = container.get_mut("resources") else {
        return;
    };
    for name in ["cpu", "memory"] {
        let [request, limit] = ["requests", "limits"].map(|side| resources[side][name].clone());
        let is_above = amount(&request)
            .zip(amount(&limit))
            .is_some_and(|(request, limit)| request > limit);
        let user_set_request = asked
            .requests
            .as_ref()
            .is_some_and(|requests| requests.contains_key(name));
        if is_above && user_set_request {
            resources["limits"][name] = request;
        } else if is_above {
            resources["requests"][name] = limit;
        }
    }
}

fn quantities(amounts: &ResourceLimits) -> BTreeMap<String, Quantity> {
    let both = [("cpu", &amounts.cpu), ("memory", &amounts.memory)];
    both.into_iter()
        .filter_map(|(name, text)| Some((name.into(), Quantity(given(text)?.into()))))
        .collect()
}

/// A class may write a quantity as a number.
fn amount(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| quantity("", value.as_str()?).ok())
}

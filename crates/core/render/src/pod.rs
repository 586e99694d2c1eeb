//! The one pod template, for Deployments and CronJobs of both flows.

use api_types::{Sidecar, given, names};
use serde_json::{Value, json};

use crate::{App, account, check::quantity, configuration::Configuration, merge::overlay, volumes};

/// A hash of the values in use, so that a changed one rolls the pods.
const CONFIGURATION_DIGEST: &str = "pavane.dev/configuration";
pub(crate) const RESTARTED_AT: &str = "pavane.dev/restarted-at";

/// Lays the application over a class's pod template.
pub fn fill(template: &mut Value, app: &App, configuration: &Configuration) {
    let digest = (!configuration.used.is_empty())
        .then(|| names::digest(&json!(configuration.used).to_string(), 16));
    let containers: Vec<Value> = app
        .containers
        .keys()
        .map(|name| container(app, name, configuration))
        .collect();
    let pull_secrets = Vec::from_iter(
        given(&app.place.plane.registry.secret_ref).map(|name| json!({ "name": name })),
    );
    let annotations = (digest.is_some() || app.restarted_at.is_some())
        .then(|| json!({ CONFIGURATION_DIGEST: digest, RESTARTED_AT: app.restarted_at }));
    let spec = json!({ "containers": containers, "volumes": Vec::from_iter(configuration.volumes.values()), "imagePullSecrets": pull_secrets, "serviceAccountName": account::name(app) });

    // A class shapes the main container under the name `main`, whatever the Workload calls it.
    let mut shaped = template
        .pointer_mut("/spec/containers")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
    let main = names::as_dns_label(&app.main);
    if shaped.iter().all(|container| container["name"] != main) {
        for found in shaped
            .iter_mut()
            .filter(|found| found["name"] == "main" && found["image"].is_null())
        {
            found["name"] = json!(main);
        }
    }
    for found in &mut shaped {
        aim_probes(found, app);
    }
    overlay(
        template,
        json!({ "metadata": { "labels": app.labels, "annotations": annotations }, "spec": spec }),
    );
    volumes::mount(&mut template["spec"], app);
    for container in template["spec"]["containers"]
        .as_array_mut()
        .into_iter()
        .flatten()
    {
        let application = &app.application;
        let stated = match application
            .sidecars
            .iter()
            .find(|(name, _)| container["name"] == names::as_dns_label(name))
        {
            _ if container["name"] == main => Sidecar {
                probes: application.probes.clone(),
                resource_limits: application.resource_limits.clone(),
                resource_requests: application.resource_requests.clone(),
            },
            found => found
                .map(|(_, sidecar)| sidecar.clone())
                .unwrap_or_default(),
        };
        overlay(container, json!(stated.probes));
        size(container, &stated);
    }
}

fn container(app: &App, name: &str, configuration: &Configuration) -> Value {
    let source = &app.containers[name];
    let label = names::as_dns_label(name);
    let mut container = json!({ "name": label, "image": source.image, "command": source.command, "args": source.args });
    overlay(
        &mut container,
        configuration
            .containers
            .get(&label)
            .cloned()
            .unwrap_or_default(),
    );
    if name == app.main {
        let application = &app.application;
        let ports = app
            .ports
            .iter()
            .map(|port| json!({ "name": port.name(), "containerPort": port.number, "protocol": port.protocol() }));
        overlay(
            &mut container,
            json!({ "args": application.args, "ports": Vec::from_iter(ports) }),
        );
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
            (Some(handler), Some(port)) => probe[handler]["port"] = json!(port),
            (Some(_), None) => *probe = Value::Null,
            (None, _) => {}
        }
    }
}

/// Sets requests and limits. Kubernetes refuses a request above its limit, so the class's gives way to the stated one.
fn size(container: &mut Value, stated: &Sidecar) {
    for (side, amounts) in [
        ("limits", &stated.resource_limits),
        ("requests", &stated.resource_requests),
    ] {
        if let Some(amounts) = amounts {
            let amounts = json!({ "cpu": given(&amounts.cpu), "memory": given(&amounts.memory) });
            overlay(container, json!({ "resources": { side: amounts } }));
        }
    }
    for resource in ["cpu", "memory"] {
        let [request, limit] =
            ["requests", "limits"].map(|side| container["resources"][side][resource].clone());
        let amount = |value: &Value| {
            value
                .as_f64()
                .or_else(|| quantity("", value.as_str()?).ok())
        };
        if amount(&request)
            .zip(amount(&limit))
            .is_some_and(|(request, limit)| request > limit)
        {
            if json!(stated.resource_requests)[resource] == request {
                container["resources"]["limits"][resource] = request
            } else {
                container["resources"]["requests"][resource] = limit
            }
        }
    }
}

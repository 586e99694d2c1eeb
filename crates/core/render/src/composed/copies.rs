//! Further pods of a component with a type or traits. They are copies of its main pod, as the last trait has left it.

use std::collections::BTreeMap;

use api_types::{Application, Container, Problem, items, names, text};
use serde_json::{Value, json};

use crate::{
    App, Manifest, Names, canary, encode, manifest::with_spec, pod::CONFIGURATION_DIGEST, tidy,
};

/// What a pod refers to by name. Each has its own names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    ConfigMap,
    Secret,
    Provider,
}

fn main_pod(objects: &[Manifest]) -> Result<Value, Problem> {
    let lack = || {
        Problem::invalid(
            "application",
            "a proxy has no pods, and so no hook and no process",
        )
    };
    Ok(canary::pod_template(canary::stable(objects).ok_or_else(lack)?).clone())
}

/// The names by which pods refer to an object, each as a pointer into it.
fn provides(object: &Value) -> &'static [(Source, &'static str)] {
    const NAME: &str = "/metadata/name";
    match text(&object["kind"]) {
        "ConfigMap" => &[(Source::ConfigMap, NAME)],
        "ExternalSecret" if object["spec"]["target"]["name"].is_string() => {
            &[(Source::Secret, "/spec/target/name")]
        }
        "ExternalSecret" => &[(Source::Secret, NAME)],
        "SecretProviderClass" => &[
            (Source::Provider, NAME),
            (Source::Secret, "/spec/secretObjects/0/secretName"),
        ],
        _ => &[],
    }
}

/// Shows `visit` each name in a pod that refers to a ConfigMap, a Secret or a provider of secrets.
fn each_reference(value: &mut Value, parent: &str, visit: &mut impl FnMut(Source, &mut Value)) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| each_reference(item, parent, visit)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (parent, key.as_str()) {
                    ("configMap" | "configMapRef" | "configMapKeyRef", "name") => {
                        visit(Source::ConfigMap, field)
                    }
                    ("secret" | "secretRef" | "secretKeyRef", "name" | "secretName") => {
                        visit(Source::Secret, field)
                    }
                    ("volumeAttributes", "secretProviderClass") => visit(Source::Provider, field),
                    _ => each_reference(field, key, visit),
                }
            }
        }
        _ => {}
    }
}

/// The main pod among `objects`, with a copy of the configuration that it reads, under the names of `own`.
pub fn pod_apart(own: &App, objects: &[Manifest]) -> Result<(Value, Vec<Manifest>), Problem> {
    let mut sources = BTreeMap::new();
    for (index, (_, object)) in objects
        .iter()
        .enumerate()
        .filter(|(_, (_, object))| object["metadata"]["namespace"].is_null())
    {
        sources.extend(provides(object).iter().filter_map(|(source, at)| {
            Some(((*source, object.pointer(at)?.as_str()?.to_owned()), index))
        }));
    }
    let mut pod = main_pod(objects)?;
    let mut copies = BTreeMap::new();
    each_reference(&mut pod, "", &mut |source, name| {
        if let Some(index) = sources.get(&(source, text(name).into())) {
            *name = own.names.group(text(name)).into();
            copies
                .entry(index)
                .or_insert_with(|| renamed(own, &objects[*index]));
        }
    });
    Ok((pod, copies.into_values().collect()))
}

fn renamed(own: &App, (id, object): &Manifest) -> Manifest {
    let mut copy = object.clone();
    for at in provides(object)
        .iter()
        .map(|(_, at)| *at)
        .chain(["/metadata/name"])
    {
        if let Some((name, old)) = copy.pointer_mut(at).zip(object.pointer(at)) {
            *name = own.names.group(text(old)).into();
        }
    }
    relabel(&mut copy["metadata"]["labels"], own);
    (own.names.id(id), copy)
}

/// Gives the labels of the main pod, or of one of its objects, those of `own` in place of the component's.
fn relabel(labels: &mut Value, own: &App) {
    labels["environment-name"] = Value::Null;
    crate::overlay(labels, encode(&own.labels));
    *labels = tidy(labels.take());
}

/// The pod over which a process is laid: the main one, without its claims and its arguments. `process` is left with only
/// what is its own.
pub fn pod_for(
    process: &mut App,
    own: &api_types::Process,
    objects: &[Manifest],
) -> Result<Value, Problem> {
    let mut pod = main_pod(objects)?;
    relabel(&mut pod["metadata"]["labels"], process);
    // The process's own values get that annotation.
    pod["metadata"]["annotations"]["pavane.dev/main-configuration"] =
        pod["metadata"]["annotations"][CONFIGURATION_DIGEST].take();
    if let Some(volumes) = pod["spec"]["volumes"].as_array_mut() {
        volumes.retain(|volume| volume["persistentVolumeClaim"].is_null());
    }
    crate::hooks::drop_loose_mounts(&mut pod["spec"]);
    let name = names::as_dns_label(&process.main);
    let mut image = String::new();
    for main in pod["spec"]["containers"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .filter(|container| container["name"] == name)
    {
        main["args"] = Value::Null;
        image = text(&main["image"]).into();
    }
    let main = Container {
        image,
        command: own.command.clone(),
        args: own.args.clone(),
        env: Vec::new(),
    };
    process.containers = [(process.main.clone(), main)].into();
    process.digests.clear();
    process.application = Application {
        env: own.env.clone(),
        env_from: Vec::new(),
        file_mounts: Vec::new(),
        file_mounts_from: Vec::new(),
        ..process.application.clone()
    };
    Ok(tidy(pod))
}

/// The Services among `objects` that lead to the main pods.
pub fn services(objects: &[Manifest]) -> impl Iterator<Item = &Value> {
    let all = objects.iter().map(|(_, object)| object);
    all.filter(|object| {
        object["kind"] == "Service" && object["spec"]["selector"]["environment-name"].is_string()
    })
}

/// One Service with the ports of all those.
fn service(names: &Names, own: &App, objects: &[Manifest]) -> Option<Manifest> {
    let mut ports = BTreeMap::new();
    for port in services(objects).flat_map(|service| items(&service["spec"]["ports"])) {
        let name = format!(
            "{}-{}",
            port["protocol"].as_str().unwrap_or("TCP"),
            port["port"]
        )
        .to_lowercase();
        ports.insert(name.clone(), json!({ "name": name, "port": port["port"], "protocol": port["protocol"], "targetPort": port["targetPort"], "appProtocol": port["appProtocol"] }));
    }
    let spec = json!({ "selector": own.labels, "ports": Vec::from_iter(ports.values()) });
    (!ports.is_empty()).then(|| {
        (
            names.id("service"),
            with_spec("v1", "Service", &names.service(), &own.labels, spec),
        )
    })
}

/// The Deployment among `objects` as a candidate, with its configuration and a Service.
pub fn candidate(own: &App, objects: &[Manifest]) -> Result<Vec<Manifest>, Problem> {
    let (mut pod, mut copies) = pod_apart(own, objects)?;
    let mut deployment = canary::stable(objects).cloned().unwrap_or_default();
    deployment["metadata"]["name"] = own.names.deployment().into();
    relabel(&mut deployment["metadata"]["labels"], own);
    relabel(&mut deployment["spec"]["selector"]["matchLabels"], own);
    relabel(&mut pod["metadata"]["labels"], own);
    deployment["spec"]["template"] = pod;
    copies.push((own.names.id("deployment"), deployment));
    copies.extend(service(&own.names, own, objects));
    Ok(copies)
}

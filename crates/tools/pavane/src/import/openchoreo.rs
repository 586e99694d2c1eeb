//! OpenChoreo 1.2's Components, Workloads, ReleaseBindings and SecretReferences, as ours.

use api_types::{API_VERSION, DEFAULT, Kind, labels, text};
use render::{expansion::escape, tidy};
use serde_json::{Value, json};

use super::{
    Imported,
    source::{Notes, Source, opened},
};
use crate::manifests::Manifest;

/// The outputs that OpenChoreo's resource types share with our classes of the same names.
const OUTPUTS: [&str; 6] = ["host", "port", "database", "username", "password", "url"];
const CLASSES: [&str; 2] = ["postgres", "valkey"];

/// Whether it is one of those four, in the form that 1.2 gives them.
pub fn is_of_1_2(manifest: &Manifest) -> bool {
    let spec = &manifest.value["spec"];
    manifest.value["apiVersion"] == API_VERSION
        && (["ReleaseBinding", "SecretReference"].contains(&manifest.kind())
            || spec["componentType"].is_object()
            || spec["container"].is_object())
}

/// An object with the name, the labels and the annotations of `from`.
fn object(kind: Kind, from: &Manifest, spec: Value) -> Value {
    let stated = &from.value["metadata"];
    let mut metadata = Value::from_iter(
        ["name", "namespace", "labels", "annotations"].map(|field| (field, stated[field].clone())),
    );
    if let Some(annotations) = metadata["annotations"].as_object_mut() {
        annotations.remove(labels::LAST_APPLIED);
    }
    tidy(
        json!({ "apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata, "spec": spec }),
    )
}

fn listed(items: impl IntoIterator<Item = Value>) -> Option<Vec<Value>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

/// The `valueFrom` of a variable or a file. A SecretReference has become a ConfigurationGroup.
fn value_from(entry: &mut Source) -> Option<Value> {
    let to = entry.take("valueFrom").take("secretKeyRef").value();
    to.is_object()
        .then(|| json!({ "configurationGroupRef": to }))
}

fn variables(container: &mut Source) -> Option<Vec<Value>> {
    listed(container.take("env").items().into_iter().map(|mut entry| {
        // There it was in a ConfigMap, where `$(…)` is plain text.
        let value = entry.take("value").text().map(|value| escape(&value));
        json!({ "key": entry.take("key").value(), "value": value, "valueFrom": value_from(&mut entry) })
    }))
}

fn files(container: &mut Source) -> Option<Vec<Value>> {
    listed(container.take("files").items().into_iter().map(|mut entry| {
        let [folder, name] = ["mountPath", "key"].map(|key| entry.take(key).text().unwrap_or_default());
        json!({ "mountPath": format!("{}/{name}", folder.trim_end_matches('/')), "value": entry.take("value").text(), "valueFrom": value_from(&mut entry) })
    }))
}

fn build(mut workflow: Source) -> Option<Value> {
    let name = workflow.take("name").text()?;
    workflow.skip(&["kind"]);
    let mut parameters = workflow.take("parameters");
    let (mut repository, mut docker) = (parameters.take("repository"), parameters.take("docker"));
    let Some(url) = repository.take("url").text() else {
        workflow.note("it names no repository, and so does not become a build");
        return None;
    };
    if docker.peek().is_null() {
        workflow.note(format!("{name} is not carried over; the build takes the repository's Dockerfile, or writes one for its language"));
    }
    let path = |source: &mut Source, key| {
        source.take(key).text().map(|path| {
            format!(
                "./{}",
                path.trim_start_matches("./").trim_start_matches('/')
            )
        })
    };
    let stated = [
        ("docker-context", "context"),
        ("dockerfile-path", "filePath"),
    ]
    .map(|(name, key)| Some(json!({ "name": name, "value": path(&mut docker, key)? })));
    let app_path = path(&mut repository, "appPath").unwrap_or(".".into());
    Some(json!({
        "repository": { "url": url, "revision": repository.take("revision").value().as_object().unwrap_or(&Default::default()), "appPath": app_path },
        "templateRef": { "engine": "job", "name": "docker", "parameters": listed(stated.into_iter().flatten()) },
    }))
}

fn component(mut spec: Source) -> Value {
    if spec.take("autoDeploy").value() != true {
        spec.note("autoDeploy is off, and here every change reaches the first environment; a freeze holds that");
    }
    let mut build = build(spec.take("workflow"));
    if let (Some(build), true) = (&mut build, spec.take("autoBuild").value() == true) {
        build["trigger"] = json!({});
    }
    let mut ours = Value::from_iter(
        ["owner", "componentType", "parameters", "traits"].map(|key| (key, spec.take(key).value())),
    );
    ours["build"] = build.into();
    ours
}

/// `all` are searched for the endpoint, since its address has no scheme if it is one of gRPC.
fn endpoint_connection(
    mut dependency: Source,
    own_project: &str,
    all: &[Manifest],
) -> (String, Value) {
    let [project, component, endpoint] =
        ["project", "component", "name"].map(|key| dependency.take(key).text());
    let (component, endpoint) = (component.unwrap_or_default(), endpoint.unwrap_or_default());
    dependency.skip(&["visibility"]);
    let owner = json!({ "projectName": project.as_deref().unwrap_or(own_project), "componentName": component });
    let target = all
        .iter()
        .find(|found| found.kind() == "Workload" && found.value["spec"]["owner"] == owner);
    let is_grpc =
        target.is_some_and(|found| found.value["spec"]["endpoints"][&endpoint]["type"] == "gRPC");
    let variable = |(field, name): (String, Source)| {
        let value = match field.as_str() {
            "address" if is_grpc => "{{ .host }}:{{ .port }}".into(),
            "address" => "{{ .uri }}".into(),
            field => format!("{{{{ .{field} }}}}"),
        };
        if field == "address" && target.is_none() {
            name.note(format!("the Workload of {component} is not among the files; if its endpoint is gRPC, write {{{{ .host }}}}:{{{{ .port }}}}"));
        }
        json!({ "name": name.value(), "value": value })
    };
    let env = Vec::from_iter(
        dependency
            .take("envBindings")
            .entries()
            .into_iter()
            .map(variable),
    );
    let name = Vec::from_iter(
        project
            .iter()
            .filter(|project| *project != own_project)
            .chain([&component, &endpoint])
            .cloned(),
    )
    .join("-");
    (
        name,
        json!({ "type": "api", "params": { "projectName": project, "componentName": component, "endpoint": endpoint }, "inject": { "env": env } }),
    )
}

fn resource_connection(mut dependency: Source) -> (String, Value) {
    let name = dependency.take("ref").text().unwrap_or_default();
    dependency
        .take("fileBindings")
        .refuse("a Resource's outputs become variables");
    let variable = |(output, name): (String, Source)| {
        let value = match output.as_str() {
            "connectionString" => "{{ .host }}:{{ .port }},password={{ .password }}".into(),
            output if OUTPUTS.contains(&output) => format!("{{{{ .{output} }}}}"),
            _ => {
                name.refuse(format!(
                    "the shipped ResourceClasses have only the outputs {}",
                    OUTPUTS.join(", ")
                ));
                return None;
            }
        };
        Some(json!({ "name": name.value(), "value": value }))
    };
    let env = Vec::from_iter(
        dependency
            .take("envBindings")
            .entries()
            .into_iter()
            .filter_map(variable),
    );
    (
        name.clone(),
        json!({ "type": "resource", "params": { "name": name }, "inject": { "env": env } }),
    )
}

/// `component` is the spec of its Component, if that is among the files. It gets the Workload's files.
fn workload(mut spec: Source, component: Option<&mut Value>, all: &[Manifest]) -> Value {
    let (owner, mut container, mut dependencies) = (
        spec.take("owner").value(),
        spec.take("container"),
        spec.take("dependencies"),
    );
    match component {
        Some(component) if let Some(files) = files(&mut container) => {
            component["application"] = tidy(json!({ "fileMounts": files }))
        }
        Some(_) => {}
        None => container.take("files").refuse(
            "they go into the Component's application.fileMounts, so import the two together",
        ),
    }
    let mut main = Value::from_iter(
        ["image", "command", "args"].map(|key| (key, container.take(key).value())),
    );
    main["env"] = variables(&mut container).into();
    let endpoints = dependencies
        .take("endpoints")
        .items()
        .into_iter()
        .map(|one| endpoint_connection(one, text(&owner["projectName"]), all));
    let connections = serde_json::Map::from_iter(
        endpoints.chain(
            dependencies
                .take("resources")
                .items()
                .into_iter()
                .map(resource_connection),
        ),
    );
    json!({ "owner": owner, "containers": { "main": main }, "endpoints": spec.take("endpoints").value(), "connections": Some(connections).filter(|all| !all.is_empty()) })
}

fn settings(mut spec: Source) -> Value {
    spec.take("releaseName")
        .refuse("the first environment follows the Component, and pavane promote fills the others");
    spec.skip_if("state", &["Active".into()]);
    spec.take("state").refuse("run pavane undeploy");
    let mut container = spec.take("workloadOverrides").take("container");
    let application =
        tidy(json!({ "env": variables(&mut container), "fileMounts": files(&mut container) }));
    let kept = [
        "owner",
        "environment",
        "componentTypeEnvironmentConfigs",
        "traitEnvironmentConfigs",
    ];
    let mut ours = Value::from_iter(kept.map(|key| (key, spec.take(key).value())));
    ours["application"] = Some(application)
        .filter(|application| *application != json!({}))
        .into();
    ours
}

fn group(mut spec: Source) -> Value {
    spec.take("template").skip_if("type", &["Opaque".into()]);
    spec.skip_if("refreshInterval", &["1h".into()]);
    spec.note("its values come from the DataPlane's secretStoreRef, or without one from its Vault");
    let entry = |mut entry: Source| {
        let mut remote = entry.take("remoteRef");
        let parts =
            ["key", "property", "version"].map(|key| remote.take(key).text().unwrap_or_default());
        json!({ "key": entry.take("secretKey").value(), "values": [{ "vaultKey": parts.join("#").trim_end_matches('#') }] })
    };
    json!({ "configurations": Vec::from_iter(spec.take("data").items().into_iter().map(entry)) })
}

fn project(mut spec: Source) -> Value {
    let stated = spec.take("deploymentPipelineRef").value();
    json!({ "deploymentPipelineRef": stated.get("name").unwrap_or(&stated).as_str().unwrap_or(DEFAULT) })
}

fn resource(mut spec: Source) -> Value {
    json!({ "owner": spec.take("owner").value(), "className": spec.take("type").value()["name"] })
}

/// What there is in place of a kind that is not converted.
fn advice(kind: &str) -> &'static str {
    match kind {
        "ComponentRelease" | "RenderedRelease" => "a Binding keeps its own revisions",
        "ProjectReleaseBinding" | "ResourceReleaseBinding" => "it is made where something runs",
        "WorkflowRun" => "pavane build starts a build",
        "Resource" | "ResourceType" | "ClusterResourceType" => {
            "write a ResourceClass, and a Resource of it"
        }
        "Environment" | "DeploymentPipeline" | "DataPlane" | "ClusterDataPlane" => {
            "write Pavane's own, or keep the defaults"
        }
        _ => "Pavane has no such kind",
    }
}

/// Converts `all`. Types and traits stay as they are.
pub fn import(all: &[Manifest]) -> Imported {
    let notes = Notes::default();
    let spec_of = |manifest| {
        let mut whole = Manifest::clone(manifest);
        // Its annotations are all copied.
        whole.value["metadata"] = json!({ "name": manifest.name() });
        opened(&whole, &notes).take("spec")
    };
    let mut manifests = Vec::new();
    // A Workload adds to its Component.
    let (workloads, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|found| found.kind() == "Workload");
    for found in others.into_iter().chain(workloads) {
        let (stated, is_theirs) = (
            &found.value["spec"],
            found.value["apiVersion"] == API_VERSION,
        );
        let (kind, spec) = match found.kind() {
            "Component" if is_of_1_2(found) => (Kind::Component, component(spec_of(found))),
            "Workload" if is_of_1_2(found) => {
                let owner = &stated["owner"];
                let is_its = |other: &&mut Value| {
                    other["kind"] == "Component"
                        && other["metadata"]["name"] == owner["componentName"]
                        && other["spec"]["owner"]["projectName"] == owner["projectName"]
                };
                (
                    Kind::Workload,
                    workload(
                        spec_of(found),
                        manifests
                            .iter_mut()
                            .rfind(is_its)
                            .map(|component| &mut component["spec"]),
                        all,
                    ),
                )
            }
            "ReleaseBinding" if is_theirs => (Kind::ComponentSettings, settings(spec_of(found))),
            "SecretReference" if is_theirs => (Kind::ConfigurationGroup, group(spec_of(found))),
            "Project" if is_theirs => (Kind::Project, project(spec_of(found))),
            "Resource" if is_theirs && CLASSES.contains(&text(&stated["type"]["name"])) => {
                (Kind::Resource, resource(spec_of(found)))
            }
            _ if let Some(kind) =
                Kind::of(&found.value).filter(|kind| Kind::DEFINITIONS.contains(kind)) =>
            {
                (kind, stated.clone())
            }
            other => {
                Source::new(found.locate(""), true.into(), &notes).refuse(advice(other));
                continue;
            }
        };
        manifests.push(object(kind, found, spec));
    }
    Imported::new(manifests, &notes)
}

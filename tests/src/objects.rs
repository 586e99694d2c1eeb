//! Small manifests.

use api_types::{API_VERSION, labels};
use serde_json::{Value, json};

use crate::text;

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

pub fn name_of(manifest: &Value) -> String {
    format!("{}/{}", text(&manifest["kind"]), text(&manifest["metadata"]["name"]))
}

/// `manifest` with a merge patch, written as YAML, laid over it.
pub fn with(mut manifest: Value, patch: &str) -> Value {
    json_patch::merge(&mut manifest, &yaml(patch));
    manifest
}

pub fn object(api_version: &str, kind: &str, name: &str, body: &str) -> Value {
    with(json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name } }), body)
}

pub fn ours(kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": API_VERSION, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

pub fn owner(component: &str) -> Value {
    json!({ "projectName": "default", "componentName": component })
}

pub fn config(name: &str, value: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": { "key": value } })
}

/// A Secret with the default project's label.
pub fn secret(name: &str, data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name, "labels": { labels::PROJECT: "default" } }, "stringData": data })
}

/// A Kubernetes Deployment, StatefulSet or DaemonSet.
pub fn pods(kind: &str, name: &str, image: &str) -> Value {
    let template = json!({ "metadata": { "labels": { "app": name } }, "spec": { "containers": [{ "name": "main", "image": image }] } });
    json!({ "apiVersion": "apps/v1", "kind": kind, "metadata": { "name": name }, "spec": { "selector": { "matchLabels": { "app": name } }, "template": template } })
}

pub fn claim(name: &str) -> Value {
    object(
        "v1",
        "PersistentVolumeClaim",
        name,
        "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}",
    )
}

/// The default pipeline, with a path for each source and target.
pub fn pipeline(paths: &[(&str, &str)]) -> Value {
    let path =
        |(from, to): &(&str, &str)| json!({ "sourceEnvironmentRef": from, "targetEnvironmentRefs": [{ "name": to }] });
    ours("DeploymentPipeline", "default", json!({ "promotionPaths": Vec::from_iter(paths.iter().map(path)) }))
}

pub fn route(name: &str) -> Value {
    object("gateway.networking.k8s.io/v1", "HTTPRoute", name, "spec: {parentRefs: [{name: gateway}]}")
}

/// A Release with no timers, so that only its watches can wake it. Each object's id is its kind and name.
pub fn release(name: &str, objects: &[Value]) -> Value {
    let resources: Vec<Value> =
        objects.iter().map(|object| json!({ "id": name_of(object).replace('/', "-"), "object": object })).collect();
    ours(
        "Release",
        name,
        json!({ "owner": owner(name), "environmentName": "development", "interval": "0s", "progressingInterval": "0", "resources": resources }),
    )
}

pub fn component(name: &str, r#type: &str) -> Value {
    ours("Component", name, json!({ "owner": { "projectName": "default" }, "type": r#type }))
}

pub fn workload(name: &str, image: &str) -> Value {
    ours(
        "Workload",
        name,
        json!({ "owner": owner(name), "containers": { "main": { "image": image } }, "endpoints": { "api": { "type": "REST", "port": 8080 } } }),
    )
}

/// A Component, its Workload and its Service.
pub fn service(name: &str, image: &str) -> [Value; 3] {
    [
        component(name, "Service"),
        workload(name, image),
        ours("Service", name, json!({ "owner": owner(name), "workloadName": name })),
    ]
}

pub fn group(name: &str, key: &str, value: &str) -> Value {
    ours("ConfigurationGroup", name, json!({ "configurations": [{ "key": key, "values": [{ "value": value }] }] }))
}

/// A Component, its track `main`, an artifact with the endpoint `api`, and a Deployment in `development`.
pub fn tracked(name: &str, image: &str) -> [Value; 4] {
    let endpoint = yaml(
        "{metadata: {name: api}, spec: {type: REST, backendRef: {type: componentRef, basePath: /v1, componentRef: {port: 8080}}}}",
    );
    let artifact = json!({ "targetArtifact": { "fromImageRef": { "image": image } }, "configuration": { "endpointTemplates": [endpoint] } });
    let part = |kind: &str, spec: Value, marks: &[(&str, &str)]| {
        let mut part = ours(kind, name, spec);
        part["metadata"]["labels"] = json!(labels::of(
            [(labels::PROJECT, "default"), (labels::COMPONENT, name)].into_iter().chain(marks.iter().copied())
        ));
        part
    };
    let (track, environment) = ((labels::TRACK, "main"), (labels::ENVIRONMENT, "development"));
    [
        component(name, "Service"),
        part("DeploymentTrack", json!({}), &[(labels::NAME, "main")]),
        part("DeployableArtifact", artifact, &[track]),
        part("Deployment", json!({ "deploymentArtifactRef": name }), &[track, environment, (labels::NAME, "first")]),
    ]
}

/// The simulator ends a run at once, unless `repository` holds `hold-build`.
pub fn build(name: &str, component: &str, engine: &str, repository: &str) -> Value {
    let repository = json!({ "url": format!("https://git.example/{repository}"), "appPath": ".", "revision": {} });
    ours(
        "Build",
        name,
        json!({ "owner": owner(component), "repository": repository, "templateRef": { "engine": engine, "name": "docker" } }),
    )
}

/// A role with these rules and its binding to a user, for one namespace or the whole cluster.
pub fn grant(user: &str, clusterwide: bool, rules: &str) -> [Value; 2] {
    let (rbac, kind) = ("rbac.authorization.k8s.io/v1", if clusterwide { "ClusterRole" } else { "Role" });
    let binding = format!("{{roleRef: {{kind: {kind}, name: {user}}}, subjects: [{{kind: User, name: {user}}}]}}");
    [object(rbac, kind, user, &format!("rules: {rules}")), object(rbac, &format!("{kind}Binding"), user, &binding)]
}

/// The condition of this type, or null.
pub fn condition<'a>(manifest: &'a Value, r#type: &str) -> &'a Value {
    crate::items(&manifest["status"]["conditions"]).iter().find(|found| found["type"] == r#type).unwrap_or(&Value::Null)
}

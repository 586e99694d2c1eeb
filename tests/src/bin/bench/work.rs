//! What is applied.

use serde_json::{Value, json};
use tests::objects::{self, object, pods, with};

/// The manifests of one application or component, in the order of applying.
pub type Item = Vec<Value>;

/// The name of the item that goes first and is not timed. It opens the connections, and shows the floor what to write.
pub const SAMPLE: &str = "sample";

pub fn name(index: usize) -> String {
    format!("app{index}")
}

/// A Deployment scaled to zero, a ServiceAccount, a Service and an Ingress. A new version changes all four.
pub fn application(name: &str, version: usize) -> [Value; 4] {
    let backend =
        format!("spec: {{defaultBackend: {{service: {{name: {name}, port: {{number: 80}}}}}}}}");
    let objects = [
        with(
            pods("Deployment", name, &format!("app:{version}")),
            "spec: {replicas: 0}",
        ),
        object("v1", "ServiceAccount", name, "{}"),
        object(
            "v1",
            "Service",
            name,
            &format!("spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}"),
        ),
        object("networking.k8s.io/v1", "Ingress", name, &backend),
    ];
    objects.map(|object| {
        with(
            object,
            &format!("metadata: {{labels: {{version: v{version}}}}}"),
        )
    })
}

/// With the default intervals.
pub fn release(name: &str, version: usize) -> Item {
    vec![with(
        objects::release(name, &application(name, version)),
        "spec: {interval: null, progressingInterval: null}",
    )]
}

/// Each thousand are in a project, and so a namespace, of their own.
pub fn releases(count: usize, version: usize) -> Vec<Item> {
    let item = |index: usize| {
        let mut item = release(&name(index), version);
        if index >= 1000 {
            item[0]["spec"]["owner"]["projectName"] = format!("project{}", index / 1000).into();
        }
        item
    };
    (0..count).map(item).collect()
}

fn using(group: &str) -> Value {
    json!({ "envFrom": [{ "configurationGroupRef": { "name": group } }] })
}

/// A component of the binding flow, with one pod and one public route.
pub fn bound(name: &str, group: &str) -> Item {
    let mut parts = objects::service(name, "image:1");
    parts[2]["spec"]["application"] = using(group);
    parts[2]["spec"]["apis"] =
        objects::yaml("{api: {type: REST, rest: {backend: {port: 8080}, exposeLevels: [Public]}}}");
    parts.into()
}

/// The same in the track flow.
pub fn tracked(name: &str, group: &str) -> Item {
    let mut parts = objects::tracked(name, "image:1");
    parts[2]["spec"]["configuration"]["application"] = using(group);
    parts.into()
}

/// The same as a component of this ComponentType.
pub fn typed(name: &str, group: &str, of_type: &Value) -> Item {
    let named = json!({ "kind": of_type["kind"], "name": format!("deployment/{}", tests::text(&of_type["metadata"]["name"])) });
    objects::of_a_type(
        name,
        "image:1",
        &json!({ "componentType": named, "application": using(group) }).to_string(),
    )
    .into()
}

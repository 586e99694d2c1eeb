//! The file `workload.yaml`, in which a repository describes its application.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use api_types::{
    Connection, Container, EndpointSchema, EndpointType, EndpointVisibility, Injection, Owner,
    TypedEndpoint, Workload, WorkloadEndpoint, WorkloadSpec, decode, labels, names,
};
use serde::Deserialize;
use serde_json::{Value, json};
use validation::Checked;

use crate::manifests;

pub const FILE: &str = "workload.yaml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Descriptor {
    #[serde(rename = "apiVersion")]
    _api_version: Value,
    #[serde(rename = "kind")]
    _kind: Value,
    metadata: Metadata,
    endpoints: Vec<Served>,
    connections: Vec<Called>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Served {
    name: String,
    port: std::num::NonZeroU16,
    r#type: EndpointType,
    schema_file: Option<String>,
    context: Option<String>,
    #[serde(default)]
    visibility: Vec<EndpointVisibility>,
    target_port: Option<std::num::NonZeroU16>,
    base_path: Option<String>,
    display_name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Called {
    name: String,
    #[serde(default)]
    r#type: api_types::ConnectionType,
    params: BTreeMap<String, String>,
    #[serde(default)]
    inject: Injection,
}

/// The Workload of an image and a descriptor's text, which may be empty. `read` gives a file that it names.
pub fn workload(
    owner: Owner,
    image: String,
    text: &str,
    read: impl Fn(&str) -> Result<String>,
) -> Result<Workload> {
    let documents = manifests::parse(FILE, text)?;
    ensure!(
        documents.len() <= 1,
        "{FILE}: it may describe only one workload"
    );
    let at = |cause: String| {
        let field = cause.split(": ").next().unwrap_or_default();
        let line = documents.first().map_or(1, |found| found.line(field));
        anyhow!("{FILE}:{line}: {cause}")
    };
    let descriptor: Descriptor = documents
        .first()
        .map_or(Ok(Descriptor::default()), |found| decode(&found.value))
        .map_err(at)?;

    let stated = descriptor.metadata.name;
    let name = stated.unwrap_or_else(|| owner.component_name.clone());
    let mut spec = WorkloadSpec {
        owner,
        ..Default::default()
    };
    let main = Container {
        image,
        ..Default::default()
    };
    spec.template.containers.insert("main".into(), main);
    let mut contexts = BTreeMap::new();
    for (index, served) in descriptor.endpoints.into_iter().enumerate() {
        let content = served.schema_file.map(|file| read(&file)).transpose();
        let content =
            content.map_err(|error| at(format!("endpoints[{index}].schemaFile: {error:#}")))?;
        let schema = content.map(|content| EndpointSchema {
            r#type: json!(served.r#type).as_str().map(String::from),
            content: Some(content),
        });
        contexts.extend(served.context.map(|context| (served.name.clone(), context)));
        let endpoint = WorkloadEndpoint {
            r#type: served.r#type,
            port: served.port.get().into(),
            schema,
            of_a_type: TypedEndpoint {
                visibility: served.visibility,
                target_port: served.target_port.map(|port| port.get().into()),
                base_path: served.base_path,
                display_name: served.display_name,
            },
        };
        let earlier = spec.template.endpoints.insert(served.name, endpoint);
        let twice = format!("endpoints[{index}].name: it is used twice; give each its own");
        ensure!(earlier.is_none(), at(twice));
    }
    spec.template.connections = connections(descriptor.connections).map_err(at)?;
    spec.check().context(FILE)?;
    let mut workload = Workload::new("", &names::as_name(&name), spec);
    workload.metadata.namespace = None;
    workload.set_annotation(
        labels::CONTEXTS,
        (!contexts.is_empty()).then(|| json!(contexts).to_string()),
    );
    Ok(workload)
}

/// The error starts with the field at fault.
fn connections(listed: Vec<Called>) -> Result<BTreeMap<String, Connection>, String> {
    let mut connections = BTreeMap::new();
    for (index, called) in listed.into_iter().enumerate() {
        let connection = Connection {
            r#type: called.r#type,
            params: called.params,
            inject: called.inject,
        };
        if connections.insert(called.name, connection).is_some() {
            return Err(format!(
                "connections[{index}].name: it is used twice; give each its own"
            ));
        }
    }
    Ok(connections)
}

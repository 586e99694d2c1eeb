//! The file `workload.yaml`, in which a repository describes its application.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use api_types::{
    Connection, Container, EndpointSchema, EndpointType, Injection, Owner, Workload,
    WorkloadEndpoint, WorkloadSpec, decode, labels, names,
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
        anyhow!(
            "{FILE}:{}: {cause}",
            documents.first().map_or(1, |found| found
                .line(cause.split(": ").next().unwrap_or_default()))
        )
    };
    let descriptor: Descriptor = documents
        .first()
        .map_or(Ok(Descriptor::default()), |found| decode(&found.value))
        .map_err(at)?;

    let name = descriptor
        .metadata
        .name
        .unwrap_or_else(|| owner.component_name.clone());
    let mut spec = WorkloadSpec {
        owner,
        ..Default::default()
    };
    spec.template.containers.insert(
        "main".into(),
        Container {
            image,
            ..Default::default()
        },
    );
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
        let earlier = spec.template.endpoints.insert(
            served.name,
            WorkloadEndpoint {
                r#type: served.r#type,
                port: served.port.get().into(),
                schema,
            },
        );
        ensure!(
            earlier.is_none(),
            at(format!(
                "endpoints[{index}].name: it is used twice; give each its own"
            ))
        );
    }
    for (
        index,
        Called {
            name,
            r#type,
            params,
            inject,
        },
    ) in descriptor.connections.into_iter().enumerate()
    {
        let earlier = spec.template.connections.insert(
            name,
            Connection {
                r#type,
                params,
                inject,
            },
        );
        ensure!(
            earlier.is_none(),
            at(format!(
                "connections[{index}].name: it is used twice; give each its own"
            ))
        );
    }
    spec.check().context(FILE)?;
    let mut workload = Workload::new("", &names::as_name(&name), spec);
    workload.metadata.namespace = None;
    workload.set_annotation(
        labels::CONTEXTS,
        (!contexts.is_empty()).then(|| json!(contexts).to_string()),
    );
    Ok(workload)
}

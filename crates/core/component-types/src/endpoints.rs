//! A Workload's endpoints as a type sees them, and the helpers for those.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{EndpointType, EndpointVisibility, WorkloadEndpoint};
use serde_json::{Value, json};
use templates::schema::entries;

type Endpoints = BTreeMap<String, WorkloadEndpoint>;

const PORT_NAME: usize = 15;
const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];

fn target_port(endpoint: &WorkloadEndpoint) -> i32 {
    endpoint.of_a_type.target_port.unwrap_or(endpoint.port)
}

pub fn variable(endpoints: &Endpoints) -> Value {
    let one = |endpoint: &WorkloadEndpoint| {
        let mut seen = BTreeSet::new();
        let mut visibility = [
            &[EndpointVisibility::Project],
            &endpoint.of_a_type.visibility[..],
        ]
        .concat();
        visibility.retain(|level| seen.insert(*level));
        let mut shown = json!(endpoint.of_a_type);
        // OpenChoreo no longer tells the two apart.
        shown["type"] = json!(if endpoint.r#type == EndpointType::REST {
            EndpointType::HTTP
        } else {
            endpoint.r#type
        });
        shown["port"] = endpoint.port.into();
        shown["targetPort"] = target_port(endpoint).into();
        shown["visibility"] = json!(visibility);
        shown
    };
    endpoints
        .iter()
        .map(|(name, endpoint)| (name, one(endpoint)))
        .collect()
}

fn port_name(endpoint: &str, port: i32, taken: &mut BTreeSet<String>) -> String {
    let mut clean = endpoint.to_lowercase().replace('_', "-");
    clean.retain(|sign| sign.is_ascii_alphanumeric() || sign == '-');
    let cut =
        |text: &str, length: usize| text[..text.len().min(length)].trim_matches('-').to_owned();
    let base = Some(cut(&clean, PORT_NAME))
        .filter(|base| !base.is_empty())
        .unwrap_or(format!("port-{port}"));
    let numbered = (2..)
        .map(|number| format!("-{number}"))
        .map(|suffix| cut(&base, PORT_NAME - suffix.len()) + &suffix);
    [base.clone()]
        .into_iter()
        .chain(numbered)
        .find(|name| taken.insert(name.clone()))
        .unwrap_or_default()
}

pub fn service_ports(endpoints: &Endpoints) -> Value {
    let (mut ports, mut names) = (BTreeSet::new(), BTreeSet::new());
    let port = |(name, endpoint): (&String, &WorkloadEndpoint)| {
        let protocol = if endpoint.r#type == EndpointType::UDP {
            "UDP"
        } else {
            "TCP"
        };
        ports.insert((endpoint.port, protocol)).then(|| {
            json!({ "name": port_name(name, endpoint.port, &mut names), "port": endpoint.port, "targetPort": target_port(endpoint), "protocol": protocol })
        })
    };
    endpoints.iter().filter_map(port).collect()
}

fn of_openapi(text: &str) -> Vec<Value> {
    let document: Value = serde_saphyr::from_str(text).unwrap_or_default();
    let operations = entries(&document["paths"]).flat_map(|(path, item)| {
        let methods = entries(item).filter(|(method, _)| METHODS.contains(&method.as_str()));
        methods.map(move |(method, _)| json!({ "kind": "HTTP", "method": method.to_uppercase(), "path": path }))
    });
    operations.collect()
}

fn of_proto(text: &str) -> Vec<Value> {
    let Some(tokens) = templates::schema::pattern(r#"(?s)//[^\n]*|/\*.*?\*/|"[^"]*"|[\w.]+|\S"#)
    else {
        return Vec::new();
    };
    let words = Vec::from_iter(
        tokens
            .find_iter(text)
            .map(|found| found.as_str())
            .filter(|word| !word.starts_with('/')),
    );
    let (mut package, mut service, mut methods) = (String::new(), "", BTreeSet::new());
    for three in words.windows(3) {
        match three {
            ["package", name, ";"] => package = format!("{name}."),
            ["service", name, "{"] => service = name,
            ["rpc", name, "("] => _ = methods.insert((service, *name)),
            _ => {}
        }
    }
    methods.into_iter().map(|(service, method)| json!({ "kind": "gRPC", "service": format!("{package}{service}"), "method": method })).collect()
}

/// The operations of each endpoint whose schema has any.
pub fn resources(endpoints: &Endpoints) -> Value {
    let of = |endpoint: &WorkloadEndpoint| {
        let content = endpoint.schema.as_ref()?.content.as_deref()?;
        let found = if endpoint.r#type == EndpointType::Grpc {
            of_proto(content)
        } else {
            of_openapi(content)
        };
        Some(found).filter(|found| !found.is_empty())
    };
    endpoints
        .iter()
        .filter_map(|(name, endpoint)| Some((name, of(endpoint)?)))
        .collect()
}

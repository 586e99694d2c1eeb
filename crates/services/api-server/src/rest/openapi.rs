//! The operations as an OpenAPI document.

use api_types::items;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{OPERATIONS, ROOT, dumps, stored_logs};
use crate::{Failure, stream};

const FAILURES: [(&str, &str); 7] = [
    ("400", "The request is not valid, or can't be done now"),
    ("401", "The token is missing or not valid"),
    ("403", "The caller may not do this"),
    ("404", "It does not exist, or the caller does not see it"),
    ("409", "It exists already, or has changed meanwhile"),
    ("413", "The body is past 2 MiB"),
    ("503", "A cluster does not answer"),
];

fn in_path(name: &str) -> Value {
    json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string", "minLength": 1 } })
}

fn content(description: &str, r#type: &str, schema: &Value) -> Value {
    json!({ "description": description, "content": { r#type: { "schema": schema } } })
}

/// The OpenAPI document.
pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let failure = json!(generator.subschema_for::<Failure>());
    let responses = |status: &str, success: Value| {
        let failures = FAILURES.map(|(status, _)| {
            (
                status,
                json!({ "$ref": format!("#/components/responses/{status}") }),
            )
        });
        Value::from_iter(failures.into_iter().chain([(status, success)]))
    };
    let mut paths = json!({});
    for operation in OPERATIONS.iter() {
        let fields =
            json!({ "success": { "const": true }, "data": (operation.output)(&mut generator) });
        let answer =
            json!({ "type": "object", "required": ["success", "data"], "properties": fields });
        let input = &operation.input;
        let parameters = parameters(operation);
        let mut entry = json!({
            "operationId": operation.name,
            "summary": operation.about,
            "parameters": parameters,
            "responses": responses(operation.status.as_str(), content("Done", "application/json", &answer)),
        });
        if operation.writes() {
            entry["requestBody"] = content("Its input", "application/json", input);
            entry["requestBody"]["required"] = input["required"].is_array().into();
        }
        paths[format!("{ROOT}{}", operation.path)][operation.method.as_str().to_lowercase()] =
            entry;
    }
    describe_streams(&mut paths, responses);
    describe_dumps(&mut paths, responses);
    for path in ["/health", "/ready"] {
        let answer = content("It serves", "text/plain", &json!({ "type": "string" }));
        paths[path]["get"] =
            json!({ "operationId": path[1..], "security": [], "responses": { "200": answer } });
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Pavane", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "responses": Value::from_iter(FAILURES.map(|(status, about)| (status, content(about, "application/json", &failure)))),
            "schemas": generator.definitions(),
        },
    })
}

fn describe_streams(paths: &mut Value, responses: impl Fn(&str, Value) -> Value) {
    let events = content(
        "Server-sent events",
        "text/event-stream",
        &json!({ "type": "string" }),
    );
    paths[format!("{ROOT}{}", stream::PATH)]["get"] = json!({
        "operationId": "follow_changes",
        "summary": "A `change` event for each object that changes; at `sync`, read again what you show",
        "parameters": [in_path("org")],
        "responses": responses("200", events.clone()),
    });
    let mut of_logs = Vec::from(["org", "project", "environment"].map(in_path));
    of_logs.extend(in_query(&super::input::schema::<stored_logs::Asked>()));
    paths[format!("{ROOT}{}", stored_logs::stream_path())]["get"] = json!({
        "operationId": "follow_logs",
        "summary": "A `line` event for each line that is stored from now on; `failure` ends it",
        "parameters": of_logs,
        "responses": responses("200", events),
    });
}

/// The names in its path, and for an operation that only reads, those of its query.
fn parameters(operation: &super::Operation) -> Vec<Value> {
    let mut parameters: Vec<Value> = operation.parameters().map(in_path).collect();
    if !operation.writes() {
        parameters.extend(in_query(&operation.input));
    }
    parameters
}

/// The routes whose body is a dump. `responses` adds the failures to a status and its answer.
fn describe_dumps(paths: &mut Value, responses: impl Fn(&str, Value) -> Value) {
    let dump = content("The dump", "application/octet-stream", &json!({}));
    let stored = content(
        "The Backup's name",
        "application/json",
        &json!({ "type": "object" }),
    );
    let query = super::input::schema::<dumps::Query>();
    let mut parameters = Vec::from(["org", "project", "environment"].map(in_path));
    parameters.extend(in_query(&query));
    paths[dumps::path("download")]["post"] = json!({
        "operationId": "download_backup",
        "summary": "A backup's dump; the answer breaks off if that is not whole",
        "parameters": parameters,
        "responses": responses("200", dump.clone()),
    });
    paths[dumps::path("upload")]["post"] = json!({
        "operationId": "upload_backup",
        "summary": "Store a dump as a backup; it may be of any size",
        "parameters": parameters,
        "requestBody": dump,
        "responses": responses("201", stored),
    });
}

fn in_query(input: &Value) -> impl Iterator<Item = Value> {
    let fields = input["properties"].as_object().into_iter().flatten();
    fields.map(|(name, schema)| {
        let required = items(&input["required"]).contains(&json!(name));
        json!({ "name": name, "in": "query", "required": required, "schema": schema })
    })
}

//! Checks a manifest against its CRD's schema.

use std::{collections::BTreeMap, sync::LazyLock};

use api_types::{GROUP, Kind, OWN_GROUP, crd, names};
use serde_json::{Value, json};
use validation::schema::{Unknown, check, suggestion};

static SCHEMAS: LazyLock<BTreeMap<Kind, Value>> = LazyLock::new(|| {
    let text = json!({ "type": "string" });
    let any = json!({});
    let texts = json!({ "type": "object", "additionalProperties": text });
    let mut metadata = json!({ "type": "object", "properties": { "name": text, "generateName": text, "namespace": text, "labels": texts, "annotations": texts } });
    let set_by_servers = "uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink";
    for field in set_by_servers
        .split(' ')
        .chain(["finalizers", "ownerReferences"])
    {
        metadata["properties"][field] = any.clone();
    }
    let schema = |kind: &Kind| {
        let mut schema = crd::schema(*kind);
        schema["properties"]["metadata"] = metadata.clone();
        schema["properties"]["status"] = any.clone();
        // A server takes an object with no spec, and Pavane can do nothing with one.
        schema["required"] = json!(Vec::from_iter(
            schema["properties"]["spec"]["required"]
                .is_array()
                .then_some("spec")
        ));
        (*kind, schema)
    };
    Kind::ALL.iter().map(schema).collect()
});

/// Each field that the schema refuses.
pub fn errors(manifest: &Value) -> Vec<String> {
    let (Some(version), Some(kind)) = (manifest["apiVersion"].as_str(), manifest["kind"].as_str())
    else {
        return vec!["it is not a Kubernetes object, which has an apiVersion and a kind".into()];
    };
    let mut errors = Vec::new();
    match Kind::from_name(kind) {
        _ if !version.starts_with(GROUP) && !version.starts_with(OWN_GROUP) => {}
        Some(known) if version != known.api_version() => errors.push(format!(
            "apiVersion: {version:?} is not served; write {}",
            known.api_version()
        )),
        None => errors.push(format!(
            "kind: {kind:?} is not a kind of {GROUP} or {OWN_GROUP}{}",
            suggestion(kind, Kind::ALL.iter().map(|known| known.name()))
        )),
        Some(kind) => errors.extend(check("", manifest, &SCHEMAS[&kind], Unknown::Refused)),
    }
    let meta = &manifest["metadata"];
    match meta["name"].as_str() {
        None if meta["name"].is_null() && meta["generateName"].is_null() => {
            errors.push("metadata.name: it is missing".into())
        }
        Some(name) if Kind::of(manifest).is_some() && !names::is_subdomain(name) => {
            errors.push(format!(
                "metadata.name: {name:?} is not a name; use lower-case letters, digits, - and ."
            ));
        }
        _ => {}
    }
    for (key, value) in meta["labels"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key, value.as_str()?)))
    {
        if names::label_value(value) != value {
            errors.push(format!(
                "metadata.labels.{key}: use at most 63 letters, digits, -, _ and ."
            ));
        }
    }
    errors
}

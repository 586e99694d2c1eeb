//! Checks a manifest against its CRD's schema, as an API server with strict validation does.

use std::{collections::BTreeMap, sync::LazyLock};

use api_types::{GROUP, Kind, OWN_GROUP, crd, names};
use serde_json::{Value, json};

use operations::suggestion;

static SCHEMAS: LazyLock<BTreeMap<Kind, Value>> = LazyLock::new(|| {
    let text = json!({ "type": "string" });
    let any = json!({});
    let texts = json!({ "type": "object", "additionalProperties": text });
    let mut metadata = json!({ "type": "object", "properties": { "name": text, "generateName": text, "namespace": text, "labels": texts, "annotations": texts } });
    let set_by_servers = "uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink";
    set_by_servers
        .split(' ')
        .chain(["finalizers", "ownerReferences"])
        .for_each(|field| metadata["properties"][field] = any.clone());
    let schema = |kind: &Kind| {
        let mut schema = crd::schema(*kind);
        schema["properties"]["metadata"] = metadata.clone();
        schema["properties"]["status"] = any.clone();
        // A server takes an object with no spec, and Pavane can do nothing with one.
        schema["required"] =
            json!(Vec::from_iter(schema["properties"]["spec"]["required"].is_array().then_some("spec")));
        (*kind, schema)
    };
    Kind::ALL.iter().map(schema).collect()
});

pub fn errors(manifest: &Value) -> Vec<String> {
    let (Some(version), Some(kind)) = (manifest["apiVersion"].as_str(), manifest["kind"].as_str()) else {
        return vec!["it is not a Kubernetes object, which has an apiVersion and a kind".into()];
    };
    let mut errors = Vec::new();
    match Kind::from_name(kind) {
        _ if !version.starts_with(GROUP) && !version.starts_with(OWN_GROUP) => {}
        Some(known) if version != known.api_version() => {
            errors.push(format!("apiVersion: {version:?} is not served; write {}", known.api_version()))
        }
        None => errors.push(format!(
            "kind: {kind:?} is not a kind of {GROUP} or {OWN_GROUP}{}",
            suggestion(kind, Kind::ALL.iter().map(|known| known.name()))
        )),
        Some(kind) => check("", manifest, &SCHEMAS[&kind], &mut errors),
    }
    let meta = &manifest["metadata"];
    match meta["name"].as_str() {
        None if meta["name"].is_null() && meta["generateName"].is_null() => {
            errors.push("metadata.name: it is missing".into())
        }
        Some(name) if Kind::of(manifest).is_some() && !names::is_subdomain(name) => {
            errors.push(format!("metadata.name: {name:?} is not a name; use lower-case letters, digits, - and ."));
        }
        _ => {}
    }
    for (key, value) in
        meta["labels"].as_object().into_iter().flatten().filter_map(|(key, value)| Some((key, value.as_str()?)))
    {
        errors.extend(
            (names::label_value(value) != value)
                .then(|| format!("metadata.labels.{key}: use at most 63 letters, digits, -, _ and .")),
        );
    }
    errors
}

fn check(path: &str, value: &Value, schema: &Value, errors: &mut Vec<String>) {
    let found = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let word = |r#type: &str| match r#type {
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        "string" => "a string",
        "array" => "a list",
        "object" => "a map",
        _ => "nothing",
    };
    let either =
        (schema["x-kubernetes-int-or-string"] == true).then_some(if found == "integer" { "integer" } else { "string" });
    if let Some(wanted) = either
        .or(schema["type"].as_str())
        .filter(|wanted| *wanted != found && (*wanted, found) != ("number", "integer"))
    {
        let advice =
            if wanted == "string" && !value.is_array() && !value.is_object() { "; put it in quotes" } else { "" };
        return errors.push(format!("{path}: it must be {}, and is {}{advice}", word(wanted), word(found)));
    }
    let number = value.as_f64();
    let text = value.as_str();
    if let Some(options) = schema["enum"].as_array().filter(|options| !options.contains(value)) {
        let options: Vec<&str> = options.iter().filter_map(Value::as_str).collect();
        errors.push(format!(
            "{path}: {value} is not one of {}{}",
            options.join(", "),
            suggestion(text.unwrap_or_default(), options.clone())
        ));
    }
    for (bound, word, is_past) in
        [("minimum", "least", f64::lt as fn(&f64, &f64) -> bool), ("maximum", "most", f64::gt)]
    {
        let past = number.zip(schema[bound].as_f64()).is_some_and(|(number, bound)| is_past(&number, &bound));
        errors.extend(past.then(|| format!("{path}: it must be at {word} {}", schema[bound])));
    }
    errors
        .extend((text == Some("") && schema["minLength"].is_number()).then(|| format!("{path}: it may not be empty")));
    value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .for_each(|(index, item)| check(&format!("{path}[{index}]"), item, &schema["items"], errors));

    let Some(fields) = value.as_object().filter(|_| schema["type"] == "object") else { return };
    let below = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
    for (key, field) in fields {
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(inner) => check(&below(key), field, inner, errors),
            None if schema["x-kubernetes-preserve-unknown-fields"] == true => {}
            None => {
                let known = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
                errors.push(format!("{}: there is no such field{}", below(key), suggestion(key, known)));
            }
        }
    }
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    errors
        .extend(required.filter(|key| !fields.contains_key(*key)).map(|key| format!("{}: it is missing", below(key))));
}

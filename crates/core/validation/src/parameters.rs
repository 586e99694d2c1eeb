//! A Resource's parameters, and the schema that its class has for them.

use std::{collections::BTreeMap, sync::Mutex};

use api_types::{Problem, ResourceClassSpec};
use regex::Regex;
use serde_json::{Value, json};

use crate::schema;

const MAX_BYTES: usize = 16 << 10;
const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];
const KEYWORDS: [&str; 11] = [
    "type",
    "description",
    "default",
    "enum",
    "minimum",
    "maximum",
    "pattern",
    "maxLength",
    "items",
    "properties",
    "required",
];

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// A pattern, or `None` if it is none. Compiling takes far longer than matching, so the last ones are remembered.
fn compiled(pattern: &str) -> Option<Regex> {
    const REMEMBERED: usize = 64;
    static KNOWN: Mutex<BTreeMap<String, Option<Regex>>> = Mutex::new(BTreeMap::new());
    if let Some(known) = KNOWN.lock().ok()?.get(pattern) {
        return known.clone();
    }
    let new = Regex::new(pattern).ok();
    let mut known = KNOWN.lock().ok()?;
    if known.len() >= REMEMBERED {
        known.clear();
    }
    known.insert(pattern.into(), new.clone());
    new
}

/// Refuses a schema with a keyword that would not be enforced.
pub fn check_schema(field: &str, stated: &Value) -> Result<(), Problem> {
    let refuse = |key: &str, cause: String| Err(Problem::invalid(format!("{field}.{key}"), cause));
    if let Some((key, _)) = entries(stated).find(|(key, _)| !KEYWORDS.contains(&key.as_str())) {
        return refuse(
            key,
            format!("a schema here has only {}", KEYWORDS.join(", ")),
        );
    }
    if !TYPES.contains(&api_types::text(&stated["type"])) {
        return refuse("type", format!("give one of {}", TYPES.join(", ")));
    }
    if stated["pattern"]
        .as_str()
        .is_some_and(|pattern| compiled(pattern).is_none())
    {
        return refuse("pattern", "it is not a regular expression".into());
    }
    for (name, inner) in entries(&stated["properties"]) {
        check_schema(&format!("{field}.properties.{name}"), inner)?;
    }
    stated.get("items").map_or(Ok(()), |inner| {
        check_schema(&format!("{field}.items"), inner)
    })?;
    stated.get("default").map_or(Ok(()), |default| {
        completed(&format!("{field}.default"), default.clone(), stated).map(drop)
    })
}

/// Fills in the defaults, and checks the texts.
fn complete(field: &str, value: &mut Value, schema: &Value, errors: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (name, inner) in entries(&schema["properties"]) {
                if let Some(default) = inner.get("default") {
                    fields.entry(name).or_insert(default.clone());
                }
                if let Some(value) = fields.get_mut(name) {
                    complete(&format!("{field}.{name}"), value, inner, errors);
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                complete(&format!("{field}[{index}]"), item, &schema["items"], errors);
            }
        }
        Value::String(text) => {
            let pattern = schema["pattern"]
                .as_str()
                .filter(|pattern| !compiled(pattern).is_some_and(|pattern| pattern.is_match(text)));
            errors.extend(pattern.map(|pattern| format!("{field}: it must match {pattern}")));
            let limit = schema["maxLength"]
                .as_u64()
                .filter(|limit| text.chars().count() as u64 > *limit);
            errors.extend(
                limit.map(|limit| format!("{field}: it may have at most {limit} characters")),
            );
        }
        _ => {}
    }
}

fn completed(field: &str, mut value: Value, schema: &Value) -> Result<Value, Problem> {
    if value.to_string().len() > MAX_BYTES {
        return Err(Problem::invalid(field, "it is above the limit of 16 KiB"));
    }
    let mut errors = Vec::new();
    complete(field, &mut value, schema, &mut errors);
    schema::check(field, &value, schema, &mut errors);
    let problem = |error| Problem::stalled(api_types::Reason::InvalidConfiguration, error);
    Problem::join(errors.into_iter().map(problem).collect()).map(|()| value)
}

/// `stated` with the class's defaults, if it fits the class's schema.
pub fn of(field: &str, class: &ResourceClassSpec, stated: Value) -> Result<Value, Problem> {
    completed(
        field,
        stated,
        &json!({ "type": "object", "properties": class.parameters, "required": class.required }),
    )
}

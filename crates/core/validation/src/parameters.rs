//! A Resource's parameters, and the schema that its class has for them.

use api_types::{Problem, ResourceClassSpec};
use serde_json::{Value, json};

use crate::schema::{self, Unknown, entries};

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
        .is_some_and(|pattern| schema::pattern(pattern).is_none())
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
        schema::completed(
            &format!("{field}.default"),
            default.clone(),
            stated,
            Unknown::Refused,
        )
        .map(drop)
    })
}

/// `stated` with the class's defaults, if it fits the class's schema.
pub fn of(field: &str, class: &ResourceClassSpec, stated: Value) -> Result<Value, Problem> {
    schema::completed(
        field,
        stated,
        &json!({ "type": "object", "properties": class.parameters, "required": class.required }),
        Unknown::Refused,
    )
}

//! OpenAPI schemas: their references, their defaults, and whether a value fits one.

mod check;
mod references;

use api_types::{Problem, Reason};
use regex::Regex;
use serde_json::Value;

pub use check::{Unknown, check, suggestion};
pub use references::inline;

use crate::Memo;

const MAX_BYTES: usize = 16 << 10;

/// The fields of a map. Anything else has none.
pub fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// A pattern, or `None` if it is none. Compiling takes far longer than matching, so the last ones are remembered.
pub fn pattern(source: &str) -> Option<Regex> {
    static COMPILED: Memo<Regex> = Memo::new(64);
    COMPILED.get(source, Regex::new).ok()
}

/// Fills in defaults as Kubernetes does: a missing map gets its fields' defaults only if it has a default itself.
fn fill_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => {
            for (name, inner) in entries(&schema["properties"]) {
                let is_missing = fields
                    .get(name)
                    .is_none_or(|value| value.is_null() && inner["nullable"] != true);
                if let Some(default) = inner.get("default").filter(|_| is_missing) {
                    fields.insert(name.clone(), default.clone());
                }
            }
            for (name, field) in fields {
                fill_defaults(
                    field,
                    schema["properties"]
                        .get(name)
                        .unwrap_or(&schema["additionalProperties"]),
                );
            }
        }
        Value::Array(items) => {
            for item in items {
                fill_defaults(item, &schema["items"]);
            }
        }
        _ => {}
    }
}

/// `value` with the schema's defaults, if it then fits the schema.
pub fn completed(
    field: &str,
    mut value: Value,
    schema: &Value,
    unknown: Unknown,
) -> Result<Value, Problem> {
    if value.to_string().len() > MAX_BYTES {
        return Err(Problem::invalid(field, "it is above the limit of 16 KiB"));
    }
    fill_defaults(&mut value, schema);
    let problem = |error| Problem::stalled(Reason::InvalidConfiguration, error);
    Problem::join(
        check(field, &value, schema, unknown)
            .into_iter()
            .map(problem)
            .collect(),
    )
    .map(|()| value)
}

#[cfg(test)]
mod tests;

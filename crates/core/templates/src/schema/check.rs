//! Checks a value against a schema.

use api_types::{items, text};
use serde_json::{Map, Value};

use super::{entries, pattern};

/// What becomes of a field that a map's schema does not list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unknown {
    /// As an API server with strict validation does.
    Refused,
    /// As JSON Schema does, unless `additionalProperties` is false.
    Allowed,
}

/// "; did you mean …?" if one of `known` is near `typed`, else nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let scored = known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    let nearest = scored
        .filter(|(score, _)| *score > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    nearest
        .map(|(_, name)| format!("; did you mean {name}?"))
        .unwrap_or_default()
}

/// Each fault, as "field: cause".
pub fn check(path: &str, value: &Value, schema: &Value, unknown: Unknown) -> Vec<String> {
    if value.is_null() && schema["nullable"] == true {
        return Vec::new();
    }
    let causes = match wrong_type(value, schema) {
        Some(cause) => return vec![format!("{path}: {cause}")],
        None => [
            wrong_value(value, schema),
            past_a_bound(value, schema),
            wrong_size(value, schema),
            wrong_choice(value, schema, unknown),
        ],
    };
    let mut errors = Vec::from_iter(
        causes
            .into_iter()
            .flatten()
            .map(|cause| format!("{path}: {cause}")),
    );
    for part in items(&schema["allOf"]) {
        errors.extend(check(path, value, part, Unknown::Allowed));
    }
    for (index, item) in items(value).iter().enumerate() {
        errors.extend(check(
            &format!("{path}[{index}]"),
            item,
            &schema["items"],
            unknown,
        ));
    }
    if let Some(fields) = value.as_object() {
        errors.extend(check_fields(path, fields, schema, unknown));
    }
    errors
}

fn wrong_type(value: &Value, schema: &Value) -> Option<String> {
    let found = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64()?.fract() != 0.0 => "number",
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
    let wanted = match &schema["type"] {
        _ if schema["x-kubernetes-int-or-string"] == true => vec!["string", "integer"],
        Value::String(one) => vec![one.as_str()],
        several => items(several).iter().map(text).collect(),
    };
    let first = *wanted.first()?;
    if wanted.contains(&found) || (found == "integer" && wanted.contains(&"number")) {
        return None;
    }
    let is_a_word = first == "string" && !value.is_array() && !value.is_object();
    Some(format!(
        "it must be {}, and is {}{}",
        word(first),
        word(found),
        if is_a_word { "; put it in quotes" } else { "" }
    ))
}

fn wrong_value(value: &Value, schema: &Value) -> Option<String> {
    let options = schema
        .get("const")
        .map_or(items(&schema["enum"]), std::slice::from_ref);
    if !options.is_empty() && !options.contains(value) {
        let options = Vec::from_iter(
            options
                .iter()
                .map(|option| option.as_str().map_or(option.to_string(), String::from)),
        );
        return Some(format!(
            "{value} is not one of {}{}",
            options.join(", "),
            suggestion(text(value), options.iter().map(String::as_str))
        ));
    }
    let distinct =
        || std::collections::BTreeSet::from_iter(items(value).iter().map(Value::to_string)).len();
    if schema["uniqueItems"] == true && distinct() < items(value).len() {
        return Some("it has an item twice".into());
    }
    let (source, text) = schema["pattern"].as_str().zip(value.as_str())?;
    (!pattern(source).is_some_and(|pattern| pattern.is_match(text)))
        .then(|| format!("it must match {source}"))
}

fn past_a_bound(value: &Value, schema: &Value) -> Option<String> {
    let number = value.as_f64()?;
    for (inclusive, exclusive, sign, words) in [
        ("minimum", "exclusiveMinimum", 1.0, ["at least", "above"]),
        ("maximum", "exclusiveMaximum", -1.0, ["at most", "below"]),
    ] {
        // OpenAPI writes `true` beside the bound, and JSON Schema the bound itself.
        let open = &schema[if schema[exclusive] == true {
            inclusive
        } else {
            exclusive
        }];
        if open
            .as_f64()
            .is_some_and(|bound| (number - bound) * sign <= 0.0)
        {
            return Some(format!("it must be {} {open}", words[1]));
        }
        if schema[inclusive]
            .as_f64()
            .is_some_and(|bound| (number - bound) * sign < 0.0)
        {
            return Some(format!("it must be {} {}", words[0], schema[inclusive]));
        }
    }
    let times = number / schema["multipleOf"].as_f64()?;
    ((times - times.round()).abs() > 1e-9)
        .then(|| format!("it must be a multiple of {}", schema["multipleOf"]))
}

fn wrong_size(value: &Value, schema: &Value) -> Option<String> {
    let (size, [least, most], unit) = match value {
        Value::String(text) => (
            text.chars().count(),
            ["minLength", "maxLength"],
            "characters",
        ),
        Value::Array(items) => (items.len(), ["minItems", "maxItems"], "items"),
        Value::Object(fields) => (fields.len(), ["minProperties", "maxProperties"], "fields"),
        _ => return None,
    };
    match (schema[least].as_u64(), schema[most].as_u64()) {
        (Some(1..), _) if size == 0 => Some("it may not be empty".into()),
        (Some(least), _) if (size as u64) < least => {
            Some(format!("it must have at least {least} {unit}"))
        }
        (_, Some(most)) if size as u64 > most => Some(format!("it may have at most {most} {unit}")),
        _ => None,
    }
}

fn wrong_choice(value: &Value, schema: &Value, unknown: Unknown) -> Option<String> {
    let fits = |option: &&Value| check("", value, option, unknown).is_empty();
    let fitting = |keyword: &str| Some(schema[keyword].as_array()?.iter().filter(fits).count());
    if fitting("anyOf") == Some(0) {
        Some("it fits none of the schemas in anyOf".into())
    } else if let Some(count @ (0 | 2..)) = fitting("oneOf") {
        Some(format!(
            "it must fit one of the schemas in oneOf, and fits {count}"
        ))
    } else {
        schema
            .get("not")
            .filter(fits)
            .map(|_| "it fits the schema in not".into())
    }
}

fn check_fields(
    path: &str,
    fields: &Map<String, Value>,
    schema: &Value,
    unknown: Unknown,
) -> Vec<String> {
    let below = |key: &str| {
        if path.is_empty() {
            key.into()
        } else {
            format!("{path}.{key}")
        }
    };
    let is_closed = unknown == Unknown::Refused
        && schema["type"] == "object"
        && schema["x-kubernetes-preserve-unknown-fields"] != true;
    let mut errors = Vec::new();
    for (key, field) in fields {
        match schema["properties"]
            .get(key)
            .or(schema.get("additionalProperties"))
        {
            None if !is_closed => {}
            None | Some(Value::Bool(false)) => {
                let known = entries(&schema["properties"]).map(|(name, _)| name.as_str());
                errors.push(format!(
                    "{}: there is no such field{}",
                    below(key),
                    suggestion(key, known)
                ));
            }
            Some(inner) => errors.extend(check(&below(key), field, inner, unknown)),
        }
    }
    let missing = items(&schema["required"])
        .iter()
        .map(text)
        .filter(|key| !fields.contains_key(*key));
    errors.extend(missing.map(|key| format!("{}: it is missing", below(key))));
    errors
}

//! Checks a value against an OpenAPI schema, as an API server with strict validation does.

use serde_json::Value;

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

/// Adds each fault to `errors`, as "field: cause".
pub fn check(path: &str, value: &Value, schema: &Value, errors: &mut Vec<String>) {
    if let Some(cause) = wrong_type(value, schema) {
        return errors.push(format!("{path}: {cause}"));
    }
    check_bounds(path, value, schema, errors);
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        check(&format!("{path}[{index}]"), item, &schema["items"], errors);
    }
    if let Some(fields) = value.as_object()
        && schema["type"] == "object"
    {
        check_fields(path, fields, schema, errors);
    }
}

fn wrong_type(value: &Value, schema: &Value) -> Option<String> {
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
    let either = (schema["x-kubernetes-int-or-string"] == true).then_some(if found == "integer" {
        "integer"
    } else {
        "string"
    });
    if let Some(wanted) = either
        .or(schema["type"].as_str())
        .filter(|wanted| *wanted != found && (*wanted, found) != ("number", "integer"))
    {
        let advice = if wanted == "string" && !value.is_array() && !value.is_object() {
            "; put it in quotes"
        } else {
            ""
        };
        return Some(format!(
            "it must be {}, and is {}{advice}",
            word(wanted),
            word(found)
        ));
    }
    None
}

fn check_bounds(path: &str, value: &Value, schema: &Value, errors: &mut Vec<String>) {
    let number = value.as_f64();
    let text = value.as_str();
    if let Some(options) = schema["enum"]
        .as_array()
        .filter(|options| !options.contains(value))
    {
        let options = Vec::from_iter(
            options
                .iter()
                .map(|option| option.as_str().map_or(option.to_string(), String::from)),
        );
        errors.push(format!(
            "{path}: {value} is not one of {}{}",
            options.join(", "),
            suggestion(text.unwrap_or_default(), options.iter().map(String::as_str))
        ));
    }
    for (bound, word, is_past) in [
        ("minimum", "least", f64::lt as fn(&f64, &f64) -> bool),
        ("maximum", "most", f64::gt),
    ] {
        let past = number
            .zip(schema[bound].as_f64())
            .is_some_and(|(number, bound)| is_past(&number, &bound));
        if past {
            errors.push(format!("{path}: it must be at {word} {}", schema[bound]));
        }
    }
    if text == Some("") && schema["minLength"].is_number() {
        errors.push(format!("{path}: it may not be empty"));
    }
}

fn check_fields(
    path: &str,
    fields: &serde_json::Map<String, Value>,
    schema: &Value,
    errors: &mut Vec<String>,
) {
    let below = |key: &str| {
        if path.is_empty() {
            key.into()
        } else {
            format!("{path}.{key}")
        }
    };
    for (key, field) in fields {
        match schema["properties"]
            .get(key)
            .or(schema.get("additionalProperties"))
        {
            Some(inner) => check(&below(key), field, inner, errors),
            None if schema["x-kubernetes-preserve-unknown-fields"] == true => {}
            None => {
                let known = schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| name.as_str());
                errors.push(format!(
                    "{}: there is no such field{}",
                    below(key),
                    suggestion(key, known)
                ));
            }
        }
    }
    let required = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    errors.extend(
        required
            .filter(|key| !fields.contains_key(*key))
            .map(|key| format!("{}: it is missing", below(key))),
    );
}

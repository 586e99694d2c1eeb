//! An operation's input, from JSON, a query or a form.

use api_types::{decode, names};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Failure;

/// With nothing referred to, so that each field can be read by itself.
pub fn schema<I: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<I>();
    schema.remove("title");
    schema.into()
}

/// Refuses the first field, at any depth, that `schema` does not have, or has as a number and is none. `path` leads to `given`.
pub fn check_known(path: &str, given: &Value, schema: &Value) -> Result<(), Failure> {
    // Serde can't name the field where an input is put together from several structs.
    let takes_text = is_of_type(schema, "string");
    if is_of_type(schema, "integer") && !takes_text && !given.is_null() && !given.is_number() {
        return Err(Failure::invalid(path, "it must be a whole number"));
    }
    if let (Some(number), Some(least), Some(most)) = (
        given.as_f64(),
        schema["minimum"].as_f64(),
        schema["maximum"].as_f64(),
    ) && (!(least..=most).contains(&number) || (given.is_f64() && !is_of_type(schema, "number")))
    {
        return Err(Failure::invalid(
            path,
            format!("it must be a whole number from {least} to {most}"),
        ));
    }
    for (index, item) in api_types::items(given).iter().enumerate() {
        check_known(&format!("{path}[{index}]"), item, &schema["items"])?;
    }
    if !is_of_type(schema, "object") {
        return Ok(());
    }
    let Some(fields) = given.as_object() else {
        return Ok(());
    };
    for (name, value) in fields {
        let field = if path.is_empty() {
            name.clone()
        } else {
            format!("{path}.{name}")
        };
        let Some(inner) = schema["properties"].get(name).or(schema
            .get("additionalProperties")
            .filter(|any| **any != false))
        else {
            let known = schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(|all| all.keys().map(String::as_str));
            return Err(Failure::invalid(
                &field,
                format!(
                    "there is no such field{}",
                    operations::suggestion(name, known)
                ),
            ));
        };
        check_known(&field, value, inner)?;
    }
    Ok(())
}

/// Decodes an input. A failure names the field.
pub fn read<I: DeserializeOwned>(given: &Value) -> Result<I, Failure> {
    decode(given).map_err(|message| {
        let (path, cause) = message
            .split_once(": ")
            .filter(|(path, _)| !path.contains(' '))
            .unwrap_or(("", &message));
        let missing = cause
            .strip_prefix("missing field `")
            .and_then(|rest| rest.strip_suffix('`'));
        let field = Vec::from_iter(
            [path, missing.unwrap_or_default()]
                .into_iter()
                .filter(|part| !part.is_empty()),
        )
        .join(".");
        Failure::invalid(
            if field.is_empty() { "body" } else { &field },
            missing.map_or(cause, |_| "it is missing"),
        )
    })
}

/// Whether a field may be of this JSON type.
pub fn is_of_type(field: &Value, r#type: &str) -> bool {
    field["type"] == r#type
        || api_types::items(&field["type"])
            .iter()
            .any(|one| one == r#type)
}

/// The pairs of a query or a form, each as the type that `schema` gives it. An empty one counts as left out.
pub fn from_pairs(schema: &Value, pairs: &[u8]) -> Map<String, Value> {
    let typed = |name: &str, text: &str| {
        let field = &schema["properties"][name];
        let parsed = if is_of_type(field, "integer") || is_of_type(field, "boolean") {
            serde_json::from_str(text).ok()
        } else {
            None
        };
        parsed.unwrap_or(text.into())
    };
    let given = url::form_urlencoded::parse(pairs).filter(|(_, text)| !text.is_empty());
    given
        .map(|(name, text)| (name.to_string(), typed(&name, &text)))
        .collect()
}

/// A name goes into the path of a request, so nothing else may pass for one.
pub fn check_name(field: &str, name: &str) -> Result<(), Failure> {
    let refusal = || {
        Failure::invalid(
            field,
            format!("{name:?} is not a name; use lower-case letters, digits and -"),
        )
    };
    names::is_subdomain(name).then_some(()).ok_or_else(refusal)
}

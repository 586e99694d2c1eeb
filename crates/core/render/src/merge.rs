//! Laying JSON over a class's template.

use api_types::{Problem, decode};
use k8s_openapi::api::{apps::v1::DeploymentSpec, batch::v1::CronJobSpec, core::v1::ServiceSpec};
use serde_json::Value;

/// Drops every null field, at any depth.
pub fn tidy(mut value: Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                for field in fields.values_mut() {
                    strip(field);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    strip(&mut value);
    value
}

/// The field by which the entries of a list are matched. Any other list is replaced whole.
fn merge_key(list: &str) -> Option<&'static [&'static str]> {
    Some(match list {
        "containers" | "env" | "volumes" | "imagePullSecrets" => &["name"],
        "volumeMounts" => &["mountPath"],
        "ports" => &["port", "containerPort", "protocol"],
        "envFrom" => &["secretRef", "configMapRef"],
        _ => return None,
    })
}

/// Merges `over` into `base`. A null in `over`, or an empty list, leaves `base` as it is.
pub fn overlay(base: &mut Value, over: Value) {
    overlay_field("", base, over);
}

fn overlay_field(name: &str, base: &mut Value, over: Value) {
    match (base, over) {
        (_, Value::Null) => {}
        (_, Value::Array(items)) if items.is_empty() => {}
        // A probe has one handler, so two can't be blended.
        (base, Value::Object(fields)) if !name.ends_with("Probe") => {
            if !base.is_object() {
                *base = Value::Object(Default::default());
            }
            for (key, value) in fields {
                overlay_field(&key, &mut base[&key], value);
            }
        }
        (base, Value::Array(items)) if let Some(keys) = merge_key(name) => {
            let identity = |item: &Value| -> Vec<Value> {
                keys.iter()
                    .map(|key| {
                        if *key == "protocol" && item[key].is_null() {
                            "TCP".into()
                        } else {
                            item[key].clone()
                        }
                    })
                    .collect()
            };
            let mut merged = base.as_array_mut().map(std::mem::take).unwrap_or_default();
            for item in items {
                let index = merged
                    .iter()
                    .position(|old| identity(old) == identity(&item))
                    .unwrap_or_else(|| {
                        merged.push(Value::Null);
                        merged.len() - 1
                    });
                match name {
                    "containers" | "ports" => overlay(&mut merged[index], item),
                    _ => merged[index] = item,
                }
            }
            *base = merged.into();
        }
        (base, over) => *base = over,
    }
}

/// A class's template, once it is known to have the shape of `T`.
pub fn template<T: serde::de::DeserializeOwned>(
    field: &str,
    template: &Option<api_types::Json>,
) -> Result<Value, Problem> {
    let value = tidy(template.clone().unwrap_or_default().value());
    decode::<T>(&value)
        .map_err(|cause| Problem::invalid(format!("the class's spec.{field}"), cause))?;
    Ok(value)
}

/// The fields in the templates of a class's spec that Kubernetes does not have.
pub fn unknown_fields(class: &Value) -> Vec<String> {
    fn known<T: serde::de::DeserializeOwned + serde::Serialize>(template: &Value) -> Option<Value> {
        decode::<T>(template)
            .ok()
            .map(|typed| serde_json::json!(typed))
    }
    fn compare(path: String, stated: &Value, known: &Value) -> Vec<String> {
        match (stated, known) {
            (Value::Null, _) => Vec::new(),
            (_, Value::Null) => vec![path],
            (Value::Object(fields), _) => fields
                .iter()
                .flat_map(|(key, field)| compare(format!("{path}.{key}"), field, &known[key]))
                .collect(),
            (Value::Array(items), _) => items
                .iter()
                .enumerate()
                .flat_map(|(index, item)| compare(format!("{path}[{index}]"), item, &known[index]))
                .collect(),
            _ => Vec::new(),
        }
    }
    let templates = [
        (
            "deploymentTemplate",
            known::<DeploymentSpec>(&class["deploymentTemplate"]),
        ),
        (
            "serviceTemplate",
            known::<ServiceSpec>(&class["serviceTemplate"]),
        ),
        (
            "cronJobTemplate",
            known::<CronJobSpec>(&class["cronJobTemplate"]),
        ),
    ];
    let readable = templates
        .into_iter()
        .filter_map(|(name, known)| Some((name, known?)));
    readable
        .flat_map(|(name, known)| compare(format!("spec.{name}"), &class[name], &known))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn containers_and_variables_merge_by_name_and_a_variable_has_one_source() {
        let mut base = json!({ "containers": [
            { "name": "main", "args": ["a"], "env": [{ "name": "A", "value": "1" }, { "name": "B", "value": "2" }] },
            { "name": "proxy", "image": "p" },
        ] });
        overlay(
            &mut base,
            json!({ "containers": [{ "name": "main", "args": [], "env": [{ "name": "A", "valueFrom": {} }] }] }),
        );
        let main = json!({ "name": "main", "args": ["a"], "env": [{ "name": "A", "valueFrom": {} }, { "name": "B", "value": "2" }] });
        assert_eq!(
            tidy(base),
            json!({ "containers": [main, { "name": "proxy", "image": "p" }] })
        );
    }
}

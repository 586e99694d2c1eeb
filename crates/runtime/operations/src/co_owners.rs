//! The fields of a spec that others have set, and that an apply therefore leaves as they are.

use anyhow::Result;
use api_types::Kind;
use kube::Client;
use kube_cache::watch;
use serde_json::{Map, Value, json};

use crate::{MANAGER, errors::call, identity};

/// The part of `value` that a set of managed fields names. A list is one field.
fn owned(value: &Value, fields: &Value) -> Value {
    let Some(all) = value.as_object() else {
        return value.clone();
    };
    let part = |(key, value): (&String, &Value)| {
        Some((key.clone(), owned(value, fields.get(format!("f:{key}"))?)))
    };
    all.iter().filter_map(part).collect::<Map<_, _>>().into()
}

/// `spec` over the fields of the `live` object that somebody holds other than by `pavane apply`.
fn merged(live: &Value, spec: &Value) -> Value {
    let mut merged = json!({});
    for entry in api_types::items(&live["metadata"]["managedFields"]) {
        let is_ours = entry["manager"] == MANAGER && entry["operation"] == "Apply";
        if let Some(fields) = entry["fieldsV1"].get("f:spec")
            && !is_ours
        {
            json_patch::merge(&mut merged, &owned(&live["spec"], fields));
        }
    }
    json_patch::merge(&mut merged, spec);
    merged
}

/// A manifest with the spec that its object will have once it is applied. `stored` is that object as it is.
pub async fn as_applied(
    client: &Client,
    stored: Option<&Value>,
    manifest: &Value,
) -> Result<Value> {
    let mut applied = manifest.clone();
    let (Some(kind), Some(stored), Some(spec)) = (Kind::of(manifest), stored, manifest.get("spec"))
    else {
        return Ok(applied);
    };
    let mut both = stored["spec"].clone();
    json_patch::merge(&mut both, spec);
    if both != *spec {
        let [_, namespace, name] = identity(stored);
        let api = watch::api(client, &kind.resource(), &namespace);
        applied["spec"] = merged(
            &json!(call(format!("read {kind} {name}"), api.get(&name)).await?),
            spec,
        );
    }
    Ok(applied)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_another_manager_set_stays_unless_the_file_sets_it_too() {
        let live = json!({
            "spec": { "a": { "theirs": [1], "ours": 1, "both": 1 } },
            "metadata": { "managedFields": [
                { "manager": "pavane", "operation": "Apply", "fieldsV1": { "f:spec": { "f:a": { "f:ours": {} } } } },
                { "manager": "kubectl", "operation": "Update", "fieldsV1": { "f:spec": { "f:a": { "f:theirs": {}, "f:both": {} } } } },
            ] },
        });
        assert_eq!(
            merged(&live, &json!({ "a": { "both": 2 } })),
            json!({ "a": { "theirs": [1], "both": 2 } })
        );
    }
}

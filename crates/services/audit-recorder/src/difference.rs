//! What a write changes, without any secret's value. Pure.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{audit::FieldChange, labels, names, text};
use serde_json::{Value, json};

const HIDDEN: &str = "(hidden)";
const MOST_CHANGES: usize = 100;
const LONGEST_VALUE: usize = 300;
/// The ends of the paths at which a spec may hold a credential.
const CREDENTIALS: [&str; 4] = [
    "clientKey.value",
    "bearerToken.value",
    "password",
    "clientSecret",
];
/// The entry says these itself, or they repeat the whole object.
const LEFT_OUT: [&str; 3] = [
    labels::LAST_APPLIED,
    labels::CHANGED_BY,
    labels::APPROVED_BY,
];

/// All of an object that a write is recorded for.
fn stated(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let mut annotations = metadata["annotations"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    annotations.retain(|key, _| !LEFT_OUT.contains(&key.as_str()));
    json!({
        "metadata": { "labels": metadata["labels"], "annotations": annotations, "ownerReferences": metadata["ownerReferences"] },
        "spec": object["spec"],
        "data": object["data"],
    })
}

#[derive(PartialEq)]
struct Leaf {
    value: String,
    is_secret: bool,
}

/// An item of a list goes by its name, if each has one of its own, so that an insertion changes no other.
fn item_names(items: &[Value]) -> Vec<String> {
    let by = |field: &str| {
        let names = Option::<Vec<&str>>::from_iter(items.iter().map(|item| item[field].as_str()))?;
        (BTreeSet::from_iter(&names).len() == names.len())
            .then(|| names.into_iter().map(String::from).collect())
    };
    let named = ["key", "name", "id"].into_iter().find_map(by);
    named.unwrap_or_else(|| (0..items.len()).map(|index| index.to_string()).collect())
}

fn flatten(path: &str, value: &Value, is_secret: bool, leaves: &mut BTreeMap<String, Leaf>) {
    match value {
        Value::Null => {}
        Value::Object(fields) if !fields.is_empty() => {
            for (name, field) in fields {
                // A Release or a class may hold a whole Secret.
                let is_secret = is_secret || value["kind"] == "Secret";
                flatten(&format!("{path}.{name}"), field, is_secret, leaves);
            }
        }
        Value::Array(items) => {
            for (name, item) in item_names(items).iter().zip(items) {
                flatten(&format!("{path}[{name}]"), item, is_secret, leaves);
            }
        }
        _ => {
            let is_secret = is_secret || CREDENTIALS.iter().any(|end| path.ends_with(end));
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), String::from);
            leaves.insert(path.into(), Leaf { value, is_secret });
        }
    }
}

fn leaves(object: &Value) -> BTreeMap<String, Leaf> {
    let stated = stated(object);
    let is_a_secret = object["kind"] == "Secret";
    let mut leaves = BTreeMap::new();
    for (path, is_secret) in [
        ("metadata.labels", false),
        ("metadata.ownerReferences", false),
        ("metadata.annotations", is_a_secret),
        ("spec", false),
        ("data", true),
    ] {
        let part = path.split('.').fold(&stated, |value, field| &value[field]);
        if *part != json!({}) {
            flatten(path, part, is_secret, &mut leaves);
        }
    }
    leaves
}

/// A hash of all that is recorded of an object.
pub fn digest(object: &Value) -> String {
    let all = Vec::from_iter(
        leaves(object)
            .into_iter()
            .map(|(path, leaf)| [path, leaf.value]),
    );
    names::digest(
        &json!([text(&object["metadata"]["uid"]), all]).to_string(),
        32,
    )
}

fn shown(leaf: &Leaf, is_secret: bool) -> String {
    match leaf.value.floor_char_boundary(LONGEST_VALUE) {
        _ if is_secret => HIDDEN.into(),
        end if end < leaf.value.len() => format!("{}…", &leaf.value[..end]),
        _ => leaf.value.clone(),
    }
}

/// The fields that differ, the spec's first. Null stands for an object that does not exist.
pub fn between(old: &Value, new: &Value) -> Vec<FieldChange> {
    let [old, new] = [old, new].map(leaves);
    let mut changes = Vec::new();
    for field in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let both = [old.get(field), new.get(field)];
        if both[0] != both[1] {
            let is_secret = both.iter().flatten().any(|leaf| leaf.is_secret);
            let [from, to] = both.map(|leaf| leaf.map(|leaf| shown(leaf, is_secret)));
            changes.push(FieldChange {
                field: field[..field.floor_char_boundary(LONGEST_VALUE)].into(),
                from,
                to,
            });
        }
    }
    changes.sort_by_key(|change| change.field.starts_with("metadata"));
    if changes.len() > MOST_CHANGES {
        let field = format!("and {} more", changes.len() - MOST_CHANGES);
        changes.truncate(MOST_CHANGES);
        changes.push(FieldChange {
            field,
            ..Default::default()
        });
    }
    changes
}

#[cfg(test)]
mod tests {
    use fixtures::yaml;

    use super::*;

    fn said(old: &str, new: &str) -> String {
        Vec::from_iter(
            between(&yaml(old), &yaml(new))
                .iter()
                .map(ToString::to_string),
        )
        .join("\n")
    }

    #[test]
    fn a_change_names_its_field_and_an_insertion_moves_nothing() {
        assert_eq!(
            said(
                "spec: {n: 1, env: [{key: B, value: b}]}",
                "{spec: {n: 2, env: [{key: A, value: a}, {key: B, value: b}]}, status: {x: 1}}"
            ),
            "+ spec.env[A].key: A\n+ spec.env[A].value: a\n~ spec.n: 1 → 2"
        );
    }

    #[test]
    fn no_secrets_value_is_shown_and_a_change_of_one_is() {
        for object in [
            "{kind: Secret, data: {token: VALUE}}",
            "{kind: Secret, metadata: {annotations: {other.io/copy: VALUE}}}",
            "spec: {kubernetesCluster: {auth: {bearerToken: {value: VALUE}}}}",
            "spec: {kubernetesCluster: {auth: {mtls: {clientKey: {value: VALUE}}}}}",
            "spec: {observer: {authentication: {basicAuth: {password: VALUE}}}}",
            "spec: {resources: [{id: a, object: {kind: Secret, stringData: {a: VALUE}}}]}",
        ] {
            let [old, new] = ["hunter1", "hunter2"].map(|value| object.replace("VALUE", value));
            assert!(
                said(&old, &new).ends_with(": (hidden) → (hidden)"),
                "{object}"
            );
            assert!(!said("null", &new).contains("hunter"), "{object}");
            assert_ne!(digest(&yaml(&old)), digest(&yaml(&new)));
        }
        let applied = format!(
            "metadata: {{annotations: {{{}: hunter2}}}}",
            labels::LAST_APPLIED
        );
        assert_eq!(said("null", &applied), "");
    }

    #[test]
    fn a_large_change_is_cut() {
        let changes = between(
            &Value::Null,
            &json!({ "spec": vec!["€".repeat(1000); 150] }),
        );
        assert_eq!(
            (changes[0].to.as_ref().unwrap().len(), &*changes[100].field),
            (303, "and 50 more")
        );
    }
}

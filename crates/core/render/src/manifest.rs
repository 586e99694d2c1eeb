//! From a typed object to the JSON that a plane gets.
//!
//! Objects leave this crate as JSON, since a class may add any field to them, and the engine takes any kind.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Labels, tidy};

/// An object, after its id in its owner's list.
pub type Manifest = (String, Value);

/// The JSON of a typed value, without the fields that it leaves out.
pub fn encode(typed: impl Serialize) -> Value {
    tidy(json!(typed))
}

/// A manifest with no namespace, which puts it into the project's. Absent fields are left out.
pub fn manifest(
    api_version: &str,
    kind: &str,
    name: &str,
    labels: &Labels,
    mut body: Value,
) -> Value {
    body["apiVersion"] = api_version.into();
    body["kind"] = kind.into();
    body["metadata"] = encode(metadata(name, labels));
    tidy(body)
}

/// Like [`manifest`], for an object whose body is only a `spec`.
pub(crate) fn with_spec(
    api_version: &str,
    kind: &str,
    name: &str,
    labels: &Labels,
    spec: impl Serialize,
) -> Value {
    manifest(api_version, kind, name, labels, json!({ "spec": spec }))
}

pub(crate) fn metadata(name: &str, labels: &Labels) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.into()),
        labels: Some(labels.clone()),
        ..Default::default()
    }
}

pub(crate) fn selector(labels: &BTreeMap<String, String>) -> LabelSelector {
    LabelSelector {
        match_labels: Some(labels.clone()),
        match_expressions: None,
    }
}

/// A list as a field that is left out when it is empty.
pub(crate) fn listed<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    let items: Vec<T> = items.into_iter().collect();
    (!items.is_empty()).then_some(items)
}

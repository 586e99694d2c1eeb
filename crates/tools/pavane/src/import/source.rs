//! A part of a user's file, from which fields are taken.

use std::{cell::RefCell, rc::Rc};

use serde_json::Value;

use crate::manifests::Manifest;

/// Each as "field: what became of it".
pub type Notes = Rc<RefCell<Vec<String>>>;

/// What is still in it when it is dropped is reported as not carried over.
pub struct Source {
    pub path: String,
    value: Value,
    notes: Notes,
}

impl Source {
    /// A value at this path of the file.
    pub fn new(path: String, value: Value, notes: &Notes) -> Self {
        Self {
            path,
            value,
            notes: notes.clone(),
        }
    }

    fn below(&self, step: &str, value: Value) -> Self {
        let path = if self.path.ends_with(' ') {
            step.trim_start_matches('.')
        } else {
            step
        };
        Self::new(format!("{}{path}", self.path), value, &self.notes)
    }

    /// Something by which to note things about this place once it is taken.
    pub fn marker(&self) -> Self {
        self.below("", Value::Null)
    }

    /// What has not been taken yet.
    pub fn peek(&self) -> &Value {
        &self.value
    }

    /// Removes a field, and gives it.
    pub fn take(&mut self, key: &str) -> Self {
        let value = self
            .value
            .as_object_mut()
            .and_then(|fields| fields.remove(key))
            .unwrap_or_default();
        self.below(&format!(".{key}"), value)
    }

    /// Takes fields that mean nothing here, or say what is so anyway.
    pub fn skip(&mut self, keys: &[&str]) {
        for key in keys {
            self.take(key).value();
        }
    }

    /// Takes a field if it has one of these values.
    pub fn skip_if(&mut self, key: &str, usual: &[Value]) {
        if usual.contains(&self.value[key]) {
            self.skip(&[key]);
        }
    }

    /// Takes all that is left.
    pub fn value(mut self) -> Value {
        self.value.take()
    }

    /// A string, a number or a truth as text. Anything else stays, and is reported.
    pub fn text(mut self) -> Option<String> {
        scalar(&self.value).inspect(|_| self.value = Value::Null)
    }

    /// A list's items. One value counts as a list of one.
    pub fn items(mut self) -> Vec<Self> {
        match self.value.take() {
            Value::Null => Vec::new(),
            Value::Array(items) => items
                .into_iter()
                .enumerate()
                .map(|(index, item)| self.below(&format!("[{index}]"), item))
                .collect(),
            one => vec![self.below("", one)],
        }
    }

    /// Takes each field, with its key.
    pub fn entries(mut self) -> Vec<(String, Self)> {
        let keys = Vec::from_iter(
            self.value
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.keys().cloned()),
        );
        keys.into_iter()
            .map(|key| (key.clone(), self.take(&key)))
            .collect()
    }

    /// Tells the user something about this place.
    pub fn note(&self, text: impl std::fmt::Display) {
        self.notes.borrow_mut().push(format!(
            "{}: {text}",
            self.path.trim_end_matches([':', ' '])
        ));
    }

    /// Reports it as not carried over, if it is there, with this reason or advice.
    pub fn refuse(mut self, why: impl std::fmt::Display) {
        if !self.value.take().is_null() {
            self.note(format!("not carried over; {why}"));
        }
    }
}

/// The object without what names it, and what a server has added.
pub fn opened(manifest: &Manifest, notes: &Notes) -> Source {
    let mut object = Source::new(
        format!("{}: ", manifest.locate("")),
        manifest.value.clone(),
        notes,
    );
    object.skip(&["apiVersion", "kind", "status"]);
    let mut metadata = object.take("metadata");
    metadata.skip(&[
        "name",
        "namespace",
        "labels",
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "managedFields",
    ]);
    metadata.take("annotations").skip(&[
        api_types::labels::LAST_APPLIED,
        "deployment.kubernetes.io/revision",
    ]);
    object
}

/// A string, number or boolean as text.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        match self.value.take() {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::Object(fields) => {
                let stated = fields.into_iter().filter(|(key, value)| {
                    !key.starts_with("x-") && !value.is_null() && *value != serde_json::json!({})
                });
                for (key, _) in stated {
                    self.below(&format!(".{key}"), Value::Null)
                        .note("not carried over");
                }
            }
            _ => self.note("not carried over"),
        }
    }
}

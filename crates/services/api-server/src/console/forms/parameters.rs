//! The part of the form for a new component that comes from its type's schema.

use api_types::items;
use hierarchy::View;
use operations::types::{self, Field, Offer};
use serde_json::{Value, json};

use crate::{Failure, console::Pairs};

/// The hidden field that says whose parameters the page has shown.
pub const SHOWN_FOR: &str = "parametersOf";
const PREFIX: &str = "parameters.";

/// The types to choose from, and the fields of the one that is chosen.
#[derive(Default)]
pub struct Parameters {
    /// The schema of the field `type`.
    choices: Option<Value>,
    chosen: Option<Offer>,
    fields: Vec<Field>,
}

/// A field as the form shows it. A choice may be left empty, so that a default holds.
fn shown(mut field: Field) -> Field {
    let as_text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let choices = if field.schema["type"] == "boolean" {
        &json!([true, false])
    } else {
        &field.schema["enum"]
    };
    let empty = (!field.is_required && field.schema.get("default").is_none()).then(String::new);
    if choices.is_array() {
        field.schema["enum"] = empty
            .into_iter()
            .chain(items(choices).iter().map(as_text))
            .collect();
    }
    if field.schema["type"] == "array" || field.schema["type"] == "object" {
        field.schema["description"] =
            format!("{} As JSON.", api_types::text(&field.schema["description"])).into();
    }
    Field {
        path: format!("{PREFIX}{}", field.path),
        ..field
    }
}

impl Parameters {
    /// For the type that is named in `typed`.
    pub fn of(view: &View, typed: &Pairs) -> Self {
        let mut offers = types::all(view);
        let names = Vec::from_iter(
            operations::BUILT_IN
                .into_iter()
                .chain(offers.iter().map(|offer| &*offer.name)),
        );
        let choices = json!({ "enum": names, "default": names[0], "description": "What it is. A ComponentType then asks for its own parameters" });
        let chosen = offers
            .iter()
            .position(|offer| Some(&offer.name) == typed.get("type"))
            .map(|index| offers.swap_remove(index));
        let fields = chosen
            .iter()
            .flat_map(|offer| types::fields(&offer.parameters))
            .filter(|field| field.schema.is_object())
            .map(shown)
            .collect();
        Self {
            choices: Some(choices),
            chosen,
            fields,
        }
    }

    /// The names of the chosen type's fields.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| &*field.path)
    }

    /// The schema of a field, if it is one of these.
    pub fn schema(&self, name: &str) -> Option<&Value> {
        let own = self
            .fields
            .iter()
            .find(|field| field.path == name)
            .map(|field| &field.schema);
        own.or(self.choices.as_ref().filter(|_| name == "type"))
    }

    /// Whether a field must be filled in.
    pub fn requires(&self, name: &str) -> bool {
        self.fields
            .iter()
            .any(|field| field.path == name && field.is_required)
    }

    /// The chosen type, if it has fields.
    pub fn asker(&self) -> Option<&str> {
        self.chosen
            .as_ref()
            .filter(|_| !self.fields.is_empty())
            .map(|offer| &*offer.name)
    }

    /// What has been typed into the fields.
    pub fn read(&self, typed: &Pairs) -> Result<Option<Value>, Failure> {
        let filled = self.names().filter_map(|name| {
            Some((
                name.strip_prefix(PREFIX)?,
                typed.get(name).filter(|text| !text.is_empty())?.as_str(),
            ))
        });
        Ok(self
            .chosen
            .as_ref()
            .map(|offer| offer.read(filled))
            .transpose()?)
    }
}

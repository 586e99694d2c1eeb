//! The ComponentTypes that an organization can use, and the values that a person gives for one's parameters.

use anyhow::{Context, Result};
use api_types::{ComponentTypeSpec, Kind, SchemaSection, decode, items};
use hierarchy::{Scope, Summary, View};
use serde_json::{Value, json};
use validation::schema::{self, Unknown, entries};

/// A ComponentType, as a developer sees it.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    /// As a Component names it, such as `deployment/service`.
    pub name: String,
    pub kind: &'static str,
    pub description: Option<String>,
    /// The schema of what a Component sets.
    pub parameters: Value,
    /// The schema of what each environment sets.
    pub environment_configs: Value,
    /// The traits that a Component may add.
    pub traits: Vec<String>,
    /// Whether its pods run all the time.
    pub serves: bool,
}

/// One value that a schema takes.
pub struct Field {
    /// Its keys, joined by dots.
    pub path: String,
    pub schema: Value,
    pub is_required: bool,
}

fn inlined(section: &Option<SchemaSection>) -> Value {
    let stated = section
        .as_ref()
        .and_then(|section| section.open_api_v3_schema.as_ref());
    stated
        .and_then(|stated| schema::inline("", &stated.value()).ok())
        .unwrap_or(json!({}))
}

/// The organization's types, and then the cluster's.
pub fn all(view: &View) -> Vec<Offer> {
    let offer = |found: &Summary| {
        let manifest = view.manifest(found.kind, &found.name)?;
        let spec: ComponentTypeSpec = decode(&manifest["spec"]).ok()?;
        Some(Offer {
            name: format!("{}/{}", spec.workload_type.word(), found.name),
            kind: found.kind.name(),
            description: manifest["metadata"]["annotations"][api_types::labels::DESCRIPTION]
                .as_str()
                .map(String::from),
            parameters: inlined(&spec.contract.parameters),
            environment_configs: inlined(&spec.contract.environment_configs),
            traits: spec.allowed_traits.into_iter().map(|of| of.name).collect(),
            serves: spec.workload_type.serves(),
        })
    };
    let found = view.summaries_of(
        &[Kind::ComponentType, Kind::ClusterComponentType],
        &Scope::organization(),
    );
    found.iter().filter_map(|found| offer(found)).collect()
}

/// The type of this name, with or without its workload type.
pub fn find(view: &View, name: &str) -> Result<Offer> {
    let mut all = all(view);
    let index = all.iter().position(|offer| {
        offer.name == name
            || offer
                .name
                .split_once('/')
                .is_some_and(|(_, own)| own == name)
    });
    let index = index.with_context(|| {
        let known = Vec::from_iter(
            crate::blueprint::BUILT_IN
                .into_iter()
                .chain(all.iter().map(|offer| offer.name.as_str())),
        );
        format!("type: there is no {name:?}, only {}", known.join(", "))
    })?;
    Ok(all.swap_remove(index))
}

/// Each value below a schema that is no map with fields of its own.
pub fn fields(schema: &Value) -> Vec<Field> {
    let mut all = Vec::new();
    for (name, inner) in entries(&schema["properties"]) {
        let is_required =
            items(&schema["required"]).contains(&json!(name)) && inner.get("default").is_none();
        if !inner["properties"].is_object() {
            all.push(Field {
                path: name.clone(),
                schema: inner.clone(),
                is_required,
            });
        }
        let below = fields(inner).into_iter();
        all.extend(below.map(|field| Field {
            path: format!("{name}.{}", field.path),
            is_required: is_required && field.is_required,
            ..field
        }));
    }
    all
}

impl Offer {
    /// Parameters from texts, each after its [`Field::path`]. One that is no string is read as JSON.
    pub fn read<'a>(&self, texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Value> {
        let (known, mut parameters) = (fields(&self.parameters), json!({}));
        for (path, text) in texts {
            let field = known
                .iter()
                .find(|field| field.path == path)
                .with_context(|| {
                    format!(
                        "parameters.{path}: {} has no such parameter{}",
                        self.name,
                        crate::suggestion(path, known.iter().map(|field| &*field.path))
                    )
                })?;
            let parsed = serde_json::from_str(text)
                .ok()
                .filter(|_| field.schema["type"] != "string");
            render::overlay(
                &mut parameters,
                path.rsplit('.').fold(
                    parsed.unwrap_or(json!(text)),
                    |value, key| json!({ key: value }),
                ),
            );
        }
        Ok(parameters)
    }

    /// `given` with the defaults, if that fits the schema.
    pub fn complete(&self, given: Value) -> Result<Value> {
        Ok(schema::completed(
            "parameters",
            given,
            &self.parameters,
            Unknown::Allowed,
        )?)
    }
}

/// Whether an object is a Component that has a `componentType`, and so keeps its first Binding itself.
pub fn is_typed(plane: &crate::ControlPlane, found: &Summary) -> bool {
    found.kind == Kind::Component && plane.manifest(found)["spec"]["componentType"].is_object()
}

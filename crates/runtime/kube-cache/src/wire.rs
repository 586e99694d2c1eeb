//! Objects as a server sends them, read no further than is needed.
//!
//! Reading is most of what a controller does. A `DynamicObject` would build each object three times over, and half of
//! each is `managedFields`.

use std::{borrow::Cow, fmt};

use api_types::Fields;
use hierarchy::Summary;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::{
    Resource,
    api::{ApiResource, DynamicObject, ObjectMeta},
    core::{DynamicResourceScope, TypeMeta},
};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::Map;

/// `MANAGERS` keeps `managedFields`. `SUMMARY` keeps only what a [`Summary`] is made of.
#[derive(Clone, Debug)]
pub struct Wire<const MANAGERS: bool, const SUMMARY: bool>(pub DynamicObject);

/// An object with all of its fields.
pub type Whole = Wire<true, false>;
/// An object without `managedFields`.
pub type Unmanaged = Wire<false, false>;
/// An object with only what its summary needs.
pub type Summarised = Wire<false, true>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    generation: Option<i64>,
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    labels: Option<std::collections::BTreeMap<String, String>>,
    annotations: Option<std::collections::BTreeMap<String, String>>,
    owner_references: Option<Vec<OwnerReference>>,
    finalizers: Option<Vec<String>>,
}

impl From<Metadata> for ObjectMeta {
    fn from(read: Metadata) -> Self {
        Self {
            name: read.name,
            namespace: read.namespace,
            uid: read.uid,
            resource_version: read.resource_version,
            generation: read.generation,
            creation_timestamp: read.creation_timestamp,
            deletion_timestamp: read.deletion_timestamp,
            labels: read.labels,
            annotations: read.annotations,
            owner_references: read.owner_references,
            finalizers: read.finalizers,
            ..Self::default()
        }
    }
}

struct Reading {
    has_managers: bool,
    fields: Fields,
}

impl<'de> Visitor<'de> for Reading {
    type Value = DynamicObject;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<DynamicObject, A::Error> {
        let mut types = TypeMeta::default();
        let mut metadata = ObjectMeta::default();
        let mut data = Map::new();
        while let Some(name) = map.next_key::<String>()? {
            match (name.as_str(), self.fields.below(&name)) {
                ("apiVersion", _) => types.api_version = map.next_value()?,
                ("kind", _) => types.kind = map.next_value()?,
                ("metadata", _) if self.has_managers => metadata = map.next_value()?,
                ("metadata", _) => metadata = map.next_value::<Metadata>()?.into(),
                (_, Some(fields)) => drop(data.insert(name, map.next_value_seed(fields)?)),
                (_, None) => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        // The items of a list may not repeat their kind.
        Ok(DynamicObject {
            types: Some(types).filter(|types| !types.kind.is_empty()),
            metadata,
            data: data.into(),
        })
    }
}

impl<'de, const MANAGERS: bool, const SUMMARY: bool> Deserialize<'de> for Wire<MANAGERS, SUMMARY> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = if SUMMARY {
            Summary::FIELDS
        } else {
            Fields::ALL
        };
        deserializer
            .deserialize_map(Reading {
                has_managers: MANAGERS,
                fields,
            })
            .map(Self)
    }
}

impl<const MANAGERS: bool, const SUMMARY: bool> serde::Serialize for Wire<MANAGERS, SUMMARY> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<const MANAGERS: bool, const SUMMARY: bool> Resource for Wire<MANAGERS, SUMMARY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.0.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0.metadata
    }
}

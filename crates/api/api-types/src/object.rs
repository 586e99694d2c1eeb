//! The envelope that all kinds share.

use std::{borrow::Cow, fmt::Debug};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned, ser::SerializeMap};

use crate::{Kind, Status, VERSION};

/// The `spec` of one kind, which also says what the kind is and what its status adds to the common one.
pub trait Spec:
    Clone
    + Debug
    + Default
    + PartialEq
    + Serialize
    + DeserializeOwned
    + JsonSchema
    + Send
    + Sync
    + 'static
{
    const KIND: Kind;
    type Details: Clone
        + Debug
        + Default
        + PartialEq
        + Serialize
        + DeserializeOwned
        + JsonSchema
        + Send
        + Sync;
    type Scope;
}

/// An object of one of our kinds. `spec` may be absent, as it may under OpenChoreo's CRDs.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(bound = "", default)]
pub struct Object<S: Spec> {
    pub metadata: ObjectMeta,
    pub spec: S,
    pub status: Status<S::Details>,
}

impl<S: Spec> Object<S> {
    /// An object with no labels and no status.
    pub fn new(namespace: &str, name: &str, spec: S) -> Self {
        let metadata = ObjectMeta {
            namespace: Some(namespace.into()),
            name: Some(name.into()),
            ..Default::default()
        };
        Self {
            metadata,
            spec,
            status: Status::default(),
        }
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// The organization: the object's namespace, or an Organization's own name.
    pub fn org(&self) -> &str {
        self.metadata
            .namespace
            .as_deref()
            .unwrap_or_else(|| self.name())
    }

    /// The name by which others refer to it.
    pub fn logical_name(&self) -> &str {
        self.label(crate::labels::NAME)
            .unwrap_or_else(|| self.name())
    }

    /// Whether it was made by an object of `owner`'s kind and name, if perhaps an earlier one, as after a restore.
    pub fn is_made_by<O: Spec>(&self, owner: &Object<O>) -> bool {
        self.controller()
            .is_some_and(|found| found.kind == O::KIND.name() && found.name == owner.name())
    }

    /// The owner that made it.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.metadata
            .owner_references
            .iter()
            .flatten()
            .find(|owner| owner.controller == Some(true))
    }

    /// `current`, or a new object, with this spec and `owner` as its controller.
    pub fn made_by<O: Spec>(
        owner: &Object<O>,
        current: Option<&Self>,
        name: &str,
        spec: S,
    ) -> Self {
        let mut object = Self::new(owner.org(), name, spec);
        if let Some(current) = current {
            object.metadata.clone_from(&current.metadata);
        }
        let owners = object.metadata.owner_references.get_or_insert_default();
        if owners.iter().all(|found| found.uid != owner.uid()) {
            owners.retain(|found| found.controller != Some(true));
            owners.push(owner.as_owner());
        }
        object
    }

    /// Sets labels. A value that is no valid label is made one.
    pub fn add_labels<'a>(&mut self, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.metadata
            .labels
            .get_or_insert_default()
            .extend(crate::labels::of(pairs));
    }

    /// Sets an annotation, or with `None` removes it.
    pub fn set_annotation(&mut self, key: &str, value: Option<String>) {
        crate::labels::set(&mut self.metadata.annotations, key, value);
    }

    /// Its UID. It is empty until the object is stored.
    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// The value of a label, unless it is empty.
    pub fn label(&self, key: &str) -> Option<&str> {
        crate::labels::get(&self.metadata.labels, key)
    }

    /// The value of an annotation, unless it is empty.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        crate::labels::get(&self.metadata.annotations, key)
    }

    /// Whether its deletion has begun.
    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// The `Ready` condition, if it speaks of the current generation.
    pub fn ready(&self) -> Option<&crate::Condition> {
        self.status
            .condition(crate::READY)
            .filter(|ready| ready.observed_generation == self.metadata.generation)
    }

    /// Whether its current generation is Ready.
    pub fn is_ready(&self) -> bool {
        self.ready().is_some_and(crate::Condition::is_true)
    }

    /// The reference that makes this object another's controller.
    pub fn as_owner(&self) -> OwnerReference {
        OwnerReference {
            api_version: S::KIND.api_version().into(),
            kind: S::KIND.name().into(),
            name: self.name().into(),
            uid: self.uid().into(),
            controller: Some(true),
            block_owner_deletion: None,
        }
    }

    /// Its manifest.
    pub fn to_value(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}

impl<S: Spec> Serialize for Object<S> {
    fn serialize<T: serde::Serializer>(&self, serializer: T) -> Result<T::Ok, T::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("apiVersion", S::KIND.api_version())?;
        map.serialize_entry("kind", S::KIND.name())?;
        map.serialize_entry("metadata", &self.metadata)?;
        map.serialize_entry("spec", &self.spec)?;
        if self.status != Status::default() {
            map.serialize_entry("status", &self.status)?;
        }
        map.end()
    }
}

impl<S: Spec> kube_core::Resource for Object<S> {
    type DynamicType = ();
    type Scope = S::Scope;

    fn kind(_: &()) -> Cow<'_, str> {
        S::KIND.name().into()
    }
    fn group(_: &()) -> Cow<'_, str> {
        S::KIND.group().into()
    }
    fn version(_: &()) -> Cow<'_, str> {
        VERSION.into()
    }
    fn plural(_: &()) -> Cow<'_, str> {
        S::KIND.plural().into()
    }
    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }
    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// The UID that an object had before any restore of the platform. Generated names and salts go by it.
pub fn first_uid(metadata: &ObjectMeta) -> &str {
    crate::labels::get(&metadata.annotations, crate::labels::FIRST_UID)
        .or(metadata.uid.as_deref())
        .unwrap_or_default()
}

/// When an object was created, before any restore of the platform.
pub fn first_created(metadata: &ObjectMeta) -> Option<Time> {
    crate::labels::get(&metadata.annotations, crate::labels::FIRST_CREATED)
        .and_then(|time| time.parse().ok())
        .map(Time)
        .or(metadata.creation_timestamp.clone())
}

/// Reads a typed value. The error starts with the path of the field at fault.
pub fn decode<T: DeserializeOwned>(value: &serde_json::Value) -> Result<T, String> {
    T::deserialize(value)
        .or_else(|_| serde_path_to_error::deserialize(value).map_err(|error| error.to_string()))
}

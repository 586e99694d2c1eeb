//! Ties each kind to the types of its spec and status.

use std::{any::Any, sync::Arc};

use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope as Namespaced};
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use crate::{
    Inventory, Kind, NoDetails, Object, Spec, Status, decode, kinds::with_kinds, specs::*,
};

/// An [`Object`] of whichever kind.
pub type AnyObject = Arc<dyn Any + Send + Sync>;

macro_rules! declare_types {
    ($($kind:ident: $plural:literal $short:tt, $scope:ty, $spec:ty, $details:ty;)*) => {
        impl Kind {
            /// Reads a manifest as this kind. The error starts with the path of the field at fault.
            pub fn decode(self, value: &Value) -> Result<AnyObject, String> {
                match self { $(Kind::$kind => Ok(Arc::new(decode::<$kind>(value)?))),* }
            }

            /// The manifest of what [`Kind::decode`] gave.
            pub fn encode(self, object: &AnyObject) -> Option<Value> {
                match self { $(Kind::$kind => object.downcast_ref().map($kind::to_value)),* }
            }

            /// What is left of `value` after reading and writing it as this kind.
            pub fn round_trip(self, value: &Value) -> Result<Value, String> {
                match self { $(Kind::$kind => Ok(decode::<$kind>(value)?.to_value())),* }
            }

            /// The schemas of `spec` and `status`.
            pub(crate) fn schemas(self, generator: &mut SchemaGenerator) -> [Schema; 2] {
                match self {
                    $(Kind::$kind => [generator.subschema_for::<$spec>(), generator.subschema_for::<Status<$details>>()]),*
                }
            }
        }

        $(
            pub type $kind = Object<$spec>;

            impl Spec for $spec {
                const KIND: Kind = Kind::$kind;
                type Details = $details;
                type Scope = $scope;
            }
        )*
    };
}
with_kinds!(declare_types);

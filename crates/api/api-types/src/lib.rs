//! The kinds of `openchoreo.dev` and `pavane.dev`, with their labels, conditions and generated names. No I/O.
//!
//! ```text
//! Organization ─ Project ─ Component ─┬ DeploymentTrack ─ Build, DeployableArtifact, Deployment ─ Endpoint
//!      │                              └ Workload, Service | WebApplication | ScheduledTask ─ Binding ─ Release
//!      └ DataPlane ─ Environment
//! ```

/// Declares API structs: camelCase on the wire, with empty values left out and read back as empty.
macro_rules! model {
    ($($item:item)*) => {$(
        #[serde_with::apply(
            Option => #[serde(default, skip_serializing_if = "Option::is_none")],
            Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
            BTreeMap => #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")],
            bool => #[serde(default, skip_serializing_if = "std::ops::Not::not")],
        )]
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

/// Declares API enums whose variants are plain strings on the wire.
macro_rules! choice {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $item
    )*};
}

pub mod audit;
pub mod auth_policy;
pub mod crd;
pub mod duration;
mod fields;
mod json;
mod kinds;
pub mod labels;
mod name;
pub mod names;
mod object;
mod problem;
mod reason;
mod secret_change;
mod specs;
mod status;
mod typed;

pub use fields::Fields;
pub use json::{Json, items, merge_patch, text};
pub use kinds::*;
pub use name::{Name, version_of};
pub use object::{Object, Spec, decode, first_created, first_uid};
pub use problem::{Problem, Remedy, require};
pub use reason::{Class, Reason};
pub use secret_change::SecretChange;
pub use specs::*;
pub use status::*;
pub use typed::*;

/// The format of the objects that this version stores. Those of earlier formats do not state theirs.
pub const FORMAT: i32 = 3;

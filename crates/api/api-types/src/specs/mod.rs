//! The `spec` of each kind, and what its status adds.

mod alert;
mod api;
mod application;
mod backup;
mod binding;
mod build;
mod component;
mod component_type;
mod endpoint;
mod owner;
mod plane;
mod process;
mod promotion;
mod release;
mod resource;
mod rollout;
mod runtime;
mod tenancy;
mod track;
mod trigger;
mod values;
mod version;
mod workload;

pub use alert::*;
pub use api::*;
pub use application::*;
pub use backup::*;
pub use binding::*;
pub use build::*;
pub use component::*;
pub use component_type::*;
pub use endpoint::*;
pub use owner::*;
pub use plane::*;
pub use process::*;
pub use promotion::*;
pub use release::*;
pub use resource::*;
pub use rollout::*;
pub use runtime::*;
pub use tenancy::*;
pub use track::*;
pub use trigger::*;
pub use values::*;
pub use version::*;
pub use workload::*;

/// The name of the class, plane or pipeline that is used where none is named.
pub const DEFAULT: &str = "default";

fn default_name() -> String {
    DEFAULT.into()
}

/// Treats an empty string as an absent one, as the Go programs that write these kinds do.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

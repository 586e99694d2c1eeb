//! Renders a ComponentType and its Traits as OpenChoreo 1.2 does. No I/O, and nothing of what Pavane adds afterwards.
//!
//! ```text
//! Composition + Context ─▶ the type's rules and objects ─▶ each trait's rules, objects, patches and removals
//!                       ─▶ the rules for the result ─▶ labels and checksum
//! ```

mod author;
mod check;
mod checksum;
mod configurations;
mod context;
mod definitions;
mod endpoints;
mod object;
mod patch;
mod render;
#[cfg(test)]
mod tests;

pub use check::{check_trait, check_type};
pub use configurations::{Configurations, RemoteRef, Setting};
pub use context::{Context, Dependency};
pub use definitions::{check_allowed, check_choice, check_configs, compose};
pub use object::Object;
pub use render::{Output, render};

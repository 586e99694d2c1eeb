//! Whose an object is, who its parents and children are, and what a name means. No I/O.
//!
//! ```text
//! any object ──▶ Summary ──▶ the Scopes that it is found under, and those of its children
//! a Source (caches, or plain manifests) ──▶ View ──▶ the object, environment or group that a name means
//! ```

mod cascade;
mod environments;
mod groups;
mod manifests;
mod packed;
mod scope;
mod summary;
#[cfg(test)]
mod tests;
mod view;

pub use cascade::{Children, children};
pub use environments::Target;
pub use groups::{GroupInUse, Groups, Pins};
pub use packed::PackedSummary;
pub use scope::Scope;
pub use summary::{Lineage, Summary, first_plane, pick};
pub use view::{Source, View};

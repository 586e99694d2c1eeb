//! Whose an object is, and who its parents and children are. No I/O.
//!
//! ```text
//! any object ──▶ Outline ──▶ the Scopes that it is found under
//!                   └──────▶ the Scopes that its children are found under, in the order of their deletion
//! ```

mod cascade;
mod outline;
mod scope;

pub use cascade::{Brood, children};
pub use outline::{Lineage, Outline, first_plane, pick};
pub use scope::Scope;

//! Other programs' descriptions as our manifests.
//!
//! ```text
//! a Compose file ─────────────────────┬─▶ Draft, one for each component ─▶ manifests
//! Deployments, Services and Ingresses ┘
//! OpenChoreo 1.2's objects ─▶ ours, one for one
//! ```
//!
//! A reader takes each field that it carries out of its [`Source`], and whatever is left there is reported. So a field
//! that nobody thought of can't be dropped in silence.

pub mod compose;
mod draft;
pub mod kubernetes;
pub mod openchoreo;
mod postgres;
mod secrets;
mod source;
#[cfg(test)]
mod tests;
pub mod variables;

pub use draft::{Imported, plain_name};
pub use postgres::resource as postgres;

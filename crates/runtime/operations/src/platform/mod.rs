//! Backups of the control plane's own objects, and restoring one onto an empty control plane.
//!
//! ```text
//! capture ─▶ Archive ─▶ restore ─▶ held objects ─▶ survey (against the planes) ─▶ resume
//! ```
//!
//! A backup may be older than the planes. So whatever writes to a plane, or acts once, comes back held, and goes on
//! only when a person has seen how the plane differs.

mod archive;
mod rebase;
mod restore;
mod resume;
mod survey;

pub use archive::{Archive, capture};
pub use restore::{RESTORER, restore};
pub use resume::resume;
pub use survey::{Finding, Standing, Survey, Unit, survey};

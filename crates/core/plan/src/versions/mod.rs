//! What becomes of each version of a component in one environment. Nothing here knows of objects or of flows.
//!
//! ```text
//!               ┌▶ HookFailed       ┌▶ Aborted                        ┌▶ Replaced
//! Waiting ─▶ Migrating ───────▶ Trying ───────▶ Starting ─▶ Serving ─┤
//!    └──────────┴───────────────────┴───────────────┴▶ Dropped       └▶ RolledBack
//! ```
//!
//! [`decide`] says what the plane is to hold, [`hook_job`] whether a hook has yet to run, and a [`Timeline`] where a
//! rollback leads.

mod decide;
mod hooks;
#[cfg(test)]
mod model;
mod record;
mod timeline;

pub use decide::{
    Asked, OnPlane, Seen, Step, Tried, Verdict, decide, is_on_trial, is_urgent, must_park, shown,
    was_turned_down,
};
pub use hooks::{HookJob, UNPINNED, hook_job, hook_succeeded};
pub use record::{note_undeployed, serve};
pub use timeline::Timeline;

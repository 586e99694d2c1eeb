//! The reconcile loop.
//!
//! ```text
//! a change ──▶ queue ──▶ finalizer ──▶ Reconciler, with a Cx ──▶ one status write, events ──▶ a retry, if need be
//! ```

mod cascade;
mod context;
mod controller;
mod drafts;
pub(crate) mod events;
mod finalizer;
mod observer;
mod queue;
mod reconciler;
mod revisions;

pub use context::Cx;
pub use controller::Controller;
pub use events::Events;
pub use observer::{Observed, Observer};
pub use queue::Next;
pub use reconciler::{Ready, Reconciler};
pub use revisions::revisions_of;

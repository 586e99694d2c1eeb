//! What every service shares. A controller is its [`Reconciler`] and a few lines.
//!
//! ```text
//! watches ──▶ Store (indexed caches) ──▶ Reader ──▶ Reconciler ──▶ status, events
//!               └─ a change wakes whoever read that object, through the Hub ─▶ queue
//! ```
//!
//! A reconcile subscribes to whatever it reads, found or not. So no controller maps changes to owners by hand, and
//! none can forget to.

pub mod admin;
mod backoff;
mod cache;
mod cascade;
mod catch_up;
mod context;
mod drafts;
mod events;
mod finalizer;
mod flags;
mod groups;
mod hub;
mod index;
mod leases;
pub mod metrics;
mod mirror;
mod queue;
mod reader;
mod reconciler;
mod revisions;
mod secrets;
mod service;
mod shards;
mod stage;
mod store;
pub mod telemetry;
pub mod tls;
pub mod watch;
mod writer;

pub use backoff::{Backoff, jittered};
pub use cache::Cache;
pub use context::Cx;
pub use flags::Flags;
pub use groups::{GroupInUse, Groups};
pub use hub::{Hub, Subscription, Topic};
pub use index::Index;
pub use leases::{SERVICE_LABEL, is_current};
pub use mirror::{Change, Mirror, Name, Versioned, version_of};
pub use reader::Reader;
pub use reconciler::{Ready, Reconciler};
pub use secrets::{ProjectSecret, ProjectSecrets, RegistrySecrets};
pub use service::{Kit, Service, install_crypto, main, terminated};
pub use shards::Shards;
pub use stage::Stage;
pub use store::Store;
pub use writer::{Writer, describe, is_status};

//! Assembles a service from the kit's four parts. A controller is its `Reconciler` and a few lines.
//!
//! ```text
//!            ┌ kit-process    flags, probes, telemetry, TLS
//! Service ─▶ ├ kit-cache      watches, indexed caches, writes
//!    Kit     ├ kit-leases     which replica acts on what
//!            └ kit-reconcile  queues, finalizers, status, events; only with the feature `reconcile`
//! ```

mod census;
#[cfg(feature = "harness")]
pub mod harness;
mod kit;
mod secrets;
mod service;

pub use kit::Kit;
pub use kit_cache::{
    Cache, Change, Hub, Index, Mirror, Name, Reader, Store, Subscription, Topic, Versioned, Writer, describe,
    is_status, version_of, watch,
};
pub use kit_leases::{SERVICE_LABEL, Shards, is_current};
pub use kit_process::{
    Backoff, Flags, Turns, admin, hosts, install_crypto, jittered, listen, metrics, telemetry, terminated, tls,
};
#[cfg(feature = "reconcile")]
pub use kit_reconcile::{Cx, Observed, Observer, Ready, Reconciler};
pub use secrets::{ProjectSecret, ProjectSecrets, RegistrySecrets};
pub use service::{Service, main, main_with};

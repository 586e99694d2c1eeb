//! Assembles a service from its parts. A controller is its `Reconciler` and a few lines.
//!
//! ```text
//!            ┌ service-runtime  flags, probes, telemetry, TLS
//! Service ─▶ ├ kube-cache       watches, indexed caches, writes
//!    Kit     ├ leases           which replica acts on what
//!            └ reconcile        queues, finalizers, status, events
//! ```

mod census;
#[cfg(feature = "harness")]
pub mod harness;
mod kit;
pub mod leases;
pub mod reconcile;
mod secrets;
mod service;
pub mod trail;
mod webhooks;

pub use crate::leases::{SERVICE_LABEL, Shards, is_current};
pub use crate::reconcile::{Cx, Observed, Observer, Ready, Reconciler, revisions_of};
pub use kit::Kit;
pub use kube_cache::{
    Cache, Change, Hub, Index, Mirror, Name, Reader, Store, Subscription, Topic, Versioned, Writer,
    applying, describe, is_status, version_of, watch,
};
pub use secrets::{ProjectSecret, ProjectSecrets, RegistrySecrets};
pub use service::{Service, main, main_with};
pub use service_runtime::{
    Backoff, Flags, Turns, admin, hosts, install_crypto, jittered, listen, metrics, telemetry,
    terminated, tls, web,
};
pub use trail::Trail;
pub use webhooks::Webhooks;

//! Which replica of a service may act on which object.
//!
//! ```text
//! Leases ── takes, renews and hands over ──▶ Shards ── a Term ──▶ a reconcile, which ends when its Term does
//! ```

mod catch_up;
mod election;
mod shard_scope;
mod shards;
#[cfg(test)]
mod tests;

pub use catch_up::OwnWatch;
pub use election::{Leases, SERVICE_LABEL, is_current};
pub use shard_scope::ShardScope;
pub use shards::{Shards, Term};

//! Real API servers on loopback, for `pavane dev` and the tests. No container ever runs in them.
//!
//! ```text
//! programs (found or fetched) ─▶ Cluster: etcd, kube-apiserver, kube-controller-manager ◀─ Simulator (pods, build runs)
//! ```

mod cluster;
mod download;
mod pki;
mod process;
pub mod programs;
mod runs;
mod simulator;
mod stand_ins;

pub use cluster::{Cluster, free_port, kubeconfig};
pub use pki::Authority;
pub use process::{Child, Folder, write_private};
pub use simulator::{NODE, Simulator};
pub use stand_ins::stand_in_definitions;

//! Real API servers on loopback, with a simulated node for `pavane dev` or a real one for `pavane up`.
//!
//! ```text
//! programs (found or fetched) ─┬▶ Cluster: etcd, kube-apiserver, kube-controller-manager ◀─ Simulator (pods, build runs)
//!                              ├▶ Node: a Cluster in namespaces of its own, with a kubelet
//!                              └▶ images
//! ```

mod cluster;
pub mod debian;
mod definitions;
pub mod download;
pub mod http;
pub mod image;
pub mod node;
mod pki;
mod play;
mod process;
pub mod programs;
mod routes;
mod runs;
mod simulator;
mod stand_ins;
mod volumes;

pub use cluster::{Cluster, free_port, kubeconfig, lasting_port};
pub use definitions::install_definitions;
pub use pki::Authority;
pub use process::{Child, Folder, in_background, output, write_private};
pub use simulator::{NODE, Simulator};
pub use stand_ins::stand_in_definitions;

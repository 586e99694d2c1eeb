//! A service's process: its flags, probes, logs, metrics, traces and TLS. It knows no Kubernetes client.

pub mod admin;
mod backoff;
pub mod batching;
mod flags;
pub mod hosts;
pub mod metrics;
mod process;
pub mod telemetry;
pub mod tls;
mod turns;
pub mod web;

pub use backoff::{Backoff, jittered};
pub use flags::{Flags, ShardBy};
pub use process::{
    Life, allow_many_files, install_crypto, listen, run, run_on_one_thread, terminated,
};
pub use turns::Turns;

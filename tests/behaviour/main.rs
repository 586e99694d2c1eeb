//! One module for each behaviour.

mod admission;
mod apply;
mod bindings;
mod broker;
mod builds;
mod charts;
mod cli;
mod commits;
mod configuration;
mod deletion;
mod dev;
mod drift;
mod faults;
mod files;
mod generated;
mod health;
mod names;
mod notifications;
mod ownership;
mod planes;
mod prune;
mod quiet;
mod replicas;
mod routes;
mod samples;
mod tenancy;
mod tracks;

/// What nearly every module uses.
mod prelude {
    pub use api_types::{labels, names};
    pub use serde_json::{Value, json};
    pub use tests::{objects::*, *};
}

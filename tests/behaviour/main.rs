//! One module for each behaviour.

#![allow(clippy::too_many_lines, reason = "a scenario reads best in one piece")]

mod addresses;
mod admission;
mod agents;
mod apply;
mod approval;
mod audit;
mod backups;
mod bindings;
mod broker;
mod builds;
mod charts;
mod chores;
mod cli;
mod commits;
mod configuration;
mod console;
mod data;
mod deletion;
mod dev;
mod drift;
mod dry_runs;
mod faults;
mod files;
mod freezes;
mod gateways;
mod generated;
mod git_hosts;
mod gitops;
mod golden;
mod health;
mod honesty;
mod hooks;
mod images;
mod judging;
mod layers;
mod levels;
mod mcp;
mod monitoring;
mod names;
mod neighbours;
mod notifications;
mod ownership;
mod pipelines;
mod planes;
mod previews;
mod processes;
mod promotions;
mod prune;
mod pushes;
mod quiet;
mod races;
mod recovery;
mod removals;
mod replicas;
mod resources;
mod rest;
mod roles;
mod rollouts;
mod routes;
mod samples;
mod secrets;
mod sessions;
mod stored;
mod surface;
mod takeover;
mod tenancy;
mod tracks;
mod triggers;
mod truth;
mod types;
mod types_of_openchoreo;
mod values;
mod versions;

/// What nearly every module uses.
mod prelude {
    pub use api_types::{labels, names};
    pub use serde_json::{Value, json};
    pub use tests::{objects::*, *};
}

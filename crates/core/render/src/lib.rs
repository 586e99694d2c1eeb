//! Turns one small model into Kubernetes objects. No I/O and no clock: the same input gives the same bytes.
//!
//! ```text
//! App ──▶ configuration ──▶ pod ──▶ its BuiltInType's objects, with ConfigMaps, claims and hooks
//!     with a ComponentType or traits, `composed` renders those, or changes them
//! Route, with its Policy ──▶ HTTPRoute or GRPCRoute, with the policies of Envoy Gateway or Traefik
//! ```

mod account;
pub mod acme;
mod address;
pub mod alerts;
pub mod analysis;
mod api;
mod app;
mod application;
mod availability;
pub mod canary;
pub mod check;
mod composed;
mod configuration;
pub mod cron;
mod domain;
mod envoy;
mod envoy_versions;
pub mod expansion;
pub mod gateway;
pub mod hooks;
pub mod image;
mod manifest;
mod merge;
mod missing;
pub mod network;
mod path;
mod place;
pub mod placeholder;
mod pod;
pub mod policy;
pub mod processes;
pub mod promql;
mod route;
mod routing;
mod schemas;
mod traefik;
pub mod transfer;
pub mod types;
mod values;
mod volumes;
mod workload;

pub use address::{project_address, statuses};
pub use api::Api;
pub use app::{App, BuiltInType, Names, Port};
pub use application::check_application;
pub use composed::{Composed, unpublished};
pub use configuration::Group;
pub use configuration::{SECRET_PART, groups_used, variable_name};
pub use envoy_versions::{NEWER_FIELDS, NewerField, missing_fields};
pub use hooks::one_off;
pub use manifest::{Manifest, encode, manifest};
pub use merge::{overlay, tidy, unknown_fields};
pub use missing::Missing;
pub use path::{BasePath, readings};
pub use place::{Labels, Level, Place, WEB_DOMAIN};
pub use pod::RESTARTED_AT;
pub use route::{Backend, Route, RouteNames};
pub use routing::Routing;
pub use traefik::asks_gateway_auth;
pub use volumes::mark_as_data;
pub use workload::{Rendered, workload};

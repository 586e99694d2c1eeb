//! Turns one small model into Kubernetes objects. No I/O and no clock: the same input gives the same bytes.
//!
//! ```text
//! Binding ────┐    ┌ App ──▶ configuration ──▶ pod ──▶ ConfigMap, claim, Deployment, CronJob, hook, Service, …
//!             ├──▶ ┤
//! Deployment ─┘    └ Route (with its Policy) ──▶ HTTPRoute, GRPCRoute, and the policies of envoy or traefik
//! ```

mod account;
mod address;
pub mod analysis;
mod api;
mod app;
mod availability;
pub mod canary;
pub mod check;
mod configuration;
mod domain;
mod envoy;
mod envoy_versions;
pub mod expansion;
pub mod gateway;
mod hooks;
pub mod image;
mod merge;
pub mod network;
mod path;
mod place;
pub mod placeholder;
mod pod;
pub mod policy;
mod route;
mod routing;
mod traefik;
mod volumes;
mod workload;

pub use address::{project_address, statuses};
pub use api::Api;
pub use app::{App, Names, Port, Shape};
pub use configuration::{Group, Missing, SECRET_PART, groups_used, variable_name};
pub use envoy_versions::{NEWER_FIELDS, NewerField, missing_fields};
pub use hooks::one_off;
pub use merge::{merge_application, overlay, tidy, unknown_fields};
pub use path::{BasePath, readings};
pub use place::{Labels, Level, Place, WEB_DOMAIN};
pub use route::{Backend, Route, RouteNames};
pub use routing::Routing;
pub use traefik::asks_gateway_auth;
pub use volumes::keep;
pub use workload::{Rendered, workload};

/// An object with its id.
pub type Resource = (String, serde_json::Value);

/// A manifest with no namespace, which puts it into the project's. Absent fields are left out.
pub fn manifest(
    api_version: &str,
    kind: &str,
    name: &str,
    labels: &Labels,
    mut body: serde_json::Value,
) -> serde_json::Value {
    body["apiVersion"] = api_version.into();
    body["kind"] = kind.into();
    body["metadata"] = serde_json::json!({ "name": name, "labels": labels });
    tidy(body)
}

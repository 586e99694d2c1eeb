//! Turns one small model into Kubernetes objects. No I/O and no clock: the same input gives the same bytes.
//!
//! ```text
//! Binding ────┐    ┌ App ──▶ configuration ──▶ pod ──▶ ConfigMap, Deployment, CronJob, Service, autoscaler
//!             ├──▶ ┤
//! Deployment ─┘    └ Route (with its Policy) ──▶ HTTPRoute, GRPCRoute, and the policies of envoy or traefik
//! ```

mod address;
mod api;
mod app;
pub mod check;
mod configuration;
mod domain;
mod envoy;
pub mod gateway;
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
mod workload;

pub use address::{project_address, statuses};
pub use api::Api;
pub use app::{App, Names, Port, Shape};
pub use configuration::{Group, Missing, groups_used};
pub use envoy::{NEWER_FIELDS, NewerField};
pub use merge::{merge_application, overlay, tidy, unknown_fields};
pub use path::{BasePath, readings};
pub use place::{Labels, Level, Place, WEB_DOMAIN};
pub use route::{Backend, Route, RouteNames};
pub use routing::Routing;
pub use traefik::asks_gateway_auth;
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

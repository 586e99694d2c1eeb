//! From a read-only view of objects to what should exist, in both flows. No I/O, no clock and no async.
//!
//! Both flows fill in one `DeploymentInput`, from which the workload's objects are resolved and rendered.
//!
//! ```text
//! Service | WebApplication | ScheduledTask ─ binding_of ─▶ Binding ─ release_of ─▶ Release ─ Planner ─┐
//! Resource ─ resource::release ────────────────────────────────────────────────▶ Release ─ Planner ─┤
//! Deployment ─ DeploymentPlan ─┬──────────────────────────────────────────────────────────────────────┼─▶ DesiredState
//!                              └▶ Endpoint ─ routes_of ───────────────────────────────────────────────┘
//! ```

mod api;
mod binding;
mod binding_input;
mod build;
mod closing;
mod connections;
mod deployment;
mod desired_state;
mod domains;
mod effective;
mod endpoint;
mod exposure;
mod key;
mod placement;
mod planner;
pub mod preview;
mod printed;
pub mod promotion;
mod release;
pub mod resource;
mod rollout;
mod settings;
pub mod takeover;
mod templates;
#[cfg(test)]
mod tests;
pub mod upgrade;
mod workload;

pub use api::{address_of_api, address_of_api_binding};
pub use binding::{binding_of, other_binding, workload_of};
pub use build::build_of;
pub use deployment::{DeploymentPlan, MANAGED_BY, identity_labels};
pub use desired_state::{DesiredState, ProjectNamespace};
pub use effective::Effective;
pub use endpoint::{EndpointPlan, routes_of};
pub use key::{GroupKind, ObjectKey, kinds};
pub use placement::Placement;
pub use planner::Planner;
pub use printed::printed;
pub use release::{OVERRIDES_NOTE, ReleasePlan, release_of};

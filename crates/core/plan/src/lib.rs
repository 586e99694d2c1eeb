//! From a read-only view of objects to what should exist, in both flows. No I/O, no clock and no async.
//!
//! Each flow is an adapter that fills in one [`DeploymentInput`]. The `pipeline` does the rest, for one `Target`.
//!
//! ```text
//! binding_flow: Binding ─────────────────┐                                       ┌─▶ Release ─ Planner ─┐
//!                                        ├─▶ DeploymentInput ─▶ pipeline ─▶ Plan ─┤                      ├─▶ DesiredState
//! track_flow: Deployment, its Endpoints ─┘                                       └──────────────────────┘
//! ```
//!
//! The pipeline resolves settings, connections and groups, renders the component's type, assembles its routes, and
//! stages the step that [`versions`] decides on. [`Placement`] stands for an object of either flow, and passes each question to its adapter.
//! [`reads`] lists the kinds that each entry point reads.

pub mod backup;
mod binding_flow;
mod build;
pub mod data_format;
mod desired_state;
mod effective;
mod key;
mod offers;
mod pipeline;
mod placement;
mod planner;
mod printed;
pub mod promotion;
pub mod reads;
pub mod resource;
pub mod revisions;
pub mod takeover;
#[cfg(test)]
mod tests;
pub mod together;
mod track_flow;
pub mod upgrade;
pub mod versions;

pub use binding_flow::{
    BINDING_SOURCES,
    any::AnyBinding,
    api::{address_of_api, address_of_api_binding},
    binding::{
        binding_of, binding_of_component, is_pinned, lags_behind_its_maker, other_binding, pin_for,
        workload_of,
    },
    preview,
    release::{OVERRIDES_NOTE, ReleasePlan, park_binding, release_at, release_of},
    takeover::is_not_taken_over,
};
pub use build::build_of;
pub use desired_state::{DesiredState, ProjectNamespace};
pub use effective::Effective;
pub use key::{GroupKind, ObjectKey, kinds};
pub use pipeline::{
    held::needs_rollout,
    history::{Horizon, a_hook_runs, digests_that_run},
    input::DeploymentInput,
    rollout::{Delay, withdrawn},
};
pub use placement::{Placement, rollout_name};
pub use planner::Planner;
pub use printed::printed;
pub use track_flow::{
    DEPLOYMENT_SOURCES,
    applied::{record, repair},
    deployment::{DeploymentPlan, MANAGED_BY, NextState, identity_labels},
    endpoint::{EndpointPlan, routes_of},
};

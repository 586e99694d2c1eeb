//! Reads a project's figures from its plane's Prometheus, and its logs from OpenSearch. Each query that leaves here
//! has the project's filter, and an answer that is not whole is an error.
//!
//! ```text
//! a Binding or Deployment ─▶ Subject ─▶ PromQL ─▶ Prometheus ─▶ Figures ─▶ worse_than
//!                             Search ─▶ a query ─▶ OpenSearch ─▶ Lines ───▶ Follower
//!                                           both through a Store: directly, or by a port-forward on the plane
//! ```

mod figures;
mod follower;
mod forward;
mod opensearch;
mod prometheus;
mod store;
mod subject;

pub use figures::{Figure, Figures};
pub use follower::Follower;
pub use opensearch::{Line, Lines, OpenSearch, Search};
pub use prometheus::{Fault, Prometheus, Series};
pub use store::Way;
pub use subject::{Subject, Versions};

const UNNAMED: &str = "has no spec";

/// Whether a store fails only because the DataPlane names none, which no retry mends.
pub fn is_unnamed(problem: &api_types::Problem) -> bool {
    problem.message.starts_with("DataPlane ") && problem.message.contains(UNNAMED)
}

//! What both flows share: from a `DeploymentInput` to the objects of one target.

pub mod closing;
pub mod connections;
pub mod domains;
pub mod held;
pub mod history;
pub mod input;
pub mod merge;
pub mod rollout;
pub mod routes;
pub mod settings;
pub mod workload;

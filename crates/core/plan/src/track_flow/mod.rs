//! The track flow's adapter: a Deployment and each of its Endpoints go into the pipeline, and what comes out goes
//! straight to the plane. Their statuses keep what a Release would.

pub mod applied;
pub mod deployment;
pub mod endpoint;
mod parking;
mod templates;
pub mod versions;

use api_types::Kind;

/// The kinds that a Deployment's version is made from.
pub const DEPLOYMENT_SOURCES: &[Kind] = &[
    Kind::ConfigurationGroup,
    Kind::ComponentSettings,
    Kind::DeployableArtifact,
    Kind::Deployment,
];

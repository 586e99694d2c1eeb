//! What a Deployment keeps of its stable version while it is undeployed.

use api_types::{Endpoint, Kind, Problem, ReleaseResource, Running, decode};
use hierarchy::View;
use render::Manifest;

use super::deployment::DeploymentPlan;
use crate::pipeline::{held, history::Horizon, input};

impl DeploymentPlan {
    /// Readies its status for an undeploy.
    pub fn park(&self, view: &View, status: &mut Running) -> Result<(), Problem> {
        let made = self.stale_endpoints(view, &[]);
        let endpoints = made.iter().map(|endpoint| {
            let mut bare = Endpoint::made_by(
                &self.deployment,
                None,
                endpoint.name(),
                endpoint.spec.clone(),
            );
            bare.metadata.labels.clone_from(&endpoint.metadata.labels);
            (endpoint.name().to_owned(), bare.to_value())
        });
        let asked = input::wish(
            &self.deployment.metadata,
            self.content()?,
            self.image.clone(),
        );
        held::park(
            status,
            &self.history(view, Horizon::Now),
            &asked,
            &self.deployment.status.details.applied_objects(),
            endpoints.collect(),
        );
        Ok(())
    }

    /// What the status has parked: the Endpoints, and the plane's objects.
    pub(super) fn parked(&self) -> (Vec<Manifest>, Vec<Manifest>) {
        let all = self
            .deployment
            .status
            .details
            .running
            .parked
            .iter()
            .map(ReleaseResource::to_pair);
        all.partition(|(_, object)| Kind::of(object) == Some(Kind::Endpoint))
    }

    /// The stable version's Endpoints that an undeploy has removed.
    pub fn parked_endpoints(&self, view: &View) -> Vec<Endpoint> {
        let (endpoints, _) = self.parked();
        let missing = endpoints
            .iter()
            .filter(|(name, _)| view.summary(Kind::Endpoint, name).is_none());
        missing
            .filter_map(|(_, endpoint)| decode(endpoint).ok())
            .collect()
    }
}

//! Finding the Binding or Deployment that a user means.

use std::sync::Arc;

use anyhow::{Result, bail};
use api_types::Kind;
use hierarchy::Summary;

use crate::ControlPlane;

/// A component, and one of its tracks where it has several.
#[derive(Clone, Debug)]
pub struct Selector {
    pub component: String,
    /// The track, Binding or Deployment, where the component has several in one environment.
    pub track: Option<String>,
}

impl Selector {
    pub(crate) fn component(&self, plane: &ControlPlane) -> Result<Arc<Summary>> {
        plane.named(Kind::Component, &self.component)
    }

    /// `stated`, or else the first of the component's pipeline.
    pub fn environment(&self, plane: &ControlPlane, stated: Option<&str>) -> Result<String> {
        let project = plane
            .component_or_resource(&self.component)?
            .lineage
            .project
            .clone();
        Ok(stated.map_or_else(
            || plane.read.first_environment(&project),
            |name| Ok(name.into()),
        )?)
    }

    pub(crate) fn all_in(
        &self,
        plane: &ControlPlane,
        environment: &str,
    ) -> Result<Vec<Arc<Summary>>> {
        let mut all = plane.parts(&*self.component(plane)?, &Kind::PLACEMENTS);
        plane.named(Kind::Environment, environment)?;
        all.retain(|found| {
            plane
                .read
                .is_same_environment(&found.lineage.environment, environment)
        });
        Ok(all)
    }

    pub(crate) fn find(
        &self,
        plane: &ControlPlane,
        environment: &str,
    ) -> Result<Option<Arc<Summary>>> {
        let mut all = self.all_in(plane, environment)?;
        all.retain(|found| {
            self.track
                .as_ref()
                .is_none_or(|track| [&found.lineage.track, &found.name].contains(&track))
        });
        if all.len() > 1 {
            bail!(
                "{} runs as {} in {environment}; choose with --track",
                self.component,
                all.iter()
                    .map(|found| found.to_string())
                    .collect::<Vec<_>>()
                    .join(" and ")
            );
        }
        Ok(all.pop())
    }

    /// The one Binding or Deployment that it means in an environment.
    pub fn get(&self, plane: &ControlPlane, environment: &str) -> Result<Arc<Summary>> {
        if let Some(found) = self.find(plane, environment)? {
            return Ok(found);
        }
        let is_here = |release: &&Arc<Summary>| {
            plane
                .read
                .is_same_environment(&release.lineage.environment, environment)
        };
        match plane
            .own_releases(&*self.component(plane)?)
            .iter()
            .find(is_here)
        {
            Some(release) => {
                bail!(
                    "{} runs in {environment} as the hand-written {release}, which keeps no revisions",
                    self.component
                )
            }
            None => bail!(
                "{} is not deployed in {environment}; pavane status shows where it is",
                self.component
            ),
        }
    }
}

//! Finding the Binding or Deployment that a user means.

use std::sync::Arc;

use anyhow::{Result, bail};
use api_types::Kind;
use hierarchy::Outline;

use crate::view::View;

#[derive(Debug, clap::Args)]
pub struct Which {
    /// The component
    pub name: String,
    /// The track, Binding or Deployment, where the component has several in one environment
    #[arg(long)]
    pub track: Option<String>,
}

impl Which {
    pub fn component(&self, view: &View) -> Result<Arc<Outline>> {
        view.named(Kind::Component, &self.name)
    }

    pub fn all_in(&self, view: &View, environment: &str) -> Result<Vec<Arc<Outline>>> {
        let (mut all, environment) =
            (view.placements(&*self.component(view)?), view.named(Kind::Environment, environment)?);
        all.retain(|found| environment.names().any(|name| name == found.lineage.environment));
        Ok(all)
    }

    pub fn find(&self, view: &View, environment: &str) -> Result<Option<Arc<Outline>>> {
        let mut all = self.all_in(view, environment)?;
        all.retain(|found| {
            self.track.as_ref().is_none_or(|track| [&found.lineage.track, &found.name].contains(&track))
        });
        if all.len() > 1 {
            bail!(
                "{} runs as {} in {environment}; choose with --track",
                self.name,
                all.iter().map(|found| found.to_string()).collect::<Vec<_>>().join(" and ")
            );
        }
        Ok(all.pop())
    }

    pub fn get(&self, view: &View, environment: &str) -> Result<Arc<Outline>> {
        if let Some(found) = self.find(view, environment)? {
            return Ok(found);
        }
        let is_here = |release: &&Arc<Outline>| {
            view.read.environment_name(&release.lineage.environment) == view.read.environment_name(environment)
        };
        match view.own_releases(&*self.component(view)?).iter().find(is_here) {
            Some(release) => {
                bail!("{} runs in {environment} as the hand-written {release}, which keeps no revisions", self.name)
            }
            None => bail!("{} is not deployed in {environment}; pavane status shows where it is", self.name),
        }
    }
}

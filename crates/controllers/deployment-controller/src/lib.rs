//! Runs each Deployment's artifact on its environment's plane, and keeps its Endpoints and its Rollout.
//!
//! Watches Deployments, what they are planned from, and through the engine each plane in use.
//!
//! ```text
//! Project, Component, track, Environment, artifact, groups ─▶ Deployment ─┬▶ plan ─▶ apply-engine
//!                                                                         ├▶ Endpoint, one for each template
//!                                                                         └▶ Rollout, while it has steps
//! ```

mod deployments;
mod endpoints;
#[cfg(test)]
mod tests;

use apply_engine::Engine;
pub use apply_engine::profiles::DEPLOYMENTS as PROFILE;
use controller_runtime::{Flags, Kit, Service};
use dataplane_client::Broker;
use plan::reads;

/// Runs each Deployment's artifact on its environment's plane.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "deployment-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    broker: Broker,
}

impl Service for Options {
    const NAME: &'static str = PROFILE.manager;

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        let deployments = deployments::Deployments {
            engine: Engine::new(&PROFILE, self.broker, kit),
            types: Default::default(),
        };
        kit.watch(reads::DEPLOYMENTS.objects)
            .watch_summaries(reads::DEPLOYMENTS.summaries)
            .control(deployments)
            .shardable();
        std::future::ready(Ok(()))
    }
}

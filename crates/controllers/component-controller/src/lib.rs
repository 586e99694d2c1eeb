//! The binding flow, and the Component's summary of both flows.
//!
//! Watches the kinds below, the classes, types and traits, ConfigurationGroups, and each project's pipeline and environments.
//!
//! ```text
//! Workload + Service | WebApplication | ScheduledTask ─▶ Binding (+ API, APIBinding) ─▶ Release
//! Workload + Component + ComponentType ─▶ ComponentBinding ─▶ Release
//! Component ◀─ the readiness of those, and of the track flow's Deployments
//! ```

mod api;
mod binding;
mod component;
mod runnable;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use api_types::{
    ComponentBindingSpec, Kind::*, ScheduledTaskBindingSpec, ScheduledTaskSpec, ServiceBindingSpec,
    ServiceSpec, WebApplicationBindingSpec, WebApplicationSpec,
};
use controller_runtime::{Flags, Kit};

/// Turns Components, Workloads and their Bindings into Releases.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "component-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
}

impl controller_runtime::Service for Options {
    const NAME: &'static str = "component-controller";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        kit.watch(plan::reads::BINDINGS.objects)
            .watch_summaries(plan::reads::BINDINGS.summaries)
            .watch(&[Trigger])
            .watch(&api_types::Kind::DEFINITIONS)
            .watch_summaries(&[DeploymentTrack, DeployableArtifact, Deployment, Build])
            .trim(Release, binding::trim)
            .control(component::Components)
            .control(component::Workloads)
            .control(runnable::Runnables::<ServiceSpec>(PhantomData))
            .control(runnable::Runnables::<WebApplicationSpec>(PhantomData))
            .control(runnable::Runnables::<ScheduledTaskSpec>(PhantomData))
            .control(binding::Bindings::<ServiceBindingSpec>(PhantomData))
            .control(binding::Bindings::<WebApplicationBindingSpec>(PhantomData))
            .control(binding::Bindings::<ScheduledTaskBindingSpec>(PhantomData))
            .control(binding::Bindings::<ComponentBindingSpec>(PhantomData))
            .control(api::Apis)
            .control(api::ApiBindings);
        kit.shardable();
        std::future::ready(Ok(()))
    }
}

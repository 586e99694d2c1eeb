//! Publishes each Endpoint through the gateways of its environment's plane.
//!
//! Watches Endpoints and their parents, and through the engine each plane in use.
//!
//! ```text
//! Endpoint ─ for each visibility ─▶ policies, then the route ─▶ apply-engine
//! ```

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use api_types::{Endpoint, EndpointSpec, Kind, Problem, ProjectSpec, Reason};
pub use apply_engine::profiles::ENDPOINTS as PROFILE;
use apply_engine::{Engine, Request, profiles::ENDPOINT_KINDS};
use controller_runtime::{Cx, Flags, Kit, Name, Ready, Reconciler, Service};
use dataplane_client::Broker;
use plan::{DesiredState, EndpointPlan, reads, routes_of};

/// Publishes each Endpoint through the gateways.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "endpoint-controller", version)]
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
        let endpoints = Endpoints {
            engine: Engine::new(&PROFILE, self.broker, kit),
        };
        kit.watch(reads::ENDPOINTS.objects)
            .watch_summaries(reads::ENDPOINTS.summaries)
            .control(endpoints)
            .shardable();
        std::future::ready(Ok(()))
    }
}

struct Endpoints {
    engine: Engine,
}

/// Whether the Endpoint's project has put a Secret of this name on a plane.
fn is_delivered(cx: &Cx<EndpointSpec>, secret: &str) -> bool {
    let Ok(project) = cx.named::<ProjectSpec>(&cx.summary.lineage.project) else {
        return false;
    };
    let mut records = project
        .status
        .details
        .planes()
        .flat_map(|(_, records)| records);
    records.any(|record| record.kind == "Secret" && record.name == secret && record.uid.is_some())
}

impl Endpoints {
    /// Records the objects and sends them. `Ok` once they are healthy.
    async fn send(
        &self,
        cx: &mut Cx<EndpointSpec>,
        desired_state: DesiredState,
        trial: Option<api_types::Trial>,
    ) -> Result<(), Problem> {
        if plan::record(&mut cx.status.details, &desired_state.objects, trial) {
            cx.checkpoint().await?;
        }
        let synced = self.engine.sync(cx, Request::of(desired_state)).await;
        let details = &mut cx.status.details;
        if let Some(trial) = &mut details.trial {
            trial.note(&synced);
        }
        details
            .running
            .hide_addresses(&details.inventory.taken_addresses);
        synced
    }

    /// Keeps the routes in repair while they can't be planned.
    async fn repair(&self, cx: &mut Cx<EndpointSpec>) {
        if let Some(desired_state) = plan::repair(cx, &cx.summary, &cx.status.details)
            && let Err(failure) = self.send(cx, desired_state, None).await
        {
            cx.retry_if_needed(&failure);
        }
    }
}

impl Reconciler for Endpoints {
    type Spec = EndpointSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<EndpointSpec>,
        endpoint: &Endpoint,
    ) -> Result<Ready, Problem> {
        cx.status.details.environment = Some(cx.summary.lineage.environment.clone());
        if let Some(edit) = plan::upgrade::of_endpoint(endpoint) {
            if endpoint.controller().is_none() {
                cx.write.edit(&edit.stored, &edit.wanted).await?;
            }
            let message = "it stays as it is until Public is written into it; for a template, deployment-controller does that";
            return Err(Problem::progressing(Reason::EndpointProgressing, message));
        }
        cx.status.details.running.format = Some(api_types::FORMAT);
        // A status that has not been written yet may know of newer objects than the stored one.
        let endpoint = &Endpoint {
            status: cx.status.clone(),
            ..endpoint.clone()
        };
        let plan = match routes_of(cx, &cx.summary, endpoint, |secret| is_delivered(cx, secret)) {
            Ok(plan) => plan,
            Err(problem) => {
                self.repair(cx).await;
                return Err(problem);
            }
        };
        let EndpointPlan {
            desired_state,
            digest,
            status,
            trial,
            mut problems,
            notes,
        } = plan;
        cx.ignoring(notes);
        if let Some(status) = status {
            cx.status.details.running.show(None, vec![status]);
        }
        if let Err(problem) = self.send(cx, desired_state, trial).await {
            problems.push(problem);
        }
        // Only now, so that no checkpoint stores it beside the conditions of the routes before.
        cx.status.details.running.rendered_digest = Some(digest);
        Problem::join(problems)
            .map_err(|problem| problem.progressing_as(Reason::EndpointProgressing))?;
        Ok(Ready::new(
            Reason::EndpointReady,
            format!(
                "reached at {}",
                cx.status
                    .details
                    .running
                    .address
                    .as_deref()
                    .unwrap_or("no address")
            ),
        ))
    }

    async fn finalize(&self, cx: &mut Cx<EndpointSpec>, _: &Endpoint) -> Result<(), Problem> {
        self.engine
            .remove(cx, cx.plane(), ENDPOINT_KINDS, Request::default())
            .await
    }

    fn first_annotations(
        &self,
        cx: &Cx<EndpointSpec>,
        _: &Endpoint,
    ) -> BTreeMap<&'static str, String> {
        self.engine.first_annotations(cx, cx.plane())
    }

    fn forget(&self, name: &Name) {
        self.engine.forget(Kind::Endpoint, name);
    }
}

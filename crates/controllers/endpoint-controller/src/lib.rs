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
use plan::{EndpointPlan, routes_of};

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
        kit.watch(&[
            Kind::Project,
            Kind::Component,
            Kind::ComponentSettings,
            Kind::Environment,
            Kind::DataPlane,
            Kind::Deployment,
        ]);
        kit.watch_summaries(&[Kind::DeploymentTrack])
            .control(endpoints);
        kit.shardable();
        std::future::ready(Ok(()))
    }
}

struct Endpoints {
    engine: Engine,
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
        let is_delivered = |secret: &str| {
            let Ok(project) = cx.named::<ProjectSpec>(&cx.summary.lineage.project) else {
                return false;
            };
            let mut records = project
                .status
                .details
                .planes()
                .flat_map(|(_, records)| records);
            records.any(|record| {
                record.kind == "Secret" && record.name == secret && record.uid.is_some()
            })
        };
        let EndpointPlan {
            desired_state,
            status,
            mut problems,
            notes,
        } = routes_of(cx, &cx.summary, endpoint, is_delivered)?;
        cx.ignoring(notes);
        cx.status.details.rendered_digest = Some(desired_state.digest());
        if let Some(status) = status {
            cx.status.details.running.show(None, vec![status]);
        }
        problems.extend(
            self.engine
                .sync(
                    cx,
                    Request {
                        desired_states: vec![desired_state],
                        ..Default::default()
                    },
                )
                .await
                .err(),
        );
        let details = &mut cx.status.details;
        details
            .running
            .hide_addresses(&details.inventory.taken_addresses);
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

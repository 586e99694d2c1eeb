//! Publishes each Endpoint through the gateways of its environment's plane.
//!
//! Watches Endpoints and their parents, and through the engine each plane in use.
//!
//! ```text
//! Endpoint ─ for each visibility ─▶ policies, then the route ─▶ apply-engine
//! ```

mod decide;

use std::collections::BTreeMap;

use api_types::{Endpoint, EndpointSpec, Kind, Problem, ProjectSpec};
use apply_engine::{Engine, GroupKind, Profile, Request, kinds::*};
use controller_kit::{Cx, Flags, Kit, Name, Ready, Reconciler, Service};
use dataplane_client::Broker;
pub use decide::{Plan, plan};

const KINDS: &[GroupKind] =
    &[HTTP_ROUTE, GRPC_ROUTE, SECURITY_POLICY, TRAFFIC_POLICY, BACKEND_TLS_POLICY, SERVICE, ENDPOINT_SLICE];

pub static PROFILE: Profile = Profile::new("endpoint-controller", "endpoint", KINDS);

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
        let endpoints = Endpoints(Engine::new(&PROFILE, self.broker, kit));
        kit.watch(&[Kind::Project, Kind::Component, Kind::Environment, Kind::DataPlane]);
        kit.watch_outlines(&[Kind::DeploymentTrack, Kind::Deployment]).control(endpoints);
        std::future::ready(Ok(()))
    }
}

struct Endpoints(Engine);

impl Reconciler for Endpoints {
    type Spec = EndpointSpec;

    async fn reconcile(&self, cx: &mut Cx<EndpointSpec>, endpoint: &Endpoint) -> Result<Ready, Problem> {
        cx.status.details.environment = Some(cx.outline.lineage.environment.clone());
        let is_delivered = |secret: &str| {
            let Ok(project) = cx.named::<ProjectSpec>(&cx.outline.lineage.project) else { return false };
            let mut records = project.status.details.planes().flat_map(|(_, records)| records);
            records.any(|record| record.kind == "Secret" && record.name == secret && record.uid.is_some())
        };
        let Plan { delivery, status, mut problems, notes } = plan(cx, &cx.outline, endpoint, is_delivered)?;
        cx.ignoring(notes);
        status.into_iter().for_each(|status| cx.status.details.running.show(None, vec![status]));
        problems.extend(self.0.sync(cx, Request { deliveries: vec![delivery], ..Default::default() }).await.err());
        Problem::join(problems).map_err(|problem| problem.progressing_as("EndpointProgressing"))?;
        Ok(Ready::new(
            "EndpointReady",
            format!("reached at {}", cx.status.details.running.address.as_deref().unwrap_or("no address")),
        ))
    }

    async fn finalize(&self, cx: &mut Cx<EndpointSpec>, _: &Endpoint) -> Result<(), Problem> {
        self.0.remove(cx, cx.plane(), KINDS, Request::default()).await
    }

    fn first_annotations(&self, cx: &Cx<EndpointSpec>, _: &Endpoint) -> BTreeMap<&'static str, String> {
        self.0.first_annotations(cx, cx.plane())
    }

    fn forget(&self, name: &Name) {
        self.0.forget(Kind::Endpoint, name);
    }
}

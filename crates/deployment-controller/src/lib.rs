//! Runs each Deployment's artifact on its environment's plane, and keeps its Endpoints.
//!
//! Watches Deployments, their context and their Endpoints, and through the engine each plane in use.
//!
//! ```text
//! Project, Component, track, Environment, artifact, groups ─▶ Deployment ─┬▶ render ─▶ apply-engine
//!                                                                         └▶ Endpoint, one for each template
//! ```

mod context;
mod endpoints;

use std::collections::BTreeMap;

use api_types::{Deployment, DeploymentSpec, EndpointSpec, Kind, Problem, ReleaseState, labels};
use apply_engine::{Engine, GroupKind, Labels, Profile, Request, kinds::*};
pub use context::Context;
use controller_kit::{Cx, Flags, Kit, Name, Ready, Reconciler, Service, Topic};
use dataplane_client::Broker;

const KINDS: &[GroupKind] = &[CONFIG_MAP, SECRET_PROVIDER, CRON_JOB, DEPLOYMENT, SERVICE, AUTOSCALER];
const ARTIFACT_RESOLVED: &str = "ArtifactResolved";
const PROGRESSING: &str = "DeploymentProgressing";

pub static PROFILE: Profile = Profile {
    selector: Some(|organization| format!("managed-by={},organization-name={organization}", context::MANAGED_BY)),
    claim,
    ..Profile::new("deployment-controller", "deployment", KINDS)
};

/// An object with a Deployment's labels is that Deployment's, whoever made it.
fn claim(labels: &Labels) -> Option<Topic> {
    const KEYS: [&str; 8] = [
        "organization-name",
        "project-name",
        "environment-name",
        "component-name",
        "deployment-track-name",
        "deployment-name",
        "belong-to",
        "managed-by",
    ];
    KEYS.iter().map(|key| labels.get(*key)).collect::<Option<Vec<_>>>().map(Topic::of)
}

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
        let deployments = Deployments(Engine::new(&PROFILE, self.broker, kit));
        kit.watch(&[
            Kind::Component,
            Kind::Environment,
            Kind::DataPlane,
            Kind::DeployableArtifact,
            Kind::ConfigurationGroup,
            Kind::Endpoint,
        ]);
        kit.watch_outlines(&[Kind::Project, Kind::DeploymentTrack]).control(deployments);
        std::future::ready(Ok(()))
    }
}

struct Deployments(Engine);

impl Reconciler for Deployments {
    type Spec = DeploymentSpec;

    async fn reconcile(&self, cx: &mut Cx<DeploymentSpec>, deployment: &Deployment) -> Result<Ready, Problem> {
        cx.status.details.environment = Some(cx.outline.lineage.environment.clone());
        let resolved = Context::of(cx, &cx.outline, deployment);
        match &resolved {
            Ok(context) => cx.status.set(
                ARTIFACT_RESOLVED,
                true,
                "ArtifactResolvedSuccessfully",
                &format!("the image is {}", context.image),
            ),
            Err(problem) if problem.reason.starts_with("Artifact") => {
                cx.status.set(ARTIFACT_RESOLVED, false, &problem.reason, &problem.message)
            }
            Err(_) => {}
        }
        let context = resolved?;
        let cilium = self.0.open(cx, &context.plane).await?.serves(&CILIUM_POLICY);
        let suspended = deployment.annotation(labels::SUSPEND) == Some("true");
        cx.drop_stale_pins(&deployment.spec.pinned_groups).await?;
        let (delivery, notes, groups) = match context.render(cx, cilium) {
            Ok(rendered) => rendered,
            Err(problem) => return endpoints::protect(cx, &context).await.and(Err(problem)),
        };
        cx.ignoring(notes);
        let synced =
            self.0.sync(cx, Request { deliveries: vec![delivery], peers: None, claim: claim(&context.labels) }).await;
        let published = if suspended { Ok(()) } else { endpoints::keep(cx, &context).await };

        let (state, below) = (context.state, cx.outlines(Kind::Endpoint, &context.scope));
        let mut addresses: Vec<_> = cx
            .list::<EndpointSpec>(&context.scope)
            .iter()
            .flat_map(|found| found.status.details.running.endpoints.clone())
            .collect();
        addresses.sort_by(|a, b| a.name.cmp(&b.name));
        cx.status.details.running.show((state != ReleaseState::Undeploy).then(|| context.image.clone()), addresses);
        let problems = [synced, published]
            .into_iter()
            .chain(below.iter().map(|endpoint| endpoint.readiness()))
            .filter_map(Result::err);
        Problem::join(problems.collect()).map_err(|problem| problem.progressing_as(PROGRESSING))?;
        state.check_active()?;
        let kept = cx
            .keep_revision_with(
                &groups,
                cx.status.details.running.revision.clone(),
                deployment.spec.revision_history_limit,
            )
            .await?;
        cx.status.details.running.revision = Some(kept);
        Ok(Ready::new("DeploymentReady", format!("running in {}", cx.outline.lineage.environment)))
    }

    async fn finalize(&self, cx: &mut Cx<DeploymentSpec>, deployment: &Deployment) -> Result<(), Problem> {
        // A namesake's objects have the same labels.
        let claim = claim(&context::identity(cx, &cx.outline))
            .filter(|_| cx.names_of(&cx.outline).contains(&deployment.logical_name()));
        self.0.remove(cx, cx.plane(), KINDS, Request { claim, ..Default::default() }).await?;
        if apply_engine::orphans(cx) {
            endpoints::orphan(cx, deployment).await?;
        }
        cx.delete_children().await
    }

    fn first_annotations(&self, cx: &Cx<DeploymentSpec>, _: &Deployment) -> BTreeMap<&'static str, String> {
        self.0.first_annotations(cx, cx.plane())
    }

    fn forget(&self, name: &Name) {
        self.0.forget(Kind::Deployment, name);
    }
}

//! Runs each Deployment's artifact on its environment's plane, and keeps its Endpoints.
//!
//! Watches Deployments, their context and their Endpoints, and through the engine each plane in use.
//!
//! ```text
//! Project, Component, track, Environment, artifact, groups ─▶ Deployment ─┬▶ render ─▶ apply-engine
//!                                                                         └▶ Endpoint, one for each template
//! ```

mod endpoints;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use api_types::{
    Deployment, DeploymentSpec, EndpointSpec, Kind, Problem, Reason, ReleaseState, labels,
};
pub use apply_engine::profiles::DEPLOYMENTS as PROFILE;
use apply_engine::{Engine, Request, kinds::CILIUM_POLICY, profiles::DEPLOYMENT_KINDS};
use controller_runtime::{Cx, Flags, Kit, Name, Ready, Reconciler, Service};
use dataplane_client::Broker;
use plan::DeploymentPlan;

const ARTIFACT_RESOLVED: &str = "ArtifactResolved";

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
        let deployments = Deployments {
            engine: Engine::new(&PROFILE, self.broker, kit),
        };
        kit.watch(&[
            Kind::Component,
            Kind::ComponentSettings,
            Kind::Environment,
            Kind::DataPlane,
            Kind::DeployableArtifact,
            Kind::ConfigurationGroup,
            Kind::Endpoint,
            Kind::Resource,
            Kind::ResourceClass,
            Kind::ServiceClass,
            Kind::Project,
            Kind::DeploymentTrack,
        ]);
        kit.control(deployments);
        kit.shardable();
        std::future::ready(Ok(()))
    }
}

struct Deployments {
    engine: Engine,
}

impl Reconciler for Deployments {
    type Spec = DeploymentSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<DeploymentSpec>,
        deployment: &Deployment,
    ) -> Result<Ready, Problem> {
        cx.status.details.environment = Some(cx.summary.lineage.environment.clone());
        for edit in plan::upgrade::of_deployment(cx, &cx.summary) {
            cx.write.edit(&edit.stored, &edit.wanted).await?;
        }
        let resources = plan::resource::wanted_by(cx, &cx.summary);
        cx.status
            .details
            .running
            .use_resources(resources.clone(), false);
        let resolved = DeploymentPlan::of(cx, &cx.summary, deployment);
        match &resolved {
            Ok(plan) => cx.status.set(
                ARTIFACT_RESOLVED,
                true,
                Reason::ArtifactResolvedSuccessfully,
                &format!("the image is {}", plan.image),
            ),
            Err(problem)
                if matches!(
                    Reason::parse(&problem.reason),
                    Some(Reason::ArtifactNotFound | Reason::ArtifactBuildNotFound)
                ) =>
            {
                cx.status
                    .set(ARTIFACT_RESOLVED, false, &problem.reason, &problem.message)
            }
            Err(_) => {}
        }
        let plan = resolved?;
        let cilium = self
            .engine
            .open(cx, &plan.plane)
            .await?
            .serves(&CILIUM_POLICY);
        let suspended = deployment.annotation(labels::SUSPEND) == Some("true");
        cx.drop_stale_pins(&deployment.spec.pinned_groups).await?;
        let (desired_state, notes, groups) = match plan.render(cx, cilium) {
            Ok(rendered) => rendered,
            Err(problem) => {
                return endpoints::ensure(cx, &plan.protected_endpoints(cx))
                    .await
                    .and(Err(problem));
            }
        };
        cx.ignoring(notes);
        cx.status.details.rendered_digest = Some(desired_state.digest());
        let objects = desired_state.objects.clone();
        let synced = self
            .engine
            .sync(
                cx,
                Request {
                    desired_states: vec![desired_state],
                    peers: None,
                    claim: (PROFILE.claim)(&plan.labels),
                },
            )
            .await;
        let published = if suspended {
            Ok(())
        } else {
            endpoints::keep(cx, &plan).await
        };

        let state = plan.state;
        let below = cx.summaries(Kind::Endpoint, &plan.scope);
        let mut addresses: Vec<_> = cx
            .list::<EndpointSpec>(&plan.scope)
            .iter()
            .flat_map(|found| found.status.details.running.endpoints.clone())
            .collect();
        addresses.sort_by(|a, b| a.name.cmp(&b.name));
        cx.status.details.running.show(
            (state != ReleaseState::Undeploy).then(|| plan.image.clone()),
            addresses,
        );
        let problems = [synced, published, plan.check_domains(cx)]
            .into_iter()
            .chain(below.iter().map(|endpoint| endpoint.readiness()))
            .filter_map(Result::err);
        Problem::join(problems.collect())
            .map_err(|problem| problem.progressing_as(Reason::DeploymentProgressing))?;
        cx.status.details.running.use_resources(resources, true);
        state.check_active()?;
        cx.status.details.running.remember_hooks(&objects);
        let kept = cx
            .store_revision(
                &groups,
                cx.status.details.running.revision.clone(),
                deployment.spec.revision_history_limit,
            )
            .await?;
        cx.status.details.running.revision = Some(kept);
        Ok(Ready::new(
            Reason::DeploymentReady,
            format!("running in {}", cx.summary.lineage.environment),
        ))
    }

    async fn finalize(
        &self,
        cx: &mut Cx<DeploymentSpec>,
        deployment: &Deployment,
    ) -> Result<(), Problem> {
        // A namesake's objects have the same labels.
        let claim = if cx
            .names_of(&cx.summary)
            .contains(&deployment.logical_name())
        {
            (PROFILE.claim)(&plan::identity_labels(cx, &cx.summary))
        } else {
            None
        };
        self.engine
            .remove(
                cx,
                cx.plane(),
                DEPLOYMENT_KINDS,
                Request {
                    claim,
                    ..Default::default()
                },
            )
            .await?;
        if apply_engine::orphans(cx) {
            endpoints::orphan(cx, deployment).await?;
        }
        cx.delete_children().await
    }

    fn first_annotations(
        &self,
        cx: &Cx<DeploymentSpec>,
        _: &Deployment,
    ) -> BTreeMap<&'static str, String> {
        self.engine.first_annotations(cx, cx.plane())
    }

    fn forget(&self, name: &Name) {
        self.engine.forget(Kind::Deployment, name);
    }
}

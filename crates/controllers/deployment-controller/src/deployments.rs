//! The reconciler of Deployments.

use std::collections::BTreeMap;

use api_types::{
    Deployment, DeploymentSpec, EndpointSpec, Health, Kind, Problem, Reason, ReleaseState, Remedy,
    labels,
};
use apply_engine::{
    DesiredState, Engine, Request,
    kinds::CILIUM_POLICY,
    profiles::{DEPLOYMENT_KINDS, DEPLOYMENTS as PROFILE},
};
use controller_runtime::{Cx, Name, Ready, Reconciler};
use plan::{DeploymentPlan, Horizon, NextState, together::Awaited};
use render::types::BuiltInTypes;

use crate::endpoints;

const ARTIFACT_RESOLVED: &str = "ArtifactResolved";

pub struct Deployments {
    pub engine: Engine,
    pub types: BuiltInTypes,
}

impl Deployments {
    /// Looks up what the Deployment refers to, and reports on its artifact.
    fn resolve(
        &self,
        cx: &mut Cx<DeploymentSpec>,
        deployment: &Deployment,
    ) -> Result<DeploymentPlan, Problem> {
        let resolved = DeploymentPlan::resolve(cx, &self.types, &cx.summary, deployment);
        match &resolved {
            Ok(plan) => cx.status.set(
                ARTIFACT_RESOLVED,
                true,
                Reason::ArtifactResolvedSuccessfully,
                &format!("the image is {}", plan.image),
            ),
            Err(problem)
                if problem.reason == Reason::ArtifactNotFound
                    || problem.reason == Reason::ArtifactBuildNotFound =>
            {
                cx.status
                    .set(ARTIFACT_RESOLVED, false, &problem.reason, &problem.message);
            }
            Err(_) => {}
        }
        resolved
    }

    /// Plans the Deployment. If that fails, its Endpoints still take new protection.
    async fn plan(
        &self,
        cx: &mut Cx<DeploymentSpec>,
        deployment: &Deployment,
    ) -> Result<(DeploymentPlan, NextState), Problem> {
        let plan = self.resolve(cx, deployment)?;
        let cluster = self.engine.open(cx, &plan.plane).await?;
        cx.drop_stale_pins(&deployment.spec.pinned_groups).await?;
        if plan.state == ReleaseState::Undeploy {
            plan.park(&cx.read, &mut cx.status.details.running)?;
        }
        let mut record = None;
        let next = plan.state_at(
            cx,
            cluster.serves(&CILIUM_POLICY),
            Horizon::Now,
            &mut record,
        );
        if let Ok(next) = &next {
            await_others(cx, &plan, next)?;
        }
        cx.enter_record(record).await?;
        match next {
            Ok(next) => Ok((plan, next)),
            Err(problem) => {
                endpoints::ensure(cx, &plan.protected_endpoints(cx)).await?;
                Err(problem)
            }
        }
    }

    async fn sync(
        &self,
        cx: &mut Cx<DeploymentSpec>,
        mut desired_state: DesiredState,
    ) -> Result<(), Problem> {
        self.engine
            .back_up_before_hooks(cx, &mut desired_state)
            .await?;
        let claim = (PROFILE.claim)(&plan::identity_labels(cx, &cx.summary));
        self.engine
            .sync(
                cx,
                Request {
                    claim,
                    ..Request::of(desired_state)
                },
            )
            .await
    }

    /// Keeps what runs in repair while the plan has this `problem`, which is what gets reported.
    async fn repair(&self, cx: &mut Cx<DeploymentSpec>, problem: Problem) -> Problem {
        if problem.remedy == Remedy::Retry {
            return problem;
        }
        // What only waits for a moment takes no requests from a candidate.
        if problem.reason == Reason::ResourceHealthProgressing {
            return problem;
        }
        cx.status.details.trial = None;
        if let Some(desired_state) = plan::repair(cx, &cx.summary, &cx.status.details)
            && let Err(failure) = self.sync(cx, desired_state).await
        {
            cx.retry_if_needed(&failure);
        }
        problem
    }

    /// Writes the Rollout, the plane's objects and the Endpoints. `Ok` once all of them are healthy.
    async fn deliver(
        &self,
        cx: &mut Cx<DeploymentSpec>,
        plan: &DeploymentPlan,
        next: &NextState,
    ) -> Result<(), Problem> {
        if let Some(rollout) = &next.rollout {
            cx.write
                .ensure(cx.get(rollout.name()).as_deref(), rollout)
                .await?;
        } else if plan.state == ReleaseState::Undeploy
            && !plan::needs_rollout(&cx.status.details.running)
            && let Some(rollout) = cx.summary(Kind::Rollout, &rollout_name(cx))
        {
            cx.write.delete(&rollout).await?;
        }
        if plan::record(
            &mut cx.status.details,
            &next.desired_state.objects,
            next.trial.clone(),
        ) {
            cx.checkpoint().await?;
        }
        let mut outcomes = vec![self.sync(cx, next.desired_state.clone()).await];

        if cx.object().annotation(labels::SUSPEND) != Some("true") {
            let written = if next.keeps_stable {
                endpoints::ensure(
                    cx,
                    &[plan.protected_endpoints(cx), plan.parked_endpoints(cx)].concat(),
                )
                .await
            } else {
                endpoints::sync(cx, plan).await
            };
            if written.is_ok() && plan.state != ReleaseState::Undeploy {
                cx.status.details.running.parked.clear();
            }
            outcomes.push(written);
        }
        if !next.keeps_stable {
            outcomes.push(plan.check_domains(cx));
        }
        let below = cx.summaries(Kind::Endpoint, &plan.scope);
        outcomes.extend(below.iter().map(|endpoint| endpoint.readiness()));
        outcomes.extend(next.trial.iter().map(|trial| plan.check_routed(cx, trial)));
        // Only now, so that no checkpoint stores it beside the conditions of the objects before.
        cx.status.details.running.rendered_digest = Some(next.digest.clone());
        show(cx, plan, next);
        Problem::join(outcomes.into_iter().filter_map(Result::err).collect())
    }
}

fn rollout_name(cx: &Cx<DeploymentSpec>) -> String {
    plan::rollout_name(Kind::Deployment, &cx.summary.name)
}

/// Puts the stable image and the Endpoints' addresses into the status.
fn show(cx: &mut Cx<DeploymentSpec>, plan: &DeploymentPlan, next: &NextState) {
    let endpoints = cx.list::<EndpointSpec>(&plan.scope);
    let mut addresses: Vec<_> = endpoints
        .iter()
        .flat_map(|endpoint| endpoint.status.details.running.endpoints.clone())
        .collect();
    addresses.sort_by(|a, b| a.name.cmp(&b.name));
    let image = match plan.state {
        ReleaseState::Undeploy => None,
        _ if next.desired_state.objects.is_empty() => Some(plan.image.clone()),
        _ => next.image.clone(),
    };
    cx.status.details.running.show(image, addresses);
    let records = cx.status.details.inventory.resources.clone();
    cx.status.report_runs(&records);
}

/// `Ok` once all that was applied together with a part of its version has arrived.
fn await_others(
    cx: &mut Cx<DeploymentSpec>,
    plan: &DeploymentPlan,
    next: &NextState,
) -> Result<(), Problem> {
    let view = cx.read.clone();
    let awaited = Awaited::new(&view, &cx.summary, api_types::now().0)
        .with(&cx.object().metadata)
        .with(&plan.artifact.metadata)
        .with_values(&cx.summary, &next.groups);
    awaited
        .check(plan::DEPLOYMENT_SOURCES)
        .inspect_err(|_| cx.recheck_after(awaited.time_left().unwrap_or_default()))
}

/// The next step depends on them.
fn look_again_if_hooks_changed(
    cx: &mut Cx<DeploymentSpec>,
    planned_with: &[(String, Option<Health>)],
) {
    if hooks(cx) != planned_with {
        cx.recheck_after(std::time::Duration::ZERO);
    }
}

/// A hook that has failed since the plan was made may be an earlier version's, which the next plan drops.
fn unless_just_ended(
    cx: &Cx<DeploymentSpec>,
    planned_with: &[(String, Option<Health>)],
    problem: Problem,
) -> Problem {
    if problem.reason == Reason::HookFailed && hooks(cx) != planned_with {
        return Problem::progressing(Reason::HookInProgress, "a hook has just ended");
    }
    problem
}

/// Each Job in the inventory, with its health.
fn hooks(cx: &Cx<DeploymentSpec>) -> Vec<(String, Option<Health>)> {
    let records = cx.status.details.inventory.resources.iter();
    records
        .filter(|record| record.kind == "Job")
        .map(|job| (job.name.clone(), job.health_status))
        .collect()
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

        // A status that has not been written yet may know of newer objects than the stored one.
        let deployment = &Deployment {
            status: cx.status.clone(),
            ..deployment.clone()
        };
        let planned_with = hooks(cx);
        let (plan, next) = match self.plan(cx, deployment).await {
            Ok(planned) => planned,
            Err(problem) => {
                let problem = self.repair(cx, problem).await;
                look_again_if_hooks_changed(cx, &planned_with);
                return Err(problem);
            }
        };
        cx.ignoring(&next.notes);
        let delivered = self.deliver(cx, &plan, &next).await;
        let delivered = delivered.map_err(|problem| unless_just_ended(cx, &planned_with, problem));
        look_again_if_hooks_changed(cx, &planned_with);
        if let Some(trial) = &mut cx.status.details.trial {
            trial.note(&delivered);
        }
        if let Some(delay) = &next.delay {
            return Err(delay.report(
                cx,
                &rollout_name(cx),
                &cx.status.details.running.record,
                delivered,
            ));
        }
        delivered.map_err(|problem| problem.progressing_as(Reason::DeploymentProgressing))?;

        cx.status.details.running.use_resources(resources, true);
        plan.state.check_active()?;
        let records = cx.status.details.inventory.resources.clone();
        for job in records.iter().filter(|record| record.kind == "Job") {
            plan::versions::hook_succeeded(&mut cx.status.details.running.record, &job.name);
        }
        let digests = plan::digests_that_run(&next.desired_state.objects, &records);
        cx.enter_healthy(
            &next.groups,
            &digests,
            deployment.spec.revision_history_limit,
        )
        .await?;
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
        let mut request = Request::default();
        // A namesake's objects have the same labels.
        if cx
            .names_of(&cx.summary)
            .contains(&deployment.logical_name())
        {
            request.claim = (PROFILE.claim)(&plan::identity_labels(cx, &cx.summary));
        }
        self.engine
            .remove(cx, cx.plane(), DEPLOYMENT_KINDS, request)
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

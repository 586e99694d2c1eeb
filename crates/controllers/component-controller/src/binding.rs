//! The one reconciler of the Binding kinds.

use std::marker::PhantomData;

use api_types::{
    BindingSpec, CONFIGURATION_RESOLVED as RESOLVED, Kind, Object, Problem, Reason, ReleaseSpec,
    ReleaseState, Running, items, text,
};
use controller_runtime::{Cx, Ready, Reconciler};
use plan::together::{self, Awaited};
use serde_json::{Value, json};

/// Cuts a Release down before it is cached: one that a Binding made keeps of its inventory what versions are decided
/// by, and any other nothing but its name.
pub fn trim(release: &mut Value) {
    let meta = &release["metadata"];
    if meta["ownerReferences"].is_null() {
        *release = json!({ "metadata": { "name": meta["name"], "namespace": meta["namespace"] } });
        return;
    }
    let status = &release["status"];
    let all = items(&status["resources"]);
    let is_autoscaled = all
        .iter()
        .any(|record| record["kind"] == "HorizontalPodAutoscaler");
    let mut records = Vec::new();
    for record in all.iter().filter(|record| {
        ["Job", "CronJob", "Deployment", "StatefulSet"].contains(&text(&record["kind"]))
    }) {
        let mut kept = json!({ "id": "", "version": "", "kind": record["kind"], "name": record["name"], "healthStatus": record["healthStatus"], "digests": record["digests"] });
        if let Some(run) = items(&record["runs"])
            .iter()
            .rfind(|run| run["outcome"] != "Running")
        {
            kept["process"] = record["process"].clone();
            kept["runs"] = json!([run]);
        }
        if is_autoscaled {
            kept["status"]["replicas"] = record["status"]["replicas"].clone();
        }
        records.push(kept);
    }
    release["status"] = json!({
        "observedGeneration": status["observedGeneration"],
        "conditions": items(&status["conditions"]),
        "takenAddresses": items(&status["takenAddresses"]),
        "resources": records,
    });
}

/// `Ok` once the Binding, and what it was copied from, are in today's format.
async fn upgrade<S: BindingSpec>(cx: &mut Cx<S>, binding: &Object<S>) -> Result<(), Problem> {
    let edits = plan::upgrade::of_binding(cx, binding);
    if edits.is_empty() {
        cx.status.details.format = Some(api_types::FORMAT);
        return Ok(());
    }
    cx.status.details.revision = plan::upgrade::same_revision(binding, &edits);
    cx.checkpoint().await?;
    for edit in edits {
        cx.write.edit(&edit.stored, &edit.wanted).await?;
    }
    Err(Problem::retry(
        Reason::Superseded,
        "Public was written into what is published",
    ))
}

/// Deletes the Binding's Release, and its Rollout unless a canary is undecided. `Ok` once the Release is gone.
async fn undeploy<S: BindingSpec>(
    cx: &mut Cx<S>,
    binding: &Object<S>,
    current: Option<&api_types::Release>,
) -> Result<(), Problem> {
    plan::park_binding(&cx.read, binding, current, &mut cx.status.details);
    cx.status.details.replace(Running::default());
    cx.status.unset(api_types::RUNS_SUCCEED);
    cx.checkpoint().await?;
    if !plan::needs_rollout(&cx.status.details)
        && let Some(rollout) = cx.summary(Kind::Rollout, binding.name())
    {
        cx.write.delete(&rollout).await?;
    }
    if !current.is_some_and(|release| release.is_made_by(binding)) {
        return Ok(());
    }
    let Some(release) = cx.summary(Kind::Release, binding.name()) else {
        return Ok(());
    };
    cx.write.delete(&release).await?;
    let cause = match release.readiness() {
        Err(problem) if release.deleting => problem.message,
        _ => "removing its Release".into(),
    };
    Err(Problem::progressing(
        Reason::ResourceHealthProgressing,
        cause,
    ))
}

/// Puts what the plan says into the status. `current` is the Release as it was before.
fn report<S: BindingSpec>(
    cx: &mut Cx<S>,
    plan: &plan::ReleasePlan,
    current: Option<&api_types::Release>,
) {
    cx.ignoring(&plan.notes);
    let details = &mut cx.status.details;
    details.former_hosts.clone_from(&plan.former_hosts);
    if plan.digest.is_some() {
        details.rendered_digest.clone_from(&plan.digest);
    }
    if current.is_some() {
        details.parked.clear();
    }
    if let Some(running) = &plan.running {
        details.replace(running.clone());
    }
    if let Some(release) = current {
        details.hide_addresses(&release.status.details.taken_addresses);
        cx.status.report_runs(&release.status.details.resources);
    }
    match Problem::join(plan.left_out.clone()) {
        Ok(()) if cx.status.condition(RESOLVED).is_none() => {}
        Ok(()) => cx.status.set(
            RESOLVED,
            true,
            Reason::ConfigurationResolved,
            "every reference has a value",
        ),
        Err(problem) => cx.status.set(
            RESOLVED,
            false,
            &problem.reason,
            &format!("left out for now: {problem}"),
        ),
    }
}

/// `Ok` once the Release of this name is healthy.
fn check_healthy(view: &hierarchy::View, name: &str) -> Result<(), Problem> {
    let waiting =
        || Problem::progressing(Reason::ResourceHealthProgressing, "waiting for its Release");
    view.summary(Kind::Release, name)
        .ok_or_else(waiting)?
        .readiness()
}

/// `Ok` once all that was applied together with a part of its version has arrived.
fn await_others<S: BindingSpec>(
    cx: &mut Cx<S>,
    binding: &Object<S>,
    groups: &hierarchy::Groups,
) -> Result<(), Problem> {
    let view = cx.read.clone();
    let awaited = Awaited::new(&view, &cx.summary, api_types::now().0)
        .with(&binding.metadata)
        .with_values(&cx.summary, groups);
    let Some(left) = awaited.time_left() else {
        return Ok(());
    };
    let mut outcome = awaited.check(plan::BINDING_SOURCES);
    if outcome.is_ok() && plan::lags_behind_its_maker(&view, binding) {
        outcome = Err(together::waiting_for("its Workload"));
    }
    outcome.inspect_err(|_| cx.recheck_after(left))
}

/// Writes the Binding's Rollout and Release. `Ok` once the version that is asked for is healthy.
async fn deliver<S: BindingSpec>(
    cx: &mut Cx<S>,
    plan: &plan::ReleasePlan,
    current: Option<&api_types::Release>,
) -> Result<(), Problem> {
    let name = cx.summary.name.clone();
    cx.enter_record(plan.record.clone()).await?;
    if let Some(rollout) = &plan.rollout {
        cx.write.ensure(cx.get(&name).as_deref(), rollout).await?;
    }
    if let Some(release) = &plan.release {
        cx.ensure_child(current, release).await?;
    }
    report(cx, plan, current);
    Problem::join(plan.problems.clone())?;
    let delivered = check_healthy(cx, &name);
    if let Some(delay) = &plan.delay {
        return Err(delay.report(cx, &name, &cx.status.details.record, delivered));
    }
    delivered.map_err(|problem| {
        if problem.reason == Reason::BackupFailed {
            return problem;
        }
        problem
            .with_reason(Reason::ResourceHealthDegraded)
            .progressing_as(Reason::ResourceHealthProgressing)
    })
}

pub struct Bindings<S>(pub PhantomData<S>);

impl<S: BindingSpec> Reconciler for Bindings<S> {
    type Spec = S;

    async fn reconcile(&self, cx: &mut Cx<S>, object: &Object<S>) -> Result<Ready, Problem> {
        upgrade(cx, object).await?;
        let resources = plan::resource::wanted_by(cx, &cx.summary);
        cx.status.details.use_resources(resources.clone(), false);
        // A status that has not been written yet may know more than the stored one.
        let object = &Object {
            status: cx.status.clone(),
            ..object.clone()
        };
        let binding = object.spec.common();
        let current = cx.get::<ReleaseSpec>(object.name());
        let awaits_a_hook = current.as_ref().is_some_and(|release| {
            !release.is_deleting() && plan::a_hook_runs(&release.status.details.resources)
        });
        if binding.release_state == ReleaseState::Undeploy && !awaits_a_hook {
            undeploy(cx, object, current.as_deref()).await?;
            cx.status.details.use_resources(resources.clone(), true);
            binding.release_state.check_active()?;
        }
        if current
            .as_ref()
            .is_some_and(|release| release.is_deleting())
        {
            return Err(Problem::progressing(
                Reason::ResourceHealthProgressing,
                format!(
                    "Release {} is being deleted, and is then made again",
                    object.name()
                ),
            ));
        }
        cx.drop_stale_pins(&binding.pinned_groups).await?;
        let plan = plan::release_of(cx, object, current.as_deref())?;
        await_others(cx, object, &plan.groups)?;
        deliver(cx, &plan, current.as_deref()).await?;
        cx.status.details.use_resources(resources, true);
        binding.release_state.check_active()?;
        let digests = current.map(|release| {
            plan::digests_that_run(&release.spec.objects(), &release.status.details.resources)
        });
        cx.enter_healthy(
            &plan.groups,
            &digests.unwrap_or_default(),
            binding.revision_history_limit,
        )
        .await?;
        Ok(Ready::new(
            Reason::ResourcesActive,
            format!("running in {}", binding.environment),
        ))
    }
}

//! The one reconciler of the three Binding kinds.

use std::marker::PhantomData;

use api_types::{
    BindingSpec, CONFIGURATION_RESOLVED as RESOLVED, Kind, Object, Problem, Reason, ReleaseSpec,
    ReleaseState, Running,
};
use controller_runtime::{Cx, Ready, Reconciler};
use serde_json::{Value, json};

/// Cuts a Release down before it is cached: one that a Binding made loses its inventory, and any other all but its name.
pub fn trim(release: &mut Value) {
    let meta = &release["metadata"];
    if meta["ownerReferences"].is_null() {
        *release = json!({ "metadata": { "name": meta["name"], "namespace": meta["namespace"] } })
    } else {
        release["status"] = json!({ "observedGeneration": release["status"]["observedGeneration"], "conditions": api_types::items(&release["status"]["conditions"]), "takenAddresses": api_types::items(&release["status"]["takenAddresses"]) })
    }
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

/// Deletes the Binding's Rollout and Release. `Ok` once the Release is gone.
async fn undeploy<S: BindingSpec>(
    cx: &mut Cx<S>,
    binding: &Object<S>,
    current: Option<&api_types::Release>,
) -> Result<(), Problem> {
    cx.status.details.replace(Running::default());
    if let Some(rollout) = cx.summary(Kind::Rollout, binding.name()) {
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
    if let Some(running) = &plan.running {
        details.replace(running.clone());
    }
    if let Some(release) = current {
        details.hide_addresses(&release.status.details.taken_addresses);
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

/// `Ok` once the Release of this name is healthy. While a version is tried, the Rollout speaks for it.
fn check_healthy(view: &hierarchy::View, name: &str, is_rolling: bool) -> Result<(), Problem> {
    if is_rolling {
        if let Some(rollout) = view.summary(Kind::Rollout, name) {
            rollout.readiness()?;
        }
        return Err(Problem::progressing(
            Reason::RolloutInProgress,
            "waiting for its Rollout",
        ));
    }
    let Some(release) = view.summary(Kind::Release, name) else {
        return Err(Problem::progressing(
            Reason::ResourceHealthProgressing,
            "waiting for its Release",
        ));
    };
    release.readiness().map_err(|problem| {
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
        let binding = object.spec.common();
        let current = cx.get::<ReleaseSpec>(object.name());
        if binding.release_state == ReleaseState::Undeploy {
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
        if let Some(rollout) = &plan.rollout {
            cx.write
                .ensure(cx.get(object.name()).as_deref(), rollout)
                .await?;
        }
        if let Some(release) = &plan.release {
            cx.ensure_child(current.as_deref(), release).await?;
        }
        report(cx, &plan, current.as_deref());
        Problem::join(plan.problems)?;
        check_healthy(cx, object.name(), plan.is_rolling)?;
        cx.status.details.use_resources(resources, true);
        binding.release_state.check_active()?;
        if let Some(release) = &plan.release {
            cx.status.details.remember_hooks(&release.spec.objects());
        }
        cx.status.details.revision = Some(
            cx.store_revision(
                &plan.groups,
                cx.status.details.revision.clone(),
                binding.revision_history_limit,
            )
            .await?,
        );
        Ok(Ready::new(
            Reason::ResourcesActive,
            format!("running in {}", binding.environment),
        ))
    }
}

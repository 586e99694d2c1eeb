//! What a Binding's Release holds while a new version is tried, and the Rollout that says how far that has got.
//!
//! The stable version is not rendered again: it is whatever the Release holds.

use api_types::{
    BindingSpec, Candidate, Object, Problem, Rollout, RolloutPhase, RolloutSpec, labels,
};
use hierarchy::View;
use render::{Resource, Routing, canary};
use serde_json::Value;

use crate::{binding::lineage_labels, closing, workload::Workload};

const MOST_EARLIER: usize = 10;

#[derive(Default)]
pub struct Staged {
    pub objects: Vec<Resource>,
    pub rollout: Option<Rollout>,
    /// The Rollout's stage, unless the new version simply runs.
    pub stage: Option<String>,
    /// Whether the stable pods are still those of the old version.
    pub keeps_stable: bool,
}

pub fn stage<S: BindingSpec>(
    view: &View,
    object: &Object<S>,
    workload: &Workload,
    routing: &Routing,
    old: &[Resource],
) -> Result<Staged, Problem> {
    let Workload { app, rendered, .. } = workload;
    let whole = [rendered.objects.clone(), routing.objects.clone()].concat();
    let current = view.get::<RolloutSpec>(object.name());
    let steps = app
        .application
        .rollout
        .as_ref()
        .map(api_types::RolloutStrategy::steps)
        .unwrap_or_default();
    let has_a_rollout = !steps.is_empty() || current.is_some();
    let new = if has_a_rollout {
        canary::deployment(&rendered.objects)
    } else {
        None
    };
    let Some(new) = new else {
        return Ok(Staged {
            objects: whole,
            ..Default::default()
        });
    };
    let binding = object.spec.common();
    let version = canary::version(new);
    let was = current
        .as_deref()
        .filter(|found| found.is_made_by(object))
        .cloned()
        .unwrap_or_default();
    let mut spec = RolloutSpec {
        owner: binding.owner.clone(),
        environment: binding.environment.clone(),
        steps,
        ..was.spec.clone()
    };
    let phase = was
        .status
        .details
        .of_attempt(was.spec.attempt)
        .phase
        .unwrap_or_default();
    // A first version has nothing to be compared with, and nor has one whose forerunner never served.
    let stable = if object.status.details.revision.is_some() {
        canary::deployment(old).map(canary::version)
    } else {
        None
    };
    let has_passed = [
        RolloutPhase::Replacing,
        RolloutPhase::Draining,
        RolloutPhase::Complete,
    ]
    .contains(&phase);
    let passed = if has_passed {
        was.spec.candidate.clone()
    } else {
        None
    };
    if let Some(replaced) = passed
        .as_ref()
        .filter(|passed| stable.as_ref() == Some(&passed.version))
        .map(|passed| &passed.replaces)
        && spec.earlier.last() != Some(replaced)
    {
        spec.earlier.push(replaced.clone());
        spec.earlier
            .drain(..spec.earlier.len().saturating_sub(MOST_EARLIER));
    }
    let way_back = spec.earlier.iter().position(|earlier| *earlier == version);
    let service = canary::names(app, &version).service();
    spec.candidate = match stable {
        _ if spec.steps.is_empty() || way_back.is_some() => None,
        _ if passed
            .as_ref()
            .is_some_and(|passed| passed.version == version) =>
        {
            passed
        }
        Some(replaces) if replaces != version => Some(Candidate {
            version: version.clone(),
            replaces,
            image: workload.image.clone(),
            service: service.clone(),
        }),
        _ => None,
    };
    // It stays in the list until it is the stable one, so that a crash between the two writes changes nothing.
    if let Some(index) = way_back
        && canary::deployment(old).map(canary::version).as_ref() == Some(&version)
    {
        spec.earlier.truncate(index);
    }
    spec.overrides_freeze = object.annotation(labels::FREEZE_OVERRIDE).is_some();
    let is_retried = phase == RolloutPhase::Aborted
        && was.annotation(labels::RECONCILE_AT) != binding.restarted_at.as_deref();
    if spec.candidate != was.spec.candidate
        || (spec.steps != was.spec.steps && !has_passed)
        || is_retried
    {
        spec.attempt += 1;
    }
    let state = was.status.details.of_attempt(spec.attempt);
    let largest = spec
        .steps
        .iter()
        .filter_map(|step| step.weight)
        .max()
        .unwrap_or_default();
    let phase = spec
        .candidate
        .as_ref()
        .map_or(RolloutPhase::Complete, |_| state.phase.unwrap_or_default());
    let mut rollout = Object::made_by(object, current.as_deref(), object.name(), spec);
    rollout.add_labels(lineage_labels(&binding.owner, &binding.environment));
    rollout.set_annotation(labels::RECONCILE_AT, binding.restarted_at.clone());

    let keeps_stable = [RolloutPhase::Progressing, RolloutPhase::Aborted].contains(&phase);
    let mut objects = if keeps_stable {
        held(old, &rendered.objects, routing)
    } else {
        whole
    };
    let is_tried =
        ![RolloutPhase::Complete, RolloutPhase::Aborted].contains(&phase) && !app.suspended;
    if is_tried {
        objects.extend(canary::objects(app, &version, largest)?);
    }
    let weight = if is_tried {
        state.weight.unwrap_or_default()
    } else {
        0
    };
    canary::weigh(&mut objects, &routing.objects, &service, weight);
    let stage = (phase != RolloutPhase::Complete && !app.suspended).then(|| state.stage());
    Ok(Staged {
        objects,
        rollout: Some(rollout),
        stage,
        keeps_stable,
    })
}

/// The stable version, with the protection and the number of pods that are asked for now, and with what must run
/// before the candidate does.
fn held(old: &[Resource], new: &[Resource], routing: &Routing) -> Vec<Resource> {
    let wave = |object: &Value| validation::wave_of(object).unwrap_or_default();
    let is_autoscaler = |object: &Value| object["kind"] == "HorizontalPodAutoscaler";
    let is_account = |object: &Value| object["kind"] == "ServiceAccount";
    let taken = new
        .iter()
        .filter(|(_, object)| wave(object) < 0 || is_autoscaler(object) || is_account(object));
    let taken = Vec::from_iter(taken.cloned());
    let stays = |(id, object): &&Resource| {
        let is_passing = canary::is_of_a_candidate(object)
            || is_autoscaler(object)
            || (wave(object) != 0 && !is_account(object));
        !is_passing && taken.iter().all(|(other, _)| other != id)
    };
    let mut objects = closing::secure(old.iter().filter(stays).cloned().collect(), routing);
    let replicas = canary::deployment(new)
        .map(|new| new["spec"]["replicas"].clone())
        .unwrap_or_default();
    for (_, stable) in objects
        .iter_mut()
        .filter(|(_, object)| object["kind"] == "Deployment")
    {
        stable["spec"]["replicas"] = replicas.clone();
        *stable = render::tidy(stable.take());
    }
    [objects, taken].concat()
}

//! The stable version's objects, while another version is prepared, tried or withheld.
//!
//! They are not rendered again: they are whatever the owner last asked of the plane, with the operating settings of now.

use super::workload::Workload;
use api_types::{ReleaseResource, Running, labels, text};
use render::processes;
use render::{
    Manifest, RESTARTED_AT, Routing, canary,
    hooks::{self, When},
};
use serde_json::Value;

use super::{closing, history::History};
use crate::versions;

/// An object holds 1.5 MiB, and the spec and the inventory need their share.
const MOST_BYTES: usize = 512 << 10;

/// The objects as a status keeps them. `None` if they are too large for that.
pub fn fitted(objects: &[Manifest]) -> Option<Vec<ReleaseResource>> {
    let kept: Vec<ReleaseResource> = objects.iter().cloned().map(Into::into).collect();
    let bytes: usize = kept.iter().map(|entry| entry.object.text().len()).sum();
    (bytes <= MOST_BYTES).then_some(kept)
}

fn is_a_task(workload: &Value) -> bool {
    workload["kind"] == "CronJob" || workload["kind"] == "Job"
}

fn is_operating(object: &Value) -> bool {
    object["kind"] == "HorizontalPodAutoscaler" || object["kind"] == "PodDisruptionBudget"
}

/// `old` without any hook or candidate.
fn bare(old: &[Manifest]) -> Vec<Manifest> {
    let mut objects = old.to_vec();
    canary::withdraw(&mut objects);
    objects.retain(|(_, object)| {
        !canary::is_of_a_candidate(object) && When::of_object(object).is_none()
    });
    objects
}

/// Gives the stable workload the number of pods, the suspension and the restart of the `new` one.
fn operate_like(stable: &mut Value, new: &Value) {
    for field in ["replicas", "suspend"] {
        stable["spec"][field] = new["spec"][field].clone();
    }
    if let Some(template) = stable.pointer_mut(canary::template_path(stable)) {
        template["metadata"]["annotations"][RESTARTED_AT] =
            canary::pod_template(new)["metadata"]["annotations"][RESTARTED_AT].clone();
        if template["metadata"]["annotations"]
            .as_object()
            .is_some_and(|all| all.values().all(Value::is_null))
        {
            template["metadata"]["annotations"] = Value::Null;
        }
    }
    *stable = render::tidy(stable.take());
}

/// Suspends or resumes a process that the new version has dropped, and so has no settings for.
fn operate_alone(workload: &mut Value, is_suspended: bool) {
    let (field, stopped) = if is_a_task(workload) {
        ("suspend", Value::from(true))
    } else {
        ("replicas", Value::from(0))
    };
    let before = workload["metadata"]["annotations"][labels::STOPPED_FROM].as_str();
    if before.is_none() && !is_suspended {
        return;
    }
    let running = before.map_or(workload["spec"][field].clone(), |before| {
        before.parse().unwrap_or_default()
    });
    workload["metadata"]["annotations"][labels::STOPPED_FROM] =
        is_suspended.then(|| running.to_string()).into();
    workload["spec"][field] = if is_suspended { stopped } else { running };
    *workload = render::tidy(workload.take());
}

/// The workload among `objects` of the process that `part` is of.
fn workload_of<'a>(objects: &'a [Manifest], part: &Value) -> Option<&'a Value> {
    objects.iter().map(|(_, object)| object).find(|object| {
        canary::is_workload(object) && processes::name_of(object) == processes::name_of(part)
    })
}

/// The stable version with the protection and the operating settings of the new `workload`. With `hook`, that one's
/// `preDeploy` runs beside it, in the same wave, so that neither waits for the other.
pub fn stable(
    old: &[Manifest],
    workload: &Workload,
    routing: &Routing,
    hook: bool,
) -> Vec<Manifest> {
    let new = &workload.rendered.objects;
    let old = bare(old);
    let is_in_both = |part: &Value| {
        let [old, new] =
            [&old, new].map(|objects| workload_of(objects, part).map(|found| &found["kind"]));
        processes::name_of(part).is_none() || old == new
    };
    let is_operated = |object: &Value| is_operating(object) && is_in_both(object);
    let mut taken = Vec::new();
    for (id, mut object) in new.iter().cloned() {
        if hook && When::of_object(&object) == Some(When::PreDeploy) {
            hooks::into_wave(&mut object, 0);
        } else if !is_operated(&object) && !hooks::is_needed_by_hooks(&object) {
            continue;
        }
        taken.push((id, object));
    }
    let mut staying = old.clone();
    staying
        .retain(|(id, object)| !is_operated(object) && taken.iter().all(|(other, _)| other != id));
    let mut objects = closing::secure(staying, routing);
    for (_, stable) in objects
        .iter_mut()
        .filter(|(_, object)| canary::is_workload(object))
    {
        match workload_of(new, stable) {
            Some(new) if new["kind"] == stable["kind"] => operate_like(stable, new),
            _ => operate_alone(stable, workload.app.suspended),
        }
    }
    [objects, taken].concat()
}

/// Keeps the workload among `objects` from starting its pods. Unless it `is_stopped`, those that run already run on.
pub fn pause(objects: &mut [Manifest], is_stopped: bool) {
    for (_, object) in objects
        .iter_mut()
        .filter(|(_, object)| canary::is_workload(object))
    {
        if is_a_task(object) {
            object["spec"]["suspend"] = true.into();
            continue;
        }
        if object["kind"] == "StatefulSet" {
            object["spec"]["updateStrategy"] = serde_json::json!({ "type": "OnDelete" });
            object["metadata"]["annotations"][labels::PAUSED] = "true".into();
        } else {
            object["spec"]["paused"] = true.into();
        }
        if is_stopped {
            object["spec"]["replicas"] = 0.into();
        }
    }
}

/// Keeps each hook of `old` that is running, in place of the one that `objects` have for that moment.
pub fn let_hooks_end(objects: &mut Vec<Manifest>, old: &[Manifest], history: &History) {
    for when in [When::PreDeploy, When::PostDeploy] {
        let Some(job) = history.running_hook(old, when) else {
            continue;
        };
        if objects
            .iter()
            .all(|(_, object)| text(&object["metadata"]["name"]) != job)
        {
            objects.retain(|(_, object)| When::of_object(object) != Some(when));
            objects.extend(
                old.iter()
                    .filter(|(_, object)| When::of_object(object) == Some(when))
                    .cloned(),
            );
        }
    }
}

/// Readies a status for an undeploy. If the version that is asked for is not the stable one, it keeps the objects of
/// that, and these `others` of the owner's, for a resumption.
pub fn park(
    running: &mut Running,
    history: &History,
    asked: &versions::Asked,
    old: &[Manifest],
    others: Vec<Manifest>,
) {
    running.record = history.record();
    let parked: Vec<Manifest> = running
        .parked
        .iter()
        .map(ReleaseResource::to_pair)
        .collect();
    let seen = history.seen(
        &running.record,
        if old.is_empty() { &parked } else { old },
        None,
    );
    versions::note_undeployed(&mut running.record, asked, &seen);
    if versions::must_park(&running.record, &seen) && running.parked.is_empty() {
        running.parked = fitted(&[bare(old), others].concat()).unwrap_or_default();
    }
    // The data of such a claim goes with the pods, so it needs its hooks again.
    let is_lost = |(_, claim): &Manifest| {
        claim["kind"] == "PersistentVolumeClaim"
            && claim["metadata"]["annotations"][labels::PRUNE].is_null()
    };
    if old.iter().any(is_lost) {
        running.record.hooks_run.clear();
        running.record.hook_targets.clear();
    }
}

/// Whether the Rollout must outlive an undeploy, since it knows what became of the version that is asked for.
pub fn needs_rollout(running: &Running) -> bool {
    !running.parked.is_empty() || versions::is_on_trial(&running.record)
}

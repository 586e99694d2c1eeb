//! What has happened in an environment so far, read from an owner's status, its inventory and its Rollout.

use api_types::{
    Digests, Fate, Health, ResourceRecord, Rollout, RolloutAction, RolloutPhase, Running, Version,
    VersionRecord, items, text,
};
use render::{Manifest, canary, hooks::When};
use serde_json::Value;

use crate::versions::{self, OnPlane, Seen, Tried, Verdict};

/// Which moment of a change is planned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Horizon {
    /// Its present step.
    Now,
    /// Its end, when every hook and canary has passed.
    #[default]
    End,
}

/// What has happened in the environment so far.
#[derive(Clone, Default)]
pub struct History {
    pub horizon: Horizon,
    /// The owner's status.
    pub running: Running,
    /// The inventory's records of its Jobs and its workloads.
    pub records: Vec<ResourceRecord>,
    /// Whether those speak of the objects that were last sent.
    pub is_current: bool,
    /// The owner's Rollout.
    pub rollout: Option<Rollout>,
}

fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

/// The digests that the stable pods among `objects` run.
pub fn digests_that_run(objects: &[Manifest], records: &[ResourceRecord]) -> Digests {
    let record = canary::stable(objects).and_then(|workload| record_of(records, workload));
    record
        .and_then(|record| record.digests.clone())
        .unwrap_or_default()
}

fn record_of<'a>(records: &'a [ResourceRecord], object: &Value) -> Option<&'a ResourceRecord> {
    records
        .iter()
        .find(|record| object["kind"] == record.kind && record.name == name_of(object))
}

/// Whether a hook has begun and not ended. An undeploy only stops the pods until then.
pub fn a_hook_runs(records: &[ResourceRecord]) -> bool {
    records
        .iter()
        .any(|record| record.kind == "Job" && record.health_status == Some(Health::Progressing))
}

impl History {
    /// The record, with the hooks that have succeeded since it was stored.
    pub fn record(&self) -> VersionRecord {
        let mut record = self.running.record.clone();
        for job in self
            .records
            .iter()
            .filter(|job| job.kind == "Job" && job.health_status == Some(Health::Healthy))
        {
            versions::hook_succeeded(&mut record, &job.name);
        }
        if record.versions.is_empty() {
            let earlier = self
                .rollout
                .iter()
                .flat_map(|rollout| &rollout.spec.earlier);
            record.versions.extend(earlier.map(|id| Version {
                id: id.clone(),
                fate: Fate::Replaced,
                ..Default::default()
            }));
        }
        record
    }

    /// The inventory's record of a Job.
    pub fn job(&self, name: &str) -> Option<&ResourceRecord> {
        self.records
            .iter()
            .find(|record| record.kind == "Job" && record.name == name)
    }

    /// The Job of this hook among `old`, if it has begun and not ended. One that can't start has not begun.
    pub fn running_hook<'a>(&self, old: &'a [Manifest], when: When) -> Option<&'a str> {
        let job = old
            .iter()
            .map(|(_, object)| object)
            .find(|object| object["kind"] == "Job" && When::of_object(object) == Some(when))?;
        let record = record_of(&self.records, job)?;
        (record.health_status == Some(Health::Progressing)).then(|| name_of(job))
    }

    /// How many pods the stable Deployment among `old` has.
    pub fn replicas(&self, old: &[Manifest]) -> u64 {
        let record = canary::stable(old).and_then(|workload| record_of(&self.records, workload));
        let status = record.and_then(|record| record.status.as_ref());
        status
            .and_then(|status| status.value()["replicas"].as_u64())
            .unwrap_or_default()
    }

    fn on_plane(&self, record: &VersionRecord, old: &[Manifest]) -> Option<OnPlane> {
        let workload = canary::stable(old)?;
        let is_a_gate = |(_, job): &Manifest| {
            job["kind"] == "Job"
                && validation::wave_of(job).is_ok_and(|wave| wave < 0)
                && record.hooks_run.iter().all(|run| run != name_of(job))
        };
        // In format 2, a candidate's hook stood in that wave beside the stable version.
        let has_a_candidate = self
            .rollout
            .as_ref()
            .is_some_and(|rollout| rollout.spec.candidate.is_some());
        let health = record_of(&self.records, workload).and_then(|record| record.health_status);
        let is_healthy = health == Some(Health::Healthy);
        let is_gated = workload["spec"]["paused"] == true
            || workload["metadata"]["annotations"][api_types::labels::PAUSED] == "true"
            || (!has_a_candidate && old.iter().any(is_a_gate));
        let first = items(&canary::pod_template(workload)["spec"]["containers"]).first();
        Some(OnPlane {
            id: canary::version(workload),
            image: self
                .running
                .image
                .clone()
                .or(first.map(|container| text(&container["image"]).into())),
            is_gated,
            is_stopped: workload["spec"]["replicas"] == 0
                || workload["spec"]["suspend"] == true
                || (is_gated && health == Some(Health::Suspended)),
            is_healthy: is_healthy && self.is_current,
            has_served: is_healthy || self.running.revision.is_some(),
        })
    }

    /// What is seen, for a version whose `preDeploy` has the Job `hook`. `old` is what the plane was last asked to hold.
    pub fn seen(&self, record: &VersionRecord, old: &[Manifest], hook: Option<&str>) -> Seen {
        let failed = hook
            .and_then(|name| self.job(name))
            .filter(|job| self.is_current && job.health_status == Some(Health::Degraded));
        Seen {
            on_plane: self.on_plane(record, old),
            other_hook_runs: self
                .running_hook(old, When::PreDeploy)
                .is_some_and(|job| Some(job) != hook),
            // Its last lines are in the condition, and only there.
            hook_failure: failed.map(|job| format!("Job {} failed", job.name)),
            trial: self.rollout.as_ref().and_then(trial_of),
            is_retried: self.rollout.as_ref().and_then(Rollout::action)
                == Some(RolloutAction::Retry),
        }
    }
}

/// An abort counts from when it is asked for, so that nothing which comes in between can lose it.
fn trial_of(rollout: &Rollout) -> Option<Tried> {
    let candidate = rollout.spec.candidate.clone()?;
    let verdict = match rollout.phase() {
        RolloutPhase::Progressing if rollout.action() == Some(RolloutAction::Abort) => {
            Verdict::Aborted(rollout.aborted_by())
        }
        RolloutPhase::Progressing => Verdict::Open,
        RolloutPhase::Aborted => Verdict::Aborted(rollout.state().cause.unwrap_or_default()),
        _ => Verdict::Passed,
    };
    let attempt = format!("{}/{}", rollout.uid(), rollout.spec.attempt);
    Some(Tried {
        id: candidate.version,
        image: candidate.image,
        attempt,
        verdict,
    })
}

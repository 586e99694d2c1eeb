//! What the plane holds while a new version is tried, and the Rollout that says how far that has got.
//!
//! The stable version is not rendered again: it is whatever the owner last asked of the plane.

use std::collections::BTreeSet;

use api_types::{
    Candidate, Kind, Object, Owner, Problem, Rollout, RolloutPhase, RolloutSpec, RolloutStep,
    Running, Spec, Trial, labels, names, text,
};
use hierarchy::View;
use render::{Manifest, Routing, canary};
use serde_json::Value;

use super::{
    closing,
    workload::{Workload, skipped_hooks},
};

const MOST_EARLIER: usize = 10;

/// The name of the Rollout of a Binding or a Deployment. The two may have the same name.
pub fn rollout_name(kind: Kind, name: &str) -> String {
    if kind == Kind::Deployment {
        names::name(&[name, "rollout"])
    } else {
        name.into()
    }
}

/// The labels that say whose a Binding, a Release or a Rollout is.
pub(crate) fn lineage_labels<'a>(
    owner: &'a Owner,
    environment: &'a str,
) -> [(&'a str, &'a str); 3] {
    [
        (labels::PROJECT, &owner.project_name),
        (labels::COMPONENT, &owner.component_name),
        (labels::ENVIRONMENT, environment),
    ]
}

/// What has happened in the environment so far.
#[derive(Clone, Default)]
pub struct History {
    /// Whether any version has become Ready.
    pub has_served: bool,
    /// The hooks that have run, by their Jobs' names.
    pub hooks_run: Vec<String>,
    /// Those of them that are not rendered again.
    pub skipped_hooks: BTreeSet<String>,
}

impl History {
    /// Reads an owner's status. `job_exists` says whether the Job of a hook is still on the plane.
    pub fn new(running: &Running, job_exists: impl Fn(&str) -> bool) -> Self {
        Self {
            has_served: running.revision.is_some(),
            hooks_run: running.hooks_run.clone(),
            skipped_hooks: skipped_hooks(running, job_exists),
        }
    }
}

/// The objects of one stage of a rollout. With no rollout, they are simply the new version.
#[derive(Default)]
pub struct Staged {
    pub objects: Vec<Manifest>,
    pub rollout: Option<Rollout>,
    /// `None` where the new version simply runs.
    pub trial: Option<Trial>,
    /// Whether the stable pods are still those of the old version.
    pub keeps_stable: bool,
}

/// A new version, and what the plane was last asked to hold.
pub struct Change<'a> {
    pub workload: &'a Workload<'a>,
    pub routing: &'a Routing,
    pub old: &'a [Manifest],
    pub history: &'a History,
}

fn wave(object: &Value) -> i32 {
    validation::wave_of(object).unwrap_or_default()
}

fn phase_of(rollout: &Rollout) -> RolloutPhase {
    let state = rollout.status.details.of_attempt(rollout.spec.attempt);
    state.phase.unwrap_or_default()
}

fn has_passed(rollout: &Rollout) -> bool {
    !matches!(
        phase_of(rollout),
        RolloutPhase::Progressing | RolloutPhase::Aborted
    )
}

impl Change<'_> {
    /// The new version with its routes.
    pub fn whole(&self) -> Vec<Manifest> {
        [&self.workload.rendered.objects[..], &self.routing.objects].concat()
    }

    /// Decides the Rollout that `maker` should have, and the objects of its present stage.
    pub fn stage<S: Spec>(
        &self,
        view: &View,
        maker: &Object<S>,
        owner: &Owner,
        environment: &str,
    ) -> Result<Staged, Problem> {
        let app = &self.workload.app;
        let name = rollout_name(S::KIND, maker.name());
        let current = view.get::<RolloutSpec>(&name);
        let steps = app
            .application
            .rollout
            .as_ref()
            .map(api_types::RolloutStrategy::steps)
            .unwrap_or_default();
        let has_a_rollout = !steps.is_empty() || current.is_some();
        let version = match canary::deployment(&self.workload.rendered.objects) {
            Some(deployment) if has_a_rollout => canary::version(deployment),
            _ => {
                return Ok(Staged {
                    objects: self.whole(),
                    ..Default::default()
                });
            }
        };

        let was = current
            .as_deref()
            .filter(|found| found.is_made_by(maker))
            .cloned()
            .unwrap_or_default();
        let spec = RolloutSpec {
            owner: owner.clone(),
            environment: environment.into(),
            overrides_freeze: maker.annotation(labels::FREEZE_OVERRIDE).is_some(),
            ..self.next_spec(&was, &version, steps)
        };
        let mut rollout = Object::made_by(maker, current.as_deref(), &name, spec);
        rollout.add_labels(lineage_labels(owner, environment));
        rollout.set_annotation(labels::RECONCILE_AT, app.restarted_at.clone());
        self.objects_at(rollout, &was, &version)
    }

    /// The version that a candidate is compared with. There is none unless the old objects are known to have served.
    fn stable_version(&self, was: &Rollout) -> Option<String> {
        // During a trial, such a hook is the candidate's. Otherwise it has kept the old version from starting.
        let is_unfinished_hook = |(_, object): &Manifest| {
            let name = text(&object["metadata"]["name"]);
            object["kind"] == "Job"
                && wave(object) < 0
                && self.history.hooks_run.iter().all(|run| run != name)
        };
        let never_started = was.spec.candidate.is_none() && self.old.iter().any(is_unfinished_hook);
        if !self.history.has_served || never_started {
            return None;
        }
        canary::deployment(self.old).map(canary::version)
    }

    /// The candidate, the attempt and the earlier versions, given that `version` is asked for.
    fn next_spec(&self, was: &Rollout, version: &str, steps: Vec<RolloutStep>) -> RolloutSpec {
        let app = &self.workload.app;
        let mut spec = RolloutSpec {
            steps,
            ..was.spec.clone()
        };
        let stable = self.stable_version(was);
        let passed = if has_passed(was) {
            was.spec.candidate.clone()
        } else {
            None
        };
        if let Some(passed) = &passed
            && stable.as_ref() == Some(&passed.version)
            && spec.earlier.last() != Some(&passed.replaces)
        {
            spec.earlier.push(passed.replaces.clone());
            spec.earlier
                .drain(..spec.earlier.len().saturating_sub(MOST_EARLIER));
        }

        let way_back = spec.earlier.iter().position(|earlier| earlier == version);
        spec.candidate = match (passed, stable) {
            _ if spec.steps.is_empty() || way_back.is_some() => None,
            (Some(passed), _) if passed.version == version => Some(passed),
            (_, Some(replaces)) if replaces != version => Some(Candidate {
                version: version.into(),
                replaces,
                image: self.workload.image(),
                service: canary::names(app, version).service(),
            }),
            _ => None,
        };
        // It stays in the list until it is the stable one, so that a crash between the two writes changes nothing.
        if let Some(index) = way_back
            && canary::deployment(self.old).is_some_and(|old| canary::version(old) == version)
        {
            spec.earlier.truncate(index);
        }

        let is_retried = phase_of(was) == RolloutPhase::Aborted
            && was.annotation(labels::RECONCILE_AT) != app.restarted_at.as_deref();
        let has_new_steps = spec.steps != was.spec.steps && !has_passed(was);
        if spec.candidate != was.spec.candidate || has_new_steps || is_retried {
            spec.attempt += 1;
        }
        spec
    }

    /// The objects of the stage that `rollout` is at. `was` is the same as it is stored, with its status.
    fn objects_at(
        &self,
        rollout: Rollout,
        was: &Rollout,
        version: &str,
    ) -> Result<Staged, Problem> {
        let app = &self.workload.app;
        let state = was.status.details.of_attempt(rollout.spec.attempt);
        let phase = match rollout.spec.candidate {
            Some(_) => state.phase.unwrap_or_default(),
            None => RolloutPhase::Complete,
        };
        let keeps_stable = matches!(phase, RolloutPhase::Progressing | RolloutPhase::Aborted);
        let mut objects = if keeps_stable {
            self.held()
        } else {
            self.whole()
        };

        let is_under_way = phase != RolloutPhase::Complete && !app.suspended;
        let mut trial = Trial {
            stage: state.stage(),
            service: canary::names(app, version).service(),
            ..Default::default()
        };
        if is_under_way && phase != RolloutPhase::Aborted {
            let weights = rollout.spec.steps.iter().filter_map(|step| step.weight);
            objects.extend(canary::objects(
                app,
                version,
                weights.max().unwrap_or_default(),
            )?);
            trial.weight = state.weight.unwrap_or_default();
        }
        canary::weigh(&mut objects, &trial.service, trial.weight, |route| {
            let (_, wanted) = self.routing.objects.iter().find(|(id, _)| id == route)?;
            canary::port(wanted)
        });
        Ok(Staged {
            objects,
            rollout: Some(rollout),
            trial: is_under_way.then_some(trial),
            keeps_stable,
        })
    }

    /// The stable version, with the protection and the number of pods that are asked for now, and with what must run
    /// before the candidate does.
    fn held(&self) -> Vec<Manifest> {
        let new = &self.workload.rendered.objects;
        let is_autoscaler = |object: &Value| object["kind"] == "HorizontalPodAutoscaler";
        let is_account = |object: &Value| object["kind"] == "ServiceAccount";
        let mut taken = new.clone();
        taken.retain(|(_, object)| wave(object) < 0 || is_autoscaler(object) || is_account(object));
        let mut staying = self.old.to_vec();
        staying.retain(|(id, object)| {
            let is_passing = canary::is_of_a_candidate(object)
                || is_autoscaler(object)
                || (wave(object) != 0 && !is_account(object));
            !is_passing && taken.iter().all(|(other, _)| other != id)
        });
        let mut objects = closing::secure(staying, self.routing);
        let replicas = canary::deployment(new).map(|new| new["spec"]["replicas"].clone());
        for (_, stable) in &mut objects {
            if stable["kind"] == "Deployment" {
                stable["spec"]["replicas"] = replicas.clone().unwrap_or_default();
                *stable = render::tidy(stable.take());
            }
        }
        [objects, taken].concat()
    }
}

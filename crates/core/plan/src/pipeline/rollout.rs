//! The objects and the Rollout for the step that [`crate::versions::decide`] has chosen.

use api_types::{
    Candidate, Fate, Kind, Object, Owner, Problem, Reason, Remedy, Rollout, RolloutPhase,
    RolloutSpec, RolloutStep, Spec, Trial, VersionRecord, labels,
};
use hierarchy::View;
use render::{Manifest, Routing, canary};

use super::{held, history::History, workload::Workload};
use crate::{
    rollout_name,
    versions::{Seen, Step, Verdict},
};

/// The Rollout that `maker` has made.
pub fn rollout_of<S: Spec>(view: &View, maker: &Object<S>) -> Option<Rollout> {
    let found = view.get::<RolloutSpec>(&rollout_name(S::KIND, maker.name()))?;
    found.is_made_by(maker).then(|| Rollout::clone(&found))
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

/// Why the version that is asked for is not simply running.
#[derive(Clone, Debug, PartialEq)]
pub enum Delay {
    /// The Rollout says why.
    Rollout,
    /// A hook runs, or has failed. With what to say while it runs.
    Hook(Problem),
    /// It was aborted, and no Rollout has it as its candidate any more.
    Withheld(Problem),
}

impl Delay {
    /// What the owner reports. `delivered` is the health of its objects, and `rollout` the name of its Rollout.
    pub fn report(
        &self,
        view: &View,
        rollout: &str,
        record: &VersionRecord,
        delivered: Result<(), Problem>,
    ) -> Problem {
        let has_failed = record
            .asked()
            .is_some_and(|last| last.fate == Fate::HookFailed);
        match (self, delivered) {
            (_, Err(problem)) if problem.remedy == Remedy::Retry => problem,
            (Self::Hook(_), Err(problem)) if has_failed || problem.remedy == Remedy::Edit => {
                problem
            }
            (Self::Hook(waiting), _) => waiting.clone(),
            // What the Rollout last said may be of the objects before a scale or a restart.
            (_, Err(problem)) if problem.remedy == Remedy::InProgress => {
                problem.with_reason(Reason::RolloutInProgress)
            }
            (Self::Withheld(problem), _) => problem.clone(),
            (Self::Rollout, _) => match view
                .summary(Kind::Rollout, rollout)
                .map(|found| found.readiness())
            {
                Some(Err(problem)) => problem,
                _ => Problem::progressing(Reason::RolloutInProgress, "waiting for its Rollout"),
            },
        }
    }
}

/// The objects of one step.
#[derive(Default)]
pub struct Staged {
    pub objects: Vec<Manifest>,
    pub rollout: Option<Rollout>,
    /// The Rollout's stage, while it has one that is under way.
    pub trial: Option<Trial>,
    /// Whether the stable pods are still those of the old version.
    pub keeps_stable: bool,
    /// `None` where the version that is asked for runs, or all is suspended.
    pub delay: Option<Delay>,
}

/// A new version, what the plane was last asked to hold, and what has been decided.
pub struct Change<'a> {
    pub workload: &'a Workload<'a>,
    pub routing: &'a Routing,
    pub old: &'a [Manifest],
    pub history: &'a History,
    pub record: &'a VersionRecord,
    pub seen: &'a Seen,
    pub step: Step,
}

/// What is said of an image that was aborted.
pub fn withdrawn(image: &str, cause: &str) -> Problem {
    let message = format!(
        "{image} is withdrawn, since {cause}; pavane rollout retry tries it again, and pavane rollback drops it"
    );
    Problem::stalled(Reason::RolloutAborted, message)
}

/// The problem of a version that may not run.
fn withheld(record: &VersionRecord) -> Problem {
    let version = record.asked().cloned().unwrap_or_default();
    let image = version.image.unwrap_or_default();
    let lost = || {
        let message = format!(
            "{image} can't be tried, since the status has lost the stable version; pavane rollback goes back, and pavane \
             rollout advance --skip-steps goes on"
        );
        Problem::stalled(Reason::RolloutAborted, message)
    };
    version
        .cause
        .map_or_else(lost, |cause| withdrawn(&image, &cause))
}

impl Change<'_> {
    /// The Rollout that `maker` should have, and the objects of the step.
    pub fn stage<S: Spec>(
        &self,
        view: &View,
        maker: &Object<S>,
        owner: &Owner,
        environment: &str,
    ) -> Result<Staged, Problem> {
        if self.step == Step::Stop {
            return Err(withheld(self.record));
        }
        let name = rollout_name(S::KIND, maker.name());
        let current = view.get::<RolloutSpec>(&name);
        let steps = self.workload.steps();
        let mut rollout = None;
        if !steps.is_empty() || current.is_some() || self.step == Step::Withhold {
            let spec = RolloutSpec {
                owner: owner.clone(),
                environment: environment.into(),
                overrides_freeze: maker.annotation(labels::FREEZE_OVERRIDE).is_some(),
                ..self.next_spec(steps)
            };
            let wanted = rollout.insert(Object::made_by(maker, current.as_deref(), &name, spec));
            wanted.add_labels(lineage_labels(owner, environment));
        }

        let mut staged = match rollout
            .as_ref()
            .filter(|rollout| rollout.spec.candidate.is_some())
        {
            Some(rollout) => self.at_stage(&rollout.spec)?,
            None => self.without_candidate(),
        };
        held::let_hooks_end(&mut staged.objects, self.old, self.history);
        if self.workload.app.suspended {
            staged.delay = None;
            staged.trial = None;
        }
        Ok(Staged { rollout, ..staged })
    }

    /// The stable version. The new one's `preDeploy` is beside it while it runs, and afterwards for its log.
    fn held(&self) -> Vec<Manifest> {
        let hook = match self.step {
            Step::Await | Step::AwaitPaused => false,
            Step::Withhold => !self.workload.needs_hook(),
            _ => true,
        };
        let mut objects = held::stable(self.old, self.workload, self.routing, hook);
        if self.step == Step::AwaitPaused {
            held::pause(
                &mut objects,
                self.seen
                    .on_plane
                    .as_ref()
                    .is_some_and(|pods| pods.is_stopped),
            );
        }
        objects
    }

    fn without_candidate(&self) -> Staged {
        let waiting = |what: &str| {
            let message = format!("{} waits for {what} to end", self.workload.image());
            Delay::Hook(Problem::progressing(Reason::HookInProgress, message))
        };
        let delay = match self.step {
            Step::Migrate => waiting("its preDeploy"),
            Step::Await | Step::AwaitPaused => waiting("the preDeploy of the version before"),
            Step::Withhold => Delay::Withheld(withheld(self.record)),
            _ => {
                return Staged {
                    objects: self.workload.with_routes(self.routing),
                    ..Default::default()
                };
            }
        };
        Staged {
            objects: self.held(),
            keeps_stable: true,
            delay: Some(delay),
            ..Default::default()
        }
    }

    /// The candidate and the attempt.
    fn next_spec(&self, steps: Vec<RolloutStep>) -> RolloutSpec {
        let was = self
            .history
            .rollout
            .as_ref()
            .map(|was| was.spec.clone())
            .unwrap_or_default();
        let version = &self.workload.id;
        let verdict = self.seen.trial.as_ref().map(|tried| &tried.verdict);
        let is_aborted = matches!(verdict, Some(Verdict::Aborted(_)));
        let candidate = match (self.step, &was.candidate) {
            (Step::Withhold, Some(aborted)) if is_aborted => Some(aborted.clone()),
            (Step::Try, Some(same)) if same.version == *version => Some(same.clone()),
            (Step::Try, _) => Some(Candidate {
                version: version.clone(),
                replaces: self.seen.on_plane.clone().unwrap_or_default().id,
                image: self.workload.image(),
                service: canary::names(&self.workload.app, version).service(),
            }),
            _ => None,
        };
        let starts_anew = self.step == Step::Try
            && (is_aborted || (verdict == Some(&Verdict::Open) && steps != was.steps));
        let is_new = candidate != was.candidate || starts_anew || self.seen.is_retried;
        RolloutSpec {
            attempt: was.attempt + i64::from(is_new),
            candidate,
            steps,
            earlier: Vec::new(),
            ..was
        }
    }

    /// How many pods an autoscaler has given the stable version. It never falls during a trial, as it would once the
    /// candidate has the requests.
    fn autoscaled(&self, percent: i32) -> u64 {
        let is_it = |object: &&serde_json::Value| {
            object["kind"] == "Deployment"
                && object["metadata"]["labels"][labels::CANDIDATE] == self.workload.id
        };
        let so_far = self
            .old
            .iter()
            .map(|(_, object)| object)
            .find(is_it)
            .and_then(|candidate| candidate["spec"]["replicas"].as_u64());
        let implied = (so_far.unwrap_or_default() * 100).checked_div(percent.unsigned_abs().into());
        self.history
            .replicas(self.old)
            .max(implied.unwrap_or_default())
    }

    /// The objects of the stage that a Rollout with a candidate is at.
    fn at_stage(&self, spec: &RolloutSpec) -> Result<Staged, Problem> {
        let app = &self.workload.app;
        let stored = self
            .history
            .rollout
            .as_ref()
            .map(|was| was.status.details.clone())
            .unwrap_or_default();
        let state = stored.of_attempt(spec.attempt);
        let phase = if self.step == Step::Withhold {
            RolloutPhase::Aborted
        } else {
            state.phase.unwrap_or_default()
        };
        let keeps_stable = matches!(phase, RolloutPhase::Progressing | RolloutPhase::Aborted);
        let mut objects = if keeps_stable {
            self.held()
        } else {
            self.workload.with_routes(self.routing)
        };
        if phase == RolloutPhase::Complete {
            return Ok(Staged {
                objects,
                ..Default::default()
            });
        }

        let mut trial = Trial {
            stage: state.stage(),
            service: spec.candidate.clone().unwrap_or_default().service,
            ..Default::default()
        };
        if phase != RolloutPhase::Aborted && !app.suspended {
            let most = spec
                .steps
                .iter()
                .filter_map(|step| step.weight)
                .max()
                .unwrap_or_default();
            objects.extend(canary::objects(
                app,
                &self.workload.id,
                most,
                self.autoscaled(most),
            )?);
            trial.weight = state.weight.unwrap_or_default();
        }
        let wanted = self.workload.with_routes(self.routing);
        canary::weigh(&mut objects, &trial.service, trial.weight, |route, rule| {
            canary::port(&wanted, route, rule)
        });
        Ok(Staged {
            objects,
            rollout: None,
            trial: Some(trial),
            keeps_stable,
            delay: Some(Delay::Rollout),
        })
    }
}

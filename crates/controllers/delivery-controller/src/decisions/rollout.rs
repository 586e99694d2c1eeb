//! A Rollout's steps.
//!
//! ```text
//! Progressing ─▶ Replacing ─▶ Draining ─▶ Complete       each waits until the plane has the stage before
//!      └▶ Aborted
//! ```

use std::time::Duration;

use api_types::{
    AnalysisRun, AnalysisRunSpec, Candidate, DeploymentSpec, Kind, Problem, Reason, ReleaseSpec,
    ResourceRecord, Rollout, RolloutAction, RolloutDetails, RolloutPhase::*, RolloutStep, duration,
    labels, names,
};
use hierarchy::View;
use jiff::Timestamp;

#[derive(Debug, PartialEq)]
pub enum Next {
    /// The state to store. Nothing may follow from it before that is done.
    Record(RolloutDetails),
    Start(Box<AnalysisRun>),
    /// With the time after which to look again.
    Wait(Problem, Option<Duration>),
    Done,
}

fn waiting(message: impl std::fmt::Display, delay: Option<Duration>) -> Next {
    Next::Wait(
        Problem::progressing(Reason::RolloutInProgress, message),
        delay,
    )
}

/// What the names of one attempt's AnalysisRuns start with.
pub fn runs_of(rollout: &Rollout) -> String {
    names::limited(
        50,
        &[
            rollout.name(),
            &names::digest(
                &format!(
                    "{}{}",
                    api_types::first_uid(&rollout.metadata),
                    rollout.spec.attempt
                ),
                6,
            ),
        ],
    )
}

/// What has become of one stage on the plane.
struct OnPlane {
    /// `Err` says why the stage is not there, or not healthy.
    applied: Result<(), String>,
    /// Why the candidate has failed.
    failure: Option<String>,
    /// Whether the candidate's pods are known to be gone. They go only once no route leads to them.
    is_gone: bool,
}

impl OnPlane {
    fn waiting(for_what: &str, is_gone: bool) -> Self {
        Self {
            applied: Err(format!("waiting for its {for_what}")),
            failure: None,
            is_gone,
        }
    }

    fn of_release(view: &View, name: &str, candidate: &Candidate, stage: &str) -> Self {
        let (Some(release), Some(summary)) = (
            view.get::<ReleaseSpec>(name),
            view.summary(Kind::Release, name),
        ) else {
            return Self::waiting("Release", true);
        };
        let records = &release.status.details.resources;
        let is_gone =
            release.ready().is_some() && !records.iter().any(|record| is_of(candidate, record));
        if release.annotation(labels::ROLLOUT_STAGE) != Some(stage) {
            return Self::waiting("Release", is_gone);
        }
        Self {
            applied: summary.readiness().map_err(|problem| problem.message),
            failure: release.ready().and(failure_of(candidate, records)),
            is_gone,
        }
    }

    fn of_deployment(view: &View, name: &str, candidate: &Candidate, stage: &str) -> Self {
        let deployment = view.get::<DeploymentSpec>(name).unwrap_or_default();
        let status = &deployment.status.details;
        let is_gone = !status
            .inventory
            .resources
            .iter()
            .any(|record| is_of(candidate, record))
            && status
                .applied
                .iter()
                .all(|entry| !entry.id.contains(&candidate.version));
        let Some(trial) = status
            .trial
            .as_ref()
            .filter(|trial| trial.stage == stage && trial.sent)
        else {
            return Self::waiting("Deployment", is_gone);
        };
        Self {
            applied: trial.pending.clone().map_or(Ok(()), Err),
            failure: failure_of(candidate, &status.inventory.resources),
            is_gone,
        }
    }
}

fn is_of(candidate: &Candidate, record: &ResourceRecord) -> bool {
    record.id.contains(&candidate.version)
}

/// The stable version's trouble is no reason to withdraw what may mend it.
fn failure_of(candidate: &Candidate, records: &[ResourceRecord]) -> Option<String> {
    crate::decisions::first_failure(records.iter().filter(|record| is_of(candidate, record)))
}

fn aborted(candidate: &Candidate, state: &RolloutDetails, is_gone: bool) -> Next {
    let image = &candidate.image;
    if is_gone {
        Next::Wait(
            plan::withdrawn(image, state.cause.as_deref().unwrap_or_default()),
            None,
        )
    } else {
        waiting(
            format!("{image} is being withdrawn, and may still get requests"),
            None,
        )
    }
}

/// The next step of a Rollout whose status is `stored`.
pub fn next(view: &View, rollout: &Rollout, stored: &RolloutDetails, now: Timestamp) -> Next {
    let spec = &rollout.spec;
    if rollout.action() == Some(RolloutAction::Retry) {
        let problem = Problem::progressing(
            Reason::ResourceHealthProgressing,
            "waiting for a new attempt",
        );
        return Next::Wait(problem, None);
    }
    let Some(candidate) = &spec.candidate else {
        return if *stored == RolloutDetails::default() {
            Next::Done
        } else {
            Next::Record(RolloutDetails::default())
        };
    };
    let state = stored.of_attempt(spec.attempt);
    if state != *stored {
        return Next::Record(state);
    }
    let OnPlane {
        applied,
        failure,
        is_gone,
    } = match rollout.controller() {
        Some(maker) if maker.kind == Kind::Deployment.name() => {
            OnPlane::of_deployment(view, &maker.name, candidate, &state.stage())
        }
        _ => OnPlane::of_release(view, rollout.name(), candidate, &state.stage()),
    };
    let entering = |phase, weight| {
        Next::Record(RolloutDetails {
            phase: Some(phase),
            weight,
            since: None,
            ..state.clone()
        })
    };
    match (state.phase.unwrap_or_default(), applied) {
        (Complete, _) => Next::Done,
        (Aborted, _) => aborted(candidate, &state, is_gone),
        (Replacing, Ok(())) => entering(Draining, Some(0)),
        (Draining, Ok(())) => entering(Complete, None),
        (Replacing | Draining, Err(cause)) => waiting(
            format!(
                "{} is replacing the stable version: {cause}",
                candidate.image
            ),
            None,
        ),
        (Progressing, applied) => Steps {
            view,
            rollout,
            candidate,
            state: &state,
            now,
        }
        .next(applied, failure),
    }
}

struct Steps<'a> {
    view: &'a View,
    rollout: &'a Rollout,
    candidate: &'a Candidate,
    state: &'a RolloutDetails,
    now: Timestamp,
}

impl Steps<'_> {
    fn index(&self) -> u32 {
        self.state.step.unwrap_or_default()
    }

    fn abort(&self, cause: String) -> Next {
        Next::Record(RolloutDetails {
            phase: Some(Aborted),
            weight: Some(0),
            since: None,
            // The candidate's pods go, and their logs with them.
            cause: Some(cause.replace("; see its log", "")),
            ..self.state.clone()
        })
    }

    fn after(&self) -> RolloutDetails {
        RolloutDetails {
            step: Some(self.index() + 1),
            since: None,
            ..self.state.clone()
        }
    }

    fn wait(&self, what: impl std::fmt::Display) -> Next {
        Next::Wait(self.progress(Reason::RolloutInProgress, what), None)
    }

    fn progress(&self, reason: Reason, what: impl std::fmt::Display) -> Problem {
        let all = self.rollout.spec.steps.len();
        let step = all.min(self.index() as usize + 1);
        let weight = self.state.weight.unwrap_or_default();
        Problem::progressing(
            reason,
            format!(
                "{} has {weight}% at step {step} of {all}: {what}",
                self.candidate.image
            ),
        )
    }

    /// For a step that changes who serves.
    fn unless_frozen(&self, state: RolloutDetails) -> Next {
        match validation::freeze::check(self.view, &self.rollout.spec.environment, self.now) {
            Err(frozen) if !self.rollout.spec.overrides_freeze => {
                Next::Wait(frozen.problem, Some(frozen.left))
            }
            _ => Next::Record(state),
        }
    }

    fn next(&self, applied: Result<(), String>, failure: Option<String>) -> Next {
        let spec = &self.rollout.spec;
        let command = spec
            .command
            .as_ref()
            .filter(|command| command.attempt == spec.attempt);
        let finish = || {
            self.unless_frozen(RolloutDetails {
                phase: Some(Replacing),
                since: None,
                ..self.state.clone()
            })
        };
        let name = format!("{}-{}", runs_of(self.rollout), self.index() + 1);
        let run = self.view.get::<AnalysisRunSpec>(&name);
        let verdict = run.as_deref().and_then(crate::decisions::analysis::verdict);
        if let Some(cause) = failure.or(verdict.clone().and_then(Result::err)) {
            return self.abort(cause);
        }
        match command.map(|command| command.action) {
            Some(RolloutAction::Abort) => return self.abort(self.rollout.aborted_by()),
            Some(RolloutAction::SkipSteps) => return finish(),
            _ => {}
        }
        if let Err(cause) = applied {
            return self.wait(cause);
        }
        match spec.steps.get(self.index() as usize) {
            None => finish(),
            Some(RolloutStep {
                analysis: Some(_), ..
            }) if verdict.is_some() => Next::Record(self.after()),
            Some(RolloutStep {
                analysis: Some(analysis),
                ..
            }) => self.analyse(&name, analysis),
            Some(RolloutStep { pause: Some(_), .. })
                if command.is_some_and(|command| command.step == Some(self.index())) =>
            {
                Next::Record(self.after())
            }
            Some(RolloutStep {
                pause: Some(length),
                ..
            }) => self.pause(length),
            Some(RolloutStep { weight, .. }) => self.unless_frozen(RolloutDetails {
                weight: *weight,
                ..self.after()
            }),
        }
    }

    /// Starts the AnalysisRun of this name, or waits for it.
    fn analyse(&self, name: &str, analysis: &api_types::Analysis) -> Next {
        if let Some(run) = self.view.summary(Kind::AnalysisRun, name) {
            return match run.readiness() {
                Ok(()) => self.wait("its analysis is ending"),
                Err(problem) => self.wait(problem),
            };
        }
        let run = AnalysisRunSpec {
            owner: self.rollout.spec.owner.clone(),
            environment: self.rollout.spec.environment.clone(),
            service: self.candidate.service.clone(),
            analysis: analysis.clone(),
        };
        Next::Start(AnalysisRun::made_by(self.rollout, None, name, run).into())
    }

    fn pause(&self, length: &str) -> Next {
        let Some(since) = &self.state.since else {
            return Next::Record(RolloutDetails {
                since: Some(self.now.into()),
                ..self.state.clone()
            });
        };
        match duration::parse(length)
            .ok()
            .map(|length| crate::decisions::left(since.0, length, self.now))
        {
            None => Next::Wait(
                self.progress(
                    Reason::AwaitingAdvance,
                    "paused until pavane rollout advance",
                ),
                None,
            ),
            Some(None) => Next::Record(self.after()),
            Some(left) => Next::Wait(
                self.progress(Reason::RolloutPaused, format!("paused for {length}")),
                left,
            ),
        }
    }
}

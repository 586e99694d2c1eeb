//! The controller, the Rollout and the plane, as the model simulates them.

use std::collections::BTreeSet;

use api_types::{Digests, VersionRecord};
use fixtures::sequences::{End, Image, Migration, Op, Pods, Sequence, State};

use crate::versions::*;

const FIRST: Pods = Pods {
    image: Image::FIRST,
    value: 0,
    database: 0,
};

fn id(pods: Pods) -> String {
    format!("{}/{}/{}", pods.image.name(), pods.value, pods.database)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub name: String,
    pub pods: Pods,
    /// Whether the stable pods wait for it.
    pub is_gate: bool,
    pub restarts: u32,
}

/// What the plane is asked to hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Objects {
    pub stable: Pods,
    pub replicas: i32,
    pub is_paused: bool,
    pub candidate: Option<Pods>,
    pub job: Option<Job>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub record: VersionRecord,
    pub revision: Option<i64>,
    pub parked: Option<Objects>,
    pub state: Option<State>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct World {
    pub is_track: bool,
    pub has_steps: bool,
    // The spec.
    pub asked: Pods,
    /// The group's own value. A rollback pins another until it changes.
    pub value: u32,
    pub replicas: i32,
    /// `Resume`, `Suspend` or `Undeploy`.
    pub mode: Op,
    pub restarts: u32,
    pub generation: i64,
    pub rollback: Option<i64>,
    pub turned_down: BTreeSet<i64>,
    pub is_frozen: bool,
    // What is stored.
    pub status: Status,
    pub revisions: Vec<(i64, (Image, u32))>,
    pub sent: Option<Objects>,
    pub trial: Option<(Pods, Verdict)>,
    pub attempt: u32,
    pub is_retried: bool,
    // The plane.
    pub plane: Option<Objects>,
    /// With its place among the migrations.
    pub job: Option<(Job, usize)>,
    pub migrations: Vec<Migration>,
    /// Whether the plane has been told what was last sent.
    pub is_delivered: bool,
}

impl World {
    pub fn new(sequence: &Sequence) -> Self {
        Self {
            is_track: sequence.is_track,
            has_steps: sequence.has_steps,
            asked: FIRST,
            value: 0,
            replicas: 1,
            mode: Op::Resume,
            restarts: 0,
            generation: 1,
            rollback: None,
            turned_down: BTreeSet::new(),
            is_frozen: false,
            status: Status::default(),
            revisions: Vec::new(),
            sent: None,
            trial: None,
            attempt: 0,
            is_retried: false,
            plane: None,
            job: None,
            migrations: Vec::new(),
            is_delivered: true,
        }
    }

    fn end_of(&self, job: &Job) -> Option<End> {
        let (_, index) = self
            .job
            .as_ref()
            .filter(|(live, _)| live.name == job.name)?;
        Some(self.migrations[*index].end)
    }

    fn running_job(&self, old: Option<&Objects>) -> Option<Job> {
        old?.job
            .clone()
            .filter(|job| self.end_of(job) == Some(End::Running))
    }

    fn is_healthy(&self) -> bool {
        self.plane
            .as_ref()
            .is_some_and(|plane| plane.stable.image != Image::Crashing && plane.replicas > 0)
    }

    fn is_stopped(&self, old: &Objects) -> bool {
        let is_gated = old.is_paused || self.running_job(Some(old)).is_some_and(|job| job.is_gate);
        old.replicas == 0
            || (is_gated && self.plane.as_ref().is_some_and(|plane| plane.replicas == 0))
    }

    fn seen(&self, record: &VersionRecord, old: Option<&Objects>, hook: Option<&Job>) -> Seen {
        let on_plane = old.map(|old| OnPlane {
            id: id(old.stable),
            image: Some(old.stable.image.name()),
            is_gated: old.is_paused
                || (self.trial.is_none()
                    && old
                        .job
                        .as_ref()
                        .is_some_and(|job| job.is_gate && !record.hooks_run.contains(&job.name))),
            is_stopped: self.is_stopped(old),
            is_healthy: self.is_healthy() && self.is_delivered,
            has_served: self.is_healthy() || self.status.revision.is_some(),
        });
        let has_failed =
            self.is_delivered && hook.is_some_and(|job| self.end_of(job) == Some(End::Failed));
        Seen {
            on_plane,
            other_hook_runs: self
                .running_job(old)
                .is_some_and(|job| hook.is_none_or(|own| own.name != job.name)),
            hook_failure: has_failed.then(|| "it failed".into()),
            trial: self.trial.clone().map(|(pods, verdict)| Tried {
                id: id(pods),
                image: pods.image.name(),
                attempt: self.attempt.to_string(),
                verdict,
            }),
            is_retried: self.is_retried,
        }
    }

    fn wish(&self) -> Asked {
        Asked {
            id: id(self.asked),
            content: self.asked.image.name(),
            settings: self.asked.database.to_string(),
            values: Some(self.asked.value.to_string()),
            image: self.asked.image.name(),
            has_steps: self.has_steps,
            is_suspended: self.mode != Op::Resume,
            rollback: self
                .rollback
                .filter(|generation| *generation == self.generation),
            turned_down: self.turned_down.clone(),
            ..Default::default()
        }
    }

    fn send(&mut self, objects: Option<Objects>) {
        self.is_delivered &= objects == self.sent;
        self.sent = objects;
    }

    fn undeploy(&mut self, mut record: VersionRecord) {
        let seen = self.seen(
            &record,
            self.sent.as_ref().or(self.status.parked.as_ref()),
            None,
        );
        note_undeployed(&mut record, &self.wish(), &seen);
        if must_park(&record, &seen) && self.status.parked.is_none() {
            self.status.parked = self.sent.clone().map(|old| Objects {
                candidate: None,
                job: None,
                ..old
            });
        }
        if self.status.parked.is_none() && !is_on_trial(&record) {
            (self.trial, self.is_retried) = (None, false);
        }
        self.status.record = record;
        self.send(None);
        self.status.state = self.is_delivered.then_some(State::AtRest);
    }

    /// The hook of the version that is asked for, if it is rendered, and whether it has yet to succeed.
    fn hook(&self, record: &mut VersionRecord, old: Option<&Objects>) -> (Job, bool, bool) {
        let usual = format!("hook-{}", self.asked.image.name());
        let is_sent = |name: &str| {
            old.and_then(|old| old.job.as_ref())
                .is_some_and(|job| job.name == name)
        };
        let job = hook_job(record, &usual, &[format!("db{}/", self.asked.database)]);
        let is_rendered = self.mode == Op::Resume && (!job.has_succeeded || is_sent(&job.name));
        (
            Job {
                name: job.name,
                pods: self.asked,
                is_gate: true,
                restarts: self.restarts,
            },
            is_rendered,
            !job.has_succeeded,
        )
    }

    /// One reconcile of the owner, which crashes after this many `writes`.
    pub fn reconcile(&mut self, writes: u8) {
        let mut record = self.status.record.clone();
        if let Some((job, _)) = self
            .job
            .as_ref()
            .filter(|(job, _)| self.end_of(job) == Some(End::Succeeded))
        {
            hook_succeeded(&mut record, &job.name);
        }
        if self.mode == Op::Undeploy && self.running_job(self.sent.as_ref()).is_none() {
            return self.undeploy(record);
        }
        let old = self.sent.clone().or(self.status.parked.clone());
        let (job, is_rendered, needs_hook) = self.hook(&mut record, old.as_ref());
        let asked = Asked {
            needs_hook,
            ..self.wish()
        };
        let seen = self.seen(&record, old.as_ref(), Some(&job));
        let step = decide(&mut record, &asked, &seen);
        if is_urgent(&self.status.record, &record) {
            self.status.record = record.clone();
        }
        if step == Step::Stop {
            self.status = Status {
                record,
                state: Some(State::Aborted),
                ..self.status.clone()
            };
            return;
        }
        if writes > 0 {
            self.write_rollout(step);
        }
        if writes > 1 {
            let job = (is_rendered
                && ![Step::Await, Step::AwaitPaused].contains(&step)
                && !(step == Step::Withhold && needs_hook))
                .then_some(job);
            self.send(Some(self.objects(step, old.as_ref(), job)));
        }
        if writes > 2 {
            self.status.record = record;
            self.status.parked = None;
            self.report(step);
        }
    }

    fn write_rollout(&mut self, step: Step) {
        self.trial = match (step, self.trial.take()) {
            (Step::Withhold, Some((pods, Verdict::Aborted(cause)))) => {
                Some((pods, Verdict::Aborted(cause)))
            }
            (Step::Try, Some((pods, verdict @ (Verdict::Open | Verdict::Passed))))
                if pods == self.asked && !self.is_retried =>
            {
                Some((pods, verdict))
            }
            (Step::Try, _) => {
                self.attempt += 1;
                Some((self.asked, Verdict::Open))
            }
            _ => None,
        };
        self.is_retried = false;
    }

    fn is_through(&self, step: Step) -> bool {
        step == Step::Run || matches!(self.trial, Some((_, Verdict::Passed)))
    }

    fn objects(&self, step: Step, old: Option<&Objects>, job: Option<Job>) -> Objects {
        let is_through = self.is_through(step);
        let job = job.map(|job| Job {
            is_gate: is_through,
            ..job
        });
        let running = self
            .running_job(old)
            .filter(|running| job.as_ref().is_none_or(|job| job.name != running.name));
        let is_active = self.mode == Op::Resume;
        Objects {
            stable: if is_through {
                self.asked
            } else {
                old.unwrap().stable
            },
            replicas: if is_active && !(step == Step::AwaitPaused && self.is_stopped(old.unwrap()))
            {
                self.replicas
            } else {
                0
            },
            candidate: (step == Step::Try && !is_through && is_active).then_some(self.asked),
            job: running.or(job),
            is_paused: step == Step::AwaitPaused,
        }
    }

    fn report(&mut self, step: Step) {
        let job = self.sent.as_ref().and_then(|sent| sent.job.as_ref());
        let is_sound =
            self.is_healthy() && job.is_none_or(|job| self.end_of(job) == Some(End::Succeeded));
        self.status.state = Some(match step {
            _ if !self.is_delivered => return self.status.state = None,
            _ if self.mode != Op::Resume => State::AtRest,
            Step::Withhold => State::Aborted,
            _ if self.is_through(step) && is_sound => State::Ready,
            Step::Try if is_sound && !self.is_frozen => State::Paused,
            _ => State::Stuck,
        });
        if self.status.state != Some(State::Ready) {
            return;
        }
        serve(&mut self.status.record, &Digests::new());
        let version = (self.asked.image, self.asked.value);
        let mut number = self.revisions.last().map_or(0, |(number, _)| *number);
        if self.revisions.last() != Some(&(number, version)) || self.turned_down.contains(&number) {
            number += 1;
            self.revisions.push((number, version));
        }
        self.status.revision = Some(number);
        self.status.record.versions.last_mut().unwrap().revision = Some(number);
    }

    fn remove_job(&mut self) {
        if let Some((_, index)) = self.job.take()
            && self.migrations[index].end == End::Running
        {
            self.migrations[index].end = End::Killed;
        }
    }

    /// The engine and the plane.
    pub fn deliver(&mut self) {
        // A track's Deployment whose status is lost sends nothing until it has planned.
        if self.is_delivered {
            return;
        }
        self.is_delivered = true;
        let wanted = self.sent.as_ref().and_then(|sent| sent.job.clone());
        let is_kept = |(live, index): &(Job, usize)| {
            wanted.as_ref().is_some_and(|job| {
                job.name == live.name && (job == live || self.migrations[*index].end != End::Failed)
            })
        };
        if !self.job.as_ref().is_some_and(is_kept) {
            // With the inventory lost, it is the engine that lets a hook end.
            if self
                .job
                .as_ref()
                .is_some_and(|(_, index)| self.migrations[*index].end == End::Running)
                && self.is_track
            {
                return;
            }
            self.remove_job();
            if let Some(job) = wanted.clone() {
                let end = match job.pods.image {
                    Image::SlowHook => End::Running,
                    Image::FailingHook => End::Failed,
                    _ => End::Succeeded,
                };
                self.migrations.push(Migration {
                    image: job.pods.image,
                    database: job.pods.database,
                    end,
                });
                self.job = Some((job, self.migrations.len() - 1));
            }
        }
        if wanted.is_some_and(|job| job.is_gate && self.end_of(&job) != Some(End::Succeeded)) {
            return;
        }
        match (&mut self.plane, &self.sent) {
            (Some(plane), Some(sent)) if sent.is_paused => {
                (plane.replicas, plane.candidate) = (sent.replicas, None)
            }
            (None, Some(sent)) if sent.is_paused => {}
            _ => self.plane = self.sent.clone(),
        }
    }

    /// The Rollout's controller, which aborts a candidate that crashes.
    pub fn judge(&mut self) {
        let running = self.plane.as_ref().and_then(|plane| plane.candidate);
        if let Some((pods, verdict @ Verdict::Open)) = &mut self.trial
            && running == Some(*pods)
            && pods.image == Image::Crashing
        {
            *verdict = Verdict::Aborted("it crashes".into());
        }
    }
}

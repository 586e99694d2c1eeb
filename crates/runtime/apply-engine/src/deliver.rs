//! Applies what is wanted wave by wave, and enters each object's outcome in the inventory.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use api_types::{Cause, Health, Problem, Reason, ResourceRecord, labels, now};
use futures::future::join_all;
use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use crate::{
    Live, ObjectKey, ProjectNamespace,
    apply::{ApplyOutcome, Seen},
    decide::Records,
    kinds,
    pass::Pass,
    phase::Phase,
    pods, running_pods,
    task_runs::LastRun,
    wanted::{DesiredObjects, Wanted},
};

/// For each route whose policy is not in place: whether it would be open to all.
type Unguarded = BTreeMap<ObjectKey, bool>;

fn routes_of(policy: &Wanted) -> impl Iterator<Item = ObjectKey> {
    policy
        .targets()
        .filter(|target| Phase::of(&target.kind) == Phase::Route)
}

fn note_policy(policy: &Wanted, exposed: bool, unguarded: &mut Unguarded) {
    for route in routes_of(policy) {
        *unguarded.entry(route).or_default() |=
            exposed && [kinds::SECURITY_POLICY, kinds::AUTH_POLICY].contains(&policy.key.kind);
    }
}

/// The objects of each wave. A route never comes before its policy.
fn waves(all: &[Wanted]) -> BTreeMap<i32, Vec<&Wanted>> {
    let mut earliest = BTreeMap::new();
    for policy in all {
        for route in routes_of(policy) {
            earliest
                .entry(route)
                .and_modify(|wave| *wave = policy.wave().max(*wave))
                .or_insert(policy.wave());
        }
    }
    let mut waves = BTreeMap::from([(0, Vec::new())]);
    for wanted in all {
        let wave = earliest
            .get(&wanted.key)
            .map_or(wanted.wave(), |earliest| wanted.wave().max(*earliest));
        waves.entry(wave).or_default().push(wanted);
    }
    waves
}

/// Whether later waves may follow. A claim may be waiting for its first pod, which is in one of those.
fn lets_pass(wanted: &Wanted, record: Option<&ResourceRecord>) -> bool {
    match record.and_then(|record| record.health_status) {
        Some(Health::Healthy | Health::Suspended) => true,
        Some(Health::Progressing) => wanted.key.kind == kinds::CLAIM,
        _ => wanted.shared,
    }
}

/// Whether the owner lists this namespace itself, and the plane has refused it. It is then not made in another way.
fn is_refused_namespace(name: &str, desired: &DesiredObjects, records: &Records) -> bool {
    let key = ObjectKey::new(kinds::NAMESPACE, "", name);
    desired.objects.iter().any(|wanted| wanted.key == key)
        && records.get(&key).is_some_and(|record| record.absent)
}

/// What the waves so far mean for the rest.
#[derive(Default)]
struct Progress<'a> {
    failures: Vec<Problem>,
    /// The namespaces that can't be made.
    blocked: BTreeSet<&'a str>,
    unguarded: Unguarded,
    /// Whether the next wave may start.
    is_clear: bool,
    is_any_held: bool,
}

impl Pass<'_> {
    /// Applies what is wanted, wave by wave and in each phase by phase. Says whether all of it is on the plane.
    pub async fn deliver(
        &self,
        desired: &DesiredObjects,
        namespaces: &[ProjectNamespace],
        sync_namespaces: bool,
        records: &mut Records,
        fresh: &BTreeSet<ObjectKey>,
    ) -> bool {
        let mut progress = Progress {
            failures: desired.problems.clone(),
            is_clear: true,
            ..Default::default()
        };
        for policy in &desired.unserved {
            note_policy(policy, true, &mut progress.unguarded);
        }
        for (number, wave) in waves(&desired.objects) {
            let held =
                !progress.is_clear || desired.unserved.iter().any(|wanted| wanted.wave() < number);
            for phase in Phase::ALL {
                if phase == Phase::Configuration && !held {
                    let used = wave.iter().map(|wanted| &*wanted.key.name.namespace);
                    let mut names: BTreeSet<&str> = used.filter(|name| !name.is_empty()).collect();
                    if sync_namespaces && number == 0 {
                        names.extend(namespaces.iter().map(|own| own.namespace.as_str()));
                    }
                    for name in names {
                        if is_refused_namespace(name, desired, records) {
                            progress.blocked.insert(name);
                        } else if let Err(problem) = self.ensure_namespace(name, namespaces).await {
                            progress.blocked.insert(name);
                            progress.failures.push(problem);
                        }
                    }
                }
                let mut batch = wave.clone();
                batch.retain(|wanted| Phase::of(&wanted.key.kind) == phase);
                let sending = batch
                    .iter()
                    .map(|wanted| self.deliver_one(wanted, desired, records, &progress, held));
                let outcomes = join_all(sending).await;
                for (wanted, outcome) in batch.into_iter().zip(outcomes) {
                    self.take_outcome(
                        wanted,
                        &outcome,
                        records,
                        fresh.contains(&wanted.key),
                        &mut progress,
                    )
                    .await;
                }
            }
            // A manifest that can't be read may be of any wave.
            progress.is_clear &=
                wave.is_empty() || desired.problems.len() == desired.unserved.len();
        }
        let complete = progress.failures.is_empty() && !progress.is_any_held;
        let mut findings = self.findings.lock();
        findings.failures.extend(progress.failures);
        findings.is_held |= progress.is_any_held;
        complete
    }

    async fn deliver_one(
        &self,
        wanted: &Wanted,
        desired: &DesiredObjects,
        records: &Records,
        progress: &Progress<'_>,
        held: bool,
    ) -> ApplyOutcome {
        let record = records.get(&wanted.key);
        if progress.blocked.contains(&*wanted.key.name.namespace) {
            return ApplyOutcome::NoNamespace;
        }
        if let Some(exposed) = progress.unguarded.get(&wanted.key) {
            return self.withhold(wanted, record, *exposed).await;
        }
        if let Some((_, problem)) = desired.waiting.iter().find(|(key, _)| *key == wanted.key) {
            return ApplyOutcome::Failed(Seen::Absent, problem.clone());
        }
        if let Err(problem) = self.await_turn(wanted, records).await {
            return ApplyOutcome::Failed(Seen::Unknown, problem);
        }
        self.apply(wanted, record, &desired.objects, held).await
    }

    /// `is_fresh` says that the object had no record before this reconcile.
    async fn take_outcome(
        &self,
        wanted: &Wanted,
        outcome: &ApplyOutcome,
        records: &mut Records,
        is_fresh: bool,
        progress: &mut Progress<'_>,
    ) {
        if let Some(problem) = outcome.problem() {
            note_policy(wanted, outcome.is_surely_absent(), &mut progress.unguarded);
            progress.failures.push(problem.clone());
        }
        let is_held = matches!(outcome, ApplyOutcome::WaitingForWave);
        if !wanted.shared
            && !is_held
            && let Some(record) = records.get_mut(&wanted.key)
        {
            let is_refused = matches!(
                outcome,
                ApplyOutcome::Rejected(..) | ApplyOutcome::NoNamespace
            );
            record.absent = record.uid.is_none() && is_refused && (record.absent || is_fresh);
            self.enter(wanted, outcome, record).await;
        }
        progress.is_any_held |= is_held;
        let succeeded = matches!(outcome, ApplyOutcome::Applied(_) | ApplyOutcome::Finished);
        progress.is_clear &= succeeded && lets_pass(wanted, records.get(&wanted.key));
    }

    /// Brings an object's record up to date, and notes why the object is not healthy.
    async fn enter(&self, wanted: &Wanted, outcome: &ApplyOutcome, record: &mut ResourceRecord) {
        let live = match outcome {
            ApplyOutcome::WaitingForWave | ApplyOutcome::NoNamespace => return,
            ApplyOutcome::Finished => {
                if record.health_status == Some(Health::Degraded) {
                    let message = "it failed, and has been removed; change it to run it again";
                    let failure = Problem::waiting(Reason::ResourceHealthDegraded, message);
                    self.findings
                        .lock()
                        .unhealthy
                        .push(failure.within(&wanted.key));
                }
                return;
            }
            ApplyOutcome::Applied(live) => live.as_ref(),
            ApplyOutcome::Rejected(seen, _) | ApplyOutcome::Failed(seen, _) => match seen {
                Seen::Ours(live) => Some(live),
                Seen::Absent => None,
                Seen::Unknown => return,
            },
        };
        let Some(live) = live else {
            record.uid = None;
            record.fingerprint = None;
            return observe(record, None, Health::Unknown);
        };
        // Its owner must know that a hook has begun, so as to let it end.
        self.findings.lock().has_news_of_a_run |=
            live.is_hook && record.uid.as_ref() != Some(&live.uid);
        record.uid = Some(live.uid.clone());
        record.data_id = live.data_id.as_deref().map(String::from);
        record.content = crate::content(&wanted.key.kind, live.digest.as_deref(), live.version);
        if matches!(outcome, ApplyOutcome::Applied(_)) {
            record.fingerprint.clone_from(&live.fingerprint);
            let ended = live.verdict.has_ended.then(|| wanted.digest.clone());
            self.findings.lock().has_news_of_a_run |= ended.is_some() && ended != record.ended;
            record.ended = ended;
        }
        self.note_health(wanted, live, record).await;
    }

    /// An object's own health and message, unless it is too early to go by them.
    async fn health_after_grace(
        &self,
        wanted: &Wanted,
        verdict: &crate::health::Verdict,
    ) -> (Health, String) {
        let mut health = verdict.health;
        let mut message = verdict.message.clone();
        if let Some(left) = verdict
            .unanswered_since
            .and_then(|created| left_of(GRACE_PERIOD, created))
            && self.cluster.has_conditions(&wanted.key.kind).await
        {
            health = Health::Progressing;
            message = "its operator has not answered yet".into();
            self.due(Instant::now() + left);
        }
        if let Some(left) = verdict
            .settling_since
            .and_then(|changed| left_of(SETTLING, changed))
        {
            health = Health::Progressing;
            message = "Traefik is loading it".into();
            self.due(Instant::now() + left);
        }
        // A gateway may read a new route before the Service's EndpointSlice is made. That must fail no Promotion.
        if let Some(left) = verdict
            .unresolved_since
            .and_then(|written| left_of(GRACE_PERIOD, written))
        {
            health = Health::Progressing;
            self.due(Instant::now() + left);
        }
        (health, message)
    }

    /// The health, reason and message of a workload that only seems healthy: its pods keep crashing, or its runs fail.
    /// The pods are looked at once for each change of their Deployment's status.
    async fn look_behind(
        &self,
        wanted: &Wanted,
        live: &Live,
        record: &mut ResourceRecord,
        health: Health,
    ) -> Option<(Health, String, String)> {
        // A process's failed run says nothing of the version, which its other processes serve.
        if let Some(run) = live.verdict.last_run
            && record.process.is_none()
        {
            let had_failed = record
                .cause
                .as_ref()
                .is_some_and(|cause| cause.reason == Reason::RunFailed);
            let has_failed = match run {
                LastRun::UnderWay => had_failed,
                // Kubernetes may note a run's end before its success.
                LastRun::Failed(since) => match left_of(SETTLING, since) {
                    Some(left) => {
                        self.due(Instant::now() + left);
                        had_failed
                    }
                    None => true,
                },
            };
            return has_failed.then(|| {
                (
                    Health::Degraded,
                    Reason::RunFailed.to_string(),
                    "its last run failed; see its log".into(),
                )
            });
        }

        self.look_at_pods(wanted, live, record, health).await
    }

    /// Enters the digests and the restarts of a Deployment's pods, and gives its health if they keep crashing.
    async fn look_at_pods(
        &self,
        wanted: &Wanted,
        live: &Live,
        record: &mut ResourceRecord,
        health: Health,
    ) -> Option<(Health, String, String)> {
        let known = record.digests.take();
        let selector = running_pods::selector(wanted)?;
        if !matches!(health, Health::Healthy | Health::Degraded) {
            return None;
        }
        let is_same = record.health_status == Some(Health::Healthy)
            && (record.status.is_none() || record.status == live.status);
        if known.is_some() && is_same && health == Health::Healthy {
            record.digests = known;
            return None;
        }
        let found = match self
            .cluster
            .running_pods(&wanted.key.name.namespace, &selector)
            .await
        {
            Ok(found) => found,
            Err(problem) => {
                self.findings.lock().unhealthy.push(problem);
                return None;
            }
        };
        record.restarts = found.restarts;
        if health == Health::Degraded {
            return None;
        }
        record.digests = Some(found.digests);
        let relapse = found.relapse?;
        self.due(Instant::now() + relapse.left);
        Some(if relapse.is_repeated {
            (
                Health::Degraded,
                Reason::CrashLoopBackOff.to_string(),
                relapse.message,
            )
        } else {
            (Health::Progressing, String::new(), relapse.message)
        })
    }

    /// Enters the health of an object that exists, with the cause if it is not healthy.
    async fn note_health(&self, wanted: &Wanted, live: &Live, record: &mut ResourceRecord) {
        let verdict = &live.verdict;
        record.process = render::processes::name_of(&wanted.body).map(String::from);
        if let Err(problem) = self.note_runs(wanted, live, record).await {
            self.findings.lock().unhealthy.push(problem);
        }
        let mut reason = verdict.reason.clone();
        let (mut health, mut message) = self.health_after_grace(wanted, verdict).await;
        if let Some(owner) = &verdict.pods {
            let pods = self.cluster.pods(&wanted.key.name.namespace);
            let trouble = pods.trouble_of(&self.cluster, self.read, owner).await;
            // A Job's pod fails before the Job does, and may be that of the run before.
            if let Some(trouble) =
                trouble.filter(|trouble| trouble.reason != Reason::HookFailed || verdict.has_ended)
            {
                // A program that is slow to start fails its probe too, until the rollout's deadline.
                health = if trouble.reason == Reason::ProbeFailing {
                    health
                } else {
                    Health::Degraded
                };
                reason = trouble.reason;
                message = trouble.message;
            }
            self.due(Instant::now() + pods::RECHECK_INTERVAL);
            self.findings.lock().pods.push(pods);
        }
        if let Some((seen, why, said)) = self.look_behind(wanted, live, record, health).await {
            (health, reason, message) = (seen, why, said);
        }
        observe(record, Some(live), health);
        let cited = if reason.is_empty() {
            message
        } else {
            format!("{reason}: {message}")
        };
        let problem = match health {
            Health::Healthy | Health::Suspended => return,
            Health::Degraded if verdict.has_ended && wanted.asks(labels::ONCE) => {
                Problem::stalled(Reason::HookFailed, cited)
            }
            Health::Degraded
                if !reason.is_empty() && reason.chars().all(|c| c.is_ascii_alphabetic()) =>
            {
                Problem::waiting(reason, cited)
            }
            Health::Degraded => Problem::waiting(Reason::ResourceHealthDegraded, cited),
            Health::Progressing | Health::Unknown => {
                Problem::progressing(Reason::ResourceHealthProgressing, cited)
            }
        };
        record.cause = Some(Cause {
            reason: problem.reason.clone(),
            message: problem.message.clone(),
        });
        self.findings
            .lock()
            .unhealthy
            .push(problem.within(&wanted.key));
    }
}

/// How long a route's backend, or an operator's first answer, is waited for. A kind may well have conditions and no
/// operator.
const GRACE_PERIOD: Duration = Duration::from_secs(30);
/// Traefik accepts a route before it serves it, by default up to two seconds before. Times are cut to the second.
const SETTLING: Duration = Duration::from_secs(4);

fn left_of(whole: Duration, since: Timestamp) -> Option<Duration> {
    whole.checked_sub(
        Timestamp::now()
            .duration_since(since)
            .try_into()
            .unwrap_or_default(),
    )
}

fn observe(record: &mut ResourceRecord, live: Option<&Live>, health: Health) {
    let status = live.and_then(|live| live.status.clone());
    // A status that was left out to make the whole fit is no change.
    let changed = record.status.is_some() && record.status != status;
    if changed || record.health_status != Some(health) || record.last_observed_time.is_none() {
        record.last_observed_time = Some(now());
    }
    record.status = status;
    record.health_status = Some(health);
    record.cause = None;
}

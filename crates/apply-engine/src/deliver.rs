//! Applies what is wanted wave by wave, and enters each object's outcome in the inventory.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use api_types::{Cause, Health, Problem, Reason, ResourceRecord, now};
use futures::future::join_all;
use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use crate::{
    Live, ObjectKey, ProjectNamespace,
    apply::Applied,
    decide::Records,
    kinds,
    pass::Pass,
    pods,
    wanted::{Wanted, Wants},
    wave::Wave,
};

impl Pass<'_> {
    /// Applies what is wanted, wave by wave. Says whether all of it is on the plane.
    pub async fn deliver(
        &self,
        wants: &Wants,
        namespaces: &[ProjectNamespace],
        keep_namespaces: bool,
        records: &mut Records,
        fresh: &BTreeSet<ObjectKey>,
    ) -> bool {
        let mut failures = wants.problems.clone();
        let mut blocked = BTreeSet::new();
        // For each route whose policy is not in place: whether it would be open to all.
        let mut unguarded = BTreeMap::new();
        let note_policy = |policy: &Wanted, exposed: bool, unguarded: &mut BTreeMap<ObjectKey, bool>| {
            for route in policy.targets().filter(|target| Wave::of(&target.kind) == Wave::Route) {
                *unguarded.entry(route).or_default() |=
                    exposed && [kinds::SECURITY_POLICY, kinds::AUTH_POLICY].contains(&policy.key.kind);
            }
        };
        wants.unserved.iter().for_each(|policy| note_policy(policy, true, &mut unguarded));
        for wave in Wave::ALL {
            if wave == Wave::Configuration {
                let used =
                    wants.objects.iter().map(|wanted| &*wanted.key.name.namespace).filter(|name| !name.is_empty());
                let kept = namespaces.iter().filter(|_| keep_namespaces).map(|own| own.namespace.as_str());
                for name in used.chain(kept).collect::<BTreeSet<_>>() {
                    // One that is listed, and was refused, is not made behind the list's back.
                    let listed =
                        wants.objects.iter().any(|w| w.key.kind == kinds::NAMESPACE && *w.key.name.name == *name);
                    let missing = listed
                        && records.get(&ObjectKey::new(kinds::NAMESPACE, "", name)).is_some_and(|record| record.absent);
                    let ensured = if missing { Ok(()) } else { self.ensure_namespace(name, namespaces).await };
                    if missing || ensured.is_err() {
                        blocked.insert(name);
                        failures.extend(ensured.err());
                    }
                }
            }
            let batch: Vec<&Wanted> =
                wants.objects.iter().filter(|wanted| Wave::of(&wanted.key.kind) == wave).collect();
            let outcomes = join_all(batch.iter().map(|wanted| async {
                let record = records.get(&wanted.key);
                match unguarded.get(&wanted.key) {
                    _ if blocked.contains(&*wanted.key.name.namespace) => None,
                    Some(exposed) => Some(self.withhold(wanted, record, *exposed).await),
                    None => Some(self.apply(wanted, record, &wants.objects).await),
                }
            }))
            .await;
            for (wanted, applied) in batch.into_iter().zip(outcomes) {
                let applied = applied.unwrap_or(Applied { refused: true, unknown: true, ..Default::default() });
                if applied.problem.is_some() {
                    note_policy(
                        wanted,
                        applied.refused || (applied.live.is_none() && !applied.unknown),
                        &mut unguarded,
                    );
                }
                if let Some(record) = records.get_mut(&wanted.key).filter(|_| !wanted.shared) {
                    record.absent =
                        record.uid.is_none() && applied.refused && (record.absent || fresh.contains(&wanted.key));
                    self.enter(wanted, &applied, record).await;
                }
                failures.extend(applied.problem);
            }
        }
        let complete = failures.is_empty();
        self.findings.lock().failures.extend(failures);
        complete
    }

    /// Brings an object's record up to date, and notes why the object is not healthy.
    async fn enter(&self, wanted: &Wanted, applied: &Applied, record: &mut ResourceRecord) {
        if applied.unknown {
            return;
        }
        if applied.done {
            let failure = Problem::waiting(
                Reason::ResourceHealthDegraded,
                "it failed, and has been removed; change it to run it again",
            );
            let has_failed = record.health_status == Some(Health::Degraded);
            return self.findings.lock().unhealthy.extend(has_failed.then(|| failure.within(&wanted.key)));
        }
        let Some(live) = &applied.live else {
            record.uid = None;
            record.fingerprint = None;
            return observe(record, None, Health::Unknown);
        };
        record.uid = Some(live.uid.clone());
        if applied.settled {
            record.fingerprint.clone_from(&live.fingerprint);
            let ended = live.verdict.has_ended.then(|| wanted.digest.clone());
            self.findings.lock().has_news_of_an_end |= ended.is_some() && ended != record.ended;
            record.ended = ended;
        }
        let verdict = &live.verdict;
        let mut health = verdict.health;
        let mut reason = verdict.reason.clone();
        let mut message = verdict.message.clone();
        if let Some(left) = verdict.unanswered_since.and_then(|created| left_of(PATIENCE, created))
            && self.cluster.has_conditions(&wanted.key.kind).await
        {
            health = Health::Progressing;
            message = "its operator has not answered yet".into();
            self.due(Instant::now() + left);
        }
        if let Some(left) = verdict.settling_since.and_then(|changed| left_of(SETTLING, changed)) {
            health = Health::Progressing;
            message = "Traefik is loading it".into();
            self.due(Instant::now() + left);
        }
        if let Some(owner) = &verdict.pods {
            let pods = self.cluster.pods(&wanted.key.name.namespace);
            if let Some(trouble) = pods.trouble_of(&self.cluster, self.read, owner).await {
                // A program that is slow to start fails its probe too, until the rollout's deadline.
                health = if trouble.reason == Reason::ProbeFailing { health } else { Health::Degraded };
                reason = trouble.reason;
                message = trouble.message;
            }
            self.due(Instant::now() + pods::PATIENCE);
            self.findings.lock().pods.push(pods);
        }
        observe(record, Some(live), health);
        let cited = if reason.is_empty() { message } else { format!("{reason}: {message}") };
        let problem = match health {
            Health::Healthy | Health::Suspended => return,
            Health::Degraded if !reason.is_empty() && reason.chars().all(|c| c.is_ascii_alphabetic()) => {
                Problem::waiting(reason, cited)
            }
            Health::Degraded => Problem::waiting(Reason::ResourceHealthDegraded, cited),
            Health::Progressing | Health::Unknown => Problem::progressing(Reason::ResourceHealthProgressing, cited),
        };
        record.cause = Some(Cause { reason: problem.reason.clone(), message: problem.message.clone() });
        self.findings.lock().unhealthy.push(problem.within(&wanted.key));
    }
}

/// How long an operator's first answer is waited for. A kind may well have conditions and no operator.
const PATIENCE: Duration = Duration::from_secs(30);
/// Traefik accepts a route before it serves it, by default up to two seconds before. Times are cut to the second.
const SETTLING: Duration = Duration::from_secs(4);

fn left_of(whole: Duration, since: Timestamp) -> Option<Duration> {
    whole.checked_sub(Timestamp::now().duration_since(since).try_into().unwrap_or_default())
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

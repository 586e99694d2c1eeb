//! One owner's reconcile on one plane: the stages in order, and what each object's outcome means for the inventory.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use api_types::{Health, Problem, ResourceRecord, labels, now};
use controller_kit::Reader;
use futures::future::join_all;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    Home, Live, ObjectKey, PROGRESSING, Site,
    apply::{Applied, Fight},
    causes::PROBE_FAILING,
    key::Stage,
    kinds,
    plan::{Owner, Records},
    pods::{self, PodWatch},
    wanted::{Wanted, Wants},
};

/// What is remembered of an owner between reconciles. Losing it costs nothing but a little haste.
#[derive(Default)]
pub struct Memory {
    pub fights: HashMap<ObjectKey, Fight>,
    /// When each object that is not wanted any more was first seen so.
    pub stale_since: HashMap<ObjectKey, Instant>,
}

#[derive(Default)]
pub struct Findings {
    /// Why the plane does not hold what is wanted.
    pub failures: Vec<Problem>,
    /// Why what it holds is not healthy, or not tidy.
    pub ailments: Vec<Problem>,
    /// What was put right, as events' messages.
    pub repairs: Vec<String>,
    /// The claims that somebody else deleted, and those that we did.
    pub losses: Vec<String>,
    pub deleted_claims: Vec<String>,
    /// Whether a record now says that something ran to its end.
    pub has_news_of_an_end: bool,
    pub pods: Vec<Arc<PodWatch>>,
    /// When something that was put off is due.
    pub due: Option<Instant>,
}

pub struct Pass<'a> {
    pub site: Arc<Site>,
    pub read: &'a Reader,
    pub owner: Owner<'a>,
    pub uid: &'a str,
    pub suspended: bool,
    /// Apply even what seems to be in order.
    pub full: bool,
    pub memory: &'a Mutex<Memory>,
    pub findings: &'a Mutex<Findings>,
}

impl Pass<'_> {
    pub(crate) fn may_write(&self, key: &ObjectKey) -> Result<(), Problem> {
        match self.suspended {
            true => Err(Problem::waiting(
                "WritesSuspended",
                format!("{key} is left as it is; remove the annotation {}", labels::SUSPEND),
            )),
            false => Ok(()),
        }
    }

    pub(crate) fn due(&self, at: Instant) {
        let mut findings = self.findings.lock();
        findings.due = Some(findings.due.map_or(at, |due| due.min(at)));
    }

    /// Applies what is wanted, stage by stage. Says whether all of it is on the plane.
    pub async fn deliver(
        &self,
        wants: &Wants,
        homes: &[Home],
        keep_homes: bool,
        records: &mut Records,
        fresh: &BTreeSet<ObjectKey>,
    ) -> bool {
        let mut failures = wants.problems.clone();
        let mut blocked = BTreeSet::new();
        // For each route whose policy is not in place: whether it would be open to all.
        let mut unguarded = BTreeMap::new();
        let note_policy = |policy: &Wanted, exposed: bool, unguarded: &mut BTreeMap<ObjectKey, bool>| {
            for route in policy.targets().filter(|target| target.kind.stage() == Stage::Route) {
                *unguarded.entry(route).or_default() |= exposed && policy.key.kind == kinds::SECURITY_POLICY;
            }
        };
        wants.unserved.iter().for_each(|policy| note_policy(policy, true, &mut unguarded));
        for stage in Stage::ALL {
            if stage == Stage::Configuration {
                let used =
                    wants.objects.iter().map(|wanted| &*wanted.key.name.namespace).filter(|name| !name.is_empty());
                let kept = homes.iter().filter(|_| keep_homes).map(|home| home.namespace.as_str());
                for name in used.chain(kept).collect::<BTreeSet<_>>() {
                    // One that is listed, and was refused, is not made behind the list's back.
                    let listed =
                        wants.objects.iter().any(|w| w.key.kind == kinds::NAMESPACE && *w.key.name.name == *name);
                    let missing = listed
                        && records.get(&ObjectKey::new(kinds::NAMESPACE, "", name)).is_some_and(|record| record.absent);
                    let ensured = if missing { Ok(()) } else { self.ensure_namespace(name, homes).await };
                    if missing || ensured.is_err() {
                        blocked.insert(name);
                        failures.extend(ensured.err());
                    }
                }
            }
            let batch: Vec<&Wanted> = wants.objects.iter().filter(|wanted| wanted.key.kind.stage() == stage).collect();
            let outcomes = join_all(batch.iter().map(|wanted| async {
                let record = records.get(&wanted.key);
                match unguarded.get(&wanted.key) {
                    _ if blocked.contains(&*wanted.key.name.namespace) => None,
                    Some(exposed) => Some(self.hold_back(wanted, record, *exposed).await),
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

    /// Brings an object's record up to date, and notes what ails the object.
    async fn enter(&self, wanted: &Wanted, applied: &Applied, record: &mut ResourceRecord) {
        if applied.unknown {
            return;
        }
        if applied.done {
            let failure = Problem::waiting(
                "ResourceHealthDegraded",
                "it failed, and has been removed; change it to run it again",
            );
            let has_failed = record.health_status == Some(Health::Degraded);
            return self.findings.lock().ailments.extend(has_failed.then(|| failure.within(&wanted.key)));
        }
        let Some(live) = &applied.live else {
            (record.uid, record.fingerprint) = (None, None);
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
        let (mut health, mut reason, mut message) = (verdict.health, verdict.reason.clone(), verdict.message.clone());
        if let Some(left) = verdict.unanswered_since.and_then(patience_left)
            && self.site.has_conditions(&wanted.key.kind).await
        {
            (health, message) = (Health::Progressing, "its operator has not answered yet".into());
            self.due(Instant::now() + left);
        }
        if let Some(owner) = &verdict.pods {
            let pods = self.site.pods(&wanted.key.name.namespace);
            if let Some(trouble) = pods.trouble_of(&self.site, self.read, owner).await {
                // A program that is slow to start fails its probe too, until the rollout's deadline.
                health = if trouble.reason == PROBE_FAILING { health } else { Health::Degraded };
                (reason, message) = (trouble.reason, trouble.message);
            }
            self.due(Instant::now() + pods::PATIENCE);
            self.findings.lock().pods.push(pods);
        }
        observe(record, Some(live), health);
        let cited = if reason.is_empty() { message } else { format!("{reason}: {message}") };
        let ailment = match health {
            Health::Healthy | Health::Suspended => return,
            Health::Degraded if !reason.is_empty() && reason.chars().all(|c| c.is_ascii_alphabetic()) => {
                Problem::waiting(reason, cited)
            }
            Health::Degraded => Problem::waiting("ResourceHealthDegraded", cited),
            Health::Progressing | Health::Unknown => Problem::progressing(PROGRESSING, cited),
        };
        self.findings.lock().ailments.push(ailment.within(&wanted.key));
    }
}

/// How much longer an operator's first answer is waited for. A kind may well have conditions and no operator.
fn patience_left(created: Timestamp) -> Option<Duration> {
    const PATIENCE: Duration = Duration::from_secs(30);
    PATIENCE.checked_sub(Timestamp::now().duration_since(created).try_into().unwrap_or_default())
}

fn observe(record: &mut ResourceRecord, live: Option<&Live>, health: Health) {
    let status = live.and_then(|live| live.status.clone());
    // A status that was left out to make the whole fit is no change.
    let changed = record.status.is_some() && record.status != status;
    if changed || record.health_status != Some(health) || record.last_observed_time.is_none() {
        record.last_observed_time = Some(now());
    }
    (record.status, record.health_status) = (status, Some(health));
}

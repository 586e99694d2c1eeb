//! Each replica keeps a Lease that says that it lives, and takes its share of the shards' Leases.
//!
//! No two clocks are compared: a Lease has expired when this replica has seen it unchanged for its whole duration.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use api_types::{Problem, Reason, labels, names};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use k8s_openapi::{
    api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp,
};
use kube::{
    Api,
    api::{DeleteParams, DynamicObject, Patch, Preconditions},
};
use kube_cache::{
    Mirror, Name, Versioned, Writer, version_of,
    watch::{self, Event, Target},
};
use parking_lot::Mutex;
use serde_json::json;
use service_runtime::{Flags, ShardBy};
use tokio::{sync::Notify, time::Instant};

use crate::leases::{OwnWatch, ShardScope, Shards, Term, catch_up::catch_up};

/// On a replica's own Lease: its service.
pub const SERVICE_LABEL: &str = "pavane.dev/service";
/// On every Lease: the replicas that share the same work.
const GROUP_LABEL: &str = "pavane.dev/group";
/// How soon to look again while a shard is changing hands.
const SOON: Duration = Duration::from_millis(50);

/// Whether a Lease is being renewed, by this machine's clock. Good enough for a report, and not for a takeover.
pub fn is_current(lease: &Lease) -> bool {
    let spec = lease.spec.clone().unwrap_or_default();
    spec.renew_time.is_some_and(|at| {
        Timestamp::now().as_second() - at.0.as_second()
            <= spec.lease_duration_seconds.unwrap_or_default().into()
    })
}

struct Seen {
    version: u64,
    holder: String,
    is_member: bool,
    expires: Instant,
}

impl Versioned for Seen {
    fn version(&self) -> u64 {
        self.version
    }
}

impl Seen {
    fn of(lease: DynamicObject) -> Self {
        let spec = &lease.data["spec"];
        Self {
            version: version_of(&lease.metadata),
            holder: spec["holderIdentity"].as_str().unwrap_or_default().into(),
            is_member: labels::get(&lease.metadata.labels, SERVICE_LABEL).is_some(),
            expires: Instant::now()
                + Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or_default()),
        }
    }

    fn is_held(&self) -> bool {
        !self.holder.is_empty() && Instant::now() < self.expires
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Held, but the caches may not yet have what the last holder had.
    CatchingUp,
    Open,
    /// Given up once the reconciles under way have ended.
    Draining,
}

struct Held {
    term: Arc<Term>,
    phase: Phase,
    renewed: Instant,
    /// It keeps its progress from one turn to the next, however long it takes.
    caught_up: Shared<BoxFuture<'static, ()>>,
}

/// How many of `shards` are `me`'s. Those who hold more keep the remainder, so that nothing moves without need.
fn share(shards: usize, holdings: &BTreeMap<String, usize>, me: &str) -> usize {
    let mut ranked = Vec::from_iter(holdings);
    ranked.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let rank = ranked
        .iter()
        .position(|(name, _)| *name == me)
        .unwrap_or_default();
    shards / ranked.len() + usize::from(rank < shards % ranked.len())
}

/// This replica's share of the shards, which it holds by Leases.
pub struct Leases {
    write: Writer,
    api: Api<DynamicObject>,
    namespace: String,
    group: String,
    identity: String,
    duration: Duration,
    count: usize,
    shards: Shards,
    by: ShardBy,
    shard_scope: ShardScope,
    own: Vec<OwnWatch>,
    seen: Arc<Mutex<Mirror<Seen>>>,
    changed: Arc<Notify>,
    held: BTreeMap<usize, Held>,
    announced: Option<Instant>,
}

impl Leases {
    /// Holds nothing yet. `own` are the watches that must be current before a shard opens.
    pub fn new(write: &Writer, flags: &Flags, shards: &Shards, own: Vec<OwnWatch>) -> Self {
        let namespaces = BTreeSet::from_iter(flags.namespaces.iter().map(String::as_str));
        let split = [
            Vec::from_iter(namespaces).join(","),
            flags.selector.clone().unwrap_or_default(),
        ]
        .join(" ");
        let service = write.manager;
        let host =
            || std::env::var("HOSTNAME").unwrap_or_else(|_| format!("{:x}", fastrand::u32(..)));
        Self {
            write: write.clone(),
            api: watch::api(
                &write.client,
                &watch::resource::<Lease>(),
                &flags.lease_namespace,
            ),
            namespace: flags.lease_namespace.clone(),
            group: if split == " " {
                service.into()
            } else {
                format!("{service}-{}", names::digest(&split, 8))
            },
            identity: flags
                .identity
                .clone()
                .unwrap_or_else(|| format!("{}-{}", host(), std::process::id())),
            duration: Duration::from_secs(flags.lease_duration.as_secs()),
            count: if own.is_empty() {
                0
            } else {
                flags.shards.into()
            },
            shards: shards.clone(),
            by: flags.shard_by,
            shard_scope: ShardScope::new(&write.store, shards),
            own,
            seen: Arc::default(),
            changed: Arc::default(),
            held: BTreeMap::new(),
            announced: None,
        }
    }

    /// Takes its share of the shards, also with no watches of its own.
    pub fn contest(&mut self, flags: &Flags) {
        self.count = flags.shards.into();
    }

    /// Makes these watches follow the Leases.
    pub fn with_scope(self, shard_scope: ShardScope) -> Self {
        Self {
            shard_scope,
            ..self
        }
    }

    /// The watch that must have listed before [`Leases::keep`] is called, and what takes its events.
    pub fn watch(&self) -> (Target, impl FnMut(Event<DynamicObject>) + use<>) {
        let target = Target::new(
            &self.write.client,
            watch::resource::<Lease>(),
            &self.namespace,
        )
        .labels(&format!("{GROUP_LABEL}={}", self.group));
        let seen = self.seen.clone();
        let changed = self.changed.clone();
        let holder = |lease: &Option<Arc<Seen>>| lease.as_ref().map(|lease| lease.holder.clone());
        let observe = move |event| {
            // A renewal is no news.
            if seen
                .lock()
                .observe(event, Seen::of)
                .iter()
                .any(|change| holder(&change.old) != holder(&change.new))
            {
                changed.notify_one();
            }
        };
        (target, observe)
    }

    /// The count and the way of dividing are part of the name, since they decide what a shard's number means.
    fn shard_name(&self, shard: usize) -> String {
        let way = if self.by == ShardBy::Organization {
            "-by-organization"
        } else {
            ""
        };
        format!("{}-{}-of-{}{way}", self.group, shard + 1, self.count)
    }

    fn member_name(&self) -> String {
        names::name(&[&self.group, &self.identity])
    }

    fn get(&self, name: &str) -> Option<Arc<Seen>> {
        self.seen
            .lock()
            .get(&Name::new(&self.namespace, name))
            .cloned()
    }

    /// Writes a Lease on condition that it is as it was last seen.
    async fn put(&self, name: &str, holder: &str, service: Option<&str>) -> Result<(), Problem> {
        let version = self.get(name).map_or(1, |seen| seen.version).to_string();
        let marks = labels::of(
            [(GROUP_LABEL, &*self.group)]
                .into_iter()
                .chain(service.map(|service| (SERVICE_LABEL, service))),
        );
        let spec = json!({ "holderIdentity": holder, "leaseDurationSeconds": self.duration.as_secs(), "renewTime": MicroTime(Timestamp::now()) });
        let lease = json!({ "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": { "name": name, "labels": marks, "resourceVersion": version }, "spec": spec });
        let params = self.write.patch_params().force();
        let patch = Patch::Apply(lease);
        let request = tokio::time::timeout(
            self.duration / 3,
            Writer::call(
                format!("write Lease {name}"),
                self.api.patch(name, &params, &patch),
            ),
        );
        let written = request.await.map_err(|_| {
            Problem::retry(
                Reason::RequestFailed,
                format!("can't write Lease {name}: no answer"),
            )
        })??;
        self.seen.lock().record(
            Name::new(&self.namespace, name),
            Arc::new(Seen::of(written)),
        );
        Ok(())
    }

    /// Takes or renews a shard. Gives the time until which we may act on it.
    async fn claim(&self, shard: usize) -> Option<Instant> {
        let until = Instant::now() + self.duration * 2 / 3;
        self.put(&self.shard_name(shard), &self.identity, None)
            .await
            .inspect_err(|problem| tracing::debug!(%problem))
            .ok()
            .map(|()| until)
    }

    /// Claims, renews and gives up Leases, for as long as it is polled.
    pub async fn run(&mut self) {
        loop {
            self.announce().await;
            self.renew().await;
            self.balance().await;
            self.shard_scope.claim(self.held.keys().copied().collect());
            self.open().await;
            let is_moving = self.held.values().any(|held| held.phase != Phase::Open);
            let _ = tokio::time::timeout(
                if is_moving { SOON } else { self.duration / 10 },
                self.changed.notified(),
            )
            .await;
        }
    }

    async fn announce(&mut self) {
        if self
            .announced
            .is_none_or(|at| at.elapsed() > self.duration / 5)
        {
            self.announced = Some(Instant::now());
            if let Err(problem) = self
                .put(
                    &self.member_name(),
                    &self.identity,
                    Some(self.write.manager),
                )
                .await
            {
                tracing::warn!(%problem);
            }
        }
        let dead = self
            .seen
            .lock()
            .iter()
            .find(|(_, seen)| seen.is_member && !seen.is_held())
            .map(|(name, seen)| (name.clone(), seen.version));
        if let Some((name, version)) = dead {
            let params = DeleteParams::default().preconditions(Preconditions {
                resource_version: Some(version.to_string()),
                uid: None,
            });
            let _ = tokio::time::timeout(self.duration / 10, self.api.delete(&name.name, &params))
                .await;
        }
    }

    async fn renew(&mut self) {
        let is_ours = |shard: usize| {
            self.get(&self.shard_name(shard))
                .is_some_and(|seen| seen.holder == self.identity)
        };
        let due = self
            .held
            .iter()
            .filter(|(shard, held)| held.renewed.elapsed() > self.duration / 5 && is_ours(**shard));
        let renewals = futures::future::join_all(
            due.map(async |(shard, _)| (*shard, self.claim(*shard).await)),
        )
        .await;
        let taken: Vec<usize> = self
            .held
            .keys()
            .copied()
            .filter(|shard| !is_ours(*shard))
            .collect();
        for (shard, until) in renewals {
            if let Some((held, until)) = self
                .held
                .get_mut(&shard)
                .zip(until)
                .filter(|(held, _)| held.term.lasts())
            {
                held.term.end_at(until);
                held.renewed = Instant::now();
            }
        }
        for (shard, held) in self.held.extract_if(.., |shard, held| {
            !held.term.lasts() || taken.contains(shard)
        }) {
            tracing::warn!(
                shard,
                "lost a shard, as its Lease could not be renewed in time"
            );
            held.term.end_at(Instant::now());
            self.shards.set(shard, None);
        }
    }

    async fn balance(&mut self) {
        let leases: Vec<Option<Arc<Seen>>> = (0..self.count)
            .map(|shard| {
                self.get(&self.shard_name(shard))
                    .filter(|seen| seen.is_held())
            })
            .collect();
        let names: Vec<String> = (0..self.count)
            .map(|shard| self.shard_name(shard))
            .collect();
        let mut holdings = BTreeMap::from([(self.identity.clone(), 0)]);
        let mut outdated = false;
        for (name, seen) in self.seen.lock().iter().filter(|(_, seen)| seen.is_held()) {
            if seen.is_member {
                holdings.insert(seen.holder.clone(), 0);
            }
            // While a replica with another count holds anything, an object could have two masters.
            outdated |= !seen.is_member
                && seen.holder != self.identity
                && names.iter().all(|ours| **ours != *name.name);
        }
        for seen in leases.iter().flatten() {
            if let Some(count) = holdings.get_mut(&seen.holder) {
                *count += 1;
            }
        }
        let share = share(self.count, &holdings, &self.identity);
        let mut staying: Vec<usize> = self.held.keys().copied().collect();
        staying.retain(|shard| self.held[shard].phase != Phase::Draining);
        for shard in staying.iter().skip(share) {
            self.shards.set(*shard, None);
            self.held
                .entry(*shard)
                .and_modify(|held| held.phase = Phase::Draining);
        }
        let is_drained =
            |held: &Held| held.phase == Phase::Draining && Arc::strong_count(&held.term) == 1;
        let drained = self.held.extract_if(.., |_, held| is_drained(held));
        let drained: Vec<usize> = drained.map(|(shard, _)| shard).collect();
        for shard in &drained {
            let _ = self.put(&names[*shard], "", None).await;
        }
        // A Lease in our name that we do not hold is from before a restart, or from a term that ran out.
        let is_free = |shard: &usize| {
            !self.held.contains_key(shard)
                && !drained.contains(shard)
                && leases[*shard]
                    .as_ref()
                    .is_none_or(|seen| seen.holder == self.identity)
        };
        let mut free: Vec<usize> = if outdated {
            Vec::new()
        } else {
            (0..self.count).filter(is_free).collect()
        };
        free.sort_by_key(|shard| leases[*shard].is_none());
        free.truncate(share.saturating_sub(staying.len()));
        self.claim_all(free).await;
    }

    async fn claim_all(&mut self, shards: Vec<usize>) {
        // It begins when it is first awaited, which is after all these claims.
        let shard_scope = self.shard_scope.clone();
        let own = catch_up(self.write.store.clone(), self.own.clone());
        let caught_up = async move { shard_scope.await_complete().then(|()| own).await }
            .boxed()
            .shared();
        for shard in shards {
            if let Some(until) = self.claim(shard).await {
                self.held.insert(
                    shard,
                    Held {
                        term: Term::new(until),
                        phase: Phase::CatchingUp,
                        renewed: Instant::now(),
                        caught_up: caught_up.clone(),
                    },
                );
            }
        }
    }

    /// Starts work on new shards, once no cache can be older than what the last holder acted on.
    async fn open(&mut self) {
        let new = self
            .held
            .values()
            .filter(|held| held.phase == Phase::CatchingUp)
            .map(|held| held.caught_up.clone());
        let _ = tokio::time::timeout(self.duration / 10, futures::future::join_all(new)).await;
        let is_due =
            |held: &Held| held.phase == Phase::CatchingUp && held.caught_up.peek().is_some();
        for (shard, held) in self.held.iter_mut().filter(|(_, held)| is_due(held)) {
            tracing::info!(shard, of = self.count, "took a shard");
            held.phase = Phase::Open;
            self.shards.set(*shard, Some(held.term.clone()));
        }
    }

    /// Hands everything over at once.
    pub async fn resign(mut self) {
        let held = std::mem::take(&mut self.held);
        for held in held.values() {
            held.term.end_at(Instant::now());
        }
        let _ = tokio::time::timeout(
            self.duration / 3,
            self.api.delete(&self.member_name(), &Default::default()),
        )
        .await;
        let ours = held
            .keys()
            .map(|shard| self.shard_name(*shard))
            .filter(|name| {
                self.get(name)
                    .is_some_and(|seen| seen.holder == self.identity)
            });
        futures::future::join_all(ours.map(async |name| self.put(&name, "", None).await)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(shards: usize, holdings: &[(&str, usize)]) -> Vec<usize> {
        let all = holdings
            .iter()
            .map(|(name, count)| (name.to_string(), *count))
            .collect();
        holdings
            .iter()
            .map(|(name, _)| share(shards, &all, name))
            .collect()
    }

    #[test]
    fn shards_are_shared_evenly_and_a_newcomer_does_not_unseat_a_leader() {
        assert_eq!(shares(6, &[("a", 6), ("b", 0), ("c", 0)]), [2, 2, 2]);
        assert_eq!(shares(5, &[("a", 0), ("b", 5)]), [2, 3]);
        assert_eq!(shares(1, &[("a", 0), ("b", 1)]), [0, 1]);
        assert_eq!(shares(1, &[("a", 0), ("b", 0)]), [1, 0]);
    }
}

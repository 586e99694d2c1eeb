//! Removes what an owner applied and does not want any more.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use api_types::{Problem, Reason, ResourceRecord, labels};
use controller_runtime::Topic;
use futures::future::join_all;
use kube::api::{DeleteParams, Preconditions};
use tokio::time::Instant;

use crate::{
    Cluster, Live, ObjectKey, Peers,
    apply::ATTEMPTS,
    decide::{self, Disposal, Records},
    kinds,
    pass::Pass,
    phase::Phase,
    requests::Failure,
    wanted::Wanted,
};

/// How long a dropped object is left for another owner to ask for, as when one `kubectl apply` changes both.
const GRACE: Duration = Duration::from_secs(1);

/// What a prune must leave alone.
pub struct Pruning<'a> {
    pub wanted: &'a [Wanted],
    pub frozen: &'a [String],
    /// The UIDs of what is wanted elsewhere. Two planes may be one cluster.
    pub spared: &'a BTreeSet<String>,
    /// Whether to wait for a moment in case another owner wants an object.
    pub graceful: bool,
    /// Whether the owner lives on, on another plane.
    pub is_moving: bool,
}

impl Pruning<'_> {
    /// Whether an object is a hook that runs, of an owner that stays.
    fn lets_end(&self, live: &Live) -> bool {
        live.is_hook && live.has_a_running_pod() && !self.wanted.is_empty()
    }
}

impl Cluster {
    /// Deletes an object that [`crate::Engine::look`] showed.
    pub async fn remove(&self, key: &ObjectKey, live: &Live) -> Result<(), Problem> {
        self.delete(key, live)
            .await
            .map(drop)
            .map_err(|failure| failure.problem(Reason::DeleteFailed, key))
    }
    /// Deletes the object that was seen, as it was seen. Says whether it is gone already.
    pub(crate) async fn delete(&self, key: &ObjectKey, live: &Live) -> Result<bool, Failure> {
        let seen = Preconditions {
            uid: Some(live.uid.clone()),
            resource_version: Some(live.version.to_string()),
        };
        match self
            .call(self.api(key, None)?.delete(
                &key.name.name,
                &DeleteParams::background().preconditions(seen),
            ))
            .await
        {
            Ok(answer) => Ok(answer
                .left()
                .is_none_or(|object| object.metadata.deletion_timestamp.is_none())),
            Err(failure) if failure.is(404) => Ok(true),
            Err(failure) => Err(failure),
        }
    }
}

fn in_progress(key: &ObjectKey, what: &str) -> Problem {
    Problem::progressing(Reason::PruneInProgress, format!("{key} {what}"))
}

impl Pass<'_> {
    /// The objects that carry the owner's labels. Fails if the plane's answers can't be trusted to be complete.
    async fn labelled(&self, records: &Records) -> Result<Vec<ObjectKey>, Problem> {
        let holders: Vec<Topic> = [Topic::of(&self.owner.name)]
            .into_iter()
            .chain(self.owner.claim)
            .collect();
        for holder in &holders {
            self.read.follow(self.cluster.topics.held_by(*holder));
        }
        for key in records.keys() {
            self.cluster.watch(&key.kind, false);
        }
        self.cluster.namespaces().await?;
        let mut found = Vec::new();
        for watch in self.cluster.searched() {
            match watch.progress.listed().await {
                Ok(()) => found.extend(holders.iter().flat_map(|holder| watch.held_by(*holder))),
                Err(failure) if failure.general => {
                    return Err(self.cluster.unreachable(failure.cause));
                }
                // What the inventory has of this kind is looked up one by one.
                Err(_) => {}
            }
        }
        Ok(found)
    }

    /// Deletes what is stale, in the reverse order of applying. A record goes only once its object is seen gone.
    pub async fn prune(&self, pruning: Pruning<'_>, records: &mut Records) -> Result<(), Problem> {
        let mut stale = decide::stale(pruning.wanted, records, self.labelled(records).await?);
        stale.retain(|key| {
            pruning
                .frozen
                .iter()
                .all(|namespace| **namespace != *key.name.namespace)
        });
        let mut problems = Vec::new();
        let mut routes_left = false;
        for phase in Phase::ALL.into_iter().rev() {
            // A route is never left without its policy, nor an object without its namespace or CRD.
            let must_wait = |key: &ObjectKey| {
                (routes_left
                    && (key.kind.kind.ends_with("Policy") || key.kind == kinds::MIDDLEWARE))
                    || (phase == Phase::Foundation && !problems.is_empty())
            };
            let batch: Vec<&ObjectKey> = stale
                .iter()
                .filter(|key| Phase::of(&key.kind) == phase && !must_wait(key))
                .collect();
            let outcomes = join_all(
                batch
                    .iter()
                    .map(|key| self.dispose_of(key, records.get(key), Some(&pruning), false)),
            )
            .await;
            for (key, (live, outcome)) in batch.into_iter().zip(outcomes) {
                let Err(problem) = outcome else {
                    records.remove(key);
                    continue;
                };
                if let Some((live, resource)) =
                    live.zip(self.cluster.discovery().resource(&key.kind, None))
                {
                    let found = || {
                        key.record(
                            live.id.as_deref().unwrap_or(&key.name.name),
                            &resource.version,
                        )
                    };
                    records.entry(key.clone()).or_insert_with(found).uid = Some(live.uid.clone());
                }
                routes_left |= phase == Phase::Route;
                problems.push(problem);
            }
        }
        if problems.is_empty() {
            self.memory.lock().stale_since.clear();
        }
        Problem::join(problems)
    }

    /// Removes one object. `Ok` once it is gone, or turns out not to be ours. If `urgent`, nothing spares it.
    pub(crate) async fn dispose(
        &self,
        key: &ObjectKey,
        record: Option<&ResourceRecord>,
        urgent: bool,
    ) -> Result<(), Problem> {
        self.dispose_of(key, record, None, urgent).await.1
    }

    async fn dispose_of(
        &self,
        key: &ObjectKey,
        record: Option<&ResourceRecord>,
        pruning: Option<&Pruning<'_>>,
        urgent: bool,
    ) -> (Option<Arc<Live>>, Result<(), Problem>) {
        self.read.follow(self.cluster.topics.object(key));
        let waiting = |what: String| Err(in_progress(key, &what));
        let watch = self.cluster.watch(&key.kind, false);
        let mut live = watch.and_then(|watch| watch.get(&key.name));
        for attempt in 0..ATTEMPTS {
            // Missing from a watch is not gone: it may have lost its labels, or the list may have failed.
            if live.is_none() || attempt > 0 {
                live = match self.fetch_stale(key, record).await {
                    Ok(live) => live,
                    Err(problem) => return (None, Err(problem)),
                };
            }
            let Some(found) = live
                .as_deref()
                .filter(|live| pruning.is_none_or(|pruning| !pruning.spared.contains(&live.uid)))
            else {
                return (None, Ok(()));
            };
            let exposed = urgent.then(|| Live {
                keep: false,
                ..found.clone()
            });
            let outcome = match self
                .owner
                .disposal(key, exposed.as_ref().or(Some(found)), record)
            {
                Disposal::Forget => Ok(()),
                Disposal::Wait => waiting("is being deleted".into()),
                Disposal::HandOver(heir) if !urgent => {
                    waiting(format!("is waiting to be taken over by {heir}"))
                }
                _ if pruning.is_some_and(|pruning| pruning.lets_end(found)) => {
                    waiting("runs to its end first".into())
                }
                _ if pruning.is_some_and(|pruning| pruning.graceful) && self.in_grace(key) => {
                    waiting("is about to be deleted".into())
                }
                _ if let Err(problem) = self.may_write(key) => Err(problem),
                _ if let Err(problem) = self.may_destroy(key, pruning).await => Err(problem),
                _ => match self
                    .cluster
                    .delete(key, found)
                    .await
                    .inspect(|_| self.note_deletion(key))
                {
                    Ok(true) => Ok(()),
                    Ok(false) => waiting("is being deleted".into()),
                    Err(failure) if failure.is(409) => continue,
                    Err(failure) => {
                        Err(failure.problem(Reason::DeleteFailed, format!("can't delete {key}")))
                    }
                },
            };
            return (live, outcome);
        }
        let message = format!("{key} keeps changing while it is deleted");
        (live, Err(Problem::retry(Reason::DeleteFailed, message)))
    }

    /// `None` for an object that is gone, that we were never allowed to make, or whose kind is gone.
    async fn fetch_stale(
        &self,
        key: &ObjectKey,
        record: Option<&ResourceRecord>,
    ) -> Result<Option<Arc<Live>>, Problem> {
        match self.cluster.fetch(key).await {
            Ok(live) => Ok(live),
            Err(failure) if failure.is(403) && record.is_some_and(|record| record.absent) => {
                Ok(None)
            }
            Err(_) if self.cluster.lacks(&key.kind).await => Ok(None),
            Err(failure) => Err(failure.problem(Reason::DeleteFailed, key)),
        }
    }

    /// Data goes only when its own owner drops it, and never as the side effect of something else.
    async fn may_destroy(
        &self,
        key: &ObjectKey,
        pruning: Option<&Pruning<'_>>,
    ) -> Result<(), Problem> {
        let is_namesake =
            |wanted: &Wanted| wanted.key.kind == key.kind && wanted.key.name.name == key.name.name;
        if key.kind == kinds::CLAIM
            && pruning
                .is_some_and(|pruning| pruning.is_moving || pruning.wanted.iter().any(is_namesake))
        {
            let message = format!(
                "{key} stays on {}, since its data did not move with it; copy that, then delete the claim there, or \
                 annotate it there with {}: disabled",
                self.cluster.plane,
                labels::PRUNE
            );
            return Err(Problem::waiting(Reason::ClaimLeftBehind, message));
        }
        self.check_empty(key, self.owner.peers.is_some_and(Peers::is_swept_away))
            .await
    }

    fn note_deletion(&self, key: &ObjectKey) {
        if key.kind == kinds::CLAIM {
            self.findings.lock().deleted_claims.push(key.to_string());
        }
    }

    fn in_grace(&self, key: &ObjectKey) -> bool {
        let until = *self
            .memory
            .lock()
            .stale_since
            .entry(key.clone())
            .or_insert_with(Instant::now)
            + GRACE;
        let early = Instant::now() < until;
        if early {
            self.due(until);
        }
        early
    }

    /// Deletes a shared object, which only the project that it is for may ask for.
    pub(crate) async fn discard(&self, key: &ObjectKey) -> Result<(), Problem> {
        self.read.follow(self.cluster.topics.object(key));
        let Some(watch) = self.cluster.watch(&key.kind, true) else {
            return Ok(());
        };
        let live = watch
            .progress
            .listed()
            .await
            .ok()
            .and_then(|()| watch.get(&key.name));
        match live.filter(|live| !live.terminating) {
            Some(live) => self.cluster.remove(key, &live).await,
            None => Ok(()),
        }
    }
}

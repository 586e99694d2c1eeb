//! The watch of one kind on one plane, shared by all owners.

use std::{sync::Arc, time::Duration};

use controller_runtime::{
    Change, Hub, Index, Mirror, Name, Topic, describe,
    watch::{Event, Target},
};
use kube::api::{ApiResource, DynamicObject};
use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use crate::{GroupKind, Live, ObjectKey, Profile};

/// How long each page of a first list is waited for, which is also Kubernetes' limit for a request. After that its
/// kind counts as one that can't be listed.
const PAGE: Duration = Duration::from_secs(60);
/// The same for all its pages. On a large plane they take minutes, and its owners' statuses must stay meanwhile.
const WHOLE_LIST: Duration = Duration::from_secs(600);

/// Why a watch has no list.
#[derive(Clone, Debug, PartialEq)]
pub struct ListFailure {
    pub cause: String,
    /// Whether it is the plane that fails, and not this kind alone.
    pub general: bool,
}

/// Whether a watch has a complete and current list.
#[derive(Clone)]
pub struct Progress {
    state: watch::Sender<Option<Result<(), ListFailure>>>,
    began: Instant,
    /// When its first list began, or last brought an object.
    heard: Arc<Mutex<Instant>>,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            state: watch::Sender::new(None),
            began: Instant::now(),
            heard: Arc::new(Mutex::new(Instant::now())),
        }
    }
}

impl Progress {
    /// Takes note of an event. Says whether the state changed.
    pub fn note(&self, event: &Result<Event<DynamicObject>, kube::Error>) -> bool {
        let new = match event {
            Ok(Event::InitDone) => Ok(()),
            Ok(Event::InitApply(_)) => {
                *self.heard.lock() = Instant::now();
                return false;
            }
            Ok(_) => return false,
            Err(error) => {
                let general = !matches!(error, kube::Error::Api(status) if ![401, 429].contains(&status.code));
                Err(ListFailure {
                    cause: describe(error),
                    general,
                })
            }
        };
        self.state
            .send_if_modified(|state| state.replace(new.clone()) != Some(new))
    }

    fn deadline(&self) -> Instant {
        (*self.heard.lock() + PAGE).min(self.began + WHOLE_LIST)
    }

    /// Waits for the first list, or for its failure.
    pub async fn listed(&self) -> Result<(), ListFailure> {
        let mut state = self.state.subscribe();
        while state.borrow_and_update().is_none() && Instant::now() < self.deadline() {
            let _ = tokio::time::timeout_at(self.deadline(), state.changed()).await;
        }
        self.state.borrow().clone().unwrap_or(Err(ListFailure {
            cause: "no answer in time".into(),
            general: false,
        }))
    }
}

/// Names the things on one plane that an owner can be woken by.
#[derive(Clone, Copy)]
pub struct Topics {
    /// The plane as a whole.
    pub plane: Topic,
}

impl Topics {
    /// Stands for a change of one object.
    pub fn object(self, key: &ObjectKey) -> Topic {
        Topic::of((self.plane, key))
    }

    /// The objects that carry an owner's labels or its claim.
    pub fn held_by(self, holder: Topic) -> Topic {
        Topic::of((self.plane, holder))
    }

    /// Stands for a change of an organization's namespaces.
    pub fn namespaces_of(self, organization: &str) -> Topic {
        Topic::of((self.plane, "namespaces", organization))
    }
}

#[derive(Default)]
struct Seen {
    mirror: Mirror<Live>,
    by_holder: Index,
}

struct Shared {
    kind: GroupKind,
    seen: Mutex<Seen>,
    hub: Hub,
    topics: Topics,
}

/// The watch of one kind on one plane. It ends when it is dropped.
pub struct KindWatch {
    pub resource: ApiResource,
    pub progress: Progress,
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

impl Shared {
    fn announce(&self, seen: &mut Seen, change: Change<Live>) {
        for (live, present) in [(&change.old, false), (&change.new, true)] {
            let Some(live) = live else { continue };
            if let Some(holder) = live.holder.as_ref().map(Topic::of).or(live.claim) {
                seen.by_holder.set(holder, &change.name, present);
                self.hub.notify(self.topics.held_by(holder));
            }
            if let Some(organization) = live.organization.as_ref()
                && live.project_namespace.is_some()
            {
                self.hub.notify(self.topics.namespaces_of(organization));
            }
        }
        self.hub.notify(self.topics.object(&ObjectKey {
            kind: self.kind.clone(),
            name: change.name,
        }));
    }
}

impl KindWatch {
    /// Starts to watch.
    pub fn start(
        profile: &'static Profile,
        kind: GroupKind,
        target: Target,
        hub: Hub,
        topics: Topics,
    ) -> Self {
        let shared = Arc::new(Shared {
            kind,
            seen: Mutex::default(),
            hub,
            topics,
        });
        let progress = Progress::default();
        let resource = target.resource.clone();
        let fed = shared.clone();
        let report = progress.clone();
        let task = target.follow(move |event| {
            let mut seen = fed.seen.lock();
            // Under the lock, so that whoever sees the list complete also sees what it removed.
            let news = report.note(&event);
            for change in event
                .map(|event| {
                    seen.mirror
                        .observe(event, |object| Live::of(profile, &fed.kind, object))
                })
                .unwrap_or_default()
            {
                fed.announce(&mut seen, change);
            }
            if news {
                fed.hub.notify(topics.plane);
            }
        });
        Self {
            resource,
            progress,
            shared,
            _task: AbortOnDropHandle::new(tokio::spawn(task)),
        }
    }

    /// The kind that is watched.
    pub fn kind(&self) -> &GroupKind {
        &self.shared.kind
    }

    /// An object as it was last seen.
    pub fn get(&self, name: &Name) -> Option<Arc<Live>> {
        self.shared.seen.lock().mirror.get(name).cloned()
    }

    /// The objects that carry one owner's labels.
    pub fn held_by(&self, holder: Topic) -> Vec<ObjectKey> {
        let seen = self.shared.seen.lock();
        seen.by_holder
            .members(holder)
            .map(|name| ObjectKey {
                kind: self.kind().clone(),
                name: name.clone(),
            })
            .collect()
    }

    /// The objects that `wanted` picks.
    pub fn filter(&self, wanted: impl Fn(&Live) -> bool) -> Vec<Arc<Live>> {
        self.shared
            .seen
            .lock()
            .mirror
            .iter()
            .map(|(_, live)| live)
            .filter(|live| wanted(live))
            .cloned()
            .collect()
    }

    /// Takes the answer to a write.
    pub fn record(&self, name: &Name, live: Arc<Live>) {
        let mut seen = self.shared.seen.lock();
        if let Some(change) = seen.mirror.record(name.clone(), live) {
            self.shared.announce(&mut seen, change);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a waiter is told of a list that brings an object every fifty seconds, and then perhaps its end.
    async fn outcome(objects: u32, ends: bool) -> Result<(), ListFailure> {
        let progress = Progress::default();
        let report = progress.clone();
        tokio::spawn(async move {
            let object = DynamicObject::new("a", &api_types::Kind::Release.resource());
            for _ in 0..objects {
                tokio::time::sleep(Duration::from_secs(50)).await;
                report.note(&Ok(Event::InitApply(object.clone())));
            }
            if ends {
                report.note(&Ok(Event::InitDone));
            }
        });
        progress.listed().await
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_list_is_waited_for_and_one_that_stalls_or_never_ends_is_not() {
        assert_eq!(outcome(10, true).await, Ok(()));
        for (objects, ends) in [(0, false), (3, false), (1000, true)] {
            assert!(outcome(objects, ends).await.is_err(), "{objects}");
        }
    }
}

//! One plane as one organization's owners see it: its client, its kinds and its watches.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use api_types::{PlaneRef, Problem, Reason};
use controller_runtime::{Hub, Topic, watch::Target};
use dataplane_client::Connection;
use futures::FutureExt;
use kube::Client;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore},
    time::Instant,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    GroupKind, Profile,
    discovery::Discovery,
    kind_watch::{KindWatch, Progress, Topics},
    kinds,
    live::SHARED_BY,
    pods::PodWatch,
    survey::Survey,
};

const REQUESTS_AT_ONCE: usize = 32;
/// A watch of pods lives at least this long, so that rollouts in quick succession don't each list them anew.
const POD_WATCH_LIFE: Duration = Duration::from_secs(10);

/// What a [`Cluster`] shares with its successors.
pub(crate) struct Shared {
    pub profile: &'static Profile,
    pub plane: PlaneRef,
    pub organization: String,
    pub hub: Hub,
    pub topics: Topics,
    pub connection: Arc<Connection>,
    pub spacing: Duration,
}

/// One plane that answers: its client, its kinds and its watches.
pub struct Cluster {
    pub(crate) profile: &'static Profile,
    pub(crate) plane: PlaneRef,
    pub(crate) organization: String,
    pub(crate) topics: Topics,
    pub(crate) hub: Hub,
    pub(crate) client: Arc<Client>,
    connection: Arc<Connection>,
    pub(crate) discovery: tokio::sync::watch::Sender<Option<Result<Arc<Discovery>, Problem>>>,
    pub(crate) rediscover: Arc<Notify>,
    /// The names of the plane's CRDs, each with whether its schema has conditions, once that has been asked.
    pub(crate) definitions: Arc<Mutex<BTreeMap<String, Option<bool>>>>,
    pub(crate) definitions_listed: Progress,
    /// By kind, and by whether they are of shared objects.
    pub(crate) watches: Mutex<HashMap<(GroupKind, bool), Arc<KindWatch>>>,
    /// By kind, and by field selector.
    pub(crate) surveys: Mutex<HashMap<(GroupKind, &'static str), Arc<Survey>>>,
    pods: Mutex<HashMap<String, Weak<PodWatch>>>,
    pub(crate) permits: Semaphore,
    pub(crate) spacing: Duration,
    /// When the last request was, or will be, let through.
    pub(crate) last_turn: Mutex<Instant>,
    pub(crate) silent_until: Mutex<Option<Instant>>,
    tasks: Mutex<Vec<AbortOnDropHandle<()>>>,
}

impl Cluster {
    pub(crate) fn start(shared: &Shared, client: Arc<Client>) -> Arc<Self> {
        let cluster = Arc::new(Self {
            profile: shared.profile,
            plane: shared.plane.clone(),
            organization: shared.organization.clone(),
            topics: shared.topics,
            hub: shared.hub.clone(),
            client,
            connection: shared.connection.clone(),
            discovery: Default::default(),
            rediscover: Arc::default(),
            definitions: Arc::default(),
            definitions_listed: Progress::default(),
            watches: Mutex::default(),
            surveys: Mutex::default(),
            pods: Mutex::default(),
            permits: Semaphore::new(REQUESTS_AT_ONCE),
            spacing: shared.spacing,
            last_turn: Mutex::new(Instant::now()),
            silent_until: Mutex::default(),
            tasks: Mutex::default(),
        });
        let tasks = [
            tokio::spawn(cluster.follow_definitions()),
            tokio::spawn(Self::discover(Arc::downgrade(&cluster))),
        ];
        cluster
            .tasks
            .lock()
            .extend(tasks.map(AbortOnDropHandle::new));
        cluster
    }

    /// Why the broker could not renew the credential, although the last one still works.
    pub fn obstacle(&self) -> Option<Problem> {
        self.connection.obstacle()
    }

    /// What a request or a watch that got no answer is reported as. A lost tunnel says more than its `cause`.
    pub(crate) fn unreachable(&self, cause: impl std::fmt::Display) -> Problem {
        match self
            .obstacle()
            .filter(|obstacle| obstacle.reason == Reason::AgentDisconnected)
        {
            Some(obstacle) => Problem::retry(obstacle.reason, obstacle.message),
            None => Problem::retry(Reason::PlaneUnreachable, format!("{}: {cause}", self.plane)),
        }
    }

    /// The watch of a kind, started if need be. `None` if the kind is not served.
    pub(crate) fn watch(&self, kind: &GroupKind, shared: bool) -> Option<Arc<KindWatch>> {
        let mut watches = self.watches.lock();
        if let Some(watch) = watches.get(&(kind.clone(), shared)) {
            return Some(watch.clone());
        }
        let target = Target::new(&self.client, self.discovery().resource(kind, None)?, "");
        let target = if *kind == kinds::NAMESPACE {
            // Strangers' namespaces matter too: an object may go into one, but not into another tenant's.
            target
        } else if shared {
            target.labels(&format!("{SHARED_BY}={}", self.organization))
        } else {
            target.labels(&self.profile.selector(&self.organization))
        };
        let watch = Arc::new(KindWatch::start(
            self.profile,
            kind.clone(),
            target,
            self.hub.clone(),
            self.topics,
        ));
        Some(
            watches
                .entry((kind.clone(), shared))
                .or_insert(watch)
                .clone(),
        )
    }

    /// The watches of owned objects: those of the profile's kinds, and of any other in use.
    pub(crate) fn searched(&self) -> Vec<Arc<KindWatch>> {
        for kind in self.profile.searched_kinds() {
            self.watch(kind, false);
        }
        self.watches
            .lock()
            .iter()
            .filter(|((_, shared), _)| !shared)
            .map(|(_, watch)| watch.clone())
            .collect()
    }

    pub(crate) fn pods(&self, namespace: &str) -> Arc<PodWatch> {
        let mut pods = self.pods.lock();
        pods.retain(|_, watch| watch.strong_count() > 0);
        pods.get(namespace)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let topic = Topic::of((self.topics.plane, "pods", namespace));
                let watch = Arc::new(PodWatch::start(
                    &self.client,
                    namespace,
                    self.hub.clone(),
                    topic,
                ));
                pods.insert(namespace.into(), Arc::downgrade(&watch));
                let kept = watch.clone();
                tokio::spawn(tokio::time::sleep(POD_WATCH_LIFE).map(|()| drop(kept)));
                watch
            })
    }
}

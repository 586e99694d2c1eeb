//! One plane as one organization's owners see it: its client, its kinds and its watches.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use api_types::{PlaneRef, Problem};
use controller_kit::{
    Backoff, Hub, Reader, Topic, describe,
    metrics::METRICS,
    watch::{self, Event, Target},
};
use dataplane_client::{Broker, Connection};
use futures::FutureExt;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, Client, api::DynamicObject};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore},
    time::{Instant, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    GroupKind, Live, ObjectKey, Profile,
    discovery::Discovery,
    kind_watch::{KindWatch, Progress, Topics},
    kinds,
    live::SHARED_BY,
    pods::PodWatch,
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const REQUESTS_AT_ONCE: usize = 32;
/// After a plane has been found silent, requests fail at once for this long, and their owners say why.
const SILENCE: Duration = Duration::from_secs(5);

/// A watch of pods lives at least this long, so that rollouts in quick succession don't each list them anew.
const POD_WATCH_LIFE: Duration = Duration::from_secs(10);

/// The way to a plane. It outlives the [`Site`] that it leads to, which starts anew when the plane's address changes.
pub(crate) struct Gate {
    profile: &'static Profile,
    plane: PlaneRef,
    organization: String,
    hub: Hub,
    topics: Topics,
    connection: Arc<Connection>,
    spacing: Duration,
    site: Mutex<Option<Arc<Site>>>,
}

impl Gate {
    pub fn new(
        profile: &'static Profile,
        broker: &Broker,
        hub: &Hub,
        plane: &PlaneRef,
        organization: &str,
        spacing: Duration,
    ) -> Self {
        let (topics, notifier) = (Topics(Topic::of((profile.manager, plane, organization))), hub.clone());
        let connection = Arc::new(broker.connect(plane.clone(), move || notifier.notify(topics.0)));
        Self {
            profile,
            plane: plane.clone(),
            organization: organization.into(),
            hub: hub.clone(),
            topics,
            connection,
            spacing,
            site: Mutex::default(),
        }
    }

    pub fn is_connected(&self) -> bool {
        self.connection.ready_client().is_some()
    }

    pub async fn open(&self, read: &Reader) -> Result<Arc<Site>, Problem> {
        read.follow(self.topics.0);
        let client = self.connection.client().await.inspect_err(|_| *self.site.lock() = None)?;
        let site = {
            let mut site = self.site.lock();
            site.take_if(|site| !Arc::ptr_eq(&site.client, &client));
            site.get_or_insert_with(|| Site::start(self, client)).clone()
        };
        site.await_discovery().await?;
        Ok(site)
    }
}

/// How a request to a plane failed.
pub(crate) enum Failure {
    /// The server's answer.
    Refused(Box<kube::core::Status>),
    /// No answer, so a write may or may not have happened.
    Unreachable(Problem),
}

impl Failure {
    pub fn is(&self, code: u16) -> bool {
        matches!(self, Self::Refused(status) if status.code == code)
    }

    pub fn problem(self, reason: &str, about: impl std::fmt::Display) -> Problem {
        match self {
            Self::Refused(status) => Problem::retry(reason, format!("{about}: {}", status.message)),
            Self::Unreachable(problem) => problem,
        }
    }
}

pub struct Site {
    pub(crate) profile: &'static Profile,
    pub(crate) plane: PlaneRef,
    pub(crate) organization: String,
    pub(crate) topics: Topics,
    hub: Hub,
    client: Arc<Client>,
    connection: Arc<Connection>,
    discovery: tokio::sync::watch::Sender<Option<Result<Arc<Discovery>, Problem>>>,
    rediscover: Arc<Notify>,
    /// The names of the plane's CRDs, each with whether its schema has conditions, once that has been asked.
    pub(crate) definitions: Arc<Mutex<BTreeMap<String, Option<bool>>>>,
    pub(crate) definitions_listed: Progress,
    /// By kind, and by whether they are of shared objects.
    watches: Mutex<HashMap<(GroupKind, bool), Arc<KindWatch>>>,
    pods: Mutex<HashMap<String, Weak<PodWatch>>>,
    permits: Semaphore,
    spacing: Duration,
    /// When the last request was, or will be, let through.
    last_turn: Mutex<Instant>,
    silent_until: Mutex<Option<Instant>>,
    tasks: Mutex<Vec<AbortOnDropHandle<()>>>,
}

impl Site {
    fn start(gate: &Gate, client: Arc<Client>) -> Arc<Self> {
        let site = Arc::new(Self {
            profile: gate.profile,
            plane: gate.plane.clone(),
            organization: gate.organization.clone(),
            topics: gate.topics,
            hub: gate.hub.clone(),
            client,
            connection: gate.connection.clone(),
            discovery: Default::default(),
            rediscover: Arc::default(),
            definitions: Arc::default(),
            definitions_listed: Progress::default(),
            watches: Mutex::default(),
            pods: Mutex::default(),
            permits: Semaphore::new(REQUESTS_AT_ONCE),
            spacing: gate.spacing,
            last_turn: Mutex::new(Instant::now()),
            silent_until: Mutex::default(),
            tasks: Mutex::default(),
        });
        let tasks = [tokio::spawn(site.follow_definitions()), tokio::spawn(Self::discover(Arc::downgrade(&site)))];
        site.tasks.lock().extend(tasks.map(AbortOnDropHandle::new));
        site
    }

    fn follow_definitions(&self) -> impl Future<Output = ()> + use<> {
        let (names, progress, rediscover) =
            (self.definitions.clone(), self.definitions_listed.clone(), self.rediscover.clone());
        let mut listed = BTreeMap::new();
        Target::new(&self.client, watch::resource::<CustomResourceDefinition>(), "").metadata_only().follow(
            move |event| {
                let mut names = names.lock();
                let first = progress.note(&event) && names.is_empty();
                match event {
                    Ok(Event::Init) => return listed.clear(),
                    Ok(Event::InitApply(definition)) => return listed.extend(definition.metadata.name.zip(Some(None))),
                    Ok(Event::InitDone) => *names = std::mem::take(&mut listed),
                    Ok(Event::Apply(definition)) => names.extend(definition.metadata.name.zip(Some(None))),
                    Ok(Event::Delete(definition)) => drop(names.remove(&definition.metadata.name.unwrap_or_default())),
                    Err(_) => return,
                }
                if !first {
                    rediscover.notify_one();
                }
            },
        )
    }

    /// Asks which kinds are served, and again whenever that may have changed.
    async fn discover(site: Weak<Self>) {
        let (mut backoff, mut again) = (Backoff::up_to(Duration::from_secs(8)), false);
        while let Some(site) = site.upgrade() {
            let found = site
                .call(Discovery::fetch(&site.client))
                .await
                .map_err(|failure| failure.problem("PlaneUnreachable", &site.plane));
            let (failed, rediscover) = (found.is_err(), site.rediscover.clone());
            site.publish(found);
            drop(site);
            if failed {
                tokio::time::sleep(backoff.fail()).await;
                continue;
            }
            backoff.reset();
            // The server's list of kinds trails its CRDs by a moment, so each change is looked at twice.
            match std::mem::take(&mut again) {
                true => tokio::time::sleep(Duration::from_secs(1)).await,
                false => {
                    rediscover.notified().await;
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    again = true;
                }
            }
        }
    }

    fn publish(&self, found: Result<Discovery, Problem>) {
        let found = found.map(Arc::new);
        if let Ok(discovery) = &found {
            self.watches
                .lock()
                .retain(|(kind, _), watch| discovery.resource(kind, None).as_ref() == Some(&watch.resource));
        }
        let news = self.discovery.send_if_modified(|known| {
            let keep = known.as_ref() == Some(&found) || (found.is_err() && matches!(known, Some(Ok(_))));
            if !keep {
                *known = Some(found);
            }
            !keep
        });
        if news {
            self.hub.notify(self.topics.0);
        }
    }

    async fn await_discovery(&self) -> Result<(), Problem> {
        let mut discovery = self.discovery.subscribe();
        let found = discovery.wait_for(Option::is_some).await.ok().and_then(|found| found.clone());
        found.map_or(Ok(()), |found| found.map(drop))
    }

    pub(crate) fn discovery(&self) -> Arc<Discovery> {
        self.discovery.borrow().clone().and_then(Result::ok).unwrap_or_default()
    }

    /// Looks again for a kind that is wanted. Kinds from an aggregated server come without a CRD to announce them.
    pub(crate) fn rediscover(&self) {
        self.rediscover.notify_one();
    }

    pub fn serves(&self, kind: &GroupKind) -> bool {
        self.discovery().find(kind).is_some()
    }

    /// Whether a kind is surely not served, so that none of its objects can exist.
    pub(crate) async fn lacks(&self, kind: &GroupKind) -> bool {
        self.definitions_listed.listed().await.is_ok()
            && self.discovery().lacks(kind, self.definitions.lock().keys().map(String::as_str))
    }

    /// Why the broker could not renew the credential, although the last one still works.
    pub fn obstacle(&self) -> Option<Problem> {
        self.connection.obstacle()
    }

    /// The watch of a kind, started if need be. `None` if the kind is not served.
    pub(crate) fn watch(&self, kind: &GroupKind, shared: bool) -> Option<Arc<KindWatch>> {
        let mut watches = self.watches.lock();
        if let Some(watch) = watches.get(&(kind.clone(), shared)) {
            return Some(watch.clone());
        }
        let target = Target::new(&self.client, self.discovery().resource(kind, None)?, "");
        let target = match shared {
            // Strangers' namespaces matter too: an object may go into one, but not into another tenant's.
            _ if *kind == kinds::NAMESPACE => target,
            true => target.labels(&format!("{SHARED_BY}={}", self.organization)),
            false => target.labels(&self.profile.selector(&self.organization)),
        };
        let watch = Arc::new(KindWatch::start(self.profile, kind.clone(), target, self.hub.clone(), self.topics));
        Some(watches.entry((kind.clone(), shared)).or_insert(watch).clone())
    }

    /// The watches of owned objects: the net's, and those of any other kind in use.
    pub(crate) fn searched(&self) -> Vec<Arc<KindWatch>> {
        self.profile.net.iter().for_each(|kind| drop(self.watch(kind, false)));
        self.watches.lock().iter().filter(|((_, shared), _)| !shared).map(|(_, watch)| watch.clone()).collect()
    }

    pub(crate) fn pods(&self, namespace: &str) -> Arc<PodWatch> {
        let mut pods = self.pods.lock();
        pods.retain(|_, watch| watch.strong_count() > 0);
        pods.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            let topic = Topic::of((self.topics.0, "pods", namespace));
            let watch = Arc::new(PodWatch::start(&self.client, namespace, self.hub.clone(), topic));
            pods.insert(namespace.into(), Arc::downgrade(&watch));
            let kept = watch.clone();
            tokio::spawn(tokio::time::sleep(POD_WATCH_LIFE).map(|()| drop(kept)));
            watch
        })
    }

    /// The plane's client, for a read that no watch can answer. Wrap its requests in [`Site::ask`].
    pub fn client(&self) -> &Client {
        &self.client
    }

    pub async fn ask<T>(&self, what: &str, request: impl Future<Output = kube::Result<T>>) -> Result<T, Problem> {
        self.call(request).await.map_err(|failure| failure.problem("RequestFailed", format!("can't {what}")))
    }

    pub(crate) fn api(&self, key: &ObjectKey, version: Option<&str>) -> Result<Api<DynamicObject>, Failure> {
        let unserved = || {
            Failure::Unreachable(Problem::retry(
                "UnknownKind",
                format!("{} does not say whether it serves {}", self.plane, key.kind),
            ))
        };
        Ok(watch::api(
            &self.client,
            &self.discovery().resource(&key.kind, version).ok_or_else(unserved)?,
            &key.name.namespace,
        ))
    }

    /// Reads an object from the server, which also shows one that our watches do not select.
    pub(crate) async fn fetch(&self, key: &ObjectKey) -> Result<Option<Arc<Live>>, Failure> {
        let found = self.call(self.api(key, None)?.get_opt(&key.name.name)).await?;
        Ok(found.map(|object| Arc::new(Live::of(self.profile, &key.kind, object))))
    }

    pub(crate) async fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        if !self.spacing.is_zero() {
            let turn = {
                let mut last = self.last_turn.lock();
                *last = (*last + self.spacing).max(Instant::now());
                *last
            };
            tokio::time::sleep_until(turn).await;
        }
        let answer = self.send(request).await;
        let outcome = match &answer {
            Ok(_) => "ok",
            Err(Failure::Refused(_)) => "refused",
            Err(Failure::Unreachable(_)) => "unreachable",
        };
        METRICS
            .plane_requests
            .get_or_create(&[
                ("plane", format!("{}/{}", self.plane.namespace, self.plane.name)),
                ("outcome", outcome.into()),
            ])
            .inc();
        answer
    }

    async fn send<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        let unreachable = |cause: String| {
            Failure::Unreachable(Problem::retry("PlaneUnreachable", format!("{}: {cause}", self.plane)))
        };
        let silent = || unreachable(format!("no answer in {REQUEST_TIMEOUT:?}"));
        let _permit = self.permits.acquire().await;
        if self.silent_until.lock().is_some_and(|until| Instant::now() < until) {
            return Err(silent());
        }
        match timeout(REQUEST_TIMEOUT, request).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(kube::Error::Api(status))) if status.code != 401 => Err(Failure::Refused(status)),
            Ok(Err(error)) => Err(unreachable(describe(&error))),
            Err(_) => {
                // One slow webhook is no reason to give up on the whole plane.
                if timeout(Duration::from_secs(2), self.client.apiserver_version()).await.is_err() {
                    *self.silent_until.lock() = Some(Instant::now() + SILENCE);
                }
                Err(silent())
            }
        }
    }
}

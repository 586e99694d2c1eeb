//! The control plane's objects, kept current by watches for as long as an operation runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use api_types::{Json, Kind, labels};
use hierarchy::{Scope, Summary};
use kube::Client;
use kube_cache::{
    Reader, Store, blank_credentials, is_status,
    watch::{Detail, Event, Target},
};
use parking_lot::Mutex;
use plan::Placement;
use serde_json::{Value, json};
use tokio::{
    sync::{broadcast, mpsc},
    task::JoinSet,
};

use crate::{Unknown, access_filter::AccessFilter, refused, suggestion};

const FIRST_LIST: Duration = Duration::from_secs(30);
/// How far a listener may fall behind before it misses changes.
const MOST_UNHEARD: usize = 1024;

/// What tells one object from another: kind, namespace and name.
pub fn identity(manifest: &Value) -> [String; 3] {
    [
        &manifest["kind"],
        &manifest["metadata"]["namespace"],
        &manifest["metadata"]["name"],
    ]
    .map(|part| part.as_str().unwrap_or_default().into())
}

/// An object that has come, changed or gone.
#[derive(Clone)]
pub struct Changed {
    pub object: Arc<Summary>,
    pub is_gone: bool,
}

pub struct ControlPlane {
    pub client: Client,
    pub store: Store,
    /// The namespace that is watched.
    pub read: Reader,
    /// The one project in which components' names are looked up.
    pub project: Option<String>,
    /// As the server has them, without `managedFields`, and with any field that this version does not know.
    objects: Arc<Mutex<BTreeMap<[String; 3], Json>>>,
    /// `None` after a new list, when anything may have changed.
    changed: broadcast::Sender<Option<Changed>>,
    unheard: tokio::sync::Mutex<broadcast::Receiver<Option<Changed>>>,
    /// What is shown, where the watches are not the caller's own.
    pub access_filter: Arc<AccessFilter>,
    watches: JoinSet<()>,
}

impl ControlPlane {
    /// One namespace, or all if that is empty. A kind that the caller may not list counts as empty.
    pub async fn watch(client: Client, namespace: &str) -> Result<Self> {
        let store = Store::of([]);
        let (sender, mut listed) = mpsc::unbounded_channel();
        let (changed, unheard) = broadcast::channel(MOST_UNHEARD);
        let mut plane = Self {
            read: Reader::detached(&store, namespace),
            client,
            project: None,
            store,
            objects: Arc::default(),
            changed,
            unheard: unheard.into(),
            access_filter: Arc::default(),
            watches: JoinSet::new(),
        };
        for kind in Kind::ALL {
            plane.follow(*kind, sender.clone());
        }
        for _ in Kind::ALL {
            match tokio::time::timeout(FIRST_LIST, listed.recv())
                .await
                .ok()
                .flatten()
                .context("it does not answer")?
            {
                // `pavane migrate` reads an installation of OpenChoreo, which has only its own kinds.
                (kind, Err(error)) if is_status(&error, 404) && !kind.is_inherited() => {}
                (kind, Err(error)) if is_status(&error, 404) => {
                    bail!(
                        "it does not serve {kind}; is that the control plane? pavane check says more"
                    )
                }
                (kind, Err(error)) if kind == Kind::Component || !is_status(&error, 403) => {
                    return Err(refused(error));
                }
                _ => {}
            }
        }
        Ok(plane)
    }

    /// One organization as somebody else sees it, who acts through `client`. It opens no watch.
    pub fn share(&self, client: Client, namespace: &str, access_filter: AccessFilter) -> Self {
        let access_filter = Arc::new(access_filter);
        let own = access_filter.clone();
        Self {
            client,
            store: self.store.clone(),
            read: Reader::detached(&self.store, namespace).only(move |found| own.shows(found)),
            project: None,
            objects: self.objects.clone(),
            changed: self.changed.clone(),
            unheard: self.changes().into(),
            access_filter,
            watches: JoinSet::new(),
        }
    }

    /// Each change from now on, also of what the caller does not see. `None` stands for any number of them.
    pub fn changes(&self) -> broadcast::Receiver<Option<Changed>> {
        self.changed.subscribe()
    }

    /// `listed` hears how the first list went.
    fn follow(&mut self, kind: Kind, listed: mpsc::UnboundedSender<(Kind, kube::Result<()>)>) {
        let namespace = if kind.is_namespaced() {
            self.read.namespace()
        } else {
            ""
        };
        let store = self.store.clone();
        let objects = self.objects.clone();
        let changed = self.changed.clone();
        let mut listed = Some(listed);
        let target =
            Target::new(&self.client, kind.resource(), namespace).detail(Detail::Unmanaged);
        self.watches.spawn(target.follow(move |event| {
            let whole = |object| {
                let mut manifest = json!(object);
                manifest["apiVersion"] = kind.api_version().into();
                manifest["kind"] = kind.name().into();
                if [Kind::DataPlane, Kind::BuildPlane].contains(&kind) {
                    blank_credentials(&mut manifest);
                    let annotations = manifest
                        .pointer_mut("/metadata/annotations")
                        .and_then(Value::as_object_mut);
                    if let Some(annotations) = annotations {
                        annotations.remove(labels::LAST_APPLIED);
                    }
                }
                (identity(&manifest), Json::from(manifest))
            };
            let mut report =
                |outcome| drop(listed.take().map(|listed| listed.send((kind, outcome))));
            let event = match event {
                Ok(event) => event,
                Err(error) => return report(Err(error)),
            };
            match &event {
                Event::Init => objects.lock().retain(|[of, ..], _| of != kind.name()),
                Event::InitApply(object) | Event::Apply(object) => {
                    objects.lock().extend([whole(object)])
                }
                Event::Delete(object) => drop(objects.lock().remove(&whole(object).0)),
                Event::InitDone => report(Ok(())),
            }
            let news = match &event {
                Event::Init | Event::InitApply(_) => None,
                Event::InitDone => Some(None),
                Event::Apply(object) | Event::Delete(object) => Some(Some(Changed {
                    object: Arc::new(Summary::of(kind, &object.metadata, &object.data)),
                    is_gone: matches!(event, Event::Delete(_)),
                })),
            };
            store.observe(kind, "", event);
            if let Some(news) = news {
                // It fails only while nobody listens.
                let _ = changed.send(news);
            }
        }));
    }

    /// Fails if there is no sign of the organization. Not every user may see Organizations, and a Release needs none.
    pub fn check_organization(&self) -> Result<()> {
        let name = self.read.namespace();
        let organizations = self.store.summaries(Kind::Organization);
        let known = || organizations.iter().map(|found| found.name.as_str());
        if self
            .objects
            .lock()
            .keys()
            .all(|[_, namespace, _]| namespace != name)
            && known().all(|known| known != name)
        {
            bail!(
                "there is no organization {name:?}{}",
                suggestion(name, known())
            );
        }
        Ok(())
    }

    /// Ends once something has changed since the last call.
    pub async fn change(&self) {
        let mut unheard = self.unheard.lock().await;
        let _ = unheard.recv().await;
        // Changes come in bursts.
        tokio::time::sleep(Duration::from_millis(30)).await;
        *unheard = unheard.resubscribe();
    }

    /// Those of other projects too, since a rendering needs their addresses.
    pub fn manifests(&self) -> Vec<Value> {
        let own = self.read.namespace();
        let is_here = |[kind, namespace, _]: &[String; 3]| {
            (own.is_empty() || namespace.is_empty() || namespace == own)
                && Kind::from_name(kind).is_some_and(|kind| self.access_filter.shows_kind(kind))
        };
        self.objects
            .lock()
            .iter()
            .filter(|(key, _)| is_here(key))
            .map(|(_, manifest)| manifest.value())
            .collect()
    }

    /// Waits until the watches show this version of an object that the caller has written, or a later one.
    pub async fn catch_up(&self, written: &Value) {
        let version = |manifest: &Value| {
            api_types::text(&manifest["metadata"]["resourceVersion"])
                .parse::<u64>()
                .ok()
        };
        let has_arrived = || {
            self.objects
                .lock()
                .get(&identity(written))
                .and_then(|found| version(&found.value()))
                >= version(written)
        };
        let deadline = tokio::time::Instant::now() + FIRST_LIST;
        while !has_arrived()
            && tokio::time::timeout_at(deadline, self.change())
                .await
                .is_ok()
        {}
    }

    /// The whole object, or null.
    pub fn manifest(&self, of: &Summary) -> Value {
        let key = [of.kind.name().into(), of.namespace.clone(), of.name.clone()];
        self.objects
            .lock()
            .get(&key)
            .map(Json::value)
            .unwrap_or_default()
    }

    /// The object of the organization that the user has named.
    pub fn named(&self, kind: Kind, name: &str) -> Result<Arc<Summary>> {
        let all = self.read.summaries(kind, &Scope::organization());
        let by_own = || all.iter().find(|found| found.name == name);
        let by_logical = || all.iter().find(|found| found.logical_name == name);
        let found = match kind {
            Kind::Environment => self.read.environment(name).ok(),
            Kind::Component => self.component(name)?,
            _ => by_own().or_else(by_logical).cloned(),
        };
        found.ok_or_else(|| {
            let nearest = suggestion(name, all.iter().map(|found| found.name.as_str()));
            let project = if kind == Kind::Component {
                self.project.as_ref()
            } else {
                None
            };
            let place = match project {
                Some(project) => format!("project {project}"),
                None => format!("organization {}", self.read.namespace()),
            };
            Unknown {
                kind,
                message: format!("there is no {kind} {name:?} in the {place}{nearest}"),
            }
            .into()
        })
    }

    /// The organization's components, or those of [`ControlPlane::project`].
    pub fn components(&self) -> Result<Vec<Arc<Summary>>> {
        let mut all = self.read.summaries(Kind::Component, &Scope::organization());
        if let Some(project) = &self.project {
            let project = self.named(Kind::Project, project)?;
            all.retain(|found| {
                self.read.project_name(&found.lineage.project) == project.logical_name
            });
        }
        Ok(all)
    }

    fn component(&self, name: &str) -> Result<Option<Arc<Summary>>> {
        let mut found = self.components()?;
        found.retain(|component| component.names().any(|own| own == name));
        let projects = BTreeSet::from_iter(
            found
                .iter()
                .map(|component| component.lineage.project.as_str()),
        );
        if projects.len() > 1 {
            bail!(
                "the projects {} each have a component {name:?}; choose with --project",
                Vec::from_iter(projects).join(" and ")
            );
        }
        Ok(hierarchy::pick(name, found))
    }

    /// Everything of these kinds that is a component's.
    pub fn parts(&self, component: &Summary, kinds: &[Kind]) -> Vec<Arc<Summary>> {
        self.read
            .in_namespace(&component.namespace)
            .parts_of(component, kinds)
    }

    /// A component's Releases that no Binding made.
    pub(crate) fn own_releases(&self, component: &Summary) -> Vec<Arc<Summary>> {
        self.parts(component, &[Kind::Release])
            .into_iter()
            .filter(|release| release.controller.is_none())
            .collect()
    }

    pub fn placement(&self, of: &Summary) -> Result<Placement> {
        Placement::of(&self.read, of)
            .with_context(|| format!("{of} can't be read; its own status says why"))
    }
}

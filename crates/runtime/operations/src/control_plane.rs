//! The control plane's objects, kept current by watches for as long as an operation runs.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use api_types::{Kind, Name};
use hierarchy::{Scope, Summary};
use kube::Client;
use kube_cache::{
    Reader, Store, Versioned, is_status,
    watch::{Detail, Event, Target},
};
use plan::Placement;
use serde_json::Value;
use tokio::{
    sync::{broadcast, mpsc},
    task::JoinSet,
};

use crate::{Unknown, access_filter::AccessFilter, project_selector, refused, suggestion};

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

/// What a watch has brought.
#[derive(Clone)]
pub enum Update {
    /// An object has come or changed.
    Changed(Arc<Summary>),
    Deleted(Arc<Summary>),
    /// A kind was listed anew, so anything may have changed.
    Relisted,
}

/// The control plane as one caller sees it: a cache of its objects, and a client to change them.
pub struct ControlPlane {
    pub client: Client,
    pub store: Store,
    /// The namespace that is watched.
    pub read: Reader,
    /// The one project in which components' names are looked up.
    pub project: Option<String>,
    changed: broadcast::Sender<Update>,
    unheard: tokio::sync::Mutex<broadcast::Receiver<Update>>,
    /// What is shown, where the watches are not the caller's own.
    pub access_filter: Arc<AccessFilter>,
    watches: JoinSet<()>,
}

impl ControlPlane {
    /// One namespace, or all if that is empty. A kind that the caller may not list counts as empty.
    pub async fn watch(client: Client, namespace: &str) -> Result<Self> {
        Self::watch_selected(client, namespace, "").await
    }

    /// One organization, without most of its other projects' components: it is for reading, not for rendering.
    pub async fn watch_project(client: Client, namespace: &str, project: &str) -> Result<Self> {
        let selector = project_selector::of(&client, namespace, project).await;
        // Where the server does not select for this caller, all is read.
        Self::watch_selected(client, namespace, &selector.unwrap_or_default()).await
    }

    async fn watch_selected(client: Client, namespace: &str, by_project: &str) -> Result<Self> {
        let store = Store::of([]);
        for kind in Kind::ALL {
            store.cache_with(*kind, |options| {
                options.packed = true;
                options.last_applied = true;
            });
        }
        let (sender, mut listed) = mpsc::unbounded_channel();
        let (changed, unheard) = broadcast::channel(MOST_UNHEARD);
        let mut plane = Self {
            read: Reader::detached(&store, namespace),
            client,
            project: None,
            store,
            changed,
            unheard: unheard.into(),
            access_filter: Arc::default(),
            watches: JoinSet::new(),
        };
        for kind in Kind::ALL {
            let fields = if kind.is_selectable_by_project() {
                by_project
            } else {
                ""
            };
            plane.follow(*kind, fields, sender.clone());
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
            changed: self.changed.clone(),
            unheard: self.changes().into(),
            access_filter,
            watches: JoinSet::new(),
        }
    }

    /// Each change from now on, also of what the caller does not see.
    pub fn changes(&self) -> broadcast::Receiver<Update> {
        self.changed.subscribe()
    }

    /// `listed` hears how the first list went.
    fn follow(
        &mut self,
        kind: Kind,
        fields: &str,
        listed: mpsc::UnboundedSender<(Kind, kube::Result<()>)>,
    ) {
        let namespace = if kind.is_namespaced() {
            self.read.namespace()
        } else {
            ""
        };
        let store = self.store.clone();
        let changed = self.changed.clone();
        let mut listed = Some(listed);
        let target = Target::new(&self.client, kind.resource(), namespace)
            .fields(fields)
            .detail(Detail::Unmanaged);
        self.watches.spawn(target.follow(move |event| {
            let event = match event {
                Ok(event) => event,
                Err(error) => return report(&mut listed, (kind, Err(error))),
            };
            let summary = |object: &kube::api::DynamicObject| {
                Arc::new(Summary::of(kind, &object.metadata, &object.data))
            };
            let update = match &event {
                Event::Init | Event::InitApply(_) => None,
                Event::InitDone => Some(Update::Relisted),
                Event::Apply(object) => Some(Update::Changed(summary(object))),
                Event::Delete(object) => Some(Update::Deleted(summary(object))),
            };
            store.observe(kind, "", event);
            if let Some(update) = update {
                report(&mut listed, (kind, Ok(())));
                // It fails only while nobody listens.
                let _ = changed.send(update);
            }
        }));
    }

    /// Fails if there is no sign of the organization. Not every user may see Organizations, and a Release needs none.
    pub fn check_organization(&self) -> Result<()> {
        let name = self.read.namespace();
        let organizations = self.store.summaries(Kind::Organization);
        let known = || organizations.iter().map(|found| found.name.as_str());
        let everything = Reader::detached(&self.store, name);
        if !everything.any(Kind::ALL, &Scope::organization()) && known().all(|known| known != name)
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
        let mut kinds: Vec<Kind> = Kind::ALL.to_vec();
        kinds.retain(|kind| self.access_filter.shows_kind(*kind));
        kinds.sort_by_key(|kind| kind.name());
        let all = kinds
            .into_iter()
            .flat_map(|kind| self.store.summaries(kind));
        let here = all
            .filter(|found| own.is_empty() || found.namespace.is_empty() || found.namespace == own);
        here.map(|found| self.manifest(&found))
            .filter(|manifest| !manifest.is_null())
            .collect()
    }

    /// Waits until the watches show this version of an object that the caller has written, or a later one.
    pub async fn catch_up(&self, written: &Value) {
        let (Some(kind), Ok(metadata)) =
            (Kind::of(written), api_types::decode(&written["metadata"]))
        else {
            return;
        };
        let has_arrived = || {
            let cached = self.store.entry(kind, &Name::of(&metadata));
            cached.map_or(0, |entry| entry.version()) >= api_types::version_of(&metadata)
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
        let entry = self
            .store
            .entry(of.kind, &Name::new(&of.namespace, &of.name));
        entry
            .and_then(|entry| entry.manifest(of.kind))
            .unwrap_or_default()
    }

    /// The object of the organization that the user has named.
    pub fn named(&self, kind: Kind, name: &str) -> Result<Arc<Summary>> {
        let all = self.read.summaries(kind, &Scope::organization());
        let by_own = || all.iter().find(|found| found.name == name);
        let by_logical = || all.iter().find(|found| found.logical_name == name);
        let found = match kind {
            Kind::Environment => self.read.environment(name).ok(),
            Kind::Component | Kind::Resource => self.of_a_project(kind, name)?,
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

    /// The Component that the user has named, or else the Resource.
    pub fn component_or_resource(&self, name: &str) -> Result<Arc<Summary>> {
        if let Some(component) = self.of_a_project(Kind::Component, name)? {
            return Ok(component);
        }
        self.of_a_project(Kind::Resource, name)?
            .map_or_else(|| self.named(Kind::Component, name), Ok)
    }

    /// The Releases of a Resource's instances.
    pub fn instances(&self, resource: &Summary) -> Vec<Arc<Summary>> {
        let mut releases = self
            .read
            .summaries(Kind::Release, &Scope::project(&resource.lineage.project));
        releases.retain(|release| release.controller.as_ref() == Some(&resource.uid));
        releases
    }

    /// The Release of a Resource's instance in one environment.
    pub fn instance(&self, resource: &Summary, environment: &str) -> Result<Arc<Summary>> {
        self.named(Kind::Environment, environment)?;
        let mut all = self.instances(resource).into_iter();
        all.find(|release| self.read.is_same_environment(&release.lineage.environment, environment))
        .with_context(|| format!("{resource} has no instance in {environment}; it gets one once something there connects to it"))
    }

    /// The inventory of a Release or a Deployment, or of a Binding's Release.
    pub fn records(&self, of: &Summary) -> Vec<api_types::ResourceRecord> {
        let manifest = if Kind::BINDINGS.contains(&of.kind) {
            self.read
                .summary(Kind::Release, &of.name)
                .map(|release| self.manifest(&release))
                .unwrap_or_default()
        } else {
            self.manifest(of)
        };
        api_types::decode(&manifest["status"]["resources"]).unwrap_or_default()
    }

    /// The organization's components, or those of [`ControlPlane::project`].
    pub fn components(&self) -> Result<Vec<Arc<Summary>>> {
        self.in_the_project(Kind::Component)
    }

    fn in_the_project(&self, kind: Kind) -> Result<Vec<Arc<Summary>>> {
        let mut all = self.read.summaries(kind, &Scope::organization());
        if let Some(project) = &self.project {
            let project = self.named(Kind::Project, project)?;
            all.retain(|found| {
                self.read.project_name(&found.lineage.project) == project.logical_name
            });
        }
        Ok(all)
    }

    fn of_a_project(&self, kind: Kind, name: &str) -> Result<Option<Arc<Summary>>> {
        let mut found = self.in_the_project(kind)?;
        found.retain(|component| component.names().any(|own| own == name));
        let projects = BTreeSet::from_iter(
            found
                .iter()
                .map(|component| component.lineage.project.as_str()),
        );
        if projects.len() > 1 {
            bail!(
                "the projects {} each have a {} {name:?}; choose with --project",
                Vec::from_iter(projects).join(" and "),
                kind.name().to_lowercase()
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

    /// Reads a Binding or a Deployment.
    pub fn placement(&self, of: &Summary) -> Result<Placement> {
        Placement::of(&self.read, of)
            .with_context(|| format!("{of} can't be read; its own status says why"))
    }
}

/// Tells how a watch's first list went. Later calls do nothing.
fn report<T>(listed: &mut Option<mpsc::UnboundedSender<T>>, outcome: T) {
    if let Some(listed) = listed.take() {
        let _ = listed.send(outcome);
    }
}

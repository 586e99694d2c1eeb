//! The control plane's objects, kept current by watches for as long as a command runs.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use api_types::Kind;
use controller_kit::{
    Reader, Store, describe, is_status,
    watch::{Event, Target as Watch},
};
use hierarchy::{Outline, Scope};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::Notify, task::JoinSet};

use crate::{
    cluster::{Cluster, Target},
    manifests::identity,
    output::suggestion,
};

pub struct View {
    pub cluster: Cluster,
    pub store: Store,
    pub read: Reader,
    objects: Arc<Mutex<BTreeMap<[String; 3], Value>>>,
    changed: Arc<Notify>,
    _watches: JoinSet<()>,
}

impl View {
    pub async fn open(target: &Target) -> Result<Self> {
        let cluster = target.connect().await?;
        let view = Self::of(cluster.clone(), &cluster.namespace).await?;
        let organizations = view.store.outlines(Kind::Organization);
        let name = &cluster.namespace;
        // Not every user may see Organizations, and a Release needs none.
        let is_empty = view.objects.lock().keys().all(|[_, namespace, _]| namespace != name);
        if is_empty && organizations.iter().all(|found| found.name != *name) {
            bail!(
                "there is no organization {name:?}{}",
                suggestion(name, organizations.iter().map(|found| found.name.as_str()))
            );
        }
        Ok(view)
    }

    /// One namespace, or all if that is empty. A kind that the user may not list counts as empty.
    pub async fn of(cluster: Cluster, namespace: &str) -> Result<Self> {
        let (store, (sender, mut listed)) = (Store::of([]), tokio::sync::mpsc::unbounded_channel());
        let mut view = Self {
            read: Reader::detached(&store, &cluster.namespace),
            cluster,
            store,
            objects: Arc::default(),
            changed: Arc::default(),
            _watches: JoinSet::new(),
        };
        for kind in Kind::ALL.iter().copied() {
            let watch =
                Watch::new(&view.cluster.client, kind.resource(), if kind.is_namespaced() { namespace } else { "" });
            let (store, objects, changed, mut first) =
                (view.store.clone(), view.objects.clone(), view.changed.clone(), Some(sender.clone()));
            view._watches.spawn(watch.follow(move |event| {
                let whole = |object| {
                    let mut manifest = json!(object);
                    (manifest["apiVersion"], manifest["kind"]) = (api_types::API_VERSION.into(), kind.name().into());
                    (identity(&manifest), manifest)
                };
                let mut report = |outcome| drop(first.take().map(|first| first.send((kind, outcome))));
                let event = match event {
                    Ok(event) => event,
                    Err(error) => return report(Err(error)),
                };
                match &event {
                    Event::Init => objects.lock().retain(|[of, ..], _| of != kind.name()),
                    Event::InitApply(object) | Event::Apply(object) => objects.lock().extend([whole(object)]),
                    Event::Delete(object) => drop(objects.lock().remove(&whole(object).0)),
                    Event::InitDone => report(Ok(())),
                }
                store.observe(kind, "", event);
                changed.notify_one();
            }));
        }
        let server = view.cluster.server();
        for _ in Kind::ALL {
            match tokio::time::timeout(Duration::from_secs(30), listed.recv())
                .await
                .ok()
                .flatten()
                .with_context(|| format!("{server} does not answer"))?
            {
                (kind, Err(error)) if is_status(&error, 404) => {
                    bail!("{server} does not serve {kind}; is that the control plane? pavane check says more")
                }
                (kind, Err(error)) if kind == Kind::Component || !is_status(&error, 403) => {
                    bail!("{server}: {}", describe(&error))
                }
                _ => {}
            }
        }
        Ok(view)
    }

    /// Ends once something has changed since the last call.
    pub async fn change(&self) {
        self.changed.notified().await;
        // Changes come in bursts.
        tokio::time::sleep(Duration::from_millis(30)).await;
    }

    pub fn manifests(&self) -> Vec<Value> {
        self.objects.lock().values().cloned().collect()
    }

    /// The whole object, or null.
    pub fn manifest(&self, of: &Outline) -> Value {
        self.objects
            .lock()
            .get(&[of.kind.name().into(), of.namespace.clone(), of.name.clone()])
            .cloned()
            .unwrap_or_default()
    }

    /// The object of the organization that the user has named.
    pub fn named(&self, kind: Kind, name: &str) -> Result<Arc<Outline>> {
        let all = self.read.outlines(kind, &Scope::organization());
        let found = all.iter().find(|found| found.name == name).or(all.iter().find(|found| found.logical_name == name));
        let nearest = || suggestion(name, all.iter().map(|found| found.name.as_str()));
        found.cloned().with_context(|| {
            format!("there is no {kind} {name:?} in the organization {}{}", self.cluster.namespace, nearest())
        })
    }

    /// Everything of these kinds that is a component's.
    pub fn parts(&self, component: &Outline, kinds: &[Kind]) -> Vec<Arc<Outline>> {
        let read = self.read.in_namespace(&component.namespace);
        read.names_of(component)
            .into_iter()
            .flat_map(|name| read.outlines_of(kinds, &Scope::component(&component.lineage.project, name)))
            .collect()
    }

    /// A component's Bindings and Deployments.
    pub fn placements(&self, component: &Outline) -> Vec<Arc<Outline>> {
        self.parts(component, &[&Kind::BINDINGS[..], &[Kind::Deployment]].concat())
    }

    /// A component's Releases that no Binding made.
    pub fn own_releases(&self, component: &Outline) -> Vec<Arc<Outline>> {
        self.parts(component, &[Kind::Release]).into_iter().filter(|release| release.controller.is_none()).collect()
    }

    /// A project's environments, in the order of its pipeline.
    pub fn pipeline(&self, of: &Outline) -> Result<api_types::DeploymentPipelineSpec> {
        Ok(self.read.in_namespace(&of.namespace).pipeline_of(&of.lineage.project)?.spec.clone())
    }
}

//! The indexed caches of one service.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use api_types::{AnyObject, Kind, labels};
use hierarchy::{Scope, Summary};
use kube::api::{DynamicObject, ObjectMeta};
use parking_lot::RwLock;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::{Change, Hub, Index, Mirror, Name, Topic, Versioned, version_of, watch::Event};

/// Further scopes that an object is found under, worked out from its `spec` and `status`, and its `metadata` if it is kept whole.
pub type Indexer = fn(&Value) -> Vec<Scope>;

/// How much of each object of a kind is kept.
#[derive(Clone, Copy, Default)]
pub struct Keeping {
    pub whole: bool,
    pub credentials: bool,
    pub indexer: Option<Indexer>,
    pub trim: Option<fn(&mut Value)>,
}

pub struct Entry {
    pub summary: Arc<Summary>,
    /// `None` where only summaries are kept; `Err` for an object that can't be read as its kind.
    pub object: Option<Result<AnyObject, String>>,
    pub generation: Option<i64>,
    /// A hash of what someone other than its own reconcile may have changed.
    edits: Topic,
    scopes: Box<[Topic]>,
    version: u64,
}

impl Versioned for Entry {
    fn version(&self) -> u64 {
        self.version
    }
}

#[derive(Default)]
pub(crate) struct KindCache {
    pub keeping: Keeping,
    /// One for each watched namespace; the empty name stands for all.
    mirrors: HashMap<String, Mirror<Entry>>,
    /// The queue of the kind's own controller.
    pub queue: Option<UnboundedSender<Name>>,
}

#[derive(Default)]
pub(crate) struct Caches {
    pub by_kind: HashMap<Kind, KindCache>,
    /// By scope.
    pub index: Index,
}

#[derive(Clone, Default)]
pub struct Store {
    pub(crate) caches: Arc<RwLock<Caches>>,
    pub hub: Hub,
}

pub(crate) fn object_topic(kind: Kind, name: &Name) -> Topic {
    Topic::of((kind, name))
}

pub(crate) fn scope_topic(kind: Kind, namespace: &str, scope: &Scope) -> Topic {
    Topic::of((kind, namespace, scope))
}

/// Stands for a scope's becoming empty or ceasing to be.
pub(crate) fn emptiness_topic(scope: Topic) -> Topic {
    Topic::of(("emptiness", scope))
}

impl Entry {
    fn of(kind: Kind, keeping: Keeping, mut object: DynamicObject) -> Self {
        object.metadata.managed_fields = None;
        // It repeats the spec, with any credential in it.
        object.metadata.annotations.as_mut().map(|annotations| annotations.remove(labels::LAST_APPLIED));
        if !keeping.credentials {
            blank_credentials(&mut object.data);
        }
        let summary = Summary::of(kind, &object.metadata, &object.data);
        if keeping.whole {
            object.data["metadata"] = json!(object.metadata);
        }
        let extra = keeping.indexer.map(|indexer| indexer(&object.data)).unwrap_or_default();
        let scopes =
            summary.scopes().into_iter().chain(extra.into_iter().map(|scope| (summary.namespace.as_str(), scope)));
        let scopes = scopes.map(|(namespace, scope)| scope_topic(kind, namespace, &scope)).collect();
        let generation = object.metadata.generation;
        let version = version_of(&object.metadata);
        let edits = edits(&object.metadata);
        keeping.trim.inspect(|trim| trim(&mut object.data));
        let object = keeping.whole.then(|| kind.decode(&object.data));
        Self { summary: Arc::new(summary), object, generation, edits, scopes, version }
    }
}

fn edits(meta: &ObjectMeta) -> Topic {
    // These two arrive with the finalizer.
    let is_stated = |(key, _): &(&String, &String)| ![labels::FIRST_PLANE, labels::BUILD_ORDER].contains(&key.as_str());
    let annotations = Vec::from_iter(meta.annotations.iter().flatten().filter(is_stated));
    let owners = Vec::from_iter(meta.owner_references.iter().flatten().map(|owner| &owner.uid));
    Topic::of((&meta.uid, meta.generation, meta.deletion_timestamp.is_some(), &meta.labels, annotations, owners))
}

/// Replaces a plane's inline secrets by a mark that says that there was one.
pub fn blank_credentials(body: &mut Value) {
    for path in [
        "/spec/kubernetesCluster/auth/mtls/clientKey/value",
        "/spec/kubernetesCluster/auth/bearerToken/value",
        "/spec/observer/authentication/basicAuth/password",
    ] {
        if let Some(secret) = body.pointer_mut(path).filter(|secret| **secret != "") {
            *secret = json!("(dropped)");
        }
    }
}

impl Caches {
    pub fn entry(&self, kind: Kind, name: &Name) -> Option<&Arc<Entry>> {
        let cache = self.by_kind.get(&kind).unwrap_or_else(|| panic!("{kind} is read but not watched"));
        cache.mirrors.values().find_map(|mirror| mirror.get(name))
    }

    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &Name> {
        self.by_kind[&kind].mirrors.values().flat_map(|mirror| mirror.iter().map(|(name, _)| name))
    }
}

impl Store {
    /// A store of the given manifests, for deciding without a cluster.
    pub fn of(manifests: impl IntoIterator<Item = Value>) -> Self {
        let store = Self::default();
        for kind in Kind::ALL {
            store.keep(*kind, |keeping| keeping.whole = true);
        }
        manifests.into_iter().for_each(|manifest| store.put(manifest));
        store
    }

    /// Adds or replaces a manifest in a store that no watch feeds.
    pub fn put(&self, manifest: Value) {
        static VERSION: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
        if let (Some(kind), Ok(mut object)) = (Kind::of(&manifest), serde_json::from_value::<DynamicObject>(manifest)) {
            object.metadata.resource_version =
                Some(VERSION.fetch_add(1, std::sync::atomic::Ordering::Relaxed).to_string());
            self.observe(kind, "", Event::Apply(object));
        }
    }

    /// Caches a kind from now on, and changes how much of each object is kept.
    pub fn keep(&self, kind: Kind, change: impl FnOnce(&mut Keeping)) {
        change(&mut self.caches.write().by_kind.entry(kind).or_default().keeping);
    }

    /// Sends the name of each object of a kind that changes.
    pub fn feed(&self, kind: Kind, queue: UnboundedSender<Name>) {
        self.caches.write().by_kind.entry(kind).or_default().queue = Some(queue);
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.caches.read().by_kind.keys().copied().collect()
    }

    pub fn entry(&self, kind: Kind, name: &Name) -> Option<Arc<Entry>> {
        self.caches.read().entry(kind, name).cloned()
    }

    /// Whether what one watch has brought is at least as new as a list that was taken at `version`.
    pub fn has_caught_up(&self, kind: Kind, watched: &str, listed: &HashMap<Name, u64>, version: u64) -> bool {
        let caches = self.caches.read();
        let mut known = caches.by_kind[&kind].mirrors.get(watched).into_iter().flat_map(Mirror::iter);
        known.all(|(name, entry)| entry.version >= listed.get(name).copied().unwrap_or(version))
    }

    /// Every summary of a kind, in every namespace.
    pub fn summaries(&self, kind: Kind) -> Vec<Arc<Summary>> {
        let caches = self.caches.read();
        let names: BTreeSet<&Name> = caches.names(kind).collect();
        names.into_iter().filter_map(|name| Some(caches.entry(kind, name)?.summary.clone())).collect()
    }

    /// Takes an event of the watch of one namespace, or of all if `watched` is empty.
    pub fn observe(&self, kind: Kind, watched: &str, event: Event<DynamicObject>) {
        let mut caches = self.caches.write();
        let cache = caches.by_kind.entry(kind).or_default();
        let keeping = cache.keeping;
        for change in cache.mirrors.entry(watched.into()).or_default().observe(event, |o| Entry::of(kind, keeping, o)) {
            self.announce(&mut caches, kind, change, true);
        }
    }

    /// Takes the answer to a write. `wake` is false where the object's own reconcile wrote it. The answer may still
    /// hold somebody's edit, which the watch will then not show as news.
    pub(crate) fn record(&self, kind: Kind, object: DynamicObject, wake: bool) {
        let mut caches = self.caches.write();
        let Some(cache) = caches.by_kind.get_mut(&kind) else { return };
        let name = Name::of(&object.metadata);
        let entry = Arc::new(Entry::of(kind, cache.keeping, object));
        let mirror =
            cache.mirrors.iter_mut().find(|(watched, _)| watched.is_empty() || *watched == entry.summary.org());
        if let Some(change) = mirror.and_then(|(_, mirror)| mirror.record(name, entry)) {
            let [old, new] = [&change.old, &change.new].map(|entry| entry.as_ref().map(|entry| entry.edits));
            self.announce(&mut caches, kind, change, wake || old != new);
        }
    }

    fn announce(&self, caches: &mut Caches, kind: Kind, change: Change<Entry>, wake: bool) {
        let [old, new] = [&change.old, &change.new].map(|entry| entry.as_ref().map_or(&[][..], |entry| &entry.scopes));
        for scope in old.iter().chain(new).collect::<BTreeSet<_>>() {
            if old.contains(scope) != new.contains(scope) {
                let had_any = caches.index.has_any(*scope);
                caches.index.set(*scope, &change.name, new.contains(scope));
                if had_any != caches.index.has_any(*scope) {
                    self.hub.notify(emptiness_topic(*scope));
                }
            }
            self.hub.notify(*scope);
        }
        self.hub.notify(object_topic(kind, &change.name));
        self.hub.notify(Topic::of(kind));
        if let Some(queue) = caches.by_kind[&kind].queue.as_ref().filter(|_| wake) {
            let _ = queue.send(change.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use api_types::{API_VERSION, DataPlaneSpec};

    use super::*;
    use crate::Reader;

    #[test]
    fn the_answer_to_our_own_write_wakes_the_queue_only_if_it_holds_an_edit() {
        let store = Store::of([]);
        let (sender, mut woken) = tokio::sync::mpsc::unbounded_channel();
        store.feed(Kind::Release, sender);
        let version = |version: u32, mut metadata: Value| {
            metadata["name"] = json!("r");
            metadata["resourceVersion"] = json!(version.to_string());
            serde_json::from_value::<DynamicObject>(json!({ "metadata": metadata })).unwrap()
        };
        store.observe(Kind::Release, "", Event::Apply(version(1, json!({ "generation": 1 }))));
        woken.try_recv().unwrap();
        let answers = [
            (json!({ "generation": 1, "finalizers": ["ours"], "annotations": { labels::FIRST_PLANE: "a/b" } }), false),
            (json!({ "generation": 2 }), true),
            (json!({ "generation": 2 }), false),
            (json!({ "generation": 2, "annotations": { labels::SUSPEND: "true" } }), true),
            (json!({ "generation": 2, "annotations": { labels::SUSPEND: "true" }, "labels": { "a": "b" } }), true),
        ];
        for (number, (metadata, wakes)) in (2..).zip(answers) {
            store.record(Kind::Release, version(number, metadata), false);
            assert_eq!(woken.try_recv().is_ok(), wakes, "version {number}");
        }
    }

    #[test]
    fn an_inline_credential_never_enters_a_cache() {
        let spec = json!({
            "kubernetesCluster": { "server": "s", "tls": { "ca": {} }, "auth": { "bearerToken": { "value": "hunter2" } } },
            "gateway": { "publicVirtualHost": "p", "organizationVirtualHost": "o" },
            "registry": { "prefix": "r" },
        });
        let metadata =
            json!({ "name": "p", "namespace": "n", "annotations": { labels::LAST_APPLIED: spec.to_string() } });
        let store =
            Store::of([json!({ "apiVersion": API_VERSION, "kind": "DataPlane", "metadata": metadata, "spec": spec })]);
        let plane = Reader::detached(&store, "n").get::<DataPlaneSpec>("p").unwrap();
        assert!(plane.spec.kubernetes_cluster.has_inline_secret());
        assert!(!format!("{plane:?}").contains("hunter2"));
    }
}

//! The indexed caches of one service.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use api_types::{AnyObject, Kind, version_of};
use hierarchy::{Scope, Summary};
use kube::api::DynamicObject;
use parking_lot::RwLock;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    CacheOptions, Change, Entry, Hub, Index, Mirror, Name, Topic, Versioned,
    packing::{Packer, Recent},
    watch::Event,
};

#[derive(Default)]
pub(crate) struct KindCache {
    pub cache_options: CacheOptions,
    packer: Packer,
    /// One for each watched namespace; the empty name stands for all.
    mirrors: HashMap<String, Mirror<Entry>>,
    /// The queue of the kind's own controller.
    pub queue: Option<UnboundedSender<Name>>,
    /// The objects with an `OwnWrite`, each with whether a wake has been held back for it.
    pub writing: HashMap<Name, bool>,
}

#[derive(Default)]
pub(crate) struct Caches {
    pub by_kind: HashMap<Kind, KindCache>,
    /// By scope.
    pub index: Index,
}

/// The indexed caches of one service.
#[derive(Clone, Default)]
pub struct Store {
    pub(crate) caches: Arc<RwLock<Caches>>,
    recent: Arc<Recent>,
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

/// Stands for a change in a scope that is not only of a status.
pub(crate) fn edits_topic(scope: Topic) -> Topic {
    Topic::of(("edits", scope))
}

fn is_edit(change: &Change<Entry>) -> bool {
    let [old, new] =
        [&change.old, &change.new].map(|entry| entry.as_ref().map(|entry| entry.edits));
    old != new
}

impl KindCache {
    /// Queues an object for the kind's own controller.
    pub fn wake(&self, name: Name) {
        if let Some(queue) = self.queue.as_ref() {
            let _ = queue.send(name);
        }
    }
}

impl Caches {
    /// One object. Panics for a kind that is not watched.
    pub fn entry(&self, kind: Kind, name: &Name) -> Option<&Arc<Entry>> {
        let cache = self
            .by_kind
            .get(&kind)
            .unwrap_or_else(|| panic!("{kind} is read but not watched"));
        cache.mirrors.values().find_map(|mirror| mirror.get(name))
    }

    /// The name of each object of a kind.
    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &Name> {
        self.by_kind[&kind]
            .mirrors
            .values()
            .flat_map(|mirror| mirror.iter().map(|(name, _)| name))
    }
}

impl Store {
    /// A store of the given manifests, for deciding without a cluster.
    pub fn of(manifests: impl IntoIterator<Item = Value>) -> Self {
        let store = Self::default();
        for kind in Kind::ALL {
            store.cache_with(*kind, |cache_options| cache_options.whole = true);
        }
        for manifest in manifests {
            store.put(manifest);
        }
        store
    }

    /// Adds or replaces a manifest in a store that no watch feeds.
    pub fn put(&self, manifest: Value) {
        static VERSION: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
        if let (Some(kind), Ok(mut object)) = (
            Kind::of(&manifest),
            serde_json::from_value::<DynamicObject>(manifest),
        ) {
            object.metadata.resource_version = Some(
                VERSION
                    .fetch_add(1, std::sync::atomic::Ordering::Relaxed)
                    .to_string(),
            );
            self.observe(kind, "", Event::Apply(object));
        }
    }

    /// Caches a kind from now on, and changes how much of each object is kept.
    pub fn cache_with(&self, kind: Kind, change: impl FnOnce(&mut CacheOptions)) {
        change(
            &mut self
                .caches
                .write()
                .by_kind
                .entry(kind)
                .or_default()
                .cache_options,
        );
    }

    /// Sends the name of each object of a kind that changes.
    pub fn feed(&self, kind: Kind, queue: UnboundedSender<Name>) {
        self.caches.write().by_kind.entry(kind).or_default().queue = Some(queue);
    }

    /// Whether a kind may be read.
    pub fn is_cached(&self, kind: Kind) -> bool {
        self.caches.read().by_kind.contains_key(&kind)
    }

    /// The kinds that are cached.
    pub fn kinds(&self) -> Vec<Kind> {
        self.caches.read().by_kind.keys().copied().collect()
    }

    /// How much of each object of a kind is kept.
    pub fn cache_options(&self, kind: Kind) -> CacheOptions {
        self.caches
            .read()
            .by_kind
            .get(&kind)
            .map(|cache| cache.cache_options)
            .unwrap_or_default()
    }

    /// The object of an entry of a kind that is kept whole. `Err` if it can't be read as its kind.
    pub fn object(&self, kind: Kind, entry: &Entry) -> Result<AnyObject, String> {
        entry
            .object(kind, &self.recent)
            .unwrap_or_else(|| panic!("only summaries of {kind} are kept"))
    }

    /// One object. Panics for a kind that is not watched.
    pub fn entry(&self, kind: Kind, name: &Name) -> Option<Arc<Entry>> {
        self.caches.read().entry(kind, name).cloned()
    }

    /// Whether what one watch has brought is at least as new as a list that was taken at `version`.
    pub fn has_caught_up(
        &self,
        kind: Kind,
        watched: &str,
        listed: &HashMap<Name, u64>,
        version: u64,
    ) -> bool {
        let caches = self.caches.read();
        let mut known = caches.by_kind[&kind]
            .mirrors
            .get(watched)
            .into_iter()
            .flat_map(Mirror::iter);
        known.all(|(name, entry)| entry.version() >= listed.get(name).copied().unwrap_or(version))
    }

    /// Every summary of a kind, in every namespace.
    pub fn summaries(&self, kind: Kind) -> Vec<Arc<Summary>> {
        let caches = self.caches.read();
        let names: BTreeSet<&Name> = caches.names(kind).collect();
        names
            .into_iter()
            .filter_map(|name| Some(caches.entry(kind, name)?.summary()))
            .collect()
    }

    /// Takes an event of the watch of one namespace, or of all if `watched` is empty.
    pub fn observe(&self, kind: Kind, watched: &str, event: Event<DynamicObject>) {
        let mut caches = self.caches.write();
        let cache = caches.by_kind.entry(kind).or_default();
        let cache_options = cache.cache_options;
        for change in cache
            .mirrors
            .entry(watched.into())
            .or_default()
            .observe(event, |o| {
                Entry::of(kind, cache_options, &mut cache.packer, o)
            })
        {
            self.announce(&mut caches, kind, change, true);
        }
    }

    /// Takes the answer to a write. `wake` is false where the object's own reconcile wrote it. The answer may still
    /// hold somebody's edit, which the watch will then not show as news.
    pub(crate) fn record(&self, kind: Kind, object: DynamicObject, wake: bool) {
        let mut caches = self.caches.write();
        let Some(cache) = caches.by_kind.get_mut(&kind) else {
            return;
        };
        let name = Name::of(&object.metadata);
        let organization = if kind.is_namespaced() {
            &name.namespace
        } else {
            &name.name
        };
        let mirror = cache
            .mirrors
            .iter_mut()
            .find(|(watched, _)| watched.is_empty() || ***watched == **organization);
        if let Some((_, mirror)) =
            mirror.filter(|(_, mirror)| mirror.is_behind(&name, version_of(&object.metadata)))
            && let Some(change) = mirror.record(
                name,
                Arc::new(Entry::of(
                    kind,
                    cache.cache_options,
                    &mut cache.packer,
                    object,
                )),
            )
        {
            let wake = wake || is_edit(&change);
            self.announce(&mut caches, kind, change, wake);
        }
    }

    fn announce(&self, caches: &mut Caches, kind: Kind, change: Change<Entry>, wake: bool) {
        self.wake_readers(caches, kind, &change);
        if !wake {
            return;
        }
        let Some(cache) = caches.by_kind.get_mut(&kind) else {
            return;
        };
        match cache.writing.get_mut(&change.name) {
            Some(is_held) if !is_edit(&change) => *is_held = true,
            _ => cache.wake(change.name),
        }
    }

    fn wake_readers(&self, caches: &mut Caches, kind: Kind, change: &Change<Entry>) {
        let [was_shown, shown] =
            [&change.old, &change.new].map(|entry| entry.as_ref().map(|entry| entry.shown));
        let is_news = was_shown != shown;
        let [old, new] = [&change.old, &change.new]
            .map(|entry| entry.as_ref().map_or(&[][..], |entry| &entry.scopes));
        for scope in old.iter().chain(new).collect::<BTreeSet<_>>() {
            let moves = old.contains(scope) != new.contains(scope);
            if moves {
                let had_any = caches.index.has_any(*scope);
                caches.index.set(*scope, &change.name, new.contains(scope));
                if had_any != caches.index.has_any(*scope) {
                    self.hub.notify(emptiness_topic(*scope));
                }
            }
            if moves || (is_news && is_edit(change)) {
                self.hub.notify(edits_topic(*scope));
            }
            if moves || is_news {
                self.hub.notify(*scope);
            }
        }
        if is_news {
            self.hub.notify(object_topic(kind, &change.name));
            self.hub.notify(Topic::of(kind));
        }
    }
}

#[cfg(test)]
mod tests {
    use api_types::{API_VERSION, DataPlaneSpec, ReleaseSpec, labels};
    use serde_json::json;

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
        store.observe(
            Kind::Release,
            "",
            Event::Apply(version(1, json!({ "generation": 1 }))),
        );
        woken.try_recv().unwrap();
        let answers = [
            (
                json!({ "generation": 1, "finalizers": ["ours"], "annotations": { labels::FIRST_PLANE: "a/b" } }),
                false,
            ),
            (json!({ "generation": 2 }), true),
            (json!({ "generation": 2 }), false),
            (
                json!({ "generation": 2, "annotations": { labels::SUSPEND: "true" } }),
                true,
            ),
            (
                json!({ "generation": 2, "annotations": { labels::SUSPEND: "true" }, "labels": { "a": "b" } }),
                true,
            ),
        ];
        for (number, (metadata, wakes)) in (2..).zip(answers) {
            store.record(Kind::Release, version(number, metadata), false);
            assert_eq!(woken.try_recv().is_ok(), wakes, "version {number}");
        }
    }

    #[test]
    fn a_reader_is_woken_only_by_what_it_may_go_by_and_always_reads_the_newest() {
        for packed in [false, true] {
            let store = Store::of([]);
            store.cache_with(Kind::Release, |cache_options| cache_options.packed = packed);
            let (read, changed) = Reader::signalling(&store, "n");
            let spec = |environment| json!({ "environmentName": environment, "owner": { "projectName": "p", "componentName": "c" } });
            let mut release = json!({ "apiVersion": API_VERSION, "kind": "Release", "metadata": { "name": "r", "namespace": "n" }, "spec": spec("a") });
            assert!(read.get::<ReleaseSpec>("r").is_none());
            for (place, key, value, wakes) in [
                ("metadata", "generation", json!(1), true),
                ("metadata", "finalizers", json!(["ours"]), false),
                ("metadata", "labels", json!({ "a": "b" }), true),
                ("spec", "interval", json!("1m"), true),
                ("status", "lastHandledReconcileAt", json!("now"), true),
            ] {
                release[place][key] = value.clone();
                store.put(release.clone());
                assert_eq!(
                    futures::FutureExt::now_or_never(changed.notified()).is_some(),
                    wakes,
                    "{key}"
                );
                assert_eq!(
                    read.manifest(Kind::Release, "r").unwrap()[place][key],
                    value
                );
            }
        }
    }

    #[test]
    fn the_note_of_a_first_plane_wakes_only_those_who_ask_what_is_on_that_plane() {
        use fixtures::{ORG, release, stored, with};
        let store = Store::of([stored(release("r", &[]))]);
        let [(by_name, named), (by_plane, placed)] =
            [(); 2].map(|()| Reader::signalling(&store, ORG));
        let on_plane = || {
            by_plane.summaries(
                Kind::Release,
                &Scope::on_plane(&api_types::PlaneRef::data(ORG, "east")),
            )
        };
        assert!(by_name.summary(Kind::Release, "r").is_some() && on_plane().is_empty());
        let note = format!(
            "metadata: {{annotations: {{{}: {ORG}/east}}}}",
            labels::FIRST_PLANE
        );
        store.put(with(stored(release("r", &[])), &note));
        let woken = [named, placed]
            .map(|changed| futures::FutureExt::now_or_never(changed.notified()).is_some());
        assert_eq!((woken, on_plane().len()), ([false, true], 1));
    }

    #[test]
    fn an_inline_credential_never_enters_a_cache() {
        let spec = json!({
            "kubernetesCluster": { "server": "s", "tls": { "ca": {} }, "auth": { "bearerToken": { "value": "hunter2" } } },
            "gateway": { "publicVirtualHost": "p", "organizationVirtualHost": "o" },
            "registry": { "prefix": "r" },
        });
        let metadata = json!({ "name": "p", "namespace": "n", "annotations": { labels::LAST_APPLIED: spec.to_string() } });
        let store = Store::of([
            json!({ "apiVersion": API_VERSION, "kind": "DataPlane", "metadata": metadata, "spec": spec }),
        ]);
        let plane = Reader::detached(&store, "n")
            .get::<DataPlaneSpec>("p")
            .unwrap();
        assert!(plane.spec.kubernetes_cluster.has_inline_secret());
        assert!(!format!("{plane:?}").contains("hunter2"));
    }
}

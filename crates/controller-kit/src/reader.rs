//! Reads from the caches. Each read subscribes the reader to what it asked for.

use std::sync::Arc;

use api_types::{Kind, Object, Problem, Spec};
use hierarchy::{Outline, Scope};

use crate::{
    Name, Store, Subscription, Topic,
    store::{emptiness_topic, object_topic, scope_topic},
};

/// A view of one namespace, so that no reference can cross into another by mistake.
#[derive(Clone)]
pub struct Reader {
    store: Store,
    subscription: Arc<Subscription>,
    namespace: Arc<str>,
}

impl Reader {
    pub fn new(store: &Store, subscription: Arc<Subscription>, namespace: &str) -> Self {
        Self { store: store.clone(), subscription, namespace: namespace.into() }
    }

    /// A reader that nothing wakes.
    pub fn detached(store: &Store, namespace: &str) -> Self {
        Self::new(store, Arc::new(store.hub.subscribe(|| ())), namespace)
    }

    /// A reader for a task that is not a reconcile, with the signal that something that it read has changed.
    pub fn signalling(store: &Store, namespace: &str) -> (Self, Arc<tokio::sync::Notify>) {
        let changed = Arc::new(tokio::sync::Notify::new());
        let signal = changed.clone();
        (Self::new(store, Arc::new(store.hub.subscribe(move || signal.notify_one())), namespace), changed)
    }

    /// The same view, for reads that need not wake this reader.
    pub fn unwatched(&self) -> Self {
        Self::detached(&self.store, &self.namespace)
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// Subscribes to something outside the caches, such as an object on a plane.
    pub fn follow(&self, topic: Topic) {
        self.subscription.follow(topic);
    }

    fn name(&self, kind: Kind, name: &str) -> Name {
        let name = Name::new(if kind.is_namespaced() { &self.namespace } else { "" }, name);
        self.follow(object_topic(kind, &name));
        name
    }

    /// The outline of the object with this `metadata.name`.
    pub fn outline(&self, kind: Kind, name: &str) -> Option<Arc<Outline>> {
        let name = self.name(kind, name);
        Some(self.store.shelves.read().entry(kind, &name)?.outline.clone())
    }

    /// The object with this `metadata.name`.
    pub fn get<S: Spec>(&self, name: &str) -> Option<Arc<Object<S>>> {
        self.whole(&self.name(S::KIND, name))
    }

    /// The same as a manifest, for a caller that serves several kinds alike.
    pub fn manifest(&self, kind: Kind, name: &str) -> Option<serde_json::Value> {
        let name = self.name(kind, name);
        kind.encode(self.store.shelves.read().entry(kind, &name)?.object.as_ref()?.as_ref().ok()?)
    }

    fn whole<S: Spec>(&self, name: &Name) -> Option<Arc<Object<S>>> {
        let shelves = self.store.shelves.read();
        let object = shelves.entry(S::KIND, name)?.object.clone();
        object.unwrap_or_else(|| panic!("only outlines of {} are kept", S::KIND)).ok()?.downcast().ok()
    }

    /// The outlines in a scope, by name.
    pub fn outlines(&self, kind: Kind, scope: &Scope) -> Vec<Arc<Outline>> {
        let topic = scope_topic(kind, &self.namespace, scope);
        self.follow(topic);
        let shelves = self.store.shelves.read();
        assert!(shelves.by_kind.contains_key(&kind), "{kind} is read but not watched");
        shelves.index.members(topic).filter_map(|name| Some(shelves.entry(kind, name)?.outline.clone())).collect()
    }

    pub fn outlines_of(&self, kinds: &[Kind], scope: &Scope) -> Vec<Arc<Outline>> {
        kinds.iter().flat_map(|kind| self.outlines(*kind, scope)).collect()
    }

    /// The objects in a scope, by name.
    pub fn list<S: Spec>(&self, scope: &Scope) -> Vec<Arc<Object<S>>> {
        self.outlines(S::KIND, scope)
            .iter()
            .filter_map(|found| self.whole(&Name::new(&found.namespace, &found.name)))
            .collect()
    }

    /// Every object of a kind, in every namespace. Not for a reconcile, whose cost must not grow with what exists.
    pub fn everywhere<S: Spec>(&self) -> Vec<Arc<Object<S>>> {
        self.follow(Topic::of(S::KIND));
        let names: Vec<Name> = self.store.shelves.read().names(S::KIND).cloned().collect();
        names.iter().filter_map(|name| self.whole(name)).collect()
    }

    /// Whether a scope holds anything. Only a change of that answer wakes the reader.
    pub fn any(&self, kinds: &[Kind], scope: &Scope) -> bool {
        kinds.iter().any(|kind| {
            let topic = scope_topic(*kind, &self.namespace, scope);
            self.follow(emptiness_topic(topic));
            self.store.shelves.read().index.has_any(topic)
        })
    }

    /// The outline that a reference means.
    pub fn resolve(&self, kind: Kind, siblings: &Scope, name: &str) -> Result<Arc<Outline>, Problem> {
        hierarchy::pick(name, self.outlines(kind, &siblings.named(name))).ok_or_else(|| Problem::not_found(kind, name))
    }

    /// The object that a reference means.
    pub fn find<S: Spec>(&self, siblings: &Scope, name: &str) -> Result<Arc<Object<S>>, Problem> {
        let found = self.resolve(S::KIND, siblings, name)?;
        let unreadable =
            || Problem::waiting("InvalidObject", format!("{found} can't be read; its own status says why"));
        self.whole(&Name::new(&found.namespace, &found.name)).ok_or_else(unreadable)
    }

    /// The object that a reference to something of the whole organization means.
    pub fn named<S: Spec>(&self, name: &str) -> Result<Arc<Object<S>>, Problem> {
        self.find(&Scope::organization(), name)
    }

    /// A parent that exists and stays, so that children may be made under it.
    pub fn living(&self, kind: Kind, siblings: &Scope, name: &str) -> Result<Arc<Outline>, Problem> {
        match self.resolve(kind, siblings, name)? {
            found if found.deleting => {
                Err(Problem::progressing(format!("{kind}Finalizing"), format!("{found} is being deleted")))
            }
            found => Ok(found),
        }
    }

    /// The Component that an object names, if both it and its Project exist and stay.
    pub fn living_component(&self, project: &str, component: &str) -> Result<Arc<Outline>, Problem> {
        self.living(Kind::Project, &Scope::organization(), project)?;
        self.living(Kind::Component, &Scope::project(project), component)
    }

    /// The names by which references reach this object and no other.
    pub fn names_of<'a>(&self, outline: &'a Outline) -> Vec<&'a str> {
        let is_ours = |name: &&str| {
            let found = self.resolve(outline.kind, &outline.siblings(), name);
            !outline.kind.is_namespaced() || found.map_or(true, |found| found.uid == outline.uid)
        };
        outline.names().filter(is_ours).collect()
    }
}

//! Reads from the caches. Each read subscribes the reader to what it asked for.

use std::{ops::Deref, sync::Arc};

use api_types::{AnyObject, Kind, Name, Object, Spec};
use hierarchy::{Scope, Source, Summary, View};

use crate::{
    Store, Subscription, Topic,
    store::{edits_topic, emptiness_topic, object_topic, scope_topic},
};

struct Subscribed {
    store: Store,
    subscription: Arc<Subscription>,
}

/// A part of another source.
struct Part<F> {
    whole: Arc<Subscribed>,
    shows: F,
}

impl<F: Fn(&Summary) -> bool + Send + Sync> Source for Part<F> {
    fn summary(&self, kind: Kind, name: &Name) -> Option<Arc<Summary>> {
        self.whole
            .summary(kind, name)
            .filter(|found| (self.shows)(found))
    }

    fn summaries(&self, kind: Kind, namespace: &str, scope: &Scope) -> Vec<Arc<Summary>> {
        self.whole
            .summaries(kind, namespace, scope)
            .into_iter()
            .filter(|found| (self.shows)(found))
            .collect()
    }

    fn object(&self, of: &Summary) -> Option<AnyObject> {
        self.whole.object(of)
    }
}

impl Subscribed {
    fn members(&self, kind: Kind, scope: Topic) -> Vec<Arc<Summary>> {
        let caches = self.store.caches.read();
        assert!(
            caches.by_kind.contains_key(&kind),
            "{kind} is read but not watched"
        );
        caches
            .index
            .members(scope)
            .filter_map(|name| Some(caches.entry(kind, name)?.summary()))
            .collect()
    }
}

impl Source for Subscribed {
    fn summary(&self, kind: Kind, name: &Name) -> Option<Arc<Summary>> {
        self.subscription.follow(object_topic(kind, name));
        Some(self.store.entry(kind, name)?.summary())
    }

    fn summaries(&self, kind: Kind, namespace: &str, scope: &Scope) -> Vec<Arc<Summary>> {
        let topic = scope_topic(kind, namespace, scope);
        self.subscription.follow(topic);
        self.members(kind, topic)
    }

    fn summaries_ignoring_status(
        &self,
        kind: Kind,
        namespace: &str,
        scope: &Scope,
    ) -> Vec<Arc<Summary>> {
        let topic = scope_topic(kind, namespace, scope);
        self.subscription.follow(edits_topic(topic));
        self.members(kind, topic)
    }

    /// Only a change of the answer wakes the reader.
    fn any(&self, kind: Kind, namespace: &str, scope: &Scope) -> bool {
        let topic = scope_topic(kind, namespace, scope);
        self.subscription.follow(emptiness_topic(topic));
        self.store.caches.read().index.has_any(topic)
    }

    fn object(&self, of: &Summary) -> Option<AnyObject> {
        self.store
            .object(
                of.kind,
                &*self
                    .store
                    .entry(of.kind, &Name::new(&of.namespace, &of.name))?,
            )
            .ok()
    }
}

/// A [`View`] of the caches.
#[derive(Clone)]
pub struct Reader {
    view: View,
    source: Arc<Subscribed>,
}

impl Deref for Reader {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

impl Reader {
    /// A reader whose reads go into `subscription`.
    pub fn new(store: &Store, subscription: Arc<Subscription>, namespace: &str) -> Self {
        let source = Arc::new(Subscribed {
            store: store.clone(),
            subscription,
        });
        Self {
            view: View::new(source.clone(), namespace),
            source,
        }
    }

    /// A reader that nothing wakes.
    pub fn detached(store: &Store, namespace: &str) -> Self {
        Self::new(store, Arc::new(store.hub.subscribe(|| ())), namespace)
    }

    /// A reader for a task that is not a reconcile, with the signal that something that it read has changed.
    pub fn signalling(store: &Store, namespace: &str) -> (Self, Arc<tokio::sync::Notify>) {
        let changed = Arc::new(tokio::sync::Notify::new());
        let signal = changed.clone();
        (
            Self::new(
                store,
                Arc::new(store.hub.subscribe(move || signal.notify_one())),
                namespace,
            ),
            changed,
        )
    }

    /// The same view, for reads that need not wake this reader.
    pub fn unwatched(&self) -> Self {
        Self::detached(&self.source.store, self.namespace())
    }

    /// A reader whose view holds only what `shows` picks.
    pub fn only(self, shows: impl Fn(&Summary) -> bool + Send + Sync + 'static) -> Self {
        Self {
            view: View::new(
                Arc::new(Part {
                    whole: self.source.clone(),
                    shows,
                }),
                self.namespace(),
            ),
            ..self
        }
    }

    /// The same reader, for another namespace.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self {
            view: self.view.in_namespace(namespace),
            source: self.source.clone(),
        }
    }

    /// Subscribes to something outside the caches, such as an object on a plane.
    pub fn follow(&self, topic: Topic) {
        self.source.subscription.follow(topic);
    }

    /// Takes back the reads of one object by its name, until it is read again.
    pub fn unfollow(&self, kind: Kind, name: &str) {
        self.source
            .subscription
            .unfollow(object_topic(kind, &Name::new(self.namespace(), name)));
    }

    /// Every object of a kind, in every namespace. Not for a reconcile, whose cost must not grow with what exists.
    pub fn everywhere<S: Spec>(&self) -> Vec<Arc<Object<S>>> {
        self.follow(Topic::of(S::KIND));
        self.source
            .store
            .summaries(S::KIND)
            .iter()
            .filter_map(|found| self.full_object(found))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use fixtures::*;
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_read_subscribes_to_what_it_asked_for_and_to_nothing_else() {
        let store = Store::of([]);
        let (read, changed) = Reader::signalling(&store, ORG);
        let wakes = |manifest| {
            store.put(stored(manifest));
            changed.notified().now_or_never().is_some()
        };
        assert!(read.summary(Kind::Component, "cart").is_none());
        assert!(!read.any(&[Kind::Workload], &Scope::project("default")));
        assert!(!wakes(component("other", "Service")));
        assert!(wakes(component("cart", "Service")));
        assert!(wakes(workload("first", "image")));
        assert!(!wakes(workload("second", "image")));
        assert_eq!(
            read.summaries(Kind::Workload, &Scope::project("default"))
                .len(),
            2
        );
        assert!(wakes(workload("second", "changed")));
        read.unfollow(Kind::Component, "cart");
        assert!(!wakes(component("cart", "WebApplication")));
    }

    #[test]
    fn a_stated_read_is_woken_by_an_edit_and_not_by_a_status() {
        let store = Store::of([]);
        let (read, changed) = Reader::signalling(&store, ORG);
        let wakes = |patch: &str| {
            store.put(with(stored(component("cart", "Service")), patch));
            changed.notified().now_or_never().is_some()
        };
        assert!(
            read.spec_only()
                .summaries(Kind::Component, &Scope::project("default"))
                .is_empty()
        );
        assert!(wakes("metadata: {generation: 1}"));
        assert!(!wakes(
            "{metadata: {generation: 1}, status: {observedGeneration: 1}}"
        ));
        assert!(wakes("metadata: {generation: 2}"));
        assert!(wakes(
            "metadata: {generation: 2, deletionTimestamp: '2030-01-01T00:00:00Z'}"
        ));
    }
}

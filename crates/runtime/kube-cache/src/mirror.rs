//! A copy of one watched collection that also takes the answers to our own writes, so that a reconcile never reads
//! something older than what the last one wrote.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use api_types::{Name, version_of};
use kube::{api::DynamicObject, runtime::watcher::Event};

/// Something that has a resource version.
pub trait Versioned {
    fn version(&self) -> u64;
}

/// An object before and after an event.
#[derive(Debug)]
pub struct Change<V> {
    pub name: Name,
    pub old: Option<Arc<V>>,
    pub new: Option<Arc<V>>,
}

/// The objects of one watch, with our own writes that it has yet to show.
pub struct Mirror<V> {
    entries: HashMap<Name, Arc<V>>,
    /// During a list: what it has not shown yet.
    unseen: HashSet<Name>,
    /// The newest version that the watch has shown.
    watched: u64,
}

impl<V> Default for Mirror<V> {
    fn default() -> Self {
        Self {
            entries: HashMap::new(),
            unseen: HashSet::new(),
            watched: 0,
        }
    }
}

impl<V: Versioned> Mirror<V> {
    /// One object.
    pub fn get(&self, name: &Name) -> Option<&Arc<V>> {
        self.entries.get(name)
    }

    /// Every object, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Arc<V>)> {
        self.entries.iter()
    }

    /// Takes a watch event. `digest` turns an object into what is kept of it.
    pub fn observe(
        &mut self,
        event: Event<DynamicObject>,
        digest: impl FnOnce(DynamicObject) -> V,
    ) -> Vec<Change<V>> {
        match event {
            Event::Init => {
                self.unseen = self.entries.keys().cloned().collect();
                self.watched = 0;
                Vec::new()
            }
            Event::InitApply(object) | Event::Apply(object) => {
                let name = Name::of(&object.metadata);
                let version = version_of(&object.metadata);
                self.watched = self.watched.max(version);
                // A list is believed even when it goes back, as it does after the server was restored from a backup.
                let listed = self.unseen.remove(&name);
                let known = self.entries.get(&name).is_some_and(|old| {
                    old.version() == version || (old.version() > version && !listed)
                });
                if known {
                    Vec::new()
                } else {
                    vec![self.put(name, digest(object))]
                }
            }
            Event::Delete(object) => {
                let name = Name::of(&object.metadata);
                let version = version_of(&object.metadata);
                self.watched = self.watched.max(version);
                let recreated = self
                    .entries
                    .get(&name)
                    .is_some_and(|old| old.version() > version);
                if recreated {
                    Vec::new()
                } else {
                    self.remove(name).into_iter().collect()
                }
            }
            Event::InitDone => std::mem::take(&mut self.unseen)
                .into_iter()
                .filter_map(|name| self.remove(name))
                .collect(),
        }
    }

    /// Whether this version of an object would be news.
    pub fn is_behind(&self, name: &Name, version: u64) -> bool {
        version
            > self
                .entries
                .get(name)
                .map_or(0, |old| old.version())
                .max(self.watched)
    }

    /// Takes the answer to a write, unless the watch is past it: the object may be gone by then.
    pub fn record(&mut self, name: Name, value: Arc<V>) -> Option<Change<V>> {
        self.is_behind(&name, value.version()).then(|| {
            self.unseen.remove(&name);
            self.put(name, value)
        })
    }

    fn put(&mut self, name: Name, value: impl Into<Arc<V>>) -> Change<V> {
        // The caches' indexes then share one copy of the name.
        let name = self
            .entries
            .get_key_value(&name)
            .map_or(name.clone(), |(known, _)| known.clone());
        let new = value.into();
        Change {
            old: self.entries.insert(name.clone(), new.clone()),
            new: Some(new),
            name,
        }
    }

    fn remove(&mut self, name: Name) -> Option<Change<V>> {
        Some(Change {
            old: Some(self.entries.remove(&name)?),
            new: None,
            name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Versioned for u64 {
        fn version(&self) -> u64 {
            *self
        }
    }

    fn see(
        mirror: &mut Mirror<u64>,
        event: fn(DynamicObject) -> Event<DynamicObject>,
        version: u64,
    ) {
        let object = serde_json::json!({ "metadata": { "name": "a", "resourceVersion": version.to_string() } });
        mirror.observe(event(serde_json::from_value(object).unwrap()), |object| {
            version_of(&object.metadata)
        });
    }

    fn held(mirror: &Mirror<u64>) -> Option<u64> {
        mirror.get(&Name::new("", "a")).map(|version| **version)
    }

    #[test]
    fn a_late_event_does_not_undo_a_write() {
        let mut mirror = Mirror::default();
        mirror.record(Name::new("", "a"), Arc::new(9));
        see(&mut mirror, Event::Apply, 7);
        see(&mut mirror, Event::Delete, 8);
        assert_eq!(held(&mirror), Some(9));
    }

    #[test]
    fn a_late_answer_does_not_revive_what_is_gone() {
        let mut mirror = Mirror::default();
        see(&mut mirror, Event::Delete, 8);
        mirror.record(Name::new("", "a"), Arc::new(7));
        assert_eq!(held(&mirror), None);
    }

    #[test]
    fn a_new_list_is_believed() {
        let mut mirror = Mirror::default();
        see(&mut mirror, Event::Apply, 7);
        see(&mut mirror, |_| Event::Init, 0);
        see(&mut mirror, Event::InitApply, 3);
        see(&mut mirror, |_| Event::InitDone, 0);
        assert_eq!(held(&mirror), Some(3));
        see(&mut mirror, |_| Event::Init, 0);
        see(&mut mirror, |_| Event::InitDone, 0);
        assert_eq!(held(&mirror), None);
    }
}

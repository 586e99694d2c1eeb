//! A cache of a kind that is not one of ours.

use std::{collections::HashMap, sync::Arc};

use kube::api::DynamicObject;
use parking_lot::Mutex;

use crate::{Hub, Index, Mirror, Name, Reader, Topic, Versioned, version_of, watch::Event};

impl Versioned for DynamicObject {
    fn version(&self) -> u64 {
        version_of(&self.metadata)
    }
}

#[derive(Default)]
struct State {
    /// By watched namespace.
    mirrors: HashMap<String, Mirror<DynamicObject>>,
    groups: Index,
}

/// Like the [`crate::Store`], it wakes whoever read an object when that changes.
#[derive(Clone)]
pub struct Cache {
    id: Topic,
    state: Arc<Mutex<State>>,
}

impl Cache {
    /// `id` tells it from the service's other caches.
    pub fn new(id: Topic) -> Self {
        Self {
            id,
            state: Arc::default(),
        }
    }

    /// Takes an event of the watch of one namespace. With a `label`, objects are grouped by its value.
    pub fn observe(
        &self,
        hub: &Hub,
        watched: &str,
        label: Option<&str>,
        event: Event<DynamicObject>,
    ) {
        let mut state = self.state.lock();
        let slim = |mut object: DynamicObject| {
            object.metadata.managed_fields = None;
            object
        };
        for change in state
            .mirrors
            .entry(watched.into())
            .or_default()
            .observe(event, slim)
        {
            for (object, present) in [(&change.old, false), (&change.new, true)] {
                let value = object.as_ref().zip(label).and_then(|(object, label)| {
                    api_types::labels::get(&object.metadata.labels, label)
                });
                let Some(value) = value else { continue };
                let group = Topic::of((self.id, "group", &*change.name.namespace, value));
                state.groups.set(group, &change.name, present);
                hub.notify(group);
            }
            hub.notify(Topic::of((self.id, &change.name)));
        }
    }

    /// One object. The reader is woken when it changes.
    pub fn get(&self, read: &Reader, name: &Name) -> Option<Arc<DynamicObject>> {
        read.follow(Topic::of((self.id, name)));
        self.state
            .lock()
            .mirrors
            .values()
            .find_map(|mirror| mirror.get(name).cloned())
    }

    /// The objects in the reader's namespace whose label has this value.
    pub fn group(&self, read: &Reader, value: &str) -> Vec<Arc<DynamicObject>> {
        let group = Topic::of((self.id, "group", read.namespace(), value));
        read.follow(group);
        let names = Vec::from_iter(self.state.lock().groups.members(group).cloned());
        names
            .iter()
            .filter_map(|name| self.get(read, name))
            .collect()
    }
}

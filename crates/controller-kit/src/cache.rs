//! A cache of a kind that is not one of ours.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use kube::api::{ApiResource, DynamicObject};
use parking_lot::Mutex;

use crate::{Index, Kit, Mirror, Name, Reader, Topic, Versioned, version_of, watch::Target};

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

impl Kit {
    /// Caches a kind in these namespaces. With a `label`, only objects that have it, grouped by its value.
    pub fn cache(
        &mut self,
        resource: &ApiResource,
        namespaces: BTreeSet<String>,
        label: Option<&'static str>,
    ) -> Cache {
        self.cache_where(resource, namespaces, label, "")
    }

    /// The same, but only objects that a field selector matches.
    pub(crate) fn cache_where(
        &mut self,
        resource: &ApiResource,
        namespaces: BTreeSet<String>,
        label: Option<&'static str>,
        fields: &str,
    ) -> Cache {
        let cache = Cache { id: Topic::of((&resource.kind, fields)), state: Arc::default() };
        for namespace in namespaces {
            let target = Target::new(&self.write.client, resource.clone(), &namespace)
                .labels(label.unwrap_or_default())
                .fields(fields);
            let (Cache { id, state }, hub) = (cache.clone(), self.store.hub.clone());
            self.follow(target, move |event| {
                let mut state = state.lock();
                let slim = |mut object: DynamicObject| {
                    object.metadata.managed_fields = None;
                    object
                };
                for change in state.mirrors.entry(namespace.clone()).or_default().observe(event, slim) {
                    for (object, present) in [(&change.old, false), (&change.new, true)] {
                        let value = object
                            .as_ref()
                            .zip(label)
                            .and_then(|(object, label)| api_types::labels::get(&object.metadata.labels, label));
                        let Some(group) = value.map(|value| Topic::of((id, "group", &*change.name.namespace, value)))
                        else {
                            continue;
                        };
                        state.groups.set(group, &change.name, present);
                        hub.notify(group);
                    }
                    hub.notify(Topic::of((id, &change.name)));
                }
            });
        }
        cache
    }
}

impl Cache {
    pub fn get(&self, read: &Reader, name: &Name) -> Option<Arc<DynamicObject>> {
        read.follow(Topic::of((self.id, name)));
        self.state.lock().mirrors.values().find_map(|mirror| mirror.get(name).cloned())
    }

    /// The objects in the reader's namespace whose label has this value.
    pub fn group(&self, read: &Reader, value: &str) -> Vec<Arc<DynamicObject>> {
        let group = Topic::of((self.id, "group", read.namespace(), value));
        read.follow(group);
        let names = Vec::from_iter(self.state.lock().groups.members(group).cloned());
        names.iter().filter_map(|name| self.get(read, name)).collect()
    }
}

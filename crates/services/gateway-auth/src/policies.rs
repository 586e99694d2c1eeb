//! The cluster's AuthPolicies, each as a guard. They stay as they were last seen while the API server is down.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use api_types::{Name, OWN_GROUP, VERSION, auth_policy, decode, version_of};
use jwks::KeySet;
use kube::{
    Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use kube_cache::{
    Mirror, Versioned,
    watch::{Event, Target},
};
use parking_lot::RwLock;
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    credentials::Credentials,
    guard::{Guard, Sources},
};

/// The AuthPolicy kind.
pub fn resource() -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(OWN_GROUP, VERSION, auth_policy::KIND),
        "authpolicies",
    )
}

pub struct Policy {
    version: u64,
    pub uid: String,
    pub generation: Option<i64>,
    /// Its `Ready` condition as it is stored.
    pub stored: Value,
    /// With one that can't be read, every request is refused.
    pub guard: Result<Arc<Guard>, String>,
}

impl Versioned for Policy {
    fn version(&self) -> u64 {
        self.version
    }
}

#[derive(Default)]
pub struct Policies {
    mirror: RwLock<Mirror<Policy>>,
    is_listed: AtomicBool,
    /// Told whenever a policy's readiness may be another.
    pub changed: Arc<Notify>,
}

/// What guards have in common. Each lives as long as one of them needs it.
struct Shared {
    client: Client,
    changed: Arc<Notify>,
    key_sets: HashMap<String, Weak<KeySet>>,
    secrets: HashMap<Name, Weak<Credentials>>,
}

fn shared<K: Eq + Hash + Clone, V>(
    all: &mut HashMap<K, Weak<V>>,
    key: K,
    start: impl FnOnce(K) -> V,
) -> Arc<V> {
    all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
        all.retain(|_, value| value.strong_count() > 0);
        let value = Arc::new(start(key.clone()));
        all.insert(key, Arc::downgrade(&value));
        value
    })
}

/// A policy gets only the Secrets of its own namespace.
struct InNamespace<'a> {
    shared: &'a mut Shared,
    namespace: &'a str,
}

impl Sources for InNamespace<'_> {
    fn key_set(&mut self, url: &str) -> Arc<KeySet> {
        let Shared {
            key_sets, changed, ..
        } = self.shared;
        shared(key_sets, url.into(), |url| {
            KeySet::follow(url, changed.clone())
        })
    }

    fn secret(&mut self, name: &str) -> Arc<Credentials> {
        let Shared {
            secrets,
            client,
            changed,
            ..
        } = self.shared;
        shared(secrets, Name::new(self.namespace, name), |name| {
            Credentials::follow(client, name, changed.clone())
        })
    }
}

impl Policy {
    fn of(object: &DynamicObject, former: Option<&Policy>, shared: &mut Shared) -> Self {
        let meta = &object.metadata;
        let uid = meta.uid.clone().unwrap_or_default();
        let guard = match former {
            Some(former) if (&former.uid, former.generation) == (&uid, meta.generation) => {
                former.guard.clone()
            }
            _ => {
                let mut sources = InNamespace {
                    shared,
                    namespace: meta.namespace.as_deref().unwrap_or_default(),
                };
                let former = former.and_then(|former| former.guard.as_deref().ok());
                decode(&object.data["spec"])
                    .and_then(|spec| Guard::compile(spec, &mut sources, former))
                    .map(Arc::new)
            }
        };
        let stored = object.data["status"]["conditions"][0].clone();
        Self {
            version: version_of(meta),
            uid,
            generation: meta.generation,
            stored,
            guard,
        }
    }
}

impl Policies {
    /// Starts to watch the AuthPolicies of all namespaces.
    pub fn watch(client: &Client) -> Arc<Self> {
        let policies = Arc::<Self>::default();
        let fed = policies.clone();
        let mut shared = Shared {
            client: client.clone(),
            changed: policies.changed.clone(),
            key_sets: HashMap::new(),
            secrets: HashMap::new(),
        };
        tokio::spawn(
            Target::new(client, resource(), "").follow(move |event| match event {
                Ok(event) => fed.observe(event, &mut shared),
                Err(error) => {
                    tracing::warn!("can't watch AuthPolicies: {}", kube_cache::describe(&error))
                }
            }),
        );
        policies
    }

    fn observe(&self, event: Event<DynamicObject>, shared: &mut Shared) {
        let is_complete = matches!(event, Event::InitDone);
        let former = match &event {
            Event::Apply(object) | Event::InitApply(object) => {
                self.get(&Name::of(&object.metadata))
            }
            _ => None,
        };
        self.mirror.write().observe(event, |object| {
            Policy::of(&object, former.as_deref(), shared)
        });
        self.is_listed.fetch_or(is_complete, Relaxed);
        self.changed.notify_one();
    }

    /// Whether the first list has arrived.
    pub fn is_listed(&self) -> bool {
        self.is_listed.load(Relaxed)
    }

    /// The policy of this name.
    pub fn get(&self, name: &Name) -> Option<Arc<Policy>> {
        self.mirror.read().get(name).cloned()
    }

    /// Every policy, with its name.
    pub fn all(&self) -> Vec<(Name, Arc<Policy>)> {
        self.mirror
            .read()
            .iter()
            .map(|(name, policy)| (name.clone(), policy.clone()))
            .collect()
    }
}

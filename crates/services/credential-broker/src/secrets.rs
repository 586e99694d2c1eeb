//! Notices changes to Secrets without keeping their data, and holds on to those that a plane needs.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use api_types::{BuildPlaneSpec, DataPlaneSpec, Problem, labels::PLANE_CREDENTIAL as FINALIZER};
use controller_runtime::{
    Backoff, Kit, Mirror, Name, Reader, Store, Topic, Versioned, Writer, version_of,
    watch::{self, Target},
};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, api::Patch};
use parking_lot::Mutex;
use serde_json::json;

struct Known {
    version: u64,
    finalizers: Vec<String>,
    deleting: bool,
}

impl Versioned for Known {
    fn version(&self) -> u64 {
        self.version
    }
}

/// The metadata of Secrets, by watched namespace.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<HashMap<String, Mirror<Known>>>>);

fn topic(name: Option<&Name>) -> Topic {
    Topic::of(("secret", name))
}

impl Secrets {
    /// Watches the metadata of the Secrets in each namespace.
    pub fn watch(kit: &mut Kit) -> Self {
        let secrets = Self::default();
        for namespace in kit.namespaces() {
            let mirrors = secrets.0.clone();
            let hub = kit.store.hub.clone();
            let target = Target::new(&kit.write.client, watch::resource::<Secret>(), &namespace)
                .metadata_only();
            kit.follow(target, move |event| {
                let changes = mirrors
                    .lock()
                    .entry(namespace.clone())
                    .or_default()
                    .observe(event, |secret| Known {
                        version: version_of(&secret.metadata),
                        deleting: secret.metadata.deletion_timestamp.is_some(),
                        finalizers: secret.metadata.finalizers.unwrap_or_default(),
                    });
                for change in changes {
                    hub.notify(topic(Some(&change.name)));
                    hub.notify(topic(None));
                }
            });
        }
        let guard = secrets.clone().guard(kit.store.clone(), kit.write.clone());
        let shutdown = kit.shutdown.clone();
        kit.spawn(async move { shutdown.run_until_cancelled(guard).await.map_or(Ok(()), Ok) });
        secrets
    }

    /// The version of a Secret in the reader's namespace. A change wakes the reader.
    pub fn version(&self, read: &Reader, name: &str) -> Option<u64> {
        let name = Name::new(read.namespace(), name);
        read.follow(topic(Some(&name)));
        self.0
            .lock()
            .values()
            .find_map(|mirror| Some(mirror.get(&name)?.version))
    }

    async fn guard(self, store: Store, write: Writer) {
        let (read, changed) = Reader::signalling(&store, "");
        let mut backoff = Backoff::up_to(Duration::from_secs(60));
        read.follow(topic(None));
        loop {
            match self.settle(&read, &write).await {
                Ok(()) => {
                    backoff.reset();
                    changed.notified().await;
                }
                Err(problem) => {
                    tracing::debug!(%problem);
                    tokio::time::sleep(backoff.fail()).await;
                }
            }
        }
    }

    /// Puts the finalizer on exactly the Secrets that a plane names.
    async fn settle(&self, read: &Reader, write: &Writer) -> Result<(), Problem> {
        let data = read.everywhere::<DataPlaneSpec>();
        let build = read.everywhere::<BuildPlaneSpec>();
        let clusters = data
            .iter()
            .map(|plane| (plane.org(), &plane.spec.kubernetes_cluster));
        let clusters = clusters.chain(
            build
                .iter()
                .map(|plane| (plane.org(), &plane.spec.kubernetes_cluster)),
        );
        let needed: BTreeSet<Name> = clusters
            .flat_map(|(org, cluster)| cluster.secret_names().map(|name| Name::new(org, name)))
            .collect();
        let wrong = |(name, known): &(&Name, &Arc<Known>)| {
            if known.finalizers.iter().any(|held| held == FINALIZER) {
                !needed.contains(name)
            } else {
                needed.contains(name) && !known.deleting
            }
        };
        let wrong: Vec<(Name, Arc<Known>)> = self
            .0
            .lock()
            .values()
            .flat_map(Mirror::iter)
            .filter(wrong)
            .map(|(name, known)| (name.clone(), known.clone()))
            .collect();
        let mut problems = Vec::new();
        for (name, known) in wrong {
            let others = known
                .finalizers
                .iter()
                .map(String::as_str)
                .filter(|held| *held != FINALIZER);
            let finalizers: Vec<&str> = others
                .chain(needed.contains(&name).then_some(FINALIZER))
                .collect();
            let patch = Patch::Merge(
                json!({ "metadata": { "finalizers": finalizers, "resourceVersion": known.version.to_string() } }),
            );
            let api = Api::<Secret>::namespaced(write.client.clone(), &name.namespace);
            let what = format!("update Secret {name}");
            problems.extend(
                Writer::call(
                    what,
                    api.patch_metadata(&name.name, &write.patch_params(), &patch),
                )
                .await
                .err(),
            );
        }
        Problem::join(problems)
    }
}

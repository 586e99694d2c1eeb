//! One cluster, in blocking calls. An object is named `Kind/name` or `Kind/namespace/name`.

use std::{collections::HashMap, path::Path, sync::Arc};

use controller_runtime::{describe, watch};
use kube::{
    Api, Discovery,
    api::{ApiResource, DynamicObject, ListParams, Patch, PatchParams},
    discovery::Scope,
};
use parking_lot::Mutex;
use pavane::cluster::{Cluster, Target};
use serde_json::{Value, json};

use crate::{block_on, eventually, text};

#[derive(Clone)]
pub struct Plane {
    pub cluster: Cluster,
    kinds: Arc<Mutex<HashMap<String, (ApiResource, bool)>>>,
}

impl Plane {
    pub fn of(cluster: &Cluster, namespace: &str) -> Self {
        Self {
            cluster: Cluster {
                namespace: namespace.into(),
                ..cluster.clone()
            },
            kinds: Arc::default(),
        }
    }

    pub fn connect(kubeconfig: &Path, namespace: &str) -> Self {
        Self::of(
            &block_on(Target::file(kubeconfig).connect()).unwrap(),
            namespace,
        )
    }

    /// The same cluster with this bearer token, or with no credential.
    pub fn with_token(&self, token: Option<&str>) -> Self {
        let mut config = self.cluster.config.clone();
        config.auth_info = serde_json::from_value(json!({ "token": token })).unwrap();
        let client = block_on(async { kube::Client::try_from(config.clone()).unwrap() });
        Self {
            cluster: Cluster {
                client,
                config,
                ..self.cluster.clone()
            },
            kinds: self.kinds.clone(),
        }
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self {
            kinds: self.kinds.clone(),
            ..Self::of(&self.cluster, namespace)
        }
    }

    /// Where Pavane and Kubernetes have a kind of one name, Pavane's is meant, unless the group follows after a dot.
    pub fn api(&self, kind: &str, namespace: &str) -> Api<DynamicObject> {
        let (resource, namespaced) =
            eventually(|| {
                let mut kinds = self.kinds.lock();
                if !kinds.contains_key(kind) {
                    let discovery =
                        block_on(Discovery::new(self.cluster.client.clone()).run_aggregated())
                            .map_err(|error| describe(&error))?;
                    let mut served: Vec<_> = discovery
                        .groups()
                        .flat_map(|group| group.resources_by_stability())
                        .collect();
                    served.sort_by_key(|(resource, _)| {
                        (
                            resource.group == api_types::GROUP,
                            resource.group.is_empty(),
                        )
                    });
                    for (resource, about) in served {
                        let names = [
                            resource.kind.clone(),
                            format!("{}.{}", resource.kind, resource.group),
                        ];
                        kinds.extend(names.map(|name| {
                            (name, (resource.clone(), about.scope == Scope::Namespaced))
                        }));
                    }
                }
                kinds
                    .get(kind)
                    .cloned()
                    .ok_or(format!("{kind} is not served"))
            });
        watch::api(
            &self.cluster.client,
            &resource,
            if namespaced { namespace } else { "" },
        )
    }

    fn locate<'a>(&self, object: &'a str) -> (Api<DynamicObject>, &'a str) {
        match object.split('/').collect::<Vec<_>>()[..] {
            [kind, namespace, name] => (self.api(kind, namespace), name),
            [kind, name] => (self.api(kind, &self.cluster.namespace), name),
            _ => panic!("{object} names no object"),
        }
    }

    /// Null if there is none.
    pub fn get(&self, object: &str) -> Value {
        let (api, name) = self.locate(object);
        json!(eventually(
            || block_on(api.get_opt(name)).map_err(|error| describe(&error))
        ))
    }

    pub fn has(&self, object: &str) -> bool {
        !self.get(object).is_null()
    }

    pub fn uid(&self, object: &str) -> String {
        text(&self.await_object(object)["metadata"]["uid"]).into()
    }

    pub fn select(&self, kind: &str, labels: &str) -> Vec<Value> {
        let api = self.api(kind, &self.cluster.namespace);
        eventually(|| {
            block_on(api.list(&ListParams::default().labels(labels)))
                .map_err(|error| describe(&error))
        })
        .iter()
        .map(|object| json!(object))
        .collect()
    }

    /// Each object of these kinds, as `Kind/name`.
    pub fn names(&self, kinds: &[&str]) -> Vec<String> {
        kinds
            .iter()
            .flat_map(|kind| {
                self.select(kind, "")
                    .into_iter()
                    .map(move |found| format!("{kind}/{}", text(&found["metadata"]["name"])))
            })
            .collect()
    }

    /// What a Resource's data depends on: its claim's UID, and its password.
    pub fn data_of(&self, resource: &str) -> [Value; 2] {
        let labels = format!("pavane.dev/data-of={resource}");
        [
            self.one("PersistentVolumeClaim", &labels)["metadata"]["uid"].take(),
            self.one("Secret", &labels)["data"]["password"].take(),
        ]
    }

    /// The only object of a kind that has these labels, once there is one.
    #[track_caller]
    pub fn one(&self, kind: &str, labels: &str) -> Value {
        eventually(|| {
            <[Value; 1]>::try_from(self.select(kind, labels))
                .map(|[only]| only)
                .map_err(|all| format!("{} of {kind} with {labels}", all.len()))
        })
    }

    pub fn try_apply(&self, manifest: &Value) -> Result<Value, String> {
        block_on(self.cluster.apply(manifest)).map_err(|error| format!("{error:#}"))
    }

    #[track_caller]
    pub fn apply(&self, manifest: &Value) -> Value {
        self.try_apply(manifest).unwrap()
    }

    #[track_caller]
    pub fn apply_all(&self, manifests: impl IntoIterator<Item = Value>) {
        for manifest in manifests {
            self.apply(&manifest);
        }
    }

    /// Applies under a field manager of choice.
    pub fn apply_as(&self, manager: &str, manifest: &Value) -> Value {
        let api = block_on(self.cluster.api_for(manifest)).unwrap();
        json!(
            block_on(api.patch(
                text(&manifest["metadata"]["name"]),
                &PatchParams::apply(manager).force(),
                &Patch::Apply(manifest)
            ))
            .unwrap()
        )
    }

    /// A merge patch by the manager `meddler`, of the object or of a subresource.
    pub fn try_patch(
        &self,
        object: &str,
        subresource: Option<&str>,
        patch: Value,
    ) -> Result<Value, String> {
        let (api, name) = self.locate(object);
        let params = PatchParams {
            field_manager: Some("meddler".into()),
            ..Default::default()
        };
        let patched = match subresource {
            Some(subresource) => {
                block_on(api.patch_subresource(subresource, name, &params, &Patch::Merge(patch)))
            }
            None => block_on(api.patch(name, &params, &Patch::Merge(patch))),
        };
        patched
            .map(|object| json!(object))
            .map_err(|error| describe(&error))
    }

    #[track_caller]
    pub fn patch(&self, object: &str, patch: Value) -> Value {
        self.try_patch(object, None, patch).unwrap()
    }

    #[track_caller]
    pub fn set_status(&self, object: &str, status: Value) {
        self.try_patch(object, Some("status"), json!({ "status": status }))
            .unwrap();
    }

    /// Lets a simulated pod that runs end with success.
    #[track_caller]
    pub fn end_pod(&self, pod: &Value) {
        let mut container = pod["status"]["containerStatuses"][0].clone();
        container["ready"] = false.into();
        container["state"] = json!({ "terminated": { "exitCode": 0, "reason": "Completed" } });
        let status =
            json!({ "phase": "Succeeded", "conditions": [], "containerStatuses": [container] });
        self.set_status(&format!("Pod/{}", text(&pod["metadata"]["name"])), status);
    }

    #[track_caller]
    pub fn annotate(&self, object: &str, key: &str, value: impl Into<Value>) {
        self.patch(
            object,
            json!({ "metadata": { "annotations": { key: value.into() } } }),
        );
    }

    pub fn try_delete(&self, object: &str) -> Result<(), String> {
        let (api, name) = self.locate(object);
        block_on(api.delete(name, &kube::api::DeleteParams::background()))
            .map(drop)
            .map_err(|error| describe(&error))
    }

    /// Deletes an object, and waits until it is gone.
    #[track_caller]
    pub fn remove(&self, object: &str) {
        let uid = self.uid(object);
        self.try_delete(object).unwrap();
        self.until(object, |found| found["metadata"]["uid"] != uid);
    }

    #[track_caller]
    pub fn until(&self, object: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            let found = self.get(object);
            if holds(&found) {
                Ok(found)
            } else {
                Err(format!(
                    "{object}: {}",
                    json!([found["spec"], found["data"], found["status"]])
                ))
            }
        })
    }

    #[track_caller]
    pub fn await_object(&self, object: &str) -> Value {
        self.until(object, Value::is_object)
    }

    #[track_caller]
    pub fn await_gone(&self, object: &str) {
        self.until(object, Value::is_null);
    }

    /// Waits until `Ready` is true for the current generation.
    #[track_caller]
    pub fn ready(&self, object: &str) -> Value {
        self.until(object, |found| {
            hierarchy::Summary::of_manifest(found)
                .is_some_and(|summary| summary.readiness().is_ok())
        })
    }

    /// Waits until `Ready` has this reason and its message these parts.
    #[track_caller]
    pub fn reports(&self, object: &str, reason: &str, parts: &[&str]) -> Value {
        let fits = |ready: api_types::Condition| {
            ready.reason == reason && parts.iter().all(|part| ready.message.contains(part))
        };
        self.until(object, |found| {
            hierarchy::Summary::of_manifest(found)
                .and_then(|summary| summary.ready)
                .is_some_and(fits)
        })
    }

    /// A token of a ServiceAccount, which is made if need be.
    pub fn token(&self, account: &str, audiences: &[&str]) -> String {
        self.apply_as(
            "tests",
            &crate::objects::object("v1", "ServiceAccount", account, "{}"),
        );
        let api = self.api("ServiceAccount", &self.cluster.namespace);
        let request = json!({ "spec": { "audiences": audiences } });
        text(
            &block_on(api.create_subresource::<_, Value>(
                "token",
                account,
                &Default::default(),
                &request,
            ))
            .unwrap()["status"]["token"],
        )
        .into()
    }

    pub fn raw(&self, path: &str) -> String {
        block_on(
            self.cluster
                .client
                .request_text(axum::http::Request::get(path).body(Vec::new()).unwrap()),
        )
        .unwrap()
    }

    /// The server's own count of requests for objects, by verb and resource. Watches and Leases are left out.
    pub fn requests(&self) -> std::collections::BTreeMap<String, u64> {
        let mut counts = std::collections::BTreeMap::new();
        for line in self
            .raw("/metrics")
            .lines()
            .filter(|line| line.starts_with("apiserver_request_total{"))
        {
            let label = |name: &str| {
                line.split(&format!(",{name}=\""))
                    .nth(1)
                    .and_then(|rest| rest.split('"').next())
                    .unwrap_or_default()
            };
            if label("verb") != "WATCH" && !["", "leases"].contains(&label("resource")) {
                *counts
                    .entry(format!("{} {}", label("verb"), label("resource")))
                    .or_default() +=
                    line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() as u64;
            }
        }
        counts
    }

    /// The requests since `before`.
    pub fn requests_since(
        &self,
        before: &std::collections::BTreeMap<String, u64>,
    ) -> std::collections::BTreeMap<String, u64> {
        let growth = |(key, count): (String, u64)| {
            Some(count - before.get(&key).unwrap_or(&0))
                .filter(|growth| *growth > 0)
                .map(|growth| (key, growth))
        };
        self.requests().into_iter().filter_map(growth).collect()
    }
}

//! Keeps up with the kinds that a plane serves, by watching its CRDs.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use api_types::{Problem, Reason, items};
use controller_runtime::{
    Backoff,
    watch::{self, Event, Target},
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ListParams;

use crate::{Cluster, GroupKind, discovery::Discovery};

impl Cluster {
    pub(crate) fn follow_definitions(&self) -> impl Future<Output = ()> + use<> {
        let names = self.definitions.clone();
        let progress = self.definitions_listed.clone();
        let rediscover = self.rediscover.clone();
        let mut listed = BTreeMap::new();
        Target::new(
            &self.client,
            watch::resource::<CustomResourceDefinition>(),
            "",
        )
        .metadata_only()
        .follow(move |event| {
            let mut names = names.lock();
            let first = progress.note(&event) && names.is_empty();
            match event {
                Ok(Event::Init) => return listed.clear(),
                Ok(Event::InitApply(definition)) => {
                    return listed.extend(definition.metadata.name.zip(Some(None)));
                }
                Ok(Event::InitDone) => *names = std::mem::take(&mut listed),
                Ok(Event::Apply(definition)) => {
                    names.extend(definition.metadata.name.zip(Some(None)))
                }
                Ok(Event::Delete(definition)) => {
                    names.remove(&definition.metadata.name.unwrap_or_default());
                }
                Err(_) => return,
            }
            if !first {
                rediscover.notify_one();
            }
        })
    }

    /// Asks which kinds are served, and again whenever that may have changed.
    pub(crate) async fn discover(cluster: Weak<Self>) {
        let mut backoff = Backoff::up_to(Duration::from_secs(8));
        let mut again = false;
        while let Some(cluster) = cluster.upgrade() {
            let found = cluster
                .call(Discovery::fetch(&cluster.client))
                .await
                .map_err(|failure| failure.problem(Reason::PlaneUnreachable, &cluster.plane));
            let failed = found.is_err();
            let rediscover = cluster.rediscover.clone();
            cluster.publish(found);
            drop(cluster);
            if failed {
                tokio::time::sleep(backoff.fail()).await;
                continue;
            }
            backoff.reset();
            // The server's list of kinds trails its CRDs by a moment, so each change is looked at twice.
            if std::mem::take(&mut again) {
                tokio::time::sleep(Duration::from_secs(1)).await
            } else {
                rediscover.notified().await;
                tokio::time::sleep(Duration::from_millis(100)).await;
                again = true;
            }
        }
    }

    fn publish(&self, found: Result<Discovery, Problem>) {
        let found = found.map(Arc::new);
        if let Ok(discovery) = &found {
            self.watches.lock().retain(|(kind, _), watch| {
                discovery.resource(kind, None).as_ref() == Some(&watch.resource)
            });
            self.surveys.lock().retain(|(kind, _), survey| {
                discovery.resource(kind, None).as_ref() == Some(&survey.resource)
            });
        }
        let news = self.discovery.send_if_modified(|known| {
            let keep =
                known.as_ref() == Some(&found) || (found.is_err() && matches!(known, Some(Ok(_))));
            if !keep {
                *known = Some(found);
            }
            !keep
        });
        if news {
            self.hub.notify(self.topics.plane);
        }
    }

    pub(crate) async fn await_discovery(&self) -> Result<(), Problem> {
        let mut discovery = self.discovery.subscribe();
        let found = discovery
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|found| found.clone());
        found.map_or(Ok(()), |found| found.map(drop))
    }

    pub(crate) fn discovery(&self) -> Arc<Discovery> {
        self.discovery
            .borrow()
            .clone()
            .and_then(Result::ok)
            .unwrap_or_default()
    }

    /// Looks again for a kind that is wanted. Kinds from an aggregated server come without a CRD to announce them.
    pub(crate) fn rediscover(&self) {
        self.rediscover.notify_one();
    }

    /// Whether the plane has this kind.
    pub fn serves(&self, kind: &GroupKind) -> bool {
        self.discovery().find(kind).is_some()
    }

    /// Whether a kind is surely not served, so that none of its objects can exist.
    pub(crate) async fn lacks(&self, kind: &GroupKind) -> bool {
        self.definitions_listed.listed().await.is_ok()
            && self
                .discovery()
                .lacks(kind, self.definitions.lock().keys().map(String::as_str))
    }

    /// Whether a custom kind has an operator to wait for, since its schema has conditions.
    pub(crate) async fn has_conditions(&self, kind: &GroupKind) -> bool {
        let Some(name) = self
            .discovery()
            .find(kind)
            .map(|served| format!("{}.{}", served.plural, kind.group))
        else {
            return false;
        };
        if self.definitions_listed.listed().await.is_err() {
            return false;
        }
        match self.definitions.lock().get(&name) {
            None => return false,
            Some(Some(known)) => return *known,
            Some(None) => {}
        }
        // Every controller may list CRDs, but not get one.
        let api = watch::api(
            self.client(),
            &watch::resource::<CustomResourceDefinition>(),
            "",
        );
        let Ok(found) = self
            .call(api.list(&ListParams::default().fields(&format!("metadata.name={name}"))))
            .await
        else {
            return true;
        };
        let mut versions = found
            .iter()
            .flat_map(|definition| items(&definition.data["spec"]["versions"]));
        let has = versions.any(|version| {
            version
                .pointer("/schema/openAPIV3Schema/properties/status/properties/conditions")
                .is_some()
        });
        self.definitions
            .lock()
            .entry(name)
            .and_modify(|known| *known = Some(has));
        has
    }
}

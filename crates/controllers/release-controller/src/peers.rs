//! Which other Releases want an object, so that it is handed over and not deleted.

use std::sync::Arc;

use api_types::{Kind, PlaneRef, ReleaseSpec, names};
use apply_engine::{GroupKind, ObjectKey, Peers};
use controller_runtime::Reader;
use hierarchy::{Scope, Summary};
use plan::Planner;
use serde_json::Value;

fn scope(kind: &GroupKind, name: &str) -> Scope {
    Scope::referring("wants", &format!("{kind}-{name}"))
}

/// Indexes a Release by the kind and name of each of its objects.
pub fn wants(release: &Value) -> Vec<Scope> {
    let objects = release["spec"]["resources"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|resource| &resource["object"]);
    objects
        .filter_map(|object| {
            Some(scope(
                &GroupKind::of(object)?.0,
                object["metadata"]["name"].as_str()?,
            ))
        })
        .collect()
}

pub struct Others<'a> {
    pub read: Reader,
    pub planner: &'a Planner,
    /// The Release that asks.
    pub own: Arc<Summary>,
}

impl Peers for Others<'_> {
    fn exists(&self, name: &str) -> bool {
        !self
            .read
            .summaries(Kind::Release, &Scope::referring("self", name))
            .is_empty()
    }

    fn is_swept_away(&self) -> bool {
        let lineage = &self.own.lineage;
        let is_going = |kind: Kind, name: &str| {
            self.read
                .resolve(kind, &Scope::organization(), name)
                .is_ok_and(|found| found.deleting)
        };
        self.own.deleting
            && (is_going(Kind::Project, &lineage.project)
                || is_going(Kind::Environment, &lineage.environment))
    }

    fn wanting(&self, plane: &PlaneRef, key: &ObjectKey) -> Vec<String> {
        let mut releases = self
            .read
            .list::<ReleaseSpec>(&scope(&key.kind, &key.name.name));
        releases.retain(|release| {
            let Ok((target, own)) = self.planner.target(&self.read, release) else {
                return false;
            };
            let is_it = |(_, object): &(String, Value)| {
                let namespace = object["metadata"]["namespace"]
                    .as_str()
                    .filter(|name| !name.is_empty())
                    .unwrap_or(&own.namespace);
                GroupKind::of(object).is_some_and(|(kind, _)| kind == key.kind)
                    && object["metadata"]["name"] == *key.name.name
                    && ["", namespace].contains(&&*key.name.namespace)
            };
            !release.is_deleting()
                && target.plane_ref() == *plane
                && release.spec.objects().iter().any(is_it)
        });
        releases
            .iter()
            .map(|release| names::label_value(release.name()))
            .collect()
    }
}

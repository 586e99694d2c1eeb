//! Plain manifests as the source of a view. It has no index, so it is for a few objects, as in a test.

use std::{collections::BTreeMap, sync::Arc};

use api_types::{AnyObject, Kind, Name, decode};
use serde_json::Value;

use crate::{Scope, Source, Summary, View};

impl Summary {
    /// `None` for a manifest that is not of one of our kinds.
    pub fn of_manifest(manifest: &Value) -> Option<Self> {
        Some(Self::of(
            Kind::of(manifest)?,
            &decode(&manifest["metadata"]).ok()?,
            manifest,
        ))
    }
}

struct Manifests {
    by_name: BTreeMap<(Kind, Name), (Arc<Summary>, Value)>,
}

fn key(summary: &Summary) -> (Kind, Name) {
    (summary.kind, Name::new(&summary.namespace, &summary.name))
}

impl View {
    /// Of two manifests of one object, the later counts.
    pub fn of(namespace: &str, manifests: impl IntoIterator<Item = Value>) -> Self {
        let entry = |manifest: Value| {
            let summary = Summary::of_manifest(&manifest)?;
            Some((key(&summary), (Arc::new(summary), manifest)))
        };
        Self::new(
            Arc::new(Manifests {
                by_name: manifests.into_iter().filter_map(entry).collect(),
            }),
            namespace,
        )
    }
}

impl Source for Manifests {
    fn summary(&self, kind: Kind, name: &Name) -> Option<Arc<Summary>> {
        self.by_name
            .get(&(kind, name.clone()))
            .map(|(summary, _)| summary.clone())
    }

    fn summaries(&self, kind: Kind, namespace: &str, scope: &Scope) -> Vec<Arc<Summary>> {
        let all = self.by_name.values().map(|(summary, _)| summary);
        all.filter(|found| {
            found.kind == kind && found.scopes().contains(&(namespace, scope.clone()))
        })
        .cloned()
        .collect()
    }

    fn object(&self, of: &Summary) -> Option<AnyObject> {
        let (_, manifest) = self.by_name.get(&key(of))?;
        of.kind.decode(manifest).ok()
    }
}

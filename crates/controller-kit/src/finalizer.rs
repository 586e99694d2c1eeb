//! Our finalizer on an object, and the condition that shows it at work.

use std::collections::BTreeMap;

use api_types::{Kind, Problem, Spec};
use serde_json::json;

use crate::Cx;

const DOMAINS: [&str; 2] = ["openchoreo.dev", "core.choreo.dev"];

fn is_ours(kind: Kind, finalizer: &str) -> bool {
    finalizer.split_once('/').is_some_and(|(domain, name)| DOMAINS.contains(&domain) && Some(name) == kind.finalizer())
}

/// The condition, if any, and the reason with which a kind says that it is being deleted.
pub(crate) fn announcement(kind: Kind) -> (Option<&'static str>, String) {
    match kind {
        Kind::Organization => (Some("Deleting"), "OrganizationFinalizing".into()),
        Kind::Release => (Some("Finalizing"), "CleanupInProgress".into()),
        Kind::DataPlane => (Some("Finalizing"), "DataplaneFinalizing".into()),
        Kind::Environment | Kind::Deployment | Kind::Endpoint => (None, format!("{kind}Finalizing")),
        _ => (Some("Finalizing"), format!("{kind}Finalizing")),
    }
}

impl<S: Spec> Cx<S> {
    fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.object.metadata.finalizers.iter().flatten().map(String::as_str)
    }

    pub(crate) fn is_held(&self) -> bool {
        self.finalizers().any(|finalizer| is_ours(S::KIND, finalizer))
    }

    pub(crate) async fn hold(&mut self, annotations: BTreeMap<&'static str, String>) -> Result<(), Problem> {
        let Some(name) = S::KIND.finalizer() else { return Ok(()) };
        let ours = format!("{}/{name}", DOMAINS[0]);
        let finalizers: Vec<&str> = self.finalizers().chain([ours.as_str()]).collect();
        let version = &self.object.metadata.resource_version;
        let patch =
            json!({ "metadata": { "finalizers": finalizers, "annotations": annotations, "resourceVersion": version } });
        self.write.merge(S::KIND, &self.outline.namespace, &self.outline.name, &patch, false).await?;
        self.refresh();
        Ok(())
    }

    /// Stores an annotation on the object now.
    pub async fn annotate(&mut self, key: &str, value: Option<&str>) -> Result<(), Problem> {
        if self.object.annotation(key) != value {
            let patch = json!({ "metadata": { "uid": self.outline.uid, "annotations": { key: value } } });
            self.write.merge(S::KIND, &self.outline.namespace, &self.outline.name, &patch, false).await?;
            self.refresh();
        }
        Ok(())
    }

    pub(crate) async fn release(&mut self) -> Result<(), Problem> {
        self.refresh();
        let finalizers: Vec<&str> = self.finalizers().filter(|finalizer| !is_ours(S::KIND, finalizer)).collect();
        let patch = json!({ "metadata": { "finalizers": finalizers, "resourceVersion": self.object.metadata.resource_version } });
        self.write.merge(S::KIND, &self.outline.namespace, &self.outline.name, &patch, false).await
    }

    /// Takes up the metadata that our own writes gave the object.
    fn refresh(&mut self) {
        let detached = crate::Reader::detached(&self.write.store, &self.outline.namespace);
        let same = |newer: &std::sync::Arc<api_types::Object<S>>| {
            (&newer.metadata.uid, newer.metadata.generation)
                == (&self.object.metadata.uid, self.object.metadata.generation)
        };
        if let Some(newer) = detached.get::<S>(&self.outline.name).filter(same) {
            self.object = newer;
        }
    }
}

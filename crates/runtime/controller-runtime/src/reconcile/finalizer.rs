//! Our finalizer on an object, and the condition that shows it at work.

use std::collections::BTreeMap;

use api_types::{DELETION_BLOCKED, Kind, Problem, Reason, Remedy, Spec};
use serde_json::json;

use crate::reconcile::Cx;

const DOMAINS: [&str; 2] = ["openchoreo.dev", "core.choreo.dev"];

fn is_ours(kind: Kind, finalizer: &str) -> bool {
    finalizer
        .split_once('/')
        .is_some_and(|(domain, name)| DOMAINS.contains(&domain) && Some(name) == kind.finalizer())
}

/// The condition, if any, and the reason with which a kind says that it is being deleted.
fn announcement(kind: Kind, is_failing: bool) -> (Option<&'static str>, Reason) {
    match kind {
        Kind::Organization => (Some("Deleting"), Reason::Finalizing(kind)),
        Kind::Release if is_failing => (Some("Finalizing"), Reason::CleanupFailed),
        Kind::Release => (Some("Finalizing"), Reason::CleanupInProgress),
        Kind::DataPlane => (Some("Finalizing"), Reason::DataplaneFinalizing),
        Kind::Environment | Kind::Deployment | Kind::Endpoint => (None, Reason::Finalizing(kind)),
        _ => (Some("Finalizing"), Reason::Finalizing(kind)),
    }
}

impl<S: Spec> Cx<S> {
    fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.object
            .metadata
            .finalizers
            .iter()
            .flatten()
            .map(String::as_str)
    }

    pub(crate) fn has_finalizer(&self) -> bool {
        self.finalizers()
            .any(|finalizer| is_ours(S::KIND, finalizer))
    }

    pub(crate) async fn add_finalizer(
        &mut self,
        annotations: BTreeMap<&'static str, String>,
    ) -> Result<(), Problem> {
        let Some(name) = S::KIND.finalizer() else {
            return Ok(());
        };
        let ours = format!("{}/{name}", DOMAINS[0]);
        let finalizers: Vec<&str> = self.finalizers().chain([ours.as_str()]).collect();
        let version = &self.object.metadata.resource_version;
        let patch = json!({ "metadata": { "finalizers": finalizers, "annotations": annotations, "resourceVersion": version } });
        self.write
            .merge(
                S::KIND,
                &self.summary.namespace,
                &self.summary.name,
                &patch,
                false,
            )
            .await?;
        self.refresh();
        Ok(())
    }

    /// Stores an annotation on the object now.
    pub async fn annotate(&mut self, key: &str, value: Option<&str>) -> Result<(), Problem> {
        if self.object.annotation(key) != value {
            self.write.annotate(&self.summary, key, value).await?;
            self.refresh();
        }
        Ok(())
    }

    pub(crate) async fn remove_finalizer(&mut self) -> Result<(), Problem> {
        self.refresh();
        let finalizers: Vec<&str> = self
            .finalizers()
            .filter(|finalizer| !is_ours(S::KIND, finalizer))
            .collect();
        let patch = json!({ "metadata": { "finalizers": finalizers, "resourceVersion": self.object.metadata.resource_version } });
        self.write
            .merge(
                S::KIND,
                &self.summary.namespace,
                &self.summary.name,
                &patch,
                false,
            )
            .await
    }

    /// Shows what a deletion waits for.
    pub(crate) fn announce_deletion(&mut self, problem: &Problem) {
        let is_failing = problem.remedy != Remedy::InProgress;
        let (condition, reason) = announcement(S::KIND, is_failing);
        if let Some(condition) = condition {
            self.status.set(condition, true, reason, &problem.message);
        }
        if is_failing || problem.reason == Reason::CleanupBlocked {
            self.status
                .set(DELETION_BLOCKED, true, &problem.reason, &problem.message)
        } else {
            self.status.unset(DELETION_BLOCKED)
        }
        self.status
            .fail(&Problem::progressing(reason, &problem.message));
    }

    /// Takes up the metadata that our own writes gave the object.
    fn refresh(&mut self) {
        let detached = self.unwatched();
        let same = |newer: &std::sync::Arc<api_types::Object<S>>| {
            (&newer.metadata.uid, newer.metadata.generation)
                == (&self.object.metadata.uid, self.object.metadata.generation)
        };
        if let Some(newer) = detached.get::<S>(&self.summary.name).filter(same) {
            self.object = newer;
        }
    }
}

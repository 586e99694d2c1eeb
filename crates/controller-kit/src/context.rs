//! What one reconcile works with.

use std::{ops::Deref, sync::Arc, time::Duration};

use api_types::{Condition, Object, Problem, Spec, Status};
use hierarchy::Outline;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::{Reader, Writer, events::Events, writer::difference};

/// The condition that names the fields that were accepted but not acted on.
const FIELDS_HONOURED: &str = "FieldsHonoured";

/// The context of one reconcile. It reads as a [`Reader`] of the object's namespace.
pub struct Cx<S: Spec> {
    pub read: Reader,
    pub write: Writer,
    pub outline: Arc<Outline>,
    /// What is written when the reconcile ends, if it differs from what is stored.
    pub status: Status<S::Details>,
    pub(crate) object: Arc<Object<S>>,
    pub(crate) events: Events,
    pub(crate) stored: Status<S::Details>,
    pub(crate) recheck: Option<Duration>,
    pub(crate) ignored: Vec<String>,
}

impl<S: Spec> Deref for Cx<S> {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.read
    }
}

impl<S: Spec> Cx<S> {
    /// The object, with the metadata that this reconcile has given it.
    pub fn object(&self) -> Arc<Object<S>> {
        self.object.clone()
    }

    /// The plane of the environment that the object names, if that can be worked out.
    pub fn plane(&self) -> Option<api_types::PlaneRef> {
        self.stage(&self.outline.lineage.environment).ok().map(|stage| stage.plane_ref())
    }

    /// Reconciles again after `delay` at the latest.
    pub fn recheck_after(&mut self, delay: Duration) {
        self.recheck = Some(self.recheck.map_or(delay, |earlier| earlier.min(delay)));
    }

    /// Reports fields that are accepted but not acted on, each as "field: why".
    pub fn ignoring(&mut self, notes: impl IntoIterator<Item = impl Into<String>>) {
        self.ignored.extend(notes.into_iter().map(Into::into));
    }

    /// Posts an event that is not a condition's change.
    pub fn event(&self, warning: bool, reason: &str, message: &str) {
        self.events.post(&self.outline, warning, reason, message);
    }

    /// Stores the kind's own part of the status now, ahead of something that must not be forgotten in a crash.
    pub async fn checkpoint(&mut self) -> Result<(), Problem> {
        self.store(Status { details: self.status.details.clone(), ..self.stored.clone() }).await
    }

    /// Stores the status, with one event for each condition that changed.
    pub async fn commit(&mut self) -> Result<(), Problem> {
        let changed = |new: &&Condition| {
            self.stored.condition(&new.r#type).is_none_or(|old| {
                (old.status, &old.reason) != (new.status, &new.reason)
                    || (new.is_alarming() && old.message != new.message)
            })
        };
        let news: Vec<Condition> = self.status.conditions.iter().filter(changed).cloned().collect();
        self.store(self.status.clone()).await?;
        for condition in news {
            self.event(
                condition.is_alarming(),
                &condition.reason,
                &format!("{}: {}", condition.r#type, condition.message),
            );
        }
        Ok(())
    }

    pub(crate) fn note_ignored(&mut self) {
        self.ignored.sort();
        self.ignored.dedup();
        match self.ignored.is_empty() {
            true => self.status.unset(FIELDS_HONOURED),
            false => self.status.set(FIELDS_HONOURED, false, "FieldIgnored", &self.ignored.join("; ")),
        }
    }

    async fn store(&mut self, status: Status<S::Details>) -> Result<(), Problem> {
        if status != self.stored {
            if let Some(patch) = difference(&json!(self.stored), &json!(status)) {
                write_status(&self.write, &self.outline, patch).await?;
            }
            self.stored = status;
        }
        Ok(())
    }
}

/// Patches the status of this very object: the server refuses the UID of an earlier one.
pub(crate) async fn write_status(write: &Writer, outline: &Outline, status: Value) -> Result<(), Problem> {
    let patch = Patch::Merge(json!({ "metadata": { "uid": outline.uid }, "status": status }));
    let (api, params): (_, PatchParams) = (write.api(outline.kind, &outline.namespace), write.patch_params());
    let written = Writer::call("write the status", api.patch_status(&outline.name, &params, &patch)).await?;
    write.store.record(outline.kind, written, false);
    Ok(())
}

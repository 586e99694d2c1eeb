//! What one reconcile works with.

use std::{ops::Deref, sync::Arc, time::Duration};

use api_types::{Object, Problem, Reason, Spec, Status, merge_patch};
use hierarchy::Summary;
use kube_cache::{Reader, Writer};
use serde_json::json;

use crate::reconcile::{Events, events};

/// The condition that names the fields that were accepted but not acted on.
const FIELDS_HONOURED: &str = "FieldsHonoured";

/// The context of one reconcile. It reads as a [`Reader`] of the object's namespace.
pub struct Cx<S: Spec> {
    pub read: Reader,
    pub write: Writer,
    pub summary: Arc<Summary>,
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
    /// `status` is what the reconcile goes on from.
    pub(crate) fn new(
        read: Reader,
        write: Writer,
        events: Events,
        summary: Arc<Summary>,
        object: Arc<Object<S>>,
        status: Status<S::Details>,
    ) -> Self {
        Self {
            read,
            write,
            events,
            summary,
            status: Status {
                observed_generation: object.metadata.generation,
                ..status
            },
            stored: object.status.clone(),
            object,
            recheck: None,
            ignored: Vec::new(),
        }
    }

    /// The object, with the metadata that this reconcile has given it.
    pub fn object(&self) -> Arc<Object<S>> {
        self.object.clone()
    }

    /// The UID that marks the object's objects on a plane. A restore of the platform does not change it.
    pub fn first_uid(&self) -> &str {
        api_types::first_uid(&self.object.metadata)
    }

    /// The plane of the environment that the object names, if that can be worked out.
    pub fn plane(&self) -> Option<api_types::PlaneRef> {
        self.main_target(&self.summary.lineage.environment)
            .ok()
            .map(|destination| destination.plane_ref())
    }

    /// [`Writer::ensure`], for a child whose being there changes nothing that this reconcile has decided so far.
    /// Creating it then causes no further reconcile.
    pub async fn ensure_child<C: Spec>(
        &self,
        current: Option<&Object<C>>,
        wanted: &Object<C>,
    ) -> Result<(), Problem> {
        if current.is_some() {
            return self.write.ensure(current, wanted).await.map(drop);
        }
        self.unfollow(C::KIND, wanted.name());
        let created = self.write.ensure(None, wanted).await;
        let is_untouched = self
            .get::<C>(wanted.name())
            .is_some_and(|child| child.metadata.generation <= Some(1));
        let touched = || {
            Problem::retry(
                Reason::Superseded,
                format!("{} {} changed at once", C::KIND, wanted.name()),
            )
        };
        created.and_then(|_| is_untouched.then_some(()).ok_or_else(touched))
    }

    /// Reconciles again after `delay` at the latest.
    pub fn recheck_after(&mut self, delay: Duration) {
        self.recheck = Some(self.recheck.map_or(delay, |earlier| earlier.min(delay)));
    }

    /// Reconciles again soon if that may mend `problem`. It is for one that another problem keeps from being reported.
    pub fn retry_if_needed(&mut self, problem: &Problem) {
        if problem.remedy == api_types::Remedy::Retry {
            self.recheck_after(Duration::from_secs(10));
        }
    }

    /// Reports fields that are accepted but not acted on, each as "field: why".
    pub fn ignoring(&mut self, notes: impl IntoIterator<Item = impl Into<String>>) {
        self.ignored.extend(notes.into_iter().map(Into::into));
    }

    /// Posts an event that is not a condition's change.
    pub fn event(&self, warning: bool, reason: impl AsRef<str>, message: &str) {
        self.events.post(
            &self.summary,
            warning,
            "Reconcile",
            reason.as_ref(),
            message,
        );
    }

    /// Stores the kind's own part of the status now, ahead of something that must not be forgotten in a crash.
    pub async fn checkpoint(&mut self) -> Result<(), Problem> {
        self.store(Status {
            details: self.status.details.clone(),
            ..self.stored.clone()
        })
        .await
    }

    /// Stores the status, and posts its news as events.
    pub async fn commit(&mut self) -> Result<(), Problem> {
        let news = events::news(
            &self.summary,
            &self.stored.conditions,
            &self.status.conditions,
        );
        self.store(self.status.clone()).await?;
        for condition in news {
            let message = format!("{}: {}", condition.r#type, condition.message);
            self.events.post(
                &self.summary,
                condition.is_alarming(),
                &condition.r#type,
                &condition.reason,
                &message,
            );
        }
        Ok(())
    }

    pub(crate) fn note_ignored(&mut self) {
        self.ignored.sort();
        self.ignored.dedup();
        if self.ignored.is_empty() {
            self.status.unset(FIELDS_HONOURED)
        } else {
            self.status.set(
                FIELDS_HONOURED,
                false,
                Reason::FieldIgnored,
                &self.ignored.join("; "),
            )
        }
    }

    async fn store(&mut self, status: Status<S::Details>) -> Result<(), Problem> {
        if status != self.stored {
            if let Some(patch) = merge_patch(&json!(self.stored), &json!(status)) {
                self.write.status(&self.summary, patch).await?;
            }
            self.stored = status;
        }
        Ok(())
    }
}

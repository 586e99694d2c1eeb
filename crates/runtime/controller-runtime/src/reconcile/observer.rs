//! Work on objects whose status is another service's to write.

use std::{sync::Arc, time::Duration};

use crate::leases::Shards;
use api_types::{Kind, Name, Problem, Reason, Remedy};
use hierarchy::Summary;
use kube_cache::{Reader, Subscription, Writer};

use crate::reconcile::{Events, Next};

/// One object, as an [`Observer`] gets it.
pub struct Observed {
    pub read: Reader,
    pub write: Writer,
    pub summary: Arc<Summary>,
    events: Events,
}

impl Observed {
    /// Posts a warning about the object.
    pub fn warn(&self, reason: Reason, message: &str) {
        self.events
            .post(&self.summary, true, "Observe", reason.as_str(), message);
    }
}

/// Acts on a kind whose status another service writes.
pub trait Observer: Send + Sync + 'static {
    /// Gives the time after which to look again, if nothing that was read changes first.
    fn observe(
        &self,
        object: &Observed,
    ) -> impl Future<Output = Result<Option<Duration>, Problem>> + Send;
}

pub(crate) struct Watcher<O> {
    pub observer: O,
    pub kind: Kind,
    pub write: Writer,
    pub events: Events,
    pub shards: Shards,
}

impl<O: Observer> Watcher<O> {
    /// Shows one object to the observer, if it is this replica's.
    pub async fn run(&self, name: Name, subscription: Arc<Subscription>) -> Next {
        let Some(summary) = self
            .write
            .store
            .entry(self.kind, &name)
            .map(|entry| entry.summary())
        else {
            return Next::Gone;
        };
        let permit = if !summary.deleting && !summary.is_held {
            self.shards.admit(&subscription, &name)
        } else {
            None
        };
        let read = Reader::new(&self.write.store, subscription, summary.org());
        let object = Observed {
            read,
            write: self.write.clone(),
            summary,
            events: self.events.clone(),
        };
        let outcome = match permit {
            Some(permit) => permit
                .fence(self.observer.observe(&object))
                .await
                .unwrap_or(Ok(None)),
            None => Ok(None),
        };
        match outcome {
            Ok(recheck) => Next::Again {
                retry: None,
                recheck,
            },
            Err(problem) => Next::Again {
                retry: Some(problem).filter(|problem| problem.remedy == Remedy::Retry),
                recheck: None,
            },
        }
    }
}

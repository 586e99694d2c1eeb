//! The frame around every reconcile: finalizer, `Ready`, one status write, retries.

use std::{
    collections::{BTreeMap, HashMap},
    panic::AssertUnwindSafe,
    sync::Arc,
};

use crate::leases::Shards;
use api_types::{Kind, Name, NoDetails, Object, Problem, Reason, Remedy, Spec, Status};
use futures::{FutureExt, TryFutureExt};
use hierarchy::Summary;
use kube_cache::{Entry, Reader, Subscription, Writer};
use parking_lot::Mutex;
use serde_json::json;
use service_runtime::{metrics::METRICS, telemetry::Origin};
use tokio::time::Instant;
use tracing::Instrument;

use crate::reconcile::{
    Cx, Events, Next,
    drafts::{self, Drafts},
};

/// A write that loses this many times in a row is not merely racing, and is reported.
const RACES: u32 = 4;

/// The reason and message of `Ready=True`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ready {
    pub reason: &'static str,
    pub message: String,
}

impl Ready {
    /// A success with this reason.
    pub fn new(reason: impl Into<&'static str>, message: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            message: message.into(),
        }
    }
}

/// Brings about what the objects of one kind ask for.
pub trait Reconciler: Send + Sync + 'static {
    type Spec: Spec;

    /// Whether the status records something that may not be done twice, so that it is never held back.
    const ACTS_ONCE: bool = false;

    /// Brings about what `object` asks for. The result becomes its `Ready` condition.
    fn reconcile(
        &self,
        cx: &mut Cx<Self::Spec>,
        object: &Object<Self::Spec>,
    ) -> impl Future<Output = Result<Ready, Problem>> + Send;

    /// Cleans up after a deleted object of a kind that has a finalizer. `Ok` lets it go.
    fn finalize(
        &self,
        cx: &mut Cx<Self::Spec>,
        _: &Object<Self::Spec>,
    ) -> impl Future<Output = Result<(), Problem>> + Send {
        cx.delete_children()
    }

    /// Annotations that are stored in the same write as the finalizer.
    fn first_annotations(
        &self,
        _: &Cx<Self::Spec>,
        _: &Object<Self::Spec>,
    ) -> BTreeMap<&'static str, String> {
        BTreeMap::new()
    }

    /// The change of another object that this reconcile carries on, and so shares a trace with.
    fn cause(&self, _: &Reader, _: &Object<Self::Spec>) -> Option<Origin> {
        None
    }

    /// Drops what is held in memory for an object that is gone, or is another replica's.
    fn forget(&self, _: &Name) {}
}

pub(crate) struct Runner<R: Reconciler> {
    pub reconciler: R,
    pub write: Writer,
    pub events: Events,
    pub shards: Shards,
    pub drafts: Mutex<Drafts<<R::Spec as Spec>::Details>>,
    /// How many writes in a row have been superseded, for each object whose last one was.
    pub races: Mutex<HashMap<Name, u32>>,
}

impl<R: Reconciler> Runner<R> {
    /// Reconciles one object, if it is this replica's and is not held.
    pub async fn run(&self, name: Name, subscription: Arc<Subscription>) -> Next {
        let kind = R::Spec::KIND;
        let Some(entry) = self.write.store.entry(kind, &name) else {
            self.forget(&name);
            return Next::Gone;
        };
        let summary = entry.summary();
        let is_held = summary.is_held && !summary.deleting;
        let permit = if is_held {
            None
        } else {
            self.shards.admit(&subscription, &name)
        };
        let Some(permit) = permit else {
            self.forget(&name);
            return Next::Again {
                retry: None,
                recheck: None,
            };
        };
        permit
            .fence(self.run_on(&entry, summary, subscription))
            .await
            .unwrap_or(Next::Again {
                retry: None,
                recheck: None,
            })
    }

    fn forget(&self, name: &Name) {
        self.drafts.lock().forget(name);
        self.races.lock().remove(name);
        self.reconciler.forget(name);
    }

    async fn run_on(
        &self,
        entry: &Entry,
        summary: Arc<Summary>,
        subscription: Arc<Subscription>,
    ) -> Next {
        let kind = R::Spec::KIND;
        let began = std::time::Instant::now();
        let object = match self.write.store.object(kind, entry) {
            Ok(object) => object
                .downcast::<Object<R::Spec>>()
                .expect("it was read as this kind"),
            Err(cause) => {
                return self
                    .refuse(&summary, entry.generation, &cause)
                    .boxed()
                    .await;
            }
        };
        let service = self.write.manager;
        let name = Name::of(&object.metadata);
        let draft = self.drafts.lock().take(&name, &summary.uid, &object.status);
        let (status, due) = draft.map_or_else(
            || (object.status.clone(), None),
            |draft| (draft.status, Some(draft.due)),
        );
        let read = Reader::new(&self.write.store, subscription, summary.org());
        let mut cx = Cx::new(
            read,
            self.write.clone(),
            self.events.clone(),
            summary,
            object,
            status,
        );
        let span = tracing::info_span!(parent: None, "reconcile", otel.name = format!("reconcile {kind}"), service, %kind, object = %name, trace_id = tracing::field::Empty);
        let is_settled = cx.object.is_ready() && !cx.object.is_deleting();
        let origin = self
            .reconciler
            .cause(&cx, &cx.object)
            .or_else(|| (!is_settled).then(|| Origin::of(&cx.object.metadata)));
        cx.write.trace = Some(Origin::attach(origin, &span));
        let retry = self
            .attempt(&mut cx, due)
            .instrument(span.clone())
            .await
            .err();
        span.in_scope(|| {
            tracing::debug!(
                retry = retry.as_ref().map(|problem| &problem.message),
                "reconciled"
            )
        });
        METRICS
            .reconcile_seconds
            .get_or_create(&[("kind", kind.name())])
            .observe(began.elapsed().as_secs_f64());
        Next::Again {
            retry,
            recheck: cx.recheck,
        }
    }

    /// `due` is when the draft that the status began as must be written. `Err` asks for a retry.
    async fn attempt(&self, cx: &mut Cx<R::Spec>, due: Option<Instant>) -> Result<(), Problem> {
        let deleting = cx.object.is_deleting();
        if deleting && !cx.has_finalizer() {
            return Ok(());
        }
        // Boxed, since these futures are large, and each one that wraps them would hold and move a copy.
        let work = if deleting {
            self.finalize(cx).map_ok(|()| None).boxed()
        } else {
            self.reconcile(cx).map_ok(Some).boxed()
        };
        let panicked = |_| {
            Err(Problem::retry(
                Reason::InternalError,
                "the controller panicked on this object; its log has the cause",
            ))
        };
        let outcome = AssertUnwindSafe(work)
            .catch_unwind()
            .await
            .unwrap_or_else(panicked);
        let outcome = self.count_races(cx, outcome);
        if let Some(problem) = outcome
            .as_ref()
            .err()
            .filter(|problem| problem.remedy != Remedy::InProgress)
        {
            METRICS
                .errors
                .get_or_create(&[
                    ("kind", R::Spec::KIND.name().into()),
                    ("reason", problem.reason.clone()),
                ])
                .inc();
        }
        match &outcome {
            Ok(None) => return Ok(()),
            Ok(Some(ready)) => cx.status.succeed(ready.reason, &ready.message),
            Err(problem) if problem.reason == Reason::Superseded => {
                return cx.checkpoint().boxed().await.and(Err(problem.clone()));
            }
            Err(problem) if deleting => cx.announce_deletion(problem),
            Err(problem) => cx.status.fail(problem),
        }
        if !deleting {
            cx.note_ignored();
        }
        if deleting || R::ACTS_ONCE || !self.postpone(cx, due) {
            cx.commit()
                .boxed()
                .await
                .inspect_err(|problem| tracing::warn!(%problem))?;
        }
        outcome.map(drop).or_else(|problem| {
            if problem.remedy == Remedy::Retry {
                Err(problem)
            } else {
                Ok(())
            }
        })
    }

    fn count_races<T>(&self, cx: &Cx<R::Spec>, outcome: Result<T, Problem>) -> Result<T, Problem> {
        let name = Name::of(&cx.object.metadata);
        let mut races = self.races.lock();
        match outcome {
            Err(problem) if problem.reason == Reason::Superseded => {
                let lost = races.entry(name).or_default();
                *lost += 1;
                Err(if *lost < RACES {
                    problem
                } else {
                    problem.with_reason(Reason::RequestFailed)
                })
            }
            other => {
                races.remove(&name);
                other
            }
        }
    }

    /// Keeps the status as a draft if it can wait and is not yet due. Says whether it did.
    fn postpone(&self, cx: &mut Cx<R::Spec>, due: Option<Instant>) -> bool {
        let mut drafts = self.drafts.lock();
        let now = Instant::now();
        let due = due.unwrap_or_else(|| drafts.due(now));
        let waits = now < due && cx.status != cx.stored && drafts::can_wait(&cx.stored, &cx.status);
        if waits {
            let base = (cx.summary.uid.clone(), cx.stored.clone());
            drafts.hold(Name::of(&cx.object.metadata), base, cx.status.clone(), due);
            cx.recheck_after(due - now);
        }
        waits
    }

    async fn reconcile(&self, cx: &mut Cx<R::Spec>) -> Result<Ready, Problem> {
        if R::Spec::KIND.finalizer().is_some() && !cx.has_finalizer() {
            cx.add_finalizer(self.reconciler.first_annotations(cx, &cx.object))
                .await?;
        }
        cx.summary.check_parents()?;
        let object = cx.object.clone();
        self.reconciler.reconcile(cx, &object).await
    }

    async fn finalize(&self, cx: &mut Cx<R::Spec>) -> Result<(), Problem> {
        // A Release usually goes in one pass, and then has nothing to announce.
        if R::Spec::KIND != Kind::Release
            && cx.stored.observed_generation != cx.status.observed_generation
        {
            cx.announce_deletion(&Problem::progressing(
                Reason::CleanupInProgress,
                "cleaning up",
            ));
            cx.commit().await?;
        }
        let object = cx.object.clone();
        self.reconciler.finalize(cx, &object).await?;
        cx.remove_finalizer().await
    }

    /// Reports an object that can't be read as its kind.
    async fn refuse(&self, summary: &Summary, generation: Option<i64>, cause: &str) -> Next {
        let mut status = Status::<NoDetails> {
            observed_generation: generation,
            ..Default::default()
        };
        status.fail(&Problem::stalled(Reason::InvalidObject, cause));
        let reported = summary
            .ready
            .as_ref()
            .is_some_and(|ready| ready.reason == Reason::InvalidObject);
        let retry = if reported {
            None
        } else {
            self.write.status(summary, json!(status)).await.err()
        };
        Next::Again {
            retry,
            recheck: None,
        }
    }
}

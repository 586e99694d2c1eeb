//! A reconciler of whichever kind, with its queue.

use std::sync::Arc;

use crate::leases::Shards;
use api_types::{Kind, Name, Spec};
use futures::FutureExt;
use kube_cache::{Store, Topic, Writer};
use service_runtime::Flags;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::reconcile::{
    Events, Next, Observer, Reconciler, drafts::Drafts, observer::Watcher, queue::Queue,
    reconciler::Runner,
};

/// A reconciler or an observer, with its queue.
pub struct Controller {
    queue: Queue,
    woken: UnboundedReceiver<Name>,
}

impl Controller {
    /// Queues each object of the reconciler's kind.
    pub fn new<R: Reconciler>(
        reconciler: R,
        write: &Writer,
        events: &Events,
        shards: &Shards,
        flags: &Flags,
    ) -> Self {
        let runner = Arc::new(Runner {
            reconciler,
            write: write.clone(),
            events: events.clone(),
            shards: shards.clone(),
            drafts: Drafts::new(flags.progress_delay).into(),
            races: Default::default(),
        });
        let work = move |name, subscription| {
            let runner = runner.clone();
            async move { runner.run(name, subscription).await }
                .in_current_span()
                .boxed()
        };
        Self::of(
            R::Spec::KIND,
            Box::new(work),
            write.store.clone(),
            flags.concurrency.into(),
        )
    }

    /// Queues each object of a kind for an observer.
    pub fn observing(
        kind: Kind,
        observer: impl Observer,
        write: &Writer,
        events: &Events,
        shards: &Shards,
        flags: &Flags,
    ) -> Self {
        let watcher = Arc::new(Watcher {
            observer,
            kind,
            write: write.clone(),
            events: events.clone(),
            shards: shards.clone(),
        });
        let work = move |name, subscription| {
            let watcher = watcher.clone();
            async move { watcher.run(name, subscription).await }
                .in_current_span()
                .boxed()
        };
        Self::of(
            kind,
            Box::new(work),
            write.store.clone(),
            flags.concurrency.into(),
        )
    }

    fn of(
        kind: Kind,
        work: crate::reconcile::queue::Work,
        store: Store,
        concurrency: usize,
    ) -> Self {
        let (sender, woken) = mpsc::unbounded_channel();
        store.cache_with(kind, |cache_options| cache_options.whole = true);
        store.feed(kind, sender.clone());
        let hub = store.hub.clone();
        let lane_of = Box::new(move |name: &Name| lane(&store, kind, name));
        Self {
            queue: Queue {
                kind,
                work,
                lane_of,
                concurrency,
                hub,
                sender,
            },
            woken,
        }
    }

    /// The kind that it works on.
    pub fn kind(&self) -> Kind {
        self.queue.kind
    }

    /// Works through the queue until `shutdown`.
    pub async fn run(self, shutdown: CancellationToken) {
        self.queue.run(self.woken, shutdown).await;
    }

    /// Reconciles one object now, outside the queue.
    pub async fn once(&self, name: Name) -> Next {
        (self.queue.work)(name, Arc::new(self.queue.hub.subscribe(|| ()))).await
    }
}

/// Each plane has a lane, so one that hangs blocks no other. What is in no environment may call a host of its project's
/// choice, so each project has a lane too.
fn lane(store: &Store, kind: Kind, name: &Name) -> Topic {
    let Some(summary) = store.entry(kind, name).map(|entry| entry.summary()) else {
        return Topic::of("gone");
    };
    let lineage = &summary.lineage;
    if lineage.environment.is_empty() {
        return Topic::of((&summary.namespace, Kind::Project, &lineage.project));
    }
    // A service that watches no Environments reaches no plane.
    if store.is_cached(Kind::Environment)
        && let Ok(environment) = kube_cache::Reader::detached(store, &summary.namespace)
            .environment(&lineage.environment)
    {
        return Topic::of((&summary.namespace, Kind::DataPlane, &environment.reference));
    }
    Topic::of((&summary.namespace, Kind::Environment, &lineage.environment))
}

#[cfg(test)]
mod tests {
    use fixtures::*;

    use super::*;

    #[test]
    fn environments_on_one_plane_share_a_lane() {
        let on = |environment: &str, plane: &str| {
            let release = with(
                release(environment, &[]),
                &format!("spec: {{environmentName: {environment}}}"),
            );
            [
                ours("Environment", environment, json!({ "dataPlaneRef": plane })),
                release,
            ]
            .map(stored)
        };
        let store = Store::of([on("a", "east"), on("b", "east"), on("c", "west")].concat());
        let [a, b, c] =
            ["a", "b", "c"].map(|name| lane(&store, Kind::Release, &Name::new(ORG, name)));
        assert!(a == b && a != c);
    }
}

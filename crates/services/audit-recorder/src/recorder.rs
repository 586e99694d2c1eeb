//! Turns each attempt that was stored into an entry, and exports each entry. Every step can be done again.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use api_types::{
    Problem, Reason,
    audit::{self, Attempt, Entry},
    decode, labels,
};
use controller_runtime::{
    Backoff, Kit, Name, Shards, Trail, Writer, describe, is_status, trail,
    watch::{Detail, Event, Target},
};
use kube::{
    ResourceExt,
    api::{DeleteParams, DynamicObject, Patch, Preconditions},
};
use serde_json::json;
use tokio::{sync::mpsc, task::JoinSet, time::Instant};

use crate::{
    export::Collector,
    outcome::{self, Outcome},
    retention::Limits,
};

/// An attempt that was refused holds a watch for a minute.
const MOST_ATTEMPTS: usize = 512;
/// A collector that is away holds each of these.
const MOST_EXPORTS: usize = 8;
const SWEEP_INTERVAL: Duration = Duration::from_hours(1);
/// The trail may pass its size by this part of it.
const SWEEPS_PER_SIZE: usize = 16;

struct Recorder {
    write: Writer,
    trail: Trail,
    collector: Collector,
}

fn failed(error: &kube::Error) -> Problem {
    Problem::retry(Reason::RequestFailed, describe(error))
}

impl Recorder {
    async fn settle(
        &self,
        object: &DynamicObject,
        entry: &Entry,
        attempt: &Attempt,
    ) -> kube::Result<()> {
        let outcome = outcome::of(&self.write, entry, attempt).await?;
        if outcome != Outcome::NotStored {
            // A later try has taken its place, of which the watch may not have told yet.
            if self
                .trail
                .api
                .get_metadata(&object.name_any())
                .await?
                .resource_version()
                != object.resource_version()
            {
                return Ok(());
            }
            let entry = Entry {
                unconfirmed: outcome == Outcome::Unknown,
                ..entry.clone()
            };
            self.trail
                .store(&entry, self.collector.is_set().then_some(trail::NEW))
                .await?;
        }
        let same = Preconditions {
            resource_version: object.resource_version(),
            uid: None,
        };
        self.trail
            .api
            .delete(
                &object.name_any(),
                &DeleteParams::default().preconditions(same),
            )
            .await
            .map(drop)
    }

    async fn step(&self, object: &DynamicObject) -> Result<(), Problem> {
        let entry: Entry = decode(&object.data["spec"]).unwrap_or_default();
        let done = if let Ok(attempt) = decode(&object.data["attempt"]) {
            self.settle(object, &entry, &attempt).await
        } else {
            let sent = self.collector.send(&entry).await;
            sent.map_err(|cause| {
                Problem::retry(Reason::RequestFailed, format!("the collector: {cause}"))
            })?;
            let exported =
                Patch::Merge(json!({ "metadata": { "labels": { trail::STATE: null } } }));
            self.trail
                .api
                .patch_metadata(&object.name_any(), &self.write.patch_params(), &exported)
                .await
                .map(drop)
        };
        match done {
            Err(error) if !is_status(&error, 404) && !is_status(&error, 409) => Err(failed(&error)),
            _ => Ok(()),
        }
    }

    /// Sees to an object, however many tries that takes, and gives it back.
    async fn finish(self: Arc<Self>, object: DynamicObject) -> DynamicObject {
        let mut backoff = Backoff::up_to(Duration::from_secs(30));
        while let Err(problem) = self.step(&object).await {
            tracing::warn!(entry = object.name_any(), %problem);
            tokio::time::sleep(backoff.fail()).await;
        }
        object
    }
}

/// The objects that wait, and those that are being seen to.
#[derive(Default)]
struct Work {
    waiting: HashMap<String, DynamicObject>,
    /// By name and version.
    begun: BTreeSet<(String, Option<String>)>,
    attempts: JoinSet<DynamicObject>,
    exports: JoinSet<DynamicObject>,
    /// The bytes that the trail has grown by since it was last swept.
    grown: usize,
}

fn version(object: &DynamicObject) -> (String, Option<String>) {
    (object.name_any(), object.resource_version())
}

impl Work {
    fn observe(&mut self, event: Event<DynamicObject>) {
        match event {
            Event::Init => self.waiting.clear(),
            Event::Apply(object) | Event::InitApply(object) => {
                drop(self.waiting.insert(object.name_any(), object))
            }
            Event::Delete(object) => drop(self.waiting.remove(&object.name_any())),
            Event::InitDone => {}
        }
    }

    fn begin(&mut self, recorder: &Arc<Recorder>) {
        let (attempts, exports) = (&mut self.attempts, &mut self.exports);
        self.waiting.retain(|_, object| {
            let (tasks, most) = if object.data["attempt"].is_object() {
                (&mut *attempts, MOST_ATTEMPTS)
            } else {
                (&mut *exports, MOST_EXPORTS)
            };
            if tasks.len() >= most {
                return true;
            }
            if self.begun.insert(version(object)) {
                let size = labels::get(&object.metadata.annotations, trail::SIZE);
                self.grown += size.and_then(|size| size.parse().ok()).unwrap_or(0);
                tasks.spawn(recorder.clone().finish(object.clone()));
            }
            false
        });
    }
}

async fn run(
    recorder: Arc<Recorder>,
    shards: Shards,
    limits: Limits,
    mut events: mpsc::UnboundedReceiver<Event<DynamicObject>>,
) {
    let mut work = Work::default();
    let mut sweeps = JoinSet::new();
    let mut next_sweep = Instant::now();
    loop {
        tokio::select! {
            Some(event) = events.recv() => work.observe(event),
            Some(Ok(done)) = work.attempts.join_next() => drop(work.begun.remove(&version(&done))),
            Some(Ok(done)) = work.exports.join_next() => drop(work.begun.remove(&version(&done))),
            Some(Ok(Err(problem))) = sweeps.join_next() => tracing::warn!(%problem),
            // Another replica may have stopped leading.
            () = tokio::time::sleep(Duration::from_secs(1)) => {}
        }
        if !shards.holds(&Name::new("", "trail")) {
            continue;
        }
        work.begin(&recorder);
        if sweeps.is_empty()
            && (work.grown > limits.max_size / SWEEPS_PER_SIZE || next_sweep <= Instant::now())
        {
            work.grown = 0;
            next_sweep = Instant::now() + SWEEP_INTERVAL;
            let trail = recorder.trail.clone();
            sweeps.spawn(async move { limits.enforce(&trail).await });
        }
    }
}

/// Starts to see to whatever has the label of a state. One replica does.
pub fn start(kit: &mut Kit, collector: Collector, limits: Limits) {
    let write = kit.write.clone();
    let (sender, events) = mpsc::unbounded_channel();
    let unfinished = Target::new(&write.client, audit::resource(), "")
        .labels(trail::STATE)
        .detail(Detail::Whole);
    kit.elect()
        .follow(unfinished, move |event| drop(sender.send(event)));
    let recorder = Recorder {
        trail: Trail::new(&write.client),
        write,
        collector,
    };
    let running = run(recorder.into(), kit.shards.clone(), limits, events);
    let shutdown = kit.shutdown.clone();
    kit.spawn(async move {
        shutdown.run_until_cancelled(running).await;
        Ok(())
    });
}

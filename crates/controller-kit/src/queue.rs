//! One controller's work queue: each object at most once at a time, and a bound for each lane.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use futures::future::BoxFuture;
use tokio::{
    sync::mpsc::{UnboundedReceiver, UnboundedSender},
    task::JoinSet,
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use api_types::{Kind, Problem};
use serde_json::json;

use crate::{Backoff, Hub, Name, Subscription, Topic, admin::Note, metrics::METRICS};

const LONGEST_BACKOFF: Duration = Duration::from_secs(120);
/// How long reconciles under way may take to end at shutdown.
const DRAIN: Duration = Duration::from_secs(5);

pub(crate) enum Next {
    Gone,
    Again { retry: Option<Problem>, recheck: Option<Duration> },
}

pub(crate) type Work = Box<dyn Fn(Name, Arc<Subscription>) -> BoxFuture<'static, Next> + Send>;

pub(crate) struct Queue {
    pub kind: Kind,
    pub work: Work,
    /// Objects of one lane share a bound, so that a slow lane can't take the others' turns.
    pub lane_of: Box<dyn Fn(&Name) -> Topic + Send>,
    pub concurrency: usize,
    pub hub: Hub,
    pub sender: UnboundedSender<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Idle,
    Queued,
    Running,
    /// Running, and woken since it began.
    Stale,
}

struct Slot {
    phase: Phase,
    subscription: Arc<Subscription>,
    backoff: Backoff,
    due: Option<Instant>,
    note: Note,
}

#[derive(Default)]
struct Lane {
    waiting: VecDeque<(Name, Instant)>,
    running: usize,
}

#[derive(Default)]
struct State {
    slots: HashMap<Name, Slot>,
    lanes: HashMap<Topic, Lane>,
    timers: BTreeSet<(Instant, Name)>,
    running: JoinSet<(Name, Topic, Next)>,
}

impl Queue {
    pub async fn run(self, mut woken: UnboundedReceiver<Name>, shutdown: CancellationToken) {
        let mut state = State::default();
        loop {
            let timer = state.timers.first().cloned();
            let due = async move {
                let (at, name) = timer?;
                tokio::time::sleep_until(at).await;
                Some(name)
            };
            tokio::select! {
                biased;
                () = shutdown.cancelled() => break,
                Some(name) = woken.recv() => self.wake(&mut state, name),
                Some(Ok((name, lane, next))) = state.running.join_next() => self.finish(&mut state, name, lane, next),
                Some(name) = due => self.wake(&mut state, name),
            }
        }
        let _ = tokio::time::timeout(DRAIN, async { while state.running.join_next().await.is_some() {} }).await;
    }

    fn wake(&self, state: &mut State, name: Name) {
        let slot = state.slots.entry(name.clone()).or_insert_with(|| {
            let note = Note::new("queue", || json!({ "kind": self.kind.name(), "object": name.to_string() }));
            let (sender, name) = (self.sender.clone(), name.clone());
            let subscription = Arc::new(self.hub.subscribe(move || drop(sender.send(name.clone()))));
            Slot { phase: Phase::Idle, subscription, backoff: Backoff::up_to(LONGEST_BACKOFF), due: None, note }
        });
        if let Some(due) = slot.due.take() {
            state.timers.remove(&(due, name.clone()));
        }
        match slot.phase {
            Phase::Running => slot.phase = Phase::Stale,
            Phase::Queued | Phase::Stale => {}
            Phase::Idle => {
                slot.phase = Phase::Queued;
                let lane = (self.lane_of)(&name);
                slot.note.set(|| json!({ "state": "queued" }));
                METRICS.queue_depth.get_or_create(&[("kind", self.kind.name())]).inc();
                state.lanes.entry(lane).or_default().waiting.push_back((name, Instant::now()));
                self.start(state, lane);
            }
        }
    }

    fn start(&self, state: &mut State, id: Topic) {
        let lane = state.lanes.entry(id).or_default();
        while lane.running < self.concurrency
            && let Some((name, since)) = lane.waiting.pop_front()
            && let Some(slot) = state.slots.get_mut(&name)
        {
            slot.phase = Phase::Running;
            slot.note.set(|| json!({ "state": "running" }));
            METRICS.queue_depth.get_or_create(&[("kind", self.kind.name())]).dec();
            METRICS.queue_seconds.get_or_create(&[("kind", self.kind.name())]).observe(since.elapsed().as_secs_f64());
            slot.subscription.clear();
            lane.running += 1;
            let work = (self.work)(name.clone(), slot.subscription.clone());
            state.running.spawn(async move { (name, id, work.await) });
        }
        if lane.running == 0 {
            state.lanes.remove(&id);
        }
    }

    fn finish(&self, state: &mut State, name: Name, lane: Topic, next: Next) {
        state.lanes.entry(lane).and_modify(|lane| lane.running -= 1);
        if let Some(slot) = state.slots.get_mut(&name) {
            let stale = std::mem::replace(&mut slot.phase, Phase::Idle) == Phase::Stale;
            match next {
                Next::Gone => drop(state.slots.remove(&name)),
                Next::Again { retry, recheck } => {
                    if retry.is_none() {
                        slot.backoff.reset();
                    }
                    let delay = retry.as_ref().map(|_| slot.backoff.fail()).into_iter().chain(recheck).min();
                    let next = || {
                        delay
                            .and_then(|delay| k8s_openapi::jiff::Timestamp::now().checked_add(delay).ok())
                            .map(|at| at.to_string())
                    };
                    slot.note.set(|| json!({ "state": "idle", "lastError": retry.map(|problem| problem.message), "next": next() }));
                    slot.due = delay.and_then(|delay| Instant::now().checked_add(delay));
                    state.timers.extend(slot.due.map(|due| (due, name.clone())));
                }
            }
            if stale {
                self.wake(state, name);
            }
        }
        self.start(state, lane);
    }
}

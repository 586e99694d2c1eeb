//! One controller's work queue: each object at most once at a time, a bound for each lane, and one for all.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use api_types::{Kind, Name, Problem, Reason};
use futures::{FutureExt, future::BoxFuture};
use kube_cache::{Hub, Subscription, Topic};
use serde_json::json;
use service_runtime::{Backoff, admin::Note, metrics::METRICS};
use tokio::{
    sync::mpsc::{UnboundedReceiver, UnboundedSender},
    task::JoinSet,
    time::Instant,
};
use tokio_util::sync::CancellationToken;

const LONGEST_BACKOFF: Duration = Duration::from_secs(120);
/// How long reconciles under way may take to end at shutdown.
const DRAIN: Duration = Duration::from_secs(5);

/// All lanes together run at most as much as this many full ones.
const FULL_LANES: usize = 32;

/// What follows a reconcile.
pub enum Next {
    Gone,
    Again {
        retry: Option<Problem>,
        recheck: Option<Duration>,
    },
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
    /// Lanes that wait for room in the whole, in turn.
    crowded_out: VecDeque<Topic>,
    timers: BTreeSet<(Instant, Name)>,
    running: JoinSet<(Name, Topic, Next)>,
}

impl Queue {
    /// Runs the work for each object that is woken, until `shutdown`.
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
        let _ = tokio::time::timeout(DRAIN, async {
            while state.running.join_next().await.is_some() {}
        })
        .await;
    }

    fn wake(&self, state: &mut State, name: Name) {
        let slot = state.slots.entry(name.clone()).or_insert_with(|| {
            let note = Note::new(
                "queue",
                || json!({ "kind": self.kind.name(), "object": name.to_string() }),
            );
            let sender = self.sender.clone();
            let name = name.clone();
            let subscription =
                Arc::new(self.hub.subscribe(move || drop(sender.send(name.clone()))));
            Slot {
                phase: Phase::Idle,
                subscription,
                backoff: Backoff::up_to(LONGEST_BACKOFF),
                due: None,
                note,
            }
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
                METRICS
                    .queue_depth
                    .get_or_create(&[("kind", self.kind.name())])
                    .inc();
                state
                    .lanes
                    .entry(lane)
                    .or_default()
                    .waiting
                    .push_back((name, Instant::now()));
                self.start(state, lane);
            }
        }
    }

    fn start(&self, state: &mut State, id: Topic) {
        let lane = state.lanes.entry(id).or_default();
        while lane.running < self.concurrency
            && state.running.len() < self.concurrency * FULL_LANES
            && let Some((name, since)) = lane.waiting.pop_front()
            && let Some(slot) = state.slots.get_mut(&name)
        {
            slot.phase = Phase::Running;
            slot.note.set(|| json!({ "state": "running" }));
            METRICS
                .queue_depth
                .get_or_create(&[("kind", self.kind.name())])
                .dec();
            METRICS
                .queue_seconds
                .get_or_create(&[("kind", self.kind.name())])
                .observe(since.elapsed().as_secs_f64());
            slot.subscription.clear();
            lane.running += 1;
            let work = (self.work)(name.clone(), slot.subscription.clone());
            let panicked = |_| {
                let retry = Problem::retry(
                    Reason::InternalError,
                    "the controller panicked; its log has the cause",
                );
                Next::Again {
                    retry: Some(retry),
                    recheck: None,
                }
            };
            let work = AssertUnwindSafe(work).catch_unwind();
            state
                .running
                .spawn(async move { (name, id, work.await.unwrap_or_else(panicked)) });
        }
        if lane.waiting.is_empty() && lane.running == 0 {
            state.lanes.remove(&id);
        } else if !lane.waiting.is_empty()
            && lane.running < self.concurrency
            && !state.crowded_out.contains(&id)
        {
            state.crowded_out.push_back(id);
        }
    }

    fn finish(&self, state: &mut State, name: Name, lane: Topic, next: Next) {
        state.lanes.entry(lane).and_modify(|lane| lane.running -= 1);
        while state.running.len() < self.concurrency * FULL_LANES
            && let Some(next) = state.crowded_out.pop_front()
        {
            self.start(state, next);
        }
        if let Some(slot) = state.slots.get_mut(&name) {
            let stale = std::mem::replace(&mut slot.phase, Phase::Idle) == Phase::Stale;
            match next {
                Next::Gone => drop(state.slots.remove(&name)),
                Next::Again { retry, recheck } => {
                    if retry.is_none() {
                        slot.backoff.reset();
                    }
                    let delay = retry
                        .as_ref()
                        .map(|_| slot.backoff.fail())
                        .into_iter()
                        .chain(recheck)
                        .min();
                    let next = || {
                        delay
                            .and_then(|delay| {
                                k8s_openapi::jiff::Timestamp::now().checked_add(delay).ok()
                            })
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

#[cfg(test)]
mod tests {
    use tokio::sync::{Semaphore, mpsc::unbounded_channel};

    use super::*;

    /// Each object has a lane of its own, with room for one. Gives the way to wake them.
    fn start(work: Work) -> UnboundedSender<Name> {
        let (sender, woken) = unbounded_channel();
        let lane_of = Box::new(|name: &Name| Topic::of(name));
        let queue = Queue {
            kind: Kind::Release,
            work,
            lane_of,
            concurrency: 1,
            hub: Hub::default(),
            sender: sender.clone(),
        };
        tokio::spawn(queue.run(woken, CancellationToken::new()));
        sender
    }

    #[tokio::test(start_paused = true)]
    async fn an_object_whose_turn_panics_gets_another() {
        let (began, mut turns) = unbounded_channel();
        let wake = start(Box::new(move |name, _| {
            began.send(name).unwrap();
            async { panic!("outside a reconcile") }.boxed()
        }));
        wake.send(Name::new("org", "r")).unwrap();
        for _ in 0..2 {
            tokio::time::timeout(Duration::from_secs(60), turns.recv())
                .await
                .unwrap();
        }
    }

    #[tokio::test(start_paused = true)]
    async fn retries_back_off_and_a_change_does_not_wait_for_them() {
        let (began, mut turns) = unbounded_channel();
        let wake = start(Box::new(move |_, _| {
            began.send(Instant::now()).unwrap();
            async {
                Next::Again {
                    retry: Some(Problem::retry(Reason::RequestFailed, "")),
                    recheck: None,
                }
            }
            .boxed()
        }));
        wake.send(Name::new("org", "r")).unwrap();
        let mut last = turns.recv().await.unwrap();
        for least in [250, 500, 1000, 2000] {
            let now = turns.recv().await.unwrap();
            assert!(
                (least..=least * 6 / 5 + 1).contains(&(now - last).as_millis()),
                "{:?}",
                now - last
            );
            last = now;
        }
        wake.send(Name::new("org", "r")).unwrap();
        assert_eq!(turns.recv().await, Some(last));
    }

    #[tokio::test(start_paused = true)]
    async fn all_lanes_together_are_bounded_and_each_gets_its_turn() {
        let room = Arc::new(Semaphore::new(FULL_LANES));
        let (ended, mut turns) = unbounded_channel();
        let wake = start(Box::new(move |_, _| {
            let place = room.clone().try_acquire_owned();
            let ended = ended.clone();
            async move {
                ended.send(place.is_ok()).unwrap();
                drop(place);
                Next::Gone
            }
            .boxed()
        }));
        for number in 0..200 {
            wake.send(Name::new("org", &number.to_string())).unwrap();
        }
        for _ in 0..200 {
            assert_eq!(
                tokio::time::timeout(Duration::from_secs(60), turns.recv()).await,
                Ok(Some(true))
            );
        }
    }
}

//! While the API server is slow, a controller takes its news in batches.
//!
//! Waking for each event and each answer costs more than most of them do, and several changes of one object then need
//! only one reconcile. The pause is a small part of what the server's own answers take, so it costs little throughput,
//! and there is none while they are prompt.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;

const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// An answer takes as long as this many pauses.
const PAUSES_IN_AN_ANSWER: u32 = 4;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static PACE: Mutex<Pace> = Mutex::new(Pace(Duration::ZERO));

/// A moving average of the pause that each answer calls for.
struct Pace(Duration);

impl Pace {
    fn note(&mut self, answered_in: Duration) {
        self.0 = (self.0 + (answered_in / PAUSES_IN_AN_ANSWER).min(LONGEST_PAUSE)) / 2;
    }

    fn pause(&self) -> Duration {
        if self.0 < SHORTEST_PAUSE {
            Duration::ZERO
        } else {
            self.0
        }
    }
}

/// For a controller. A service that answers callers would keep them waiting.
pub fn enable() {
    IS_ENABLED.store(true, Relaxed);
}

/// Takes note of how long the control plane took to answer.
pub fn note_answer(took: Duration) {
    PACE.lock().note(took);
}

/// Runs on a service's one thread when that has nothing left to do.
pub(crate) fn pause() {
    if IS_ENABLED.load(Relaxed) {
        let pause = PACE.lock().pause();
        std::thread::sleep(pause);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_follows_the_answers_between_its_limits_and_ends_soon_after_they_are_prompt() {
        let mut pace = Pace(Duration::ZERO);
        let mut after = |count, milliseconds| {
            for _ in 0..count {
                pace.note(Duration::from_millis(milliseconds));
            }
            pace.pause().as_micros().div_ceil(1000)
        };
        assert_eq!(
            [after(50, 19), after(50, 80), after(50, 30_000), after(5, 4)],
            [0, 20, 100, 0]
        );
    }
}

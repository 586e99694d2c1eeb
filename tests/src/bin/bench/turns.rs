//! Two platforms take short turns on the machine.
//!
//! A shared machine's speed changes from one minute to the next by more than the two differ, so one can't be timed
//! after the other. In turns, each still does its whole work in one go, on all cores.

use std::{
    thread::{self, ScopedJoinHandle},
    time::Duration,
};

use rustix::process::Signal;
use tests::{Lab, signal};

use crate::usage;

const TURN: Duration = Duration::from_millis(200);

pub struct Side<'a> {
    pub name: String,
    pub lab: &'a Lab,
    /// Gives the seconds that it took on the clock.
    pub work: Box<dyn FnOnce() -> f64 + Send + 'a>,
}

impl<'a> Side<'a> {
    pub fn new(
        name: impl Into<String>,
        lab: &'a Lab,
        work: impl FnOnce() -> f64 + Send + 'a,
    ) -> Self {
        Self {
            name: name.into(),
            lab,
            work: Box::new(work),
        }
    }
}

/// Does both sides' work, with the processes of one or the other stopped. Gives the seconds that each had for it.
pub fn take(sides: [Side; 2]) -> [f64; 2] {
    let processes = sides.each_ref().map(|side| usage::process_ids(side.lab));
    let tell = |side: usize, what| {
        processes[side]
            .iter()
            .for_each(|process| signal(*process, what))
    };
    thread::scope(|scope| {
        let threads = sides.map(|side| scope.spawn(side.work));
        // The one that ends first keeps its turns, so each has half of the clock's time.
        while !threads.iter().all(ScopedJoinHandle::is_finished) {
            for (running, waiting) in [(0, 1), (1, 0)] {
                tell(waiting, Signal::STOP);
                tell(running, Signal::CONT);
                thread::sleep(TURN);
            }
        }
        tell(0, Signal::CONT);
        threads.map(|thread| thread.join().unwrap() / 2.0)
    })
}

//! Statuses that only say that work is under way, held back in the hope that the result overtakes them.
//!
//! The more are held, the longer each is. So one change is reported almost at once, while a thousand cost the API
//! server a few such writes a second. Losing a draft is no worse than a crash before the write.

use std::{collections::HashMap, time::Duration};

use api_types::{Name, READY, Reason, Status};
use tokio::time::Instant;

/// What each held draft adds to the wait of a new one.
const STEP: Duration = Duration::from_millis(250);

pub(crate) struct Draft<D> {
    /// The UID and the stored status that it follows on.
    base: (String, Status<D>),
    pub status: Status<D>,
    pub due: Instant,
}

pub(crate) struct Drafts<D> {
    held: HashMap<Name, Box<Draft<D>>>,
    longest: Duration,
}

/// Whether nobody who reads `stored` in place of `new` is told of a success, or kept from a trouble, a pause or their end.
pub(crate) fn can_wait<D>(stored: &Status<D>, new: &Status<D>) -> bool {
    let is_under_way = |status: &Status<D>| {
        status.condition(READY).is_some_and(|ready| {
            !ready.is_true() && !ready.is_at_rest() && ready.reason != Reason::AwaitingAdvance
        }) && !status
            .conditions
            .iter()
            .any(|condition| condition.is_alarming())
    };
    is_under_way(new)
        && (stored.observed_generation != new.observed_generation || is_under_way(stored))
}

impl<D: PartialEq> Drafts<D> {
    /// No draft is held for more than `longest`.
    pub fn new(longest: Duration) -> Self {
        Self {
            held: HashMap::new(),
            longest,
        }
    }

    /// An object's draft, unless the object or its stored status is another by now.
    pub fn take(&mut self, name: &Name, uid: &str, stored: &Status<D>) -> Option<Box<Draft<D>>> {
        self.held
            .remove(name)
            .filter(|draft| draft.base.0 == uid && draft.base.1 == *stored)
    }

    /// Drops an object's draft.
    pub fn forget(&mut self, name: &Name) {
        self.held.remove(name);
    }

    /// When a draft that begins now is to be written.
    pub fn due(&self, now: Instant) -> Instant {
        now + STEP
            .saturating_mul(u32::try_from(self.held.len() + 1).unwrap_or(u32::MAX))
            .min(self.longest)
    }

    /// Holds a status back until `due`. `base` is the UID and the stored status that it goes on from.
    pub fn hold(&mut self, name: Name, base: (String, Status<D>), status: Status<D>, due: Instant) {
        self.held
            .insert(name, Box::new(Draft { base, status, due }));
    }
}

#[cfg(test)]
mod tests {
    use api_types::{NoDetails, Problem};

    use super::*;

    fn status(generation: i64, reason: &str) -> Status<NoDetails> {
        let mut status = Status {
            observed_generation: Some(generation),
            ..Default::default()
        };
        match reason {
            "Ready" => status.succeed(reason, ""),
            _ => status.fail(&Problem::waiting(reason, "")),
        }
        status
    }

    #[test]
    fn only_progress_waits_and_never_behind_an_answer_that_it_takes_back() {
        let progress = status(2, "DeploymentProgressing");
        for stored in [
            Status::default(),
            status(1, "Ready"),
            status(1, "Broken"),
            status(2, "PruneInProgress"),
        ] {
            assert!(can_wait(&stored, &progress), "{stored:?}");
        }
        for answer in ["Ready", "Broken", "ResourcesSuspended"].map(|reason| status(2, reason)) {
            assert!(
                !can_wait(&answer, &progress) && !can_wait(&Status::default(), &answer),
                "{answer:?}"
            );
        }
    }

    #[test]
    fn the_wait_grows_with_the_crowd_up_to_the_limit() {
        let mut drafts = Drafts::new(STEP * 3);
        let now = Instant::now();
        let waits = ["a", "b", "c", "d"].map(|name| {
            let due = drafts.due(now);
            drafts.hold(
                Name::new("", name),
                Default::default(),
                status(1, "DeploymentProgressing"),
                due,
            );
            due - now
        });
        assert_eq!(waits, [STEP, STEP * 2, STEP * 3, STEP * 3]);
    }

    #[test]
    fn a_draft_is_dropped_with_the_object_or_status_that_it_follows_on() {
        let mut drafts = Drafts::new(STEP);
        let name = Name::new("", "a");
        let stored = status(1, "Ready");
        for (uid, now_stored, is_kept) in [
            ("u", &stored, true),
            ("v", &stored, false),
            ("u", &Status::default(), false),
        ] {
            drafts.hold(
                name.clone(),
                ("u".into(), stored.clone()),
                status(2, "DeploymentProgressing"),
                Instant::now(),
            );
            assert_eq!(drafts.take(&name, uid, now_stored).is_some(), is_kept);
        }
    }
}

//! One owner's reconcile on one plane, and what it finds.

use std::{collections::HashMap, sync::Arc};

use api_types::{Problem, Reason, labels};
use controller_runtime::{Backoff, Reader};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Cluster, ObjectKey, decide::Decider, pods::PodWatch};

/// What is remembered of an owner between reconciles. Losing it costs nothing but a little haste.
#[derive(Default)]
pub struct Memory {
    pub contentions: HashMap<ObjectKey, Contention>,
    /// When each object that is not wanted any more was first seen so.
    pub stale_since: HashMap<ObjectKey, Instant>,
}

/// The repairs of an object that somebody else keeps changing.
pub struct Contention {
    pub repairs: u32,
    pub next: Instant,
    pub backoff: Backoff,
    pub rival: String,
}

/// What one reconcile has found on its planes.
#[derive(Default)]
pub struct Findings {
    /// Why the plane does not hold what is wanted.
    pub failures: Vec<Problem>,
    /// Why what it holds is not healthy, or not tidy.
    pub unhealthy: Vec<Problem>,
    /// What was put right, as events' messages.
    pub repairs: Vec<String>,
    /// The claims that somebody else deleted, and those that we did.
    pub losses: Vec<String>,
    pub deleted_claims: Vec<String>,
    /// The claims that a Restore has put in the place of those that were recorded.
    pub restored: Vec<String>,
    /// Whether something waits for an earlier wave.
    pub is_held: bool,
    /// What is asked for and not done, each as "object: why".
    pub ignored: Vec<String>,
    /// Whether a record now says that something ran to its end, or that a hook has begun.
    pub has_news_of_a_run: bool,
    pub pods: Vec<Arc<PodWatch>>,
    /// When something that was put off is due.
    pub due: Option<Instant>,
}

impl Findings {
    /// Whether the planes hold all that is wanted.
    pub fn is_delivered(&self) -> bool {
        self.failures.is_empty() && !self.is_held
    }
}

/// One owner's reconcile on one plane.
pub struct Pass<'a> {
    pub cluster: Arc<Cluster>,
    pub read: &'a Reader,
    pub owner: Decider<'a>,
    pub uid: &'a str,
    pub suspended: bool,
    /// Apply even what seems to be in order.
    pub full: bool,
    pub memory: &'a Mutex<Memory>,
    pub findings: &'a Mutex<Findings>,
}

impl Pass<'_> {
    pub(crate) fn may_write(&self, key: &ObjectKey) -> Result<(), Problem> {
        if self.suspended {
            Err(Problem::waiting(
                Reason::WritesSuspended,
                format!(
                    "{key} is left as it is; remove the annotation {}",
                    labels::SUSPEND
                ),
            ))
        } else {
            Ok(())
        }
    }

    pub(crate) fn due(&self, at: Instant) {
        let mut findings = self.findings.lock();
        findings.due = Some(findings.due.map_or(at, |due| due.min(at)));
    }
}

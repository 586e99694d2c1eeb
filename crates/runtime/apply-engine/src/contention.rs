//! Slows the repairs of an object that somebody else keeps changing.

use std::time::Duration;

use api_types::{Problem, Reason};
use controller_runtime::Backoff;
use tokio::time::Instant;

use crate::{
    Live,
    pass::{Contention, Pass},
    wanted::Wanted,
};

/// This many repairs of one object, each within `QUIET` of the last one's being allowed, make it contested.
const CONTESTED_AFTER: u32 = 5;
const QUIET: Duration = Duration::from_secs(10);

impl Pass<'_> {
    /// The contention over an object, if there is one. It is reported until things have been quiet for a while.
    pub(crate) fn contention(&self, wanted: &Wanted) -> Option<Problem> {
        let mut memory = self.memory.lock();
        memory
            .contentions
            .retain(|_, contention| Instant::now() < contention.next + QUIET);
        let contention = memory
            .contentions
            .get(&wanted.key)
            .filter(|contention| contention.repairs >= CONTESTED_AFTER)?;
        self.due(contention.next + QUIET);
        let message = format!(
            "{} keeps being changed by {}, so repairs are slowed; stop that, or leave the field out",
            wanted.key, contention.rival
        );
        Some(Problem::waiting(Reason::FieldContested, message))
    }

    pub(crate) fn may_repair(&self, wanted: &Wanted) -> Result<(), Problem> {
        let Some(problem) = self.contention(wanted) else {
            return Ok(());
        };
        match self
            .memory
            .lock()
            .contentions
            .get(&wanted.key)
            .map(|contention| contention.next)
            .filter(|next| Instant::now() < *next)
        {
            Some(next) => {
                self.due(next);
                Err(problem)
            }
            None => Ok(()),
        }
    }

    pub(crate) fn note_repair(&self, wanted: &Wanted, before: Option<&Live>) {
        let rival = before
            .and_then(|live| live.rival.clone())
            .unwrap_or("someone".into());
        let what = if before.is_some() {
            format!("changed by {rival}")
        } else {
            "deleted".into()
        };
        {
            let mut memory = self.memory.lock();
            let new = || Contention {
                repairs: 0,
                next: Instant::now(),
                backoff: Backoff::up_to(Duration::from_secs(300)),
                rival: String::new(),
            };
            let contention = memory
                .contentions
                .entry(wanted.key.clone())
                .or_insert_with(new);
            contention.repairs += 1;
            contention.next = Instant::now()
                + if contention.repairs >= CONTESTED_AFTER {
                    contention.backoff.fail()
                } else {
                    Duration::ZERO
                };
            contention.rival = rival;
        }
        controller_runtime::metrics::METRICS
            .drift_repairs
            .get_or_create(&[("kind", wanted.key.kind.to_string())])
            .inc();
        let contention = self.contention(wanted);
        let mut findings = self.findings.lock();
        findings
            .repairs
            .push(format!("{} was {what}, and has been restored", wanted.key));
        findings.unhealthy.extend(contention);
    }
}

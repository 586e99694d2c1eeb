//! Claims and passwords that somebody else deleted, and claims that a Restore replaces.

use std::time::Duration;

use api_types::{DATA_KEPT, Inventory, Problem, Reason, ResourceRecord, Spec, labels, names};
use controller_runtime::Cx;
use tokio::time::Instant;

use crate::{
    Live, ObjectKey, kinds,
    pass::{Findings, Pass},
    wanted::Wanted,
};

/// No watch shows a claim's lock, so it is looked for again after this.
const LOCK_RECHECK: Duration = Duration::from_secs(2);

impl Pass<'_> {
    /// Says whether the object that was recorded is a claim or holds passwords, which its successor does not have.
    pub(crate) fn note_loss(&self, wanted: &Wanted, record: Option<&ResourceRecord>) -> bool {
        let is_data = wanted.key.kind == kinds::CLAIM
            || wanted.body["metadata"]["annotations"][labels::GENERATED_KEYS].is_string();
        let is_lost = is_data && record.is_some_and(|record| record.uid.is_some());
        if is_lost {
            self.findings.lock().losses.push(wanted.key.to_string());
        }
        is_lost
    }

    /// Notes what it means that `written` is not the object that was recorded. Says whether that is about data.
    pub(crate) fn note_successor(
        &self,
        wanted: &Wanted,
        record: Option<&ResourceRecord>,
        written: &Live,
    ) -> bool {
        if written.is_restored {
            self.findings.lock().restored.push(wanted.key.to_string());
        }
        written.data_id.is_some() || self.note_loss(wanted, record)
    }

    /// Fails for a claim whose volume a Restore is changing. Made now, it would be empty.
    pub(crate) async fn check_unlocked(&self, key: &ObjectKey) -> Result<(), Problem> {
        if key.kind != kinds::CLAIM {
            return Ok(());
        }
        let name = names::claim_lock(&key.name.name);
        let lock = ObjectKey::new(kinds::CONFIG_MAP, &key.name.namespace, &name);
        let found = self.cluster.fetch(&lock).await;
        if found
            .map_err(|failure| failure.problem(Reason::ApplyFailed, &lock))?
            .is_none()
        {
            return Ok(());
        }
        self.due(Instant::now() + LOCK_RECHECK);
        Err(being_restored(key))
    }
}

/// What is said of a claim while a Restore changes its volume.
pub(crate) fn being_restored(key: &ObjectKey) -> Problem {
    Problem::progressing(
        Reason::RestoreInProgress,
        format!("{key} is being restored"),
    )
}

/// Lost data is reported until it is restored, or the owner is asked for a `full` apply.
pub(crate) fn report<S: Spec<Details: AsMut<Inventory>>>(
    cx: &mut Cx<S>,
    findings: &Findings,
    full: bool,
) {
    let is_restored = !findings.restored.is_empty();
    let lost = &mut cx.status.details.as_mut().lost;
    // A claim is loaded with the passwords of that moment.
    lost.retain(|key| {
        !(full || findings.restored.contains(key) || (is_restored && key.starts_with("Secret ")))
    });
    lost.extend(findings.losses.iter().cloned());
    lost.sort();
    lost.dedup();
    if lost.is_empty() {
        if full || is_restored {
            cx.status.unset(DATA_KEPT);
        }
        return;
    }
    let all = lost.join(", ");
    let message = if lost.iter().all(|key| key.starts_with("Secret ")) {
        format!(
            "{all} was deleted and is made again, so its passwords are not those that the data has; pavane backup \
             restore --current mends that and keeps the data, and a new value of {} clears this",
            labels::RECONCILE_AT
        )
    } else {
        format!(
            "{all} was deleted and is made again empty, so its data is lost; pavane backup restore brings back the \
             last backup, and a new value of {} clears this",
            labels::RECONCILE_AT
        )
    };
    cx.status.set(DATA_KEPT, false, Reason::DataLost, &message);
}

//! Keeps two versions of a Job that runs once, such as a migration, from running together.

use api_types::{Problem, Reason, labels};

use crate::{decide::Records, pass::Pass, wanted::Wanted};

impl Pass<'_> {
    /// Waits for the Job that had this id before to end, and removes one that has not got as far as running.
    pub(crate) async fn await_turn(
        &self,
        wanted: &Wanted,
        records: &Records,
    ) -> Result<(), Problem> {
        if !wanted.asks(labels::ONCE)
            || records
                .get(&wanted.key)
                .is_some_and(|record| record.uid.is_some())
        {
            return Ok(());
        }
        for (key, record) in records.iter().filter(|(key, record)| {
            record.id == wanted.id && **key != wanted.key && record.ended.is_none()
        }) {
            self.read.follow(self.cluster.topics.object(key));
            let live = self
                .cluster
                .fetch(key)
                .await
                .map_err(|failure| failure.problem(Reason::ApplyFailed, key))?;
            let Some(live) = live.filter(|live| !live.verdict.has_ended) else {
                continue;
            };
            if live.has_a_running_pod() {
                return Err(Problem::progressing(
                    Reason::ResourceHealthProgressing,
                    format!("{} waits for {key} to end", wanted.key),
                ));
            }
            self.dispose(key, Some(record), false).await?;
        }
        Ok(())
    }
}

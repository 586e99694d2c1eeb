//! The runs of a component's CronJob, kept in its record so that they outlast their Jobs.

use std::time::Duration;

use api_types::{Problem, ResourceRecord, RunOutcome, TaskRun, decode, items, labels, text};
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams, LogParams},
};
use serde_json::json;
use tokio::time::Instant;

use crate::{Cluster, Facts, Live, Subject, Trouble, kinds, pass::Pass, wanted::Wanted};

const KEPT_RUNS: usize = 10;
/// These are kept besides, so that a task which runs each minute still shows the night's failure.
const KEPT_BAD_RUNS: usize = 3;
const QUOTED_LINES: i64 = 10;
const QUOTED_BYTES: usize = 600;
/// A run that has not begun this long after its time is missed.
const LATE: Duration = Duration::from_secs(120);

/// Each run, by the UID of its CronJob.
static JOBS: Subject = Subject {
    kind: kinds::JOB,
    labels: "component-name",
    fields: "",
    read,
};

fn read(job: &DynamicObject) -> Facts {
    let is_a_run = labels::get(&job.metadata.annotations, labels::RUN) != Some("command");
    let owner = job
        .owner_references()
        .iter()
        .find(|owner| owner.kind == "CronJob" && is_a_run);
    let Some(owner) = owner else {
        return Facts::default();
    };
    let mut run = TaskRun {
        job: job.metadata.name.clone(),
        began: job.creation_timestamp(),
        ..Default::default()
    };
    for condition in items(&job.data["status"]["conditions"]) {
        run.outcome = match (text(&condition["type"]), text(&condition["status"])) {
            ("Complete", "True") => RunOutcome::Succeeded,
            ("Failed", "True") => RunOutcome::Failed,
            _ => continue,
        };
        run.ended = decode(&condition["lastTransitionTime"]).ok();
        if condition["reason"] == "DeadlineExceeded" {
            run.cause = Some("it ran past its time limit".into());
        }
    }
    Facts {
        keys: vec![owner.uid.clone()],
        value: json!(run),
    }
}

/// Brings `runs` up to date with the Jobs that exist, and drops the oldest.
fn merge(runs: &mut Vec<TaskRun>, seen: Vec<TaskRun>) {
    runs.retain(|run| run.outcome != RunOutcome::Running);
    for run in seen {
        if runs
            .iter()
            .all(|known| (&known.job, &known.began) != (&run.job, &run.began))
        {
            runs.push(run);
        }
    }
    runs.sort_by_key(|run| (run.began.clone(), run.job.clone()));
    let mut newer = 0;
    let mut newer_bad = 0;
    runs.reverse();
    runs.retain(|run| {
        newer += 1;
        newer_bad += usize::from(run.is_bad());
        newer <= KEPT_RUNS || (run.is_bad() && newer_bad <= KEPT_BAD_RUNS)
    });
    runs.reverse();
}

impl Cluster {
    /// Adds to a run that has ended what its last pod says.
    async fn read_output(
        &self,
        namespace: &str,
        job: &str,
        run: &mut TaskRun,
    ) -> Result<(), Problem> {
        let api = Api::<Pod>::namespaced(self.client().clone(), namespace);
        let own = ListParams::default().labels(&format!("batch.kubernetes.io/job-name={job}"));
        let pods = self.ask("list pods", api.list(&own)).await?;
        let mut output = None;
        if let Some(pod) = pods.iter().max_by_key(|pod| pod.creation_timestamp()) {
            let whole = json!(pod);
            let failure = Trouble::of_failed_run(&whole["status"]);
            let first = text(&whole["spec"]["containers"][0]["name"]).to_owned();
            let params = LogParams {
                container: failure
                    .clone()
                    .and_then(|failure| failure.crashed)
                    .or(Some(first)),
                tail_lines: Some(QUOTED_LINES),
                limit_bytes: Some(1 << 20),
                ..Default::default()
            };
            // A container that never started has no log.
            if let Ok(log) = self
                .ask("read a log", api.logs(&pod.name_any(), &params))
                .await
            {
                output = self.quotable(&whole, &log, QUOTED_BYTES).await?;
            }
            if run.outcome == RunOutcome::Failed && run.cause.is_none() {
                run.cause = failure.map(|failure| failure.message);
            }
        }
        if run.outcome == RunOutcome::Failed {
            run.cause.get_or_insert("its pod is gone".into());
        }
        run.output = Some(output.unwrap_or_default());
        Ok(())
    }
}

impl Pass<'_> {
    /// The run that is overdue, if one is. Otherwise the owner is looked at again once the next would be.
    fn missed_run(&self, wanted: &Wanted, since: Timestamp) -> Option<TaskRun> {
        let spec = &wanted.body["spec"];
        let due = render::cron::next(text(&spec["schedule"]), text(&spec["timeZone"]), since)?;
        if let Ok(left) =
            Duration::try_from(due.checked_add(LATE).ok()?.duration_since(Timestamp::now()))
        {
            // A timer can't be set years ahead.
            self.due(Instant::now() + left.min(Duration::from_secs(86_400)));
            return None;
        }
        Some(TaskRun {
            outcome: RunOutcome::Missed,
            began: Some(due.into()),
            ..Default::default()
        })
    }

    /// Enters the runs of a component's CronJob into its record.
    pub(crate) async fn note_runs(
        &self,
        wanted: &Wanted,
        live: &Live,
        record: &mut ResourceRecord,
    ) -> Result<(), Problem> {
        let job_labels = &wanted.body["spec"]["jobTemplate"]["metadata"]["labels"];
        if wanted.key.kind != kinds::CRON_JOB || job_labels["component-name"].is_null() {
            return Ok(());
        }
        let jobs = self.cluster.survey(self.read, &JOBS, &live.uid).await?;
        let mut seen: Vec<TaskRun> = jobs.iter().flat_map(decode).collect();
        seen.extend(
            live.verdict
                .scheduled_since
                .and_then(|since| self.missed_run(wanted, since)),
        );
        let mut runs = record.runs.clone();
        merge(&mut runs, seen);
        for run in &mut runs {
            if let Some(job) = run.job.clone()
                && run.ended.is_some()
                && run.output.is_none()
            {
                self.cluster
                    .read_output(&wanted.key.name.namespace, &job, run)
                    .await?;
            }
        }
        record.runs = runs;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_outlasts_its_job_and_a_hundred_successes() {
        let run = |minute: i64, outcome| TaskRun {
            job: Some(minute.to_string()),
            began: Some(Timestamp::from_second(minute * 60).unwrap().into()),
            outcome,
            ..Default::default()
        };
        let mut runs = Vec::new();
        for minute in 0..101 {
            let outcome = if minute == 0 {
                RunOutcome::Failed
            } else {
                RunOutcome::Succeeded
            };
            merge(&mut runs, vec![run(minute, RunOutcome::Running)]);
            merge(&mut runs, vec![run(minute, outcome)]);
            merge(&mut runs, vec![run(minute, outcome)]);
        }
        let jobs: Vec<String> = runs.into_iter().filter_map(|run| run.job).collect();
        assert_eq!(jobs.join(" "), "0 91 92 93 94 95 96 97 98 99 100");
    }
}

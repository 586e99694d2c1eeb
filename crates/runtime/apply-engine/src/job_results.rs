//! What became of a Job that runs once. Builds, backups and restores read their results here.

use api_types::{Problem, items, text};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::ListParams};
use serde_json::{Value, json};

use crate::Cluster;

/// How much of a failed container's output goes into a status.
pub const QUOTED_BYTES: usize = 1500;

/// A container that has ended.
pub struct Exit {
    pub pod: Value,
    pub container: String,
    pub code: i64,
    /// Its termination message, or after a failure its last lines. It may hold secrets.
    pub message: String,
}

impl Cluster {
    /// Each container of a Job's pods that has ended, in the order in which they ran.
    pub async fn exits(&self, namespace: &str, job_uid: &str) -> Result<Vec<Exit>, Problem> {
        let api = Api::<Pod>::namespaced(self.client().clone(), namespace);
        let own =
            ListParams::default().labels(&format!("batch.kubernetes.io/controller-uid={job_uid}"));
        let mut exits = Vec::new();
        for pod in self.ask("list the Job's pods", api.list(&own)).await? {
            let pod = json!(pod);
            let statuses = ["initContainerStatuses", "containerStatuses"];
            for status in statuses.iter().flat_map(|list| items(&pod["status"][list])) {
                let end = &status["state"]["terminated"];
                if let Some(code) = end["exitCode"].as_i64() {
                    exits.push(Exit {
                        pod: pod.clone(),
                        container: text(&status["name"]).into(),
                        code,
                        message: end["message"]
                            .as_str()
                            .unwrap_or(text(&end["reason"]))
                            .into(),
                    });
                }
            }
        }
        Ok(exits)
    }

    /// A failure as a status may tell it, with its pod's secrets masked.
    pub async fn describe_exit(&self, exit: &Exit) -> Result<String, Problem> {
        let said = self
            .quotable(&exit.pod, &exit.message, QUOTED_BYTES)
            .await?;
        let said = said.as_deref().unwrap_or("see its log");
        Ok(format!(
            "step {}: exit code {}: {said}",
            exit.container, exit.code
        ))
    }
}

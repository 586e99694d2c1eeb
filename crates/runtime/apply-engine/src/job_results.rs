//! What became of a Job that runs once. Builds, backups and restores read their results here.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use api_types::{Problem, items, text};
use controller_runtime::{
    Reader, Topic,
    watch::{self, Detail, Event, Target},
};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::ListParams};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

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

fn pods_of(job_uid: &str) -> String {
    format!("batch.kubernetes.io/controller-uid={job_uid}")
}

/// In the order of the spec. The kubelet sorts them by name.
fn statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    let lists = [
        ("initContainers", "initContainerStatuses"),
        ("containers", "containerStatuses"),
    ];
    lists.into_iter().flat_map(move |(containers, statuses)| {
        items(&pod["spec"][containers])
            .iter()
            .filter_map(move |container| {
                items(&pod["status"][statuses])
                    .iter()
                    .find(|status| status["name"] == container["name"])
            })
    })
}

/// Whether each of a pod's containers has ended with 0.
pub fn has_succeeded(pod: &Value) -> bool {
    let all = items(&pod["status"]["containerStatuses"]);
    let is_done = |status: &Value| status["state"]["terminated"]["exitCode"] == 0;
    !all.is_empty() && all.iter().all(is_done)
}

/// Learns of a Job's success from its pod. The Job says so some 2 s later, once the kubelet has torn the pod down.
pub struct SuccessWatch {
    is_seen: Arc<AtomicBool>,
    topic: Topic,
    _task: AbortOnDropHandle<()>,
}

impl SuccessWatch {
    /// If not yet, the reader is woken then.
    pub fn is_seen(&self, read: &Reader) -> bool {
        read.follow(self.topic);
        self.is_seen.load(SeqCst)
    }
}

impl Cluster {
    /// Watches a Job's pods for as long as the result is kept.
    pub fn watch_for_success(&self, namespace: &str, job_uid: &str) -> SuccessWatch {
        let is_seen = Arc::<AtomicBool>::default();
        let (seen, hub, topic) = (is_seen.clone(), self.hub.clone(), Topic::of(job_uid));
        let task = Target::new(self.client(), watch::resource::<Pod>(), namespace)
            .labels(&pods_of(job_uid))
            .detail(Detail::Unmanaged)
            .follow(move |event| {
                if let Ok(Event::Apply(pod) | Event::InitApply(pod)) = event
                    && has_succeeded(&pod.data)
                {
                    seen.store(true, SeqCst);
                    hub.notify(topic);
                }
            });
        SuccessWatch {
            is_seen,
            topic,
            _task: AbortOnDropHandle::new(tokio::spawn(task)),
        }
    }

    /// Each container of a Job's pods that has ended, in the order of the pod's spec.
    pub async fn exits(&self, namespace: &str, job_uid: &str) -> Result<Vec<Exit>, Problem> {
        let api = Api::<Pod>::namespaced(self.client().clone(), namespace);
        let own = ListParams::default().labels(&pods_of(job_uid));
        let mut exits = Vec::new();
        for pod in self.ask("list the Job's pods", api.list(&own)).await? {
            let pod = json!(pod);
            for status in statuses(&pod) {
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

//! A command that a person runs once, as a Job.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use api_types::{Hook, decode, items, labels, names, text};
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    batch::v1::{CronJob, Job},
    core::v1::Pod,
};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, LogParams},
};
use kube_cache::watch;
use render::canary::pod_template;
use serde_json::{Value, json};

use crate::refused;

const POLL: Duration = Duration::from_millis(300);
/// How long a finished run stays, for its log.
const KEPT_SECONDS: u32 = 3600;

/// All that a person chooses of a run. The rest of its Job is copied from what is on the plane.
pub struct Request {
    /// `Deployment`, `StatefulSet` or `CronJob`.
    pub kind: String,
    pub name: String,
    pub container: String,
    /// With no command, it is the task's own.
    pub command: Hook,
}

impl Request {
    /// The request that a Job was made from.
    pub fn of_job(job: &Value) -> Self {
        let owner = &job["metadata"]["ownerReferences"][0];
        let main = &job["spec"]["template"]["spec"]["containers"][0];
        let mut command = Hook {
            timeout: Some(format!("{}s", job["spec"]["activeDeadlineSeconds"])),
            ..Default::default()
        };
        if job["metadata"]["annotations"][labels::RUN] == "command" {
            command.command = decode(&main["command"]).unwrap_or_default();
        }
        Self {
            kind: text(&owner["kind"]).into(),
            name: text(&owner["name"]).into(),
            container: text(&main["name"]).into(),
            command,
        }
    }

    /// Creates its Job.
    pub async fn start(&self, client: &Client, namespace: &str) -> Result<Job> {
        let Self {
            name,
            container,
            command,
            ..
        } = self;
        ensure!(
            names::is_subdomain(name),
            "{name:?} is not a workload's name"
        );
        let is_task = self.kind == "CronJob";
        let kind = match self.kind.as_str() {
            "CronJob" => watch::resource::<CronJob>(),
            "StatefulSet" => watch::resource::<StatefulSet>(),
            "Job" => bail!("it is a Job itself; pavane restart runs it again"),
            _ => watch::resource::<Deployment>(),
        };
        let live = watch::api(client, &kind, namespace)
            .get_opt(name)
            .await
            .map_err(refused)?;
        let live = live.with_context(|| {
            format!(
                "{} {name} is not on its plane yet; pavane tree says why",
                kind.kind
            )
        })?;
        ensure!(
            !live.labels().contains_key("resource-name"),
            "a second pod must not open a Resource's data; use pavane exec or pavane connect"
        );
        let mut template = pod_template(&json!(live)).clone();
        if !is_task {
            // With it, a worker's autoscaler would count this pod.
            template["metadata"]["labels"][labels::PROCESS] = Value::Null;
        }
        let mut spec = render::one_off(template, container, command);
        spec["ttlSecondsAfterFinished"] = KEPT_SECONDS.into();
        let metadata = json!({
            "generateName": names::limited(50, &[name, "run"]) + "-",
            "annotations": { labels::RUN: if command.command.is_empty() { "task" } else { "command" } },
            // It goes with the component.
            "ownerReferences": [{ "apiVersion": kind.api_version, "kind": kind.kind, "name": name, "uid": live.uid() }],
        });
        let job = serde_json::from_value(json!({ "metadata": metadata, "spec": spec }))?;
        Api::<Job>::namespaced(client.clone(), namespace)
            .create(&Default::default(), &job)
            .await
            .map_err(refused)
    }
}

/// A Job that a person has started.
pub struct Run {
    /// Its Job.
    pub name: String,
    jobs: Api<Job>,
    pods: Api<Pod>,
    container: String,
}

impl Run {
    pub(crate) fn of(client: &Client, namespace: &str, name: String, container: String) -> Self {
        Self {
            name,
            jobs: Api::namespaced(client.clone(), namespace),
            pods: Api::namespaced(client.clone(), namespace),
            container,
        }
    }

    /// Waits until its container's state has one of these fields. Gives the pod's name and that state.
    async fn until(&self, states: &[&str]) -> Result<(String, Value)> {
        let own =
            ListParams::default().labels(&format!("batch.kubernetes.io/job-name={}", self.name));
        loop {
            for pod in self.pods.list(&own).await.map_err(refused)? {
                let status = json!(pod.status);
                let main = items(&status["containerStatuses"])
                    .iter()
                    .find(|found| found["name"] == self.container);
                if let Some(state) = main
                    .map(|main| &main["state"])
                    .filter(|state| states.iter().any(|name| state[name].is_object()))
                {
                    return Ok((pod.name_any(), state.clone()));
                }
                if let Some(trouble) = apply_engine::Trouble::in_status(&status) {
                    bail!("{}: {}", trouble.reason, trouble.message);
                }
            }
            let status = json!(self.jobs.get(&self.name).await.map_err(refused)?.status);
            if let Some(failed) = items(&status["conditions"])
                .iter()
                .find(|found| found["reason"] == "DeadlineExceeded")
            {
                bail!(
                    "Job {}: {}; raise --timeout",
                    self.name,
                    text(&failed["message"])
                );
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Hands each line of its output to `on`, and gives its exit code.
    pub async fn follow(&self, on: impl FnMut(&str)) -> Result<i64> {
        let (pod, _) = self.until(&["running", "terminated"]).await?;
        crate::logs::Container {
            api: self.pods.clone(),
            pod,
            name: self.container.clone(),
            unstarted: None,
            masks: None,
        }
        .read(
            LogParams {
                follow: true,
                ..Default::default()
            },
            on,
        )
        .await?;
        let (_, state) = self.until(&["terminated"]).await?;
        let end = &state["terminated"];
        ensure!(
            end["reason"] != "StartError",
            "it can't start: {}",
            text(&end["message"])
        );
        Ok(end["exitCode"].as_i64().unwrap_or(1))
    }

    /// Deletes the Job, and so its pod.
    pub async fn cancel(&self) -> Result<()> {
        self.jobs
            .delete(&self.name, &DeleteParams::background())
            .await
            .map(drop)
            .map_err(refused)
    }
}

//! Work in a component's pods. It is done with the caller's own client for the plane, so `access` limits it.

use render::canary::pod_template;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use api_types::{Hook, Kind, items, names, text};
use k8s_openapi::api::{batch::v1::Job, core::v1::Pod};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams},
};
use kube_cache::watch;
use serde_json::{Value, json};

use crate::{ControlPlane, Selector, refused, rights, variables::Rendered};

const POLL: Duration = Duration::from_millis(300);
/// How long a finished run stays, for its log.
const KEPT_SECONDS: u32 = 3600;

/// A component's Deployment or CronJob on its plane.
pub struct Workload {
    /// The address of the plane.
    pub server: String,
    /// Its main container.
    pub container: String,
    component: String,
    namespace: String,
    object: Value,
}

/// Fails where the environment needs an approval that the caller can't give, since a command can change anything there.
pub async fn workload(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
) -> Result<Workload> {
    let rendered = Rendered::of(plane, which, environment)?;
    let project = &rendered.placed.lineage.project;
    rights::check_approver(
        plane,
        project,
        &*plane.named(Kind::Environment, environment)?,
    )
    .await?;
    let object = rendered.workload()?.clone();
    Ok(Workload {
        server: plane
            .read
            .main_target(environment)?
            .plane
            .spec
            .kubernetes_cluster
            .server
            .clone(),
        container: rendered.main(),
        component: which.component.clone(),
        namespace: text(&object["metadata"]["namespace"]).into(),
        object,
    })
}

impl Workload {
    /// A client for the pods of its namespace.
    pub fn pods(&self, client: &Client) -> Api<Pod> {
        Api::namespaced(client.clone(), &self.namespace)
    }

    /// The ports of its main container.
    pub fn ports(&self) -> Vec<u16> {
        let containers = items(&pod_template(&self.object)["spec"]["containers"]).iter();
        let ports = containers
            .filter(|container| container["name"] == self.container)
            .flat_map(|main| items(&main["ports"]));
        ports
            .filter(|port| port["protocol"] != "UDP")
            .filter_map(|port| port["containerPort"].as_u64()?.try_into().ok())
            .collect()
    }

    /// The name of its newest pod that runs, and of those one that is ready.
    pub async fn running_pod(&self, client: &Client) -> Result<String> {
        let labels = pod_template(&self.object)["metadata"]["labels"]
            .as_object()
            .into_iter()
            .flatten();
        let own = labels
            .filter(|(key, _)| key.ends_with("-name"))
            .map(|(key, value)| format!("{key}={}", text(value)));
        let running = ListParams::default()
            .labels(&Vec::from_iter(own).join(","))
            .fields("status.phase=Running");
        let pods = self.pods(client).list(&running).await.map_err(refused)?;
        let is_ready = |pod: &Pod| {
            pod.status
                .iter()
                .flat_map(|status| status.conditions.iter().flatten())
                .any(|found| found.type_ == "Ready" && found.status == "True")
        };
        let staying = pods
            .into_iter()
            .filter(|pod| pod.metadata.deletion_timestamp.is_none());
        let newest = staying.max_by_key(|pod| (is_ready(pod), pod.creation_timestamp()));
        newest.map(|pod| pod.name_any()).with_context(|| {
            format!(
                "{} has no pod that runs; pavane tree says why",
                self.component
            )
        })
    }

    /// Starts a command in the image and the configuration that are on the plane. With none, it starts a task now.
    pub async fn start(&self, client: &Client, command: &Hook) -> Result<Run> {
        let is_task = self.object["kind"] == "CronJob";
        ensure!(
            is_task || !command.command.is_empty(),
            "{} is no task; give a command after --",
            self.component
        );
        let kind = if is_task {
            watch::resource::<k8s_openapi::api::batch::v1::CronJob>()
        } else {
            watch::resource::<k8s_openapi::api::apps::v1::Deployment>()
        };
        let name = text(&self.object["metadata"]["name"]);
        let live = watch::api(client, &kind, &self.namespace)
            .get_opt(name)
            .await
            .map_err(refused)?;
        let live = live.with_context(|| {
            format!(
                "{} is not on its plane yet; pavane tree says why",
                self.component
            )
        })?;
        let mut spec = render::one_off(pod_template(&live.data).clone(), &self.container, command);
        spec["ttlSecondsAfterFinished"] = KEPT_SECONDS.into();
        // It goes with the component.
        let owner = json!({ "apiVersion": kind.api_version, "kind": kind.kind, "name": name, "uid": live.uid() });
        let metadata = json!({ "generateName": names::limited(50, &[&self.component, "run"]) + "-", "ownerReferences": [owner] });
        let jobs = Api::<Job>::namespaced(client.clone(), &self.namespace);
        let job = jobs
            .create(
                &Default::default(),
                &serde_json::from_value(json!({ "metadata": metadata, "spec": spec }))?,
            )
            .await;
        Ok(Run {
            name: job.map_err(refused)?.name_any(),
            jobs,
            pods: self.pods(client),
            container: self.container.clone(),
        })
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
            masks: None,
        }
        .read(true, None, on)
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

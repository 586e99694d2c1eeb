//! Plays a node: it says that pods run, and serves a log that says that they don't.

use std::sync::Arc;

use anyhow::Result;
use api_types::now;
use axum::{Router, extract::Path, routing::get};
use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim, Pod};
use kube::{
    Api, Client,
    api::{DeleteParams, DynamicObject, Patch, PatchParams, Preconditions},
};
use kube_cache::watch;
use serde_json::{Value, json};
use service_runtime::tls;
use tokio::task::JoinSet;

use crate::{
    play::{each, status_patch},
    routes,
    runs::{self, SimulatedBuild},
};

/// The simulator's node.
pub const NODE: &str = "pavane-simulator";

/// It works until it is dropped.
pub struct Simulator {
    _tasks: JoinSet<()>,
}

impl Simulator {
    /// Registers the node, and starts to play it.
    pub async fn start(client: &Client, authority: &crate::Authority) -> Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let identity = Arc::<tls::Identity>::default();
        let (certificate, key) = authority.issue(NODE, "servers")?;
        identity.replace(certificate.as_bytes(), key.as_bytes())?;
        add_node(client, listener.local_addr()?.port()).await?;
        routes::add_gateways(client).await?;
        crate::volumes::install_class(client).await?;

        let mut tasks = JoinSet::new();
        let reader = client.clone();
        let logs = get(
            async move |Path((namespace, pod, container)): Path<(String, String, String)>| {
                let found = Api::<Pod>::namespaced(reader.clone(), &namespace)
                    .get(&pod)
                    .await
                    .ok();
                let results = SimulatedBuild::of_pod(&json!(found))
                    .map(|build| build.log())
                    .unwrap_or_default();
                format!("simulated: no process runs in container {container} of {pod}\n{results}")
            },
        );
        tasks.spawn(async {
            drop(
                tls::serve(
                    listener,
                    identity,
                    Router::new().route("/containerLogs/{namespace}/{pod}/{container}", logs),
                )
                .await,
            )
        });
        tasks.spawn(each(client.clone(), watch::resource::<Pod>(), play_pod));
        tasks.spawn(each(
            client.clone(),
            watch::resource::<PersistentVolumeClaim>(),
            crate::volumes::play,
        ));
        tasks.spawn(each(client.clone(), runs::workflows(), runs::play_workflow));
        tasks.spawn(each(
            client.clone(),
            runs::pipeline_runs(),
            runs::play_pipeline_run,
        ));
        for kind in routes::kinds() {
            tasks.spawn(each(client.clone(), kind, routes::play));
        }
        Ok(Self { _tasks: tasks })
    }
}

async fn play_pod(api: Api<DynamicObject>, pod: Value) -> kube::Result<()> {
    let meta = &pod["metadata"];
    let name = pod["metadata"]["name"].as_str().unwrap_or_default();
    if meta["deletionTimestamp"].is_string() {
        let exactly = Preconditions {
            uid: meta["uid"].as_str().map(String::from),
            resource_version: None,
        };
        if meta["deletionGracePeriodSeconds"] != 0 {
            api.delete(
                name,
                &DeleteParams::default()
                    .grace_period(0)
                    .preconditions(exactly),
            )
            .await?;
        }
    } else if pod["spec"]["schedulingGates"].is_array() {
        return Ok(());
    } else if pod["spec"]["nodeName"].is_null() {
        let binding = json!({ "apiVersion": "v1", "kind": "Binding", "metadata": { "name": name }, "target": { "kind": "Node", "name": NODE } });
        api.create_subresource::<_, Value>("binding", name, &Default::default(), &binding)
            .await?;
    } else if pod["status"]["containerStatuses"].is_null() {
        api.patch_status(
            name,
            &PatchParams::default(),
            &status_patch(&pod, pod_status(&pod)),
        )
        .await?;
    }
    Ok(())
}

/// A container's termination message, in which a backup's Job reports its snapshot.
fn last_words(pod: &Value) -> String {
    if pod["metadata"]["labels"][api_types::labels::TRANSFER].is_string() {
        json!({ "id": "simulated", "bytes": 0 }).to_string()
    } else {
        "simulated".into()
    }
}

fn pod_status(pod: &Value) -> Value {
    let time = now();
    let build = SimulatedBuild::of_pod(pod);
    let ends = pod["spec"]["restartPolicy"] != "Always"
        && build.as_ref().is_none_or(|build| build.end().is_some())
        && !pod["spec"]["containers"][0]["image"]
            .as_str()
            .is_some_and(|image| image.contains("hold-run"));
    let message = last_words(pod);
    let ended = |code: i32| json!({ "terminated": { "exitCode": code, "reason": if code == 0 { "Completed" } else { "Error" }, "message": message, "finishedAt": time } });
    let status = |container: &Value, ends: bool| {
        let image = container["image"].as_str().unwrap_or_default();
        let crashes = image.contains("fail-crash")
            || image.contains(if ends { "fail-run" } else { "fail-serve" })
            || build
                .as_ref()
                .is_some_and(|build| build.end() == Some(false));
        let state = match () {
            () if image.contains("fail-pull") => {
                json!({ "waiting": { "reason": "ImagePullBackOff", "message": "simulated" } })
            }
            () if ends => ended(crashes.into()),
            () if crashes => {
                json!({ "waiting": { "reason": "CrashLoopBackOff", "message": "simulated" } })
            }
            () => json!({ "running": { "startedAt": time } }),
        };
        json!({ "name": container["name"], "image": image, "imageID": "", "restartCount": 0, "ready": state["running"].is_object(), "state": state })
    };
    let all = |list: &str, ends| {
        Vec::from_iter(
            pod["spec"][list]
                .as_array()
                .into_iter()
                .flatten()
                .map(|container| status(container, ends)),
        )
    };
    let first = all("initContainers", true);
    let main = all("containers", ends);
    let any = |test: fn(&Value) -> bool| {
        first
            .iter()
            .chain(&main)
            .any(|container| test(&container["state"]))
    };
    let phase = match () {
        () if any(|state| state["waiting"]["reason"] == "ImagePullBackOff") => "Pending",
        () if !ends => "Running",
        () if any(|state| state["terminated"]["exitCode"] == 1) => "Failed",
        () => "Succeeded",
    };
    let ready = if phase == "Running" && main.iter().all(|container| container["ready"] == true) {
        "True"
    } else {
        "False"
    };
    let conditions = ["Ready", "ContainersReady"]
        .map(|r#type| json!({ "type": r#type, "status": ready, "reason": "Simulated", "lastTransitionTime": time }));
    json!({ "phase": phase, "startTime": time, "conditions": conditions, "initContainerStatuses": first, "containerStatuses": main })
}

/// Registers the simulated node, whose kubelet answers on `port`.
async fn add_node(client: &Client, port: u16) -> Result<()> {
    let status = json!({
        "addresses": [{ "type": "InternalIP", "address": "127.0.0.1" }],
        "daemonEndpoints": { "kubeletEndpoint": { "Port": port } },
        "conditions": [{ "type": "Ready", "status": "True", "reason": "Simulated" }],
    });
    let nodes = Api::<Node>::all(client.clone());
    let node = json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": NODE } });
    nodes
        .patch(NODE, &PatchParams::apply(NODE), &Patch::Apply(node))
        .await?;
    let params = PatchParams::default();
    nodes
        .patch(
            NODE,
            &params,
            &Patch::Merge(json!({ "spec": { "taints": null } })),
        )
        .await?;
    nodes
        .patch_status(NODE, &params, &Patch::Merge(json!({ "status": status })))
        .await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pods_image_and_restart_policy_decide_how_it_is_played() {
        let played = |image: &str, policy: &str| {
            let status = pod_status(
                &json!({ "spec": { "restartPolicy": policy, "containers": [{ "image": image }] } }),
            );
            json!([status["phase"], status["conditions"][0]["status"]])
        };
        assert_eq!(played("good", "Always"), json!(["Running", "True"]));
        assert_eq!(played("fail-crash", "Always"), json!(["Running", "False"]));
        assert_eq!(played("fail-pull", "Always"), json!(["Pending", "False"]));
        assert_eq!(played("good", "Never"), json!(["Succeeded", "False"]));
        assert_eq!(played("fail-crash", "Never"), json!(["Failed", "False"]));
    }
}

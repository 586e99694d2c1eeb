//! Argo Workflows.

use std::io::Read;

use api_types::{Problem, labels};
use apply_engine::{GroupKind, kinds};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{FutureExt, future::BoxFuture};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    api::{ListParams, LogParams},
};
use render::{Labels, manifest};
use serde_json::{Value, json};

use super::engine::{ACCOUNT, BuildEngine, Ended, Outcome, QUOTED_BYTES, Surroundings, named};
use crate::parameters::Run;
use api_types::text;

const NODE_ID: &str = "workflows.argoproj.io/node-id";
const MAX_NODE_BYTES: u64 = 32 << 20;

pub struct Argo;

impl BuildEngine for Argo {
    fn name(&self) -> &'static str {
        "argo"
    }

    fn kind(&self) -> GroupKind {
        kinds::WORKFLOW
    }

    fn prerequisites(&self) -> Vec<Value> {
        let rule = json!({ "apiGroups": ["argoproj.io"], "resources": ["workflowtaskresults"], "verbs": ["create", "get", "list", "watch", "update", "patch"] });
        let binding = json!({
            "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "workflow-role" },
            "subjects": [{ "kind": "ServiceAccount", "name": ACCOUNT }],
        });
        let objects = [
            ("Role", "workflow-role", json!({ "rules": [rule] })),
            ("RoleBinding", "workflow-role-binding", binding),
        ];
        let mut objects = Vec::from(objects.map(|(kind, name, body)| {
            manifest(
                "rbac.authorization.k8s.io/v1",
                kind,
                name,
                &Labels::new(),
                body,
            )
        }));
        // Where pods get no token by themselves, Argo takes the executor's from the Secret of this name.
        let kind = json!({ "type": "kubernetes.io/service-account-token" });
        let mut token = manifest(
            "v1",
            "Secret",
            &format!("{ACCOUNT}.service-account-token"),
            &Labels::new(),
            kind,
        );
        token["metadata"]["annotations"]["kubernetes.io/service-account.name"] = ACCOUNT.into();
        objects.push(token);
        objects
    }

    fn start(&self, run: &Run, _: &Surroundings) -> Result<Value, Problem> {
        let spec = json!({
            "serviceAccountName": ACCOUNT,
            // The account may write any run's results, so only Argo's own containers get its token.
            "automountServiceAccountToken": false,
            "executor": { "serviceAccountName": ACCOUNT },
            "workflowTemplateRef": { "name": run.template, "clusterScope": true },
            "arguments": { "parameters": run.listed(&["{{"])? },
            "podMetadata": { "labels": run.labels },
        });
        Ok(manifest(
            "argoproj.io/v1alpha1",
            "Workflow",
            &run.name,
            &run.labels,
            json!({ "spec": spec }),
        ))
    }

    fn status(&self, status: &Value) -> Option<bool> {
        ["Succeeded", "Failed", "Error"]
            .contains(&text(&status["phase"]))
            .then(|| status["phase"] == "Succeeded")
    }

    fn results<'a>(&'a self, ended: Ended<'a>) -> BoxFuture<'a, Result<Outcome, Problem>> {
        async move {
            Ok(match outcome(ended.status, ended.succeeded) {
                Outcome::Failed(cause) if let Some(said) = last_words(ended).await => {
                    Outcome::Failed(format!("{cause}: {said}"))
                }
                other => other,
            })
        }
        .boxed()
    }
}

/// The nodes, the last to finish first. A large workflow keeps them as gzip in base64.
fn nodes(status: &Value) -> Vec<Value> {
    let unpacked = || {
        let packed = BASE64_STANDARD
            .decode(text(&status["compressedNodes"]))
            .ok()?;
        serde_json::from_reader(
            flate2::read::GzDecoder::new(packed.as_slice()).take(MAX_NODE_BYTES),
        )
        .ok()
    };
    let mut nodes: Vec<Value> = unpacked()
        .or_else(|| status["nodes"].as_object().cloned())
        .unwrap_or_default()
        .into_values()
        .collect();
    nodes.sort_by(|a, b| text(&b["finishedAt"]).cmp(text(&a["finishedAt"])));
    nodes
}

fn failed_step(nodes: &[Value]) -> Option<&Value> {
    nodes
        .iter()
        .find(|node| node["type"] == "Pod" && ["Failed", "Error"].contains(&text(&node["phase"])))
}

/// The last lines of the step that failed. Its pod may be gone, and the Build has failed all the same.
async fn last_words(
    Ended {
        cluster,
        key,
        status,
        ..
    }: Ended<'_>,
) -> Option<String> {
    let step = failed_step(&nodes(status))?["id"].clone();
    let api = Api::<Pod>::namespaced(cluster.client().clone(), &key.name.namespace);
    let of_the_run =
        ListParams::default().labels(&format!("{}={}", labels::ARGO_WORKFLOW, key.name.name));
    let pods = cluster
        .ask("list the run's pods", api.list(&of_the_run))
        .await
        .ok()?;
    let pod = pods
        .iter()
        .find(|pod| labels::get(&pod.metadata.annotations, NODE_ID) == step.as_str())?;
    let params = LogParams {
        container: Some("main".into()),
        tail_lines: Some(80),
        limit_bytes: Some(1 << 20),
        ..Default::default()
    };
    let log = cluster
        .ask(
            "read the step's log",
            api.logs(pod.metadata.name.as_ref()?, &params),
        )
        .await
        .ok()?;
    // Argo's executor logs into the step's container too.
    let own = Vec::from_iter(
        log.lines()
            .filter(|line| !(line.starts_with("time=") && line.contains("argo=true"))),
    )
    .join("\n");
    cluster
        .quotable(&json!(pod), &own, QUOTED_BYTES)
        .await
        .ok()?
        .filter(|said| !said.is_empty())
}

fn outcome(status: &Value, succeeded: bool) -> Outcome {
    let nodes = nodes(status);
    let template = |node: &Value| {
        node["templateName"]
            .as_str()
            .unwrap_or(text(&node["templateRef"]["template"]))
            .to_owned()
    };
    if !succeeded {
        return Outcome::Failed(
            failed_step(&nodes).map_or(text(&status["message"]).into(), |node| {
                format!("step {}: {}", template(node), text(&node["message"]))
            }),
        );
    }
    let output = |step: &str, name: &str| {
        let done = nodes
            .iter()
            .filter(|node| node["phase"] == "Succeeded" && template(node) == step);
        done.into_iter()
            .find_map(|node| named(&node["outputs"]["parameters"], name))
    };
    Outcome::Made {
        image: output("push-step", "image"),
        workload: output("workload-create-step", "workload-cr"),
        commit: output("clone-step", "commit"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(phase: &str, image: &str) -> Value {
        json!({ "type": "Pod", "templateName": "push-step", "phase": phase, "message": "exit code 1", "outputs": { "parameters": [{ "name": "image", "value": image }] } })
    }

    #[test]
    fn of_retried_nodes_the_one_that_succeeded_counts_compressed_or_not() {
        let nodes = json!({ "a": push("Failed", "half"), "b": push("Succeeded", "whole") });
        let mut packed = Vec::new();
        flate2::read::GzEncoder::new(nodes.to_string().as_bytes(), Default::default())
            .read_to_end(&mut packed)
            .unwrap();
        for status in [
            json!({ "nodes": nodes }),
            json!({ "compressedNodes": BASE64_STANDARD.encode(packed) }),
        ] {
            assert_eq!(
                outcome(&status, true),
                Outcome::Made {
                    image: Some("whole".into()),
                    workload: None,
                    commit: None
                }
            );
        }
    }

    #[test]
    fn a_failure_names_its_step_or_else_quotes_the_workflow() {
        assert_eq!(
            outcome(&json!({ "nodes": { "a": push("Failed", "") } }), false),
            Outcome::Failed("step push-step: exit code 1".into())
        );
        assert_eq!(
            outcome(&json!({ "message": "template not found" }), false),
            Outcome::Failed("template not found".into())
        );
    }
}

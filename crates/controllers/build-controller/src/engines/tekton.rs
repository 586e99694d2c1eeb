//! Tekton Pipelines.

use api_types::Problem;
use apply_engine::{GroupKind, kinds};
use controller_runtime::watch;
use futures::{FutureExt, future::BoxFuture};
use kube::api::{ApiResource, GroupVersionKind};
use render::manifest;
use serde_json::{Value, json};

use super::engine::{ACCOUNT, BuildEngine, Ended, Outcome, Surroundings, condition, named};
use crate::parameters::Run;
use api_types::{items, text};

const VARIABLES: &[&str] = &[
    "$(params",
    "$(inputs.",
    "$(tasks.",
    "$(finally.",
    "$(context.",
    "$(results",
    "$(workspaces.",
    "$(steps.",
    "$(step.",
    "$(credentials.",
];

pub struct Tekton;

impl BuildEngine for Tekton {
    fn name(&self) -> &'static str {
        "tekton"
    }

    fn kind(&self) -> GroupKind {
        kinds::PIPELINE_RUN
    }

    fn start(&self, run: &Run, _: &Surroundings) -> Result<Value, Problem> {
        let spec = json!({ "pipelineRef": { "name": run.template }, "params": run.listed(VARIABLES)?, "taskRunTemplate": { "serviceAccountName": ACCOUNT, "podTemplate": { "automountServiceAccountToken": false } } });
        Ok(manifest(
            "tekton.dev/v1",
            "PipelineRun",
            &run.name,
            &run.labels,
            json!({ "spec": spec }),
        ))
    }

    fn status(&self, status: &Value) -> Option<bool> {
        let truth = text(&condition(status, "Succeeded")["status"]);
        ["True", "False"]
            .contains(&truth)
            .then_some(truth == "True")
    }

    fn results<'a>(
        &'a self,
        Ended {
            cluster,
            key,
            status,
            succeeded,
            ..
        }: Ended<'a>,
    ) -> BoxFuture<'a, Result<Outcome, Problem>> {
        async move {
            if succeeded {
                return Ok(Outcome::Made {
                    image: named(&status["results"], "image"),
                    workload: named(&status["results"], "workload-cr"),
                    commit: named(&status["results"], "commit"),
                });
            }
            // A PipelineRun only counts its failed tasks. Each TaskRun names its failed step.
            let tasks = watch::api(
                cluster.client(),
                &ApiResource::from_gvk(&GroupVersionKind::gvk("tekton.dev", "v1", "TaskRun")),
                &key.name.namespace,
            );
            for child in items(&status["childReferences"]) {
                let Ok(task) = cluster
                    .ask("read a TaskRun", tasks.get(text(&child["name"])))
                    .await
                else {
                    continue;
                };
                let end = condition(&task.data["status"], "Succeeded");
                if end["status"] == "False" {
                    return Ok(Outcome::Failed(format!(
                        "task {}: {}",
                        text(&child["pipelineTaskName"]),
                        text(&end["message"])
                    )));
                }
            }
            Ok(Outcome::Failed(
                text(&condition(status, "Succeeded")["message"]).into(),
            ))
        }
        .boxed()
    }
}

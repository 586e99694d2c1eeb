//! Plays Argo's and Tekton's controllers, and a build Job's output. Nothing is cloned or built.

use api_types::{API_VERSION, now};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, PatchParams},
};
use serde_json::{Value, json};

use crate::play::status_patch;

const MESSAGE: &str = "simulated: nothing was cloned or built";

/// Argo's Workflow kind.
pub fn workflows() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(
        "argoproj.io",
        "v1alpha1",
        "Workflow",
    ))
}

/// Tekton's PipelineRun kind.
pub fn pipeline_runs() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("tekton.dev", "v1", "PipelineRun"))
}

pub struct SimulatedBuild {
    repository: String,
    image: String,
    workload: String,
}

impl SimulatedBuild {
    fn of(parameters: &Value, spell: fn(&str) -> String) -> Option<Self> {
        let get = |name: &str| {
            parameters
                .as_array()?
                .iter()
                .find(|found| found["name"] == spell(name))?["value"]
                .as_str()
        };
        let image = format!("{}:{}", get("image-name")?, get("image-tag")?);
        let component = get("component-name")?;
        let spec = json!({
            "owner": { "projectName": get("project-name")?, "componentName": component },
            "containers": { "main": { "image": image } },
            "endpoints": { "http": { "type": "HTTP", "port": 8080 } },
        });
        let workload =
            json!({ "apiVersion": API_VERSION, "kind": "Workload", "metadata": { "name": component }, "spec": spec })
                .to_string();
        Some(Self {
            repository: get("git-repo")?.into(),
            image,
            workload,
        })
    }

    /// The build that a Job's pod is told to run.
    pub fn of_pod(pod: &Value) -> Option<Self> {
        Self::of(&pod["spec"]["containers"][0]["env"], |name| {
            format!("PARAM_{}", name.to_uppercase().replace('-', "_"))
        })
    }

    /// Whether it succeeds; `None` if it never ends.
    pub fn end(&self) -> Option<bool> {
        (!self.repository.contains("hold-build")).then(|| !self.repository.contains("fail-build"))
    }

    fn results(&self) -> [Value; 2] {
        [("image", &self.image), ("workload-cr", &self.workload)]
            .map(|(name, value)| json!({ "name": name, "value": value }))
    }

    /// The output that a real build would end with.
    pub fn log(&self) -> String {
        let [image, workload] =
            [&self.image, &self.workload].map(|text| BASE64_STANDARD.encode(text));
        format!("{MESSAGE}\npavane-result image={image}\npavane-result workload-cr={workload}\n")
    }
}

fn unplayed<'a>(run: &'a Value, parameters: &Value) -> Option<(&'a str, SimulatedBuild, bool)> {
    if !run["status"]
        .as_object()
        .is_none_or(|status| status.is_empty())
    {
        return None;
    }
    let build = SimulatedBuild::of(parameters, str::to_owned)?;
    let succeeds = build.end()?;
    Some((run["metadata"]["name"].as_str()?, build, succeeds))
}

/// Marks an Argo Workflow as ended, with its outputs.
pub async fn play_workflow(api: Api<DynamicObject>, run: Value) -> kube::Result<()> {
    let Some((name, build, succeeds)) = unplayed(&run, &run["spec"]["arguments"]["parameters"])
    else {
        return Ok(());
    };
    let phase = if succeeds { "Succeeded" } else { "Failed" };
    let node = |(step, result): (&str, Value)| {
        let node = json!({ "id": step, "name": step, "type": "Pod", "templateName": step, "phase": phase, "message": MESSAGE, "outputs": { "parameters": [result] } });
        (step.to_owned(), node)
    };
    let nodes = serde_json::Map::from_iter(
        ["push-step", "workload-create-step"]
            .into_iter()
            .zip(build.results())
            .map(node),
    );
    let status = json!({ "phase": phase, "message": MESSAGE, "finishedAt": now(), "nodes": nodes });
    api.patch(name, &PatchParams::default(), &status_patch(&run, status))
        .await
        .map(drop)
}

/// Marks a Tekton PipelineRun as ended, with its results.
pub async fn play_pipeline_run(api: Api<DynamicObject>, run: Value) -> kube::Result<()> {
    let Some((name, build, succeeds)) = unplayed(&run, &run["spec"]["params"]) else {
        return Ok(());
    };
    let (truth, reason) = if succeeds {
        ("True", "Succeeded")
    } else {
        ("False", "Failed")
    };
    let condition =
        json!({ "type": "Succeeded", "status": truth, "reason": reason, "message": MESSAGE });
    let status =
        json!({ "conditions": [condition], "completionTime": now(), "results": build.results() });
    api.patch_status(name, &PatchParams::default(), &status_patch(&run, status))
        .await
        .map(drop)
}

//! Plain Jobs, which need nothing installed on the plane.

use api_types::{Problem, Reason, decode};
use apply_engine::{GroupKind, has_succeeded, kinds};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{FutureExt, future::BoxFuture};
use k8s_openapi::api::core::v1::{Pod, PodTemplateSpec};
use kube::{Api, api::LogParams};
use render::manifest;
use serde_json::{Value, json};

use super::engine::{ACCOUNT, BuildEngine, Ended, Outcome, Surroundings, condition};
use crate::parameters::{Run, variable};
use api_types::{items, text};

const DOCKER: &str = include_str!("../../../../../deploy/build-templates/job-docker.yaml");
/// Starts a line of the log that holds a result. A termination message would hold only 4 KiB.
const RESULT: &str = "pavane-result ";
const MAX_LOG_BYTES: i64 = 8 << 20;
const DEADLINE_SECONDS: u32 = 3600;

/// The name of the built-in template.
pub const BUILT_IN: &str = "docker";

pub struct Job;

fn containers(spec: &mut Value) -> impl Iterator<Item = &mut Value> {
    let lists = spec
        .as_object_mut()
        .into_iter()
        .flatten()
        .filter(|(name, _)| ["initContainers", "containers"].contains(&name.as_str()));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten()
}

/// Lets one caller write to the first step's standard input.
fn open_input(spec: &mut Value) {
    let list = if items(&spec["initContainers"]).is_empty() {
        "containers"
    } else {
        "initContainers"
    };
    if let Some(first) = spec[list].get_mut(0) {
        (first["stdin"], first["stdinOnce"]) = (true.into(), true.into());
    }
}

impl BuildEngine for Job {
    fn name(&self) -> &'static str {
        "job"
    }

    fn kind(&self) -> GroupKind {
        kinds::JOB
    }

    fn start(&self, run: &Run, with: &Surroundings) -> Result<Value, Problem> {
        let mut pod = pod_template(run, with)?;
        let parameters = run
            .parameters
            .iter()
            .map(|(name, value)| (variable(name), render::expansion::escape(value)));
        let registry = run.registry.as_ref().unwrap_or(&with.options.registry);
        let variables: Vec<Value> = parameters
            .chain([("REGISTRY".into(), registry.clone())])
            .map(|(name, value)| json!({ "name": name, "value": value }))
            .collect();
        for step in containers(&mut pod["spec"]) {
            let is_set = |own: &Value| variables.iter().any(|ours| ours["name"] == own["name"]);
            let keeps_registry = items(&step["env"])
                .iter()
                .any(|own| own["name"] == "REGISTRY");
            let ours = variables
                .iter()
                .filter(|ours| !keeps_registry || ours["name"] != "REGISTRY");
            step["env"] = ours
                .chain(
                    items(&step["env"])
                        .iter()
                        .filter(|own| !is_set(own) || own["name"] == "REGISTRY"),
                )
                .cloned()
                .collect();
        }
        if run.is_uploaded {
            open_input(&mut pod["spec"]);
        }
        for (volume, secret) in [
            ("build-secrets", &run.build_secret),
            ("git", &run.secret),
            ("registry-secret", &run.registry_secret),
        ] {
            let ours = match secret {
                Some(name) => json!({ "name": volume, "secret": { "secretName": name } }),
                None => json!({ "name": volume, "emptyDir": {} }),
            };
            let others = items(&pod["spec"]["volumes"])
                .iter()
                .filter(|other| other["name"] != volume);
            pod["spec"]["volumes"] = others.chain([&ours]).cloned().collect();
        }
        pod["spec"]["restartPolicy"] = json!("Never");
        pod["spec"]["serviceAccountName"] = json!(ACCOUNT);
        // All projects' builds share the account, so its token would let one reach into another's.
        if pod["spec"]["automountServiceAccountToken"].is_null() {
            pod["spec"]["automountServiceAccountToken"] = false.into();
        }
        for (key, value) in &run.labels {
            pod["metadata"]["labels"][key] = json!(value);
        }
        let spec = json!({ "backoffLimit": 0, "activeDeadlineSeconds": DEADLINE_SECONDS, "template": pod });
        Ok(manifest(
            "batch/v1",
            "Job",
            &run.name,
            &run.labels,
            json!({ "spec": spec }),
        ))
    }

    fn status(&self, status: &Value) -> Option<bool> {
        [("Complete", true), ("Failed", false)]
            .into_iter()
            .find(|(end, _)| condition(status, end)["status"] == "True")
            .map(|(_, succeeded)| succeeded)
    }

    fn results<'a>(
        &'a self,
        Ended {
            cluster,
            key,
            uid,
            status,
            succeeded,
        }: Ended<'a>,
    ) -> BoxFuture<'a, Result<Outcome, Problem>> {
        async move {
            let api = Api::<Pod>::namespaced(cluster.client().clone(), &key.name.namespace);
            let exits = cluster.exits(&key.name.namespace, uid).await?;
            if !succeeded {
                return Ok(Outcome::Failed(
                    match exits.iter().find(|exit| exit.code != 0) {
                        Some(exit) => cluster.describe_exit(exit).await?,
                        None => text(&condition(status, "Failed")["message"]).into(),
                    },
                ));
            }
            let mut pods = exits.iter().map(|exit| &exit.pod);
            let Some(pod) = pods.find(|pod| has_succeeded(pod)) else {
                return Ok(Outcome::Failed(
                    "its pod was deleted before its results were read".into(),
                ));
            };
            let last = items(&pod["spec"]["containers"])
                .last()
                .map(|container| text(&container["name"]).into());
            let params = LogParams {
                container: last,
                limit_bytes: Some(MAX_LOG_BYTES),
                ..Default::default()
            };
            Ok(printed(
                &cluster
                    .ask(
                        "read the run's log",
                        api.logs(text(&pod["metadata"]["name"]), &params),
                    )
                    .await?,
            ))
        }
        .boxed()
    }
}

fn printed(log: &str) -> Outcome {
    let result = |name: &str| {
        let encoded = log.lines().rev().find_map(|line| {
            line.strip_prefix(RESULT)?
                .strip_prefix(name)?
                .strip_prefix('=')
        })?;
        // What is not base64 is passed on, to be refused with its cause.
        Some(
            BASE64_STANDARD
                .decode(encoded.trim())
                .map_or(encoded.into(), |bytes| {
                    String::from_utf8_lossy(&bytes).into()
                }),
        )
    };
    Outcome::Made {
        image: result("image"),
        workload: result("workload-cr"),
        commit: result("commit"),
    }
}

/// The organization's PodTemplate of the run's name, or else the built-in one.
fn pod_template(run: &Run, with: &Surroundings) -> Result<Value, Problem> {
    let pod = match &with.pod_template {
        Some(template) => template.clone(),
        None if run.template == BUILT_IN => {
            let mut built_in: Value = serde_saphyr::from_str(DOCKER)
                .map_err(|error| Problem::invalid("the built-in template", error))?;
            for step in containers(&mut built_in["template"]["spec"]) {
                step["image"] = json!(with.options.step_image);
            }
            built_in["template"].take()
        }
        None => {
            let message = format!(
                "PodTemplate {:?} does not exist; create it, or use docker",
                run.template
            );
            return Err(Problem::waiting(Reason::TemplateNotFound, message));
        }
    };
    decode::<PodTemplateSpec>(&pod)
        .map_err(|cause| Problem::invalid(format!("PodTemplate {}", run.template), cause))?;
    Ok(pod)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_result_is_read_from_the_log() {
        let workload = "x".repeat(200_000);
        let log = format!(
            "noise\n{RESULT}image={}\n{RESULT}workload-cr={}\n",
            BASE64_STANDARD.encode("a:1"),
            BASE64_STANDARD.encode(&workload)
        );
        assert_eq!(
            printed(&log),
            Outcome::Made {
                image: Some("a:1".into()),
                workload: Some(workload),
                commit: None
            }
        );
    }
}

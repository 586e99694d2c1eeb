//! The Jobs that run before and after a rollout, each in a wave of its own.

use std::time::Duration;

use api_types::{Hook, Problem, duration, given, labels, names};
use k8s_openapi::api::{
    batch::v1::JobSpec,
    core::v1::{Affinity, PodAffinity, PodAffinityTerm, WeightedPodAffinityTerm},
};
use serde_json::{Value, json};

use crate::{
    App, Labels, Manifest, Names,
    composed::copies,
    configuration::Configuration,
    encode,
    manifest::{selector, with_spec},
    merge::overlay,
    pod, values,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// When a hook runs. Its number is its wave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    PreDeploy = -1,
    PostDeploy = 1,
}

impl When {
    /// The hook that an object belongs to: its Job, or its copy of the configuration.
    pub fn of_object(object: &Value) -> Option<Self> {
        let wave: i32 = object["metadata"]["annotations"][labels::WAVE]
            .as_str()?
            .parse()
            .ok()?;
        if is_needed_by_hooks(object) {
            None
        } else if wave > 0 {
            Some(Self::PostDeploy)
        } else {
            Some(Self::PreDeploy)
        }
    }

    fn names(self, app: &App) -> Names {
        app.names.below(match self {
            Self::PreDeploy => "pre-deploy",
            Self::PostDeploy => "post-deploy",
        })
    }
}

/// Whether an object of the application must exist before its `preDeploy` runs.
pub fn is_needed_by_hooks(object: &Value) -> bool {
    ["PersistentVolumeClaim", "ServiceAccount", "Secret"]
        .contains(&api_types::text(&object["kind"]))
}

/// Each hook, with the name of its Job. That changes with the image and the command.
pub fn jobs(app: &App) -> Vec<(When, Hook, String)> {
    let hooks = app.application.hooks.clone().unwrap_or_default();
    let image = app.containers.get(&app.main).map(|main| &main.image);
    let mut jobs = Vec::new();
    for (when, hook) in [
        (When::PreDeploy, hooks.pre_deploy),
        (When::PostDeploy, hooks.post_deploy),
    ] {
        if let Some(hook) = hook {
            let version = json!([image, hook.command, hook.args]).to_string();
            jobs.push((when, hook, when.names(app).job(&names::digest(&version, 8))));
        }
    }
    jobs
}

/// Takes from a container what only one that serves requests has.
pub(crate) fn drop_serving_fields(container: &mut Value) {
    for field in [
        "ports",
        "lifecycle",
        "livenessProbe",
        "readinessProbe",
        "startupProbe",
    ] {
        container[field] = Value::Null;
    }
}

/// Takes from a pod's spec the mounts whose volume it lacks, such as those that only a StatefulSet's own pods get.
pub(crate) fn drop_loose_mounts(pod: &mut Value) {
    let volumes = Vec::from_iter(
        api_types::items(&pod["volumes"])
            .iter()
            .map(|volume| volume["name"].clone()),
    );
    for list in ["containers", "initContainers"] {
        for container in pod
            .get_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if let Some(Value::Array(mounts)) = container.get_mut("volumeMounts") {
                mounts.retain(|mount| volumes.contains(&mount["name"]));
            }
        }
    }
}

/// A Job's spec that runs `hook` once, in place of the container `main` of a pod's template.
pub fn one_off(mut template: Value, main: &str, hook: &Hook) -> Value {
    let main = names::as_dns_label(main);
    let labels: Labels = api_types::decode(&template["metadata"]["labels"]).unwrap_or_default();
    // Without this label, no Service sends it requests and no budget counts it.
    template["metadata"]["labels"]["environment-name"] = Value::Null;
    let pod = &mut template["spec"];
    drop_loose_mounts(pod);
    let containers = api_types::items(&pod["containers"]).iter().cloned();
    let (mut run, mut sidecars): (Vec<Value>, Vec<Value>) =
        containers.partition(|container| container["name"] == main);
    for container in &mut run {
        drop_serving_fields(container);
        if !hook.command.is_empty() {
            container["command"] = hook.command.clone().into();
            container["args"] = Value::Null;
        }
        if !hook.args.is_empty() {
            container["args"] = hook.args.clone().into();
        }
    }
    // As these they start first, and end when the command does.
    for sidecar in &mut sidecars {
        sidecar["restartPolicy"] = "Always".into();
    }
    let first = [api_types::items(&pod["initContainers"]), &sidecars].concat();
    // A volume is on one node at a time.
    let has_claim = api_types::items(&pod["volumes"])
        .iter()
        .any(|volume| volume["persistentVolumeClaim"].is_object());
    if has_claim {
        overlay(&mut pod["affinity"], encode(beside(&labels)));
    }
    pod["containers"] = run.into();
    overlay(&mut pod["initContainers"], first.into());
    pod["restartPolicy"] = "Never".into();
    job_spec(template, hook)
}

/// A preference for the node of the pods with these labels.
fn beside(labels: &Labels) -> Affinity {
    let term = WeightedPodAffinityTerm {
        weight: 100,
        pod_affinity_term: PodAffinityTerm {
            topology_key: "kubernetes.io/hostname".into(),
            label_selector: Some(selector(labels)),
            ..Default::default()
        },
    };
    let pod_affinity = PodAffinity {
        preferred_during_scheduling_ignored_during_execution: Some(vec![term]),
        ..Default::default()
    };
    Affinity {
        pod_affinity: Some(pod_affinity),
        ..Default::default()
    }
}

/// A Job's spec that runs a pod once, for as long as `hook` allows.
pub(crate) fn job_spec(template: Value, hook: &Hook) -> Value {
    let timeout = given(&hook.timeout)
        .and_then(|text| duration::parse(text).ok())
        .unwrap_or(DEFAULT_TIMEOUT);
    let mut spec = encode(JobSpec {
        backoff_limit: Some(0),
        active_deadline_seconds: Some(timeout.as_secs().max(1).try_into().unwrap_or(i64::MAX)),
        ..Default::default()
    });
    spec["template"] = crate::tidy(template);
    spec
}

/// A Job that runs once, however often it is applied.
pub(crate) fn job(name: &str, labels: &Labels, spec: Value) -> Value {
    let mut job = with_spec("batch/v1", "Job", name, labels, spec);
    job["metadata"]["annotations"][labels::ONCE] = "true".into();
    job
}

/// Puts an object into a wave.
pub fn into_wave(object: &mut Value, wave: i32) {
    object["metadata"]["annotations"][labels::WAVE] = wave.to_string().into();
}

/// Adds the hooks that have yet to run to `objects`.
pub(crate) fn add(app: &App, objects: &mut Vec<Manifest>) -> Result<(), Problem> {
    for (when, hook, usual) in jobs(app) {
        // Whether or not it is skipped, so that they don't change when it has run.
        for (_, object) in objects.iter_mut() {
            if when == When::PreDeploy && is_needed_by_hooks(object) {
                into_wave(object, when as i32);
            }
        }
        let name = match app.hook_jobs.get(&usual) {
            _ if app.suspended => continue,
            Some(None) => continue,
            Some(Some(other)) => other,
            None => &usual,
        };
        // With its own copy of the configuration, it changes nothing that the old version reads.
        let own = App {
            names: when.names(app),
            ..app.clone()
        };
        let (template, mut added) = if app.composed.is_some() {
            copies::pod_apart(&own, objects)?
        } else {
            let configuration = Configuration::resolve(&own);
            (
                pod::fill(app.component_type.base_pod()?, app, &configuration),
                values::objects(&own, &configuration),
            )
        };
        added.push((
            own.names.id("job"),
            job(name, &app.labels, one_off(template, &app.main, &hook)),
        ));
        for (_, object) in &mut added {
            into_wave(object, when as i32);
        }
        objects.extend(added);
    }
    Ok(())
}

pub(crate) fn check(field: &str, hooks: &api_types::Hooks) -> Result<(), Problem> {
    for (name, hook) in [
        ("preDeploy", &hooks.pre_deploy),
        ("postDeploy", &hooks.post_deploy),
    ] {
        let Some(hook) = hook else { continue };
        crate::check::require(
            !(hook.command.is_empty() && hook.args.is_empty()),
            format!("{field}.{name}"),
            "give a command, or args",
        )?;
        given(&hook.timeout)
            .map(duration::parse)
            .transpose()
            .map_err(|cause| Problem::invalid(format!("{field}.{name}.timeout"), cause))?;
    }
    Ok(())
}

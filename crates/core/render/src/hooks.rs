//! The Jobs that run before and after a rollout, each in a wave of its own.

use std::time::Duration;

use api_types::{Hook, Problem, duration, given, labels, names};
use serde_json::{Value, json};

use crate::{App, Resource, configuration::Configuration, manifest, merge::overlay, pod, workload};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const BEFORE: i32 = -1;
const AFTER: i32 = 1;

/// A Job's spec that runs `hook` once, in place of the container `main` of a pod's template.
pub fn one_off(mut template: Value, main: &str, hook: &Hook) -> Value {
    let main = names::as_dns_label(main);
    let own = template["metadata"]["labels"].clone();
    // Without this label, no Service sends it requests and no budget counts it.
    template["metadata"]["labels"]["environment-name"] = Value::Null;
    let pod = &mut template["spec"];
    let containers = api_types::items(&pod["containers"]).iter().cloned();
    let (mut run, mut sidecars): (Vec<Value>, Vec<Value>) =
        containers.partition(|container| container["name"] == main);
    for container in &mut run {
        for field in [
            "ports",
            "lifecycle",
            "livenessProbe",
            "readinessProbe",
            "startupProbe",
        ] {
            container[field] = Value::Null;
        }
        if !hook.command.is_empty() {
            container["args"] = Value::Null;
        }
        overlay(
            container,
            json!({ "command": hook.command, "args": hook.args }),
        );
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
    let beside = json!({ "weight": 100, "podAffinityTerm": { "topologyKey": "kubernetes.io/hostname", "labelSelector": { "matchLabels": own } } });
    let affinity =
        has_claim.then(|| json!({ "podAffinity": { "preferredDuringSchedulingIgnoredDuringExecution": [beside] } }));
    pod["containers"] = run.into();
    overlay(
        pod,
        json!({ "initContainers": first, "restartPolicy": "Never", "affinity": affinity }),
    );
    job_spec(template, hook)
}

/// A Job's spec that runs a pod once, for as long as `hook` allows.
pub(crate) fn job_spec(template: Value, hook: &Hook) -> Value {
    let timeout = given(&hook.timeout)
        .and_then(|text| duration::parse(text).ok())
        .unwrap_or(DEFAULT_TIMEOUT);
    crate::tidy(
        json!({ "backoffLimit": 0, "activeDeadlineSeconds": timeout.as_secs().max(1), "template": template }),
    )
}

fn into_wave(object: &mut Value, wave: i32) {
    object["metadata"]["annotations"][labels::WAVE] = wave.to_string().into();
}

/// Adds the hooks that have yet to run to `objects`.
pub(crate) fn add(app: &App, objects: &mut Vec<Resource>) -> Result<(), Problem> {
    let hooks = app.application.hooks.clone().unwrap_or_default();
    for (when, hook, wave) in [
        ("pre-deploy", hooks.pre_deploy, BEFORE),
        ("post-deploy", hooks.post_deploy, AFTER),
    ] {
        if app.suspended {
            continue;
        }
        let Some(hook) = hook else { continue };
        // With its own copy of the configuration, it changes nothing that the old version reads.
        let own = App {
            names: app.names.below(when),
            ..app.clone()
        };
        let version = json!([
            app.containers.get(&app.main).map(|main| &main.image),
            hook.command,
            hook.args
        ]);
        let name = own.names.job(&names::digest(&version.to_string(), 8));
        if app.skipped_hooks.contains(&name) {
            continue;
        }
        let configuration = Configuration::of(&own);
        let mut template = workload::class_pod(app)?;
        pod::fill(&mut template, app, &configuration);
        let mut job = manifest(
            "batch/v1",
            "Job",
            &name,
            &app.labels,
            json!({ "spec": one_off(template, &app.main, &hook) }),
        );
        job["metadata"]["annotations"][labels::ONCE] = "true".into();
        let mut added = [
            workload::values(&own, &configuration),
            vec![(own.names.id("job"), job)],
        ]
        .concat();
        for (_, object) in &mut added {
            into_wave(object, wave);
        }
        objects.extend(added);
    }
    // Whether or not it is skipped, so that they don't change when it has run.
    if app
        .application
        .hooks
        .as_ref()
        .is_some_and(|hooks| hooks.pre_deploy.is_some())
    {
        let is_needed = |object: &Value| {
            object["kind"] == "PersistentVolumeClaim" || object["kind"] == "ServiceAccount"
        };
        for (_, object) in objects.iter_mut().filter(|(_, object)| is_needed(object)) {
            into_wave(object, BEFORE);
        }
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

//! A new version beside the stable one: its own pods, Service and configuration, and its share of the routes.

use api_types::{Application, Problem, decode, labels, names};
use serde_json::{Value, json};

use crate::{
    App, Manifest, Names, account, encode, pod::RESTARTED_AT, schemas::gateway_api::BackendRef,
    workload,
};

/// Whether an object is a Deployment or a CronJob.
pub fn is_workload(object: &Value) -> bool {
    object["kind"] == "Deployment" || object["kind"] == "CronJob"
}

/// Whether an object runs the main process of the stable version.
fn is_stable(object: &Value) -> bool {
    is_workload(object)
        && !is_of_a_candidate(object)
        && object["metadata"]["labels"][labels::PROCESS].is_null()
}

/// The Deployment or the CronJob of the stable version's main process.
pub fn stable(objects: &[Manifest]) -> Option<&Value> {
    objects
        .iter()
        .map(|(_, object)| object)
        .find(|object| is_stable(object))
}

/// Where a Deployment or a CronJob has its pod template.
pub fn template_path(workload: &Value) -> &'static str {
    if workload["kind"] == "CronJob" {
        "/spec/jobTemplate/spec/template"
    } else {
        "/spec/template"
    }
}

/// The pod template of a Deployment or a CronJob.
pub fn pod_template(workload: &Value) -> &Value {
    workload
        .pointer(template_path(workload))
        .unwrap_or(&Value::Null)
}

/// Whether an object belongs to a version that is being tried.
pub fn is_of_a_candidate(object: &Value) -> bool {
    object["metadata"]["labels"][labels::CANDIDATE].is_string()
}

/// A hash of a workload's pods, and of its component's other processes. A restart makes no new version.
pub fn version(workload: &Value) -> String {
    let template = pod_template(workload);
    let mut annotations = template["metadata"]["annotations"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    annotations.remove(RESTARTED_AT);
    if let Some(processes) = workload["metadata"]["annotations"].get(labels::PROCESSES) {
        annotations.insert(labels::PROCESSES.into(), processes.clone());
    }
    names::digest(
        &json!([
            template["metadata"]["labels"],
            annotations,
            template["spec"]
        ])
        .to_string(),
        10,
    )
}

/// Makes the other processes among `objects` part of the main one's version.
pub(crate) fn tie_processes(objects: &mut [Manifest]) {
    let mut versions = Vec::new();
    for (_, object) in objects.iter() {
        if is_workload(object) && !is_stable(object) && !is_of_a_candidate(object) {
            let spec = &object["spec"];
            let timeout = &spec["jobTemplate"]["spec"]["activeDeadlineSeconds"];
            versions.push(json!([
                version(object),
                spec["schedule"],
                spec["timeZone"],
                timeout
            ]));
        }
    }
    if let Some((_, main)) = objects.iter_mut().find(|(_, object)| is_stable(object))
        && !versions.is_empty()
    {
        main["metadata"]["annotations"][labels::PROCESSES] =
            names::digest(&json!(versions).to_string(), 16).into();
    }
}

/// The names of a candidate's objects.
pub fn names(app: &App, version: &str) -> Names {
    app.names.below(version)
}

/// The objects of a candidate that gets at most `percent` of the requests. `autoscaled` is how many pods an
/// autoscaler has given the stable version.
pub fn objects(
    app: &App,
    version: &str,
    percent: i32,
    autoscaled: u64,
) -> Result<Vec<Manifest>, Problem> {
    let mut own = App {
        names: names(app, version),
        ..app.clone()
    };
    // Without this label, the stable version's Service and Deployment don't select its pods.
    own.labels.remove("environment-name");
    own.labels.insert(labels::CANDIDATE.into(), version.into());
    let autoscaler = app
        .application
        .scaling
        .as_ref()
        .and_then(|scaling| scaling.hpa.as_ref());
    let fewest = autoscaler.and_then(|hpa| hpa.min_replicas).unwrap_or(1);
    own.application = Application {
        processes: Default::default(),
        hooks: None,
        aliases: Vec::new(),
        availability: None,
        service_account: None,
        ..own.application
    };
    let mut objects = workload(&own)?.objects;
    // An autoscaler of its own would shrink it while it waits for its requests, and its pods are soon replaced anyway.
    objects.retain(|(_, object)| {
        object["kind"] != "HorizontalPodAutoscaler" && object["kind"] != "PodDisruptionBudget"
    });
    for (_, object) in objects
        .iter_mut()
        .filter(|(_, object)| object["kind"] == "Deployment")
    {
        let all = object["spec"]["replicas"]
            .as_u64()
            .unwrap_or(autoscaled.max(fewest.unsigned_abs().into()));
        object["spec"]["replicas"] = (all * u64::from(percent.unsigned_abs()))
            .div_ceil(100)
            .max(1)
            .into();
        // A cloud identity goes by the account's name.
        if let Some(account) = account::name(app) {
            object["spec"]["template"]["spec"]["serviceAccountName"] = account.into();
        }
        *object = crate::tidy(object.take());
    }
    Ok(objects)
}

const BACKENDS: &str = "/spec/rules/0/backendRefs";

/// The backend of a route that is not the candidate's.
fn stable_backend(route: &Value) -> Option<BackendRef> {
    decode(route.pointer(BACKENDS)?.get(0)?).ok()
}

/// The port that a route leads to.
pub fn port(route: &Value) -> Option<i32> {
    Some(stable_backend(route)?.port)
}

/// Sends all of each route's requests to the stable version.
pub fn withdraw(objects: &mut [Manifest]) {
    weigh(objects, "", 0, |_| None);
}

/// Gives the candidate's `service` its share of each route. `port_for` takes a route's id, and gives the port on which
/// the candidate serves that route, if it does.
pub fn weigh(
    objects: &mut [Manifest],
    service: &str,
    percent: i32,
    port_for: impl Fn(&str) -> Option<i32>,
) {
    for (id, route) in objects {
        let (Some(stable), Some(backends)) = (stable_backend(route), route.pointer_mut(BACKENDS))
        else {
            continue;
        };
        *backends = match port_for(id) {
            Some(port) if percent > 0 => encode([
                BackendRef {
                    weight: Some(100 - percent),
                    ..stable
                },
                BackendRef {
                    name: service.into(),
                    port,
                    weight: Some(percent),
                },
            ]),
            _ => encode([BackendRef {
                weight: None,
                ..stable
            }]),
        };
    }
}

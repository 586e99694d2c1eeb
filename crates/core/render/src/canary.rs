//! A new version beside the stable one: its own pods, Service and configuration, and its share of the routes.

use api_types::{Application, Problem, decode, items, labels, names, text};
use serde_json::{Value, json};

use crate::{
    App, Manifest, Names, account, composed::copies, encode, pod::RESTARTED_AT,
    schemas::gateway_api::BackendRef, workload,
};

/// Whether an object runs a process. A hook's Job, which is in a wave, does not.
pub fn is_workload(object: &Value) -> bool {
    match text(&object["kind"]) {
        "Job" => object["metadata"]["annotations"][labels::WAVE].is_null(),
        kind => ["Deployment", "StatefulSet", "CronJob"].contains(&kind),
    }
}

/// Whether an object runs the main process of the stable version.
fn is_stable(object: &Value) -> bool {
    is_workload(object)
        && !is_of_a_candidate(object)
        && object["metadata"]["labels"][labels::PROCESS].is_null()
}

/// The workload of the stable version's main process.
pub fn stable(objects: &[Manifest]) -> Option<&Value> {
    objects
        .iter()
        .map(|(_, object)| object)
        .find(|object| is_stable(object))
}

/// Where a workload has its pod template.
pub fn template_path(workload: &Value) -> &'static str {
    if workload["kind"] == "CronJob" {
        "/spec/jobTemplate/spec/template"
    } else {
        "/spec/template"
    }
}

/// The pod template of a workload.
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
    let mut objects = match app.composed {
        Some(_) => copies::candidate(&own, &workload(app)?.objects)?,
        None => workload(&own)?.objects,
    };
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

/// The backends of each rule of a route.
fn backends(route: &mut Value) -> impl Iterator<Item = (usize, &mut Vec<Value>)> {
    let rules = route
        .pointer_mut("/spec/rules")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    rules
        .enumerate()
        .filter_map(|(index, rule)| Some((index, rule.get_mut("backendRefs")?.as_array_mut()?)))
}

/// The port to which a rule of one of these routes sends all its requests, if that is one of the main pods'.
pub fn port(objects: &[Manifest], route: &str, rule: usize) -> Option<i32> {
    let (_, route) = objects.iter().find(|(id, _)| id == route)?;
    let [backend] = items(&route["spec"]["rules"][rule]["backendRefs"]) else {
        return None;
    };
    copies::services(objects).find(|service| service["metadata"]["name"] == backend["name"])?;
    decode(&backend["port"]).ok()
}

fn withdraw_from(objects: &mut [Manifest], is_a_candidates: impl Fn(&Value) -> bool) {
    for (_, backends) in objects.iter_mut().flat_map(|(_, route)| backends(route)) {
        if let [Value::Object(stable), second] = &mut backends[..]
            && is_a_candidates(&second["name"])
        {
            stable.remove("weight");
            backends.pop();
        }
    }
}

/// Takes their requests from the candidates among `objects`. A type's own split between two backends stays.
pub fn withdraw(objects: &mut [Manifest]) {
    let candidates = objects
        .iter()
        .filter(|(_, object)| is_of_a_candidate(object));
    let names = Vec::from_iter(candidates.map(|(_, object)| object["metadata"]["name"].clone()));
    withdraw_from(objects, |name| names.contains(name));
}

/// The same for an Endpoint's routes, whose candidate is among another owner's objects.
pub fn withdraw_any(routes: &mut [Manifest]) {
    withdraw_from(routes, |_| true);
}

/// Gives the candidate's `service` its share of each rule that has one backend. `port_for` takes a route's id and a
/// rule's index, and gives the port on which the candidate serves that, if it does.
pub fn weigh(
    objects: &mut [Manifest],
    service: &str,
    percent: i32,
    port_for: impl Fn(&str, usize) -> Option<i32>,
) {
    for (id, route) in objects.iter_mut().filter(|_| percent > 0) {
        for (rule, backends) in backends(route) {
            if let ([Value::Object(stable)], Some(port)) = (&mut backends[..], port_for(id, rule)) {
                stable.insert("weight".into(), (100 - percent).into());
                backends.push(encode(BackendRef {
                    name: service.into(),
                    port,
                    weight: Some(percent),
                }));
            }
        }
    }
}

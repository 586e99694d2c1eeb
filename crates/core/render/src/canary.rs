//! A new version beside the stable one: its own pods, Service and configuration, and its share of the routes.

use api_types::{Application, Problem, decode, labels, names};
use serde_json::{Value, json};

use crate::{
    App, Manifest, Names, account, encode, pod::RESTARTED_AT, schemas::gateway_api::BackendRef,
    workload,
};

/// The Deployment of the stable version.
pub fn deployment(objects: &[Manifest]) -> Option<&Value> {
    objects
        .iter()
        .map(|(_, object)| object)
        .find(|object| object["kind"] == "Deployment" && !is_of_a_candidate(object))
}

/// Whether an object belongs to a version that is being tried.
pub fn is_of_a_candidate(object: &Value) -> bool {
    object["metadata"]["labels"][labels::CANDIDATE].is_string()
}

/// A hash of a Deployment's pods. A restart makes no new version.
pub fn version(deployment: &Value) -> String {
    let template = &deployment["spec"]["template"];
    let mut annotations = template["metadata"]["annotations"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    annotations.remove(RESTARTED_AT);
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

/// The names of a candidate's objects.
pub fn names(app: &App, version: &str) -> Names {
    app.names.below(version)
}

/// The objects of a candidate that gets at most `percent` of the requests.
pub fn objects(app: &App, version: &str, percent: i32) -> Result<Vec<Manifest>, Problem> {
    let mut own = App {
        names: names(app, version),
        ..app.clone()
    };
    // Without this label, the stable version's Service and Deployment don't select its pods.
    own.labels.remove("environment-name");
    own.labels.insert(labels::CANDIDATE.into(), version.into());
    own.application = Application {
        hooks: None,
        aliases: Vec::new(),
        availability: None,
        service_account: None,
        ..own.application
    };
    let mut objects = workload(&own)?.objects;
    for (_, object) in objects
        .iter_mut()
        .filter(|(_, object)| object["kind"] == "Deployment")
    {
        let share = object["spec"]["replicas"].as_u64().map(|all| {
            (all * u64::from(percent.unsigned_abs()))
                .div_ceil(100)
                .max(1)
        });
        object["spec"]["replicas"] = share.into();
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

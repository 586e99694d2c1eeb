//! A new version beside the stable one: its own pods, Service and configuration, and its share of the routes.

use api_types::{Application, MANUAL, Problem, duration, labels, names};
use serde_json::{Value, json};

use crate::{App, Names, Resource, account, check::require, overlay, pod::RESTARTED_AT, workload};

const MOST_STEPS: usize = 50;

pub fn deployment(objects: &[Resource]) -> Option<&Value> {
    objects
        .iter()
        .map(|(_, object)| object)
        .find(|object| object["kind"] == "Deployment" && !is_of_a_candidate(object))
}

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

pub fn names(app: &App, version: &str) -> Names {
    app.names.below(version)
}

/// The objects of a candidate that gets at most `percent` of the requests.
pub fn objects(app: &App, version: &str, percent: i32) -> Result<Vec<Resource>, Problem> {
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
        // A cloud identity goes by the account's name.
        overlay(
            &mut object["spec"],
            json!({ "replicas": share, "template": { "spec": { "serviceAccountName": account::name(app) } } }),
        );
    }
    Ok(objects)
}

fn backends(route: &mut Value) -> Option<&mut Value> {
    route.pointer_mut("/spec/rules/0/backendRefs")
}

/// Gives the candidate's `service` its share of each route. `wanted` are the routes that the candidate has by itself.
pub fn weigh(objects: &mut [Resource], wanted: &[Resource], service: &str, percent: i32) {
    for (id, route) in objects {
        let Some(backends) = backends(route) else {
            continue;
        };
        let stable = json!({ "name": backends[0]["name"], "port": backends[0]["port"] });
        let own = wanted
            .iter()
            .find(|(other, _)| other == id)
            .map(|(_, own)| &own["spec"]["rules"][0]["backendRefs"][0]["port"]);
        *backends = match own {
            Some(port) if percent > 0 => json!([
                { "name": stable["name"], "port": stable["port"], "weight": 100 - percent },
                { "name": service, "port": port, "weight": percent },
            ]),
            _ => json!([stable]),
        };
    }
}

pub(crate) fn check(field: &str, application: &Application) -> Result<(), Problem> {
    let Some(strategy) = &application.rollout else {
        return Ok(());
    };
    let field = format!("{field}.rollout");
    require(
        strategy.canary.is_none() || strategy.blue_green.is_none(),
        &field,
        "give only one of canary and blueGreen",
    )?;
    let steps = strategy.steps();
    require(
        steps.is_empty() || application.volumes.is_empty(),
        &field,
        "two versions can't share a volume; remove one of the two",
    )?;
    require(
        steps.len() <= MOST_STEPS,
        &field,
        format!("the limit is {MOST_STEPS} steps"),
    )?;
    for (index, step) in steps.iter().enumerate() {
        let field = if strategy.canary.is_some() {
            format!("{field}.canary.steps[{index}]")
        } else {
            format!("{field}.blueGreen")
        };
        let given = [
            step.weight.is_some(),
            step.pause.is_some(),
            step.analysis.is_some(),
        ];
        require(
            given.iter().filter(|is| **is).count() == 1,
            &field,
            "give one of weight, pause and analysis",
        )?;
        let is_a_pause = step
            .pause
            .as_ref()
            .is_none_or(|text| text == MANUAL || duration::parse(text).is_ok());
        require(
            is_a_pause,
            format!("{field}.pause"),
            "give a duration such as 10m, or manual",
        )?;
        if let Some(analysis) = &step.analysis {
            crate::analysis::check(&format!("{field}.analysis"), analysis)?;
        }
    }
    Ok(())
}

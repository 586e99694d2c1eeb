//! What has ended, what has changed its strategy, and what an operator has yet to answer.

use crate::prelude::*;

fn job(image: &str) -> Value {
    let pod = format!("{{restartPolicy: Never, containers: [{{name: main, image: '{image}'}}]}}");
    object(
        "batch/v1",
        "Job",
        "once",
        &format!(
            "spec: {{ttlSecondsAfterFinished: 0, backoffLimit: 0, template: {{spec: {pod}}}}}"
        ),
    )
}

#[test]
fn what_has_run_to_its_end_runs_again_only_when_its_content_changes() {
    let lab = Lab::shared();
    let runs = || {
        lab.data
            .select("Event", "")
            .iter()
            .filter(|event| event["reason"] == "SuccessfulCreate")
            .count()
    };
    let mut round = 0;
    let mut settle = |image: &str, reason: &str, count: usize| {
        lab.apply([release("r", &[job(image)])]);
        becomes(runs, count);
        lab.control.reports("Release/r", reason, &[]);
        lab.data.await_gone("Job/once");
        round += 1;
        let token = round.to_string();
        lab.control
            .annotate("Release/r", labels::RECONCILE_AT, token.as_str());
        let now = lab.control.until("Release/r", |found| {
            found["status"]["lastHandledReconcileAt"] == token
        });
        assert_eq!(
            (
                runs(),
                lab.data.has("Job/once"),
                text(&condition(&now, "Ready")["reason"])
            ),
            (count, false, reason)
        );
    };
    settle("task:1", "ResourcesActive", 1);
    settle("task:2", "ResourcesActive", 2);
    settle("fail-crash", "ResourceHealthDegraded", 3);
}

#[test]
fn a_strategy_changes_in_place_and_back() {
    let lab = Lab::shared();
    let workloads = |deployment: &str, set: &str| {
        let all = [
            with(pods("Deployment", "d", "good"), deployment),
            with(pods("StatefulSet", "s", "good"), set),
        ];
        lab.apply([release("r", &all)]);
        lab.control.ready("Release/r");
        let deployment = lab.data.get("Deployment/d");
        let set = lab.data.get("StatefulSet/s");
        let types = json!([
            deployment["spec"]["strategy"]["type"],
            set["spec"]["updateStrategy"]["type"]
        ]);
        (
            types,
            json!([
                deployment["metadata"]["uid"],
                set["metadata"]["uid"],
                lab.data.names(&["Pod"])
            ]),
        )
    };
    let (rolling, identities) = workloads("{}", "{}");
    let changed = workloads(
        "spec: {strategy: {type: Recreate}}",
        "spec: {updateStrategy: {type: OnDelete}}",
    );
    assert_eq!(
        changed,
        (json!(["Recreate", "OnDelete"]), identities.clone())
    );
    assert_eq!(workloads("{}", "{}"), (rolling, identities));
    assert_eq!(lab.events("DriftRepaired"), [""; 0]);
}

#[test]
fn a_kind_with_conditions_waits_for_its_operator_but_not_for_ever() {
    let lab = Lab::shared();
    let (mut definition, thing) = crate::apply::custom(&lab);
    let status = yaml(
        "{type: object, properties: {conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}",
    );
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] =
        json!({ "status": status });
    let other = with(thing.clone(), "metadata: {name: other}");
    lab.apply([
        release("r", &[definition, thing.clone()]),
        release("alone", &[other]),
    ]);
    for name in ["Release/r", "Release/alone"] {
        lab.control.reports(
            name,
            "ResourceHealthProgressing",
            &["its operator has not answered"],
        );
    }
    lab.data.set_status(
        &name_of(&thing),
        yaml("conditions: [{type: Ready, status: 'True'}]"),
    );
    for name in &["Release/r", "Release/alone"] {
        lab.control.ready(name);
    }
}

#[test]
fn an_objects_own_expressions_decide() {
    let lab = Lab::shared();
    let (definition, mut thing) = crate::apply::custom(&lab);
    thing["metadata"]["annotations"] = json!({ "pavane.dev/ready-when": "status.size >= spec.a", "pavane.dev/failed-when": "self.status.phase == 'Broken'" });
    lab.apply([release("r", &[definition, thing.clone()])]);
    lab.control.reports(
        "Release/r",
        "ResourceHealthProgressing",
        &["ready-when does not hold yet"],
    );
    lab.data.set_status(&name_of(&thing), json!({ "size": 1 }));
    lab.control.ready("Release/r");
    lab.data
        .set_status(&name_of(&thing), json!({ "phase": "Broken" }));
    lab.control.reports(
        "Release/r",
        "ResourceHealthDegraded",
        &["failed-when holds"],
    );
    thing["metadata"]["annotations"]["pavane.dev/ready-when"] = json!("status.size >=");
    assert_has(
        lab.control
            .try_apply(&release("bad", &[thing]))
            .unwrap_err(),
        &["spec.resources[0].object", "ready-when", "not CEL"],
    );
}

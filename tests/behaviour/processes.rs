//! Processes, runs, renames and what the commands show of them. The pods are simulated.

use crate::{
    prelude::*,
    versions::{CANARY, in_both_flows},
};

const PROCESSES: &str =
    "processes: {worker: {command: [work]}, nightly: {command: [sum], schedule: '0 0 29 2 *'}}";

#[test]
fn processes_are_scaled_restarted_suspended_and_rolled_back_with_their_component() {
    let lab = Lab::shared();
    in_both_flows(&lab, |app| {
        app.apply("app:1", &format!("{PROCESSES}, {CANARY}"), &[])
            .ok();
        app.run(&["scale", "--process=worker", "--replicas=2"]).ok();
        assert_eq!(app.pods(), ["app:1 1", "app:1 2"]);
        app.run(&["scale", "--process=wroker", "--replicas=2"])
            .fails(&["did you mean worker?"]);
        app.run(&["scale", "--process=nightly", "--replicas=2"])
            .fails(&["runs on a schedule"]);
        let main = || {
            lab.data.one(
                "Deployment",
                &format!("component-name={},environment-name", app.name),
            )["metadata"]["generation"]
                .take()
        };
        let before = main();
        app.run(&["restart", "--process=worker"]).ok();
        assert_eq!((main(), app.fates().len()), (before, 1));
        assert_has(
            app.run(&["status"]).ok(),
            &["  worker", "2/2", "  nightly", "no run"],
        );

        // The candidate has no worker, and the stable version's runs on.
        app.apply("app:2", CANARY, &[]).ok();
        app.run(&["rollout", "abort"]).ok();
        app.run(&["suspend"]).ok();
        becomes(|| app.pods(), ["app:1 0", "app:1 0"]);
        assert_eq!(app.all("CronJob")[0]["spec"]["suspend"], true);
        app.run(&["resume"]).ok();
        becomes(|| app.pods(), ["app:1 1", "app:1 2"]);

        app.run(&["rollout", "retry"]).ok();
        app.run(&["rollout", "advance", "--skip-steps"]).ok();
        becomes(
            || (app.pods(), app.all("CronJob").len()),
            (vec!["app:2 1".to_owned()], 0),
        );
        lab.control.ready(&app.owner);
        app.run(&["rollback"]).ok();
        becomes(|| app.pods(), ["app:1 1", "app:1 2"]);
    });
}

#[test]
fn a_failed_run_is_a_condition_and_a_warning_and_outlasts_its_job() {
    let lab = Lab::shared();
    let nightly = "processes: {nightly: {command: [sum], schedule: '0 0 29 2 *'}}";
    in_both_flows(&lab, |app| {
        app.apply("fail-run", nightly, &[]).ok();
        assert_eq!(app.run(&["run", "--process=nightly"]).code, Some(1));
        let failed = lab.control.until(&app.owner, |found| {
            condition(found, "RunsSucceed")["status"] == "False"
        });
        assert_eq!(condition(&failed, "Ready")["status"], "True");
        lab.data.remove(&format!(
            "Job/{}",
            text(&app.all("Job")[0]["metadata"]["name"])
        ));
        app.run(&["restart"]).ok();
        assert_has(
            app.run(&["status"]).ok(),
            &["RunFailed", "nightly failed", "simulated: no process runs"],
        );
        assert_has(
            app.run(&["runs"]).ok(),
            &[
                "nightly",
                "Failed",
                "exit code 1",
                "simulated: no process runs",
            ],
        );
        becomes(
            || app.run(&["events"]).ok().matches("nightly failed").count(),
            1,
        );

        app.apply("app:2", nightly, &[]).ok();
        app.run(&["run", "--process=nightly"]).ok();
        lab.control.until(&app.owner, |found| {
            condition(found, "RunsSucceed")["status"] == "True"
        });
    });
}

#[test]
#[ignore = "slow, with real minutes: just partners"]
fn a_run_that_can_not_start_since_the_one_before_goes_on_is_missed() {
    let lab = Lab::shared();
    lab.apply(service_with(
        "cart",
        "hold-run",
        "processes: {often: {command: [sum], schedule: '* * * * *'}}",
    ));
    becomes(|| lab.data.select("Job", "").len(), 1);
    let missed = lab.control.until("ServiceBinding/cart", |found| {
        condition(found, "RunsSucceed")["reason"] == "RunMissed"
    });
    assert_has(
        &condition(&missed, "RunsSucceed")["message"],
        &["often did not start at"],
    );
    assert_has(lab.pavane(&["runs", "cart"]).ok(), &["Running", "Missed"]);
}

#[test]
fn a_process_with_no_command_is_refused_and_one_named_like_a_component_runs_beside_it() {
    let lab = Lab::shared();
    for (processes, cause) in [
        (
            "{worker: {replicas: 2}}",
            "spec.application.processes.worker.command: it is missing",
        ),
        (
            "{main: {command: [a]}}",
            "spec.application.processes.main: that is the name",
        ),
        (
            "{Big_One: {command: [a]}}",
            "spec.application.processes.Big_One: its name",
        ),
        (
            "{sum: {command: [a], schedule: nightly}}",
            "spec.application.processes.sum.schedule",
        ),
    ] {
        let [.., service] = service_with("shop", "shop:1", &format!("processes: {processes}"));
        assert_has(lab.control.try_apply(&service).unwrap_err(), &[cause]);
    }
    lab.apply(service_with("shop", "shop:1", PROCESSES));
    lab.apply(service("shop-worker", "other:1"));
    lab.pavane(&["wait"]).ok();
    assert_eq!(lab.data.select("Deployment", "").len(), 3);
}

#[test]
fn a_renamed_component_keeps_its_pods_its_history_and_its_callers() {
    let lab = Lab::shared();
    let calling = |name: &str, callee: &str| {
        let [component, workload, service] = service(name, "caller:1");
        let inject = "{env: [{name: HOST, value: '{{ .host }}'}]}";
        let connection = format!(
            "spec: {{connections: {{c: {{type: api, params: {{componentName: {callee}, endpoint: api}}, inject: {inject}}}}}}}"
        );
        [component, with(workload, &connection), service]
    };
    let apply = |image: &str| {
        lab.pavane(&["apply", "-f", &lab.file(&json!(service("cart", image)))])
            .ok()
    };
    apply("cart:1");
    apply("cart:2");
    lab.apply(
        calling("early", "cart")
            .into_iter()
            .chain(calling("late", "basket")),
    );
    lab.control.ready("Component/early");
    let generation =
        || lab.data.one("Deployment", "component-name=cart")["metadata"]["generation"].take();
    let before = generation();

    lab.pavane(&["rename", "cart", "early"])
        .fails(&["Component early has the name \"early\" too"]);
    lab.pavane(&["rename", "cart", "basket"]).ok();
    lab.control.ready("Component/late");
    assert_eq!(lab.variable("late", "HOST"), lab.variable("early", "HOST"));
    apply("cart:2");
    assert_eq!(
        lab.pavane(&["status", "cart", "-ojson"]).json()[0]["component"],
        "basket"
    );
    assert_eq!(generation(), before);
    assert_has(
        lab.control
            .try_apply(&component("basket", "Service"))
            .unwrap_err(),
        &["Component cart has the name"],
    );
    lab.pavane(&["promote", "basket", "--to=staging"]).ok();
    lab.pavane(&["rollback", "basket", "--env=development"])
        .ok();
    assert_eq!(
        lab.control.get("ServiceBinding/cart")["status"]["image"],
        "cart:1"
    );
}

#[test]
fn events_are_of_one_environment_and_tell_a_change_once_and_apply_is_brief() {
    let lab = Lab::shared();
    let applied = lab
        .pavane(&["apply", "-f", &lab.file(&json!(service("cart", "cart:1")))])
        .ok();
    assert_eq!(applied.lines().count(), 5, "{applied}");
    lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    lab.apply([workload("cart", "fail-pull:1")]);
    becomes(|| lab.events("ResourceHealthDegraded").len(), 3);
    assert_eq!(
        lab.pavane(&["events", "cart"])
            .ok()
            .matches("can't pull")
            .count(),
        1
    );
    let staging = lab
        .pavane(&["events", "cart", "--env=staging", "-ojson"])
        .json();
    assert!(
        !items(&staging).is_empty()
            && items(&staging)
                .iter()
                .all(|event| event["object"] == "ServiceBinding cart-staging"),
        "{staging:#}"
    );

    let [component, workload, service] = service("lost", "lost:1");
    let file = lab.file(&json!([
        component,
        workload,
        with(service, "spec: {className: none}")
    ]));
    lab.pavane(&["apply", "--timeout=1h", "-f", &file])
        .fails(&["ServiceClassNotFound"]);
}

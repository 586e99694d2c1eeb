//! Exit codes and records say what happened, and what is promoted can run. The pods are simulated.

use rustix::process::Signal;

use crate::{
    prelude::*,
    versions::{CANARY, in_both_flows},
};

fn main_image(plane: &Plane, component: &str) -> Value {
    plane.one("Deployment", &format!("component-name={component}"))["spec"]["template"]["spec"]["containers"][0]["image"].take()
}

/// Changes what the kubelet would say of a component's one pod, and makes its Deployment's status change with it.
fn edit_pod(plane: &Plane, component: &str, patch: &Value) {
    let pod = plane.one("Pod", &format!("component-name={component}"));
    let name = format!("Pod/{}", text(&pod["metadata"]["name"]));
    let mut container = pod["status"]["containerStatuses"][0].clone();
    render::overlay(&mut container, patch.clone());
    plane.set_status(&name, json!({ "containerStatuses": [container] }));
    let deployment = plane.one("Deployment", &format!("component-name={component}"));
    plane.annotate(
        &format!("Deployment/{}", text(&deployment["metadata"]["name"])),
        "touched",
        fastrand::u32(..).to_string(),
    );
}

/// Makes a pod that is ready look as if it had just been restarted after its second crash.
fn crash_twice(plane: &Plane, component: &str) {
    let ago = |seconds| (api_types::now().0 - std::time::Duration::from_secs(seconds)).to_string();
    let ended =
        json!({ "exitCode": 1, "reason": "Error", "startedAt": ago(300), "finishedAt": ago(1) });
    edit_pod(
        plane,
        component,
        &json!({ "restartCount": 2, "lastState": { "terminated": ended } }),
    );
}

#[test]
fn what_auto_rollback_undid_has_not_succeeded_and_no_rollback_leads_to_it() {
    let lab = Lab::shared();
    let staging = lab.home_in("staging");
    lab.apply([pipeline_with("autoRollback: true", "")]);
    for image in ["cart:1", "cart:2"] {
        lab.apply(service("cart", image));
        lab.pavane(&["wait", "cart"]).ok();
        lab.pavane(&["request", "cart", "--to=staging"]).ok();
    }
    crash_twice(&staging, "cart");
    lab.control.reports(
        "Promotion/cart-staging-2",
        "PromotionFailed",
        &["it was rolled back", "keeps crashing"],
    );
    assert_eq!(
        lab.control.ready("ServiceBinding/cart-staging")["status"]["image"],
        "cart:1"
    );
    let history = lab
        .pavane(&["history", "cart", "--env=staging", "-ojson"])
        .json();
    assert_eq!(history[1]["fate"], "RolledBack");
    assert_has(&history[1]["cause"], &["keeps crashing"]);
    lab.pavane(&["rollback", "cart", "--env=staging"])
        .fails(&["no other revision"]);
}

#[test]
fn a_promotion_and_a_rollback_carry_the_digest_that_ran() {
    let lab = Lab::shared();
    let staging = lab.home_in("staging");
    in_both_flows(&lab, |app| {
        app.apply("app:latest", "", &[]).ok();
        for digest in ["sha256:aa", "sha256:bb"] {
            edit_pod(
                &lab.data,
                app.name,
                &json!({ "imageID": format!("docker.io/library/app@{digest}") }),
            );
            becomes(
                || {
                    items(&lab.control.ready(&app.owner)["status"]["versions"])[0]["digests"]["main"].clone()
                },
                digest,
            );
            lab.pavane(&["promote", app.name, "--to=staging"]).ok();
            assert_eq!(
                main_image(&staging, app.name),
                format!("app:latest@{digest}")
            );
        }
        lab.pavane(&["rollback", app.name, "--env=staging"]).ok();
        assert_eq!(main_image(&staging, app.name), "app:latest@sha256:aa");
        assert_eq!(main_image(&lab.data, app.name), "app:latest");
    });
}

#[test]
fn a_version_that_crashes_now_and_then_is_not_ready_in_between_and_is_not_promoted() {
    let lab = Lab::shared();
    in_both_flows(&lab, |app| {
        app.apply("app:1", "", &[]).ok();
        crash_twice(&lab.data, app.name);
        lab.control.until(&app.owner, |found| {
            text(&condition(found, "Ready")["message"]).contains("keeps crashing")
        });
        lab.pavane(&["promote", app.name, "--to=staging"])
            .fails(&["not Ready", "keeps crashing"]);
    });
}

#[test]
fn a_secret_or_a_key_that_the_target_lacks_stops_a_promotion() {
    let lab = Lab::shared();
    let only_in = |environment: &str, key: &str| {
        lab.pavane(&[
            "secret",
            "set",
            "token",
            &format!("--env={environment}"),
            &format!("{key}=x"),
        ])
        .ok();
    };
    only_in("development", "key");
    let application = "env: [{key: TOKEN, valueFrom: {secretRef: {name: token, key: key}}}]";
    in_both_flows(&lab, |app| {
        app.apply("app:1", application, &[]).ok();
        lab.control.until("Project/default", |found| {
            found["status"]["secrets"].is_array()
        });
        lab.pavane(&["promote", app.name, "--to=staging"])
            .fails(&["staging lacks Secret token"]);
    });
    only_in("staging", "other");
    lab.control.until("Project/default", |found| {
        items(&found["status"]["secrets"]).len() == 2
    });
    lab.pavane(&["request", "bound", "--to=staging"])
        .fails(&["lacks the key key of Secret token"]);
}

#[test]
fn an_apply_that_somebody_replaces_fails() {
    in_both_flows(&Lab::shared(), |app| {
        app.apply("app:1", "", &[]).ok();
        std::thread::scope(|threads| {
            let bad = threads.spawn(|| app.apply("fail-serve", "", &[]));
            becomes(|| app.pods(), ["fail-serve 1"]);
            app.lab.apply(app.manifests("app:2", ""));
            bad.join().unwrap().fails(&["has replaced this change"]);
        });
    });
}

#[test]
fn an_abort_is_not_called_done_while_the_plane_has_not_heard_of_it() {
    let lab = Lab::alone();
    lab.apply(service_with("cart", "cart:1", CANARY));
    lab.control.ready("ServiceBinding/cart");
    lab.apply(service_with("cart", "cart:2", CANARY));
    lab.control
        .reports("ServiceBinding/cart", "AwaitingAdvance", &[]);
    let stopped = lab.process("release-controller");
    signal(stopped, Signal::STOP);
    let abort = lab.pavane(&["rollout", "abort", "cart", "--timeout=3s"]);
    lab.control.reports(
        "Rollout/cart",
        "RolloutInProgress",
        &["may still get requests"],
    );
    signal(stopped, Signal::CONT);
    abort.fails(&["not done after"]);
    lab.control
        .reports("Rollout/cart", "RolloutAborted", &["is withdrawn"]);
    assert_eq!(lab.data.select("Deployment", "").len(), 1);
}

#[test]
fn a_diff_shows_no_removal_of_what_an_apply_leaves() {
    let lab = Lab::shared();
    let file = lab.file(&json!(service("cart", "cart:1")));
    lab.pavane(&["apply", "-f", &file]).ok();
    lab.control.patch(
        "Workload/cart",
        yaml("spec: {containers: {main: {env: [{key: ADDED, value: v}]}}}"),
    );
    lab.pavane(&["wait"]).ok();
    assert_eq!(lab.pavane(&["diff", "-f", &file]).ok(), "");
    assert!(!lab.pavane(&["apply", "-f", &file]).ok().contains("ADDED"));
    assert_eq!(lab.variable("cart", "ADDED")["value"], "v");
}

#[test]
fn an_approval_ends_well_at_a_pause_and_a_fix_for_a_crash_loop_succeeds() {
    let lab = Lab::shared();
    let promote = |image: &str, number: u8| {
        lab.apply(service("cart", image));
        lab.pavane(&["wait", "cart", "--env=development"]).ok();
        lab.pavane(&["request", "cart", "--to=staging"]).ok();
        lab.pavane_as("approver", &["approve", &format!("cart-staging-{number}")])
            .ok()
    };
    lab.share_projects();
    lab.apply([
        pipeline_with("requiresApproval: true", ""),
        role_for("approver", "cluster-admin"),
    ]);
    promote("cart:1", 1);
    lab.control.patch(
        "ServiceBinding/cart-staging",
        yaml("spec: {workloadSpec: {containers: {main: {image: fail-serve}}}}"),
    );
    lab.control.reports(
        "ServiceBinding/cart-staging",
        "ResourceHealthDegraded",
        &["keeps crashing"],
    );
    assert_has(promote("cart:2", 2), &["staging has cart (cart:2)"]);

    lab.apply([settings(
        "cart",
        "staging",
        &format!("application: {{{CANARY}}}"),
    )]);
    assert_has(
        promote("cart:3", 3),
        &["paused until pavane rollout advance"],
    );
}

#[test]
fn a_task_whose_last_run_failed_is_not_ready_until_one_succeeds() {
    let lab = Lab::shared();
    let spec = with(
        json!({ "owner": owner("report"), "workloadName": "report" }),
        "application: {task: {schedule: {cron: '0 0 1 1 *'}}}",
    );
    lab.apply([
        component("report", "ScheduledTask"),
        workload("report", "report:1"),
        ours("ScheduledTask", "report", spec),
    ]);
    lab.control.ready("Component/report");
    let task = format!(
        "CronJob/{}",
        text(&lab.data.one("CronJob", "")["metadata"]["name"])
    );
    let later = api_types::now().0 + std::time::Duration::from_secs(1);
    lab.data
        .set_status(&task, json!({ "lastScheduleTime": later.to_string() }));
    lab.control.reports(
        "Component/report",
        "ResourceHealthDegraded",
        &["its last run failed"],
    );
    lab.data
        .set_status(&task, json!({ "lastSuccessfulTime": later.to_string() }));
    lab.control.ready("Component/report");
}

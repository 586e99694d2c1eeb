//! What a real kubelet says of crashes and runs.

use crate::prelude::*;

const SERVE: &str = "exec httpd -f -p 8080 -h /etc";

#[test]
#[ignore = "slow, with real crashes: just partners"]
fn a_fix_that_is_promoted_into_a_crash_loop_succeeds() {
    let Some(up) = shared() else { return };
    up.apply(scripted("mend", "exit 3"));
    up.control.reports(
        "ServiceBinding/mend",
        "ResourceHealthDegraded",
        &["exit code 3"],
    );
    up.pavane(&["promote", "mend", "--to=staging", "--force", "--no-wait"])
        .ok();
    up.control.reports(
        "ServiceBinding/mend-staging",
        "ResourceHealthDegraded",
        &["exit code 3"],
    );

    up.apply(scripted("mend", SERVE));
    up.pavane(&["wait", "mend", "--env=development"]).ok();
    assert_has(
        up.pavane(&["request", "mend", "--to=staging"]).ok(),
        &["staging has mend"],
    );
}

#[test]
#[ignore = "slow, with real crashes: just partners"]
fn a_version_that_crashes_every_20_seconds_is_not_ready_while_its_pod_is() {
    let Some(up) = shared() else { return };
    up.apply(scripted("flaky", "httpd -p 8080 -h /etc; sleep 20; exit 4"));
    up.control.ready("ServiceBinding/flaky");
    let is_up_again = || {
        let pods = up.data.within("").select("Pod", "component-name=flaky");
        let container = &pods[0]["status"]["containerStatuses"][0];
        container["restartCount"].as_i64() >= Some(2) && container["ready"] == true
    };
    becomes(is_up_again, true);
    up.control.until("Release/flaky", |found| {
        let is_available = |record: &Value| {
            record["kind"] == "Deployment" && record["status"]["availableReplicas"] == 1
        };
        items(&found["status"]["resources"])
            .iter()
            .any(is_available)
            && text(&condition(found, "Ready")["message"]).contains("keeps crashing")
    });
    up.pavane(&["promote", "flaky", "--to=staging"])
        .fails(&["keeps crashing, with exit code 4"]);
    up.control.try_delete("Component/flaky").unwrap();
}

#[test]
#[ignore = "slow, with real crashes: just partners"]
fn a_task_whose_runs_fail_is_not_ready_and_one_whose_runs_succeed_is() {
    let Some(up) = shared() else { return };
    up.apply([ours(
        "ScheduledTaskClass",
        "once",
        yaml("cronJobTemplate: {schedule: '* * * * *', jobTemplate: {spec: {backoffLimit: 0}}}"),
    )]);
    for (name, script) in [("failing", "exit 1"), ("working", "true")] {
        let [_, workload, _] = scripted(name, script);
        let task = json!({ "owner": owner(name), "workloadName": name, "className": "once" });
        up.apply([
            component(name, "ScheduledTask"),
            workload,
            ours("ScheduledTask", name, task),
        ]);
    }
    up.control.reports(
        "Component/failing",
        "ResourceHealthDegraded",
        &["its last run failed"],
    );
    up.control.until("Release/working", |found| {
        found["status"]["resources"][0]["status"]["lastSuccessfulTime"].is_string()
    });
    up.control.ready("Component/working");
    let events = json!(
        up.control
            .select("Event", "")
            .into_iter()
            .filter(|event| event["involvedObject"]["name"] == "working")
            .collect::<Vec<_>>()
    );
    assert!(!events.to_string().contains("RunFailed"), "{events}");
    for name in ["failing", "working"] {
        up.control.try_delete(&format!("Component/{name}")).unwrap();
    }
}

use std::process::Command;

use api_types::names;

use crate::prelude::*;

const ORGANIZATION: &str = "aviary";
const ERRORS: &str = "sum(failures_total{pod=~\"{{ .service }}-.*\"}) / sum(requests_total{pod=~\"{{ .service }}-.*\"})";

#[test]
fn a_canary_gets_its_share_a_bad_one_is_withdrawn_and_a_good_one_loses_no_request() {
    let Some(up) = shared() else { return };
    let control = up.add_plain_organization(ORGANIZATION);
    let home = up.data.within(&names::project_namespace(
        ORGANIZATION,
        "default",
        "development",
    ));
    let scraped = "annotations: {prometheus.io/scrape: 'true', prometheus.io/port: '8080'}";
    control.patch(
        "ServiceClass/default",
        yaml(&format!(
            "spec: {{deploymentTemplate: {{template: {{metadata: {{{scraped}}}}}}}}}"
        )),
    );
    let run = |arguments: &[&str]| up.pavane(&[&["-n", ORGANIZATION], arguments].concat());
    let deploy = |version: &str, rollout: Value| {
        let mut all = public_service("finch", FIXTURE, "/v1");
        all[2]["spec"]["application"] =
            json!({ "env": [{ "key": "VERSION", "value": version }], "rollout": rollout });
        control.apply_all(all);
    };
    let analysis = json!({ "name": "errors", "prometheus": { "query": ERRORS, "max": 0.05, "count": 2, "interval": "5s" } });
    let canary = |pause: &str| json!({ "canary": { "steps": [{ "weight": 20 }, { "pause": pause }, { "analysis": analysis }, { "weight": 60 }] } });
    deploy("one", canary("manual"));
    let address = address(&control, "ServiceBinding/finch");
    let count = |version: &str, requests: usize| {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--noproxy", "*", "--cacert"])
            .arg(&up.gateway.authority);
        Ran::of(curl.arg(format!("{address}?n=[1-{requests}]")))
            .ok()
            .matches(&format!("{version} at "))
            .count()
    };

    let load = up.gateway.load(&address);
    deploy("two", canary("manual"));
    control.reports(
        "ServiceBinding/finch",
        "AwaitingAdvance",
        &["20% at step 2 of 4: paused"],
    );
    becomes(|| count("two", 20) > 0, true);
    let share = count("two", 1000);
    eprintln!("{share} of 1000 requests reached the canary");
    assert!((150..=250).contains(&share));
    assert_has(
        run(&["rollout", "status", "finch"]).ok(),
        &["Progressing", "20"],
    );
    run(&["rollout", "advance", "finch"]).ok();
    control.ready("ServiceBinding/finch");
    load.assert_no_error();
    assert_eq!(count("two", 100), 100);

    let load = up.gateway.load(&address);
    deploy("bad", canary("0"));
    control.reports(
        "ServiceBinding/finch",
        "RolloutAborted",
        &["the analysis errors failed: measurement 1 is 1, above the max 0.05"],
    );
    drop(load);
    becomes(|| count("two", 100), 100);
    becomes(
        || home.select("Deployment", "component-name=finch").len(),
        1,
    );

    // The Job sees the new version while everybody else still gets the old.
    let load = up.gateway.load(&address);
    let check = json!({ "image": BUSYBOX, "command": ["sh", "-c", "wget -qO- $PAVANE_SERVICE:8080 | grep three"] });
    deploy(
        "three",
        json!({ "blueGreen": { "analysis": { "job": check }, "pause": "manual" } }),
    );
    control.reports(
        "ServiceBinding/finch",
        "AwaitingAdvance",
        &["0% at step 2 of 3: paused"],
    );
    assert_eq!(count("two", 100), 100);
    run(&["rollout", "advance", "finch"]).ok();
    control.ready("ServiceBinding/finch");
    load.assert_no_error();
    assert_eq!(count("three", 100), 100);
}

#[test]
fn a_deployments_canary_gets_its_share_and_loses_no_request_when_it_is_aborted_or_wins() {
    let Some(up) = shared() else { return };
    let deploy = |version: &str| {
        let mut all = tracked("wren", FIXTURE);
        all[2]["spec"]["configuration"]["application"] = json!({
            "env": [{ "key": "VERSION", "value": version }],
            "rollout": yaml("canary: {steps: [{weight: 50}, {pause: manual}]}"),
        });
        up.apply(all);
    };
    deploy("one");
    let address = address(&up.control, "Deployment/wren");
    let answers_as = |version: &str| {
        up.gateway
            .ask(&address, &[])
            .text
            .contains(&format!("{version} at "))
    };
    let load = up.gateway.load(&address);
    for (version, command) in [("two", "abort"), ("three", "advance")] {
        deploy(version);
        up.control.reports(
            "Deployment/wren",
            "AwaitingAdvance",
            &["50% at step 2 of 2: paused"],
        );
        becomes(|| answers_as(version), true);
        becomes(|| answers_as("one"), true);
        up.pavane(&["rollout", command, "wren"]).ok();
    }
    up.control.ready("Deployment/wren");
    load.assert_no_error();
    assert!((0..20).all(|_| answers_as("three")));
}

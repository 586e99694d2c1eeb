//! The gateway's figures, in the node's own Prometheus, of a program that is not scraped.

use tests::browser::{Browser, can_browse};

use crate::prelude::*;

fn deploy(control: &Plane, version: &str, application: &str) {
    let mut all = public_service("heron", FIXTURE, "/v1");
    all[2]["spec"]["application"] = with(
        yaml(application),
        &format!("env: [{{key: VERSION, value: {version}}}]"),
    );
    control.apply_all(all);
}

/// An organization with hosts of its own.
fn organization(up: &Up, name: &str) -> Plane {
    let control = up.add_plain_organization(name);
    control.patch(
        "DataPlane/default",
        json!({ "spec": { "gateway": { "publicVirtualHost": format!("{name}.localhost") } } }),
    );
    control
}

#[test]
fn the_counts_are_the_clients_an_alert_comes_once_and_ends_and_a_flaky_canary_is_aborted() {
    let Some(up) = shared() else { return };
    let control = organization(up, "marsh");
    crate::RECEIVER.subscribe(&control);
    let run = |arguments: &[&str]| up.pavane(&[&["-n", "marsh"], arguments].concat());
    let application = "{alerts: {errors: {errorRate: 5, over: 20s}, theirs: {query: 'traefik_service_requests_total{service!~\"dp-marsh.*\"} or up'}}, \
        rollout: {canary: {steps: [{weight: 30}, {pause: manual}, {analysis: {}}]}}}";
    deploy(&control, "one", application);
    let address = address(&control, "ServiceBinding/heron");
    let [good, bad] =
        ["", "/fail"].map(|path| up.gateway.client(&format!("{address}{path}"), None));
    becomes(&good, Ok(200));
    let totals = || {
        let printed: Value =
            serde_json::from_str(&run(&["metrics", "heron", "-o", "json"]).ok()).unwrap();
        let all = &printed["versions"][0];
        let summed: f64 = items(&all["steps"])
            .iter()
            .filter_map(|step| step["requests"].as_f64())
            .sum();
        [
            all["total"]["requests"].as_f64(),
            all["total"]["errors"].as_f64(),
            Some(summed),
        ]
        .map(Option::unwrap_or_default)
    };
    for number in 1..1000 {
        assert_eq!(
            if number % 10 == 1 { bad() } else { good() },
            Ok(if number % 10 == 1 { 500 } else { 200 })
        );
    }
    let is_near = |shown: &[f64; 3]| {
        shown
            .iter()
            .zip([1000.0, 100.0, 1000.0])
            .all(|(shown, sent)| (shown / sent - 1.0).abs() <= 0.02)
    };
    let shown = eventually(|| {
        Some(totals())
            .filter(is_near)
            .ok_or_else(|| format!("{:?}", totals()))
    });
    eprintln!(
        "of 1000 requests with 100 errors, it shows {shown:?}\n{}",
        run(&["metrics", "heron"]).ok()
    );
    assert_has(run(&["top"]).ok(), &["heron", " ms"]);

    let alerts = || {
        Vec::from_iter(
            crate::RECEIVER
                .heard("heron in development")
                .iter()
                .map(|post| post.split(':').next().unwrap().to_owned()),
        )
    };
    becomes(alerts, ["AlertFiring", "AlertEnded"]);

    let load = up.gateway.steady(&address);
    deploy(&control, "flaky", application);
    control.reports("ServiceBinding/heron", "AwaitingAdvance", &[]);
    load.go_on_for(200);
    if can_browse() {
        let (browser, console) = (Browser::start(), Console::of(&up.root));
        browser.sign_in(&console);
        browser.open(&format!(
            "{}/orgs/marsh/projects/default/metrics",
            console.url
        ));
        browser.click("heron");
        browser.shows("//section[@id='errors']", &["stable: 100", "candidate: "]);
        browser.shows("count(//section[@id='requests']//*[name()='path'][@class='candidate' or @class='stable'])", &["2"]);
        browser.shows(
            "count(//section[@id='requests']//*[@class='release'])",
            &["1"],
        );
        browser.shows(
            "//section[@id='memory']",
            &["Prometheus has no such figure"],
        );
        browser.shows("//table", &["errors", "Ended", "which is above 5%"]);
    }
    run(&["rollout", "advance", "heron"]).ok();
    let aborted = control.reports(
        "ServiceBinding/heron",
        "RolloutAborted",
        &["requests failed, against 0.0% of the stable version's"],
    );
    eprintln!("{}", condition(&aborted, "Ready")["message"]);
    drop(load);

    let load = up.gateway.steady(&address);
    deploy(
        &control,
        "two",
        "rollout: {canary: {steps: [{weight: 30}, {analysis: {traffic: {duration: 10s}}}]}}",
    );
    control.until("ServiceBinding/heron", |found| {
        found["spec"]["inheritedApplication"]["env"][0]["value"] == "two"
    });
    control.ready("ServiceBinding/heron");
    load.assert_no_error();
    assert_eq!(crate::RECEIVER.heard("theirs of heron"), [""; 0]);
}

#[test]
#[ignore = "it waits for two versions to settle"]
fn a_flaky_version_fails_its_soak_and_is_rolled_back_where_it_is_promoted_by_hand() {
    let Some(up) = shared() else { return };
    let control = organization(up, "fen");
    let run = |arguments: &[&str]| up.pavane(&[&["-n", "fen"], arguments].concat());
    deploy(&control, "one", "{}");
    let first = address(&control, "ServiceBinding/heron");
    run(&["promote", "heron", "--to=staging", "--yes"]).ok();
    let staged = name_of(&control.one("ServiceBinding", "openchoreo.dev/environment=staging"));
    let _loads = [first, address(&control, &staged)].map(|address| up.gateway.steady(&address));
    deploy(&control, "flaky", "{}");
    run(&["wait", "heron"]).ok();
    control.apply(&pipeline_with(
        "autoPromote: {soak: 70s}, autoRollback: true",
        "",
    ));
    let said = |reason: &str| {
        let events = control.select("Event", "").into_iter();
        events
            .filter(|event| event["reason"] == reason)
            .any(|event| text(&event["message"]).contains("requests failed"))
    };
    becomes(|| said("SoakFailing"), true);
    assert_eq!(control.names(&["Promotion"]), [""; 0]);

    run(&["promote", "heron", "--to=staging", "--yes"]).ok();
    becomes(|| said("RolledBack"), true);
    assert_eq!(
        control.ready(&staged)["spec"]["inheritedApplication"]["env"][0]["value"],
        "one"
    );
}

//! Metrics, alerts and stored logs, with stand-ins for the stores. `tests/node` has the real ones.

use crate::prelude::*;

fn with_cart(lab: &Lab) -> Stores {
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    Stores::of(&lab.control)
}

#[test]
fn a_store_that_is_down_or_answers_in_part_never_reads_as_nothing() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    lab.pavane(&["metrics", "cart"])
        .fails(&["DataPlane default has no spec.prometheus"]);
    let stores = with_cart(&lab);
    assert_has(
        lab.pavane(&["metrics", "cart"]).ok(),
        &[
            "requests   120",
            "40 ms",
            "restarts   -",
            "no data",
            "Revision 1",
        ],
    );
    assert_has(lab.pavane(&["top"]).ok(), &["cart        120"]);
    assert_eq!(
        lab.pavane(&["logs", "cart", "--since=1d"]).ok(),
        "[gone-1/main] <b>stored</b>\n"
    );

    let in_part = yaml(
        "{status: success, data: {resultType: vector, result: []}, warnings: [a store is away], \
          timed_out: false, _shards: {total: 2, successful: 1}, hits: {hits: []}}",
    );
    for (answer, cause) in [
        ((502, Value::Null), "it answered 502"),
        ((200, in_part), "only in part"),
    ] {
        stores.answer(Some(answer));
        for command in [
            &["metrics", "cart"][..],
            &["top"],
            &["logs", "cart", "--grep=x"],
        ] {
            lab.pavane(command).fails(&[cause]);
        }
        let path = format!(
            "/orgs/{}/projects/default/environments/development/logs",
            lab.org
        );
        assert_eq!(lab.console().call("GET", &path, Value::Null)["status"], 503);
    }
    stores.answer(Some((
        200,
        yaml("{timed_out: false, _shards: {total: 1, successful: 1}, hits: {hits: []}}"),
    )));
    lab.pavane(&["logs", "cart", "--grep=x"])
        .fails(&["has the field kubernetes.namespace_name.keyword"]);

    let asked = stores.asked.lock().len();
    lab.pavane(&["metrics", "cart", "--since=31d"])
        .fails(&["since: the limit is 30d"]);
    lab.pavane(&["logs", "cart", "--since=91d"])
        .fails(&["since: the limit is 90d"]);
    lab.pavane(&["logs", "cart", "--grep", &"x".repeat(201)])
        .fails(&["grep: the limit is 200 bytes"]);
    let about_volumes = |(_, query): &(String, String)| query.contains("kubelet_volume");
    assert!(stores.asked.lock()[asked..].iter().all(about_volumes));
}

#[test]
fn only_a_projects_own_people_read_it_and_the_server_adds_the_filter_and_the_credential() {
    let lab = Lab::shared();
    let stores = with_cart(&lab);
    let account = |name: &str| {
        lab.control
            .apply(&object("v1", "ServiceAccount", name, "{}"));
        (
            format!("system:serviceaccount:{}:{name}", lab.org),
            lab.console().with_token(&lab.control.token(name, &[])),
        )
    };
    let [(member, own), (stranger, other)] = ["member", "stranger"].map(account);
    let project = |name: &str, user: &str| {
        ours(
            "Project",
            name,
            json!({ "deploymentPipelineRef": "default", "access": [{ "role": "viewer", "users": [user] }] }),
        )
    };
    lab.apply([
        project("default", &member),
        project("other", &stranger),
        object(
            "v1",
            "Secret",
            "reader",
            "{type: kubernetes.io/basic-auth, stringData: {username: u, password: p}}",
        ),
    ]);
    lab.control.patch(
        "DataPlane/default",
        yaml("spec: {logs: {opensearch: {secretRef: reader}}}"),
    );
    for name in ["Project/default", "Project/other", "DataPlane/default"] {
        lab.control.ready(name);
    }
    let at = |below: &str| format!("/orgs/{}/projects/default/{below}", lab.org);
    for path in [
        "environments/development/top",
        "components/cart/environments/development/metrics",
        "environments/development/logs?grep=%22%7D",
    ] {
        becomes(
            || {
                [&own, &other]
                    .map(|console| console.call("GET", &at(path), Value::Null)["status"].take())
            },
            [200, 404],
        );
        let asked = std::mem::take(&mut *stores.asked.lock());
        let (credential, _) = asked
            .iter()
            .find(|(_, query)| query.contains(&lab.home))
            .unwrap();
        assert_eq!(credential == "Basic dTpw", path.contains("logs"));
    }
    lab.pavane_as(&stranger, &["metrics", "cart"])
        .fails(&["role"]);

    let file = lab.platform.folder.path.join(format!("{}.login", lab.org));
    let token = lab.platform.folder.path.join(format!("{}.token", lab.org));
    std::fs::write(&token, &own.token).unwrap();
    Ran::of(
        pavane(&["login", &own.url, "--token-file"])
            .arg(&token)
            .arg("--write")
            .arg(&file),
    )
    .ok();
    let logged_in = |arguments: &[&str]| {
        Ran::of(
            pavane(&["-n", &lab.org])
                .args(arguments)
                .env("KUBECONFIG", &file),
        )
    };
    assert_has(
        logged_in(&["logs", "cart", "--grep=STORED"]).ok(),
        &["<b>stored</b>"],
    );
    assert_has(logged_in(&["metrics", "cart"]).ok(), &["requests   120"]);
    assert_has(
        logged_in(&["audit", "--component=cart"]).ok(),
        &["Create", "Component cart"],
    );
}

#[test]
fn productions_own_alerts_arrive_once_and_end_and_a_prometheus_that_is_away_is_told_of() {
    let lab = Lab::alone();
    let receiver = Receiver::start();
    lab.platform
        .services
        .start(
            "project-controller",
            &["--notification-hosts", &receiver.host],
        )
        .unwrap();
    receiver.subscribe(&lab.control);
    lab.control.patch(
        "Environment/development",
        yaml("spec: {isProduction: true}"),
    );
    lab.control.patch(
        "Environment/production",
        yaml("spec: {isProduction: false}"),
    );
    let stores = Stores::of(&lab.control);
    let look_at_volumes = |share: Option<f64>| {
        *stores.volume.lock() = share;
        lab.control.patch(
            "Project/default",
            json!({ "metadata": { "labels": { "share": share.map(|share| share.to_string()) } } }),
        );
    };

    look_at_volumes(Some(0.95));
    lab.apply(service_with(
        "cart",
        "fail-crash",
        "alerts: {errors: {errorRate: 2, over: 10s}}",
    ));
    becomes(|| receiver.heard("\"Alert\"").len(), 3);
    assert_has(
        lab.pavane(&["alerts"]).ok(),
        &[
            "crashLoop",
            "keeps crashing",
            "3 of 120 requests failed",
            "95% full",
        ],
    );

    stores.answer(Some((502, Value::Null)));
    for service in ["project-controller", "delivery-controller"] {
        let flags = ["--notification-hosts", &receiver.host];
        lab.platform
            .services
            .start(
                service,
                if service == "project-controller" {
                    &flags
                } else {
                    &[]
                },
            )
            .unwrap();
    }
    becomes(|| receiver.heard("can't be checked").len(), 1);
    assert_eq!(receiver.heard("AlertEnded"), [""; 0]);

    stores.answer(None);
    look_at_volumes(None);
    lab.apply(service_with(
        "cart",
        "cart:2",
        "alerts: {errors: {errorRate: 50, over: 10s}}",
    ));
    becomes(|| receiver.heard("AlertEnded").len(), 4);
    assert_eq!(
        ["keeps crashing", "requests failed", "% full"].map(|part| receiver.heard(part).len()),
        [1; 3],
        "{:?}",
        receiver.heard("")
    );
}

#[test]
fn what_can_never_work_is_refused_by_its_field() {
    let lab = Lab::shared();
    for (application, cause) in [
        (
            "rollout: {canary: {steps: [{analysis: {}}]}}",
            "steps[0].analysis: the new version has no requests",
        ),
        (
            "rollout: {blueGreen: {analysis: {}}}",
            "blueGreen.analysis: the new version has no requests",
        ),
        (
            "alerts: {a: {query: 'rate(x[30d]) > 0'}}",
            "alerts.a.query: the limit of a range is 7d",
        ),
    ] {
        let [_, _, service] = service_with("cart", "cart:1", application);
        assert_has(lab.control.try_apply(&service).unwrap_err(), &[cause]);
    }
    let plane = with(
        lab.control.get("DataPlane/default"),
        "spec: {prometheus: {url: 'https://p.example.com', onPlane: true}}",
    );
    assert_has(
        lab.control.try_apply(&plane).unwrap_err(),
        &["spec.prometheus.url: with onPlane"],
    );
}

//! Protected routes while things change and fail, on a node of their own.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use crate::prelude::*;

const JWT: &str = "{type: oauth2, policySpec: {}}";
const KEY: &str =
    "{type: api-key, policySpec: {apiKeyAuth: {keySource: {header: X-Key}, secretRefs: [keys]}}}";

/// Requests with no credential. One may pass only if `phase` is 0 as it starts, or is 2 as it ends.
fn intruders(up: &Up, name: &str, phase: &Arc<AtomicUsize>) -> Load {
    let client = up.gateway.client(
        &format!("https://dev.openchoreoapis.localhost/default/{name}/v1"),
        None,
    );
    let phase = phase.clone();
    Load::start(move || {
        let before = phase.load(SeqCst);
        let passed = client()? == 200;
        if passed && before > 0 && phase.load(SeqCst) < 2 {
            Err("it got through".into())
        } else {
            Ok(())
        }
    })
}

/// `pavane up` starts each again.
fn kill_controllers(up: &Up) {
    for name in [
        "component",
        "release",
        "deployment",
        "endpoint",
        "environment",
    ] {
        up.kill(&format!("{name}-controller"));
    }
}

fn change_under_traffic(up: &Up, issuer: &Issuer) {
    let keyed = yaml(
        "restPolicy: {defaults: {authentication: {type: apikey, apikey: {header: X-Key, secretRefs: [keys]}}}}",
    );
    up.apply([
        issuer.class("jwt"),
        ours("APIClass", "keyed", keyed),
        secret("keys", json!({ "app": "opens" })),
    ]);
    let set = |suffix: &str, class: &str, policies: &[&str]| {
        up.apply(
            of_class(&format!("bound{suffix}"), class)
                .into_iter()
                .chain(with_policies(&format!("tracked{suffix}"), policies)),
        );
    };
    // A Deployment's generation does not change with its artifact, so its Endpoint is asked.
    let ready = |suffix: &str, policies: &[&str]| {
        let endpoint = format!(
            "Endpoint/{}",
            api_types::names::name(&[&format!("tracked{suffix}"), "api"])
        );
        let first = policies
            .first()
            .map(|policy| yaml(policy)["type"].take())
            .unwrap_or_default();
        up.control.until(&endpoint, |found| {
            found["spec"]["networkVisibilities"]["public"]["policies"][0]["type"] == first
        });
        up.control.ready(&endpoint);
        [
            format!("Service/bound{suffix}"),
            format!("Deployment/tracked{suffix}"),
        ]
        .map(|object| address(&up.control, &object))
    };
    let statuses = |addresses: &[String; 2], flags: &[&str]| {
        addresses
            .each_ref()
            .map(|address| up.gateway.ask(address, flags).status)
    };

    set("", "default", &[]);
    let addresses = ready("", &[]);
    becomes(|| statuses(&addresses, &[]), [200; 2]);
    let phase = Arc::new(AtomicUsize::new(0));
    let always = Arc::new(AtomicUsize::new(1));
    let loads = [
        ("bound", &phase),
        ("tracked", &phase),
        ("bound-new", &always),
        ("tracked-new", &always),
    ];
    let loads = loads.map(|(name, phase)| intruders(up, name, phase));

    set("", "jwt", &[JWT]);
    set("-new", "jwt", &[JWT]);
    kill_controllers(up);
    ready("", &[JWT]);
    phase.store(1, SeqCst);
    let token = issuer.token("{}");
    assert_eq!(statuses(&addresses, &["--oauth2-bearer", &token]), [200; 2]);
    let new = ready("-new", &[JWT]);
    becomes(|| statuses(&new, &["--oauth2-bearer", &token]), [200; 2]);

    set("", "keyed", &[KEY]);
    kill_controllers(up);
    ready("", &[KEY]);
    assert_eq!(
        [
            statuses(&addresses, &["-H", "X-Key: opens"]),
            statuses(&addresses, &["--oauth2-bearer", &token])
        ],
        [[200; 2], [401; 2]]
    );

    phase.store(2, SeqCst);
    set("", "default", &[]);
    kill_controllers(up);
    becomes(|| statuses(&addresses, &[]), [200; 2]);
    becomes(|| up.data.names(&["AuthPolicy", "Middleware"]).len(), 4);
    loads.into_iter().for_each(Load::assert_no_error);
}

fn outages(up: &Up, issuer: &Issuer) {
    let address = address(&up.control, "Service/bound-new");
    let status = |token: &str| up.gateway.ask(&address, &["--oauth2-bearer", token]).status;
    let old = issuer.token("{}");
    issuer.rotate();
    let new = issuer.token("{}");
    assert_eq!([status(&new), status(&old)], [200, 401]);

    issuer.fail();
    assert_eq!([status(&old), status(&new)], [401, 200]);
    up.control.reports(
        "Deployment/tracked-new",
        "KeysUnavailable",
        &["502", "the last keys still count"],
    );

    let system = up.data.within("openchoreo-data-plane");
    system.patch("Deployment/gateway-auth", yaml("spec: {replicas: 0}"));
    becomes(|| status(&new), 500);
    system.patch("Deployment/gateway-auth", yaml("spec: {replicas: 1}"));
    up.control.reports(
        "Service/bound-new",
        "ResourceHealthDegraded",
        &["KeysUnavailable", "every request is refused"],
    );
    becomes(|| status(&new), 503);
    issuer.rotate();
    up.control.ready("Service/bound-new");
    assert_eq!(status(&issuer.token("{}")), 200);
}

/// The test is the balancer, at the node's own address, and adds its made-up client's address to `X-Forwarded-For`.
fn behind_a_balancer(up: &Up) {
    let gateway = json!({ "trustedProxies": ["192.0.2.1"] });
    up.control.patch(
        "DataPlane/default",
        json!({ "spec": { "gateway": gateway } }),
    );
    let class = "restPolicy: {defaults: {security: {allowedIPs: [10.0.0.0/8]}}}";
    up.apply([ours("APIClass", "office", yaml(class))]);
    up.apply(of_class("office", "office"));
    let address = address(&up.control, "Service/office");
    let ask = |hops: &str| {
        let forged = [
            "-H",
            "X-Forwarded-Uri: /forged",
            "-H",
            "X-Forwarded-Method: PUT",
        ];
        let hops = format!("X-Forwarded-For: {hops}");
        up.gateway.ask(
            &format!("{address}/headers"),
            &[&forged[..], &["-H", &hops]].concat(),
        )
    };
    becomes(|| ask("10.0.0.1").status, 200);
    assert_eq!(
        ["11.0.0.1", "10.0.0.1, 11.0.0.1"].map(|hops| ask(hops).status),
        [403; 2]
    );
    let seen = ask("10.0.0.1").text;
    assert!(
        seen.contains("10.0.0.1") && !seen.contains("/forged") && !seen.contains("PUT"),
        "{seen}"
    );
}

fn one_limit_for_three_replicas(up: &Up) {
    let system = up.data.within("openchoreo-data-plane");
    system.patch("Deployment/gateway-auth", yaml("spec: {replicas: 3}"));
    system.until("Deployment/gateway-auth", |found| {
        found["status"]["readyReplicas"] == 3
    });
    let class = "restPolicy: {defaults: {rateLimit: {requests: 11, window: 1h}}}";
    up.apply([ours("APIClass", "limited", yaml(class))]);
    up.apply(of_class("limited", "limited"));
    let address = address(&up.control, "Service/limited");
    let client = up.gateway.client(&address, None);
    // At once, so that Traefik opens connections to each replica.
    let statuses: Vec<u16> = std::thread::scope(|scope| {
        let all = Vec::from_iter((0..100).map(|_| scope.spawn(|| client().unwrap())));
        all.into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    assert_eq!(
        statuses.iter().filter(|status| **status == 429).count(),
        89,
        "{statuses:?}"
    );
}

#[test]
fn no_request_without_a_credential_passes_while_rules_change_and_programs_fail() {
    if !can_run() {
        return;
    }
    let issuer = Issuer::start();
    let up = Up::start(&[
        "--empty",
        "--separate",
        &format!("--forward={}", issuer.port),
    ]);
    up.load_fixture();
    trust(&up, &issuer);
    change_under_traffic(&up, &issuer);
    outages(&up, &issuer);
    behind_a_balancer(&up);
    one_limit_for_three_replicas(&up);
    assert_has(up.pavane(&["check"]).ok(), &["Traefik, with gateway-auth"]);
}

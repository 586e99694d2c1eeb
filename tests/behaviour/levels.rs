//! Only what names a level is published.

use crate::prelude::*;

/// The Gateway of each route in `development`.
fn gateways(lab: &Lab) -> Vec<Value> {
    lab.data
        .select("HTTPRoute", "")
        .iter()
        .map(|route| route["spec"]["parentRefs"][0]["name"].clone())
        .collect()
}

fn api(image: &str, levels: &str, application: &str) -> [Value; 3] {
    let [component, workload, service] = service_with("cart", image, application);
    [
        component,
        with(
            service,
            &format!("spec: {{apis: {{api: {{type: REST, rest: {{{levels}}}}}}}}}"),
        ),
        workload,
    ]
}

#[test]
fn an_api_that_names_no_level_is_for_its_project() {
    let lab = Lab::shared();
    lab.apply(api("cart:1", "", ""));
    let endpoint = lab.control.ready("ServiceBinding/cart")["status"]["endpoints"][0].take();
    assert_eq!(
        (
            gateways(&lab),
            endpoint["project"].is_object(),
            &endpoint["public"]
        ),
        (vec![], true, &Value::Null)
    );
}

#[test]
fn an_endpoint_that_names_no_level_is_for_its_project() {
    let lab = Lab::shared();
    let mut all = tracked("cart", "cart:1");
    all[2]["spec"]["configuration"]["endpointTemplates"][0]["spec"]["networkVisibilities"] =
        Value::Null;
    lab.apply(all.map(render::tidy));
    lab.control.ready("Deployment/cart");
    assert_eq!(
        (gateways(&lab).len(), lab.control.names(&["Endpoint"]).len()),
        (0, 1)
    );
}

#[test]
fn a_tracks_built_endpoints_have_the_levels_that_the_track_names() {
    let lab = Lab::shared();
    let [component, track, ..] = tracked("cart", "");
    lab.apply([
        component,
        with(track, "spec: {autoDeploy: true}"),
        workload("cart", "cart:1"),
    ]);
    let deploy = |name: &str| {
        let marks = format!("metadata: {{labels: {{{}: main}}}}", labels::TRACK);
        lab.apply([with(build(name, "cart", "job", "app"), &marks)]);
        becomes(
            || lab.control.one("Deployment", "")["spec"]["deploymentArtifactRef"].take(),
            name,
        );
        lab.control.ready(&format!(
            "Deployment/{}",
            text(&lab.control.one("Deployment", "")["metadata"]["name"])
        ));
    };
    deploy("first");
    assert_eq!(
        (gateways(&lab).len(), lab.control.names(&["Endpoint"]).len()),
        (0, 1)
    );
    lab.control.patch(
        "DeploymentTrack/cart",
        yaml("spec: {networkVisibilities: {http: {organization: {enable: true}}}}"),
    );
    deploy("second");
    becomes(|| gateways(&lab), ["gateway-internal"]);
}

#[test]
fn a_web_application_gets_the_level_that_was_asked_for() {
    let lab = Lab::shared();
    let init = [
        "init",
        "site",
        "--type=web",
        "--image=site:1",
        "-ojson",
        "--expose",
    ];
    for (level, expected) in [
        ("project", None),
        ("organization", Some("gateway-internal")),
        ("public", Some("gateway-external")),
    ] {
        let manifests = lab.pavane(&[&init[..], &[level]].concat()).json();
        lab.pavane(&["apply", "-f", &lab.file(&manifests)]).ok();
        assert_eq!(gateways(&lab), Vec::from_iter(expected));
    }
}

#[test]
fn the_consoles_web_application_gets_the_level_that_was_asked_for() {
    let lab = Lab::shared();
    let asked = yaml("{name: site, type: web, image: 'site:1', expose: project}");
    lab.console().data(
        "POST",
        &format!("/orgs/{}/projects/default/init", lab.org),
        asked,
    );
    lab.control.ready("Component/site");
    assert_eq!(gateways(&lab), [""; 0]);
}

#[test]
fn a_level_that_is_dropped_closes_during_a_failed_hook_and_a_canary() {
    for (image, application, reason) in [
        (
            "fail-crash",
            "hooks: {preDeploy: {command: [migrate]}}",
            "HookFailed",
        ),
        (
            "cart:2",
            "rollout: {canary: {steps: [{weight: 10}, {pause: manual}]}}",
            "AwaitingAdvance",
        ),
    ] {
        let lab = Lab::shared();
        lab.apply(api("cart:1", "exposeLevels: [Public]", ""));
        lab.control.ready("Component/cart");
        lab.apply(
            api(image, "exposeLevels: [Public]", application)
                .into_iter()
                .skip(1),
        );
        lab.control.reports("Component/cart", reason, &[]);
        assert_eq!(gateways(&lab), ["gateway-external"]);
        lab.apply(api(image, "exposeLevels: [Project]", application));
        becomes(|| gateways(&lab), [""; 0]);
    }
}

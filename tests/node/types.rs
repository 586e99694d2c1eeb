//! ComponentTypes and Traits, with real pods and real requests.

use pavane::manifests;

use crate::prelude::*;

/// These types ask for CPU, of which the other tests' pods leave none on the shared node.
fn own_node() -> Option<Up> {
    can_run()
        .then(|| Up::start(&["--empty"]))
        .inspect(Up::load_fixture)
}

/// Has a type's main container say its edition in each answer.
fn of_edition(mut of_type: Value, edition: &str) -> Value {
    let main = &mut of_type["spec"]["resources"][0]["template"]["spec"]["template"]["spec"]["containers"]
        [0];
    main["env"] = format!(
        r#"${{[{{"name": "VERSION", "value": "{edition}"}}] + dependencies.toContainerEnvs()}}"#
    )
    .into();
    of_type
}

/// Runs a component with a sidecar, and promotes it and rolls it back across an edit of its type.
fn promote_and_roll_back(up: &Up, organization: &str, of_type: &Value, sidecar: &str) -> Plane {
    let control = up.add_plain_organization(organization);
    let run = |arguments: &[&str]| up.pavane(&[&["-n", organization], arguments].concat()).ok();
    let name = format!(
        "{}/{}",
        text(&of_type["spec"]["workloadType"]),
        text(&of_type["metadata"]["name"])
    );
    let of_trait = pavane::defaults::of(organization)
        .into_iter()
        .find(|found| found["kind"] == "Trait")
        .unwrap();
    control.apply_all([
        with(
            of_trait,
            &format!("{{kind: {sidecar}, metadata: {{namespace: null}}}}"),
        ),
        of_edition(of_type.clone(), "one"),
    ]);
    let beside = json!({ "image": BUSYBOX, "command": ["sh", "-c", "echo beside > /tmp/index.html; trap exit TERM; httpd -p 9090 -h /tmp; sleep 9999 & wait"] });
    let spec = json!({
        "componentType": { "kind": of_type["kind"], "name": name },
        "traits": [{ "kind": sidecar, "name": "sidecar", "instanceName": "beside", "parameters": beside }],
        "application": { "env": [{ "key": "PEER", "value": "http://localhost:9090/" }] },
    });
    eventually(|| {
        of_a_type("wren", FIXTURE, &spec.to_string())
            .iter()
            .try_for_each(|manifest| control.try_apply(manifest).map(drop))
    });
    let answers = |binding: &str, edition: &str| {
        let address = address(&control, &format!("ComponentBinding/{binding}"));
        becomes(
            || up.gateway.curl(&format!("{address}/x")),
            format!("{edition} at /x"),
        );
        becomes(|| up.gateway.curl(&format!("{address}/call")), "beside\n");
    };
    answers("wren", "one");
    run(&["promote", "wren", "--to=staging"]);
    control.apply_all([of_edition(of_type.clone(), "two")]);
    answers("wren", "two");
    answers("wren-staging", "one");
    run(&["promote", "wren", "--to=staging"]);
    answers("wren-staging", "two");
    run(&["rollback", "wren", "--env=staging"]);
    answers("wren-staging", "one");
    run(&["undeploy", "wren", "--env=staging", "--yes"]);
    control
}

#[test]
fn openchoreos_service_type_answers_and_is_promoted_and_rolled_back_across_an_edit() {
    let Some(file) = outside("openchoreo-1.2/defaults/component-types/service.yaml") else {
        return;
    };
    let Some(up) = &own_node() else { return };
    let mut of_type = manifests::read_file(&file).unwrap().remove(0).value;
    of_type["spec"]["allowedTraits"] = yaml("[{kind: ClusterTrait, name: sidecar}]");
    let control = promote_and_roll_back(up, "hedge", &of_type, "ClusterTrait");
    let asked = up.gateway.ask(
        &address(&control, "ComponentBinding/wren"),
        &["--header", "Origin: https://page.test"],
    );
    assert_has(
        asked.text.to_lowercase(),
        &["access-control-allow-origin: *"],
    );
}

#[test]
fn the_stateful_type_answers_and_keeps_its_disk_across_edits_promotions_and_rollbacks() {
    let Some(up) = &own_node() else { return };
    let mut of_type = pavane::defaults::of("thicket")
        .into_iter()
        .find(|found| found["metadata"]["name"] == "stateful-service")
        .unwrap();
    of_type["metadata"]["name"] = "kept".into();
    let control = promote_and_roll_back(up, "thicket", &of_type, "Trait");
    let run = |arguments: &[&str]| up.pavane(&[&["-n", "thicket"], arguments].concat()).ok();

    let script = "echo run >> /data/index.html; trap exit TERM; httpd -p 8080 -h /data; echo serving; sleep 9999 & wait";
    let [component, mut workload] = of_a_type(
        "log",
        BUSYBOX,
        "{componentType: {name: statefulset/stateful-service}, application: {hooks: {preDeploy: {command: ['true']}}}}",
    );
    workload["spec"]["containers"]["main"]["command"] = json!(["sh", "-c", script]);
    control.apply_all([component, workload]);
    let address = address(&control, "ComponentBinding/log");
    run(&["restart", "log", "--env=development"]);
    becomes(|| up.gateway.curl(&address), "run\nrun\n");
    assert_eq!(
        run(&["exec", "log", "--", "cat", "/data/index.html"]),
        "run\nrun\n"
    );
    assert_has(run(&["run", "log", "--", "echo", "apart"]), &["apart"]);
    assert_has(run(&["logs", "log"]), &["serving"]);
}

#[test]
fn a_typed_canary_gets_its_share_with_its_own_variables_and_loses_no_request() {
    let Some(up) = shared() else { return };
    let control = up.add_plain_organization("copse");
    let deploy = |version: &str| {
        let rollout = "rollout: {canary: {steps: [{weight: 50}, {pause: manual}]}}";
        control.apply_all(of_a_type(
            "wren",
            FIXTURE,
            &format!("application: {{env: [{{key: VERSION, value: {version}}}], {rollout}}}"),
        ));
    };
    control.apply(&component_type("first"));
    deploy("one");
    let address = address(&control, "ComponentBinding/wren");
    let (load, ask) = (up.gateway.load(&address), up.gateway.reader(&address, None));
    let versions = || {
        std::collections::BTreeSet::from_iter((0..40).map(|_| ask().unwrap().1))
            .into_iter()
            .collect::<Vec<_>>()
    };
    deploy("two");
    control.reports("ComponentBinding/wren", "AwaitingAdvance", &[]);
    becomes(versions, ["one at /", "two at /"]);
    up.pavane(&["-n", "copse", "rollout", "advance", "wren"])
        .ok();
    control.ready("ComponentBinding/wren");
    load.assert_no_error();
    assert_eq!(versions(), ["two at /"]);
}

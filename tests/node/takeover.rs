use rustix::process::Signal;

use crate::prelude::*;

/// No OpenChoreo runs here. The test writes a Release as that one does, while component-controller is held.
#[test]
fn a_former_host_answers_every_request_through_a_takeover_and_ours_beside_it() {
    if !can_run() {
        return;
    }
    let up = Up::start(&["--empty", "--separate"]);
    up.load_fixture();
    let mut manifests = public_service("shop", FIXTURE, "");
    manifests[1]["spec"]["containers"]["main"]["env"] =
        yaml("[{key: A, value: a}, {key: B, value: b}]");
    up.apply(manifests);
    let ours = address(&up.control, "ServiceBinding/shop");
    let former = ours.replace("dev.openchoreoapis", "development.choreoapis");
    let controller = || {
        std::fs::read_to_string(up.root.join("pids/component-controller"))
            .unwrap()
            .trim()
            .parse()
            .unwrap()
    };
    signal(controller(), Signal::STOP);
    let mut resources = up.control.get("Release/shop")["spec"]["resources"].take();
    for object in resources
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .map(|entry| &mut entry["object"])
    {
        object["metadata"]["namespace"] = json!(up.data.cluster.namespace);
        if let Some(hosts) = object.pointer_mut("/spec/hostnames") {
            *hosts = json!(["development.choreoapis.localhost"]);
        }
        if let Some(all) = object
            .pointer_mut("/spec/template/spec/containers/0/env")
            .and_then(Value::as_array_mut)
        {
            all.reverse();
        }
    }
    up.control.patch(
        "Release/shop",
        json!({ "spec": { "resources": resources } }),
    );
    up.control.ready("Release/shop");
    let [ask_former, ask_ours] = [&former, &ours].map(|address| up.gateway.client(address, None));
    becomes(|| [ask_former(), ask_ours()], [Ok(200), Ok(404)]);
    let pod = || up.data.one("Pod", "component-name=shop")["metadata"]["uid"].take();
    let before = pod();

    let former_load = up.gateway.steady(&former);
    former_load.go_on_for(50);
    up.kill("component-controller");
    let our_load = up.gateway.load(&ours);
    for service in &["component-controller", "release-controller"] {
        up.kill(service);
    }
    up.control.until("ServiceBinding/shop", |binding| {
        binding["status"]["formerHosts"].is_array()
    });
    former_load.go_on_for(200);
    former_load.assert_no_error();

    assert_has(
        up.pavane(&["migrate", "--finish"]).ok(),
        &["development.choreoapis.localhost"],
    );
    becomes(&ask_former, Ok(404));
    our_load.assert_no_error();
    assert_eq!(pod(), before);
}

//! Nothing is lost, or kept quiet, between a controller and the control plane.

use crate::prelude::*;

/// Starts component-controller anew, with a proxy between it and the control plane.
fn behind(proxy: &Proxy, lab: &Lab, flags: &[&str]) -> Replica {
    let own = lab
        .platform
        .folder
        .path
        .join("services/component-controller.kubeconfig");
    let file = lab.platform.folder.path.join("proxied.kubeconfig");
    std::fs::write(
        &file,
        std::fs::read_to_string(own)
            .unwrap()
            .replace(&lab.control.cluster.server(), &proxy.server),
    )
    .unwrap();
    lab.restart(
        "component-controller",
        &[
            &[format!("--kubeconfig={}", file.display()).as_str()],
            flags,
        ]
        .concat(),
    )
}

#[test]
fn an_edit_that_rides_on_the_answer_to_a_status_write_reaches_the_plane() {
    let lab = Lab::alone();
    let status = SlowStatus::start(&lab, "servicebindings");
    let components_status = SlowStatus::start(&lab, "components");
    let proxy = Proxy::before(&lab, 0);
    let _controller = behind(&proxy, &lab, &[]);
    let running = |image: &str| json!({ "containers": { "main": { "image": image } } });
    let spec = json!({ "owner": owner("cart"), "environment": "development", "workloadSpec": running("cart:1") });
    lab.apply([
        component("cart", "Service"),
        ours("ServiceBinding", "cart", spec),
    ]);
    let edit = |spec: Value| {
        lab.control
            .patch("ServiceBinding/cart", json!({ "spec": spec }))
    };
    lab.control.ready("ServiceBinding/cart");
    lab.control.ready("Component/cart");
    // A change of the Component's status would wake the Binding by the way.
    components_status.set(Pace::Held);
    status.set(Pace::Held);
    // This changes the status and not the Release, so that nothing else wakes the Binding.
    edit(json!({ "revisionHistoryLimit": 3 }));
    becomes(|| status.waiting(), 1);
    // From here the controller can hear of an edit only in the answer to that write.
    proxy.set(Link::Deaf);
    edit(json!({ "workloadSpec": running("cart:2") }));
    status.set(Pace::Prompt);
    becomes(
        || {
            lab.data.one("Deployment", "")["spec"]["template"]["spec"]["containers"][0]["image"]
                .clone()
        },
        "cart:2",
    );
}

#[test]
fn a_write_that_keeps_being_refused_as_a_conflict_is_reported() {
    let lab = Lab::alone();
    // The controller does not see this Binding, so its own can never be created.
    let spec = json!({ "owner": owner("other"), "environment": "development", "workloadSpec": {} });
    lab.apply([ours("ServiceBinding", "cart", spec)]);
    let _controller = lab.restart("component-controller", &["--selector=seen"]);
    lab.apply(
        service("cart", "cart:1")
            .map(|manifest| with(manifest, "metadata: {labels: {seen: 'yes'}}")),
    );
    lab.control.reports(
        "Service/cart",
        "RequestFailed",
        &["can't create ServiceBinding cart", "already exists"],
    );
}

#[test]
fn a_new_leader_catches_up_however_long_that_takes() {
    let lab = Lab::alone();
    // It lists a dozen kinds, each through 300 ms of delay, and a third of its Lease is 2 s.
    let proxy = Proxy::before(&lab, 0);
    proxy.set(Link::Slow);
    let _controller = behind(&proxy, &lab, &["--lease-duration=6s"]);
    lab.apply([component("cart", "Service")]);
    lab.control
        .reports("Component/cart", "NothingDeployed", &[]);
}

#[test]
fn a_status_that_names_another_organizations_plane_is_not_believed() {
    let lab = Lab::shared();
    let other = Lab::shared();
    let forged = |build: bool| json!({ "plane": { "namespace": other.org, "name": "default", "build": build } });
    lab.control.remove("BuildPlane/default");
    lab.apply([
        component("cart", "Service"),
        build("b", "cart", "argo", "hold-build"),
    ]);
    lab.control.reports("Build/b", "BuildPlaneNotFound", &[]);
    lab.control.set_status("Build/b", forged(true));
    lab.control.annotate("Build/b", labels::RECONCILE_AT, "now");
    let (cluster, _) = lab
        .data
        .cluster
        .as_plane(&lab.org, "default-plane-credential")
        .unwrap();
    lab.apply([pavane::defaults::plane(&lab.org, "default", true, &cluster)]);
    let running = lab.control.reports("Build/b", "BuildInProgress", &[]);
    assert_eq!(running["status"]["plane"]["namespace"], lab.org);

    // Were it believed, what it lists there would be deleted as left behind.
    let victim = other.data.apply(&config("victim", "1"));
    let record = json!({ "id": "v", "version": "v1", "kind": "ConfigMap", "namespace": other.home, "name": "victim", "uid": victim["metadata"]["uid"] });
    lab.apply([release("r", &[])]);
    lab.control.ready("Release/r");
    lab.control.set_status(
        "Release/r",
        json!({ "otherPlanes": [{ "plane": forged(false)["plane"], "resources": [record] }] }),
    );
    lab.control.until("Release/r", |found| {
        found["status"]["otherPlanes"].is_null()
    });
    assert_eq!(other.data.get("ConfigMap/victim"), victim);
}

#[test]
fn old_builds_go_with_their_runs_unless_a_revision_or_an_artifact_needs_them() {
    let lab = Lab::alone();
    let [component, _, service] = service("cart", "");
    let mut artifact = tracked("cart", "")[2].clone();
    artifact["spec"]["targetArtifact"] = yaml("fromBuildRef: {name: b2}");
    lab.apply([component, service, artifact]);
    let _controller = lab.restart("build-controller", &["--keep-builds=2"]);
    for (number, repository) in (1..).zip([
        "app",
        "fail-build",
        "fail-build",
        "fail-build",
        "app",
        "fail-build",
    ]) {
        lab.apply([build(&format!("b{number}"), "cart", "job", repository)]);
        lab.control.reports(
            &format!("Build/b{number}"),
            if repository == "app" {
                "BuildCompleted"
            } else {
                "BuildFailed"
            },
            &[],
        );
        lab.control.ready("Service/cart");
    }
    becomes(
        || lab.control.names(&["Build"]),
        ["Build/b1", "Build/b2", "Build/b5", "Build/b6"],
    );
    becomes(
        || {
            lab.data
                .within(&names::build_namespace(&lab.org))
                .names(&["Job"])
                .len()
        },
        4,
    );
}

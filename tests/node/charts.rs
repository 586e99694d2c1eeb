use pavane::dev::NAMES;

use crate::prelude::*;

const NAMESPACE: &str = "platform";
/// Not `default`, which the sandbox's own controllers keep on this node.
const ORGANIZATION: &str = "team";

#[test]
#[ignore = "slow, with Helm: just partners"]
fn each_service_runs_as_its_own_release_or_in_one_pod_and_no_upgrade_or_lost_pod_costs_a_request() {
    if !can_run() {
        return;
    }
    let up = Up::start(&["--empty"]);
    let images = up.scratch.path.join("images");
    Ran::of(pavane(&["image", "build", "--together", "--output"]).arg(&images)).ok();
    up.load(&images.join("services.tar")).ok();
    std::fs::remove_dir_all(images).unwrap();
    up.load_fixture();

    // The node's own cluster is the control plane here, and its own data plane.
    let kubeconfig = up.root.join("data.kubeconfig");
    let helm = |arguments: &str| helm(&kubeconfig, NAMESPACE, arguments).ok();
    let system = up.data.within(NAMESPACE);
    system.apply(&object(
        "v1",
        "Namespace",
        NAMESPACE,
        "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}",
    ));
    helm("install crds ./crds");
    for name in NAMES {
        helm(&format!("install {name} ./{name}"));
    }
    let await_rolled_out = |name: &str| {
        system.until(&format!("Deployment.apps/{name}"), |found| {
            let counts = ["replicas", "updatedReplicas", "readyReplicas"]
                .map(|count| &found["status"][count]);
            found["status"]["observedGeneration"] == found["metadata"]["generation"]
                && counts == [2; 3]
        })
    };
    for name in NAMES {
        await_rolled_out(name);
    }

    let control = Plane::connect(&kubeconfig, ORGANIZATION);
    for manifest in &pavane::defaults::of(ORGANIZATION) {
        eventually(|| control.try_apply(manifest));
    }
    let run = |arguments: &[&str]| {
        Ran::of(
            pavane(&["-n", ORGANIZATION])
                .args(arguments)
                .env("KUBECONFIG", &kubeconfig),
        )
    };
    let add = [
        "plane",
        "add",
        "default",
        "--from-kubeconfig",
        kubeconfig.to_str().unwrap(),
    ];
    run(&add).fails(&["loopback", "--server"]);
    assert!(!control.has("DataPlane/default"));
    run(&[&add[..], &["--server=https://kubernetes.default.svc"]].concat()).ok();
    control.patch(
        "DataPlane/default",
        json!({ "spec": { "gateway": { "port": up.gateway.port } } }),
    );
    let refusal = control.try_apply(&with(
        workload("bad", "i"),
        "spec: {containers: {main: {env: [{key: ''}]}}}",
    ));
    assert_has(refusal.unwrap_err(), &["is not a variable's name"]);
    for manifest in &public_service("shop", FIXTURE, "") {
        control.apply(manifest);
    }
    let address = address(&control, "ServiceBinding/shop");
    let home = control.within(&api_types::names::project_namespace(
        ORGANIZATION,
        "default",
        "development",
    ));
    let life = || {
        let pod = home.one("Pod", "component-name=shop");
        json!([
            pod["metadata"]["uid"],
            pod["status"]["containerStatuses"][0]["restartCount"]
        ])
    };
    let before = life();

    let load = up.gateway.load(&address);
    helm("upgrade release-controller ./release-controller --set flags.concurrency=3");
    await_rolled_out("release-controller");
    let lost = Vec::from_iter(
        system
            .select("Pod", "")
            .iter()
            .map(|pod| pod["metadata"]["uid"].clone()),
    );
    Ran::of(&mut up.kubectl(&[
        "delete",
        "pod",
        "--all",
        "-n",
        NAMESPACE,
        "--grace-period=0",
        "--force",
    ]))
    .ok();
    let has_replaced = |pod: &&Value| {
        !lost.contains(&pod["metadata"]["uid"]) && condition(pod, "Ready")["status"] == "True"
    };
    becomes(
        || system.select("Pod", "").iter().filter(has_replaced).count(),
        2 * NAMES.len(),
    );
    // What replaced them works.
    for manifest in public_service("later", FIXTURE, "") {
        eventually(|| control.try_apply(&manifest));
    }
    up.gateway
        .curl(&crate::prelude::address(&control, "ServiceBinding/later"));

    // The umbrella takes the controllers into one pod, and gives each its own again.
    let controllers = tests::controllers();
    let others = NAMES
        .iter()
        .filter(|name| !controllers.contains(name))
        .chain(&["crds"]);
    let only_controllers =
        Vec::from_iter(others.map(|name| format!("{name}.enabled=false"))).join(",");
    for name in &controllers {
        helm(&format!("uninstall {name}"));
    }
    for (is_one_pod, component) in [(true, "together"), (false, "apart"), (true, "again")] {
        let replicas =
            String::from_iter(controllers.iter().map(|name| format!(",{name}.replicas=1")));
        helm(&format!(
            "upgrade --install all ./pavane --set {only_controllers}{replicas},global.onePod.enabled={is_one_pod}"
        ));
        // It is applied while the work changes hands.
        control.apply_all(public_service(component, FIXTURE, ""));
        let pods = || {
            system
                .select("Pod", "")
                .iter()
                .filter(|pod| text(&pod["metadata"]["name"]).contains("controller"))
                .count()
        };
        let writer =
            || system.get("Lease/release-controller-1-of-1")["spec"]["holderIdentity"].take();
        becomes(
            || (pods(), text(&writer()).starts_with("controllers-")),
            (if is_one_pod { 1 } else { controllers.len() }, is_one_pod),
        );
        up.gateway.curl(&crate::prelude::address(
            &control,
            &format!("ServiceBinding/{component}"),
        ));
    }
    load.assert_no_error();
    assert_eq!(life(), before);

    // Its one outside program is in build-controller's image, and its only account is its own.
    let inside = |command: &[&str]| {
        Ran::of(
            up.kubectl(&[
                "exec",
                "-n",
                NAMESPACE,
                "deployment.apps/controllers",
                "-c",
                "build-controller",
                "--",
            ])
            .args(command),
        )
    };
    assert_has(
        inside(&["git", "ls-remote", "http://127.0.0.1:1/r"]).err,
        &["unable to access"],
    );
    let tokens = inside(&["find", "/var/run", "-name", "token"]).ok();
    assert_eq!(
        tokens.trim(),
        "/var/run/secrets/kubernetes.io/serviceaccount/token"
    );
    let review = json!({ "spec": { "token": inside(&["cat", tokens.trim()]).ok() } });
    let reviews = kube::Api::<k8s_openapi::api::authentication::v1::TokenReview>::all(
        system.cluster.client.clone(),
    );
    let reviewed = json!(
        block_on(reviews.create(&Default::default(), &api_types::decode(&review).unwrap()))
            .unwrap()
    );
    assert_eq!(
        reviewed["status"]["user"]["username"],
        format!("system:serviceaccount:{NAMESPACE}:build-controller")
    );
}

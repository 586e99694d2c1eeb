use pavane::dev::NAMES;

use crate::prelude::*;

const NAMESPACE: &str = "platform";
/// Not `default`, which the sandbox's own controllers keep on this node.
const ORGANIZATION: &str = "team";

#[test]
fn each_service_runs_as_its_own_release_and_no_upgrade_or_lost_pod_costs_a_request() {
    if !can_run() {
        return;
    }
    let up = Up::start(&["--empty"]);
    let images = up.scratch.path.join("images");
    Ran::of(pavane(&["image", "build", "--output"]).arg(&images)).ok();
    NAMES.iter().for_each(|name| drop(up.load(&images.join(format!("{name}.tar"))).ok()));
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
    NAMES.iter().for_each(|name| drop(helm(&format!("install {name} ./{name}"))));
    let await_rolled_out = |name: &str| {
        system.until(&format!("Deployment.apps/{name}"), |found| {
            let counts = ["replicas", "updatedReplicas", "readyReplicas"].map(|count| &found["status"][count]);
            found["status"]["observedGeneration"] == found["metadata"]["generation"] && counts == [2; 3]
        })
    };
    NAMES.iter().for_each(|name| drop(await_rolled_out(name)));

    let control = Plane::connect(&kubeconfig, ORGANIZATION);
    pavane::defaults::of(ORGANIZATION).iter().for_each(|manifest| drop(eventually(|| control.try_apply(manifest))));
    let run =
        |arguments: &[&str]| Ran::of(pavane(&["-n", ORGANIZATION]).args(arguments).env("KUBECONFIG", &kubeconfig));
    let add = ["plane", "add", "default", "--from-kubeconfig", kubeconfig.to_str().unwrap()];
    run(&add).fails(&["loopback", "--server"]);
    assert!(!control.has("DataPlane/default"));
    run(&[&add[..], &["--server=https://kubernetes.default.svc"]].concat()).ok();
    control.patch("DataPlane/default", json!({ "spec": { "gateway": { "port": up.gateway.port } } }));
    let refusal = control.try_apply(&with(workload("bad", "i"), "spec: {containers: {main: {env: [{key: ''}]}}}"));
    assert_has(refusal.unwrap_err(), &["admission webhook"]);
    public_service("shop", FIXTURE, "").iter().for_each(|manifest| drop(control.apply(manifest)));
    let address = address(&control, "ServiceBinding/shop");
    let home = control.within(&api_types::names::project_namespace(ORGANIZATION, "default", "development"));
    let life = || {
        let pod = home.one("Pod", "component-name=shop");
        json!([pod["metadata"]["uid"], pod["status"]["containerStatuses"][0]["restartCount"]])
    };
    let before = life();

    let load = up.gateway.load(&address);
    helm("upgrade release-controller ./release-controller --set flags.concurrency=3");
    await_rolled_out("release-controller");
    for name in NAMES {
        let pods = || system.select("Pod", &format!("app.kubernetes.io/name={name}"));
        becomes(|| pods().len(), 2);
        for pod in pods() {
            let pod = text(&pod["metadata"]["name"]);
            Ran::of(&mut up.kubectl(&["delete", "pod", pod, "-n", NAMESPACE, "--grace-period=0", "--force"])).ok();
        }
        becomes(|| pods().iter().filter(|pod| condition(pod, "Ready")["status"] == "True").count(), 2);
    }
    // What replaced them works.
    for manifest in public_service("later", FIXTURE, "") {
        eventually(|| control.try_apply(&manifest));
    }
    up.gateway.curl(&crate::prelude::address(&control, "ServiceBinding/later"));
    load.assert_no_error();
    assert_eq!(life(), before);

    // Its one outside program is in build-controller's image.
    let git =
        ["exec", "-n", NAMESPACE, "deployment.apps/build-controller", "--", "git", "ls-remote", "http://127.0.0.1:1/r"];
    assert_has(Ran::of(&mut up.kubectl(&git)).err, &["unable to access"]);
}

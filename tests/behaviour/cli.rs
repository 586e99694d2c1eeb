use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::prelude::*;

#[test]
fn a_rollback_in_the_first_environment_holds_until_the_workload_changes_and_history_is_bounded() {
    let lab = Lab::shared();
    let run = |image: &str| {
        lab.apply([workload("cart", image)]);
        lab.control.until("ServiceBinding/cart", |found| {
            found["status"]["image"] == image
        });
        lab.control.ready("ServiceBinding/cart");
    };
    let history = || {
        Vec::from_iter(
            items(
                &lab.pavane(&["history", "cart", "--env=development", "-ojson"])
                    .json(),
            )
            .iter()
            .map(|entry| format!("{} {}", entry["revision"], text(&entry["runs"]))),
        )
    };
    lab.apply(service("cart", "cart:1"));
    run("cart:1");
    lab.control.patch(
        "ServiceBinding/cart",
        yaml("spec: {revisionHistoryLimit: 2}"),
    );
    ["cart:2", "cart:3"].into_iter().for_each(run);
    assert_eq!(history(), ["2 cart:2", "3 cart:3"]);
    lab.pavane(&["rollback", "cart", "--env=development", "--to=1"])
        .fails(&["no revision 1"]);
    assert_has(
        lab.pavane(&["rollback", "cart", "--env=development", "--dry-run"])
            .ok(),
        &["-        image: ", "cart:2"],
    );
    assert_eq!(
        lab.control.get("ServiceBinding/cart")["status"]["image"],
        "cart:3"
    );
    lab.pavane(&["rollback", "cart", "--env=development"]).ok();
    assert_eq!(
        lab.control
            .reports("Service/cart", "ResourcesActive", &["rolled back"])["status"]["image"],
        "cart:2"
    );
    run("cart:4");
    assert_eq!(
        lab.control.get("ServiceBinding/cart")["metadata"]["annotations"][labels::PINNED],
        Value::Null
    );
}

#[test]
fn both_flows_are_promoted_suspended_and_undeployed_alike_and_keep_their_own_settings() {
    let lab = Lab::shared();
    let all = [
        service("bound", "image:1").to_vec(),
        tracked("tracked", "image:1").into(),
    ]
    .concat();
    lab.apply(all.clone());
    lab.all_ready(&all);
    let staging = lab.home_in("staging");
    for name in ["bound", "tracked"] {
        let running = || staging.select("Deployment", &format!("component-name={name}"));
        lab.pavane(&["promote", name, "--to=production"])
            .fails(&["not deployed in staging"]);
        lab.pavane(&["promote", name, "--to=staging"]).ok();
        for (command, replicas) in [
            ("suspend", json!([0])),
            ("undeploy", json!([])),
            ("resume", json!([1])),
        ] {
            lab.pavane(&[command, name, "--env=staging"]).ok();
            assert_eq!(
                Value::from_iter(
                    running()
                        .iter()
                        .map(|found| found["spec"]["replicas"].clone())
                ),
                replicas
            );
        }
    }
    lab.control.patch(
        "ServiceBinding/bound-staging",
        yaml("spec: {application: {args: [own]}}"),
    );
    lab.control.patch(
        "Deployment/tracked-staging",
        yaml("spec: {configurationOverrides: {application: {args: [own]}}}"),
    );
    lab.apply([
        workload("bound", "fail-pull:2"),
        with(
            tracked("tracked", "image:2")[2].clone(),
            "metadata: {name: second}",
        ),
    ]);
    lab.control.patch(
        "Deployment/tracked",
        yaml("spec: {deploymentArtifactRef: second}"),
    );
    lab.control
        .reports("ServiceBinding/bound", "ResourceHealthDegraded", &[]);
    lab.control.ready("Deployment/tracked");
    lab.pavane(&["promote", "bound", "--to=staging"])
        .fails(&["not Ready", "--force"]);
    lab.pavane(&["promote", "bound", "--to=staging", "--force", "--no-wait"])
        .ok();
    lab.pavane(&["promote", "tracked", "--to=staging"]).ok();
    let containers = || {
        Value::from_iter(
            staging
                .select("Deployment", "")
                .iter()
                .map(|found| &found["spec"]["template"]["spec"]["containers"][0])
                .map(|main| json!([main["image"], main["args"]])),
        )
    };
    becomes(
        containers,
        json!([["fail-pull:2", ["own"]], ["image:2", ["own"]]]),
    );
    lab.pavane(&["rollback", "tracked", "--env=staging"]).ok();
    assert_eq!(containers()[1][0], "image:1");
}

#[test]
fn diff_shows_what_would_change_and_hides_secrets() {
    let lab = Lab::shared();
    let hidden = |value: &str| {
        release(
            "r",
            &[object(
                "v1",
                "Secret",
                "s",
                &format!("stringData: {{key: {value}}}"),
            )],
        )
    };
    let mut all = [
        lab.example("shop"),
        lab.example("library"),
        vec![hidden("hunter2")],
    ]
    .concat();
    lab.apply(all.clone());
    lab.all_ready(&all);
    let file = lab.platform.folder.path.join(format!("{}.json", lab.org));
    let diff = |text: String| {
        std::fs::write(&file, text).unwrap();
        lab.pavane(&["diff", "-f", file.to_str().unwrap()])
    };
    assert_eq!(diff(json!(all).to_string()).ok(), "");
    *all.last_mut().unwrap() = hidden("hunter3");
    let changed = diff(
        json!(all)
            .to_string()
            .replace("6379", "6380")
            .replace("\"1\"", "\"2\""),
    );
    assert!(
        !["hunter", "aHVudGVy"]
            .iter()
            .any(|secret| changed.out.contains(secret))
    );
    changed.fails(&["(hidden, changed)", "/orders-", ":6380", "loan-days"]);
    assert_eq!(
        diff(json!(all).to_string().replace("\"redis\":", "\"renamed\":")).code,
        Some(2)
    );

    assert_has(
        lab.pavane(&["tree", "orders", "-o", "mermaid"]).ok(),
        &["flowchart", "n -.->|\"redis\"|", "Component storefront"],
    );
    assert_has(
        lab.pavane(&["tree", "catalogue"]).ok(),
        &[
            "DeploymentTrack catalogue-main",
            "Deployment catalogue-development (development)",
            "HTTPRoute",
        ],
    );
    assert_has(
        lab.pavane(&["events", "catalogue"]).ok(),
        &["Deployment catalogue-development", "Ready"],
    );
    lab.pavane(&["tree", "ordres"])
        .fails(&["did you mean orders?"]);
}

#[test]
fn a_build_is_started_and_followed_and_status_watches() {
    let lab = Lab::shared();
    let written = lab
        .pavane(&["init", "cart", "--repo=https://git.example/app", "-ojson"])
        .json();
    lab.apply(items(&written["items"]).to_vec());
    let mut watching = pavane(&["status", "--watch", "-n", &lab.org, "--kubeconfig"])
        .arg(&lab.platform.kubeconfigs[0])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(watching.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.any(|line| line.contains("NothingDeployed")));
    assert_has(
        lab.pavane(&["build", "cart"]).ok(),
        &["Build cart-build-1: built default-cart:"],
    );
    assert!(lines.any(|line| line.contains("Ready") && line.contains("default-cart:")));
    watching.kill().unwrap();
    watching.wait().unwrap();
    assert_has(
        lab.pavane(&["logs", "cart", "--build"]).ok(),
        &["/clone] simulated", "/describe] pavane-result image="],
    );
    assert_has(
        lab.pavane(&["logs", "cart", "-f"]).ok(),
        &["simulated: no process runs in container main"],
    );
    lab.control.patch(
        "Component/cart",
        yaml("spec: {build: {repository: {url: 'https://git.example/fail-build'}}}"),
    );
    lab.pavane(&["build", "cart"])
        .fails(&["cart-build-2", "BuildFailed", "step clone"]);
}

#[test]
fn a_plane_is_checked_before_it_is_saved_and_check_names_what_is_wrong() {
    let lab = Lab::shared();
    let add = |name: &str, file: &std::path::Path, flag: &str| {
        lab.pavane(&[
            "plane",
            "add",
            name,
            "--from-kubeconfig",
            file.to_str().unwrap(),
            flag,
        ])
    };
    add("weak", &lab.kubeconfig_of(1, "nobody", "nobody"), "--build")
        .fails(&["nothing was saved", "--passthrough"]);
    let with_user = |user: Value| {
        let cluster = &lab.data.cluster;
        let cluster = json!({ "server": cluster.server(), "certificate-authority-data": cluster.authority().unwrap() });
        let file = lab
            .platform
            .folder
            .path
            .join(format!("{}.kubeconfig", lab.org));
        sandbox::write_private(&file, sandbox::kubeconfig("other", cluster, user)).unwrap();
        add("brief", &file, "--build")
    };
    with_user(
        json!({ "exec": { "command": "absent", "apiVersion": "client.authentication.k8s.io/v1" } }),
    )
    .fails(&["login plugin", "kubernetes.io/service-account-token"]);
    with_user(json!({ "token": lab.data.token("brief", &[]) }))
        .fails(&["nothing was saved", "its token expires at"]);
    add(
        "plain",
        &lab.platform.kubeconfigs[1],
        "--server=http://cluster",
    )
    .fails(&["--server: give an https URL"]);
    assert_eq!(lab.control.names(&["BuildPlane", "Secret"]).len(), 2);
    add(
        "second",
        &lab.platform.kubeconfigs[1],
        "--public-host=apps.example",
    )
    .ok();
    let plane = lab.control.ready("DataPlane/second");
    assert_eq!(
        (
            text(&plane["spec"]["gateway"]["publicVirtualHost"]),
            plane.to_string().contains("\"value\"")
        ),
        ("apps.example", false)
    );

    // Adding it again keeps what pavane apply has set.
    let mut edited = object(
        api_types::API_VERSION,
        "DataPlane",
        "second",
        "metadata: {labels: {team: web}}",
    );
    edited["spec"] = with(plane["spec"].clone(), "gateway: {authHost: 10.0.0.9}");
    lab.control.apply_as(operations::MANAGER, &edited);
    add(
        "second",
        &lab.platform.kubeconfigs[1],
        "--registry=registry.example",
    )
    .ok();
    let plane = lab.control.ready("DataPlane/second");
    assert_eq!(
        plane["spec"],
        with(
            edited["spec"].take(),
            "registry: {prefix: registry.example}"
        )
    );
    assert_eq!(plane["metadata"]["labels"]["team"], "web");

    lab.control.ready("BuildPlane/default");
    assert_has(
        lab.pavane(&["check"]).ok(),
        &[
            "are this version's",
            "credential-broker",
            "DataPlane second",
            "simulated",
        ],
    );
    lab.control.patch(
        "DataPlane/second",
        yaml("spec: {kubernetesCluster: {tls: {ca: {secretRef: absent}}}}"),
    );
    lab.control.until("DataPlane/second", |found| {
        condition(found, "Ready")["status"] == "False"
    });
    lab.pavane(&["check", "--system-namespace=default"])
        .fails(&[
            "FAILED",
            "\"absent\"",
            "install the chart release-controller",
        ]);
}

#[test]
fn the_status_of_one_project_leaves_the_others_components_on_the_server() {
    let lab = Lab::shared();
    let in_bank = |part| with(part, "spec: {owner: {projectName: bank}}");
    lab.apply([ours(
        "Project",
        "bank",
        json!({ "deploymentPipelineRef": "default" }),
    )]);
    lab.apply(
        service("cart", "cart:1")
            .into_iter()
            .chain(service("vault", "vault:1").map(in_bank)),
    );
    for name in ["Component/cart", "Component/vault"] {
        lab.control.ready(name);
    }
    let rows = |flags: &[&str]| lab.pavane(&[&["status", "-o=json"], flags].concat()).json();
    assert_eq!(rows(&["--project=bank"]), rows(&["vault"]));

    let client = lab.control.cluster.client.clone();
    let plane = block_on(operations::ControlPlane::watch_project(
        client, &lab.org, "bank",
    ))
    .unwrap();
    let names = Vec::from_iter(plane.manifests().iter().map(name_of));
    assert!(
        names.contains(&"Release/vault".into())
            && !names.iter().any(|name| name.ends_with("/cart")),
        "{names:?}"
    );
}

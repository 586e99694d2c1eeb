//! A folder that the released commit wrote, opened by today's `pavane up` on a real node.

use std::collections::BTreeMap;

use api_types::DEFAULT;
use sandbox::{Folder, image::BUSYBOX};
use serde_json::{Value, json};
use tests::{objects::*, up::*, *};

/// Each way to be public without saying so, and a few that say where they are.
fn manifests(domain: &Value) -> Vec<Value> {
    let [component_of_api, workload_of_api, api] = service("api", FIXTURE);
    let api = with(api, "spec: {apis: {api: {type: REST}}}");
    let [inner, workload_of_inner, internal] = public_service("inner", FIXTURE, "");
    let internal = with(
        internal,
        "spec: {apis: {api: {rest: {exposeLevels: [Organization]}}}}",
    );
    let web = [
        component("web", "WebApplication"),
        with(
            workload("web", FIXTURE),
            "spec: {endpoints: {api: {type: HTTP}}}",
        ),
        ours(
            "WebApplication",
            "web",
            json!({ "owner": owner("web"), "workloadName": "web" }),
        ),
        ours(
            "ComponentSettings",
            "web",
            json!({ "owner": owner("web"), "environment": "development", "application": { "domains": [domain] } }),
        ),
    ];
    let mut track = tracked("track", FIXTURE);
    track[2]["spec"]["configuration"]["endpointTemplates"][0]["spec"]
        .as_object_mut()
        .unwrap()
        .remove("networkVisibilities");

    let outputs = "outputs: {password: {secretRef: {name: db, key: password}}, url: {value: 'db://a:{{ .password }}@h/d'}}";
    let [caller, workload_of_caller, calling] =
        service_with("caller", BUSYBOX, &connection_to("db"));
    let workload_of_caller = with(
        workload_of_caller,
        "spec: {containers: {main: {command: [httpd, -f, -p, '8080']}}}",
    );
    let database = [
        secret("db", json!({ "password": "p%40ss" })),
        ours("ResourceClass", "store", yaml(outputs)),
        resource("db", "{}"),
    ];
    let services = [
        component_of_api,
        workload_of_api,
        api,
        inner,
        workload_of_inner,
        internal,
        caller,
        workload_of_caller,
        calling,
    ];
    [&database[..], &services, &web, &track].concat()
}

/// Each address on a gateway, by whose it is.
fn addresses(up: &Up) -> BTreeMap<String, Vec<String>> {
    let mut all = BTreeMap::new();
    for kind in ["ServiceBinding", "WebApplicationBinding", "Endpoint"] {
        for found in up.control.select(kind, "") {
            let name = format!("{kind}/{}", text(&found["metadata"]["name"]));
            let endpoints = up.control.ready(&name)["status"]["endpoints"].take();
            let on_a_gateway = |endpoint: &Value| {
                [
                    &endpoint["public"],
                    &endpoint["organization"],
                    &endpoint["domains"][0],
                ]
                .map(|address| address["uri"].as_str().map(String::from))
            };
            all.insert(
                name,
                items(&endpoints)
                    .iter()
                    .flat_map(on_a_gateway)
                    .flatten()
                    .collect(),
            );
        }
    }
    all
}

/// The UID of each pod of a component, by its namespace and name.
fn pods(up: &Up) -> BTreeMap<String, Value> {
    let all = up
        .data
        .within("")
        .select("Pod", "component-name,environment-name");
    let entry = |pod: &Value| {
        (
            format!(
                "{}/{}",
                pod["metadata"]["namespace"], pod["metadata"]["name"]
            ),
            pod["metadata"]["uid"].clone(),
        )
    };
    all.iter().map(entry).collect()
}

/// Waits until an address of the organization's gateway, which the host can't reach, has answered a pod.
fn ask_from_a_pod(up: &Up, address: &str) {
    let authority = std::fs::read_to_string(&up.gateway.authority).unwrap();
    let env = json!([{ "name": "SSL_CERT_PEM", "value": authority }]);
    let mut pod = object(
        "v1",
        "Pod",
        &format!("asker-{}", fastrand::u32(..)),
        "spec: {restartPolicy: OnFailure}",
    );
    pod["spec"]["containers"] =
        json!([{ "name": "main", "image": FIXTURE, "args": [address], "env": env }]);
    up.data.apply(&pod);
    up.data.until(&name_of(&pod), |found| {
        found["status"]["phase"] == "Succeeded"
    });
}

#[test]
fn the_released_commits_folder_opens_with_the_same_pods_and_each_address_answers() {
    let released = released::build_pavane(&released::export(released::FORMAT_2, "released"));
    let folder = Folder::open(None).unwrap();
    let flags = [
        format!("--dir={}", folder.path.join("state").display()),
        format!("--port={}", sandbox::free_port().unwrap()),
    ];
    let flags = ["--empty", &flags[0], &flags[1]];

    let old = Up::of(&released, &flags, &[]);
    old.load_fixture();
    let authority = sandbox::Authority::open(&folder.path.join("authority")).unwrap();
    let (certificate, key) = authority
        .issue_for("shop", "servers", &["shop.example.test"])
        .unwrap();
    old.apply([secret(
        "tls",
        json!({ "tls.crt": certificate, "tls.key": key }),
    )]);
    let manifests = manifests(&yaml("{host: shop.example.test, tls: {secretRef: tls}}"));
    old.apply(manifests.clone());
    for name in ["api", "inner", "web", "track", "caller"] {
        old.control.ready(&format!("Component/{name}"));
        let mut promote = std::process::Command::new(&released);
        Ran::of(
            promote
                .args(["promote", name, "--to=staging"])
                .env("KUBECONFIG", old.kubeconfigs()),
        )
        .ok();
    }
    let answer = |up: &Up, all: &BTreeMap<String, Vec<String>>| {
        for address in all.values().flatten() {
            if address.contains(".internal:") {
                ask_from_a_pod(up, address);
            } else {
                becomes(|| up.gateway.ask(address, &["--insecure"]).status, 200);
            }
        }
    };
    let (addresses_before, pods_before) = (addresses(&old), pods(&old));
    assert_eq!(
        (
            addresses_before.values().flatten().count(),
            pods_before.len()
        ),
        (9, 10)
    );
    answer(&old, &addresses_before);
    drop(old);

    let up = Up::start(&flags);
    let assert_as_before = || {
        for name in addresses_before.keys() {
            up.control
                .until(name, |found| found["status"]["format"] == api_types::FORMAT);
        }
        up.pavane(&["wait", "--project", DEFAULT]).ok();
        assert_eq!(
            (&addresses(&up), &pods(&up)),
            (&addresses_before, &pods_before)
        );
        answer(&up, &addresses_before);
    };
    assert_as_before();
    assert_eq!(
        up.control.get("Service/api")["spec"]["apis"]["api"]["rest"]["exposeLevels"],
        json!(["Public"])
    );
    let allowed = &up.control.get("DataPlane/default")["spec"]["gateway"]["allowedDomains"];
    assert_eq!(
        *allowed,
        yaml("[{domain: shop.example.test, projects: [default]}]")
    );
    assert_eq!(
        items(
            &up.pavane(&["history", "api", "--env=staging", "-ojson"])
                .json()
        )
        .len(),
        1
    );

    // The files in git still name no level.
    let file = folder.path.join("all.json");
    std::fs::write(&file, json!(manifests).to_string()).unwrap();
    up.pavane(&["apply", "--prune", "-f", file.to_str().unwrap()])
        .ok();
    assert_as_before();
}

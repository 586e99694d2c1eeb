//! Taking over what a running OpenChoreo left on both planes.

use std::{collections::BTreeMap, path::PathBuf, process::Command};

use pavane::dev::{Platform, Settings};
use sandbox::{Cluster, Folder, Simulator};

use crate::prelude::*;

const SYSTEM: &str = "openchoreo-control-plane";

/// Its fields end in this order.
struct OpenChoreo {
    _simulator: Simulator,
    control: Plane,
    data: Plane,
    clusters: [Cluster; 2],
    folder: Folder,
}

fn recorded(file: &str) -> Vec<Value> {
    let text =
        std::fs::read_to_string(outside(&format!("openchoreo/live/{file}.json")).unwrap()).unwrap();
    items(&serde_json::from_str::<Value>(&text).unwrap()["items"]).into()
}

fn bare(object: &Value) -> Value {
    with(
        object.clone(),
        "{status: null, metadata: {uid: null, resourceVersion: null, managedFields: null, generation: null, creationTimestamp: null}}",
    )
}

fn place(object: &Value) -> String {
    format!(
        "{}/{}/{}",
        text(&object["kind"]),
        text(&object["metadata"]["namespace"]),
        text(&object["metadata"]["name"])
    )
}

impl OpenChoreo {
    fn restore() -> Self {
        let folder = Folder::open(None).unwrap();
        let mut clusters =
            ["control", "data"].map(|name| block_on(Cluster::start(&folder.path, name)).unwrap());
        let [control, data] = [(0, "default"), (1, "")].map(|(index, namespace)| {
            Plane::connect(&clusters[index].kubeconfig, "default").within(namespace)
        });
        let gateways =
            pavane::manifests::read(&[outside("openchoreo/live/crds").unwrap()], "").unwrap();
        block_on(sandbox::install_definitions(
            &data.cluster.client,
            gateways.into_iter().map(|found| found.value).collect(),
        ))
        .unwrap();
        clusters[1].start_controllers().unwrap();
        let _simulator = block_on(Simulator::start(
            &data.cluster.client,
            &clusters[1].authority,
        ))
        .unwrap();
        let restored = Self {
            _simulator,
            control,
            data,
            clusters,
            folder,
        };
        restored.install_its_definitions();
        restored.restore_objects();
        restored
    }

    fn install_its_definitions(&self) {
        let folder = outside("openchoreo/crds").unwrap();
        self.run(&format!(
            "kubectl apply --server-side --force-conflicts -f {}",
            folder.display()
        ))
        .ok();
        self.run("kubectl wait --for condition=Established crd --all")
            .ok();
    }

    fn restore_objects(&self) {
        let (cluster, credential) = self.data.cluster.as_plane("default", "credential").unwrap();
        self.control.apply(&credential);
        let mut stored = recorded("control");
        // Owners go first, since each gets a new UID.
        stored.sort_by_key(|object| {
            (
                object["kind"] == "Release",
                text(&object["kind"]).ends_with("Binding"),
            )
        });
        let mut uids = BTreeMap::<String, String>::new();
        let renewed = |object: Value, uids: &BTreeMap<String, String>| -> Value {
            serde_json::from_str(&uids.iter().fold(object.to_string(), |text, (old, new)| {
                text.replace(old, new)
            }))
            .unwrap()
        };
        for object in &stored {
            let mut manifest = renewed(bare(object), &uids);
            if let Some(placeholder) = manifest.pointer_mut("/spec/kubernetesCluster") {
                *placeholder = json!(cluster);
            }
            let uid = self.control.apply_as("oc-manager", &manifest)["metadata"]["uid"].take();
            uids.insert(text(&object["metadata"]["uid"]).into(), text(&uid).into());
            if let Some(status) = object.get("status") {
                self.control.set_status(&name_of(object), (*status).clone());
            }
        }
        let applied = Vec::from_iter(
            stored
                .iter()
                .flat_map(|release| items(&release["spec"]["resources"]))
                .map(|entry| &entry["object"]),
        );
        for object in recorded("plane") {
            // Its manager owns what its Release holds, and not the server's defaults.
            let mut manifest = applied
                .iter()
                .find(|found| place(found) == place(&object))
                .map_or(bare(&object), |found| bare(found));
            manifest["metadata"]["labels"] = object["metadata"]["labels"].clone();
            // The recording's CRDs were newer than those of its chart.
            manifest
                .pointer_mut("/spec/jwt/providers/0/remoteJWKS/cacheDuration")
                .map(Value::take);
            self.data.apply_as(
                "release-controller",
                &render::tidy(renewed(manifest, &uids)),
            );
        }
        self.control.apply(&object("v1", "Namespace", SYSTEM, "{}"));
        let manager = with(
            pods("Deployment", "controller-manager", "manager"),
            "metadata: {labels: {app.kubernetes.io/part-of: openchoreo}}",
        );
        self.control.within(SYSTEM).apply(&manager);
        let webhooks = "webhooks: [{name: v.openchoreo.dev, admissionReviewVersions: [v1], sideEffects: None, \
            clientConfig: {service: {name: gone, namespace: gone}}, \
            rules: [{apiGroups: [openchoreo.dev], apiVersions: ['*'], resources: [projects], operations: [UPDATE]}]}]";
        self.control.apply(&object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "openchoreo",
            webhooks,
        ));
    }

    fn kubeconfigs(&self) -> [PathBuf; 2] {
        self.clusters
            .each_ref()
            .map(|cluster| cluster.kubeconfig.clone())
    }

    /// A command of the manual, from the repository's root.
    fn run(&self, line: &str) -> Ran {
        let (program, arguments) = line.split_once(' ').unwrap();
        let program = if program == "pavane" {
            binaries().join(program)
        } else {
            sandbox::programs::find(program).unwrap()
        };
        let mut command = Command::new(program);
        command
            .env(
                "KUBECONFIG",
                std::env::join_paths(self.kubeconfigs()).unwrap(),
            )
            .env("HOME", &self.folder.path);
        Ran::of(
            command
                .args(arguments.split(' '))
                .current_dir(repository("")),
        )
    }

    /// Runs what `pavane migrate` says. Pods are simulated here, so the services run as threads, and not from their chart.
    fn take_over(&self) -> Platform {
        let commands = self.run("pavane migrate -o json").json()["commands"].take();
        for command in items(&commands)
            .iter()
            .map(text)
            .take_while(|command| !command.contains("charts/pavane"))
        {
            self.run(command).ok();
        }
        let [control, data] = self.kubeconfigs().map(Some);
        block_on(Platform::start(&Settings {
            control,
            data,
            ..Default::default()
        }))
        .unwrap()
    }

    fn await_taken_over(&self) {
        for object in recorded("control") {
            let name = name_of(&object);
            match (text(&object["kind"]), text(&object["spec"]["releaseState"])) {
                (_, "Suspend") => {
                    self.control
                        .reports(&name, "ResourcesSuspended", &["spec.releaseState"])
                }
                (_, "Undeploy") => {
                    self.control
                        .reports(&name, "ResourcesUndeployed", &["spec.releaseState"])
                }
                (_, "Active") => self
                    .control
                    .until(&name, |found| found["status"]["revision"].is_object()),
                ("Build", _) => self
                    .control
                    .until(&name, |found| condition(found, "Ready").is_object()),
                ("Project" | "DataPlane", _) => self.control.ready(&name),
                _ => continue,
            };
        }
    }

    /// The plane's objects, by their place.
    fn on_the_plane(&self) -> BTreeMap<String, Value> {
        let kinds = [
            "Deployment",
            "CronJob",
            "Service",
            "HTTPRoute",
            "SecurityPolicy",
            "BackendTrafficPolicy",
            "NetworkPolicy",
            "Job",
        ];
        let of_kind = |kind: &'static str| {
            self.data
                .select(kind, "")
                .into_iter()
                .map(move |found| with(found, &format!("kind: {kind}")))
        };
        let all = kinds
            .into_iter()
            .flat_map(of_kind)
            .filter(|found| found["metadata"]["ownerReferences"].is_null());
        all.map(|found| (place(&found), found)).collect()
    }
}

fn addresses(plane: &BTreeMap<String, Value>) -> Vec<String> {
    let routes = plane
        .values()
        .filter(|object| object["kind"] == "HTTPRoute")
        .map(|route| &route["spec"]);
    let of_route = |spec: &Value| {
        let path = text(&spec["rules"][0]["matches"][0]["path"]["value"]).trim_end_matches('/');
        Vec::from_iter(items(&spec["hostnames"]).iter().map(|host| {
            format!(
                "{}{path} on {}",
                text(host),
                text(&spec["parentRefs"][0]["name"])
            )
        }))
    };
    routes.flat_map(of_route).collect()
}

fn pod_templates(plane: &BTreeMap<String, Value>) -> Vec<Value> {
    let template = |object: &Value| {
        Some(json!([
            object["metadata"]["uid"],
            object["spec"]["replicas"],
            object.pointer(plan::takeover::pods_at(object)?)
        ]))
    };
    plane.values().filter_map(template).collect()
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn a_recorded_installation_is_taken_over_as_predicted_given_back_and_taken_over_for_good() {
    let live = OpenChoreo::restore();
    let before = live.on_the_plane();
    assert_eq!(
        (addresses(&before).len(), pod_templates(&before).len()),
        (13, 22)
    );
    let requests = live.control.requests();
    let predicted = live.run("pavane migrate -o json").json();
    let written = live
        .control
        .requests_since(&requests)
        .into_keys()
        .filter(|request| !["GET", "LIST"].iter().any(|verb| request.starts_with(verb)));
    assert_eq!(Vec::from_iter(written), [""; 0]);
    assert_has(
        &predicted["commands"],
        &[
            "--replicas 0",
            "webhookconfigurations/openchoreo",
            "--force-conflicts",
            "--finish",
        ],
    );
    live.run("pavane migrate --finish")
        .fails(&["not taken over yet"]);

    let platform = live.take_over();
    live.await_taken_over();
    let after = eventually(|| {
        let now = live.on_the_plane();
        let idle = now
            .values()
            .filter(|object| {
                object["spec"]
                    .as_object()
                    .is_some_and(|spec| spec.keys().eq(["targetRefs"]))
            })
            .count();
        if idle == 0 {
            Ok(now)
        } else {
            Err(format!("{idle} empty policies"))
        }
    });
    assert_eq!(pod_templates(&after), pod_templates(&before));
    let (kept, added): (Vec<_>, Vec<_>) = addresses(&after)
        .into_iter()
        .partition(|address| addresses(&before).contains(address));
    assert_eq!((kept, added.len()), (addresses(&before), 10));
    let mut happened = Vec::from_iter(added.iter().map(|address| format!("{address} is added")));
    for name in std::collections::BTreeSet::from_iter(before.keys().chain(after.keys()))
        .into_iter()
        .filter(|name| !name.starts_with("HTTPRoute"))
    {
        let title = format!(
            "{} {}",
            name.split('/').next().unwrap(),
            name.rsplit('/').next().unwrap()
        );
        happened.extend(match (before.get(name), after.get(name)) {
            (Some(old), Some(new)) => {
                (old["spec"] != new["spec"]).then(|| format!("{title} changes"))
            }
            (None, Some(new)) if new["kind"] == "NetworkPolicy" => Some(format!(
                "Namespace {} is added",
                text(&new["metadata"]["namespace"])
            )),
            (old, _) => Some(format!(
                "{title} is {}",
                if old.is_some() { "deleted" } else { "added" }
            )),
        });
    }
    assert_has(
        &predicted["findings"],
        &Vec::from_iter(happened.iter().map(String::as_str)),
    );
    assert!(
        !live.data.has("Namespace/openchoreo-ci-default")
            && !live.control.has("Release/reading-list-service-jwt-staging")
    );
    let production = "ServiceBinding/greeter-service-production";
    assert_has(
        &live.control.get(production)["status"]["formerHosts"],
        &[
            "production.choreoapis.localhost",
            "production.choreoapis.internal",
        ],
    );

    // The way back.
    live.run("pavane migrate --revert").fails(&["uninstall"]);
    drop(platform);
    becomes(|| live.run("pavane migrate --revert").code, Some(0));
    live.install_its_definitions();
    for kind in api_types::Kind::ALL
        .iter()
        .filter(|kind| kind.is_inherited())
    {
        let definition = live.control.get(&format!(
            "CustomResourceDefinition/{}.{}",
            kind.plural(),
            kind.group()
        ));
        let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
        let faults = || {
            let mut faults = Vec::new();
            for object in live.control.select(kind.name(), "") {
                for part in ["spec", "status"]
                    .into_iter()
                    .filter(|part| object[part].is_object())
                {
                    faults.extend(validation::schema::check(
                        part,
                        &object[part],
                        &schema[part],
                        validation::schema::Unknown::Refused,
                    ));
                }
                faults.extend(
                    items(&object["metadata"]["finalizers"])
                        .iter()
                        .map(Value::to_string),
                );
                let copy = json!({ "apiVersion": kind.api_version(), "kind": kind.name(), "metadata": { "name": "copy" }, "spec": object["spec"] });
                let tried = kube::api::PostParams {
                    dry_run: true,
                    field_manager: None,
                };
                let created = block_on(
                    live.control
                        .api(kind.name(), "default")
                        .create(&tried, &api_types::decode(&copy).unwrap()),
                );
                faults.extend(created.err().map(|error| format!("{kind}: {error}")));
            }
            faults
        };
        becomes(faults, [""; 0]);
    }
    assert_eq!(
        live.control.get("Secret/credential")["metadata"]["finalizers"],
        Value::Null
    );

    let _platform = live.take_over();
    live.await_taken_over();
    assert_eq!(addresses(&live.on_the_plane()), addresses(&after));
    let home = names::project_namespace("default", "default", "production");
    let caller = pods(
        "Deployment",
        "caller",
        &format!("greeter-service-production-717d47dd.{home}/i"),
    );
    live.data.within("default").apply(&caller);
    live.run("pavane migrate --finish")
        .fails(&["Deployment caller in default calls"]);
    live.data.within("default").remove("Deployment/caller");
    assert_has(
        live.run("pavane migrate --finish").ok(),
        &["production.choreoapis.localhost"],
    );
    becomes(
        || {
            addresses(&live.on_the_plane())
                .iter()
                .filter(|address| address.contains(".choreoapis."))
                .count()
        },
        0,
    );
    live.data
        .within(&home)
        .await_object("NetworkPolicy/default-policy");
    assert_eq!(pod_templates(&live.on_the_plane()), pod_templates(&before));
}

#[test]
#[cfg_attr(not(outside_data), ignore = "it needs PAVANE_TEST_DATA")]
fn migrate_says_what_would_break_and_never_passes_what_it_can_not_read() {
    let live = OpenChoreo::restore();
    let pods_of_the_class =
        "{template: {spec: {containers: [{name: main, env: [{name: NEW, value: v}]}]}}}";
    live.control.patch(
        "WebApplicationClass/default",
        yaml(&format!(
            "spec: {{deploymentTemplate: {pods_of_the_class}}}"
        )),
    );
    live.control.patch(
        "Service/greeter-service",
        yaml("spec: {apis: {greeter-api: {rest: {backend: {basePath: /moved}}}}}"),
    );
    live.data
        .remove("CustomResourceDefinition/backendtrafficpolicies.gateway.envoyproxy.io");
    live.run("pavane migrate").fails(&[
        "containers.main.env.NEW",
        "/greeter on gateway-external stops answering",
        "does not serve BackendTrafficPolicy",
    ]);

    live.control.patch(
        "DataPlane/default",
        json!({ "spec": { "kubernetesCluster": { "server": "https://127.0.0.1:1" } } }),
    );
    live.run("pavane migrate").fails(&[
        "can't read DataPlane default/default",
        "--plane https://127.0.0.1:1=CONTEXT",
    ]);
    live.run("pavane migrate --plane default=pavane-data")
        .fails(&["https://127.0.0.1:1", "--plane SERVER=CONTEXT"]);
    live.run("pavane migrate --plane https://127.0.0.1:1=pavane-data")
        .fails(&["does not serve BackendTrafficPolicy"]);
    live.run("pavane migrate --as nobody")
        .fails(&["can't list"]);
    let name = "CustomResourceDefinition/workloads.openchoreo.dev";
    let mut versions = live.control.get(name)["spec"]["versions"].take();
    versions[0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["traits"] =
        json!({ "type": "string" });
    live.control
        .patch(name, json!({ "spec": { "versions": versions } }));
    live.run("pavane migrate")
        .fails(&["another version", "Workload.spec.traits"]);
}

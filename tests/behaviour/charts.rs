use std::{collections::BTreeMap, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use pavane::dev::NAMES;
use sandbox::{Child, Cluster, Folder, write_private};

use crate::prelude::*;

/// Not the usual one, so that nothing can rely on that.
const NAMESPACE: &str = "platform";

/// An empty cluster, with a namespace that enforces the `restricted` level.
struct Bare {
    plane: Plane,
    cluster: Cluster,
    folder: Folder,
}

impl Bare {
    fn start() -> Self {
        let folder = Folder::open(None).unwrap();
        let cluster = block_on(Cluster::start(&folder.path, "bare")).unwrap();
        let plane = Plane::connect(&cluster.kubeconfig, NAMESPACE);
        plane.apply(&object(
            "v1",
            "Namespace",
            NAMESPACE,
            "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}",
        ));
        Self {
            plane,
            cluster,
            folder,
        }
    }

    fn helm(&self, arguments: &str) -> Ran {
        helm(&self.cluster.kubeconfig, NAMESPACE, arguments)
    }
}

#[test]
#[ignore = "slow, with Helm: just partners"]
fn each_chart_and_the_umbrella_lints_installs_upgrades_and_uninstalls() {
    let mut bare = Bare::start();
    bare.cluster.start_controllers().unwrap();
    let ours = || {
        [
            "Deployment.apps",
            "ClusterRole",
            "Role",
            "ServiceAccount",
            "Secret",
        ]
        .iter()
        .map(|kind| {
            bare.plane
                .select(kind, "app.kubernetes.io/part-of=pavane")
                .len()
        })
        .sum::<usize>()
    };
    // A pod exists only if the Pod Security level has admitted it.
    let await_pods = |name: &str| {
        becomes(
            || {
                bare.plane
                    .select("Pod", &format!("app.kubernetes.io/name={name}"))
                    .is_empty()
            },
            false,
        )
    };
    for name in NAMES {
        bare.helm(&format!("lint --strict {name}")).ok();
        bare.helm(&format!("install {name} ./{name}")).ok();
        await_pods(name);
        bare.helm(&format!(
            "upgrade {name} ./{name} --set flags.concurrency=3,networkPolicy.enabled=true"
        ))
        .ok();
        assert_has(
            bare.plane.get(&format!("Deployment.apps/{name}")),
            &["--concurrency=3"],
        );
        assert_eq!(
            bare.plane
                .names(&["NetworkPolicy", "PodDisruptionBudget"])
                .len(),
            2
        );
        bare.helm(&format!("uninstall {name} --cascade foreground"))
            .ok();
        becomes(ours, 0);
    }
    let moved = bare.helm("template x ./admission --set port=10250").ok();
    assert_has(
        moved,
        &[
            "--listen=0.0.0.0:10250",
            "containerPort: 10250",
            "port: 8443, targetPort: https",
        ],
    );
    let anybody = bare
        .helm("template x ./admission --set userFromCluster=true")
        .ok();
    assert!(anybody.contains("runAsNonRoot") && !anybody.contains("65532"));
    bare.helm("install typo ./admission --set replica=3")
        .fails(&["replica"]);
    let optional = bare.helm("template x ./pavane --set admission.tls.certManager.enabled=true,credential-broker.tls.certManager.enabled=true,admission.serviceMonitor.enabled=true").ok();
    assert_has(
        &optional,
        &[
            "kind: Certificate",
            "kind: ServiceMonitor",
            "inject-ca-from: platform/admission",
            "admissions.enforcer/disabled",
            "admission-tls",
        ],
    );
    assert!(!optional.contains("kind: Secret"));

    for command in [
        "lint --strict crds",
        "install all ./crds",
        "upgrade all ./crds",
        "uninstall all",
        "lint --strict pavane",
        "install all ./pavane --set plane-relay.enabled=true",
    ] {
        bare.helm(command).ok();
    }
    for name in NAMES {
        await_pods(name);
    }
    // No admission really runs here, and the defaults would have to pass it.
    bare.helm("upgrade all ./pavane --set admission.enabled=false")
        .ok();
    bare.helm("upgrade all ./pavane --set admission.enabled=false,defaults.enabled=true")
        .ok();
    let class = "ServiceClass/default/default";
    let older = bare.plane.patch(
        class,
        yaml("spec: {deploymentTemplate: {template: {spec: {containers: [{name: main}]}}}}"),
    );
    let [shipped, edited] =
        ["postgres", "valkey"].map(|name| format!("ResourceClass/default/{name}"));
    let backup = bare.plane.get(&shipped)["spec"]["backup"].take();
    let templates = crate::stored::class_of_format_2("postgres")["templates"].take();
    bare.plane.patch(
        &shipped,
        json!({ "spec": { "backup": null, "templates": templates } }),
    );
    let one_template = json!([bare.plane.get(&edited)["spec"]["templates"][0]]);
    bare.plane.patch(
        &edited,
        json!({ "spec": { "backup": null, "templates": one_template } }),
    );
    bare.helm("upgrade all ./pavane --set admission.enabled=false,defaults.enabled=true")
        .ok();
    assert_eq!(bare.plane.get(class)["spec"], older["spec"]);
    assert_eq!(bare.plane.get(&shipped)["spec"]["templates"], templates);
    // A class from before there were backups gets them, unless its objects are no longer those that we ship.
    assert_eq!(
        [shipped, edited].map(|class| bare.plane.get(&class)["spec"]["backup"].take()),
        [backup, Value::Null]
    );
    bare.helm("uninstall all --cascade foreground").ok();
    becomes(ours, 0);
    assert_eq!(
        (
            bare.plane.names(&["CustomResourceDefinition"]).len(),
            bare.plane
                .within("default")
                .names(&["Environment", "ServiceClass"])
                .len()
        ),
        // AuditEntry is the one more.
        (api_types::Kind::ALL.len() + 1, 4)
    );
}

#[test]
fn the_data_planes_chart_keeps_its_own_certificate_until_the_hosts_change() {
    let bare = Bare::start();
    block_on(sandbox::install_definitions(
        &bare.plane.cluster.client,
        sandbox::stand_in_definitions(),
    ))
    .unwrap();
    let plane = bare.plane.within("openchoreo-data-plane");
    let install = |flags: &str| {
        bare.helm(&format!("upgrade --install plane ./data-plane {flags}"))
            .ok();
        plane.get("Secret/gateway-tls")["data"]["tls.crt"].clone()
    };
    bare.helm("lint --strict data-plane").ok();
    let first = install("--set registry.enabled=true");
    assert_eq!(
        plane.names(&["Gateway", "Deployment"]),
        [
            "Gateway/gateway-external",
            "Gateway/gateway-internal",
            "Deployment/gateway-auth",
            "Deployment/registry"
        ]
    );
    assert_eq!(install("--set public.port=8443"), first);
    assert_ne!(install("--set tls.hosts={*.example.com}"), first);
    assert_eq!(install("--set tls.existingSecret=own"), Value::Null);
    assert_has(
        plane.get("Gateway/gateway-internal"),
        &[r#""certificateRefs":[{"name":"own"}]"#],
    );
    bare.helm("template plane ./data-plane --set tls.key=x")
        .fails(&["go together"]);
}

/// Writes the files of a service's volumes below `root`, as a node would.
fn mount(plane: &Plane, name: &str, root: &Path) -> Value {
    let pod = plane.get(&format!("Deployment.apps/{name}"))["spec"]["template"]["spec"].clone();
    for mount in items(&pod["containers"][0]["volumeMounts"]) {
        let volume = items(&pod["volumes"])
            .iter()
            .find(|volume| volume["name"] == mount["name"])
            .unwrap();
        let folder = root.join(&text(&mount["mountPath"])[1..]);
        for source in items(&volume["projected"]["sources"])
            .iter()
            .chain([volume])
        {
            if let Some(path) = source["serviceAccountToken"]["path"].as_str() {
                write_private(
                    &folder.join(path),
                    plane.token(
                        text(&pod["serviceAccountName"]),
                        &[text(&source["serviceAccountToken"]["audience"])],
                    ),
                )
                .unwrap();
            }
            let (Some(secret), only) = (
                source["secret"]["name"]
                    .as_str()
                    .or(source["secret"]["secretName"].as_str()),
                items(&source["secret"]["items"]),
            ) else {
                continue;
            };
            let data = plane.get(&format!("Secret/{secret}"))["data"]
                .as_object()
                .unwrap()
                .clone();
            for (key, value) in data
                .iter()
                .filter(|(key, _)| only.is_empty() || only.iter().any(|item| item["key"] == **key))
            {
                write_private(
                    &folder.join(key),
                    BASE64_STANDARD.decode(text(value)).unwrap(),
                )
                .unwrap();
            }
        }
    }
    pod
}

#[test]
#[ignore = "slow, with Helm: just partners"]
fn the_binaries_run_as_their_charts_say_and_each_controller_stalls_only_its_own_kinds() {
    let mut bare = Bare::start();
    bare.helm("install all ./pavane --set admission.flags.host=localhost,plane-relay.enabled=true")
        .ok();
    for definition in &sandbox::stand_in_definitions() {
        bare.plane.apply(definition);
    }
    bare.cluster.start_controllers().unwrap();
    let _simulator = block_on(sandbox::Simulator::start(
        &bare.plane.cluster.client,
        &bare.cluster.authority,
    ))
    .unwrap();
    let control = bare.plane.within("default");
    let ports: BTreeMap<&str, [u16; 2]> = NAMES
        .iter()
        .map(|name| (*name, [(); 2].map(|()| sandbox::free_port().unwrap())))
        .collect();
    let root = |name: &str| bare.folder.path.join(name);
    // Only what a pod would get from its node and its network is changed: paths, ports, and the way to the API server.
    let start = |name: &str| {
        let pod = mount(&bare.plane, name, &root(name));
        let [admin, own] = ports[name];
        let kubeconfig = root(name).join("kubeconfig");
        let cluster = json!({ "server": control.cluster.server(), "certificate-authority-data": control.cluster.authority().unwrap() });
        write_private(
            &kubeconfig,
            sandbox::kubeconfig(
                name,
                cluster,
                json!({ "token": bare.plane.token(text(&pod["serviceAccountName"]), &[]) }),
            ),
        )
        .unwrap();
        let arguments = items(&pod["containers"][0]["args"]).iter().map(|argument| {
            let local = text(argument)
                .replace("=/var/", &format!("={}/var/", root(name).display()))
                .replace("0.0.0.0:8080", &format!("127.0.0.1:{admin}"));
            let local = local.replace("proxy-listen=0.0.0.0:8081", "proxy-listen=127.0.0.1:0");
            local
                .replace("0.0.0.0:8081", "0.0.0.0:8443")
                .replace("0.0.0.0:8443", &format!("127.0.0.1:{own}"))
                .replace(
                    &format!("credential-broker.{NAMESPACE}.svc:8443"),
                    &format!("localhost:{}", ports["credential-broker"][1]),
                )
        });
        let child = Child::spawn(
            &binaries().join(pavane_services::PROGRAM),
            [name.to_owned()].into_iter().chain(arguments),
            &[("PAVANE_KUBECONFIG".into(), kubeconfig.display().to_string())],
            &root(name).join("log"),
        )
        .unwrap();
        for probe in ["livenessProbe", "readinessProbe"] {
            becomes(
                || {
                    http(
                        &format!(
                            "http://127.0.0.1:{admin}{}",
                            text(&pod["containers"][0][probe]["httpGet"]["path"])
                        ),
                        None,
                    )
                    .map(|(status, _)| status)
                },
                Ok(200),
            );
        }
        child
    };
    for registration in [
        "MutatingWebhookConfiguration/pavane",
        "ValidatingWebhookConfiguration/pavane",
    ] {
        let mut webhooks = control.get(registration)["webhooks"].clone();
        for webhook in webhooks.as_array_mut().unwrap() {
            webhook["clientConfig"] = json!({ "url": format!("https://localhost:{}{}", ports["admission"][1], text(&webhook["clientConfig"]["service"]["path"])) });
        }
        control.patch(registration, json!({ "webhooks": webhooks }));
    }
    let mut running: BTreeMap<&str, Child> =
        NAMES.iter().map(|name| (*name, start(name))).collect();
    let (cluster, credential) = control.cluster.as_plane("default", "credential").unwrap();
    let examples = pavane::manifests::read(&[repository("deploy/examples")], "default")
        .unwrap()
        .into_iter()
        .map(|manifest| manifest.value);
    let planes =
        [false, true].map(|build| pavane::defaults::plane("default", "default", build, &cluster));
    for manifest in pavane::defaults::of("default")
        .into_iter()
        .chain([credential, build("b", "stock", "argo", "hold-build")])
        .chain(planes)
        .chain(examples)
    {
        eventually(|| control.try_apply(&manifest));
    }

    // The broker's certificate is not yet for localhost. A renewed one is, and is taken up with no restart.
    control.reports("DataPlane/default", "BrokerUnavailable", &["certificate"]);
    let values = bare.folder.path.join("renewed.yaml");
    write_private(&values, bare.helm("template credential-broker ./credential-broker --dry-run=server --take-ownership --set tls.extraNames={localhost}").ok()).unwrap();
    let renewed = pavane::manifests::read_file(&values)
        .unwrap()
        .into_iter()
        .filter(|manifest| manifest.kind() == "Secret");
    for secret in renewed {
        bare.plane.apply(&secret.value);
    }
    mount(&bare.plane, "credential-broker", &root("credential-broker"));
    for component in &control.names(&["Component"]) {
        control.ready(component);
    }

    control.apply(&release("r", &[]));
    let mut endpoint = tracked("catalogue", "")[3].clone();
    endpoint["kind"] = json!("Endpoint");
    endpoint["metadata"]["labels"][labels::DEPLOYMENT] = json!("catalogue-development");
    control.apply(&with(
        endpoint,
        "spec: {deploymentArtifactRef: null, type: TCP, backendRef: {type: componentRef, componentRef: {port: 8080}}}",
    ));
    let changes = [
        (
            "project-controller",
            "Project/default",
            "{access: [{role: viewer, users: [u#]}]}",
        ),
        (
            "environment-controller",
            "Environment/staging",
            "{gateway: {dnsPrefix: s#}}",
        ),
        (
            "component-controller",
            "Component/stock",
            "{type: Service#}",
        ),
        ("release-controller", "Release/r", "{interval: #h}"),
        (
            "deploymenttrack-controller",
            "DeployableArtifact/reminders-1",
            "{configuration: {application: {args: [a#]}}}",
        ),
        (
            "deployment-controller",
            "Deployment/reminders-development",
            "{revisionHistoryLimit: #}",
        ),
        (
            "endpoint-controller",
            "Endpoint/catalogue",
            "{backendRef: {basePath: /#}}",
        ),
        ("build-controller", "GitCommitRequest/g", "{message: m#}"),
    ];
    control.apply(&ours(
        "GitCommitRequest",
        "g",
        json!({ "repoURL": "none", "message": "m", "files": [] }),
    ));
    let is_seen =
        |found: &Value| found["status"]["observedGeneration"] == found["metadata"]["generation"];
    for (round, (stopped, own, _)) in changes.iter().enumerate() {
        signal(running[stopped].id(), rustix::process::Signal::TERM);
        becomes(|| running.get_mut(stopped).unwrap().check().is_err(), true);
        assert_eq!(
            control.get(&format!("Lease/{NAMESPACE}/{stopped}-1-of-1"))["spec"]["holderIdentity"],
            ""
        );
        for (_, object, spec) in &changes {
            control.patch(
                object,
                json!({ "spec": yaml(&spec.replace('#', &(round + 1).to_string())) }),
            );
        }
        for (_, object, _) in changes.iter().filter(|(_, object, _)| object != own) {
            control.until(object, is_seen);
        }
        assert!(!is_seen(&control.get(own)));
        running.insert(stopped, start(stopped));
        control.until(own, is_seen);
    }
}

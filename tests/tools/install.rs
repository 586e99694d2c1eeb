//! `pavane install` on a cluster with nothing in it, and over what the released commit's charts made.

use std::process::Command;

use sandbox::{
    Child,
    image::{BUSYBOX, Image},
    node::HOST,
    programs::find,
};
use serde_json::{Value, json};
use tests::{objects::*, up::*, *};

use crate::bare::{Bare, DOMAIN};

const PLANE: &str = "openchoreo-data-plane";
const USERS_PODS: &str = "component-name,environment-name";

/// Each request has a connection of its own, and verifies the host's certificate.
fn load(gateway: &Gateway, address: &str, flags: &'static [&'static str]) -> Load {
    let (gateway, address) = (gateway.clone(), address.to_owned());
    let ask = move || {
        Some(gateway.ask(&address, flags))
            .filter(|answer| answer.status != 200)
            .map_or(Ok(()), |answer| Err(answer.text))
    };
    eventually(&ask);
    Load::start(ask)
}

/// A public service that answers with its variable `WORD`.
fn saying(name: &str, word: &str) -> [Value; 3] {
    let mut all = public_service(name, BUSYBOX, "");
    let script = "cd /tmp; echo $WORD >index.html; trap exit TERM; httpd -f -p 8080 & wait";
    all[1]["spec"]["containers"]["main"]["command"] = json!(["sh", "-c", script]);
    all[1]["spec"]["containers"]["main"]["env"] = json!([{ "key": "WORD", "value": word }]);
    all
}

fn says(bare: &Bare, name: &str, word: &str, flags: &[&str]) {
    for manifest in saying(name, word) {
        eventually(|| bare.control.try_apply(&manifest));
    }
    let address = address(&bare.control, &format!("ServiceBinding/{name}"));
    becomes(
        || {
            bare.gateway
                .ask(&address, flags)
                .text
                .ends_with(&format!("{word}\n"))
        },
        true,
    );
}

/// Kills the command, with its Helm, once `has_come` holds of what it has printed.
fn interrupt(bare: &Bare, has_come: impl Fn(&str) -> bool) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut child = Child::spawn(
        &binaries().join("pavane"),
        bare.install_arguments("", &[]),
        &[],
        log.path(),
    )
    .unwrap();
    let is_time = || {
        let said = std::fs::read_to_string(&log).unwrap();
        assert!(child.check().is_ok(), "{said}");
        has_come(&said)
    };
    becomes(is_time, true);
}

fn is_refused_before_any_write(bare: &Bare) {
    let written = || {
        bare.control
            .within("")
            .names(&["Namespace", "CustomResourceDefinition"])
    };
    let before = written();
    bare.install("", &["--as=somebody"])
        .fails(&["cluster-admin"]);
    bare.install("admission: {replica: 3}", &[])
        .fails(&["the values of admission", "replica"]);
    bare.install("", &["--tag=none"])
        .fails(&["--tag", "credential-broker:none"]);
    let refusing = serve(axum::Router::new().fallback(async || axum::http::StatusCode::FORBIDDEN));
    let mut arguments = bare.install_arguments("", &[]);
    arguments[2] = format!("--registry={refusing}");
    Ran::of(pavane(&[]).args(arguments))
        .fails(&["nothing in the cluster was changed", "docker login"]);
    assert_has(
        bare.install("", &["--dry-run"]).ok(),
        &["with 3 nodes", "install gateway", "nothing was changed"],
    );
    assert_eq!(written(), before);
}

fn domains_get_certificates_or_say_why_not(bare: &Bare) {
    let control = &bare.control;
    // The first has no DNS record, and the second one that leads to another server.
    let hosts = [
        "nowhere.example.org",
        "else.openchoreoapis.internal",
        "shop.example.test",
    ];
    let allowed = hosts.map(|domain| json!({ "domain": domain }));
    control.patch(
        "DataPlane/default",
        json!({ "spec": { "gateway": { "allowedDomains": allowed } } }),
    );
    says(bare, "shop", "open", &[]);
    let serve_at = |host: &str| {
        control.apply(&settings(
            "shop",
            "development",
            &format!("application: {{domains: [{{host: {host}, tls: {{}}}}]}}"),
        ));
    };
    let shows = |parts: &[&str]| {
        control.until("ServiceBinding/shop", |binding| {
            parts
                .iter()
                .all(|part| text(&condition(binding, "Ready")["message"]).contains(part))
        })
    };
    serve_at(hosts[0]);
    shows(&[hosts[0], "no DNS record"]);
    serve_at(hosts[1]);
    shows(&[
        "the authority says",
        "acme-challenge",
        "connection refused",
        "the next attempt",
    ]);
    // A new version is not held up by it.
    control.apply_all(saying("shop", "still open"));
    let generated = text(&control.get("ServiceBinding/shop")["status"]["address"]).to_owned();
    becomes(
        || {
            bare.gateway
                .ask(&generated, &[])
                .text
                .ends_with("still open\n")
        },
        true,
    );
    serve_at(hosts[2]);
    let own = format!("https://{}:{}/", hosts[2], bare.gateway.port);
    becomes(|| bare.gateway.ask(&own, &[]).status, 200);
    control.ready("ServiceBinding/shop");
    assert_eq!(
        control
            .within("")
            .select("AcmeCertificate", "component-name=shop")
            .len(),
        1
    );

    let metrics = control.raw(&format!(
        "/api/v1/namespaces/{PLANE}/services/gateway-certificates:80/proxy/metrics"
    ));
    assert_has(
        metrics,
        &[r#"pavane_certificate_expiry_timestamp_seconds{host="shop.example.test"} 1"#],
    );
    let events = json!(control.within("").select("Event", ""));
    assert_has(
        events,
        &[
            "shop.example.test has a new certificate; it expires at",
            "CertificateRefused",
        ],
    );
}

#[test]
fn one_command_takes_three_bare_nodes_to_a_commit_over_https_which_no_renewal_drain_or_upgrade_interrupts()
 {
    let git = GitServer::start(None);
    let git_port = git.url.split([':', '/']).nth(4).unwrap().parse().unwrap();
    let bare = Bare::start(3, git_port);
    let control = &bare.control;
    is_refused_before_any_write(&bare);

    interrupt(&bare, |_| {
        !control
            .within("")
            .select("Secret", "owner=helm,status=pending-install")
            .is_empty()
    });
    interrupt(&bare, |_| {
        control
            .within("pavane-system")
            .has("Deployment.apps/release-controller")
    });
    interrupt(&bare, |said| {
        said.contains("Now: deploy a sample") && control.has("Workload/pavane-install-sample")
    });
    let said = bare.install("", &[]).ok();
    eprintln!("{said}");
    let console = format!("https://console.{DOMAIN}:{}", bare.gateway.port);
    assert_has(
        said,
        &[
            "answered 200",
            &format!("*.{DOMAIN}"),
            "192.0.2.5",
            &console,
        ],
    );
    assert!(!control.has("Component/pavane-install-sample"));
    assert_eq!(
        bare.pods("app.kubernetes.io/part-of=pavane").len(),
        2 * operations::check::SERVICES.len()
    );
    becomes(
        || bare.gateway.ask(&format!("{console}/login"), &[]).status,
        200,
    );
    control.apply(&object("v1", "ServiceAccount", "visitor", "{}"));
    let token = format!("token={}", control.token("visitor", &[]));
    let signed_in = bare
        .gateway
        .ask(&format!("{console}/login"), &["--data", &token]);
    assert_has(signed_in.text, &["303", "__Host-pavane-session=", "Secure"]);

    std::fs::copy(find("busybox").unwrap(), git.work.join("busybox")).unwrap();
    let read =
        |name: &str| std::fs::read_to_string(repository("deploy/tour/greeter").join(name)).unwrap();
    let (dockerfile, descriptor) = (read("Dockerfile"), read("workload.yaml"));
    git.push(
        "main",
        &[
            ("Dockerfile", &dockerfile),
            ("workload.yaml", &descriptor),
            ("greeting.txt", "from a commit"),
        ],
    );
    let [mut app, _, service] = public_service("app", "", "");
    let source = json!({ "url": git.url.replace("127.0.0.1", HOST), "appPath": ".", "revision": { "branch": "main" } });
    app["spec"]["build"] =
        json!({ "repository": source, "templateRef": { "engine": "job", "name": "docker" } });
    control.apply_all([app, with(service, "spec: {application: {replicas: 2}}")]);
    bare.pavane(&["build", "app", "--timeout=4m"]).ok();
    let app = address(control, "ServiceBinding/app");
    // The gateway hears of a component's first pods a moment after they are ready.
    becomes(
        || bare.gateway.ask(&app, &[]).text.contains("from a commit"),
        true,
    );
    let load = load(&bare.gateway, &app, &[]);
    assert_has(
        bare.pavane(&["check"]).ok(),
        &["a request through default", "answers 200"],
    );
    bare.pavane(&["logs", "app"]).ok();
    let expiry = || {
        let answer = bare.gateway.ask(&app, &["--verbose"]).text;
        answer
            .lines()
            .find(|line| line.contains("expire date"))
            .unwrap()
            .to_owned()
    };
    let first = expiry();
    domains_get_certificates_or_say_why_not(&bare);
    becomes(|| expiry() != first, true);

    for node in ["pavane", "pavane-2", "pavane-3"] {
        bare.kubectl(&format!(
            "drain {node} --delete-emptydir-data --pod-selector=app!=pebble --timeout=5m"
        ))
        .ok();
        says(&bare, "during", node, &[]);
        bare.kubectl(&format!("uncordon {node}")).ok();
    }

    // The same again restarts nothing, and one whose new pods fail leaves the old ones.
    let all_pods = || [USERS_PODS, "app.kubernetes.io/name"].map(|labels| bare.pods(labels));
    becomes(|| all_pods()[0].len(), 4);
    let before = all_pods();
    bare.install("", &[]).ok();
    assert_eq!(all_pods(), before);
    let broken = bare.install(
        "release-controller: {flags: {unknown: 1}}",
        &["--timeout=40s"],
    );
    broken.fails(&["release-controller is back at its revision", "kubectl logs"]);
    becomes(all_pods, before.clone());
    says(&bare, "during", "after a failed upgrade", &[]);

    let app_pods = bare.pods("component-name=app");
    assert_has(
        bare.pavane(&["uninstall"]).ok(),
        &["admission is removed", "the release data-plane"],
    );
    becomes(|| bare.pods("app.kubernetes.io/part-of=pavane").len(), 0);
    bare.install("", &[]).ok();
    says(&bare, "during", "installed again", &[]);
    assert_eq!(bare.pods("component-name=app"), app_pods);
    load.assert_no_error();
}

#[test]
fn what_is_printed_has_no_secret_and_works_once_those_are_made() {
    let bare = Bare::start(1, sandbox::free_port().unwrap());
    let images = bare.folder.path.join("archives");
    let built = format!(
        "image build --together --registry={} --output={}",
        bare.registry,
        images.display()
    );
    bare.pavane(&Vec::from_iter(built.split(' '))).ok();
    Ran::of(
        pavane(&["image", "push"])
            .args(["services.tar", "build-steps.tar"])
            .current_dir(images),
    )
    .ok();
    let values = "services: {replicas: 1}";
    let printed = bare.install(values, &["--print"]).ok();
    assert!(printed == bare.install(values, &["--print"]).ok());
    let objects = pavane::manifests::parse("printed", &printed).unwrap();
    assert!(objects.iter().all(|object| object.kind() != "Secret"));
    std::fs::write(bare.folder.path.join("printed.yaml"), printed).unwrap();
    bare.install(values, &["--only-secrets"]).ok();
    // As a GitOps tool does, until the CRDs and the webhooks are there.
    bare.kubectl_patiently("apply --server-side -f printed.yaml");
    says(&bare, "shop", "from git", &[]);
}

#[test]
fn it_upgrades_what_the_released_charts_made_and_restarts_no_users_pod() {
    let sources = released::export(released::FORMAT_2, "upgrade");
    let released = released::build_pavane(&sources);
    let bare = Bare::start(1, sandbox::free_port().unwrap());
    let (control, folder) = (&bare.control, &bare.folder.path);
    let old = |arguments: &str| {
        Ran::of(
            Command::new(&released)
                .args(arguments.split(' '))
                .env("KUBECONFIG", &bare.kubeconfig)
                .current_dir(folder),
        )
        .ok()
    };
    let helm = |arguments: &str| {
        let mut helm = Command::new(find("helm").unwrap());
        helm.args(arguments.split(' '))
            .env("KUBECONFIG", &bare.kubeconfig);
        Ran::of(helm.current_dir(sources.join("charts"))).ok()
    };
    old("image build --together --output=old");
    Image::service(&binaries().join("fixture"))
        .unwrap()
        .write(FIXTURE, &folder.join("fixture.tar"))
        .unwrap();
    for archive in ["old/services.tar", "fixture.tar"] {
        Ran::of(pavane(&["image", "load", "--dir=state", archive]).current_dir(folder)).ok();
    }
    // Its manual leaves the gateway to the user. This one is no release, as one from another chart is none of ours.
    bare.kubectl("apply --server-side -f crds.json").ok();
    bare.kubectl("create namespace traefik").ok();
    let gateway = tests::helm(
        &bare.kubeconfig,
        "traefik",
        "template ./gateway --set image=pavane/traefik:local,replicas=1",
    )
    .ok();
    std::fs::write(folder.join("gateway.yaml"), gateway).unwrap();
    bare.kubectl_patiently("apply -f gateway.yaml");

    helm("install crds ./crds -n pavane-system --create-namespace");
    for service in operations::check::SERVICES
        .iter()
        .filter(|name| !["backup-controller", "audit-recorder"].contains(name))
    {
        helm(&format!(
            "install {service} ./{service} -n pavane-system --set replicas=1"
        ));
    }
    helm("install data-plane ./data-plane --set public.port=8443,public.httpPort=8000");
    bare.kubectl("wait -n pavane-system deployment --all --for=condition=Available --timeout=4m")
        .ok();
    let defaults = format!(
        "apply -n default -f {}",
        sources.join("deploy/defaults").display()
    );
    bare.kubectl_patiently(&defaults);
    old(
        "plane add default --from-kubeconfig=state/data.kubeconfig --server=https://kubernetes.default.svc",
    );
    control.patch(
        "DataPlane/default",
        json!({ "spec": { "gateway": { "port": bare.gateway.port } } }),
    );
    // Then an API was public unless it said otherwise.
    let [component, workload, api] = service("api", FIXTURE);
    control.apply_all([
        component,
        workload,
        with(
            api,
            "spec: {application: {replicas: 2}, apis: {api: {type: REST}}}",
        ),
    ]);
    let address = address(control, "ServiceBinding/api");
    let load = load(&bare.gateway, &address, &["--insecure"]);
    let before = bare.pods(USERS_PODS);

    let arguments = ["install", "--domain", DOMAIN, "--registry", &bare.registry];
    let said = bare.pavane(&arguments).ok();
    eprintln!("{said}");
    assert_has(
        said,
        &[
            "upgrade crds",
            "install backup-controller",
            "install audit-recorder",
            "answered 200",
        ],
    );
    let running = json!(
        control
            .within("pavane-system")
            .select("Deployment.apps", "")
    )
    .to_string();
    assert!(!running.contains("\"image\":\"pavane/"), "{running}");
    control.until("ServiceBinding/api", |binding| {
        binding["status"]["format"] == 3
    });
    assert_eq!(tests::up::address(control, "ServiceBinding/api"), address);
    assert!(control.get("ResourceClass/postgres")["spec"]["backup"].is_object());
    says(&bare, "later", "upgraded", &["--insecure"]);
    assert_eq!(bare.pods("component-name=api"), before);
    load.assert_no_error();
}

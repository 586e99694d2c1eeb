use base64::{Engine, prelude::BASE64_STANDARD};

use crate::prelude::*;

fn on(environment: &str, name: &str, value: &str) -> Value {
    with(
        release(name, &[config(name, value)]),
        &format!("spec: {{environmentName: {environment}}}"),
    )
}

#[test]
fn a_plane_that_never_answers_delays_no_other_and_its_releases_say_why() {
    let lab = Lab::shared();
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = Proxy::start(&lab);
    lab.add_plane("mute", &lab.data, |spec| {
        spec["kubernetesCluster"]["server"] =
            json!(format!("https://{}", mute.local_addr().unwrap()))
    });
    lab.add_plane("fading", &lab.data, |_| ());
    proxy.carry(&lab, "DataPlane/fading");
    lab.control
        .reports("DataPlane/fading", "PlaneReachable", &[&proxy.server]);
    lab.apply([on("fading", "f", "1")]);
    lab.control.ready("Release/f");
    proxy.set(Link::Silent);
    lab.apply(
        (0..20)
            .map(|index| on("mute", &format!("m{index}"), "1"))
            .chain([on("fading", "f", "2"), on("development", "live", "1")]),
    );
    lab.control.ready("Release/live");
    lab.control.reports(
        "Release/m19",
        "PlaneUnreachable",
        &["DataPlane", "mute", "no answer"],
    );
    lab.control
        .reports("DataPlane/mute", "PlaneUnreachable", &["no answer"]);
    lab.control
        .reports("Release/f", "PlaneUnreachable", &["fading", "no answer"]);
    // The live one was done before any wait for the dead ones had ended.
    let events = lab.control.select("Event", "");
    let first = |reason: &str, about: &str| {
        let fitting = events.iter().filter(|event| {
            event["reason"] == reason && text(&event["involvedObject"]["name"]).starts_with(about)
        });
        fitting
            .filter(|event| event["involvedObject"]["kind"] == "Release")
            .filter_map(|event| text(&event["metadata"]["name"]).rsplit('.').next())
            .min()
            .unwrap()
    };
    assert!(first("ResourcesActive", "live") < first("PlaneUnreachable", ""));
    lab.control.remove("Release/m0");
    proxy.set(Link::Sound);
    lab.control.ready("Release/f");
}

#[test]
fn objects_move_to_a_new_environment_or_cluster_and_then_leave_the_old() {
    let lab = Lab::shared();
    let other = Lab::alone();
    lab.apply([on("development", "r", "1")]);
    lab.control.ready("Release/r");
    lab.apply([on("staging", "r", "1")]);
    lab.control.ready("Release/r");
    assert!(lab.home_in("staging").has("ConfigMap/r") && !lab.data.has("ConfigMap/r"));

    let repoint = |plane: &str| {
        lab.control.patch(
            "Environment/staging",
            json!({ "spec": { "dataPlaneRef": plane } }),
        );
        lab.control.until("Release/r", |found| {
            found["status"]["plane"]["name"] == plane && found["status"]["otherPlanes"].is_null()
        });
        lab.control.ready("Release/r");
    };
    let namespace = lab.home_in("staging").cluster.namespace;
    let uid = lab.home_in("staging").uid("ConfigMap/r");
    lab.add_plane("same-cluster", &lab.data, |_| ());
    repoint("same-cluster");
    lab.control.until("Project/default", |found| {
        found["status"].to_string().contains("same-cluster")
    });
    assert_eq!(lab.home_in("staging").uid("ConfigMap/r"), uid);

    lab.add_plane("far", &other.data, |_| ());
    repoint("far");
    assert!(
        other.data.within(&namespace).has("ConfigMap/r")
            && !lab.home_in("staging").has("ConfigMap/r")
    );
    lab.data.await_gone(&format!("Namespace/{namespace}"));

    // Where the plane is gone for good, the way out is named and works.
    drop(other);
    lab.control.try_delete("Release/r").unwrap();
    lab.control.reports(
        "Release/r",
        "CleanupFailed",
        &["pavane.dev/deletion-policy: orphan"],
    );
    lab.control
        .annotate("Release/r", labels::DELETION_POLICY, "orphan");
    lab.control.await_gone("Release/r");
}

#[test]
fn another_namespaces_environment_is_used_only_under_the_flag() {
    let lab = Lab::alone();
    lab.apply([object("v1", "Namespace", "guest", "{}")]);
    let guest = lab.control.within("guest");
    guest.apply(&on("development", "r", "1"));
    guest.reports("Release/r", "EnvironmentNotFound", &["development"]);
    lab.platform
        .services
        .start("release-controller", &["--fallback-namespace"])
        .unwrap();
    guest.ready("Release/r");
    guest.remove("Release/r");
    assert!(
        !lab.data
            .within(&names::project_namespace("guest", "default", "development"))
            .has("ConfigMap/r")
    );
}

#[test]
fn inline_credentials_work_with_a_warning_and_appear_nowhere() {
    // Only processes of their own have logs of their own.
    let lab = Lab::alone();
    let data = lab.data.cluster.as_plane("", "").unwrap().1["data"].clone();
    let plain = String::from_utf8(BASE64_STANDARD.decode(text(&data["tls.key"])).unwrap()).unwrap();
    let mtls =
        json!({ "clientCert": { "value": data["tls.crt"] }, "clientKey": { "value": plain } });
    lab.add_plane("inline", &lab.data, |spec| {
        (
            spec["kubernetesCluster"]["auth"]["mtls"],
            spec["kubernetesCluster"]["tls"]["ca"],
        ) = (mtls, json!({ "value": data["ca.crt"] }))
    });
    let plane = lab.control.ready("DataPlane/inline");
    assert_eq!(
        condition(&plane, "CredentialProtected")["reason"],
        "InlineCredential"
    );
    assert_has(
        &plane["status"],
        &["\"version\":\"v1.", "HTTPRoute.gateway.networking.k8s.io"],
    );

    lab.add_plane("wrong", &lab.data, |spec| {
        spec["kubernetesCluster"]["auth"] = json!({ "bearerToken": { "value": "hunter2-token" } })
    });
    let wrong = lab
        .control
        .reports("DataPlane/wrong", "CredentialRefused", &["does not accept"]);
    becomes(|| lab.events("CredentialRefused").is_empty(), false);
    let read = |service: &&str| {
        std::fs::read_to_string(lab.platform.folder.path.join(format!("logs/{service}.log")))
            .unwrap()
    };
    let log = String::from_iter(pavane::dev::NAMES.iter().map(read));
    assert_has(&log, &["InlineCredential", "does not accept"]);
    let told = format!(
        "{log}{}{}{}",
        plane["status"],
        wrong["status"],
        json!(lab.control.select("Event", ""))
    );
    assert!(!told.contains("hunter2") && !told.contains(plain.lines().nth(1).unwrap()));
}

#[test]
fn tls_is_always_verified_and_passthrough_is_never_a_fallback() {
    let lab = Lab::shared();
    lab.add_plane("untrusted", &lab.data, |spec| {
        spec["kubernetesCluster"]["tls"]["ca"] =
            json!({ "value": lab.control.cluster.authority().unwrap() })
    });
    lab.control
        .reports("DataPlane/untrusted", "PlaneUnreachable", &["certificate"]);
    for manifest in &grant(
        &lab.org,
        true,
        "[{apiGroups: ['*'], resources: ['*'], verbs: [get, list, watch]}]",
    ) {
        lab.data.apply(manifest);
    }
    lab.add_plane(
        "weak",
        &Plane::connect(&lab.kubeconfig_of(1, &lab.org, "nobody"), "default"),
        |_| (),
    );
    lab.control
        .reports("DataPlane/weak", "CredentialRefused", &["passthrough"]);
    lab.control.patch(
        "DataPlane/weak",
        json!({ "spec": { "kubernetesCluster": { "passthrough": true } } }),
    );
    lab.control.ready("DataPlane/weak");
}

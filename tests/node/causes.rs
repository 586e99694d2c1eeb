use crate::prelude::*;

const DEGRADED: &str = "ResourceHealthDegraded";

/// A Service of its own class, whose pod has this patch.
fn with_pod(name: &str, script: &str, pod: &str) -> Vec<Value> {
    let mut all = scripted(name, script).to_vec();
    all[2]["spec"]["className"] = json!(name);
    all.push(ours(
        "ServiceClass",
        name,
        json!({ "deploymentTemplate": { "template": { "spec": yaml(pod) } } }),
    ));
    all
}

#[test]
fn what_keeps_a_pod_from_serving_climbs_to_its_component() {
    let Some(up) = shared() else { return };
    let idle = "trap exit TERM; sleep 1000 & wait";
    let mounting = |volume: &str| {
        format!(
            "{{containers: [{{name: main, volumeMounts: [{{name: v, mountPath: /v}}]}}], volumes: [{{name: v, {volume}}}]}}"
        )
    };
    up.apply(with_pod(
        "huge",
        idle,
        "containers: [{name: main, resources: {requests: {cpu: '1000'}}}]",
    ));
    up.apply(with_pod(
        "no-claim",
        idle,
        &mounting("persistentVolumeClaim: {claimName: lost}"),
    ));
    up.apply(with_pod(
        "no-file",
        idle,
        &mounting("secret: {secretName: absent}"),
    ));
    up.apply(with_pod(
        "no-variable",
        idle,
        "containers: [{name: main, envFrom: [{secretRef: {name: absent}}]}]",
    ));
    up.apply(with_pod(
        "no-program",
        idle,
        "initContainers: [{name: first, image: 'pavane/busybox:local', command: [/nothing]}]",
    ));
    up.apply(with_pod(
        "dead",
        idle,
        "containers: [{name: main, livenessProbe: {tcpSocket: {}, periodSeconds: 1, failureThreshold: 1}}]",
    ));
    up.apply(scripted("deaf", idle));
    let mut crash = scripted(
        "crash",
        "echo starting; echo \"no database takes $PASSWORD\" >&2; exit 3",
    );
    crash[2]["spec"]["application"] = yaml("envFrom: [{secretRef: {name: database}}]");
    up.apply(
        [secret("database", json!({ "PASSWORD": "hunter2-s3cret" }))]
            .into_iter()
            .chain(crash),
    );

    let expected: [(&str, &str, &[&str]); 8] = [
        ("huge", DEGRADED, &["Unschedulable", "Insufficient cpu"]),
        (
            "no-claim",
            DEGRADED,
            &["Unschedulable", "persistentvolumeclaim \"lost\" not found"],
        ),
        (
            "no-file",
            DEGRADED,
            &["FailedMount", "secret \"absent\" not found"],
        ),
        (
            "no-variable",
            DEGRADED,
            &["CreateContainerConfigError", "secret \"absent\" not found"],
        ),
        (
            "no-program",
            DEGRADED,
            &["container first can't start", "/nothing"],
        ),
        (
            "dead",
            DEGRADED,
            &["Liveness probe failed", "connection refused"],
        ),
        (
            "deaf",
            "ResourceHealthProgressing",
            &[
                "ProbeFailing",
                "Readiness probe failed",
                "connection refused",
            ],
        ),
        (
            "crash",
            DEGRADED,
            &["exit code 3", "starting", "no database takes ***"],
        ),
    ];
    for (name, reason, parts) in expected {
        up.control
            .reports(&format!("Component/{name}"), reason, parts);
    }
    let told = json!(
        ["Release", "ServiceBinding", "Component", "Event"].map(|kind| up.control.select(kind, ""))
    );
    assert!(!told.to_string().contains("hunter2"));

    up.apply([secret("absent", json!({ "KEY": "value" }))]);
    up.control.ready("Component/no-variable");
    up.control.ready("Component/no-file");
    for (name, ..) in &expected {
        up.control.try_delete(&format!("Component/{name}")).unwrap();
    }
}

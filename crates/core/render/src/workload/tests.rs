use api_types::decode;

use super::*;
use crate::{
    BuiltInType, Group, Names, Place, Port,
    types::{Server, Task},
};

fn render(
    component_type: impl BuiltInType + 'static,
    application: Value,
    change: impl FnOnce(&mut App),
) -> Result<Rendered, Problem> {
    let place = Place {
        environment: "dev".into(),
        ..Default::default()
    };
    let group = json!({ "configurations": [
            { "key": "host", "values": [{ "value": "db" }] },
            { "key": "pass", "values": [{ "vaultKey": "secret/db: x" }] },
            { "key": "unused", "values": [{ "value": "never leaves" }] },
        ] });
    let mut app = App {
        place: &place,
        names: Names::of_binding("cart"),
        labels: [("component-name".into(), "cart".into())].into(),
        component_type: std::sync::Arc::new(component_type),
        composed: None,
        containers: decode(&json!({ "app": { "image": "cart:1" } })).unwrap(),
        main: "app".into(),
        application: decode(&application).unwrap(),
        ports: [
            Port {
                number: 53,
                udp: true,
            },
            Port {
                number: 53,
                udp: false,
            },
        ]
        .into(),
        groups: [(
            "db".into(),
            Group {
                name: "db".into(),
                spec: decode(&group).unwrap(),
            },
        )]
        .into(),
        suspended: false,
        restarted_at: None,
        hook_jobs: Default::default(),
        digests: Default::default(),
    };
    change(&mut app);
    workload(&app)
}

fn server() -> Server {
    let main =
        json!({ "name": "main", "resources": { "requests": { "cpu": "500m", "memory": "64Mi" } } });
    Server(
            decode(
                &json!({ "deploymentTemplate": { "replicas": 3, "template": { "spec": { "containers": [main] } } } }),
            )
            .unwrap(),
        )
}

fn from_group(variable: &str, key: &str) -> Value {
    json!({ "key": variable, "valueFrom": { "configurationGroupRef": { "name": "db", "key": key } } })
}

#[test]
fn a_server_with_everything() {
    let application = json!({
        "env": [from_group("HOST", "host"), from_group("PASS", "pass")],
        "fileMounts": [{ "mountPath": "/etc/app.conf", "value": "a=1" }],
        "resourceLimits": { "cpu": "250m" },
        "probes": { "readinessProbe": { "tcpSocket": { "port": 53 } } },
        "scaling": { "hpa": { "maxReplicas": 5 } },
    });
    insta::assert_json_snapshot!(render(server(), application, |_| ()).unwrap().objects);
}

#[test]
fn a_classes_probe_without_a_port_gets_the_first_tcp_port_or_is_dropped() {
    let main = json!({ "name": "main", "readinessProbe": { "tcpSocket": {} }, "livenessProbe": { "httpGet": { "port": 9 } } });
    let class =
        json!({ "deploymentTemplate": { "template": { "spec": { "containers": [main] } } } });
    let probes = |ports: &[(i32, bool)]| {
        let ports = ports
            .iter()
            .map(|&(number, udp)| Port { number, udp })
            .collect();
        let rendered = render(Server(decode(&class).unwrap()), json!({}), |app| {
            app.ports = ports
        })
        .unwrap();
        let main = &rendered.objects[0].1["spec"]["template"]["spec"]["containers"][0];
        json!([
            main["readinessProbe"],
            main["livenessProbe"]["httpGet"]["port"]
        ])
    };
    assert_eq!(
        probes(&[(53, true), (80, false), (90, false)]),
        json!([{ "tcpSocket": { "port": 80 } }, 9])
    );
    assert_eq!(probes(&[(53, true)]), json!([null, 9]));
}

#[test]
fn a_task_has_its_defaults() {
    let task = || Task {
        template: None,
        is_manual: false,
    };
    let application = json!({ "task": { "disabled": true, "schedule": { "cron": "0 * * * *" } } });
    insta::assert_json_snapshot!(
        render(task(), application, |app| app.ports.clear())
            .unwrap()
            .objects
    );
    assert!(
        render(task(), json!({}), |_| ())
            .unwrap_err()
            .message
            .contains("needs a schedule")
    );
}

#[test]
fn suspending_scales_to_zero_and_drops_the_autoscaler() {
    let objects = render(
        server(),
        json!({ "scaling": { "hpa": { "maxReplicas": 5 } } }),
        |app| app.suspended = true,
    )
    .unwrap()
    .objects;
    assert_eq!(
        Vec::from_iter(objects.iter().map(|(id, _)| id)),
        ["cart-deployment", "cart-service"]
    );
    assert_eq!(objects[0].1["spec"]["replicas"], 0);
}

#[test]
fn a_missing_reference_knows_whether_it_takes_a_value_away() {
    let with = |env: Value| render(server(), json!({ "env": env }), |_| ()).unwrap();
    let broken = with(json!([from_group("HOST", "typo")]));
    let takes_away = |old: Rendered| broken.missing[0].takes_away(&old.objects, &broken.objects);
    assert!(takes_away(with(json!([from_group("HOST", "host")]))));
    assert!(takes_away(with(
        json!([{ "key": "HOST", "value": "plain" }])
    )));
    assert!(!takes_away(with(json!([]))));
}

fn of_kind<'a>(rendered: &'a Rendered, kind: &str) -> Vec<&'a Value> {
    rendered
        .objects
        .iter()
        .map(|(_, object)| object)
        .filter(|object| object["kind"] == kind)
        .collect()
}

#[test]
fn a_volume_is_kept_unless_it_says_otherwise_and_has_one_pod_at_a_time() {
    let volume = |name: &str, policy: Value| json!({ "name": name, "mountPath": format!("/{name}"), "size": "1Gi", "deletionPolicy": policy });
    let volumes = json!([volume("a", Value::Null), volume("b", json!("Delete"))]);
    let rendered = render(server(), json!({ "volumes": volumes }), |_| ()).unwrap();
    let marks = of_kind(&rendered, "PersistentVolumeClaim")
        .into_iter()
        .map(|claim| &claim["metadata"]["annotations"]);
    assert_eq!(
        json!(Vec::from_iter(marks)),
        json!([{ "pavane.dev/prune": "disabled" }, null])
    );
    let spec = &of_kind(&rendered, "Deployment")[0]["spec"];
    assert_eq!(
        json!([spec["replicas"], spec["strategy"]]),
        json!([1, { "type": "Recreate" }])
    );
    assert_eq!(
        spec["template"]["spec"]["containers"][0]["volumeMounts"][1]["mountPath"],
        "/b"
    );
    let refusal = |application| render(server(), application, |_| ()).unwrap_err().message;
    assert!(refusal(json!({ "volumes": volumes, "replicas": 2 })).contains("only one pod"));
    let clash =
        refusal(json!({ "volumes": volumes, "fileMounts": [{ "mountPath": "/b/", "value": "" }] }));
    assert!(
        clash.starts_with("application.volumes[1].mountPath: fileMounts[0] is at"),
        "{clash}"
    );
}

#[test]
#[expect(clippy::too_many_lines, reason = "it is one scenario")]
fn a_hook_has_its_own_wave_and_configuration_and_is_named_for_its_version() {
    let hooks = json!({ "preDeploy": { "command": ["migrate"] }, "postDeploy": { "args": ["warm"], "timeout": "1m" } });
    let application = |key: &str| json!({ "hooks": hooks, "env": [from_group("V", key)], "probes": { "readinessProbe": { "tcpSocket": { "port": 53 } } } });
    let with_proxy = |app: &mut App| {
        drop(
            app.containers
                .insert("proxy".into(), decode(&json!({ "image": "p" })).unwrap()),
        )
    };
    let rendered = render(server(), application("host"), with_proxy).unwrap();
    let waves = rendered.objects.iter().map(|(_, object)| {
        json!([
            object["kind"],
            object["metadata"]["annotations"]["pavane.dev/wave"]
        ])
    });
    assert_eq!(
        Value::from_iter(waves),
        json!([
            ["ConfigMap", null],
            ["Deployment", null],
            ["Service", null],
            ["PodDisruptionBudget", null],
            ["ConfigMap", "-1"],
            ["Job", "-1"],
            ["ConfigMap", "1"],
            ["Job", "1"]
        ])
    );
    let pod = &of_kind(&rendered, "Job")[0]["spec"]["template"]["spec"];
    let main = &pod["containers"][0];
    assert_eq!(
        main["env"][0]["valueFrom"]["configMapKeyRef"]["name"],
        of_kind(&rendered, "ConfigMap")[1]["metadata"]["name"]
    );
    assert_eq!(
        json!([
            main["command"],
            main["readinessProbe"],
            pod["initContainers"][0]["restartPolicy"]
        ]),
        json!([["migrate"], null, "Always"])
    );
    let jobs = |rendered: &Rendered| {
        Vec::from_iter(
            of_kind(rendered, "Job")
                .iter()
                .map(|job| api_types::text(&job["metadata"]["name"]).to_owned()),
        )
    };
    assert_eq!(
        jobs(&render(server(), application("unused"), |_| ()).unwrap()),
        jobs(&rendered)
    );
    let newer = render(server(), application("host"), |app| {
        app.containers.get_mut("app").unwrap().image = "cart:2".into()
    });
    assert_ne!(jobs(&newer.unwrap())[0], jobs(&rendered)[0]);
    let again = render(server(), application("host"), |app| {
        app.hook_jobs
            .extend(jobs(&rendered).into_iter().map(|job| (job, None)))
    })
    .unwrap();
    assert_eq!(again.objects.len(), 4);
}

#[test]
fn plain_settings_reach_their_containers_and_objects() {
    let application = json!({
        "replicas": 4,
        "resourceRequests": { "memory": "1Gi" },
        "sidecars": { "proxy": { "resourceLimits": { "cpu": "1" }, "probes": { "startupProbe": { "tcpSocket": { "port": 1 } } } }, "typo": {} },
        "availability": { "spread": ["Zone"] },
        "serviceAccount": { "annotations": { "role": "r" } },
        "aliases": ["cart"],
    });
    let main = json!({ "name": "main", "resources": { "limits": { "memory": "64Mi" } } });
    let class = json!({ "deploymentTemplate": { "template": { "spec": { "containers": [main, { "name": "proxy", "image": "p" }] } } } });
    let rendered = render(Server(decode(&class).unwrap()), application, |_| ()).unwrap();
    let spec = &of_kind(&rendered, "Deployment")[0]["spec"];
    let pod = &spec["template"]["spec"];
    assert_eq!(
        json!([
            spec["replicas"],
            pod["topologySpreadConstraints"][0]["topologyKey"]
        ]),
        json!([4, "topology.kubernetes.io/zone"])
    );
    assert_eq!(
        pod["containers"][0]["resources"],
        json!({ "limits": { "memory": "1Gi" }, "requests": { "memory": "1Gi" } })
    );
    assert_eq!(
        json!([
            pod["containers"][1]["resources"],
            pod["containers"][1]["startupProbe"]["tcpSocket"]
        ]),
        json!([{ "limits": { "cpu": "1" } }, { "port": 1 }])
    );
    assert_eq!(
        pod["serviceAccountName"],
        of_kind(&rendered, "ServiceAccount")[0]["metadata"]["name"]
    );
    assert_eq!(
        of_kind(&rendered, "PodDisruptionBudget")[0]["spec"]["maxUnavailable"],
        1
    );
    assert_eq!(of_kind(&rendered, "Service")[1]["metadata"]["name"], "cart");
    assert_eq!(
        rendered.notes,
        ["application.sidecars.typo: no container but the main one has that name"]
    );
}

#[test]
fn a_template_of_the_wrong_shape_is_named() {
    let shape = Server(
        decode(&json!({ "deploymentTemplate": { "template": { "spec": { "containers": "x" } } } }))
            .unwrap(),
    );
    assert!(
        render(shape, json!({}), |_| ())
            .unwrap_err()
            .message
            .contains("deploymentTemplate: template.spec.containers")
    );
}

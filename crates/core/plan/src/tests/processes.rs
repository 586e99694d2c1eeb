//! Processes, in both flows.

use api_types::{RolloutPhase, labels, text};
use fixtures::*;
use render::{Manifest, canary, processes};

use super::both_flows::{Component, Flow};

const FLOWS: [Flow; 2] = [Flow::Binding, Flow::Track];
const BOTH: &str = "processes: {worker: {command: [work], replicas: 2}, nightly: {command: [sum], schedule: '0 3 * * *'}}";
const CANARY: &str = "rollout: {canary: {steps: [{weight: 50}, {pause: manual}]}}";
const HOOK: &str = "hooks: {preDeploy: {command: [migrate]}}";

fn workload<'a>(objects: &'a [Manifest], process: &str) -> &'a Value {
    let mut all = objects.iter().map(|(_, object)| object);
    all.find(|object| {
        canary::is_workload(object) && processes::name_of(object).unwrap_or("main") == process
    })
    .unwrap_or(&Value::Null)
}

fn container<'a>(objects: &'a [Manifest], process: &str) -> &'a Value {
    &canary::pod_template(workload(objects, process))["spec"]["containers"][0]
}

fn images(objects: &[Manifest]) -> [&str; 3] {
    ["main", "worker", "nightly"].map(|process| text(&container(objects, process)["image"]))
}

#[test]
fn a_process_has_the_image_and_the_variables_and_gets_no_request() {
    for flow in FLOWS {
        let application = "args: [serve], env: [{key: A, value: '1'}, {key: B, value: '1'}], probes: {livenessProbe: {tcpSocket: {port: 1}}}, \
            processes: {worker: {command: [work], env: [{key: B, value: '2'}]}}";
        let objects = Component::new(flow, vec![])
            .deploy("cart:1", application)
            .unwrap();
        let expected = "{name: main, image: 'cart:1', command: [work], env: [{name: A, value: '1'}, {name: B, value: '2'}]}";
        let mut found = container(&objects, "worker").clone();
        found
            .as_object_mut()
            .unwrap()
            .retain(|field, _| !["resources", "securityContext"].contains(&field.as_str()));
        assert_eq!(found, yaml(expected), "{flow:?}");
        let pods = &canary::pod_template(workload(&objects, "worker"))["metadata"]["labels"];
        let selector = workload(&objects, "main")["spec"]["selector"]["matchLabels"]
            .as_object()
            .unwrap();
        assert!(selector.iter().any(|(key, value)| pods[key] != *value));
    }
}

#[test]
fn processes_wait_for_the_hook_and_for_the_canary_and_take_a_scale_meanwhile() {
    for flow in FLOWS {
        for gate in [HOOK, CANARY] {
            let mut component = Component::new(flow, vec![]);
            component.serve("cart:1", &format!("{BOTH}, {gate}"));
            let scaled = format!("{}, {gate}", BOTH.replace("replicas: 2", "replicas: 5"));
            let objects = component.deploy("cart:2", &scaled).unwrap();
            assert_eq!(images(&objects), ["cart:1"; 3], "{flow:?} {gate}");
            assert_eq!(
                [
                    &workload(&objects, "main")["spec"]["replicas"],
                    &workload(&objects, "worker")["spec"]["replicas"]
                ],
                [1, 5]
            );
            if gate == CANARY {
                component.enter(RolloutPhase::Replacing);
                assert_eq!(
                    images(&component.deploy("cart:2", &scaled).unwrap()),
                    ["cart:2"; 3]
                );
            }
        }
    }
}

#[test]
fn a_command_makes_a_version_and_a_count_none_and_neither_replaces_the_main_pods() {
    let main = |application: &str| {
        let objects = Component::new(Flow::Binding, vec![])
            .deploy("cart:1", application)
            .unwrap();
        let main = workload(&objects, "main");
        (canary::version(main), canary::pod_template(main).clone())
    };
    let (version, pods) = main(BOTH);
    for (old, new, is_a_version) in [
        ("[work]", "[rest]", true),
        ("0 3", "0 4", true),
        ("replicas: 2", "replicas: 3", false),
        ("replicas: 2", "disabled: true, restartedAt: now", false),
        (BOTH, "", true),
    ] {
        let changed = main(&BOTH.replace(old, new));
        assert_eq!(
            (changed.0 != version, &changed.1),
            (is_a_version, &pods),
            "{new}"
        );
    }
}

#[test]
fn a_process_that_the_candidate_drops_runs_on_and_one_that_it_adds_waits() {
    for flow in FLOWS {
        let mut component = Component::new(flow, vec![]);
        component.serve("cart:1", &format!("{BOTH}, {CANARY}"));
        let other = format!(
            "processes: {{mailer: {{command: [mail], scaling: {{hpa: {{maxReplicas: 3}}}}}}}}, {CANARY}"
        );
        let objects = component.deploy("cart:2", &other).unwrap();
        assert_eq!(workload(&objects, "worker")["spec"]["replicas"], 2);
        assert!(
            objects
                .iter()
                .all(|(_, object)| object["metadata"]["labels"][labels::PROCESS] != "mailer")
        );
    }
}

#[test]
fn an_environment_changes_or_switches_off_a_process_and_brings_none() {
    let own = "application: {processes: {worker: {replicas: 4}, nightly: {disabled: true}, gone: {command: [bill]}}}";
    for flow in FLOWS {
        let objects = Component::new(flow, vec![settings("cart", "development", own)])
            .deploy("cart:1", BOTH)
            .unwrap();
        assert_eq!(workload(&objects, "worker")["spec"]["replicas"], 4);
        assert_eq!(workload(&objects, "nightly")["spec"]["suspend"], true);
        assert!(workload(&objects, "gone").is_null());
    }
}

#[test]
fn a_volume_is_of_one_process_and_its_claim_outlives_that() {
    let volume =
        |process: &str| format!("volumes: [{{name: data, mountPath: /data, size: 1Gi{process}}}]");
    for flow in FLOWS {
        let deploy =
            |application: String| Component::new(flow, vec![]).deploy("cart:1", &application);
        for (process, processes, cause) in [
            ("", BOTH, "volumes[0].process: two processes can't share"),
            (
                ", process: nightly",
                BOTH,
                "volumes[0].process: a process with a schedule",
            ),
            (
                ", process: worker",
                BOTH,
                "processes.worker.volumes: only one pod",
            ),
            (
                ", process: worker",
                "",
                "volumes[0].process: there is no process",
            ),
        ] {
            let message = deploy(format!("{}, {processes}", volume(process)))
                .unwrap_err()
                .message;
            assert!(message.contains(cause), "{message}");
        }
        let objects = deploy(format!(
            "{}, replicas: 3, processes: {{worker: {{command: [work]}}}}",
            volume(", process: worker")
        ))
        .unwrap();
        assert_eq!(
            container(&objects, "worker")["volumeMounts"][0]["mountPath"],
            "/data"
        );
        assert!(container(&objects, "main")["volumeMounts"].is_null());
        let (_, claim) = objects
            .iter()
            .find(|(_, object)| object["kind"] == "PersistentVolumeClaim")
            .unwrap();
        assert_eq!(claim["metadata"]["annotations"][labels::PRUNE], "disabled");
    }
}

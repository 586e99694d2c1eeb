use crate::prelude::*;

/// Waits until the Release's objects have these healths, in order.
#[track_caller]
fn healths(lab: &Lab, expected: &[&str]) -> Value {
    lab.control.until("Release/r", |found| {
        items(&found["status"]["resources"])
            .iter()
            .map(|record| text(&record["healthStatus"]))
            .eq(expected.iter().copied())
    })
}

#[test]
fn workloads_are_judged_by_their_rollout_and_their_pods() {
    let lab = Lab::shared();
    let all = |image: &str| {
        ["Deployment", "StatefulSet", "DaemonSet"]
            .map(|kind| pods(kind, &kind.to_lowercase(), image))
    };
    lab.apply([release("r", &all("good"))]);
    assert_eq!(
        healths(&lab, &["Healthy"; 3])["status"]["resources"][0]["status"]["availableReplicas"],
        1
    );
    lab.apply([release("r", &all("fail-pull"))]);
    healths(&lab, &["Degraded"; 3]);
    lab.control
        .reports("Release/r", "ImagePullBackOff", &["can't pull fail-pull"]);
    let [zero, paused] = ["replicas: 0", "paused: true"].map(|field| {
        with(
            pods("Deployment", &field[..6], "good"),
            &format!("spec: {{{field}}}"),
        )
    });
    lab.apply([release(
        "r",
        &[pods("Deployment", "deployment", "fail-crash"), zero, paused],
    )]);
    healths(&lab, &["Degraded", "Suspended", "Suspended"]);
    lab.control
        .reports("Release/r", "CrashLoopBackOff", &["keeps crashing"]);

    // No node that we can start enforces a memory limit, so the kubelet's word for it is simulated.
    let is_crashing = |pod: &Value| pod["status"].to_string().contains("CrashLoopBackOff");
    let pod = lab
        .data
        .select("Pod", "app=deployment")
        .into_iter()
        .find(is_crashing)
        .unwrap();
    let mut containers = pod["status"]["containerStatuses"].clone();
    containers[0]["lastState"] = yaml("terminated: {exitCode: 137, reason: OOMKilled}");
    lab.data.set_status(
        &format!("Pod/{}", text(&pod["metadata"]["name"])),
        json!({ "containerStatuses": containers }),
    );
    lab.control
        .reports("Release/r", "OOMKilled", &["resourceLimits.memory"]);
}

#[test]
fn a_rollout_past_its_deadline_is_degraded() {
    let lab = Lab::shared();
    // No controller ever opens this gate.
    let stuck =
        "spec: {progressDeadlineSeconds: 1, template: {spec: {schedulingGates: [{name: never}]}}}";
    lab.apply([release(
        "r",
        &[with(pods("Deployment", "d", "good"), stuck)],
    )]);
    lab.control
        .reports("Release/r", "ProgressDeadlineExceeded", &[]);
}

#[test]
fn jobs_cron_jobs_pods_claims_and_load_balancers_are_judged_by_their_status() {
    let lab = Lab::shared();
    let pod = |image: &str| {
        format!("{{restartPolicy: Never, containers: [{{name: main, image: {image}}}]}}")
    };
    let job = |image: &str| {
        object(
            "batch/v1",
            "Job",
            image,
            &format!(
                "spec: {{backoffLimit: 0, template: {{spec: {}}}}}",
                pod(image)
            ),
        )
    };
    let cron = |suspend: bool| {
        let spec = format!(
            "spec: {{suspend: {suspend}, schedule: '@yearly', jobTemplate: {{spec: {{template: {{spec: {}}}}}}}}}",
            pod("good")
        );
        object("batch/v1", "CronJob", &suspend.to_string(), &spec)
    };
    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        "c",
        "spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}",
    );
    let balancer = object(
        "v1",
        "Service",
        "s",
        "spec: {type: LoadBalancer, ports: [{port: 80}]}",
    );
    let bare = object("v1", "Pod", "p", &format!("spec: {}", pod("fail-crash")));
    lab.apply([release(
        "r",
        &[
            job("good"),
            job("fail-crash"),
            cron(false),
            cron(true),
            bare,
            claim,
            balancer,
        ],
    )]);
    let before = healths(
        &lab,
        &[
            "Healthy",
            "Degraded",
            "Healthy",
            "Suspended",
            "Degraded",
            "Progressing",
            "Progressing",
        ],
    );
    lab.data
        .set_status("PersistentVolumeClaim/c", json!({ "phase": "Bound" }));
    lab.data.set_status(
        "Service/s",
        json!({ "loadBalancer": { "ingress": [{ "hostname": "lb.example" }] } }),
    );
    let after = healths(
        &lab,
        &[
            "Healthy",
            "Degraded",
            "Healthy",
            "Suspended",
            "Degraded",
            "Healthy",
            "Healthy",
        ],
    );
    assert!(before["status"]["resources"][2]["lastObservedTime"].is_string());
    assert_eq!(
        before["status"]["resources"][2],
        after["status"]["resources"][2]
    );
}

fn conditions(r#type: &str, status: &str, reason: &str) -> Value {
    json!([{ "type": r#type, "status": status, "reason": reason, "message": "no", "lastTransitionTime": api_types::now() }])
}

fn answer_route(lab: &Lab, conditions: Value) {
    let answer = json!({ "parentRef": { "name": "gateway" }, "controllerName": "tests.example/gateway", "conditions": conditions });
    lab.data
        .set_status("HTTPRoute/h", json!({ "parents": [answer] }));
}

#[test]
fn a_new_route_waits_for_its_backend_but_not_for_ever() {
    let lab = Lab::shared();
    lab.apply([release("r", &[route("h")])]);
    healths(&lab, &["Healthy"]);
    answer_route(&lab, conditions("ResolvedRefs", "False", "BackendNotFound"));
    lab.control.reports(
        "Release/r",
        "ResourceHealthProgressing",
        &["BackendNotFound"],
    );
    lab.control.reports("Release/r", "BackendNotFound", &[]);
    healths(&lab, &["Degraded"]);
}

#[test]
fn a_route_is_healthy_until_its_controller_rejects_it_and_any_other_kind_goes_by_its_conditions() {
    let lab = Lab::shared();
    let (definition, thing) = crate::apply::custom(&lab);
    lab.apply([release("r", &[definition, thing.clone(), route("h")])]);
    healths(&lab, &["Healthy"; 3]);
    let said = |r#type: &str, status: &str| conditions(r#type, status, "Because");
    answer_route(&lab, said("Accepted", "False"));
    let set = |status: Value| {
        let api = block_on(lab.data.cluster.api_for(&thing)).unwrap();
        block_on(api.patch_status(
            "t",
            &Default::default(),
            &kube::api::Patch::Merge(json!({ "status": status })),
        ))
        .unwrap();
    };
    for (status, health) in [
        (
            json!({ "conditions": said("Ready", "False") }),
            "Progressing",
        ),
        (json!({ "conditions": said("Stalled", "True") }), "Degraded"),
        (
            json!({ "conditions": said("Ready", "True"), "observedGeneration": 0 }),
            "Progressing",
        ),
        (json!({ "observedGeneration": 1 }), "Healthy"),
    ] {
        set(status);
        healths(&lab, &["Healthy", health, "Degraded"]);
    }
}

use crate::prelude::*;

const ENGINES: [(&str, &str); 3] = [
    ("argo", "Workflow"),
    ("tekton", "PipelineRun"),
    ("job", "Job"),
];

fn runs(lab: &Lab) -> Plane {
    lab.data.within(&format!("openchoreo-ci-{}", lab.org))
}

fn run(kind: &str, build: &str) -> String {
    format!("{kind}/{}", names::limited(63, &[build]))
}

/// Ends a held Workflow as Argo's controller does.
fn finish(lab: &Lab, build: &str, image: &str, workload: Option<String>) {
    let node = |template: &str, name: &str, value: Option<String>| json!({ "type": "Pod", "templateName": template, "phase": "Succeeded", "outputs": { "parameters": [{ "name": name, "value": value }] } });
    let nodes = json!({ "a": node("push-step", "image", Some(image.into())), "b": node("workload-create-step", "workload-cr", workload) });
    runs(lab).await_object(&run("Workflow", build));
    runs(lab).patch(
        &run("Workflow", build),
        json!({ "status": { "phase": "Succeeded", "nodes": nodes } }),
    );
}

fn on_track(build: Value) -> Value {
    with(
        build,
        "metadata: {labels: {openchoreo.dev/deployment-track: main}}",
    )
}

fn auto_deploying(name: &str) -> [Value; 2] {
    let [component, track, ..] = tracked(name, "");
    [
        component,
        with(
            track,
            "spec: {autoDeploy: true, networkVisibilities: {http: {public: {enable: true}}}}",
        ),
    ]
}

#[test]
fn each_engine_builds_to_a_ready_service_and_a_ready_deployment() {
    let lab = Lab::shared();
    for (engine, kind) in ENGINES {
        let [component, _, service] = service(engine, "");
        let tracked = format!("{engine}-tracked");
        lab.apply([component, service, build(engine, engine, engine, "app")]);
        lab.apply(
            auto_deploying(&tracked)
                .into_iter()
                .chain([on_track(build(&tracked, &tracked, engine, "app"))]),
        );
        let built = lab.control.ready(&format!("Build/{engine}"));
        for step in &[
            "BuildInitiated",
            "BuildTriggered",
            "BuildCompleted",
            "WorkloadUpdated",
        ] {
            assert_eq!(condition(&built, step)["reason"], *step);
        }
        let image = format!(
            "registry.localhost/{}",
            text(&built["status"]["imageStatus"]["image"])
        );
        assert_eq!(
            lab.control.ready(&format!("Service/{engine}"))["status"]["image"],
            image
        );
        let marks = runs(&lab).get(&run(kind, engine))["metadata"]["labels"].clone();
        assert_eq!(
            json!([marks["uuid"], marks["target"], marks["build-name"]]),
            json!([built["metadata"]["uid"], "build", engine])
        );

        lab.control.ready(&format!("Component/{tracked}"));
        let deployment = lab
            .control
            .one("Deployment", &format!("openchoreo.dev/component={tracked}"));
        assert_has(
            &deployment["status"],
            &[
                "registry.localhost/default-",
                &lab.at("https://dev.openchoreoapis.localhost/default/"),
            ],
        );
        lab.control.remove(&format!("Build/{tracked}"));
        assert!(!runs(&lab).has(&run(kind, &tracked)));
        lab.control
            .annotate(&format!("DeployableArtifact/{tracked}"), "poke", "1");
        assert_eq!(
            format!(
                "registry.localhost/{}",
                text(
                    &lab.control.ready(&format!("DeployableArtifact/{tracked}"))["status"]["image"]
                )
            ),
            deployment["status"]["image"]
        );
    }
    for object in &[
        "ServiceAccount/workflow-sa",
        "Role/workflow-role",
        "RoleBinding/workflow-role-binding",
    ] {
        assert!(runs(&lab).has(object));
    }
}

#[test]
fn a_failure_names_its_cause_and_leaves_what_runs() {
    let lab = Lab::shared();
    lab.apply(
        service("cart", "cart:1")
            .into_iter()
            .chain(service("bank", "bank:1")),
    );
    for (manifest, reason, part) in [
        (
            build("a", "cart", "argo", "fail-build"),
            "BuildFailed",
            "step push-step",
        ),
        (
            build("b", "cart", "tekton", "fail-build"),
            "BuildFailed",
            "simulated",
        ),
        (
            build("c", "cart", "job", "fail-build"),
            "BuildFailed",
            "step clone: exit code 1",
        ),
        (
            build("d", "cart", "make", "app"),
            "UnknownEngine",
            "argo, tekton, job",
        ),
        (
            with(
                build("e", "cart", "job", "app"),
                "spec: {templateRef: {name: absent}}",
            ),
            "TemplateNotFound",
            "\"absent\"",
        ),
        (
            with(
                build("f", "cart", "job", "app"),
                "metadata: {labels: {openchoreo.dev/build-plane: absent}}",
            ),
            "BuildPlaneNotFound",
            "\"absent\"",
        ),
        (
            with(
                build("g", "cart", "job", "app"),
                "spec: {repository: {secretRef: default-plane-credential}}",
            ),
            "SecretNotFound",
            "label",
        ),
    ] {
        lab.control
            .reports(&name_of(&lab.control.apply(&manifest)), reason, &[part]);
    }
    let stolen = with(workload("cart", "evil:1"), "metadata: {name: bank}").to_string();
    for (name, image, printed, reason, part) in [
        ("h", "", None, "BuildFailed", "no image"),
        (
            "i",
            "cart:2",
            Some("kind: [".into()),
            "WorkloadUpdateFailed",
            "the printed Workload",
        ),
        (
            "j",
            "cart:2",
            Some(workload("bank", "evil:1").to_string()),
            "WorkloadUpdateFailed",
            "another component's",
        ),
        (
            "k",
            "cart:2",
            Some(stolen),
            "WorkloadUpdateFailed",
            "Workload bank is another component's",
        ),
    ] {
        lab.apply([build(name, "cart", "argo", "hold-build")]);
        finish(&lab, name, image, printed);
        lab.control
            .reports(&format!("Build/{name}"), reason, &[part]);
    }
    lab.apply([build("vanishing", "cart", "argo", "hold-build")]);
    lab.control
        .reports("Build/vanishing", "BuildInProgress", &["is running"]);
    runs(&lab).remove(&run("Workflow", "vanishing"));
    lab.control.reports(
        "Build/vanishing",
        "BuildFailed",
        &["deleted before it ended"],
    );
    for workload in &["Workload/cart", "Workload/bank"] {
        assert_eq!(lab.control.get(workload)["metadata"]["generation"], 1);
    }
}

#[test]
fn builds_that_end_out_of_order_leave_the_newer_image_and_one_made_again_runs_again() {
    let lab = Lab::shared();
    lab.apply(
        auto_deploying("cart")
            .into_iter()
            .chain([workload("cart", "cart:0")]),
    );
    let images = || {
        (
            lab.control.get("Workload/cart")["spec"]["containers"]["main"]["image"].clone(),
            lab.control.one("Deployment", "")["spec"]["deploymentArtifactRef"].clone(),
        )
    };
    lab.apply(
        ["z-older", "a-newer"].map(|name| on_track(build(name, "cart", "argo", "hold-build"))),
    );
    finish(&lab, "a-newer", "cart:new", None);
    lab.control.ready("Build/a-newer");
    let deployment = format!(
        "Deployment/{}",
        text(&lab.control.one("Deployment", "")["metadata"]["name"])
    );
    lab.control.patch(
        &deployment,
        yaml("spec: {configurationOverrides: {application: {args: [kept]}}}"),
    );
    lab.control.remove("Build/a-newer");
    finish(
        &lab,
        "z-older",
        "cart:old",
        Some(workload("cart", "cart:old").to_string()),
    );
    lab.control.ready("Build/z-older");
    assert_eq!(images(), (json!("cart:new"), json!("a-newer")));

    // Its old run stays behind, with a result that must not be used.
    let stale = runs(&lab).uid(&run("Workflow", "z-older"));
    lab.control
        .annotate("Build/z-older", labels::DELETION_POLICY, "orphan");
    lab.control.remove("Build/z-older");
    lab.apply([on_track(build("z-older", "cart", "argo", "hold-build"))]);
    runs(&lab).until(&run("Workflow", "z-older"), |found| {
        found.is_object() && found["metadata"]["uid"] != stale
    });
    finish(&lab, "z-older", "cart:newest", None);
    lab.control.ready("Build/z-older");
    assert_eq!(images(), (json!("cart:newest"), json!("z-older")));
    let running = lab.control.until(&deployment, |found| {
        found["status"]["image"] == "registry.localhost/cart:newest"
    });
    assert_eq!(
        running["spec"]["configurationOverrides"]["application"]["args"],
        json!(["kept"])
    );
}

#[test]
fn a_credential_is_on_the_plane_only_while_the_run_is_and_parameters_stay_text() {
    let lab = Lab::shared();
    let template = object(
        "v1",
        "PodTemplate",
        "own",
        "template: {spec: {containers: [{name: only, image: own}]}}",
    );
    let private = "spec: {repository: {secretRef: git, revision: {branch: '-$(PARAM_GIT_REPO) \"x'}}, templateRef: {name: own}}";
    lab.apply([
        component("cart", "Service"),
        template,
        secret("git", json!({ "token": "t", "other": "o" })),
        with(build("b", "cart", "job", "hold-build"), private),
    ]);
    lab.control.reports("Build/b", "BuildInProgress", &[]);
    let pod = runs(&lab).one("Pod", "");
    let credential = runs(&lab).one("Secret", "");
    assert_eq!(
        (
            &credential["data"],
            &pod["spec"]["volumes"][1]["secret"]["secretName"]
        ),
        (&json!({ "token": "dA==" }), &credential["metadata"]["name"])
    );
    assert!(
        items(&pod["spec"]["containers"][0]["env"])
            .contains(&json!({ "name": "PARAM_BRANCH", "value": "-$$(PARAM_GIT_REPO) \"x" }))
    );
    let variables = items(&pod["spec"]["containers"][0]["env"]);
    let given = |name: &str| {
        text(
            &variables
                .iter()
                .find(|found| found["name"] == name)
                .unwrap()["value"],
        )
    };
    let image = format!("{}:{}", given("PARAM_IMAGE_NAME"), given("PARAM_IMAGE_TAG"));
    let pod = format!("Pod/{}", text(&pod["metadata"]["name"]));
    let running = runs(&lab).until(&pod, |found| found["status"]["phase"] == "Running");
    assert_eq!(runs(&lab).names(&["Secret"]).len(), 1);
    runs(&lab).end_pod(&running);
    let built = lab.control.ready("Build/b");
    assert_eq!(built["status"]["imageStatus"]["image"], image);
    // The credential goes by itself, while its run stays.
    assert_eq!(
        Value::from_iter(
            items(&built["status"]["resources"])
                .iter()
                .map(|record| record["id"].clone())
        ),
        json!(["run"])
    );
    assert!(runs(&lab).has(&pod));
    assert_eq!(runs(&lab).names(&["Secret"]), [""; 0]);
}

#[test]
fn a_crash_at_any_step_starts_no_second_run_and_a_run_is_seen_to_end_by_its_watch() {
    let lab = Lab::alone();
    let restart = || {
        lab.platform
            .services
            .start("build-controller", &[])
            .unwrap()
    };
    lab.apply(auto_deploying("cart").into_iter().chain([on_track(build(
        "b",
        "cart",
        "argo",
        "hold-build",
    ))]));
    lab.control.until("Build/b", |found| {
        found["metadata"]["finalizers"].is_array()
    });
    restart();
    let uid = runs(&lab).uid(&run("Workflow", "b"));
    restart();
    lab.control.reports("Build/b", "BuildInProgress", &[]);
    // As if it had died between making the run and saying so.
    lab.platform.services.kill("build-controller");
    lab.control.set_status("Build/b", Value::Null);
    restart();
    lab.control.reports("Build/b", "BuildInProgress", &[]);
    lab.platform.services.kill("build-controller");
    finish(
        &lab,
        "b",
        "cart:1",
        Some(workload("cart", "cart:1").to_string()),
    );
    for step in ["BuildCompleted", "WorkloadUpdated", "Ready"] {
        restart();
        lab.control.until("Build/b", |found| {
            condition(found, step)["status"] == "True"
        });
    }
    assert_eq!(
        (
            runs(&lab).uid(&run("Workflow", "b")),
            lab.control
                .names(&["DeployableArtifact", "Deployment"])
                .len()
        ),
        (uid, 2)
    );
    runs(&lab).remove(&run("Workflow", "b"));
    let replica = lab.restart("build-controller", &["--recheck=1h"]);
    becomes(
        || replica.metric("pavane_reconcile_duration_seconds_count{kind=\"Build\"}") > 0.0,
        true,
    );
    assert_eq!(
        (
            runs(&lab).names(&["Workflow"]).len(),
            condition(&lab.control.get("Build/b"), "Ready")["status"].clone()
        ),
        (0, json!("True"))
    );

    // With no rechecks, only the watch can tell.

    lab.apply([build("c", "cart", "argo", "hold-build")]);
    lab.control.reports("Build/c", "BuildInProgress", &[]);
    finish(&lab, "c", "cart:2", None);
    lab.control.ready("Build/c");

    lab.data
        .remove("CustomResourceDefinition/pipelineruns.tekton.dev");
    lab.control.until("BuildPlane/default", |found| {
        !found["status"].to_string().contains("tekton")
    });
    lab.apply([build("d", "cart", "tekton", "app")]);
    lab.control
        .reports("Build/d", "EngineNotInstalled", &["PipelineRun"]);

    // With no Argo, a Build that names no engine runs as a Job.
    lab.data
        .remove("CustomResourceDefinition/workflows.argoproj.io");
    lab.control.until("BuildPlane/default", |found| {
        !found["status"].to_string().contains("argoproj")
    });
    lab.apply([with(
        build("e", "cart", "", "hold-build"),
        "spec: {templateRef: {engine: null, name: docker}}",
    )]);
    lab.control.reports("Build/e", "BuildInProgress", &["Job "]);
}

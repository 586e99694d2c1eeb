use api_types::labels;
use base64::{Engine, prelude::BASE64_STANDARD};
use sandbox::{Authority, Child, Folder, node::HOST, programs::find, write_private};

use tests::gitea::{Gitea, PASSWORD, USER};

use crate::{FORWARDED, prelude::*};

const ORGANIZATION: &str = "forge";

#[test]
fn a_private_commit_is_built_pushed_with_a_password_pulled_and_served() {
    let Some(up) = shared() else { return };
    let [port, tls_port, ..] = *FORWARDED;
    let gitea = Gitea::start(port);
    gitea.push_greeter();
    let first = gitea.push(&[("greeting.txt", "the first")]);
    let second = gitea.push(&[("greeting.txt", "the second")]);

    let prefix = format!("{HOST}:{port}/{USER}");
    let control = up.add_organization(
        ORGANIZATION,
        json!({ "prefix": prefix, "secretRef": "registry" }),
        json!({ "prefix": prefix, "secretRef": "registry", "plainHttp": true }),
    );
    let [mut component, _, service] = public_service("app", "", "");
    let source = json!({ "url": format!("http://{HOST}:{port}/{USER}/app.git"), "appPath": ".", "revision": {}, "secretRef": "git" });
    component["spec"]["build"] =
        json!({ "repository": source, "templateRef": { "engine": "job", "name": "docker" } });
    for manifest in [
        component,
        service,
        secret("git", json!({ "username": USER, "password": PASSWORD })),
    ] {
        control.apply(&manifest);
    }
    let build = |flags: &[&str]| {
        up.pavane(&[&["-n", ORGANIZATION, "build", "app", "--timeout=4m"], flags].concat())
    };
    build(&["--no-wait", "--commit", &first]).ok();
    control.reports(
        "Build/app-build-1",
        "SecretNotFound",
        &["BuildPlane", "spec.registry.secretRef", "\"registry\""],
    );
    let auths = json!({ "auths": { format!("{HOST}:{port}"): { "auth": BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}")) } } });
    let mut login = object(
        "v1",
        "Secret",
        "registry",
        "type: kubernetes.io/dockerconfigjson",
    );
    login["stringData"] = json!({ ".dockerconfigjson": auths.to_string() });
    control.apply(&login);
    control.ready("Build/app-build-1");
    let address = address(&control, "ServiceBinding/app");
    assert_eq!(up.gateway.curl(&address), "the first");
    let home = up.data.within(&api_types::names::project_namespace(
        ORGANIZATION,
        "default",
        "development",
    ));
    let pod = home.one("Pod", "component-name=app");
    assert_has(
        &pod["spec"]["containers"][0]["image"],
        &[&prefix, "@sha256:"],
    );
    assert_has(build(&[]).ok(), &["built default-app"]);
    becomes(|| up.gateway.curl(&address), "the second");
    assert_eq!(control.get("Build/app-build-2")["status"]["commit"], second);
    let runs = up
        .data
        .within(&api_types::names::build_namespace(ORGANIZATION));
    becomes(|| runs.names(&["Secret"]), [""; 0]);

    // The step that runs the repository's own commands has no credential of git or of the registry.
    let steps =
        runs.one("Job", "build-name=app-build-2")["spec"]["template"]["spec"]["containers"].clone();
    assert_eq!(
        json!([steps[2]["name"], steps[2]["volumeMounts"]]),
        yaml(
            "[build, [{name: workspace, mountPath: /workspace}, {name: build-secrets, mountPath: /secrets/build, readOnly: true}]]"
        )
    );

    // A long output keeps its end.
    let failing = "RUN seq 3000; echo the compiler says $((6 * 7)); exit 9\n";
    gitea.push(&[(
        "Dockerfile",
        &(std::fs::read_to_string(gitea.work.join("Dockerfile")).unwrap() + failing),
    )]);
    build(&[]).fails(&[
        "BuildFailed",
        "step build: exit code 9",
        "\n  the compiler says 42\n",
    ]);
    assert_eq!(up.gateway.curl(&address), "the second");
    let console = Console::of(&up.root);
    let builds = format!("/orgs/{ORGANIZATION}/projects/default/components/app/builds");
    let output = |name: &str| {
        console
            .data("GET", &format!("{builds}/{name}/logs"), Value::Null)
            .to_string()
    };
    assert_has(
        output("app-build-3"),
        &["\"1\",\"2\"", "the compiler says 42", "It never ran."],
    );

    let folder = Folder::open(None).unwrap();
    let authority = Authority::open(&folder.path).unwrap();
    let (certificate, key) = authority.issue_for("registry", "servers", &[HOST]).unwrap();
    let settings = json!({
        "version": 0.1,
        "http": { "addr": format!("127.0.0.1:{tls_port}"), "tls": { "certificate": "tls.crt", "key": "tls.key" } },
        "storage": { "inmemory": {} },
    });
    for (name, content) in [
        ("tls.crt", certificate),
        ("tls.key", key),
        ("registry.yaml", settings.to_string()),
    ] {
        write_private(&folder.path.join(name), content).unwrap();
    }
    let _registry = Child::spawn_in(
        &folder.path,
        &find("registry").unwrap(),
        ["serve", "registry.yaml"],
        &[],
        &folder.path.join("log"),
    )
    .unwrap();
    let push_to = |ca: Option<&str>| {
        let registry = json!({ "prefix": format!("{HOST}:{tls_port}"), "secretRef": null, "plainHttp": null, "ca": ca });
        control.patch(
            "BuildPlane/default",
            json!({ "spec": { "registry": registry } }),
        );
        control.ready("BuildPlane/default");
        build(&["--commit", &first])
    };
    push_to(None).fails(&["step push", "unknown authority"]);
    push_to(Some(&authority.pem)).ok();
    assert_eq!(
        control
            .select("Build", &format!("{}=app", labels::COMPONENT))
            .len(),
        5
    );

    // A template that prints its credential.
    let step = json!({
        "name": "trace",
        "image": BUSYBOX,
        "command": ["sh", "-c", "ls /var/run/secrets/*/*/token 2>/dev/null; echo cloning with $(cat /git/password); exit 4"],
        "volumeMounts": [{ "name": "git", "mountPath": "/git" }],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    });
    let mut template = object("v1", "PodTemplate", "chatty", "{}");
    template["template"] =
        json!({ "spec": { "containers": [step], "volumes": [{ "name": "git", "emptyDir": {} }] } });
    control.apply(&template);
    control.patch(
        "Component/app",
        yaml("spec: {build: {templateRef: {name: chatty}}}"),
    );
    build(&[]).fails(&["step trace: exit code 4: cloning with ***"]);
    let told = json!(["Build", "Event"].map(|kind| control.select(kind, "")));
    assert!(!told.to_string().contains(PASSWORD));
    for log in [
        up.pavane(&["-n", ORGANIZATION, "logs", "app", "--build"])
            .ok(),
        output("app-build-6"),
    ] {
        assert!(
            log.contains("cloning with ***") && !log.contains("token"),
            "{log}"
        );
    }

    // A cancelled build stops, and keeps its output.
    template["template"]["spec"]["containers"][0]["command"] = json!([
        "sh",
        "-c",
        "trap exit TERM; echo at work; sleep 9999 & wait"
    ]);
    control.apply(&template);
    build(&["--no-wait"]).ok();
    let running = || {
        runs.select("Pod", "build-name=app-build-7")
            .iter()
            .any(|pod| pod["status"]["phase"] == "Running")
    };
    becomes(running, true);
    becomes(|| output("app-build-7").contains("at work"), true);
    console.data("POST", &format!("{builds}/app-build-7/cancel"), Value::Null);
    control.reports("Build/app-build-7", "BuildCancelled", &[]);
    becomes(running, false);
    assert_has(output("app-build-7"), &["at work"]);
}

/// No Argo runs here. The test makes a step's pod as that one does, and ends the Workflow.
#[test]
fn a_failed_argo_step_is_quoted_without_its_secrets_and_argos_own_containers_are_left_out_of_the_log()
 {
    let Some(up) = shared() else { return };
    let workflows = sandbox::stand_in_definitions()
        .into_iter()
        .filter(|found| found["spec"]["names"]["kind"] == "Workflow");
    block_on(sandbox::install_definitions(
        &up.data.cluster.client,
        workflows.collect(),
    ))
    .unwrap();
    up.apply([
        component("argo", "Service"),
        build("argo", "argo", "argo", "app"),
    ]);
    let runs = up
        .data
        .within(&api_types::names::build_namespace("default"));
    let run = format!("uuid={}", up.control.uid("Build/argo"));
    let name = runs.one("Workflow", &run)["metadata"]["name"].take();
    let step = |name: &str, script: &str| json!({ "name": name, "image": BUSYBOX, "command": ["sh", "-c", script] });
    let main = with(
        step("main", "echo no such module for $(cat /git/token); exit 3"),
        "volumeMounts: [{name: git, mountPath: /git}]",
    );
    let mut pod = object(
        "v1",
        "Pod",
        "argo-step",
        "metadata: {annotations: {workflows.argoproj.io/node-id: step}}",
    );
    pod["metadata"]["labels"] =
        json!({ "uuid": up.control.uid("Build/argo"), "workflows.argoproj.io/workflow": name });
    pod["spec"] = json!({
        "restartPolicy": "Never",
        "initContainers": [step("init", "echo executor")],
        "containers": [step("wait", "echo executor"), main],
        "volumes": yaml("[{name: git, secret: {secretName: argo-git}}, {name: registry, secret: {secretName: none, optional: true}}]"),
    });
    runs.apply(&object(
        "v1",
        "Secret",
        "argo-git",
        "stringData: {token: hunter2}",
    ));
    eventually(|| runs.try_apply(&pod));
    runs.until("Pod/argo-step", |pod| pod["status"]["phase"] == "Failed");
    let node = json!({ "id": "step", "type": "Pod", "templateName": "build-step", "phase": "Failed", "message": "exit code 3" });
    runs.patch(
        &format!("Workflow/{}", text(&name)),
        json!({ "status": { "phase": "Failed", "nodes": { "step": node } } }),
    );
    up.control.reports(
        "Build/argo",
        "BuildFailed",
        &["step build-step: exit code 3: no such module for ***"],
    );
    let log = up.pavane(&["logs", "argo", "--build"]).ok();
    assert!(
        log.contains("no such module") && !log.contains("executor"),
        "{log}"
    );
}

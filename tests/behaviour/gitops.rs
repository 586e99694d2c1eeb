//! A folder from git.

use pavane::dev::{Platform, Settings};

use crate::prelude::*;

fn write(folder: &std::path::Path, name: &str, manifests: &[Value]) {
    let documents = Vec::from_iter(manifests.iter().map(Value::to_string));
    std::fs::write(
        folder.join(name),
        format!("---\n{}", documents.join("\n---\n")),
    )
    .unwrap();
}

#[test]
fn one_folder_bootstraps_a_platform_and_applying_it_again_undoes_no_promotion() {
    let platform = std::sync::Arc::new(block_on(Platform::start(&Settings::default())).unwrap());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let (cluster, credential) = platform.data.as_plane("default", "credential").unwrap();
    let plane = pavane::defaults::plane("default", "default", false, &cluster);
    write(
        folder.path(),
        "platform.yaml",
        &[pavane::defaults::of("default"), vec![credential, plane]].concat(),
    );
    write(folder.path(), "web.yaml", &service("web", "web:1"));
    let environments = [("development", 1), ("staging", 2), ("production", 3)];
    let own = environments.map(|(name, replicas)| {
        settings(
            "web",
            name,
            &format!("application: {{replicas: {replicas}}}"),
        )
    });
    write(folder.path(), "settings.yaml", &own);
    let kubeconfigs = std::env::join_paths(&platform.kubeconfigs).unwrap();
    let run = |arguments: &[&str]| Ran::of(pavane(arguments).env("KUBECONFIG", &kubeconfigs));
    assert_has(
        run(&["validate", "--strict", "-f", path]).ok(),
        &["0 errors, 0 warnings"],
    );
    run(&["apply", "-f", path]).ok();
    let promote = |to: &str| run(&["promote", "web", "--to", to]).ok();
    promote("staging");
    promote("production");
    write(folder.path(), "web.yaml", &service("web", "web:2"));
    assert_has(run(&["apply", "-f", path]).ok(), &["+", "web:2"]);
    promote("staging");
    run(&["wait", "web"]).ok();

    let running = || {
        Value::from_iter(environments.map(|(name, _)| {
            let home = Plane::of(
                &platform.data,
                &names::project_namespace("default", "default", name),
            );
            let found = home.one("Deployment", "component-name=web");
            json!([
                found["spec"]["replicas"],
                found["spec"]["template"]["spec"]["containers"][0]["image"]
            ])
        }))
    };
    let control = Plane::of(&platform.control, "default");
    let generations = || {
        let all = api_types::Kind::ALL
            .iter()
            .flat_map(|kind| control.select(kind.name(), ""));
        Vec::from_iter(
            all.map(|found| json!([found["metadata"]["name"], found["metadata"]["generation"]])),
        )
    };
    let before = generations();
    for flags in [&[][..], &["--server-side"]] {
        let mut kubectl = std::process::Command::new(sandbox::programs::find("kubectl").unwrap());
        kubectl
            .env("KUBECONFIG", &platform.kubeconfigs[0])
            .env("HOME", &platform.folder.path);
        Ran::of(kubectl.args(["apply", "-f", path]).args(flags)).ok();
    }
    run(&["apply", "--prune", "-f", path]).ok();
    run(&["diff", "--prune", "-f", path]).ok();
    assert_eq!(generations(), before);
    assert_eq!(running(), json!([[1, "web:2"], [2, "web:2"], [3, "web:1"]]));

    // A rename would take production along, and says so.
    write(folder.path(), "web.yaml", &service("site", "web:2"));
    run(&["diff", "--prune", "-f", path]).fails(&["keeps Component web", "ComponentSettings"]);
    std::fs::remove_file(folder.path().join("settings.yaml")).unwrap();
    run(&["diff", "--prune", "-f", path]).fails(&["Component web", "production"]);
    run(&["apply", "--prune", "--dry-run", "-f", path]).ok();
    assert_eq!(generations(), before);
}

#[test]
fn apply_follows_a_change_to_its_cause() {
    let lab = Lab::shared();
    let file = lab.file(&json!(service("cart", "fail-pull")));
    // The image may yet appear, so the command waits for as long as it may.
    let apply = || lab.pavane(&["apply", "--timeout=2s", "-f", &file]);
    becomes(|| apply().err.contains("can't pull"), true);
    apply().fails(&["can't pull", "fail-pull"]);
    lab.pavane(&["wait", "cart", "--timeout=1s"])
        .fails(&["fail-pull"]);
}

#[test]
fn two_projects_each_have_a_web_and_one_secret_name_has_a_value_for_each_environment() {
    let lab = Lab::shared();
    for project in ["shop", "billing"] {
        lab.apply([ours(
            "Project",
            project,
            yaml("deploymentPipelineRef: default"),
        )]);
        let manifests = lab
            .pavane(&[
                "init",
                "web",
                "--type=worker",
                "--image",
                project,
                "--project",
                project,
                "-ojson",
            ])
            .json();
        lab.pavane(&["apply", "-f", &lab.file(&manifests)]).ok();
    }
    lab.pavane(&["promote", "web", "--to=staging"])
        .fails(&["billing and shop", "--project"]);
    lab.pavane(&["promote", "web", "--to=staging", "--project=shop"])
        .ok();
    assert_eq!(
        lab.control
            .one("ServiceBinding", "openchoreo.dev/environment=staging")["status"]["image"],
        "shop"
    );

    lab.pavane(&["secret", "set", "db", "k=all"]).ok();
    lab.pavane(&["secret", "set", "db", "k=own", "--env=staging"])
        .ok();
    let value = |environment: &str| lab.home_in(environment).get("Secret/db")["data"]["k"].clone();
    becomes(
        || json!(["development", "staging"].map(value)),
        json!(["YWxs", "b3du"]),
    );
    let listed = lab.pavane(&["secret", "list", "-ojson"]).ok();
    assert!(
        listed.contains("staging") && !listed.contains("b3du"),
        "{listed}"
    );
    lab.pavane(&["secret", "delete", "db", "--env=staging"])
        .ok();
    becomes(|| value("staging"), "YWxs");
}

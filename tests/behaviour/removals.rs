//! Nothing that runs, and no data, is removed unless somebody has named it.

use crate::prelude::*;

fn prune(lab: &Lab, manifests: &[Value], flags: &[&str]) -> Ran {
    lab.pavane(
        &[
            &[
                "apply",
                "--prune",
                "--yes",
                "-f",
                &lab.file(&json!(manifests)),
            ],
            flags,
        ]
        .concat(),
    )
}

fn promote_all_the_way(lab: &Lab, component: &str) {
    lab.control.ready(&format!("Component/{component}"));
    for environment in ["staging", "production"] {
        lab.pavane(&["promote", component, "--to", environment])
            .ok();
    }
}

/// Applies the manifests, and promotes `cart` to production.
fn in_production(manifests: &[Value]) -> Lab {
    let lab = Lab::shared();
    lab.apply([resource_class()]);
    lab.apply(manifests.to_vec());
    promote_all_the_way(&lab, "cart");
    lab
}

#[track_caller]
fn assert_stays(lab: &Lab, object: &str) {
    let found = lab.control.get(object);
    assert!(
        found.is_object() && found["metadata"]["deletionTimestamp"].is_null(),
        "{object} goes"
    );
}

fn image_in(lab: &Lab, environment: &str) -> Value {
    lab.home_in(environment).one("Deployment", "component-name=cart")["spec"]["template"]["spec"]["containers"][0]
        ["image"]
        .take()
}

fn with_database(name: &str, policy: &str) -> Vec<Value> {
    [
        vec![resource(name, policy)],
        service_with("cart", "cart:1", &connection_to(name)).into(),
    ]
    .concat()
}

fn artifact_version(number: u8) -> [Value; 4] {
    let [component, track, artifact, deployment] = tracked("cart", &format!("cart:{number}"));
    let artifact = with(artifact, &format!("metadata: {{name: cart-{number}}}"));
    [
        component,
        track,
        artifact,
        with(
            deployment,
            &format!("spec: {{deploymentArtifactRef: cart-{number}}}"),
        ),
    ]
}

#[test]
fn an_artifact_is_pruned_only_once_no_environment_runs_it() {
    let lab = in_production(&artifact_version(1));
    let pruned = prune(&lab, &artifact_version(2), &[]);
    assert_stays(&lab, "DeployableArtifact/cart-1");
    assert_has(
        &pruned.err,
        &["keeps DeployableArtifact cart-1", "uses it in"],
    );
    pruned.ok();
    assert_eq!(
        ["development", "staging", "production"].map(|name| image_in(&lab, name)),
        ["cart:2", "cart:1", "cart:1"]
    );

    promote_all_the_way(&lab, "cart");
    prune(&lab, &artifact_version(2), &[]).ok();
    lab.control.await_gone("DeployableArtifact/cart-1");
}

#[test]
fn a_deleted_artifact_serves_on_until_its_last_deployment_has_moved() {
    let lab = in_production(&artifact_version(1));
    lab.apply(artifact_version(2));
    lab.control.try_delete("DeployableArtifact/cart-1").unwrap();
    lab.control.until("DeployableArtifact/cart-1", |found| {
        found["status"].to_string().contains("uses it in")
    });
    assert_eq!(image_in(&lab, "production"), "cart:1");
    lab.pavane(&["restart", "cart", "--env=production"]).ok();
    promote_all_the_way(&lab, "cart");
    lab.control.await_gone("DeployableArtifact/cart-1");
}

#[test]
fn a_resource_that_only_development_has_dropped_is_not_pruned() {
    let lab = in_production(&with_database("db", "deletionPolicy: Delete"));
    let claim =
        || lab.home_in("production").one("PersistentVolumeClaim", "")["metadata"]["uid"].take();
    let before = claim();
    let pruned = prune(&lab, &service_with("cart", "cart:2", ""), &[]);
    assert_stays(&lab, "Resource/db");
    assert_has(&pruned.err, &["keeps Resource db"]);
    pruned.ok();
    assert_eq!(claim(), before);

    promote_all_the_way(&lab, "cart");
    prune(&lab, &service_with("cart", "cart:2", ""), &[])
        .fails(&["--remove-from production", "--drop-data db"]);
    prune(
        &lab,
        &service_with("cart", "cart:2", ""),
        &["--remove-from=production", "--drop-data=db"],
    )
    .ok();
    becomes(
        || lab.home_in("production").names(&["PersistentVolumeClaim"]),
        [""; 0],
    );
}

#[test]
fn a_deleted_resource_serves_on_until_no_version_that_runs_connects_to_it() {
    let lab = Lab::shared();
    let [component, connected, service] = service_with(
        "cart",
        "cart:1",
        "hooks: {preDeploy: {command: [migrate]}}, rollout: {canary: {steps: [{pause: manual}]}}",
    );
    let connected = with(connected, &format!("spec: {{{}}}", connection_to("db")));
    lab.apply([
        resource_class(),
        resource("db", "deletionPolicy: Delete"),
        component,
        connected,
        service,
    ]);
    lab.control.ready("Component/cart");
    let claim = || lab.data.one("PersistentVolumeClaim", "")["metadata"].take();
    let is_held = || {
        lab.control.until("Resource/db", |found| {
            found["status"]
                .to_string()
                .contains("uses it in development")
        });
        assert!(claim()["deletionTimestamp"].is_null());
    };
    lab.kubectl(&[
        "delete",
        "resource",
        "db",
        "--cascade=foreground",
        "--wait=false",
    ])
    .fails(&["cart uses it"]);
    lab.kubectl(&["delete", "resource", "db", "--wait=false"])
        .ok();
    is_held();

    // Behind a failed hook, and beside a canary, the old version still runs.
    lab.apply([workload("cart", "fail-crash")]);
    lab.control
        .reports("ServiceBinding/cart", "HookFailed", &[]);
    is_held();
    lab.apply([workload("cart", "cart:2")]);
    lab.control
        .reports("Component/cart", "AwaitingAdvance", &["paused until"]);
    is_held();
    lab.pavane(&["rollout", "advance", "cart"]).ok();
    lab.control.await_gone("Resource/db");
}

#[test]
fn a_prune_stays_inside_the_project_that_its_flag_names() {
    let lab = in_production(&service("cart", "cart:1"));
    let group_of = |name: &str, project: &str| {
        with(
            group(name, "k", "v"),
            &format!("metadata: {{labels: {{{}: {project}}}}}", labels::PROJECT),
        )
    };
    lab.apply([
        ours("Project", "mine", yaml("deploymentPipelineRef: default")),
        group_of("dropped", "mine"),
    ]);
    prune(
        &lab,
        &[group_of("kept", "mine"), group_of("stray", "default")],
        &["--project=mine"],
    )
    .ok();
    assert_stays(&lab, "Component/cart");
    assert_eq!(
        lab.control.names(&["ConfigurationGroup"]),
        ["ConfigurationGroup/kept", "ConfigurationGroup/stray"]
    );
}

#[test]
fn a_blank_file_prunes_nothing() {
    let lab = in_production(&service("cart", "cart:1"));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("other.json"),
        json!(service("other", "other:1")).to_string(),
    )
    .unwrap();
    for blank in ["", "\u{feff}\r\n"] {
        std::fs::write(folder.path().join("cart.yaml"), blank).unwrap();
        lab.pavane(&[
            "apply",
            "--prune",
            "--yes",
            "-f",
            folder.path().to_str().unwrap(),
        ])
        .fails(&["cart.yaml", "empty"]);
    }
    assert_stays(&lab, "Component/cart");
}

#[test]
fn a_binding_that_is_marked_keeps_what_would_take_it_along() {
    let lab = in_production(&service("cart", "cart:1"));
    lab.control
        .annotate("ServiceBinding/cart-production", labels::PRUNE, "disabled");
    prune(&lab, &service("other", "other:1"), &[]).ok();
    for object in [
        "Component/cart",
        "Workload/cart",
        "Service/cart",
        "ServiceBinding/cart-production",
    ] {
        assert_stays(&lab, object);
    }
}

#[test]
fn renaming_a_component_takes_a_flag_for_production_and_one_for_its_volume() {
    let named = |name| {
        service_with(
            name,
            "cart:1",
            "volumes: [{name: files, mountPath: /files, size: 1Mi}]",
        )
    };
    let lab = in_production(&named("cart"));
    prune(&lab, &named("basket"), &[]).fails(&["--remove-from production --drop-data cart"]);
    prune(
        &lab,
        &named("basket"),
        &["--remove-from=staging", "--drop-data=cart"],
    )
    .fails(&["--remove-from production"]);
    assert!(!lab.control.has("Component/basket"));

    lab.control.patch("Environment/production", yaml(FROZEN));
    let meant = ["--remove-from=production", "--drop-data=cart"];
    becomes(
        || {
            prune(
                &lab,
                &named("basket"),
                &[&meant[..], &["--dry-run"]].concat(),
            )
            .code
        },
        Some(1),
    );
    prune(&lab, &named("basket"), &meant).fails(&["production is frozen", "Nothing was changed"]);
    assert!(!lab.control.has("Component/basket"));

    let lift =
        "{metadata: {annotations: {pavane.dev/freeze-override: over}}, spec: {freezes: null}}";
    lab.control.patch("Environment/production", yaml(lift));
    becomes(|| prune(&lab, &named("basket"), &meant).code, Some(0));
    lab.control.await_gone("Component/cart");
}

#[test]
fn renaming_a_resource_takes_a_flag_since_the_new_one_is_empty() {
    let lab = in_production(&with_database("db", "{}"));
    prune(&lab, &with_database("books", "{}"), &[]).fails(&["--drop-data db"]);
    assert!(!lab.control.has("Resource/books"));
    prune(&lab, &with_database("books", "{}"), &["--drop-data=db"]).ok();
    assert_stays(&lab, "Resource/db");
}

#[test]
fn a_rollback_or_an_undeploy_that_would_delete_a_volume_must_name_it() {
    let lab = Lab::shared();
    for application in [
        "",
        "volumes: [{name: files, mountPath: /files, size: 1Mi, deletionPolicy: Delete}]",
    ] {
        lab.pavane(&[
            "apply",
            "-f",
            &lab.file(&json!(service_with("cart", "cart:1", application))),
        ])
        .ok();
    }
    for command in ["rollback", "undeploy"] {
        lab.pavane(&[command, "cart", "--env=development", "--yes"])
            .fails(&["--drop-data cart"]);
    }
    let path = format!(
        "/orgs/{}/projects/default/components/cart/environments/development/undeploy",
        lab.org
    );
    assert_eq!(
        lab.console().call("POST", &path, json!({}))["field"],
        "dropData"
    );
    lab.pavane(&["rollback", "cart", "--env=development", "--drop-data=cart"])
        .ok();
    becomes(|| lab.data.names(&["PersistentVolumeClaim"]), [""; 0]);
}

#[test]
fn apply_writes_nothing_if_one_object_is_denied() {
    let lab = Lab::shared();
    lab.control.patch(
        "Project/default",
        yaml("spec: {access: [{role: developer, users: [developer]}]}"),
    );
    eventually(|| {
        lab.user("developer")
            .try_apply(&component("first", "Service"))
    });
    let manifests = [
        service("cart", "cart:1").to_vec(),
        vec![release("r", &[config("a", "1")])],
    ]
    .concat();
    let refused = lab.pavane_as("developer", &["apply", "-f", &lab.file(&json!(manifests))]);
    assert_eq!(
        lab.control.names(&["Component", "Workload", "Service"]),
        ["Component/first"]
    );
    refused.fails(&["Release", "Nothing was changed"]);
}

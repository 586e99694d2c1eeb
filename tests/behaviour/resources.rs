//! Resources and volumes, whose data goes only when somebody asks for that.

use crate::prelude::*;

const DATA: &str = "pavane.dev/data-of=db";

fn connected() -> Lab {
    let lab = Lab::shared();
    lab.apply([
        resource_class(),
        resource("db", "overrides: {staging: {size: 2Mi}}"),
    ]);
    lab.apply(service_with("cart", "cart:1", &connection_to("db")));
    lab.control.ready("Component/cart");
    lab
}

#[test]
fn each_environment_gets_an_instance_when_something_connects_in_either_flow() {
    let lab = connected();
    let staging = lab.home_in("staging");
    assert_eq!(
        staging.select("PersistentVolumeClaim", ""),
        [Value::Null; 0]
    );
    assert_has(
        &lab.variable("cart", "DATABASE_URL")["value"],
        &["db://app:$(PAVANE_SECRET_", "@db-resource-"],
    );
    let mut web = tracked("web", "web:1");
    web[2] = with(
        web[2].clone(),
        &format!(
            "spec: {{configuration: {{application: {{{}}}}}}}",
            connection_to("db")
        ),
    );
    lab.apply(web);
    lab.control.ready("Component/web");
    assert_eq!(
        lab.variable("web", "DATABASE_URL"),
        lab.variable("cart", "DATABASE_URL")
    );
    lab.pavane(&["promote", "web", "--to=staging"]).ok();
    assert_eq!(
        staging.one("PersistentVolumeClaim", DATA)["spec"]["resources"]["requests"]["storage"],
        "2Mi"
    );
    assert_ne!(staging.data_of("db")[1], lab.data.data_of("db")[1]);
    assert_has(
        lab.pavane(&["env", "cart"]).ok(),
        &["db://app:***@", "connection db"],
    );
}

#[test]
fn data_outlives_its_owners_and_holds_up_its_project_until_it_is_purged() {
    let lab = connected();
    let first = lab.data.data_of("db");
    let purge = || lab.pavane(&["resource", "purge", "db", "--env=development", "--yes"]);
    let remove_both = || {
        for object in &["Component/cart", "Resource/db"] {
            lab.control.remove(object);
        }
        becomes(|| lab.control.names(&["Release"]), [""; 0]);
    };
    purge().fails(&["is in use by Release"]);
    remove_both();
    lab.apply([resource("db", "{}")].into_iter().chain(service_with(
        "cart",
        "cart:1",
        &connection_to("db"),
    )));
    lab.control.ready("Component/cart");
    assert_eq!(lab.data.data_of("db"), first);

    remove_both();
    lab.control.try_delete("Project/default").unwrap();
    lab.control.until("Project/default", |found| {
        found["status"]
            .to_string()
            .contains("pavane resource purge db")
    });
    assert_eq!(lab.data.data_of("db"), first);
    lab.pavane(&["resource", "purge", "db", "--env=development"])
        .fails(&["--yes"]);
    purge().ok();
    lab.control.await_gone("Project/default");
}

#[test]
fn with_the_policy_delete_the_data_goes_with_the_resource() {
    let lab = connected();
    lab.apply([resource("db", "deletionPolicy: Delete")]);
    becomes(|| lab.data.select("PersistentVolumeClaim", DATA).len(), 0);
    lab.control.ready("Resource/db");
    for object in &["Component/cart", "Resource/db"] {
        lab.control.remove(object);
    }
    becomes(
        || lab.data.names(&["PersistentVolumeClaim", "Secret"]),
        [""; 0],
    );
}

#[test]
fn what_can_never_work_is_refused_with_its_field() {
    let lab = connected();
    let [.., consumer] = service_with(
        "cart",
        "cart:1",
        &connection_to("db").replace(".url", ".uri"),
    );
    let class = |object: &str| {
        with(
            resource_class(),
            &format!("spec: {{templates: [{{id: a, object: {{data: '{object}'}}}}]}}"),
        )
    };
    let refused = [
        (
            resource("db", "parameters: {size: large}"),
            "spec.parameters.size: it must match",
        ),
        (resource("db", "parameters: {sise: 1Mi}"), "sise"),
        (resource("db", "className: postgres"), "spec.className"),
        (consumer, "has no output \".uri\""),
        (
            class("${1 +}"),
            "spec.templates[0].object.data: it is not CEL",
        ),
        (class("${parameters.lost}"), "for Resource db"),
    ];
    for (manifest, cause) in refused {
        assert_has(lab.control.try_apply(&manifest).unwrap_err(), &[cause]);
    }
    let file = lab.file(&json!([
        resource_class(),
        resource("db", "parameters: {size: large}")
    ]));
    lab.pavane(&["validate", "-f", &file])
        .fails(&["spec.parameters.size: it must match"]);
}

#[test]
fn a_guarded_environments_instance_changes_only_with_approval() {
    let lab = connected();
    lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    let mut guarded = pipeline(&[("development", "staging")]);
    guarded["spec"]["promotionPaths"][0]["targetEnvironmentRefs"][0]["requiresApproval"] =
        true.into();
    lab.apply([guarded]);
    lab.control.patch(
        "Project/default",
        yaml("spec: {access: [{role: developer, users: [developer]}]}"),
    );
    lab.control.ready("Project/default");
    let developer = lab.user("developer");
    eventually(|| {
        developer.try_patch(
            "Resource/db",
            None,
            yaml("spec: {overrides: {development: {size: 3Mi}}}"),
        )
    });
    let refusals = [
        developer
            .try_patch("Resource/db", None, yaml("spec: {deletionPolicy: Delete}"))
            .map(drop),
        developer.try_delete("Resource/db"),
        developer
            .try_apply(&settings("cart", "staging", "application: {replicas: 0}"))
            .map(drop),
    ];
    for refusal in refusals {
        assert_has(refusal.unwrap_err(), &["staging needs approval"]);
    }
    for command in [
        &["restart", "cart"][..],
        &["scale", "cart", "--replicas=0"],
        &["port-forward", "cart"],
        &["resource", "purge", "db"],
    ] {
        lab.pavane_as("developer", &[command, &["--env=staging"]].concat())
            .fails(&["approve"]);
    }
}

#[test]
fn a_volume_grows_never_shrinks_and_outlives_an_undeploy() {
    let lab = Lab::shared();
    let sized = |size: &str| {
        service_with(
            "cart",
            "cart:1",
            &format!("volumes: [{{name: files, mountPath: /files, size: {size}}}]"),
        )
    };
    let claim = || {
        lab.data
            .one("PersistentVolumeClaim", "pavane.dev/data-of=cart")
    };
    lab.apply(sized("1Gi"));
    lab.control.ready("Component/cart");
    let uid = claim()["metadata"]["uid"].take();
    lab.apply(sized("2Gi"));
    becomes(|| claim()["status"]["capacity"]["storage"].take(), "2Gi");
    let smaller = lab.file(&sized("1Gi")[2]);
    let refusal = || {
        lab.kubectl(&[
            "apply",
            "--server-side",
            "--force-conflicts",
            "--dry-run=server",
            "-f",
            &smaller,
        ])
        .err
    };
    becomes(
        || refusal().contains("volumes[0].size: a volume can't shrink"),
        true,
    );
    for command in ["undeploy", "resume"] {
        lab.pavane(&[command, "cart", "--env=development"]).ok();
        assert_eq!(claim()["metadata"]["uid"], uid);
    }
}

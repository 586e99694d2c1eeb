//! Who may restore, what a hook waits for, and the platform's own backup. The Jobs are simulated.

use crate::prelude::*;

const WITH_A_HOOK: &str = "hooks: {preDeploy: {command: [migrate]}}, volumes: [{name: files, mountPath: /files, size: 1Mi}]";

/// `cart` in the binding flow and `web` in the track flow, with a database, a volume and a hook, up to `production`.
fn in_production(lab: &Lab) {
    let application = format!("{WITH_A_HOOK}, {}", connection_to("db"));
    let mut web = tracked("web", "web:1");
    web[2] = with(
        web[2].clone(),
        &format!("spec: {{configuration: {{application: {{{application}}}}}}}"),
    );
    lab.apply([
        pipeline(&[("development", "production")]),
        resource("db", "className: postgres"),
    ]);
    lab.apply(
        service_with("cart", "cart:1", &application)
            .into_iter()
            .chain(web),
    );
    for name in ["cart", "web"] {
        lab.control.ready(&format!("Component/{name}"));
        lab.pavane(&["promote", name, "--to=production"]).ok();
    }
}

#[test]
fn a_hook_in_production_waits_for_a_backup_and_a_restore_is_guarded_as_any_change() {
    let lab = Lab::shared();
    in_production(&lab);
    let shown = lab
        .pavane(&["backup", "status", "--env=production", "-o", "json"])
        .json();
    let names = Vec::from_iter(items(&shown).iter().map(|found| text(&found["data"])));
    assert_eq!(names, ["cart/files", "db", "web/main/files"]);
    assert_has(
        lab.pavane(&["status", "cart"]).ok(),
        &["db: its backups are in a claim on the plane"],
    );
    assert_has(
        lab.pavane(&["check"]).out,
        &["backups of default", "warning", "won't survive the cluster"],
    );
    assert_eq!(
        lab.pavane(&["backup", "list", "--env=development", "-o", "json"])
            .json(),
        json!([])
    );

    let hooks = || {
        lab.home_in("production")
            .select("Job", "component-name")
            .iter()
            .map(|job| job["metadata"]["uid"].clone())
            .collect::<Vec<_>>()
    };
    let before = hooks();
    let bucket = "{endpoint: 'http://store.test', bucket: acme, secretRef: missing}";
    lab.control.patch(
        "DataPlane/default",
        yaml(&format!("spec: {{backups: {{s3: {bucket}}}}}")),
    );
    let deployment = name_of(&with(
        lab.control
            .one("Deployment", &format!("{}=production", labels::ENVIRONMENT)),
        "kind: Deployment",
    ));
    let another = "{hooks: {preDeploy: {command: [migrate, more]}}}";
    lab.control.patch(
        "ServiceBinding/cart-production",
        yaml(&format!("spec: {{application: {another}}}")),
    );
    lab.control.patch(
        &deployment,
        yaml(&format!(
            "spec: {{configurationOverrides: {{application: {another}}}}}"
        )),
    );
    for placed in ["ServiceBinding/cart-production", &deployment] {
        lab.control.reports(
            placed,
            "BackupFailed",
            &[
                "its preDeploy waits for a backup of db",
                "no Secret \"missing\"",
            ],
        );
    }
    assert_eq!(hooks(), before);
    lab.control
        .patch("DataPlane/default", yaml("spec: {backups: null}"));
    for data in ["db", "cart", "web"] {
        becomes(
            || {
                lab.pavane(&["backup", "create", data, "--env=production"])
                    .code
            },
            Some(0),
        );
    }
    for placed in ["ServiceBinding/cart-production", &deployment] {
        lab.control.ready(placed);
    }
    assert_ne!(hooks(), before);

    let mut guarded = pipeline(&[("development", "production")]);
    guarded["spec"]["promotionPaths"][0]["targetEnvironmentRefs"][0]["requiresApproval"] =
        true.into();
    lab.apply([guarded]);
    lab.control.patch(
        "Project/default",
        yaml("spec: {access: [{role: developer, users: [dev]}]}"),
    );
    let as_developer = |arguments: &str| {
        lab.pavane_as(
            "dev",
            &Vec::from_iter(arguments.split(' ').chain(["--no-wait"])),
        )
    };
    becomes(
        || as_developer("backup create db --env=production").code,
        Some(0),
    );
    becomes(
        || {
            as_developer("backup restore db --env=production --dry-run")
                .err
                .contains("lacks the verb approve")
        },
        true,
    );
    as_developer("backup restore db --env=production --to-env=development")
        .fails(&["to read the data of production"]);
    let developer = lab.user("dev");
    let taken = name_of(&with(
        lab.control.select("Backup", "").remove(0),
        "kind: Backup",
    ));
    assert_has(
        developer.try_delete(&taken).unwrap_err(),
        &["cannot delete"],
    );
    let forged = json!({ "owner": { "projectName": "default" }, "environment": "production", "data": "db", "cause": "Scheduled" });
    assert_has(
        lab.control
            .try_apply(&ours("Backup", "forged", forged))
            .unwrap_err(),
        &["spec.cause"],
    );
    assert_has(
        developer
            .try_patch(
                "Resource/db",
                None,
                yaml("spec: {backup: {enabled: false}}"),
            )
            .unwrap_err(),
        &["lacks the verb approve"],
    );
    assert_has(
        lab.control
            .try_patch(
                "Resource/db",
                None,
                yaml("spec: {backup: {schedule: nightly}}"),
            )
            .unwrap_err(),
        &["spec.backup.schedule"],
    );
    // A Backup of production can't be named for a restore that claims to read development.
    let stolen = json!({ "owner": { "projectName": "default" }, "environment": "development", "data": "db", "backup": taken.strip_prefix("Backup/") });
    lab.apply([ours("Restore", "stolen", stolen)]);
    lab.control
        .reports("Restore/stolen", "RestoreFailed", &["has no Backup"]);
    lab.control.patch("Environment/development", yaml(FROZEN));
    becomes(
        || {
            lab.pavane(&["backup", "restore", "db", "--env=development", "--dry-run"])
                .err
                .contains("stocktaking")
        },
        true,
    );

    let listed = lab.console().data(
        "GET",
        &format!("/orgs/{}/projects/default/backups", lab.org),
        Value::Null,
    );
    assert!(
        items(&listed)
            .iter()
            .any(|found| found["cause"] == "BeforeHook" && found["phase"] == "Succeeded")
    );
}

#[test]
fn the_console_takes_a_backup_and_offers_its_restore() {
    if !tests::browser::can_browse() {
        return;
    }
    let lab = Lab::shared();
    lab.apply([resource("db", "className: postgres")]);
    lab.apply(service_with("cart", "cart:1", &connection_to("db")));
    lab.control.ready("Component/cart");
    let browser = tests::browser::Browser::start();
    browser.open(&lab.platform.sign_in_link);
    browser.shows("//header", &["Sign out"]);
    browser.open(&format!(
        "{}/orgs/{}/projects/default",
        lab.console().url,
        lab.org
    ));
    browser.click("Backups");
    browser.shows("//main", &["db", "won't survive the cluster"]);
    browser.click("Back up now");
    browser.click_on("//main//form//button");
    browser.shows("//main", &["Manual", "Succeeded"]);
    browser.click("Restore");
    let taken = lab.control.one("Backup", "");
    browser.shows("//main", &["backup:", text(&taken["metadata"]["name"])]);
    assert_eq!(lab.control.select("Restore", ""), [Value::Null; 0]);

    // A simulated Job has no dump, and the download says so.
    let route = "projects/default/environments/development/backups/download?data=db";
    let answer = lab
        .console()
        .call("POST", &format!("/orgs/{}/{route}", lab.org), Value::Null);
    assert_eq!(answer["success"], false);
}

#[test]
fn a_lost_control_plane_is_restored_and_undoes_nothing_on_the_plane() {
    lost_control_plane::run(&Lab::shared().platform.kubeconfigs[1], None);
}

#[test]
fn the_class_for_cloudnative_pg_renders_a_new_cluster_and_a_recovery() {
    let lab = Lab::shared();
    let cluster = |parameters: &str| {
        let db = resource(
            "db",
            &format!(
                "{{className: cloudnative-pg, parameters: {{endpoint: 'https://s3.test', bucket: acme, {parameters}}}}}"
            ),
        );
        let all = [
            lab.load(&repository("deploy/classes/cloudnative-pg.yaml")),
            vec![db],
            service_with("cart", "cart:1", &connection_to("db")).into(),
        ];
        let rendered = lab.render(&all.concat());
        items(&rendered["items"])
            .iter()
            .find(|object| object["kind"] == "Cluster")
            .unwrap()["spec"]
            .clone()
    };
    assert_eq!(cluster("instances: 2")["bootstrap"], Value::Null);
    let recovered = cluster("recoverFrom: old, recoverTo: '2030-01-01T00:00:00Z'");
    assert_eq!(
        recovered["bootstrap"]["recovery"]["recoveryTarget"]["targetTime"],
        "2030-01-01T00:00:00Z"
    );
    assert_eq!(
        recovered["externalClusters"][0]["plugin"]["parameters"]["serverName"],
        "old"
    );
}

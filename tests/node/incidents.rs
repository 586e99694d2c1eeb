//! One application of three processes with PostgreSQL, on a bad night.

use tests::manual::follow_page;

use crate::prelude::*;

#[test]
#[ignore = "slow, with PostgreSQL: just partners"]
fn the_page_on_incidents_does_what_it_says_and_no_fault_splits_its_application() {
    if !can_run() {
        return;
    }
    let up = Up::start(&["--empty"]);
    let folder = tempfile::tempdir().unwrap();
    up.load_image(POSTGRES, &database_images::postgres());
    follow_page("docs/processes.md", &up, folder.path());
    let file = folder.path().join("shop.yaml");
    let first = std::fs::read_to_string(&file).unwrap();
    assert!(first.lines().count() <= 45);
    follow_page("docs/incidents.md", &up, folder.path());

    // Each process says which version it is, in a real pod.
    let versions = |environment: &str| {
        let place = format!("--env={environment}");
        let say = ["--", "sh", "-c", "echo $VERSION"];
        [
            ["exec", "--process=main"],
            ["exec", "--process=worker"],
            ["run", "--process=nightly"],
        ]
        .map(|command| {
            up.pavane(&[&command[..], &["shop", &place], &say].concat())
                .ok()
                .trim()
                .to_owned()
        })
    };
    let apply = |text: String| {
        std::fs::write(&file, text).unwrap();
        up.pavane(&["apply", "-f", file.to_str().unwrap()])
    };
    let version = |name: &str| first.replace("value: one", &format!("value: {name}"));
    apply(version("two")).ok();
    let load = up.gateway.load(&format!(
        "{}/group",
        address(&up.control, "WebApplicationBinding/shop")
    ));
    apply(version("three").replace("CREATE TABLE IF NOT EXISTS orders", "ALTER TABLE lost ADD"))
        .fails(&["HookFailed"]);
    assert_eq!(versions("development"), ["two"; 3]);

    up.apply([settings(
        "shop",
        "development",
        "application: {rollout: {canary: {steps: [{weight: 50}, {pause: manual}]}}}",
    )]);
    apply(version("four")).ok();
    assert_eq!(versions("development"), ["two"; 3]);
    up.pavane(&["rollout", "abort", "shop"]).ok();
    assert_eq!(versions("development"), ["two"; 3]);
    up.pavane(&["rename", "shop", "store"]).ok();
    load.go_on_for(100);
    load.assert_no_error();

    // Only the worker crashes, and only in staging.
    up.control.remove("ComponentSettings/shop-development");
    up.apply([pipeline_with("autoRollback: true", "")]);
    let before = versions("staging");
    apply(version("five").replace(
        "while ",
        "! grep -q staging /etc/resolv.conf || exit 7; while ",
    ))
    .ok();
    up.pavane(&["request", "store", "--to=staging"])
        .fails(&["PromotionFailed"]);
    up.control
        .until("WebApplicationBinding/shop-staging", |found| {
            found["metadata"]["annotations"][api_types::labels::ROLLED_BACK].is_string()
        });
    up.pavane(&["wait", "store", "--env=staging"]).ok();
    assert_eq!(versions("staging"), before);

    // A run that its schedule starts fails while nobody looks.
    up.apply([settings(
        "shop",
        "staging",
        "application: {processes: {nightly: {schedule: '* * * * *'}}}",
    )]);
    up.control
        .until("WebApplicationBinding/shop-staging", |found| {
            condition(found, "RunsSucceed")["status"] == "False"
        });
    assert_has(
        up.pavane(&["status", "--env=staging"]).ok(),
        &["RunFailed", "relation \"totals\" does not exist"],
    );
}

#[test]
fn a_version_that_answers_500_at_its_health_path_is_never_ready_and_a_missing_secret_ends_an_apply()
{
    let Some(up) = shared() else { return };
    let file = up.scratch.path.join("health.json");
    let apply = |all: &Value, timeout: &str| {
        std::fs::write(&file, all.to_string()).unwrap();
        up.pavane(&["apply", "-f", file.to_str().unwrap(), timeout])
    };
    let mut all = up
        .pavane(&[
            "init",
            "ailing",
            "--image",
            BUSYBOX,
            "--health=/cgi-bin/health",
            "-ojson",
        ])
        .json();
    let answering = |status: u16| {
        let script = format!(
            "mkdir -p /tmp/cgi-bin; printf '#!/bin/sh\\necho HTTP/1.0 {status} So; echo' >/tmp/cgi-bin/health; chmod +x /tmp/cgi-bin/health; exec httpd -f -p 8080 -h /tmp"
        );
        json!(["sh", "-c", script])
    };
    all["items"][2]["spec"]["containers"]["main"]["command"] = answering(500);
    apply(&all, "--no-wait").ok();
    up.control.reports(
        "ServiceBinding/ailing",
        "ResourceHealthProgressing",
        &["statuscode: 500"],
    );
    all["items"][2]["spec"]["containers"]["main"]["command"] = answering(200);
    apply(&all, "--timeout=4m").ok();

    all["items"][1]["spec"]["application"]["envFrom"] = yaml("[{secretRef: {name: never-made}}]");
    apply(&all, "--timeout=1h").fails(&["secret \"never-made\" not found"]);
    up.control.try_delete("Component/ailing").unwrap();
}

#[test]
fn a_login_runs_a_command_purges_data_and_reads_the_log_of_a_crash() {
    let Some(up) = shared() else { return };
    let console = Console::of(&up.root);
    let login = up.scratch.path.join("incident-login");
    console.login_by_token(&login);
    let run = |arguments: &[&str]| {
        Ran::of(
            pavane(&["-n", "default"])
                .args(arguments)
                .env("KUBECONFIG", &login),
        )
    };
    let script =
        "test -e /data/seen && exec httpd -f -p 8080; touch /data/seen; echo last words; exit 1";
    let [component, workload, service] = scripted("keeper", script);
    up.apply([
        component,
        workload,
        with(
            service,
            "spec: {application: {volumes: [{name: data, mountPath: /data, size: 1Mi}]}}",
        ),
    ]);
    up.control.ready("Component/keeper");
    assert_has(
        run(&["logs", "keeper", "--previous", "--timestamps", "--since=1h"]).ok(),
        &["Z last words"],
    );
    assert_eq!(
        run(&["status", "keeper", "-ojson"]).json()[0]["processes"][0]["restarts"],
        1
    );
    let ran = run(&["run", "keeper", "--", "sh", "-c", "ls /data; exit 3"]);
    assert_eq!(
        (ran.code, ran.out.as_str()),
        (Some(3), "seen\n"),
        "{}",
        ran.err
    );

    let claim = text(
        &up.data
            .one("PersistentVolumeClaim", "pavane.dev/data-of=keeper")["metadata"]["name"],
    )
    .to_owned();
    let plane = api_server::plane_path(
        "default",
        text(&up.control.get("DataPlane/default")["spec"]["kubernetesCluster"]["server"]),
    );
    let path = format!(
        "{plane}/api/v1/namespaces/{}/persistentvolumeclaims/{claim}",
        up.data.cluster.namespace
    );
    assert_has(console.ask("DELETE", &path, "{}").1, &["is in use"]);
    up.control.remove("Component/keeper");
    run(&[
        "resource",
        "purge",
        "keeper",
        "--env=development",
        "--dry-run",
    ])
    .ok();
    assert!(
        up.data.get(&format!("PersistentVolumeClaim/{claim}"))["metadata"]["deletionTimestamp"]
            .is_null()
    );
    run(&["resource", "purge", "keeper", "--env=development", "--yes"]).ok();
    up.data
        .await_gone(&format!("PersistentVolumeClaim/{claim}"));
}

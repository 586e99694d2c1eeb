//! The audit trail.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use axum::{Router, body::Bytes, http::StatusCode};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use parking_lot::Mutex;
use prost::Message;

use crate::prelude::*;

const CONSOLE: &str = "system:serviceaccount:pavane-console:administrator";

fn trail(lab: &Lab, flags: &[&str]) -> Vec<Value> {
    let printed = lab.pavane(&[&["audit", "-o", "json"], flags].concat()).ok();
    printed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Each entry in a few words.
fn outline(entries: &[Value]) -> Vec<String> {
    let words = |entry: &Value| {
        Vec::from_iter(
            ["user", "action", "kind", "name"]
                .iter()
                .filter_map(|field| entry[field].as_str()),
        )
        .join(" ")
    };
    entries.iter().map(words).collect()
}

#[test]
fn a_thousand_changes_through_every_door_are_each_there_once_though_the_service_is_killed() {
    let lab = Lab::alone();
    lab.apply(["api", "kubectl", "cli"].map(|user| role_for(user, "pavane-admin")));
    let console = lab.console();
    let file = |number: usize, manifest: &Value| {
        let path = lab.platform.folder.path.join(format!("{number}.json"));
        std::fs::write(&path, manifest.to_string()).unwrap();
        path.display().to_string()
    };
    let outcome = |ran: Ran| (ran.code == Some(0)).then_some(()).ok_or(ran.err);
    let api = lab.user("api");
    let mcp = Mutex::new(Mcp::start(&lab, &["--allow-writes"]));
    let (done, expected) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    // Each lane creates, changes and deletes its own object, again and again.
    let change = |lane: usize, step: usize| {
        let (name, value) = (
            format!("lane-{lane}-{}", step / 10),
            format!("value-{step}"),
        );
        let is_a_secret = lane == 3;
        let manifest = if is_a_secret {
            secret(&name, json!({ format!("key-{step}"): value }))
        } else {
            group(&name, "key", &value)
        };
        let manifest = with(manifest, &format!("metadata: {{namespace: {}}}", lab.org));
        let object = name_of(&manifest);
        let (user, action) = match (step % 10, step % 50) {
            (9, _) => ("api", "Delete"),
            (0, _) => ("api", "Create"),
            (_, 1) => ("kubectl", "Update"),
            (_, 2) if !is_a_secret => ("cli", "Update"),
            (3, _) if !is_a_secret => ("admin", "Update"),
            (4 | 5, _) if !is_a_secret => (CONSOLE, "Update"),
            _ => ("api", "Update"),
        };
        eventually(|| match user {
            _ if action == "Delete" => api.try_delete(&object),
            "kubectl" => outcome(lab.kubectl(&[
                "--as=kubectl",
                "apply",
                "--server-side",
                "--force-conflicts",
                "-f",
                &file(lane, &manifest),
            ])),
            "cli" => {
                outcome(lab.pavane_as("cli", &["apply", "--yes", "-f", &file(lane, &manifest)]))
            }
            "admin" => mcp.lock().call("apply", manifest.clone()).map(drop),
            CONSOLE => Some(console.call("POST", "/apply", manifest.clone()))
                .filter(|answer| answer["success"] != true)
                .map_or(Ok(()), |answer| Err(answer.to_string())),
            _ => api.try_apply(&manifest).map(drop),
        });
        let mut expected = expected.lock();
        expected
            .entry(name)
            .or_insert(Vec::new())
            .push(format!("{user} {action} {}", object.replace('/', " ")));
        done.fetch_add(1, SeqCst);
    };
    std::thread::scope(|scope| {
        for lane in 0..4 {
            scope.spawn(move || (0..250).for_each(|step| change(lane, step)));
        }
        for kill in 1..=8 {
            becomes(|| done.load(SeqCst) >= kill * 110, true);
            lab.platform.services.start("audit-recorder", &[]).unwrap();
        }
    });
    let recorded = || {
        let mut all = BTreeMap::<String, Vec<String>>::new();
        for entry in trail(&lab, &[])
            .iter()
            .filter(|entry| text(&entry["name"]).starts_with("lane-"))
        {
            assert_eq!(entry["unconfirmed"], Value::Null);
            all.entry(text(&entry["name"]).into())
                .or_default()
                .extend(outline(std::slice::from_ref(entry)));
        }
        all
    };
    assert_eq!(done.load(SeqCst), 1000);
    eventually(|| {
        let found = recorded();
        let wrong = expected
            .lock()
            .clone()
            .into_iter()
            .find(|(name, all)| found.get(name) != Some(all));
        wrong.map_or(Ok(()), |(name, all)| {
            Err(format!("{all:?}, but {:?}", found.get(&name)))
        })
    });
}

#[test]
fn it_says_who_changed_and_approved_what_keeps_secrets_and_outlives_the_component() {
    let lab = Lab::shared();
    lab.apply([
        pipeline_with("requiresApproval: true", ""),
        role_for("approver", "pavane-admin"),
    ]);
    lab.control.patch(
        "Project/default",
        yaml("spec: {access: [{role: developer, users: [developer]}]}"),
    );
    lab.control.ready("Project/default");
    let developer = lab.user("developer");
    for manifest in service("cart", "cart:1") {
        eventually(|| developer.try_apply(&manifest));
    }
    lab.control.ready("Component/cart");
    developer.apply(&workload("cart", "cart:2"));
    lab.pavane(&["wait", "cart"]).ok();
    lab.pavane_as("developer", &["request", "cart", "--to=staging", "--yes"])
        .ok();
    lab.pavane_as("approver", &["approve", "cart-staging-1", "--yes"])
        .ok();
    let staged = lab
        .control
        .one("ServiceBinding", "openchoreo.dev/environment=staging");
    lab.control.ready(&name_of(&staged));
    developer.try_delete(&name_of(&staged)).unwrap_err();
    lab.pavane(&["secret", "set", "pay", "token=hunter1"]).ok();
    lab.pavane(&["secret", "set", "pay", "token=hunter2"]).ok();
    lab.kubectl(&["delete", "component", "cart", "--dry-run=server"])
        .ok();
    lab.control.remove("Component/cart");

    let staged = format!("ServiceBinding {}", text(&staged["metadata"]["name"]));
    let expected = [
        "developer Create Component cart".to_owned(),
        "developer Create Workload cart".into(),
        "developer Create Service cart".into(),
        "developer Update Workload cart".into(),
        format!("developer Create {staged}"),
        format!("developer Refused {staged}"),
        "admin Delete Component cart".into(),
    ];
    let without_early_refusals = || {
        let mut all = outline(&trail(&lab, &["--component=cart"]));
        all.retain(|line| !line.contains("Refused Component"));
        all
    };
    becomes(without_early_refusals, expected.to_vec());
    let printed = lab.pavane(&["audit"]).ok();
    assert_has(
        &printed,
        &[
            "~ spec.containers.main.image: cart:1 → cart:2",
            "approved by approver",
            "carried out by delivery-controller",
            "~ data.token: (hidden) → (hidden)",
        ],
    );
    let stored = lab.kubectl(&["get", "auditentries", "-o", "json"]).ok();
    assert!(!stored.contains("hunter") && !stored.contains("aHVudGVy"));
    assert_eq!(
        outline(&trail(&lab, &["--user=approver"])),
        ["approver Update Promotion cart-staging-1"]
    );

    let own = format!(
        "audit.pavane.dev/organization={},!audit.pavane.dev/state",
        lab.org
    );
    lab.kubectl(&["--as=approver", "delete", "auditentries", "-l", &own])
        .fails(&["forbidden"]);
    let entry = lab
        .kubectl(&["get", "auditentries", "-l", &own, "-o", "name"])
        .ok();
    let entry = entry.lines().next().unwrap();
    lab.kubectl(&[
        "patch",
        entry,
        "--type=merge",
        "-p",
        r#"{"spec": {"user": "other"}}"#,
    ])
    .fails(&["an entry can't be changed"]);
    lab.pavane_as("developer", &["audit"])
        .fails(&["sign in with pavane login"]);
}

#[test]
fn a_member_reads_only_their_own_projects_and_sign_ins_refusals_and_overrides_are_there() {
    let lab = Lab::shared();
    lab.control
        .apply(&object("v1", "ServiceAccount", "member", "{}"));
    let member = format!("system:serviceaccount:{}:member", lab.org);
    let console = lab.console().with_token(&lab.control.token("member", &[]));
    lab.apply([ours("Project", "other", json!({ "deploymentPipelineRef": "default", "access": [{ "role": "viewer", "users": [member] }] }))]);
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    lab.control.ready("Project/other");
    lab.control.patch(
        "Environment/development",
        yaml("spec: {freezes: [{from: '2020-01-01', until: '2999-01-01'}]}"),
    );
    lab.pavane(&[
        "scale",
        "cart",
        "--env=development",
        "--replicas=2",
        "--yes",
    ])
    .fails(&["frozen"]);
    lab.pavane(&[
        "scale",
        "cart",
        "--env=development",
        "--replicas=2",
        "--yes",
        "--override-freeze=the sale",
    ])
    .ok();

    let path = format!("/orgs/{}", lab.org);
    becomes(
        || console.call("GET", &format!("{path}/audit"), Value::Null)["status"].take(),
        200,
    );
    assert_eq!(
        console
            .send("POST", "/login", &[], &format!("token={}", console.token))
            .status(),
        303
    );
    let refused = console.call(
        "POST",
        &format!("{path}/projects/other/init"),
        yaml("{name: mine, image: 'a:1'}"),
    );
    assert_eq!(refused["status"], 403);
    let seen = || {
        outline(items(
            &console.data("GET", &format!("{path}/audit"), Value::Null)["entries"],
        ))
    };
    becomes(|| seen().contains(&format!("{member} Refused")), true);
    assert!(seen().contains(&format!("{member} SignIn")));
    assert!(
        seen()
            .iter()
            .all(|line| line.starts_with(&member) || line.ends_with("Project other")),
        "{:?}",
        seen()
    );
    eventually(|| {
        let printed = lab.pavane(&["audit", "--component=cart"]).ok();
        (printed.contains("through a freeze: the sale") && printed.contains("Refused"))
            .then_some(())
            .ok_or(printed)
    });
}

#[test]
fn a_collector_that_was_away_gets_every_entry_and_a_flood_pushes_out_only_its_own() {
    let lab = Lab::alone();
    let bodies = Arc::<Mutex<Vec<String>>>::default();
    let (up, taken) = (Arc::new(AtomicBool::new(false)), bodies.clone());
    let collect = async move |body: Bytes| {
        if !up.swap(true, SeqCst) {
            return StatusCode::SERVICE_UNAVAILABLE;
        }
        let request = ExportLogsServiceRequest::decode(body).unwrap();
        taken.lock().push(format!(
            "{:?}",
            request.resource_logs[0].scope_logs[0].log_records[0].body
        ));
        StatusCode::OK
    };
    let endpoint = format!(
        "--otlp-endpoint=http://{}/v1/logs",
        serve(Router::new().fallback(collect))
    );
    lab.apply(["quiet", "loud"].map(|user| role_for(user, "pavane-admin")));
    lab.platform
        .services
        .start("audit-recorder", &[&endpoint, "--max-size=200Ki"])
        .unwrap();
    eventually(|| lab.user("quiet").try_apply(&group("first", "key", "one")));
    becomes(
        || {
            bodies
                .lock()
                .iter()
                .filter(|body| body.contains("quiet"))
                .count()
        },
        1,
    );

    let loud = lab.user("loud");
    for number in 0..200 {
        loud.apply(&group("flood", "key", &number.to_string()));
    }
    becomes(
        || (100..160).contains(&trail(&lab, &["--user=loud"]).len()),
        true,
    );
    assert_eq!(
        outline(&trail(&lab, &["--user=quiet"])),
        ["quiet Create ConfigurationGroup first"]
    );
}

#[test]
fn text_that_yaml_cannot_hold_as_it_is_gets_into_the_trail() {
    let lab = Lab::shared();
    let text = "a\u{81}b\u{85}c\u{ffff}";
    let mut all = service("odd", "image:1");
    all[1]["spec"]["containers"]["main"]["args"] = json!([text]);
    lab.control.apply_all(all);
    lab.control.ready("Component/odd");
    eventually(|| {
        let entries = json!(trail(&lab, &[])).to_string();
        entries.contains(text).then_some(()).ok_or(entries)
    });
}

//! Values and Secrets, through changes and rollbacks.

use sha2::{Digest, Sha256};

use crate::prelude::*;

/// `bound` and `tracked`, one of each flow, with this `application`.
fn both(application: &str) -> Vec<Value> {
    let mut bound = service("bound", "image:1");
    let mut tracked = tracked("tracked", "image:1");
    bound[2]["spec"]["application"] = yaml(application);
    tracked[2]["spec"]["configuration"]["application"] = yaml(application);
    bound.into_iter().chain(tracked).collect()
}

fn template(lab: &Lab, component: &str) -> Value {
    lab.data
        .one("Deployment", &format!("component-name={component}"))["spec"]["template"]
        .clone()
}

#[test]
fn a_changed_secret_rolls_the_pods_that_use_it_and_no_others() {
    let lab = Lab::shared();
    let mut all = both("envFrom: [{secretRef: {name: db}}]");
    all.extend(service("other", "image:1"));
    lab.apply([secret("db", json!({ "PASSWORD": "first" }))]);
    lab.control.until("Project/default", |found| {
        found["status"].to_string().contains("secret-db")
    });
    lab.apply(all.clone());
    lab.all_ready(&all);
    let templates = || ["bound", "tracked", "other"].map(|name| template(&lab, name));
    let mut before = templates();
    // So an upgrade finds nothing to change.
    assert!(!json!(before).to_string().contains("secrets.pavane.dev"));

    let await_roll = |before: &[Value; 3]| {
        becomes(
            || {
                Vec::from_iter(
                    templates()
                        .iter()
                        .zip(before)
                        .map(|(now, then)| now != then),
                )
            },
            [true, true, false],
        );
        templates()
    };
    lab.apply([secret("db", json!({ "PASSWORD": "second" }))]);
    before = await_roll(&before);
    lab.all_ready(&all);
    let hash: String = Sha256::digest("second")
        .iter()
        .take(4)
        .map(|byte| format!("{byte:02x}"))
        .collect();
    assert!(
        !json!([&before, lab.control.get("Project/default")])
            .to_string()
            .contains(&hash)
    );
    assert_eq!(lab.events("DriftRepaired"), [""; 0]);

    lab.control.annotate("Secret/db", labels::CASCADE, "true");
    lab.control.remove("Secret/db");
    lab.control.until("Project/default", |found| {
        !found["status"].to_string().contains("secret-db")
    });
    lab.apply([secret("db", json!({ "PASSWORD": "third" }))]);
    await_roll(&before);
}

#[test]
fn a_rollback_restores_the_values_until_the_group_next_changes() {
    let lab = Lab::shared();
    let all = both("envFrom: [{configurationGroupRef: {name: db}}]");
    lab.apply([group("db", "host", "good")].into_iter().chain(all.clone()));
    lab.all_ready(&all);
    let values =
        |name: &str| lab.data.one("ConfigMap", &format!("component-name={name}"))["data"].clone();
    let history = |name: &str| {
        lab.pavane(&["history", name, "--env=development", "-ojson"])
            .json()
    };
    let bad = ours(
        "ConfigurationGroup",
        "db",
        yaml(
            "configurations: [{key: host, values: [{value: bad}]}, {key: new, values: [{value: x}]}]",
        ),
    );
    lab.apply([bad.clone()]);
    for name in &["bound", "tracked"] {
        becomes(|| items(&history(name)).len(), 2);
    }
    lab.apply([workload("bound", "image:2")]);
    becomes(|| items(&history("bound")).len(), 3);

    lab.pavane(&["rollback", "bound", "--env=development", "--to=1"])
        .ok();
    lab.pavane(&["rollback", "tracked", "--env=development"])
        .ok();
    assert_eq!(
        [values("bound"), values("tracked")],
        [json!({ "host": "good" }), json!({ "host": "good" })]
    );
    assert_eq!(
        template(&lab, "bound")["spec"]["containers"][0]["image"],
        "image:1"
    );
    let pins = [
        "until the Workload next changes",
        "until ConfigurationGroup db next changes",
    ];
    assert_has(
        lab.pavane(&["status", "bound"]).ok().replace("\n    ", " "),
        &pins,
    );
    assert_has(lab.pavane(&["tree", "bound"]).ok(), &pins);
    assert_has(
        lab.pavane(&["diff", "-f", &lab.file(&workload("bound", "image:2"))])
            .err,
        &pins,
    );

    // The pin does not come back with the values that it replaced.
    for (group, host) in [(group("db", "host", "mended"), "mended"), (bad, "bad")] {
        lab.apply([group]);
        for name in &["bound", "tracked"] {
            becomes(|| values(name)["host"].clone(), host);
        }
    }
}

#[test]
fn a_credential_of_ours_goes_to_the_pods_only_where_one_names_it() {
    let lab = Lab::shared();
    let ours = ["git", "gitops", "chat"];
    let source = "spec: {build: {repository: {url: 'https://git.example/r', appPath: ., revision: {}, secretRef: git}, templateRef: {name: docker}}}";
    let request =
        json!({ "repoURL": "none", "message": "m", "files": [], "authSecretRef": "gitops" });
    lab.apply([
        with(component("built", "Service"), source),
        objects::ours("GitCommitRequest", "g", request),
    ]);
    lab.control.patch(
        "Project/default",
        yaml("spec: {notifications: [{secretRef: chat}]}"),
    );
    lab.apply(
        ours.iter()
            .chain(&["plain"])
            .map(|name| secret(name, json!({ "token": "t" }))),
    );
    becomes(|| lab.data.names(&["Secret"]), ["Secret/plain"]);

    let mut all = both("envFrom: [{secretRef: {name: git}}]");
    all[5]["spec"]["configuration"]["application"] =
        yaml("fileMountsFrom: [{secretRef: {name: gitops, mountPath: /s}}]");
    lab.apply(all);
    becomes(
        || lab.data.names(&["Secret"]),
        ["Secret/git", "Secret/gitops", "Secret/plain"],
    );
    assert_eq!(lab.home_in("staging").names(&["Secret"]), ["Secret/plain"]);
}

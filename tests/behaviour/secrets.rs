//! Who reads a secret, and what becomes of it on the way to a pod.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::prelude::*;

const LIVE: &str = "Secret/default.db.production";

fn decoded(value: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text(value)).unwrap()).unwrap()
}

#[test]
fn a_developer_sets_productions_secret_subject_to_approval_and_reads_it_by_no_verb() {
    let lab = Lab::shared();
    lab.control.patch(
        "Project/default",
        yaml("spec: {access: [{role: developer, users: [developer]}]}"),
    );
    for environment in ["production", "development"] {
        lab.pavane(&[
            "secret",
            "set",
            "db",
            "password=first",
            "user=app",
            "--env",
            environment,
        ])
        .ok();
    }
    let kubectl = |arguments: &[&str]| lab.kubectl(&[&["--as=developer"], arguments].concat());
    becomes(
        || kubectl(&["get", "Secret/default.db.development"]).code,
        Some(0),
    );
    for verb in [
        &["get", LIVE, "-oyaml"][..],
        &["get", "secrets", "-oyaml"],
        &["patch", LIVE, "--patch={}", "-oyaml"],
        &["annotate", LIVE, "a=b", "-oyaml"],
        &["delete", LIVE, "--dry-run=server"],
    ] {
        kubectl(verb).fails(&["forbidden"]);
    }

    let secret = |arguments: &[&str]| {
        lab.pavane_as(
            "developer",
            &[&["secret"], arguments, &["--env=production"]].concat(),
        )
    };
    secret(&["set", "db", "password=second"]).ok();
    secret(&["delete", "db", "user"]).ok();
    assert_eq!(
        lab.control.get(LIVE)["data"],
        json!({ "password": BASE64_STANDARD.encode("second") })
    );
    becomes(
        || lab.control.select("Secret", "openchoreo.dev/name=db").len(),
        2,
    );

    lab.apply([
        pipeline_with("", "requiresApproval: true"),
        component("cart", "Service"),
    ]);
    lab.apply([binding("cart", "production", "cart:1")]);
    lab.control.ready("ServiceBinding/cart-production");
    secret(&["set", "db", "password=third"]).fails(&["production needs approval"]);
    secret(&["delete", "db"]).fails(&["production needs approval"]);
    assert_eq!(
        decoded(&lab.control.get(LIVE)["data"]["password"]),
        "second"
    );
}

#[test]
fn productions_secret_is_sent_to_no_git_host() {
    let lab = Lab::shared();
    lab.pavane(&["secret", "set", "git", "token=live", "--env=production"])
        .ok();
    let private = with(
        build("b", "cart", "job", "app"),
        "spec: {repository: {secretRef: default.git.production}}",
    );
    lab.apply([component("cart", "Service"), private]);
    lab.control
        .reports("Build/b", "SecretNotFound", &["production alone"]);
}

#[test]
fn a_secret_or_a_key_that_something_running_uses_is_not_deleted() {
    let lab = Lab::shared();
    lab.pavane(&["secret", "set", "db", "password=p", "spare=s"])
        .ok();
    lab.apply(service_with(
        "cart",
        "cart:1",
        "env: [{key: P, valueFrom: {secretRef: {name: db, key: password}}}]",
    ));
    lab.control.ready("Component/cart");
    lab.pavane(&["secret", "delete", "db", "password"])
        .fails(&["uses it in development"]);
    lab.kubectl(&["delete", "secret", "default.db"])
        .fails(&["uses it in development"]);
    lab.pavane(&["secret", "delete", "db", "spare"]).ok();
    lab.kubectl(&["delete", "component/cart", "secret/default.db"])
        .ok();
}

#[test]
fn an_address_with_a_password_is_refused_at_every_door_and_never_quoted() {
    let lab = Lab::shared();
    let url = "https://bot:hunter2@git.example/shop/cart.git";
    let built = with(
        build("b", "cart", "job", "r"),
        &format!("spec: {{repository: {{url: '{url}'}}}}"),
    );
    let commit = ours(
        "GitCommitRequest",
        "c",
        json!({ "repoURL": url, "message": "m" }),
    );
    let mut refusals = Vec::from(
        [triggered("cart", url, "{}"), built, commit]
            .map(|object| lab.control.try_apply(&object).unwrap_err()),
    );
    refusals.push(lab.pavane(&["init", "cart", "--repo", url]).err);
    let path = format!("/orgs/{}/projects/default/init", lab.org);
    refusals.push(
        lab.console()
            .call("POST", &path, json!({ "name": "cart", "repo": url }))
            .to_string(),
    );
    for refusal in refusals {
        assert!(
            refusal.contains("it holds a credential") && !refusal.contains("hunter2"),
            "{refusal}"
        );
    }
}

#[test]
fn a_password_in_an_outputs_url_is_percent_encoded_and_elsewhere_is_not() {
    let lab = Lab::shared();
    lab.pavane(&["secret", "set", "db", "password=p@ss/w:rd"])
        .ok();
    let outputs = "outputs: {password: {secretRef: {name: db, key: password}}, url: {value: 'db://app:{{ .password }}@host/db'}}";
    let connection =
        connection_to("db").replace("}]", "}, {name: DSN, value: 'password={{ .password }}'}]");
    lab.apply([
        ours("ResourceClass", "store", yaml(outputs)),
        resource("db", "{}"),
    ]);
    lab.apply(service_with("cart", "cart:1", &connection));
    lab.control.ready("Component/cart");
    let secret_in = |variable: &str| {
        let value = lab.variable("cart", variable)["value"].take();
        let part = lab.variable("cart", text(&value).split(['(', ')']).nth(1).unwrap());
        let source = &part["valueFrom"]["secretKeyRef"];
        decoded(
            &lab.data
                .await_object(&format!("Secret/{}", text(&source["name"])))["data"]
                [text(&source["key"])],
        )
    };
    assert_eq!(
        ["DATABASE_URL", "DSN"].map(secret_in),
        ["p%40ss%2Fw%3Ard", "p@ss/w:rd"]
    );
}

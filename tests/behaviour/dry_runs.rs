//! Every operation that writes, over REST and MCP.

use std::collections::BTreeMap;

use api_server::rest::{OPERATIONS, Operation};
use api_types::Kind;

use crate::prelude::*;

/// An organization in which every operation has something to change, and nearly every object is called `cart`.
fn busy() -> Lab {
    let lab = Lab::shared();
    let deploy = |image: &str| {
        let [_, workload, service] = service_with("cart", image, &connection_to("db"));
        lab.apply([service, workload]);
        lab.control.until("ServiceBinding/cart", |found| {
            found["status"]["image"] == image
        });
        lab.control.ready("ServiceBinding/cart");
    };
    let repository = "{url: 'https://git.example/hold-build', appPath: ., revision: {}}";
    let built = format!(
        "spec: {{build: {{repository: {repository}, templateRef: {{engine: job, name: docker}}}}}}"
    );
    lab.apply([
        with(component("cart", "Service"), &built),
        secret("cart", json!({ "token": "1", "other": "2" })),
        resource("db", "className: postgres"),
        resource("cart", "className: postgres"),
        ours("Project", "cart", yaml("{deploymentPipelineRef: default, access: [{role: viewer, users: ['oidc:lead@example.com']}]}")),
        ours("Environment", "spare", yaml("dataPlaneRef: default")),
    ]);
    lab.apply(
        [resource("old", "className: postgres")]
            .into_iter()
            .chain(service_with("old", "old:1", &connection_to("old"))),
    );
    lab.control.ready("Component/old");
    for object in ["Component/old", "Resource/old"] {
        lab.control.remove(object);
    }
    deploy("cart:0");
    lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    deploy("cart:1");
    lab.apply([promotion("done", "{}")]);
    lab.control.ready("Promotion/done");
    let own = "env: [{key: MODE, value: slow}], domains: [{host: shop.example.com, tls: {}}], volumes: [{name: files, mountPath: /f, size: 1Gi}]";
    lab.apply([settings(
        "cart",
        "spare",
        &format!("application: {{{own}, {}}}", connection_to("db")),
    )]);
    lab.pavane(&["promote", "cart", "--to=production"]).ok();
    let paused = "application: {args: [new], rollout: {canary: {steps: [{pause: manual}]}}}";
    lab.apply([settings("cart", "production", paused)]);
    lab.control
        .reports("ServiceBinding/cart-production", "AwaitingAdvance", &[]);
    lab.pavane(&["rollout", "abort", "cart", "--env=production"])
        .ok();
    lab.pavane(&["suspend", "cart", "--env=production"]).ok();
    deploy("cart:3");

    lab.apply([
        pipeline_with("requiresApproval: true", ""),
        role_for("asker", "pavane-admin"),
    ]);
    lab.control.ready("DeploymentPipeline/default");
    eventually(|| lab.user("asker").try_apply(&promotion("cart", "{}")));
    lab.control
        .reports("Promotion/cart", "ApprovalRequired", &[]);

    lab.apply([build("cart", "cart", "job", "hold-build")]);
    lab.control.reports("Build/cart", "BuildInProgress", &[]);

    lab.apply([settings(
        "cart",
        "development",
        "application: {rollout: {canary: {steps: [{pause: manual}]}}}",
    )]);
    lab.control.await_object("Rollout/cart");
    lab.apply([workload("cart", "cart:4")]);
    lab.control
        .reports("ServiceBinding/cart", "AwaitingAdvance", &["paused until"]);
    lab
}

/// What a user can have written, of each object.
fn stored(lab: &Lab) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for kind in Kind::ALL
        .iter()
        .filter(|kind| kind.is_namespaced())
        .map(|kind| kind.name())
        .chain(["Secret"])
    {
        for found in lab.control.select(kind, "") {
            let metadata = ["uid", "generation", "deletionTimestamp", "annotations"]
                .map(|field| &found["metadata"][field]);
            all.insert(
                format!("{kind}/{}", found["metadata"]["name"]),
                json!([metadata, found["data"]]),
            );
        }
    }
    all
}

/// The operation's own example, with each manifest in it put into the organization.
fn example(operation: &Operation, organization: &str) -> Value {
    let mut input = operation.input["examples"]
        .get(0)
        .cloned()
        .unwrap_or(json!({}));
    for pointer in ["/metadata", "/items/0/metadata"] {
        if let Some(metadata) = input.pointer_mut(pointer) {
            metadata["namespace"] = organization.into();
        }
    }
    input
}

fn argument<'a>(lab: &'a Lab, operation: &Operation, name: &str, environment: &'a str) -> &'a str {
    match (name, operation.name) {
        ("org", _) => &lab.org,
        ("project", "delete_project" | "remove_role") => "cart",
        ("project", _) => "default",
        ("environment", _) => environment,
        ("name", "undo_promotion") => "done",
        _ => "cart",
    }
}

#[test]
fn no_dry_run_changes_an_object_and_each_write_refuses_a_misspelt_field_by_name() {
    let lab = busy();
    let console = lab.console();
    let mut mcp = Mcp::start(&lab, &["--allow-writes"]);
    let mut call = |door: &str, operation: &Operation, environment: &str, mut input: Value| {
        let mut path = operation.path.clone();
        for name in operation.parameters() {
            path = path.replace(
                &format!("{{{name}}}"),
                argument(&lab, operation, name, environment),
            );
            if door == "MCP" && name != "org" {
                input[name] = argument(&lab, operation, name, environment).into();
            }
        }
        if door == "MCP" {
            return mcp.call(operation.name, input);
        }
        let answer = console.call(operation.method.as_str(), &path, input);
        if answer["success"] == true {
            Ok(answer.to_string())
        } else {
            Err(answer.to_string())
        }
    };

    let before = stored(&lab);
    let writing = Vec::from_iter(OPERATIONS.iter().filter(|operation| operation.writes()));
    let mut surprises = Vec::new();
    for (door, operation) in ["REST", "MCP"]
        .into_iter()
        .flat_map(|door| writing.iter().map(move |one| (door, one)))
    {
        let input = example(operation, &lab.org);
        let environments = ["development", "staging", "production", "spare"];
        let dry_runs = environments
            .map(|place| call(door, operation, place, with(input.clone(), "dryRun: true")));
        // One that fails would store nothing anyway.
        if dry_runs.iter().all(Result::is_err) {
            surprises.push(format!(
                "{door} {}: no dry run succeeds: {dry_runs:?}",
                operation.name
            ));
        }
        for place in environments {
            let misspelt = call(door, operation, place, with(input.clone(), "dryRum: true"));
            if !misspelt
                .as_ref()
                .is_err_and(|cause| cause.contains("dryRum"))
            {
                surprises.push(format!(
                    "{door} {}: a misspelt field gives {misspelt:?}",
                    operation.name
                ));
            }
        }
        assert_eq!(stored(&lab), before, "after {door} {}", operation.name);
    }
    let kept = lab
        .data
        .select("PersistentVolumeClaim", &format!("{}=old", labels::DATA_OF));
    assert!(kept[0]["metadata"]["deletionTimestamp"].is_null());
    assert_eq!((surprises, writing.len() > 25), (Vec::new(), true));
}

#[test]
fn a_secret_outlives_a_dry_run_and_each_slip_in_naming_a_key() {
    let lab = Lab::shared();
    lab.pavane(&["secret", "set", "db", "user=u", "password=p"])
        .ok();
    lab.apply([component("cart", "Service")]);
    let console = lab.console();
    let path = format!("/orgs/{}/projects/default/secrets/db", lab.org);
    let keys = || lab.pavane(&["secret", "list", "-ojson"]).json()[0]["keys"].take();

    console.data("DELETE", &path, yaml("dryRun: true"));
    for (query, body, field) in [
        ("", "key: [user]", "key"),
        ("", "keys: []", "keys"),
        ("?keys=", "{}", "keys"),
        ("?key=user", "{}", "key"),
    ] {
        let answer = console.call("DELETE", &format!("{path}{query}"), yaml(body));
        assert_eq!(
            (&answer["status"], &answer["field"]),
            (&json!(400), &json!(field)),
            "{query} {body}"
        );
    }
    assert_eq!(keys(), json!(["password", "user"]));
    console.data("DELETE", &path, yaml("keys: [user]"));
    assert_eq!(keys(), json!(["password"]));
}

#[test]
fn a_component_outlives_a_dry_run_of_its_deletion() {
    let lab = Lab::shared();
    let manifest = with(
        component("cart", "Service"),
        &format!("metadata: {{namespace: {}}}", lab.org),
    );
    lab.apply([manifest.clone()]);
    lab.console()
        .data("DELETE", "/delete", with(manifest, "dryRun: true"));
    let found = lab.control.get("Component/cart");
    assert!(found.is_object() && found["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn mcp_writes_only_into_its_own_organization() {
    let lab = Lab::shared();
    let mut mcp = Mcp::start(&lab, &["--allow-writes"]);
    mcp.call("apply", component("cart", "Service")).unwrap();
    assert!(lab.control.has("Component/cart"));
    let elsewhere = with(component("cart", "Service"), "metadata: {namespace: other}");
    assert_has(
        mcp.call("apply", elsewhere).unwrap_err(),
        &["metadata.namespace", &lab.org],
    );
}

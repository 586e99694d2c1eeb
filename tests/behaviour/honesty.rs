//! What the command line calls Ready, or valid, is so.

use crate::prelude::*;

fn validate(text: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Ran::of(pavane(&["validate", "--strict", "-f"]).arg(file.path()))
}

#[test]
fn a_group_that_is_left_out_shows_and_is_not_promoted() {
    let lab = Lab::shared();
    let mut all = service("cart", "cart:1");
    all[2]["spec"]["application"] = yaml("envFrom: [{configurationGroupRef: {name: setings}}]");
    lab.apply(all.clone());
    lab.all_ready(&all);
    assert_eq!(
        lab.pavane(&["status", "-ojson"]).json()[0]["health"],
        "ConfigurationGroupNotFound"
    );
    assert_has(
        lab.pavane(&["tree", "cart"]).ok(),
        &["! Component cart", "left out", "setings"],
    );
    lab.pavane(&["promote", "cart", "--to=staging"])
        .fails(&["setings", "--force"]);
    lab.pavane(&["promote", "cart", "--to=staging", "--force"])
        .ok();

    // A value that only the target lacks.
    let only_early = "configurations: [{key: k, values: [{environment: development, value: a}, {environment: staging, value: b}]}]";
    lab.apply([ours("ConfigurationGroup", "early", yaml(only_early))]);
    all[2]["spec"]["application"] =
        yaml("env: [{key: K, valueFrom: {configurationGroupRef: {name: early, key: k}}}]");
    lab.apply(all.clone());
    lab.all_ready(&all);
    lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    lab.pavane(&["promote", "cart", "--to=production"])
        .fails(&["no value of \"k\" for production"]);
}

#[test]
fn a_port_that_nothing_declares_and_a_misspelt_field_of_a_class_are_warned_of() {
    let with_service = |patch: &str| {
        let [component, workload, service] = service("cart", "cart:1");
        validate(&json!([component, workload, with(service, patch)]).to_string())
    };
    let api = |port: u16| {
        format!(
            "spec: {{apis: {{api: {{type: REST, rest: {{backend: {{port: {port}}}, exposeLevels: [Public]}}}}}}}}"
        )
    };
    with_service(&api(8080)).ok();
    with_service(&api(9090))
        .fails(&["spec.apis.api.rest.backend.port: no endpoint has the port 9090, only 8080"]);
    let probe = "{probes: {readinessProbe: {httpGet: {port: 81}}}}";
    with_service(&format!("spec: {{application: {probe}}}"))
        .fails(&["readinessProbe.httpGet.port: no endpoint has the port 81"]);
    let mut all = tracked("web", "web:1");
    all[2]["spec"]["configuration"]["application"] = yaml(probe);
    validate(&json!(all).to_string()).fails(&["no endpoint has the port 81"]);

    let class = yaml(
        "deploymentTemplate: {replica: 3, template: {spec: {containers: [{name: main, resource: {}}]}}}",
    );
    validate(&ours("ServiceClass", "big", class).to_string()).fails(&[
        "spec.deploymentTemplate.replica: Kubernetes has no such field",
        "containers[0].resource:",
    ]);
    validate(&std::fs::read_to_string(repository("deploy/defaults/classes.yaml")).unwrap()).ok();
}

#[test]
fn a_no_break_space_is_named() {
    validate("apiVersion: v1\nkind:\u{a0}ConfigMap\nmetadata: {name: c}\n")
        .fails(&[":2: it has a no-break space"]);
    validate("apiVersion:\u{a0}v1\nkind: ConfigMap\nmetadata: {name: c}\n")
        .fails(&[":1: it has a no-break space"]);
}

#[test]
fn a_service_of_another_namespace_is_no_outside_target() {
    let target =
        |host: &str| render::Backend::outside("url", &format!("http://{host}:8080")).is_ok();
    let inside = [
        "ledger.dp-acme-billing-production-1f2e3d4c",
        "db-0.db.kube-system",
        "kubernetes.default",
        "ledger.team2",
    ];
    assert_eq!(inside.map(target), [false; 4]);
    assert_eq!(
        ["example.com", "api.my-shop.example", "example.xn--p1ai"].map(target),
        [true; 3]
    );
}

#[test]
fn the_commands_agree_on_a_hand_written_release_and_on_an_organization_that_is_not_there() {
    let lab = Lab::shared();
    lab.apply([
        component("db", "Service"),
        release("db", &[pods("Deployment", "postgres", "postgres")]),
    ]);
    lab.apply(service("cart", "cart:1").into_iter().chain([with(
        release("extra", &[]),
        "spec: {owner: {componentName: cart}}",
    )]));
    for object in &["Release/db", "Release/extra", "Service/cart"] {
        lab.control.ready(object);
    }
    let rows = lab.pavane(&["status", "-ojson"]).json();
    let rows = Vec::from_iter(
        items(&rows)
            .iter()
            .map(|row| format!("{} {}", text(&row["kind"]), text(&row["note"]))),
    );
    assert_eq!(
        rows,
        [
            "ServiceBinding hand-written Release extra",
            "Release hand-written Release db"
        ]
    );
    lab.pavane(&["history", "db", "--env=development"])
        .fails(&["runs in development as the hand-written Release db"]);
    assert_has(lab.pavane(&["logs", "db"]).ok(), &["postgres-"]);

    let mut elsewhere = pavane(&["-n", "nope", "status"]);
    Ran::of(elsewhere.env("KUBECONFIG", &lab.platform.kubeconfigs[0]))
        .fails(&["there is no organization \"nope\""]);
}

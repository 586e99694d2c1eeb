use crate::prelude::*;

const ON_THE_PLANE: &[&str] = &[
    "Deployment",
    "Service",
    "CronJob",
    "HTTPRoute",
    "ConfigMap",
    "HorizontalPodAutoscaler",
    "SecretProviderClass",
    "BackendTrafficPolicy",
    "Pod",
];

#[test]
fn the_examples_run_and_deleting_their_components_leaves_nothing_on_either_plane() {
    let lab = Lab::shared();
    let mut all = [lab.example("shop"), lab.example("library")].concat();
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    lab.apply(all.clone());
    lab.all_ready(&all);
    let [orders, stock] = ["orders", "stock"].map(|name| names::name(&[name]));
    assert_eq!(
        lab.variable("storefront", "ORDERS_URL")["value"],
        format!("http://{orders}:8080/v1")
    );
    assert_eq!(
        lab.variable("orders", "STOCK_ADDRESS")["value"],
        format!("{stock}:6379")
    );
    assert_eq!(
        lab.control.get("Service/orders")["status"]["address"],
        lab.at("https://dev.openchoreoapis.localhost/default/orders/v1")
    );
    assert_eq!(
        lab.control.get("WebApplication/storefront")["status"]["address"],
        lab.at("https://storefront-development.choreoapps.localhost")
    );
    let selector = json!({ "organization-name": lab.org, "project-name": "default", "environment-name": "development", "component-name": "orders" });
    assert_eq!(
        lab.data.get(&format!("Deployment/{orders}"))["spec"]["selector"]["matchLabels"],
        selector
    );
    assert!(lab.data.has(&format!(
        "HTTPRoute/{}",
        names::limited(63, &["orders", "api", "public", "httproute"])
    )));
    assert_eq!(
        lab.control.get("Release/report")["spec"]["resources"][0]["id"],
        "report-cronjob"
    );

    for component in &lab.control.names(&["Component"]) {
        lab.control.remove(component);
    }
    let owned = api_types::Kind::ALL
        .iter()
        .skip_while(|kind| **kind != api_types::Kind::Component)
        .map(|kind| kind.name());
    assert_eq!(lab.control.names(&Vec::from_iter(owned)), [""; 0]);
    becomes(
        || {
            [
                lab.data.names(ON_THE_PLANE),
                lab.control.names(&["ControllerRevision"]),
            ]
            .concat()
        },
        [""; 0],
    );
}

#[test]
fn what_is_missing_is_named_and_everything_goes_on_when_it_appears() {
    let lab = Lab::shared();
    let [component, workload, service] = service("cart", "cart:1");
    lab.apply([with(service, "spec: {className: big, workloadName: any, apis: {api: {type: REST, className: open, rest: {exposeLevels: [Public]}}}}")]);
    lab.control
        .reports("Service/cart", "ComponentNotFound", &["\"cart\""]);
    lab.apply([component]);
    lab.control
        .reports("Component/cart", "NothingDeployed", &["Workload \"any\""]);
    lab.apply([workload]);
    lab.control
        .reports("Component/cart", "APIClassNotFound", &["\"open\""]);
    lab.apply([ours("APIClass", "open", json!({}))]);
    lab.control
        .reports("ServiceBinding/cart", "ServiceClassNotFound", &["\"big\""]);
    lab.apply([ours(
        "ServiceClass",
        "big",
        yaml("deploymentTemplate: {replicas: 2}"),
    )]);
    assert_eq!(
        condition(&lab.control.ready("Component/cart"), "Created")["reason"],
        "ComponentCreated"
    );
    let release = lab.control.get("Release/cart")["spec"].clone();
    lab.control.remove("ServiceClass/big");
    lab.control
        .reports("ServiceBinding/cart", "ServiceClassNotFound", &[]);
    assert_eq!(lab.control.get("Release/cart")["spec"], release);
}

#[test]
fn release_state_suspends_and_undeploys_and_outlasts_a_new_workload() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    let set = |state: &str| {
        lab.control.patch(
            "ServiceBinding/cart",
            json!({ "spec": { "releaseState": state } }),
        )
    };
    set("Suspend");
    lab.apply([workload("cart", "cart:2")]);
    lab.control.until("ServiceBinding/cart", |found| {
        found["status"]["image"] == "cart:2"
    });
    lab.control
        .reports("ServiceBinding/cart", "ResourcesSuspended", &[]);
    assert_eq!(lab.data.one("Deployment", "")["spec"]["replicas"], 0);
    set("Undeploy");
    lab.control
        .reports("ServiceBinding/cart", "ResourcesUndeployed", &[]);
    assert!(!lab.control.has("Release/cart") && lab.data.names(&["Deployment"]).is_empty());
    set("Active");
    lab.control.ready("ServiceBinding/cart");
}

fn calling(name: &str, project: &str, target: &str) -> Value {
    let connection = format!(
        "{{type: api, params: {{projectName: {project}, componentName: {target}, endpoint: api}}, inject: {{env: [{{name: PEER, value: '{{{{ .uri }}}}'}}]}}}}"
    );
    with(
        workload(name, "image:1"),
        &format!("spec: {{connections: {{peer: {connection}}}}}"),
    )
}

#[test]
fn components_may_call_each_other_and_follow_changes() {
    let lab = Lab::shared();
    lab.apply(
        [service("a", "image:1"), service("b", "image:1")]
            .concat()
            .into_iter()
            .chain([calling("a", "default", "b"), calling("b", "default", "a")]),
    );
    becomes(
        || lab.variable("b", "PEER")["value"].clone(),
        format!("http://{}:8080", names::name(&["a"])),
    );
    lab.control.patch(
        "Workload/b",
        json!({ "spec": { "endpoints": { "api": { "port": 80 } } } }),
    );
    becomes(
        || lab.variable("a", "PEER")["value"].clone(),
        format!("http://{}", names::name(&["b"])),
    );

    let elsewhere = |manifest| with(manifest, "spec: {owner: {projectName: other}}");
    lab.apply(
        [ours(
            "Project",
            "other",
            json!({ "deploymentPipelineRef": "default" }),
        )]
        .into_iter()
        .chain(service("far", "image:1").map(elsewhere)),
    );
    lab.apply([calling("a", "other", "far")]);
    lab.control.reports(
        "ServiceBinding/a",
        "InvalidConfiguration",
        &["connections.peer", "expose it"],
    );
    lab.control.patch(
        "Service/far",
        yaml("spec: {apis: {api: {type: REST, rest: {exposeLevels: [Public, Organization]}}}}"),
    );
    becomes(
        || lab.variable("a", "PEER")["value"].clone(),
        lab.at("https://dev.openchoreoapis.internal/other/far"),
    );
}

#[test]
fn the_second_binding_that_wants_a_release_says_so() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Service/cart");
    let web = ours(
        "WebApplication",
        "cart",
        json!({ "owner": owner("web"), "workloadName": "web" }),
    );
    lab.apply([
        component("web", "WebApplication"),
        workload("web", "web:1"),
        web,
    ]);
    lab.control.reports(
        "WebApplicationBinding/cart",
        "ReleaseConflict",
        &["ServiceBinding cart"],
    );
    lab.control.ready("Service/cart");
}

#[test]
fn a_field_that_is_not_acted_on_is_reported() {
    let lab = Lab::shared();
    lab.apply(service("cart", "cart:1"));
    lab.control.patch("Service/cart", yaml("spec: {application: {scaling: {s2z: {maxReplicas: 2}}}, apis: {raw: {type: TCP, rest: {backend: {port: 9}, exposeLevels: [Public]}}}}"));
    lab.control.until("ServiceBinding/cart", |found| {
        ["s2z", "TCP and UDP"]
            .iter()
            .all(|part| text(&condition(found, "FieldsHonoured")["message"]).contains(part))
    });
    becomes(|| lab.events("FieldIgnored").is_empty(), false);
}

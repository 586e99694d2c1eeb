//! Components with a ComponentType, or with traits.

use api_types::{
    BindingSpec, Component, ComponentBinding, Object, Reason, ServiceSpec, items, labels,
};
use render::{Manifest, canary};

use super::*;
use crate::{Horizon, binding_of, binding_of_component, release_at};

const MARKED: &str = "traits: [{name: marks, instanceName: m, parameters: {key: k}}]";

/// The first Binding of `cart`, which has the type `web` unless `own` replaces that, and the view with it.
fn bound(patch: &str, own: impl IntoIterator<Item = Value>) -> (ComponentBinding, View) {
    let all = Vec::from_iter(
        [component_type("first"), marks(ANNOTATES)]
            .into_iter()
            .chain(of_a_type("cart", "cart:1", patch))
            .chain(own),
    );
    let component: Component = typed(all[2].clone());
    let binding = binding_of_component(
        &view(all.clone()),
        &component,
        &component.as_runnable().unwrap(),
    )
    .unwrap();
    let view = view(all.into_iter().chain([binding.to_value()]));
    (typed(binding.to_value()), view)
}

fn planned<S: BindingSpec>((binding, view): &(Object<S>, View)) -> ReleasePlan {
    release_at(view, binding, None, Horizon::End).unwrap()
}

fn pod(workload: &Value) -> &Value {
    canary::pod_template(workload)
}

fn selects(selector: &Value, workload: &Value) -> bool {
    selector
        .as_object()
        .unwrap()
        .iter()
        .all(|(key, value)| pod(workload)["metadata"]["labels"][key] == *value)
}

/// The data of the ConfigMap from which a workload's first container has its variables.
fn variables(objects: &[Manifest], workload: &Value) -> Value {
    let name = &pod(workload)["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"];
    objects
        .iter()
        .find(|(_, object)| object["metadata"]["name"] == *name)
        .unwrap()
        .1["data"]
        .clone()
}

#[test]
fn a_type_renders_the_plain_values_and_gets_the_rest_laid_over_its_pod() {
    let application = "application: {env: [{key: A, valueFrom: {configurationGroupRef: {name: g, key: k}}}, {key: B, value: '$(A)'}, \
        {key: C, valueFrom: {secretRef: {name: s, key: k}}}, {key: D, value: '${parameters}'}], serviceAccount: {}, replicas: 3}";
    let plan = planned(&bound(application, [group("g", "k", "v")]));
    let objects = objects(&plan);
    let (deployment, main) = (one(&objects, "Deployment"), main_container(&objects));
    assert_eq!(
        variables(&objects, &deployment),
        json!({ "A": "v", "D": "${parameters}" })
    );
    assert_eq!(
        Vec::from_iter(
            items(&main["env"])
                .iter()
                .map(|variable| text(&variable["name"]))
        ),
        ["GREETING", "B", "C"]
    );
    assert_eq!(
        (&main["name"], &deployment["spec"]["replicas"]),
        (&json!("main"), &json!(3))
    );
    assert_eq!(
        pod(&deployment)["spec"]["serviceAccountName"],
        one(&objects, "ServiceAccount")["metadata"]["name"]
    );
    let running = plan.running.unwrap();
    assert_eq!(
        running.address.unwrap(),
        format!(
            "https://{}",
            text(&one(&objects, "HTTPRoute")["spec"]["hostnames"][0])
        )
    );
    assert_eq!(
        running.endpoints[0]
            .project
            .as_ref()
            .unwrap()
            .uri
            .as_deref(),
        Some("http://cart:8080")
    );
}

#[test]
fn hooks_and_processes_have_the_traits_changes_and_no_service_selects_them() {
    let application = "application: {env: [{key: A, value: a}], hooks: {preDeploy: {command: [migrate]}}, processes: {mail: {command: [send]}}}";
    let objects = objects(&planned(&bound(
        &format!("{{{MARKED}, {application}}}"),
        [],
    )));
    let (main, job) = (canary::stable(&objects).unwrap(), one(&objects, "Job"));
    let (_, worker) = objects
        .iter()
        .find(|(_, object)| object["metadata"]["labels"][labels::PROCESS] == "mail")
        .unwrap();
    let selector = one(&objects, "Service")["spec"]["selector"].clone();
    assert!(selects(&selector, main));
    for (other, command) in [(&job, "migrate"), (worker, "send")] {
        assert_eq!(pod(other)["metadata"]["annotations"]["k"], "x");
        assert_eq!(
            pod(other)["spec"]["containers"][0]["command"],
            json!([command])
        );
        assert_eq!(variables(&objects, other), json!({ "A": "a" }));
        assert!(
            !selects(&selector, other) && !selects(&main["spec"]["selector"]["matchLabels"], other)
        );
    }
    // The hook of a new version must not change what the old one reads.
    assert_ne!(
        pod(&job)["spec"]["containers"][0]["envFrom"],
        pod(main)["spec"]["containers"][0]["envFrom"]
    );
}

#[test]
fn nothing_but_a_clusters_type_or_trait_leaves_the_namespace_and_no_parameter_sets_our_marks() {
    let creates = |metadata: &str| {
        format!(
            "{{parameters: {{openAPIV3Schema: {{}}}}, creates: [{{template: {{apiVersion: v1, kind: ConfigMap, metadata: {metadata}}}}}]}}"
        )
    };
    let elsewhere = marks(&creates("{name: c, namespace: kube-system}"));
    let refusal =
        |patch: &str, own: Value| planned(&bound(patch, [own])).problems.remove(0).message;
    assert!(refusal(MARKED, elsewhere.clone()).contains("outside the project's namespace"));

    let of_the_cluster = with(elsewhere, "kind: ClusterTrait");
    let objects = objects(&planned(&bound(
        &MARKED.replace("{name", "{kind: ClusterTrait, name"),
        [of_the_cluster],
    )));
    assert_eq!(
        one(&objects, "ConfigMap")["metadata"]["annotations"],
        Value::Null
    );
    assert_eq!(
        one(&objects, "Service")["metadata"]["annotations"][labels::CONFINED],
        "true"
    );

    let stated =
        "traits: [{name: marks, instanceName: m, parameters: {pavane.dev/ready-when: 'true'}}]";
    assert!(
        refusal(
            stated,
            marks(&creates("{name: c, annotations: '${parameters}'}"))
        )
        .contains("must write out such a mark")
    );
}

#[test]
fn a_built_in_type_takes_the_traits_that_its_class_allows_and_keeps_its_names() {
    let plan = |traits: &str, allows: &str| {
        let [component, workload, service] = service("cart", "cart:1");
        let class = ours(
            "ServiceClass",
            "default",
            yaml(&format!("allows: {{traits: {allows}}}")),
        );
        let all = [
            with(component, &format!("spec: {{{traits}}}")),
            workload,
            service.clone(),
            marks(ANNOTATES),
            class,
        ];
        let binding = binding_of(&view(all.clone()), &typed::<ServiceSpec>(service))
            .unwrap()
            .to_value();
        planned(&(
            typed::<ServiceBindingSpec>(binding.clone()),
            view(all.into_iter().chain([binding])),
        ))
    };
    assert!(
        plan(MARKED, "[]").problems[0]
            .message
            .contains("Trait marks is not in its class's spec.allows.traits")
    );
    let [plain, marked] = ["", MARKED].map(|traits| objects(&plan(traits, "[{name: marks}]")));
    assert_eq!(
        pod(&one(&marked, "Deployment"))["metadata"]["annotations"],
        json!({ "k": "x" })
    );
    let identities = |objects: &[Manifest]| {
        Vec::from_iter(objects.iter().map(|(id, object)| {
            json!([id, object["metadata"]["name"], object["spec"]["selector"]])
        }))
    };
    assert_eq!(identities(&plain), identities(&marked));
}

#[test]
fn an_environment_has_its_own_values_and_a_suspension_stops_the_pods() {
    let (mut binding, view) = bound(
        "{}",
        [settings(
            "cart",
            "development",
            "componentTypeEnvironmentConfigs: {replicas: 4}",
        )],
    );
    let replicas = |binding: &ComponentBinding| {
        one(
            &objects(&planned(&(binding.clone(), view.clone()))),
            "Deployment",
        )["spec"]["replicas"]
            .take()
    };
    assert_eq!(replicas(&binding), 4);
    binding.spec.common.release_state = api_types::ReleaseState::Suspend;
    assert_eq!(replicas(&binding), 0);
}

#[test]
fn a_route_closes_with_its_visibility_even_while_the_type_fails() {
    let current = planned(&bound("{}", [])).release.unwrap();
    let broken = with(
        component_type("first"),
        "spec: {validations: [{rule: '${false}', message: never}]}",
    );
    let private = with(
        workload("cart", "cart:2"),
        "spec: {endpoints: {api: {type: HTTP}}}",
    );
    let (binding, view) = bound("{}", [broken, private]);
    let plan = release_of(&view, &binding, Some(&current)).unwrap();
    assert_eq!(plan.problems[0].reason, Reason::RenderingFailed);
    assert_eq!(kinds(&objects(&plan)), ["Deployment", "Service"]);
    assert_eq!(main_container(&objects(&plan))["image"], "cart:1");
}

#[test]
fn others_connect_to_it_and_its_preview_has_names_of_its_own() {
    let (_, view) = bound("{}", []);
    let caller = crate::offers::Caller {
        is_foreign: false,
        preview: None,
    };
    let offers = crate::offers::all(
        &view,
        &[hierarchy::Scope::component("default", "cart")],
        &view.main_target("development").unwrap(),
        &caller,
    );
    assert_eq!(offers[0].project.as_ref().unwrap().host, "cart");

    let preview = ours(
        "Preview",
        "cart-pr-7",
        json!({ "owner": owner("cart"), "repository": "r", "number": 7, "commit": "c" }),
    );
    let (release, running) =
        crate::preview::release(&view, &typed(preview), "cart:pr", None, None).unwrap();
    let objects = release.spec.objects();
    assert_eq!(
        (
            &one(&objects, "Service")["metadata"]["name"],
            &main_container(&objects)["image"]
        ),
        (&json!("cart-pr-7"), &json!("cart:pr"))
    );
    assert!(
        running
            .address
            .unwrap()
            .starts_with("https://cart-pr-7-development-")
    );
}

#[test]
fn withdrawing_a_candidate_leaves_a_types_own_split() {
    let split = with(
        route("r"),
        "spec: {rules: [{backendRefs: [{name: a, weight: 1}, {name: b, weight: 2}]}]}",
    );
    let mut objects = [("r".to_owned(), split.clone())];
    canary::weigh(&mut objects, "candidate", 20, |_, _| Some(80));
    canary::withdraw(&mut objects);
    assert_eq!(objects[0].1, split);
}

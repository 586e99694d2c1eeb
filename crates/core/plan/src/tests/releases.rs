//! From a Binding to its Release.

use api_types::{
    Kind, Reason, ReleaseSpec, ScheduledTaskBindingSpec, WebApplicationBindingSpec, labels,
};
use fixtures::*;

use super::{JWT, cart, kinds, main_container, objects, one, plan, view};
use crate::{OVERRIDES_NOTE, release_of};

const OPEN: &str = "spec: {apis: {api: {type: REST}}}";
const FROM_GROUP: &str =
    "spec: {application: {env: [{key: A, valueFrom: {configurationGroupRef: {name: g, key: k}}}]}}";

#[test]
fn it_renders_the_workload_and_its_routes() {
    let found = plan(cart(OPEN), [], None).unwrap();
    assert_eq!(
        kinds(&objects(&found)),
        ["Deployment", "Service", "HTTPRoute"]
    );
    assert_eq!((found.problems, found.notes), (vec![], vec![]));
    let running = found.running.unwrap();
    assert_eq!(
        json!([running.image, running.address]),
        json!(["cart:1", "https://dev.public.test/default/cart"])
    );
    let release = found.release.unwrap();
    assert_eq!(
        (
            release.label(labels::ENVIRONMENT),
            release.annotation(labels::WITHHELD)
        ),
        (Some("development"), None)
    );
    assert_eq!(
        (
            release.spec.owner.component_name.as_str(),
            release.spec.environment_name.as_str()
        ),
        ("cart", "development")
    );
}

#[test]
fn a_suspended_binding_has_no_pods_and_overrides_are_reported() {
    let replicas = |patch: &str| {
        one(
            &objects(&plan(cart(patch), [], None).unwrap()),
            "Deployment",
        )["spec"]["replicas"]
            .clone()
    };
    assert_eq!(
        [replicas("{}"), replicas("spec: {releaseState: Suspend}")],
        [1, 0]
    );
    assert_eq!(
        plan(cart("spec: {overrides: {a: true}}"), [], None)
            .unwrap()
            .notes,
        [OVERRIDES_NOTE]
    );
}

#[test]
fn a_web_application_gives_its_host_to_one_endpoint_and_a_task_has_none() {
    let endpoints =
        "{a: {type: gRPC, port: 1}, b: {type: TCP, port: 2}, site: {type: HTTP, port: 3}}";
    let web = cart(&format!(
        "{{kind: WebApplicationBinding, spec: {{exposeLevel: Public, workloadSpec: {{endpoints: {endpoints}}}}}}}"
    ));
    let found = release_of(&view([]), &typed::<WebApplicationBindingSpec>(web), None).unwrap();
    assert_eq!(
        one(&objects(&found), "HTTPRoute")["spec"]["rules"][0]["backendRefs"][0]["port"],
        3
    );
    assert_eq!(found.notes, ["endpoints.api: the host goes to site alone"]);

    let task = cart(
        "{kind: ScheduledTaskBinding, spec: {application: {task: {schedule: {cron: '@daily'}}}}}",
    );
    let found = release_of(&view([]), &typed::<ScheduledTaskBindingSpec>(task), None).unwrap();
    assert_eq!(kinds(&objects(&found)), ["CronJob"]);
    assert_eq!(found.running.unwrap().endpoints, []);
}

#[test]
fn anothers_release_and_a_second_binding_are_left_alone() {
    let by_hand = typed::<ReleaseSpec>(release("cart-development", &[]));
    assert_eq!(
        plan(cart("{}"), [], Some(&by_hand)).unwrap_err().reason,
        Reason::ReleaseConflict
    );
    let elder = older(cart("metadata: {name: elder}"));
    assert_eq!(
        plan(cart("{}"), [elder.clone()], None).unwrap_err().reason,
        Reason::BindingConflict
    );
    assert!(
        plan(
            cart("{}"),
            [
                elder,
                made_by(&cart("{}"), release("cart-development", &[]))
            ],
            None
        )
        .is_ok()
    );
}

#[test]
fn with_a_fault_what_runs_stays_as_it_is() {
    let mut current = plan(cart(OPEN), [], None).unwrap().release.unwrap();
    current.spec.interval = Some("1h".into());
    let broken = with(
        cart(OPEN),
        "spec: {className: unknown, environment: staging}",
    );
    let found = plan(broken.clone(), [], Some(&current)).unwrap();
    assert_eq!((found.release, found.running), (Some(current), None));
    assert_eq!(
        found.problems[0].reason,
        Reason::NotFound(Kind::ServiceClass)
    );
    assert_eq!(plan(broken, [], None).unwrap().release, None);
}

#[test]
fn a_reference_is_left_out_only_if_it_never_had_a_value() {
    let first = plan(cart(FROM_GROUP), [], None).unwrap();
    assert_eq!((first.left_out.len(), first.problems.len()), (1, 0));
    let whole = plan(
        cart(FROM_GROUP),
        [group("g", "k", "v")],
        first.release.as_ref(),
    )
    .unwrap();
    assert_eq!(main_container(&objects(&whole))["env"][0]["name"], "A");
    assert!(whole.groups.digest.is_some() && whole.groups.found.contains_key("g"));
    let lost = plan(cart(FROM_GROUP), [], whole.release.as_ref()).unwrap();
    assert_eq!(lost.problems[0].reason, Reason::InvalidConfiguration);
    assert_eq!(lost.release, whole.release);
}

#[test]
fn new_protection_applies_even_with_a_fault() {
    let open = plan(cart(OPEN), [], None).unwrap().release;
    let class = |issuer: &str| {
        ours(
            "APIClass",
            "default",
            yaml(&JWT.replace("issuer: i", &format!("issuer: {issuer}"))),
        )
    };
    let broken = with(
        cart(OPEN),
        "spec: {className: unknown, apis: {new: {type: REST, rest: {backend: {port: 1, basePath: /new}}}}}",
    );
    let guarded = plan(broken.clone(), [class("first")], open.as_ref()).unwrap();
    assert_eq!(
        kinds(&objects(&guarded)),
        ["Deployment", "Service", "HTTPRoute", "SecurityPolicy"]
    );
    let changed = objects(&plan(broken, [class("second")], guarded.release.as_ref()).unwrap());
    assert_eq!(
        (
            changed.len(),
            &one(&changed, "SecurityPolicy")["spec"]["jwt"]["providers"][0]["issuer"]
        ),
        (4, &json!("second"))
    );
}

#[test]
fn a_route_outlives_its_class_but_closes_if_it_names_another_that_is_missing() {
    let naming = |class: &str, rest: &str| {
        cart(&format!(
            "spec: {{apis: {{api: {{type: REST, className: {class}, rest: {rest}}}}}}}"
        ))
    };
    let current = plan(
        naming("old", "{}"),
        [ours("APIClass", "old", json!({}))],
        None,
    )
    .unwrap()
    .release;
    let is_open = |binding, own: Vec<Value>| {
        let found = plan(binding, own, current.as_ref()).unwrap();
        assert!(!found.problems.is_empty());
        let is_open = kinds(&objects(&found)).contains(&"HTTPRoute");
        assert!(
            is_open
                || found
                    .release
                    .unwrap()
                    .annotation(labels::WITHHELD)
                    .is_some()
        );
        is_open
    };
    assert!(is_open(naming("old", "{}"), vec![]));
    assert!(!is_open(naming("new", "{}"), vec![]));
    // The same where the API itself can't be worked out.
    let unknown_level = "{exposeLevels: [Everyone]}";
    assert!(is_open(naming("default", unknown_level), vec![]));
    assert!(!is_open(naming("new", unknown_level), vec![]));
    assert!(!is_open(
        naming("new", unknown_level),
        vec![ours("APIClass", "new", yaml(JWT))]
    ));
}

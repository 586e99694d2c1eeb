//! The two dialects, and timeouts.

use api_types::{Reason, items};
use fixtures::*;

use super::{JWT, cart, kinds, objects, one, plan};
use crate::ReleasePlan;

fn exposed(class: &str, rest: &str) -> Value {
    with(
        cart(&format!(
            "spec: {{apis: {{api: {{type: REST, className: {class}}}}}}}"
        )),
        rest,
    )
}

fn on(plane: Value, binding: Value, current: Option<&ReleasePlan>) -> ReleasePlan {
    let shaped = yaml(
        "restPolicy: {defaults: {cors: {allowOrigins: ['*']}, circuitBreaker: {enabled: true}}}",
    );
    let own = [
        plane,
        ours("APIClass", "jwt", yaml(JWT)),
        ours("APIClass", "shaped", shaped),
    ];
    plan(binding, own, current.and_then(|plan| plan.release.as_ref())).unwrap()
}

fn routing(plan: &ReleasePlan) -> Vec<String> {
    kinds(&objects(plan))
        .into_iter()
        .filter(|kind| !["Deployment", "Service"].contains(kind))
        .map(String::from)
        .collect()
}

#[test]
fn the_gateways_controller_decides_what_is_rendered() {
    let rendered = |controller, class| on(data_plane(controller), exposed(class, "{}"), None);
    assert_eq!(
        routing(&rendered(ENVOY, "jwt")),
        ["SecurityPolicy", "HTTPRoute"]
    );
    assert_eq!(
        routing(&rendered(TRAEFIK, "jwt")),
        ["AuthPolicy", "Middleware", "HTTPRoute"]
    );
    assert_eq!(
        routing(&rendered(TRAEFIK, "shaped")),
        ["Middleware", "Middleware", "HTTPRoute"]
    );
    let unprotected = rendered("other", "shaped");
    assert_eq!(
        (
            routing(&unprotected),
            unprotected.notes.len(),
            unprotected.problems
        ),
        (vec!["HTTPRoute".into()], 1, vec![])
    );
    let withheld = rendered("other", "jwt");
    assert!(
        routing(&withheld).is_empty() && withheld.problems[0].reason == Reason::GatewayUnsupported
    );
}

#[test]
fn until_a_plane_has_been_looked_at_nothing_is_published_or_withdrawn() {
    let unseen = || plane("DataPlane", "default");
    assert!(on(unseen(), exposed("jwt", "{}"), None).release.is_none());
    assert_eq!(
        routing(&on(unseen(), exposed("default", "{}"), None)),
        ["HTTPRoute"]
    );
    let running = on(data_plane(TRAEFIK), exposed("jwt", "{}"), None);
    assert_eq!(
        objects(&on(unseen(), exposed("jwt", "{}"), Some(&running))),
        objects(&running)
    );
}

#[test]
fn on_traefik_a_route_is_closed_despite_a_fault_and_a_closed_one_stays_as_it_is() {
    let open = on(data_plane(TRAEFIK), exposed("default", "{}"), None);
    let closed = on(
        data_plane(TRAEFIK),
        exposed("jwt", "spec: {className: absent}"),
        Some(&open),
    );
    let route = one(&objects(&closed), "HTTPRoute");
    assert_eq!(
        items(&route["spec"]["rules"][0]["filters"])[1]["extensionRef"]["name"],
        one(&objects(&closed), "Middleware")["metadata"]["name"]
    );
    let moved = exposed(
        "jwt",
        "spec: {className: absent, workloadSpec: {endpoints: {api: {port: 9}}}}",
    );
    assert_eq!(
        one(
            &objects(&on(data_plane(TRAEFIK), moved, Some(&closed))),
            "HTTPRoute"
        ),
        route
    );
}

#[test]
fn an_apis_timeout_wins_over_the_services_and_traefik_reports_it() {
    let timeout = |patch| {
        one(
            &objects(&on(data_plane(ENVOY), exposed("default", patch), None)),
            "HTTPRoute",
        )["spec"]["rules"][0]["timeouts"]
            .take()
    };
    assert_eq!(timeout("{}"), Value::Null);
    assert_eq!(timeout("spec: {timeout: 2m}"), json!({ "request": "120s" }));
    assert_eq!(
        timeout("spec: {timeout: 2m, apis: {api: {timeout: 0}}}"),
        json!({ "request": "0s" })
    );
    let grpc = on(
        data_plane(ENVOY),
        exposed("default", "spec: {timeout: 0, apis: {api: {type: gRPC}}}"),
        None,
    );
    assert_eq!(
        one(&objects(&grpc), "BackendTrafficPolicy")["spec"]["timeout"]["http"]["requestTimeout"],
        "0s"
    );
    let notes = |patch| {
        on(data_plane(TRAEFIK), exposed("default", patch), None)
            .notes
            .len()
    };
    assert_eq!(
        ["spec: {timeout: 0}", "spec: {timeout: 5s}"].map(notes),
        [0, 1]
    );
}

#[test]
fn no_middleware_has_a_name_or_a_namespace_that_traefik_would_not_find() {
    for name in ["bound", "a.b", "a--b"] {
        let plan = on(
            data_plane(TRAEFIK),
            exposed("jwt", &format!("metadata: {{name: {name}}}")),
            None,
        );
        let found = one(&objects(&plan), "Middleware")["metadata"]["name"].to_string();
        assert!(!found.contains('.') && !found.contains("--"), "{found}");
    }
    let own = [
        data_plane(TRAEFIK),
        ours("APIClass", "jwt", yaml(JWT)),
        ours("Environment", "pre--live", json!({})),
    ];
    let withheld = plan(exposed("jwt", "spec: {environment: pre--live}"), own, None).unwrap();
    assert!(routing(&withheld).is_empty() && withheld.problems[0].message.contains("two hyphens"));
}

#[test]
fn an_older_envoy_gateway_gets_no_key_to_the_backend_and_no_route_that_it_would_not_protect() {
    let key = "restPolicy: {defaults: {authentication: {type: apikey, apikey: {header: x-key, secretRefs: [keys]}}}}";
    let lacking = |field: &str| {
        let plane = with(
            data_plane(ENVOY),
            &format!("status: {{missingFields: [SecurityPolicy.spec.{field}]}}"),
        );
        plan(
            exposed("key", "{}"),
            [plane, ours("APIClass", "key", yaml(key))],
            None,
        )
        .unwrap()
    };
    let filters =
        one(&objects(&lacking("apiKeyAuth.sanitize")), "HTTPRoute")["spec"]["rules"][0]["filters"]
            .take();
    assert_eq!(
        filters[1]["requestHeaderModifier"]["remove"],
        json!(["x-client-id", "x-key"])
    );
    let closed = lacking("apiKeyAuth");
    assert!(
        routing(&closed).is_empty() && closed.problems[0].message.contains("Envoy Gateway 1.3")
    );
    assert_eq!(
        routing(&lacking("authorization.rules.operation.path")),
        ["SecurityPolicy", "HTTPRoute"]
    );
}

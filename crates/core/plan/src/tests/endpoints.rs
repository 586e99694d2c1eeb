//! From an Endpoint to its routes.

use api_types::{EndpointSpec, PlaneRef, Reason};
use fixtures::*;

use super::{
    deployments::{endpoint, planned},
    kinds, summary,
};
use crate::{EndpointPlan, ProjectNamespace, routes_of};

fn routes(patch: &str, component_type: &str, has_secret: bool) -> EndpointPlan {
    let keys = ours(
        "Environment",
        "development",
        yaml("gateway: {dnsPrefix: dev, security: {remoteJwks: {uri: 'https://keys.test'}}}"),
    );
    let (view, _) = planned(
        &[("Component", &format!("spec: {{type: {component_type}}}"))],
        vec![keys],
    );
    let manifest = with(endpoint(), patch);
    routes_of(
        &view,
        &summary(&manifest),
        &typed::<EndpointSpec>(manifest),
        |_| has_secret,
    )
    .unwrap()
}

fn public(policies: &str) -> String {
    format!("spec: {{networkVisibilities: {{public: {{enable: true, policies: {policies}}}}}}}")
}

#[test]
fn the_components_type_decides_the_address() {
    let address = |patch: &str, component_type: &str| {
        routes(patch, component_type, true)
            .status
            .unwrap()
            .widest()
            .unwrap()
    };
    assert_eq!(
        address("{}", "Service"),
        "https://dev.public.test/default/cart/v1"
    );
    assert!(address("{}", "WebApplication").starts_with("https://cart-development."));
    assert!(
        address(
            "spec: {type: gRPC, backendRef: {basePath: null}}",
            "WebApplication"
        )
        .contains("cart-dev.public.test")
    );
    let found = routes("{}", "Service", true);
    assert_eq!(
        (
            kinds(&found.desired_state.objects),
            found.desired_state.frozen.len(),
            found.problems
        ),
        (vec!["HTTPRoute"], 0, vec![])
    );
    assert_eq!(
        (
            found.desired_state.plane,
            found.desired_state.own_namespaces
        ),
        (
            PlaneRef::data(ORG, "default"),
            vec![ProjectNamespace::new(ORG, "default", "development")]
        )
    );
}

#[test]
fn tcp_has_no_route() {
    let found = routes(
        "spec: {type: TCP, networkVisibilities: {public: {enable: true}}}",
        "Service",
        true,
    );
    assert_eq!(
        (
            found.desired_state.objects,
            found.notes.len(),
            found.status.unwrap().project.unwrap().port
        ),
        (vec![], 1, 8080)
    );
}

#[test]
fn a_route_is_withheld_until_its_users_are_on_the_plane() {
    let basic = public(
        "[{name: p, type: basic-auth, policySpec: {basicAuth: {header: Authorization, headerAuthScheme: Basic, users: [{username: u, passwordFromSecret: s}]}}}]",
    );
    assert_eq!(
        kinds(&routes(&basic, "Service", true).desired_state.objects),
        ["SecurityPolicy", "HTTPRoute"]
    );
    let waiting = routes(&basic, "Service", false);
    assert_eq!(
        (
            waiting.desired_state.objects.len(),
            waiting.desired_state.withheld.len(),
            waiting.status.unwrap().public
        ),
        (0, 1, None)
    );
    assert_eq!(waiting.problems[0].reason, Reason::SecretNotFound);
    assert_eq!(routes("{}", "Service", false).problems, []);
}

#[test]
fn with_a_fault_nothing_is_pruned_and_only_protection_is_applied() {
    let policies =
        "[{name: a, type: oauth2, policySpec: {}}, {name: b, type: rate-limit, policySpec: {}}]";
    let found = routes(&public(policies), "Service", true);
    assert_eq!(
        (
            kinds(&found.desired_state.objects),
            found.desired_state.frozen.len(),
            found.status
        ),
        (vec!["SecurityPolicy"], 1, None)
    );
}

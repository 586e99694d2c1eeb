//! Own domains.

use api_types::Reason;
use fixtures::*;

use super::{JWT, cart, objects, one, plan};
use crate::ReleasePlan;

fn served(domains: &str, own: Vec<Value>) -> ReleasePlan {
    let binding = cart(&format!(
        "spec: {{apis: {{api: {{type: REST, className: jwt}}}}, application: {{domains: [{domains}]}}}}"
    ));
    plan(
        binding,
        own.into_iter().chain([ours("APIClass", "jwt", yaml(JWT))]),
        None,
    )
    .unwrap()
}

fn count(plan: &ReleasePlan, kind: &str) -> usize {
    objects(plan)
        .iter()
        .filter(|(_, object)| object["kind"] == kind)
        .count()
}

fn reason(plan: ReleasePlan) -> Option<Reason> {
    plan.problems
        .first()
        .and_then(|problem| Reason::parse(&problem.reason))
}

#[test]
fn two_paths_share_a_gateway_and_a_certificate_and_each_has_the_apis_policy() {
    let domain =
        |path| format!("{{host: a.example.com, path: {path}, tls: {{issuerRef: {{name: acme}}}}}}");
    let plan = served(&[domain("/one"), domain("/two")].join(", "), vec![]);
    assert_eq!(
        ["Gateway", "Certificate", "SecurityPolicy", "HTTPRoute"].map(|kind| count(&plan, kind)),
        [1, 1, 3, 5]
    );
    let secret = one(&objects(&plan), "Gateway")["spec"]["listeners"][0]["tls"]["certificateRefs"]
        [0]["name"]
        .take();
    assert_eq!(
        one(&objects(&plan), "Certificate")["spec"],
        json!({ "secretName": secret, "dnsNames": ["a.example.com"], "issuerRef": { "name": "acme", "kind": "ClusterIssuer" } })
    );
    assert_eq!(
        one(&objects(&plan), "Certificate")["metadata"]["annotations"]["acme.cert-manager.io/http01-parentrefname"],
        one(&objects(&plan), "Gateway")["metadata"]["name"]
    );
    let running = plan.running.unwrap();
    assert_eq!(
        running.endpoints[0].domains[1].uri.as_deref(),
        Some("https://a.example.com/two")
    );
    assert_eq!(
        running.address.as_deref(),
        Some("https://dev.public.test/default/cart")
    );
}

#[test]
fn a_domain_must_be_allowed_and_none_below_a_virtual_host_is_by_default() {
    let outcome = |host: &str, allowed: &str| {
        let plane = with(
            data_plane(ENVOY),
            &format!("spec: {{gateway: {{allowedDomains: [{allowed}]}}}}"),
        );
        reason(served(
            &format!("{{host: {host}, tls: {{issuerRef: {{name: i}}}}}}"),
            vec![plane],
        ))
    };
    let refused = Some(Reason::DomainNotAllowed);
    assert_eq!(
        [outcome("a.example.com", ""), outcome("dev.public.test", "")],
        [None, refused]
    );
    let below = "{domain: '*.example.com', projects: [default]}";
    assert_eq!(
        ["a.b.example.com", "example.com", "aexample.com"].map(|host| outcome(host, below)),
        [None, refused, refused]
    );
    assert_eq!(
        [
            outcome("a.test", "{domain: a.test}"),
            outcome("a.test", "{domain: a.test, projects: [other]}")
        ],
        [None, refused]
    );
}

#[test]
fn a_certificate_must_be_for_the_host_and_the_generated_address_stays() {
    let outcome = |record: &str| {
        let project = reporting(
            Reason::ProjectReady,
            ours(
                "Project",
                "default",
                json!({ "deploymentPipelineRef": "default" }),
            ),
        );
        let project = with(
            project,
            &format!("status: {{certificates: [{{name: tls, {record}}}]}}"),
        );
        let plan = served(
            "{host: a.example.com, tls: {secretRef: tls}}",
            vec![project],
        );
        (count(&plan, "HTTPRoute"), reason(plan))
    };
    assert_eq!(
        outcome("environment: development, hosts: ['*.example.com']"),
        (3, None)
    );
    assert_eq!(
        outcome("environment: development, hosts: ['*.com']"),
        (1, Some(Reason::CertificateUnfit))
    );
    assert_eq!(
        outcome("environment: staging, hosts: [a.example.com]"),
        (1, Some(Reason::SecretNotFound))
    );
}

#[test]
fn an_unknown_endpoint_is_named() {
    let plan = served(
        "{host: a.example.com, endpoint: other, tls: {secretRef: tls}}",
        vec![],
    );
    assert!(
        plan.problems[0]
            .message
            .contains("domains[0].endpoint: name one of the public endpoints: api")
    );
}

//! Each host and path has one owner on a plane.

use crate::prelude::*;

fn portal(project: &str) -> [Value; 3] {
    let name = format!("{project}-portal");
    let owner = json!({ "projectName": project, "componentName": "portal" });
    let mut component = logically("portal", component(&name, "WebApplication"));
    component["spec"]["owner"]["projectName"] = project.into();
    let mut workload = workload(&name, "portal:1");
    workload["spec"]["owner"] = owner.clone();
    [
        component,
        workload,
        ours(
            "WebApplication",
            &name,
            json!({ "owner": owner, "workloadName": name, "exposeLevel": "Public" }),
        ),
    ]
}

fn hosts(lab: &Lab) -> Vec<Value> {
    let routes = lab
        .data
        .within("")
        .select("HTTPRoute", &format!("organization-name={}", lab.org));
    routes
        .iter()
        .map(|route| {
            json!([
                route["metadata"]["labels"]["project-name"],
                route["spec"]["hostnames"][0]
            ])
        })
        .collect()
}

#[test]
fn the_first_of_two_projects_keeps_a_host_and_the_second_gets_it_when_it_is_free() {
    let lab = Lab::shared();
    let host = lab.at("portal-development.choreoapps.localhost");
    lab.apply(
        [ours(
            "Project",
            "billing",
            json!({ "deploymentPipelineRef": "default" }),
        )]
        .into_iter()
        .chain(portal("default")),
    );
    lab.control.ready("WebApplication/default-portal");
    lab.apply(portal("billing"));
    lab.control.reports(
        "Release/billing-portal",
        "AddressTaken",
        &[&host, "default/portal in development", "rename"],
    );
    lab.control.reports(
        "WebApplication/billing-portal",
        "ResourceHealthDegraded",
        &["is not published"],
    );
    assert_eq!(hosts(&lab), [json!(["default", host])]);
    let shown = |project: &str| {
        lab.control
            .get(&format!("WebApplicationBinding/{project}-portal"))["status"]
            .to_string()
    };
    assert!(
        !shown("billing").contains(&format!("//{host}"))
            && shown("default").contains(&format!("//{host}"))
    );
    lab.control.ready("WebApplication/default-portal");

    lab.control.remove("Component/default-portal");
    lab.control.ready("WebApplication/billing-portal");
    assert_eq!(hosts(&lab), [json!(["billing", host])]);
}

#[test]
fn another_organization_can_not_take_an_address_in_either_flow_even_with_an_older_route() {
    let [first, second] = [Lab::shared(), Lab::shared()];
    second.apply(tracked("cart", "cart:1"));
    second.control.ready("Deployment/cart");
    let [component, workload, service] = service("cart", "cart:1");
    first.apply([
        component,
        workload,
        with(
            service,
            "spec: {apis: {api: {type: REST, rest: {backend: {port: 8080, basePath: /v1}, exposeLevels: [Public]}}}}",
        ),
    ]);
    first.control.ready("Service/cart");

    let theirs = first.control.get("DataPlane/default")["spec"]["gateway"].clone();
    second.control.patch(
        "DataPlane/default",
        json!({ "spec": { "gateway": theirs } }),
    );
    let refused = second.control.reports(
        "Deployment/cart",
        "AddressTaken",
        &["another organization", "virtual hosts"],
    );
    assert!(!refused.to_string().contains("default/cart in"));
    becomes(|| hosts(&second), [""; 0]);
    assert_eq!(hosts(&first).len(), 1);
    first.control.ready("Service/cart");
}

#[test]
fn a_domain_is_one_environments_and_one_components_and_only_for_the_projects_that_may_have_it() {
    let lab = Lab::shared();
    let host = format!("{}.example.test", lab.org);
    let authority = sandbox::Authority::open(&lab.platform.folder.path.join(&lab.org)).unwrap();
    let (certificate, key) = authority.issue_for("shop", "servers", &[&host]).unwrap();
    let domains = json!({ "spec": { "application": { "domains": [{ "host": host, "tls": { "secretRef": "tls" } }] } } });
    for name in ["cart", "rival"] {
        lab.apply(tests::up::public_service(name, "cart:1", ""));
        lab.control.ready(&format!("Service/{name}"));
    }
    assert_has(
        lab.control
            .try_patch("Service/cart", None, domains.clone())
            .unwrap_err(),
        &["spec.application.domains", "one environment"],
    );
    lab.control.patch("ServiceBinding/cart", domains.clone());
    lab.control.reports(
        "ServiceBinding/cart",
        "DomainNotAllowed",
        &["allowedDomains"],
    );
    lab.control.patch(
        "DataPlane/default",
        yaml(
            "spec: {gateway: {allowedDomains: [{domain: '*.example.test', projects: [default]}]}}",
        ),
    );
    lab.control.reports(
        "ServiceBinding/cart",
        "SecretNotFound",
        &["domains[0].tls.secretRef"],
    );
    lab.apply([secret(
        "tls",
        json!({ "tls.crt": certificate, "tls.key": "not its key" }),
    )]);
    lab.control
        .reports("ServiceBinding/cart", "CertificateUnfit", &["tls.key"]);
    lab.apply([secret(
        "tls",
        json!({ "tls.crt": certificate, "tls.key": key }),
    )]);
    assert_eq!(
        lab.control.ready("ServiceBinding/cart")["status"]["endpoints"][0]["domains"][0]["uri"],
        format!("https://{host}")
    );

    lab.control.patch("ServiceBinding/rival", domains);
    lab.control
        .reports("Release/rival", "AddressTaken", &[&host]);
    assert_eq!(
        lab.data.one("Gateway", "")["metadata"]["labels"]["component-name"],
        "cart"
    );
    lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    assert_eq!(lab.home_in("staging").names(&["Gateway"]), [""; 0]);

    let allowed = yaml(
        "spec: {gateway: {allowedDomains: [{domain: '*.example.test', projects: [billing]}]}}",
    );
    lab.control.patch("DataPlane/default", allowed);
    lab.control.reports(
        "ServiceBinding/cart",
        "DomainNotAllowed",
        &["allowedDomains"],
    );
    becomes(|| lab.data.names(&["Gateway", "HTTPRoute"]).len(), 2);
}

#[test]
fn where_projects_are_isolated_a_domain_needs_an_entry_and_those_in_use_get_theirs() {
    let lab = Lab::shared();
    lab.share_projects();
    let authority = sandbox::Authority::open(&lab.platform.folder.path.join(&lab.org)).unwrap();
    let serve_at = |name: &str| {
        let host = format!("{name}.{}.test", lab.org);
        let (certificate, key) = authority.issue_for(name, "servers", &[&host]).unwrap();
        let domains =
            format!("application: {{domains: [{{host: {host}, tls: {{secretRef: {name}}}}}]}}");
        lab.apply([
            secret(name, json!({ "tls.crt": certificate, "tls.key": key })),
            settings(name, "development", &domains),
        ]);
        lab.apply(tests::up::public_service(name, "cart:1", ""));
        host
    };
    let host = serve_at("cart");
    lab.control.until("ServiceBinding/cart", |found| {
        found["status"]["endpoints"][0]["domains"][0]["host"] == host
    });

    lab.control.patch(
        &format!("Organization/{}", lab.org),
        yaml("spec: {isolateProjects: true}"),
    );
    let allowed =
        || lab.control.get("DataPlane/default")["spec"]["gateway"]["allowedDomains"].take();
    becomes(
        allowed,
        json!([{ "domain": host, "projects": ["default"] }]),
    );
    serve_at("rival");
    lab.control.reports(
        "ServiceBinding/rival",
        "DomainNotAllowed",
        &["allowedDomains"],
    );
    lab.control.ready("ServiceBinding/cart");
}

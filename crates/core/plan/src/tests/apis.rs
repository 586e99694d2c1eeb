//! APIs, their addresses, and what may not be exposed.

use api_types::{ApiBindingSpec, ApiSpec, Kind, Reason, labels};
use fixtures::*;

use super::{JWT, cart, kinds, objects, one, plan, view};
use crate::{address_of_api, address_of_api_binding};

fn api() -> Value {
    ours(
        "API",
        "api",
        json!({ "owner": owner("cart"), "environmentName": "development", "type": "REST", "rest": { "exposeLevels": ["Public"] } }),
    )
}

fn bound(patch: &str) -> Value {
    with(
        ours(
            "APIBinding",
            "bound",
            yaml("{apiName: api, apiClassName: default, environmentName: development}"),
        ),
        patch,
    )
}

#[test]
fn an_api_that_can_not_be_told_from_another_is_refused() {
    let cause = |apis: &str, own: Vec<Value>| {
        plan(cart(&format!("spec: {{apis: {apis}}}")), own, None)
            .unwrap()
            .problems[0]
            .message
            .clone()
    };
    assert!(
        cause("{other: {type: REST}}", vec![]).contains("the Workload has no endpoint \"other\"")
    );
    assert!(
        cause(
            "{api: {type: REST}, other: {type: REST, rest: {backend: {port: 1}}}}",
            vec![]
        )
        .contains("same address as the API \"api\"")
    );
    assert!(cause("{api: {type: REST}}", vec![api(), bound("{}")]).contains("exposed twice"));
}

#[test]
fn an_endpoint_is_also_reached_through_an_api_on_its_port() {
    let apis = "{books: {type: REST, rest: {backend: {port: 8080, basePath: /books}}}, far: {type: REST, rest: {backend: {port: 9, basePath: /far}, exposeLevels: [Organization]}},
        inner: {type: REST, rest: {backend: {port: 8080, basePath: /inner}, exposeLevels: [Project]}}, raw: {type: TCP, rest: {backend: {port: 7}, exposeLevels: [Public]}}}";
    let found = plan(
        cart(&format!("spec: {{apis: {}}}", apis.replace('\n', ""))),
        [],
        None,
    )
    .unwrap();
    assert_eq!(
        one(&objects(&found), "Service")["spec"]["ports"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(
        found.notes,
        ["spec.apis.raw.rest.exposeLevels: TCP and UDP stay at project level"]
    );
    let endpoints = found.running.unwrap().endpoints;
    let levels = endpoints.iter().map(|found| {
        (
            found.name.as_str(),
            found.public.is_some(),
            found.organization.is_some(),
        )
    });
    assert_eq!(
        Vec::from_iter(levels),
        [
            ("api", true, false),
            ("books", true, false),
            ("far", false, true),
            ("inner", false, false),
            ("raw", false, false)
        ]
    );
}

#[test]
fn an_api_object_is_exposed_only_by_an_active_binding_in_that_environment() {
    let guarded = ours("APIClass", "guarded", yaml(JWT));
    let rendered = |patch: &str| {
        objects(&plan(cart("{}"), [api(), bound(patch), guarded.clone()], None).unwrap())
    };
    assert_eq!(
        one(&rendered("spec: {apiClassName: guarded}"), "HTTPRoute")["metadata"]["annotations"]
            [labels::API_CLASS],
        "guarded"
    );
    for patch in [
        "spec: {environmentName: staging}",
        "spec: {releaseState: Suspend}",
    ] {
        assert_eq!(kinds(&rendered(patch)), ["Deployment", "Service"]);
    }
}

#[test]
fn a_binding_has_an_address_only_once_a_ready_release_holds_its_routes() {
    let release = |own: Vec<Value>| {
        plan(cart("{}"), own, None)
            .unwrap()
            .release
            .unwrap()
            .to_value()
    };
    let ready = |manifest| reporting(Reason::ResourcesActive, manifest);
    let address = |own: Vec<Value>| {
        let view = view([api(), bound("{}")].into_iter().chain(own));
        address_of_api_binding(&view, &typed::<ApiBindingSpec>(bound("{}")).spec)
            .map_err(|problem| Reason::parse(&problem.reason).unwrap())
    };
    let with_routes = release(vec![api(), bound("{}")]);
    let published = vec![ready(cart("{}")), ready(with_routes.clone())];
    assert_eq!(
        address(published.clone()),
        Ok(Some("https://dev.public.test/default/cart".into()))
    );
    assert_eq!(
        address(vec![ready(binding("cart", "staging", "i"))]),
        Err(Reason::NotFound(Kind::ServiceBinding))
    );
    let unusable = ours(
        "APIClass",
        "default",
        yaml(&JWT.replace("https://keys.test", "nowhere")),
    );
    let faulty = ours(
        "APIClass",
        "default",
        yaml("restPolicy: {defaults: {rateLimit: {requests: 1, window: often}}}"),
    );
    for change in [with_routes, ready(release(vec![])), unusable, faulty] {
        assert_eq!(
            address([published.clone(), vec![change]].concat()),
            Err(Reason::ResourceHealthProgressing)
        );
    }
}

#[test]
fn an_apis_address_is_found_under_either_name_of_its_environment() {
    let own = [
        logically(
            "development",
            older(ours("Environment", "first", json!({}))),
        ),
        bound("status: {address: here}"),
    ];
    let address = |name: &str| {
        address_of_api(
            &view(own.clone()),
            &typed::<ApiSpec>(with(api(), &format!("spec: {{environmentName: {name}}}"))),
        )
    };
    assert_eq!(
        ["development", "first", "staging"].map(address),
        [Some("here".into()), Some("here".into()), None]
    );
}

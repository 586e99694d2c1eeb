//! Where a connection leads.

use fixtures::*;

use super::{cart, main_container, objects, plan};

/// The host that a connection to the endpoint `api` of `stock` gets, or why it has none.
fn host(project: &str, target: Value) -> Result<Value, String> {
    let params = format!("{{projectName: '{project}', componentName: stock, endpoint: api}}");
    let connection = format!(
        "{{type: api, params: {params}, inject: {{env: [{{name: HOST, value: '{{{{ .host }}}}'}}]}}}}"
    );
    let found = plan(
        cart(&format!(
            "spec: {{workloadSpec: {{connections: {{c: {connection}}}}}}}"
        )),
        [target],
        None,
    )
    .unwrap();
    match found.problems.first() {
        Some(problem) => Err(problem.message.clone()),
        None => Ok(main_container(&objects(&found))["env"][0]["value"].take()),
    }
}

fn stock(patch: &str) -> Value {
    with(binding("stock", "development", "i"), patch)
}

#[test]
fn it_takes_the_narrowest_address_that_reaches_the_target() {
    let exposed = |project: &str, levels: &str| {
        stock(&format!(
            "spec: {{owner: {{projectName: {project}}}, apis: {{api: {{type: REST, rest: {{exposeLevels: {levels}}}}}}}}}"
        ))
    };
    assert_eq!(
        host("", exposed("default", "[Public]")).unwrap(),
        render::Names::of_binding("stock-development").service()
    );
    assert_eq!(
        host("other", exposed("other", "[Public, Organization]")).unwrap(),
        "dev.internal.test"
    );
    assert_eq!(
        host("other", exposed("other", "[Public]")).unwrap(),
        "dev.public.test"
    );
    assert!(
        host("other", exposed("other", "[Project]"))
            .unwrap_err()
            .contains("keeps \"api\" to its own project")
    );
}

#[test]
fn the_target_must_have_that_endpoint_in_this_environment() {
    assert_eq!(
        host("", stock("spec: {environment: staging}")).unwrap_err(),
        "connections.c: default/stock has no endpoint in development; deploy it there"
    );
    let renamed =
        stock("spec: {workloadSpec: {endpoints: {api: null, web: {type: HTTP, port: 80}}}}");
    assert!(
        host("", renamed)
            .unwrap_err()
            .ends_with("has no endpoint \"api\", only web")
    );
}

#[test]
fn a_target_of_the_track_flow_is_found_by_its_endpoints_status() {
    let [_, _, _, deployment] = tracked("stock", "i");
    let status =
        "status: {endpoints: [{name: api, type: REST, project: {host: tracked, port: 80}}]}";
    let endpoint = with(
        with(
            deployment,
            "{kind: Endpoint, spec: {type: REST, backendRef: {type: componentRef}}}",
        ),
        status,
    );
    assert_eq!(host("", endpoint.clone()).unwrap(), "tracked");
    assert!(
        host(
            "",
            with(
                endpoint,
                "metadata: {labels: {openchoreo.dev/environment: staging}}"
            )
        )
        .is_err()
    );
}

use api_types::Reason;

use super::*;

fn consumer(patch: &str) -> Value {
    with(
        cart(&format!(
            "spec: {{application: {{{}}}}}",
            connection_to("db")
        )),
        patch,
    )
}

#[test]
fn an_instance_comes_with_the_first_connection_and_stays_after_the_last() {
    let db = resource("db", "{}");
    let environments = |own: Vec<Value>| {
        Vec::from_iter(crate::resource::environments(
            &view([vec![resource_class(), db.clone()], own].concat()),
            &typed(db.clone()),
        ))
    };
    assert_eq!(environments(vec![cart("{}")]), [""; 0]);
    assert_eq!(
        environments(vec![consumer("spec: {releaseState: Undeploy}")]),
        [""; 0]
    );
    assert_eq!(environments(vec![consumer("{}")]), ["development"]);
    let made = crate::resource::release(
        &view([resource_class()]),
        &typed(db.clone()),
        "staging",
        None,
    )
    .unwrap()
    .unwrap();
    assert_eq!(environments(vec![made.to_value()]), ["staging"]);
}

#[test]
fn a_consumer_waits_for_its_own_environments_instance() {
    let problems = |environment: &str| {
        let status =
            format!("status: {{instances: [{{environment: {environment}, provisioned: true}}]}}");
        plan(
            consumer("{}"),
            [resource_class(), with(resource("db", "{}"), &status)],
            None,
        )
        .unwrap()
        .problems
    };
    assert_eq!(problems("staging")[0].reason, Reason::ResourceNotReady);
    assert_eq!(problems("development"), []);
}

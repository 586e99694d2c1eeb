use api_types::{Resource, decode};
use hierarchy::View;

use super::*;
use crate::Instance;

fn refusals(class: Value, resource: &Value) -> Vec<String> {
    let view = View::of(ORG, organization([class]));
    let resource = stored(resource.clone());
    crate::faults_among(&view, &summary(&resource), &resource)
        .into_iter()
        .map(|problem| problem.message)
        .collect()
}

#[test]
fn a_parameter_outside_its_schema_is_named_with_its_environment() {
    let refused = |patch: &str| fields(refusals(resource_class(), &resource("db", patch)));
    assert_eq!(refused("parameters: {size: 5Mi}"), [""; 0]);
    assert_eq!(refused("parameters: {size: 5}"), ["spec.parameters.size"]);
    assert_eq!(
        refused("overrides: {staging: {size: big}}"),
        ["spec.overrides.staging.size"]
    );
    assert_eq!(
        refused(&format!("parameters: {{user: {}}}", "a".repeat(17_000))),
        ["spec.parameters"]
    );
}

#[test]
fn an_expression_ends_at_its_cost_limit() {
    let patch = "spec: {parameters: {list: {type: array}}, templates: [{id: a, object: {}, \
                 includeWhen: 'parameters.list.all(a, parameters.list.all(b, a == b))'}]}";
    let long = resource(
        "db",
        &format!("parameters: {{list: {}}}", json!(vec![0; 200])),
    );
    let refusal = refusals(with(resource_class(), patch), &long).remove(0);
    assert!(
        refusal.contains("includeWhen") && refusal.contains("limit"),
        "{refusal}"
    );
}

#[test]
fn a_parameter_stays_text_in_a_variable_and_a_password_stays_a_reference() {
    let view = View::of(ORG, organization([resource_class()]));
    let resource: Resource = typed(resource(
        "db",
        "parameters: {user: '{{ .password }}$(HOME)'}",
    ));
    let connection = decode(&yaml(&connection_to("db"))["connections"]["db"]).unwrap();
    let variables = json!(
        Instance::of(&view, &resource, "staging")
            .unwrap()
            .inject(&view, "f", "db", &connection)
            .unwrap()
    );
    let start = format!(
        "db://{{{{ .password }}}}$$(HOME):$({})@",
        api_types::text(&variables[0]["key"])
    );
    assert!(
        api_types::text(&variables[1]["value"]).starts_with(&start),
        "{variables}"
    );
    assert_eq!(variables[0]["valueFrom"]["secretRef"]["key"], "password");
}

#[test]
fn the_classes_that_ship_render() {
    for class in api_types::items(
        &yaml(include_str!(
            "../../../../../deploy/defaults/resources.yaml"
        ))["items"],
    ) {
        assert_eq!(crate::faults(&summary(class), class), []);
        let own = resource("db", &format!("className: {}", class["metadata"]["name"]));
        assert_eq!(refusals(class.clone(), &own), [""; 0]);
    }
}

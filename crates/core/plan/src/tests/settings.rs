use super::*;

#[test]
fn settings_win_over_what_is_promoted_and_lose_to_the_bindings_own() {
    let replicas = |patch: &str, own: Vec<Value>| {
        let binding = with(cart("spec: {inheritedApplication: {replicas: 2}}"), patch);
        one(&objects(&plan(binding, own, None).unwrap()), "Deployment")["spec"]["replicas"].take()
    };
    let three = |environment| settings("cart", environment, "application: {replicas: 3}");
    assert_eq!(replicas("{}", vec![three("staging")]), 2);
    assert_eq!(replicas("{}", vec![three("development")]), 3);
    assert_eq!(
        replicas(
            "spec: {application: {replicas: 4}}",
            vec![three("development")]
        ),
        4
    );
    let rival = with(
        three("development"),
        "{metadata: {name: rival}, spec: {application: {replicas: 5}}}",
    );
    assert_eq!(replicas("{}", vec![three("development"), older(rival)]), 5);
}

#[test]
fn settings_choose_the_class() {
    let problems = plan(
        cart("{}"),
        [settings("cart", "development", "className: large")],
        None,
    )
    .unwrap()
    .problems;
    assert!(
        problems[0]
            .message
            .contains("ServiceClass \"large\" does not exist"),
        "{problems:?}"
    );
}

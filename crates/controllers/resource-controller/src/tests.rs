use api_types::{Kind, Reason};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::Options;

fn objects() -> Vec<Value> {
    let consumer = with(
        binding("cart", "development", "cart:1"),
        &format!("spec: {{application: {{{}}}}}", connection_to("db")),
    );
    organization([
        resource_class(),
        resource("db", "{}"),
        component("cart", "Service"),
        consumer,
    ])
}

lifecycle_tests!(
    resources,
    Lifecycle {
        harness: Harness::of(objects()),
        object: "Resource/db",
        reason: Reason::ResourceHealthProgressing,
        changes: &["patch resources", "create releases"],
        without: |harness| harness.control.remove("ResourceClass/store"),
        missing: Reason::NotFound(Kind::ResourceClass),
        cleanup: &[],
    },
    first_run,
    settled,
    missing_reference,
    failed_write
);

#[test]
fn a_deleted_resource_stays_until_nothing_connects_to_it() {
    let harness = Harness::of(objects());
    let is_held = || {
        harness.reconcile::<Options>("Resource/db").object["metadata"]["finalizers"][0].is_string()
    };
    assert!(is_held());
    harness.delete("Resource/db");
    assert!(is_held() && is_held());
    harness.control.remove("ServiceBinding/cart-development");
    assert!(!is_held());
}

#[test]
fn an_instance_stays_provisioned_and_as_it_is_through_a_class_that_fails() {
    let harness = Harness::of(objects());
    let instance = |effects: controller_runtime::harness::Effects| {
        effects.object["status"]["instances"][0].clone()
    };
    assert_eq!(
        instance(harness.reconcile::<Options>("Resource/db"))["provisioned"],
        Value::Null
    );
    harness.control.put(reporting(
        Reason::ResourcesActive,
        harness.control.all("Release").remove(0),
    ));
    assert_eq!(
        instance(harness.reconcile::<Options>("Resource/db")),
        json!({ "environment": "development", "provisioned": true })
    );
    for templates in [
        "[{id: a, object: '${parameters.lost}'}]",
        "[{id: a, includeWhen: 'false', object: {}}]",
        "[], passwords: []",
    ] {
        harness.control.put(with(
            harness.get("ResourceClass/store"),
            &format!("spec: {{templates: {templates}}}"),
        ));
        let effects = harness.reconcile::<Options>("Resource/db");
        assert_eq!(
            (effects.reason(), effects.changes().len()),
            ("InvalidConfiguration", 0),
            "{templates}"
        );
        assert_eq!(instance(effects)["provisioned"], true);
    }
}

//! From a Service to its Binding.

use api_types::{Kind, Owner, Problem, Reason, ServiceBinding, ServiceSpec, WorkloadSpec, labels};
use fixtures::*;

use super::{cart, view};
use crate::{binding_of, other_binding};

fn runnable() -> Value {
    let [_, _, runnable] = service("cart", "");
    with(
        runnable,
        "{metadata: {annotations: {pavane.dev/changed-by: service}}, spec: {className: small, application: {args: [a]}}}",
    )
}

fn image(tag: &str) -> Value {
    with(
        workload("cart", tag),
        "metadata: {annotations: {pavane.dev/changed-by: workload}}",
    )
}

fn bind(own: impl IntoIterator<Item = Value>) -> Result<ServiceBinding, Problem> {
    binding_of(&view(own), &typed::<ServiceSpec>(runnable()))
}

fn first() -> Value {
    bind([image("cart:1")]).unwrap().to_value()
}

#[test]
fn it_copies_the_workload_into_the_first_environment() {
    let binding = bind([image("cart:1")]).unwrap();
    let common = &binding.spec.common;
    assert_eq!(
        json!([
            common.environment,
            common.class_name,
            common.workload_spec.image(),
            common.inherited_application
        ]),
        json!(["development", "small", "cart:1", { "args": ["a"] }])
    );
    assert_eq!(common.owner, Owner::new("default", "cart"));
    assert_eq!(
        [labels::PROJECT, labels::COMPONENT, labels::ENVIRONMENT]
            .map(|key| binding.label(key).unwrap()),
        ["default", "cart", "development"]
    );
    assert!(binding.is_made_by(&typed::<ServiceSpec>(runnable())));
}

#[test]
fn a_workload_of_another_name_does_if_it_is_the_only_one() {
    let named = |name: &str| with(image("cart:1"), &format!("metadata: {{name: {name}}}"));
    assert!(bind([named("a")]).is_ok());
    assert_eq!(
        bind([named("a"), named("b")]).unwrap_err().reason,
        Reason::NotFound(Kind::Workload)
    );
}

#[test]
fn the_author_is_that_of_what_changed() {
    let author = |current: Value, tag: &str| {
        bind([current, image(tag)])
            .unwrap()
            .annotation(labels::CHANGED_BY)
            .unwrap()
            .to_owned()
    };
    let edited = with(
        first(),
        "metadata: {annotations: {pavane.dev/changed-by: earlier}}",
    );
    assert_eq!(author(edited.clone(), "cart:1"), "earlier");
    assert_eq!(author(edited.clone(), "cart:2"), "workload");
    assert_eq!(
        author(with(edited, "spec: {className: other}"), "cart:1"),
        "service"
    );
}

#[test]
fn its_own_settings_stay_and_a_pin_holds_until_the_workload_changes() {
    let digest = typed::<WorkloadSpec>(image("cart:2"))
        .spec
        .template
        .digest();
    let pinned = with(
        first(),
        &format!(
            "{{metadata: {{annotations: {{pavane.dev/pinned: '{digest}'}}}}, spec: {{application: {{args: [own]}}}}}}"
        ),
    );
    assert_eq!(
        bind([pinned.clone(), image("cart:2")])
            .unwrap()
            .spec
            .common
            .workload_spec
            .image(),
        Some("cart:1")
    );
    let next = bind([pinned, image("cart:3")]).unwrap();
    assert_eq!(
        (
            next.spec.common.workload_spec.image(),
            next.annotation(labels::PINNED)
        ),
        (Some("cart:3"), None)
    );
    assert_eq!(next.spec.common.application.unwrap().args, ["own"]);
}

#[test]
fn an_edit_of_the_pipeline_never_moves_it() {
    let under = |paths: &[(&str, &str)]| bind([first(), image("cart:1"), pipeline(paths)]);
    assert_eq!(
        under(&[("staging", "production"), ("development", "production")])
            .unwrap()
            .spec
            .common
            .environment,
        "development"
    );
    assert_eq!(
        under(&[("production", "development")]).unwrap_err().reason,
        Reason::FirstEnvironmentChanged
    );
}

#[test]
fn it_takes_over_only_a_binding_that_is_nobodys_and_would_be_the_same() {
    let by_hand = |patch: &str| with(cart(patch), "metadata: {name: cart}");
    assert!(bind([image("i"), by_hand("{}")]).is_ok());
    let others = [
        by_hand("spec: {environment: staging}"),
        by_hand("spec: {owner: {componentName: web}}"),
        made_by(&workload("w", "i"), by_hand("{}")),
        cart("{}"),
    ];
    for other in others {
        assert_eq!(
            bind([image("i"), other.clone()]).unwrap_err().reason,
            Reason::BindingConflict,
            "{other}"
        );
    }
}

#[test]
fn a_binding_is_not_in_its_own_way() {
    let check = |kind| {
        other_binding(
            &view([cart("{}")]),
            &Owner::new("default", "cart"),
            "development",
            (kind, "cart-development"),
        )
    };
    assert_eq!(check(Kind::ServiceBinding), Ok(()));
    assert!(
        check(Kind::WebApplicationBinding)
            .unwrap_err()
            .message
            .starts_with("ServiceBinding cart-development already runs")
    );
}

//! What a name means.

use api_types::{ComponentSpec, EnvironmentSpec, Kind, Owner, PinnedGroup, PlaneRef, Reason};
use fixtures::*;

use super::view;
use crate::{Groups, Pins, Scope};

fn environment(name: &str, logical: &str) -> Value {
    logically(logical, ours("Environment", name, json!({})))
}

#[test]
fn a_logical_name_wins_then_one_that_stays_then_the_oldest() {
    let meant = |own: [Value; 2]| view(own).environment("dev").unwrap().name.clone();
    assert_eq!(
        meant([older(environment("dev", "other")), environment("z", "dev")]),
        "z"
    );
    assert_eq!(
        meant([
            older(deleting(environment("a", "dev"))),
            environment("z", "dev")
        ]),
        "z"
    );
    assert_eq!(
        meant([environment("a", "dev"), older(environment("z", "dev"))]),
        "z"
    );
    assert_eq!(
        view([]).environment("dev").unwrap_err().reason,
        Reason::NotFound(Kind::Environment)
    );
}

#[test]
fn an_environment_answers_to_both_its_names_unless_another_has_one() {
    let view = view([
        environment("first", "dev"),
        environment("qa", "test"),
        environment("second", "qa"),
    ]);
    assert_eq!(
        ["first", "dev", "qa", "unknown"].map(|name| view.environment_name(name)),
        ["dev", "dev", "qa", "unknown"]
    );
    assert_eq!(
        ["first", "test", "unknown"].map(|name| view.environment_names(name).join(" ")),
        ["dev first", "test", "unknown"]
    );
    assert!(view.is_same_environment("first", "dev") && !view.is_same_environment("qa", "test"));
}

#[test]
fn no_reference_leaves_its_namespace() {
    let view = view([
        with(component("far", "Service"), "metadata: {namespace: other}"),
        component("near", "Service"),
    ]);
    assert_eq!(view.list::<ComponentSpec>(&Scope::organization()).len(), 1);
    assert!(
        view.get::<ComponentSpec>("far").is_none()
            && view
                .in_namespace("other")
                .get::<ComponentSpec>("far")
                .is_some()
    );
    assert!(view.summary(Kind::Organization, ORG).is_some());
    assert_eq!(
        (
            view.namespace(),
            &view.manifest(Kind::Component, "near").unwrap()["spec"]["type"]
        ),
        (ORG, &json!("Service"))
    );
    assert!(
        view.any(&[Kind::Build, Kind::Component], &Scope::project("default"))
            && !view.any(&[Kind::Build], &Scope::project("default"))
    );
}

#[test]
fn children_go_only_under_parents_that_stay_and_can_be_read() {
    let project = ours("Project", "default", json!({}));
    let reason = |own: Vec<Value>| {
        view(own)
            .require_component("default", "cart")
            .err()
            .map(|problem| problem.reason)
    };
    assert_eq!(reason(vec![component("cart", "Service")]), None);
    assert_eq!(reason(vec![]).unwrap(), Reason::NotFound(Kind::Component));
    assert_eq!(
        reason(vec![deleting(component("cart", "Service"))]).unwrap(),
        Reason::Finalizing(Kind::Component)
    );
    assert_eq!(
        reason(vec![deleting(project), component("cart", "Service")]).unwrap(),
        Reason::Finalizing(Kind::Project)
    );
    let unreadable = view([ours("Environment", "e", json!({ "isProduction": "very" }))]);
    assert_eq!(
        unreadable.named::<EnvironmentSpec>("e").unwrap_err().reason,
        Reason::InvalidObject
    );
}

#[test]
fn a_components_parts_may_name_it_either_way() {
    let project = logically("shop", ours("Project", "p", json!({})));
    let view = view([
        project,
        logically("cart", component("c", "Service")),
        workload("c", "i"),
        workload("cart", "i"),
        workload("web", "i"),
    ]);
    let parts = view.parts_of(
        &view.summary(Kind::Component, "c").unwrap(),
        &[Kind::Workload],
    );
    assert_eq!(
        Vec::from_iter(parts.iter().map(|part| part.name.as_str())),
        ["cart", "c"]
    );
    assert_eq!(
        ["p", "unknown"].map(|name| view.project_name(name)),
        ["shop", "unknown"]
    );
}

#[test]
fn an_environment_leads_to_its_plane() {
    let view = view([
        ours("Environment", "lost", json!({ "dataPlaneRef": "gone" })),
        deleting(environment("going", "going")),
    ]);
    assert_eq!(
        view.require_target("staging").ok().unwrap().plane_ref(),
        PlaneRef::data(ORG, "default")
    );
    assert!(
        view.main_target("lost")
            .err()
            .unwrap()
            .message
            .starts_with("Environment lost: DataPlane \"gone\"")
    );
    assert!(view.main_target("going").is_ok() && view.require_target("going").is_err());
}

#[test]
fn an_entry_is_an_environment_that_nothing_is_promoted_to_under_any_name() {
    let paths = [
        ("development", "staging"),
        ("first", "production"),
        ("staging", "dev"),
    ];
    let found = view([pipeline(&paths), environment("first", "dev")]);
    assert_eq!(
        ["development", "staging", "first", "unknown"]
            .map(|name| found.is_entry("default", name).unwrap()),
        [true, false, false, false]
    );
    assert_eq!(found.first_environment("default").unwrap(), "development");
    assert_eq!(
        view([pipeline(&[("a", "b"), ("b", "a")])])
            .first_environment("default")
            .unwrap_err()
            .reason,
        Reason::InvalidConfiguration
    );
}

#[test]
fn a_components_bindings_in_an_environment_come_oldest_first() {
    let going = with(
        deleting(binding("cart", "dev", "i")),
        "metadata: {name: going}",
    );
    let own = [
        environment("first", "dev"),
        binding("cart", "dev", "i"),
        older(binding("cart", "first", "i")),
        going,
        binding("cart", "staging", "i"),
    ];
    let found = view(own).bindings_in(&Owner::new("default", "cart"), "dev");
    assert_eq!(
        Vec::from_iter(found.iter().map(|binding| binding.name.as_str())),
        ["cart-first", "cart-dev"]
    );
}

fn value(groups: &Groups, name: &str) -> Value {
    json!(groups.values())[name][0]["values"][0]["value"].clone()
}

#[test]
fn a_projects_own_group_wins_over_the_organizations() {
    let own = with(
        logically("settings", group("shop-settings", "k", "own")),
        "metadata: {resourceVersion: '1', labels: {openchoreo.dev/project: shop}}",
    );
    let view = view([
        group("settings", "k", "shared"),
        own,
        with(group("newer", "k", "v"), "metadata: {resourceVersion: '2'}"),
    ]);
    let groups = |project| {
        view.groups(
            project,
            "development",
            ["settings", "newer", "unknown"],
            &Pins::new(),
        )
    };
    assert_eq!(
        [
            value(&groups("shop"), "settings"),
            value(&groups("other"), "settings")
        ],
        ["own", "shared"]
    );
    assert_eq!(
        Vec::from_iter(
            groups("shop")
                .found
                .iter()
                .map(|(name, found)| found.name(name))
        ),
        ["newer", "shop-settings"]
    );
    assert_eq!(groups("shop").latest().unwrap().name(), "newer");
}

#[test]
fn a_pin_holds_until_its_group_changes() {
    let with_value = |value: &str| view([group("g", "k", value)]);
    let values = |value: &str| with_value(value).group_values("default", "development", "g");
    let pins = Pins::from([
        ("g".into(), PinnedGroup::new(&values("bad"), values("good"))),
        ("gone".into(), PinnedGroup::new(&[], values("kept"))),
    ]);
    let groups = |now: &str| with_value(now).groups("default", "development", ["g", "gone"], &pins);
    assert_eq!(
        [
            value(&groups("bad"), "g"),
            value(&groups("mended"), "g"),
            value(&groups("bad"), "gone")
        ],
        ["good", "mended", "kept"]
    );
    assert_eq!(
        (
            groups("bad").latest(),
            groups("bad").found["gone"].name("gone")
        ),
        (None, "gone")
    );
}

use std::collections::BTreeMap;

use crate::{apply::custom, prelude::*};

#[test]
fn a_new_id_or_version_deletes_nothing_and_a_new_name_deletes_the_old() {
    let lab = Lab::shared();
    let (definition, thing) = custom(&lab);
    lab.data.apply(&definition);
    let mut wanted = release("r", &[thing.clone(), config("old", "1")]);
    lab.apply([wanted.clone()]);
    lab.control.ready("Release/r");
    let uid = lab.data.uid(&name_of(&thing));
    let resources = &mut wanted["spec"]["resources"];
    resources[0]["id"] = json!("renamed");
    resources[0]["object"]["apiVersion"] = json!(text(&thing["apiVersion"]).replace("/v1", "/v2"));
    resources[1]["object"] = config("new", "1");
    lab.apply([wanted]);
    lab.control.ready("Release/r");
    assert_eq!(
        (
            lab.data.uid(&name_of(&thing)),
            lab.data.names(&["ConfigMap"])
        ),
        (uid, vec!["ConfigMap/new".into()])
    );
}

#[test]
fn copied_labels_and_kept_objects_survive_and_a_lost_status_loses_nothing() {
    let lab = Lab::shared();
    let kept = with(
        config("kept", "1"),
        "metadata: {annotations: {pavane.dev/prune: disabled}}",
    );
    lab.apply([release(
        "r",
        &[
            config("a", "1"),
            kept,
            object("v1", "ServiceAccount", "netted", "{}"),
        ],
    )]);
    lab.control.ready("Release/r");
    let mut copy = config("copy", "1");
    copy["metadata"]["labels"] = lab.data.get("ConfigMap/a")["metadata"]["labels"].clone();
    lab.data.apply_as("another-controller", &copy);
    lab.control.annotate("Release/r", labels::SUSPEND, "true");
    lab.apply([release("r", &[config("a", "1")])]);
    lab.control.reports("Release/r", "WritesSuspended", &[]);
    lab.control.set_status("Release/r", Value::Null);
    lab.control
        .annotate("Release/r", labels::SUSPEND, Value::Null);
    lab.data.await_gone("ServiceAccount/netted");
    lab.control.remove("Release/r");
    assert_eq!(
        lab.data.names(&["ConfigMap"]),
        ["ConfigMap/copy", "ConfigMap/kept"]
    );
}

#[test]
fn a_refused_delete_stays_in_the_inventory_and_is_tried_again() {
    let lab = Lab::shared();
    let rule =
        "{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [DELETE]}";
    let check = format!(
        "{{expression: \"request.namespace != '{}'\", message: not today}}",
        lab.home
    );
    let policy = |kind: &str, spec: String| {
        lab.data.apply(&object(
            "admissionregistration.k8s.io/v1",
            kind,
            &lab.org,
            &spec,
        ))
    };
    policy(
        "ValidatingAdmissionPolicy",
        format!("spec: {{matchConstraints: {{resourceRules: [{rule}]}}, validations: [{check}]}}"),
    );
    let binding = policy(
        "ValidatingAdmissionPolicyBinding",
        format!(
            "spec: {{policyName: {}, validationActions: [Deny]}}",
            lab.org
        ),
    );
    becomes(
        || {
            lab.data
                .try_delete(&name_of(&lab.data.apply(&config("probe", "1"))))
                .is_err()
        },
        true,
    );
    lab.apply([release("r", &[config("a", "1")])]);
    lab.control.ready("Release/r");
    lab.apply([release("r", &[])]);
    assert_eq!(
        lab.control
            .reports("Release/r", "DeleteFailed", &["not today"])["status"]["resources"][0]["name"],
        "a"
    );
    lab.control.try_delete("Release/r").unwrap();
    lab.control.reports(
        "Release/r",
        "CleanupFailed",
        &["not today", "pavane.dev/deletion-policy"],
    );
    lab.data.remove(&name_of(&binding));
    lab.control.await_gone("Release/r");
    assert!(!lab.data.has("ConfigMap/a"));
}

#[test]
fn a_kind_whose_crd_was_removed_counts_as_gone() {
    let lab = Lab::shared();
    let (definition, thing) = custom(&lab);
    lab.data.apply(&definition);
    lab.apply([release("r", &[thing, config("a", "1")])]);
    lab.control.ready("Release/r");
    lab.data.remove(&name_of(&definition));
    lab.control.remove("Release/r");
    assert!(!lab.data.has("ConfigMap/a"));
}

#[test]
fn a_kind_that_can_not_be_listed_blocks_only_a_release_that_has_one() {
    let lab = Lab::shared();
    let rights = |resources: &str| {
        let rules = format!(
            "[{{apiGroups: ['', apiextensions.k8s.io], resources: [namespaces, customresourcedefinitions, {resources}], verbs: ['*']}}]"
        );
        for manifest in &grant(&lab.org, true, &rules) {
            lab.data.apply(manifest);
        }
    };
    rights("configmaps, serviceaccounts");
    let limited = Plane::connect(&lab.kubeconfig_of(1, &lab.org, "nobody"), "default");
    lab.add_plane("limited", &limited, |spec| {
        spec["kubernetesCluster"]["passthrough"] = json!(true)
    });
    let there = |name, object| with(release(name, &[object]), "spec: {environmentName: limited}");
    lab.apply([
        there("plain", config("a", "1")),
        there("account", object("v1", "ServiceAccount", "a", "{}")),
    ]);
    lab.control.ready("Release/plain");
    lab.control.ready("Release/account");
    rights("configmaps");
    becomes(
        || {
            limited
                .try_delete("ServiceAccount/none")
                .unwrap_err()
                .contains("forbidden")
        },
        true,
    );
    lab.control.remove("Release/plain");
    lab.control.try_delete("Release/account").unwrap();
    lab.control
        .reports("Release/account", "CleanupFailed", &["forbidden"]);
    assert!(
        lab.home_in("limited").has("ServiceAccount/a")
            && !lab.home_in("limited").has("ConfigMap/a")
    );
    rights("configmaps, serviceaccounts");
    lab.control.await_gone("Release/account");
}

#[test]
fn random_histories_with_crashes_leave_exactly_what_is_wanted() {
    let lab = Lab::alone();
    // The first kind is always searched, and the second must be recorded before it is applied.
    let make = |slot: usize, value: u8| match slot % 2 {
        0 => config(&format!("o{slot}"), &value.to_string()),
        _ => object(
            "v1",
            "LimitRange",
            &format!("o{slot}"),
            &format!(
                "spec: {{limits: [{{type: Container, max: {{cpu: {}}}}}]}}",
                value + 1
            ),
        ),
    };
    let strangers = [100, 101].map(|slot| lab.data.apply(&make(slot, 0)));
    for seed in 1..=3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = BTreeMap::<usize, (usize, u8, u8)>::new();
        for _ in 0..25 {
            // Each slot's owner, id and value: so a step adds, changes, re-ids or moves it, or removes it.
            let slot = random.usize(..8);
            world.remove(&slot);
            if random.u8(..4) > 0 {
                world.insert(slot, (random.usize(..2), random.u8(..2), random.u8(..3)));
            }
            for owner in 0..2 {
                let own = world.iter().filter(|(_, (holder, ..))| *holder == owner);
                let mut wanted = release(&format!("r{owner}"), &[]);
                wanted["spec"]["resources"] = own
                    .map(
                        |(slot, (_, id, value))| json!({ "id": format!("{slot}-{id}"), "object": make(*slot, *value) }),
                    )
                    .collect();
                lab.apply([wanted]);
            }
            match random.u8(..6) {
                0 => lab
                    .platform
                    .services
                    .start("release-controller", &[])
                    .unwrap(),
                1 | 2 => drop(lab.control.until("Release/r0", |found| {
                    found["status"]["observedGeneration"] == found["metadata"]["generation"]
                })),
                _ => {}
            }
        }
        for owner in &["Release/r0", "Release/r1"] {
            lab.control.ready(owner);
        }
        let expected = world
            .iter()
            .map(|(slot, (.., value))| make(*slot, *value))
            .chain(strangers.clone());
        let essence = |found: Value| {
            (
                found["metadata"]["name"].to_string(),
                format!(
                    "{}{}",
                    found["data"]["key"], found["spec"]["limits"][0]["max"]["cpu"]
                )
                .replace('"', ""),
            )
        };
        let found = || {
            ["ConfigMap", "LimitRange"]
                .iter()
                .flat_map(|kind| lab.data.select(kind, ""))
                .map(essence)
                .collect::<BTreeMap<_, _>>()
        };
        becomes(found, expected.map(essence).collect::<BTreeMap<_, _>>());
    }
    for stranger in &strangers {
        assert_eq!(lab.data.get(&name_of(stranger)), *stranger);
    }
}

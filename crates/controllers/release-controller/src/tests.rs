use api_types::{Kind, Reason};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::Options;

fn objects() -> Vec<Value> {
    organization([release("r", &[config("a", "1")])])
}

lifecycle_tests!(
    releases,
    Lifecycle {
        harness: Harness::of(objects()),
        object: "Release/r",
        reason: Reason::ResourcesActive,
        changes: &[
            "patch releases",
            "plane: create namespaces",
            "plane: apply configmaps"
        ],
        without: |harness| harness.control.remove("Environment/development"),
        missing: Reason::NotFound(Kind::Environment),
        cleanup: &["patch releases", "plane: delete configmaps"],
    }
);

#[test]
fn a_plane_that_refuses_a_write_is_tried_again_and_blocks_a_deletion() {
    let harness = Harness::of(objects());
    let plane = harness.plane.clone().unwrap();
    plane.refuse_writes(true);
    let refused = harness.reconcile::<Options>("Release/r");
    assert_eq!(refused.retry.unwrap().reason, Reason::ApplyFailed);
    plane.refuse_writes(false);
    harness.reconcile::<Options>("Release/r");
    plane.refuse_writes(true);
    harness.delete("Release/r");
    let blocked = harness.reconcile::<Options>("Release/r");
    assert_eq!(
        (
            blocked.reason(),
            &blocked.condition("DeletionBlocked")["reason"]
        ),
        ("CleanupFailed", &json!("DeleteFailed"))
    );
}

#[test]
fn an_object_that_is_not_healthy_has_its_cause_in_the_inventory_and_is_looked_at_sooner() {
    let manifest = with(
        release("r", &[pods("Deployment", "d", "image")]),
        "spec: {interval: 1h, progressingInterval: 1s}",
    );
    let effects = Harness::of(organization([manifest])).reconcile::<Options>("Release/r");
    assert_eq!(
        effects.object["status"]["resources"][0]["cause"]["reason"],
        "ResourceHealthProgressing"
    );
    assert_eq!(effects.recheck.unwrap().as_secs(), 1);
}

/// One kind is always searched for by label, and the other is known only from the inventory.
fn random_objects(random: &mut fastrand::Rng) -> Vec<Value> {
    let all = ["a", "b", "c"].into_iter().flat_map(|name| {
        [
            config(name, ""),
            object("example.com/v1", "Widget", name, "{}"),
        ]
    });
    let chosen = all.filter_map(|object| {
        random
            .bool()
            .then(|| with(object, &format!("data: {{key: '{}'}}", random.u8(..2))))
    });
    chosen.collect()
}

#[test]
fn a_crash_between_any_two_writes_neither_leaks_nor_loses_an_object() {
    let mut deletions = 0;
    for seed in 0..12 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut harness = Harness {
            rechecks: 2,
            ..Harness::of(objects())
        };
        // One recorder for both planes, so that their writes stop at the same moment.
        let server = harness.control.clone();
        harness.plane = Some(server.clone());
        let mut wanted = Vec::new();
        for _ in 0..5 {
            wanted = random_objects(random);
            let mut edited = harness.get("Release/r");
            edited["spec"] = release("r", &wanted)["spec"].take();
            server.put(edited);
            server.refuse_writes_after(random.usize(..6));
            harness.reconcile::<Options>("Release/r");
        }
        server.refuse_writes(false);
        let last = harness.reconcile::<Options>("Release/r");
        deletions += last
            .writes
            .iter()
            .filter(|write| write.verb == "delete")
            .count();
        let contents = |objects: Vec<Value>| {
            Value::from_iter(
                objects
                    .iter()
                    .map(|object| (name_of(object), object["data"].clone())),
            )
        };
        assert_eq!(last.reason(), "ResourcesActive", "seed {seed}");
        assert_eq!(
            contents([server.all("ConfigMap"), server.all("Widget")].concat()),
            contents(wanted),
            "seed {seed}"
        );
    }
    assert!(deletions > 0, "no crash left anything to prune");
}

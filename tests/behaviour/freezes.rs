//! A frozen environment.

use crate::prelude::*;

#[test]
fn a_freeze_holds_every_change_but_a_rollback_or_an_override_with_a_reason() {
    let lab = Lab::shared();
    let promote =
        |flags: &[&str]| lab.pavane(&[&["promote", "cart", "--to=staging"], flags].concat());
    let deploy = |image: &str| {
        lab.apply(service_with(
            "cart",
            image,
            "envFrom: [{configurationGroupRef: {name: g}}]",
        ));
        lab.control.until("ServiceBinding/cart", |found| {
            found["spec"]["workloadSpec"]["containers"]["main"]["image"] == image
        });
        lab.control.ready("ServiceBinding/cart");
    };
    let rights = "[{apiGroups: [openchoreo.dev], resources: ['*'], verbs: [get, list, watch, patch, approve, administer]}]";
    lab.apply(
        grant("approver", false, rights)
            .into_iter()
            .chain([group("g", "k", "1"), secret("token", json!({ "k": "1" }))]),
    );
    for image in ["cart:1", "cart:2"] {
        deploy(image);
        promote(&[]).ok();
    }
    deploy("cart:3");
    lab.control.patch("Environment/staging", yaml(FROZEN));
    let refusals = || {
        [
            lab.control.try_delete("ServiceBinding/cart-staging"),
            lab.control.try_apply(&group("g", "k", "2")).map(drop),
            lab.control
                .try_apply(&secret("token", json!({ "k": "2" })))
                .map(drop),
            lab.control
                .try_apply(&settings("cart", "staging", "application: {replicas: 0}"))
                .map(drop),
            lab.control
                .try_patch("Environment/staging", None, yaml("spec: {freezes: null}"))
                .map(drop),
        ]
    };
    becomes(|| promote(&["--dry-run"]).code, Some(1));
    promote(&[]).fails(&[
        "staging is frozen until 2999",
        "stocktaking",
        "--override-freeze",
    ]);
    for refusal in refusals() {
        assert_has(refusal.unwrap_err(), &["staging is frozen"]);
    }
    lab.pavane(&["rollback", "cart", "--env=staging"]).ok();
    lab.pavane_as(
        "approver",
        &[
            "promote",
            "cart",
            "--to=staging",
            "--override-freeze=hotfix",
        ],
    )
    .fails(&["approver lacks the verb override"]);
    promote(&["--override-freeze=hotfix"]).ok();
    assert_has(
        &lab.control.get("ServiceBinding/cart-staging")["metadata"]["annotations"]
            [labels::FREEZE_OVERRIDE],
        &["hotfix"],
    );
    lab.pavane(&["scale", "cart", "--env=staging", "--replicas=2"])
        .fails(&["staging is frozen"]);

    lab.control.patch("Environment/development", yaml(FROZEN));
    becomes(
        || {
            lab.pavane(&["restart", "cart", "--env=development", "--dry-run"])
                .code
        },
        Some(1),
    );
    lab.apply([workload("cart", "cart:4")]);
    lab.control
        .reports("Service/cart", "Frozen", &["development is frozen"]);
    for name in ["development", "staging"] {
        let lift = "{metadata: {annotations: {pavane.dev/freeze-override: it is over}}, spec: {freezes: null}}";
        lab.control
            .patch(&format!("Environment/{name}"), yaml(lift));
    }
    lab.control.until("ServiceBinding/cart", |found| {
        found["status"]["image"] == "cart:4"
    });
}

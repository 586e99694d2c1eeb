//! Promotions as objects, and the pipeline's rules.

use crate::prelude::*;

#[test]
fn a_developer_asks_another_approves_and_what_was_seen_is_applied_in_either_flow() {
    let lab = Lab::shared();
    lab.apply([
        pipeline_with("requiresApproval: true", ""),
        role_for("approver", "pavane-approver"),
    ]);
    lab.control.patch(
        "Project/default",
        yaml("spec: {access: [{role: developer, users: [developer, colleague]}]}"),
    );
    lab.apply(
        service("cart", "cart:1")
            .into_iter()
            .chain(tracked("web", "web:1")),
    );
    for object in &["Project/default", "Component/cart", "Component/web"] {
        lab.control.ready(object);
    }
    let ask = || {
        lab.pavane_as("developer", &["request", "--to=staging"])
            .ok()
    };
    assert_has(
        ask(),
        &["developer asks to promote cart (cart:1), web (web) to staging"],
    );
    lab.apply([workload("cart", "cart:2")]);
    lab.pavane_as("colleague", &["approve", "default-staging-1"])
        .fails(&["colleague lacks the verb approve"]);
    let forged = lab.user("developer").try_patch(
        "Promotion/default-staging-1",
        None,
        yaml("metadata: {annotations: {pavane.dev/requested-by: other}}"),
    );
    assert_eq!(
        forged.unwrap()["metadata"]["annotations"][labels::REQUESTED_BY],
        "developer"
    );
    lab.pavane_as("approver", &["approve", "default-staging-1"])
        .ok();
    let history = lab
        .pavane(&["history", "cart", "--env=staging", "-ojson"])
        .json();
    assert_eq!(
        json!(["runs", "author", "approver"].map(|field| &history[0][field])),
        json!(["cart:1", "developer", "approver"])
    );
    lab.control.ready("Deployment/web-staging");

    lab.pavane(&["wait", "cart"]).ok();
    ask();
    lab.pavane_as(
        "approver",
        &["reject", "default-staging-2", "--reason=not today"],
    )
    .ok();
    let trail = lab.pavane(&["promotions", "-ojson"]).json();
    let trail = items(&trail).iter().map(|record| {
        json!(["phase", "asker", "decider", "moves", "outcome"].map(|field| &record[field]))
    });
    assert_eq!(
        Value::from_iter(trail),
        json!([
            [
                "Succeeded",
                "developer",
                "approver",
                ["cart=cart:1", "web=web"],
                "staging has cart (cart:1), web (web)"
            ],
            [
                "Rejected",
                "developer",
                "approver",
                ["cart=cart:2"],
                "approver rejected it: not today"
            ],
        ])
    );
}

#[test]
fn a_version_moves_on_once_it_is_verified_and_a_degraded_one_is_rolled_back() {
    let lab = Lab::shared();
    let rules = |check: &str| {
        pipeline_with(
            &format!(
                "autoPromote: {{}}, autoRollback: true, verify: {{name: smoke, job: {{image: {check}}}}}"
            ),
            "",
        )
    };
    lab.apply(
        [rules("fail-crash")]
            .into_iter()
            .chain(service("cart", "cart:1")),
    );
    let failed = eventually(|| lab.events("PromotionFailed").pop().ok_or("none".into()));
    assert_has(failed, &["cart: the analysis smoke failed"]);
    assert!(!lab.control.has("ServiceBinding/cart-staging"));
    lab.apply([rules("good"), workload("cart", "cart:2")]);
    assert_eq!(
        lab.control.ready("ServiceBinding/cart-staging")["status"]["image"],
        "cart:2"
    );
    becomes(
        || lab.control.names(&["Release"]),
        ["Release/cart", "Release/cart-staging"],
    );

    lab.apply([workload("cart", "fail-crash")]);
    lab.control
        .reports("ServiceBinding/cart", "ResourceHealthDegraded", &[]);
    lab.pavane(&["promote", "cart", "--to=staging", "--force", "--no-wait"])
        .ok();
    assert_has(
        eventually(|| lab.events("RolledBack").pop().ok_or("none".into())),
        &["it is back at cart:2", "keeps crashing"],
    );
    assert_eq!(
        lab.control.ready("ServiceBinding/cart-staging")["status"]["image"],
        "cart:2"
    );
}

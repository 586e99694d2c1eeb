//! Promotions that are undone as one, and the right to recover. The pods are simulated.

use crate::{prelude::*, versions::CANARY};

fn image(lab: &Lab, binding: &str) -> String {
    text(
        &lab.control.get(&format!("ServiceBinding/{binding}"))["spec"]["workloadSpec"]["containers"]
            ["main"]["image"],
    )
    .into()
}

/// Runs `cart`, which calls `stock`, in development.
fn deploy(lab: &Lab, stock: &str, cart: &str) {
    let [component, workload, caller] = service("cart", cart);
    let calls = "spec: {connections: {c: {type: api, params: {componentName: stock, endpoint: api}, inject: {}}}}";
    let all = [
        service("stock", stock),
        [component, with(workload, calls), caller],
    ]
    .concat();
    lab.pavane(&["apply", "-f", &lab.file(&json!(all))]).ok();
}

fn in_staging(lab: &Lab) -> [String; 2] {
    ["stock-staging", "cart-staging"].map(|binding| image(lab, binding))
}

#[test]
fn a_promotion_is_undone_as_one_by_a_person_an_abort_or_auto_rollback() {
    let lab = Lab::shared();
    lab.apply([pipeline_with("autoRollback: true", "")]);
    lab.control.ready("DeploymentPipeline/default");
    for version in ["1", "2"] {
        deploy(
            &lab,
            &format!("stock:{version}"),
            &format!("cart:{version}"),
        );
        lab.pavane(&["request", "--to=staging"]).ok();
    }
    lab.control.patch("Environment/staging", yaml(FROZEN));
    let is_frozen = || {
        lab.pavane(&["restart", "cart", "--env=staging", "--dry-run"])
            .err
            .contains("frozen")
    };
    becomes(is_frozen, true);
    let said = lab
        .pavane(&["rollback", "--promotion=default-staging-2"])
        .ok();
    assert_has(said, &["taken back: cart, stock"]);
    assert_eq!(in_staging(&lab), ["stock:1", "cart:1"]);
    lab.pavane(&["rollback", "--promotion=default-staging-2"])
        .fails(&["nothing of Promotion default-staging-2"]);
    let thaw = json!({ "metadata": { "annotations": { labels::FREEZE_OVERRIDE: "over" } }, "spec": { "freezes": null } });
    lab.control.patch("Environment/staging", thaw);
    becomes(is_frozen, false);

    // Only staging has the hook, which this image fails.
    lab.apply([settings(
        "cart",
        "staging",
        "application: {hooks: {preDeploy: {command: [migrate]}}}",
    )]);
    lab.pavane(&["wait", "cart"]).ok();
    deploy(&lab, "stock:3", "fail-run");
    lab.pavane(&["request", "--to=staging"])
        .fails(&["PromotionFailed"]);
    lab.control.reports(
        "Promotion/default-staging-3",
        "PromotionFailed",
        &["taken back: cart, stock"],
    );
    assert_eq!(in_staging(&lab), ["stock:1", "cart:1"]);

    lab.apply([
        pipeline_with("", ""),
        settings("cart", "staging", &format!("application: {{{CANARY}}}")),
    ]);
    deploy(&lab, "stock:4", "cart:4");
    lab.pavane(&["request", "--to=staging"]).ok();
    assert_eq!(in_staging(&lab), ["stock:4", "cart:4"]);
    lab.pavane(&["rollout", "abort", "cart", "--env=staging"])
        .ok();
    lab.control.reports(
        "Promotion/default-staging-4",
        "PromotionFailed",
        &["taken back: cart, stock"],
    );
    assert_eq!(in_staging(&lab), ["stock:1", "cart:1"]);
    lab.pavane(&["wait", "--env=staging"]).ok();
}

#[test]
fn oncall_goes_back_scales_restarts_and_aborts_through_a_freeze_and_does_nothing_else() {
    let lab = Lab::shared();
    let access = "spec: {access: [{role: oncall, users: [pager]}, {role: developer, users: [coder]}, {role: admin, users: [lead]}]}";
    lab.control.patch("Project/default", yaml(access));
    let release = |image: &str| {
        lab.pavane(&["apply", "-f", &lab.file(&json!(service("cart", image)))])
            .ok();
        lab.pavane(&["promote", "cart", "--to=staging"]).ok();
    };
    release("cart:0");
    lab.apply([pipeline_with("requiresApproval: true", "")]);
    let run = |user: &str, command: &[&str]| {
        lab.pavane_as(user, &[command, &["cart", "--env=staging"]].concat())
    };
    becomes(
        || {
            run("coder", &["restart", "--dry-run"])
                .err
                .contains("needs approval")
        },
        true,
    );
    release("cart:1");
    release("cart:2");
    lab.apply([settings(
        "cart",
        "staging",
        &format!("application: {{{CANARY}}}"),
    )]);
    release("cart:3");
    lab.control.patch("Environment/staging", yaml(FROZEN));
    becomes(
        || {
            lab.pavane(&["restart", "cart", "--env=staging", "--dry-run"])
                .err
                .contains("frozen")
        },
        true,
    );

    run("coder", &["rollout", "abort"]).fails(&["needs approval"]);
    run("pager", &["rollout", "advance"]).fails(&[]);
    run("pager", &["rollout", "abort"]).ok();
    run("coder", &["rollback"]).fails(&["needs approval"]);
    run("pager", &["rollback", "--to=1"]).fails(&[]);
    run("pager", &["rollback", "--to=2"]).ok();
    run("pager", &["rollback", "--to=3"]).fails(&[]);
    run("pager", &["scale", "--replicas=2"]).ok();
    run("lead", &["restart"]).ok();
    assert_eq!(image(&lab, "cart-staging"), "cart:1");
    let last = lab
        .pavane(&["history", "cart", "--env=staging", "-ojson"])
        .json()[3]
        .take();
    assert!(
        last["author"] == "pager" && last["approver"].is_string() && last["approver"] != "pager",
        "{last}"
    );
    becomes(
        || {
            lab.events("Recovered")
                .iter()
                .collect::<std::collections::BTreeSet<_>>()
                .len()
        },
        4,
    );
    assert_has(
        lab.events("Recovered").join("\n"),
        &[
            "pager aborted the canary in staging",
            "pager rolled it back to revision 2",
            "pager scaled it",
            "lead restarted it",
        ],
    );

    for user in ["pager", "lead"] {
        run(user, &["suspend"]).fails(&[]);
        lab.pavane_as(user, &["promote", "cart", "--to=staging"])
            .fails(&[]);
        for patch in [
            "spec: {workloadSpec: {containers: {main: {image: mine}}}}",
            "spec: {application: {replicas: 3, env: [{key: A, value: b}]}}",
            "spec: {application: {processes: {worker: {replicas: 1, command: [mine]}}}}",
            "{spec: {restartedAt: now}, metadata: {annotations: {pavane.dev/suspend: 'true'}}}",
            "{spec: {restartedAt: now}, metadata: {finalizers: [example.org/mine]}}",
        ] {
            assert!(
                lab.user(user)
                    .try_patch("ServiceBinding/cart-staging", None, yaml(patch))
                    .is_err(),
                "{user}: {patch}"
            );
        }
    }
    let erased = json!({ "metadata": { "annotations": { labels::RECOVERIES: null } } });
    lab.user("lead")
        .patch("ServiceBinding/cart-staging", erased);
    assert_eq!(
        text(
            &lab.control.get("ServiceBinding/cart-staging")["metadata"]["annotations"]
                [labels::RECOVERIES]
        )
        .lines()
        .count(),
        3
    );
    let refused = lab.pavane_as("pager", &["request", "cart", "--to=staging"]);
    assert!(!refused.err.contains("forbidden"), "{}", refused.err);
    refused.fails(&["pager needs the role developer"]);
}

#[test]
fn a_lost_race_and_a_lacking_right_are_told_in_plain_words() {
    let lab = Lab::shared();
    lab.apply(
        service("cart", "cart:1")
            .into_iter()
            .chain([role_for("reader", "pavane-viewer")]),
    );
    lab.control.ready("Component/cart");
    let which = operations::Selector {
        component: "cart".into(),
        track: None,
    };
    let plane = block_on(operations::ControlPlane::watch(
        lab.control.cluster.client.clone(),
        &lab.org,
    ))
    .unwrap();
    let mut change = operations::restart(&plane, &which, "development", None).unwrap();
    lab.control
        .patch("ServiceBinding/cart", yaml("spec: {restartedAt: first}"));
    let error = block_on(change.write(&plane, false)).unwrap_err();
    assert_eq!(
        format!("{error:#}"),
        "can't update ServiceBinding cart: somebody has changed it meanwhile, so nothing was done; look again"
    );
    lab.pavane_as("reader", &["logs", "cart"])
        .fails(&[&format!("reader may not list pods in {}", lab.home)]);
}

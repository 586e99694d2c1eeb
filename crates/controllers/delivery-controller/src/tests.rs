use api_types::{Kind, Reason};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::{Options, webhooks::Claim};

/// A component that runs in development, and whose git host is never called.
fn harness(own: impl IntoIterator<Item = Value>) -> Harness {
    let component = triggered(
        "cart",
        "https://git.example/shop/cart",
        "{onPush: true, webhookSecretRef: git}",
    );
    let secret = with(
        secret("git", json!({})),
        "{stringData: null, data: {secret: YQ==}}",
    );
    let running = reporting(
        Reason::ResourcesActive,
        binding("cart", "development", "cart:1"),
    );
    Harness::of(organization(
        [component, secret, running].into_iter().chain(own),
    ))
}

fn of_cart(kind: &str, spec: &str) -> Value {
    ours(kind, "it", with(json!({ "owner": owner("cart") }), spec))
}

fn lifecycle(
    own: Value,
    object: &'static str,
    reason: Reason,
    changes: &'static [&'static str],
    missing: Kind,
) -> Lifecycle {
    let without: fn(&mut Harness) = match missing {
        Kind::Component => |harness| harness.control.remove("Component/cart"),
        Kind::Project => |harness| harness.control.remove("Project/default"),
        _ => |harness| harness.control.remove("Environment/development"),
    };
    Lifecycle {
        harness: harness([own]),
        object,
        reason,
        changes,
        without,
        missing: Reason::NotFound(missing),
        cleanup: &[],
    }
}

lifecycle_tests!(
    triggers,
    lifecycle(
        with(
            of_cart("Trigger", "{}"),
            &format!("status: {{heard: {{wanted: '{}'}}}}", hash(1))
        ),
        "Trigger/it",
        Reason::TriggerActive,
        &["create builds"],
        Kind::Component
    )
);
lifecycle_tests!(
    previews,
    lifecycle(
        of_cart("Preview", "{repository: r, number: 1, commit: c}"),
        "Preview/it",
        Reason::ResourceHealthProgressing,
        &["create builds"],
        Kind::Component
    )
);
lifecycle_tests!(
    rollouts,
    lifecycle(
        of_cart(
            "Rollout",
            "{environment: development, attempt: 1, candidate: {version: b, replaces: a, image: i, service: s}}"
        ),
        "Rollout/it",
        Reason::RolloutInProgress,
        &[],
        Kind::Environment
    )
);
lifecycle_tests!(
    analyses,
    lifecycle(
        of_cart(
            "AnalysisRun",
            "{environment: development, service: s, analysis: {job: {image: i}}}"
        ),
        "AnalysisRun/it",
        Reason::AnalysisInProgress,
        &["create releases"],
        Kind::Environment
    )
);
lifecycle_tests!(
    promotions,
    lifecycle(
        promotion("it", "{}"),
        "Promotion/it",
        Reason::PromotionInProgress,
        &["create servicebindings"],
        Kind::Project
    )
);

#[test]
fn a_host_that_is_not_listed_is_not_called() {
    let polled = triggered("cart", "https://git.example/shop/cart", "onPush: true");
    let effects = harness([polled, of_cart("Trigger", "{}")]).reconcile::<Options>("Trigger/it");
    assert_eq!(
        effects.condition("Ready")["message"],
        "https://git.example/ is not in delivery-controller's --git-hosts"
    );
}

/// The signature is the example in GitHub's page on validating deliveries.
#[test]
fn each_hosts_proof_is_checked() {
    const SECRET: &str = "It's a Secret to Everybody";
    const SIGNATURE: &str = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let signed = format!("sha256={SIGNATURE}");
    for (event, name, proof) in [
        ("x-github-event", "x-hub-signature-256", &*signed),
        ("x-gitea-event", "x-gitea-signature", SIGNATURE),
        ("x-gitlab-event", "x-gitlab-token", SECRET),
    ] {
        let headers = [(event, "push"), (name, proof)]
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let claim = Claim::of(&headers.into_iter().collect()).unwrap();
        assert_eq!(
            [SECRET, "another", ""].map(|secret| claim.is_proved_by(secret, b"Hello, World!")),
            [true, false, false]
        );
        assert_eq!(
            claim.is_proved_by(SECRET, b"another"),
            event == "x-gitlab-event"
        );
    }
}

#[test]
fn a_failed_job_counts_only_while_the_release_lists_it() {
    let mut release = release("cart", &[object("batch/v1", "Job", "new", "{}")]);
    let failed = |name| json!({ "kind": "Job", "name": name, "healthStatus": "Degraded" });
    release["status"] = json!({ "resources": [failed("old"), failed("new")] });
    crate::trim(&mut release);
    assert_eq!(release["status"]["resources"], json!([failed("new")]));
}

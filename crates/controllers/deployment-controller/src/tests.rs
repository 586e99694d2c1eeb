use api_types::Reason;
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::Options;

lifecycle_tests!(
    deployments,
    Lifecycle {
        harness: Harness::of(organization(tracked("cart", "cart:1"))),
        object: "Deployment/cart",
        reason: Reason::DeploymentProgressing,
        changes: &[
            "patch deployments",
            "create endpoints",
            "plane: create namespaces",
            "plane: apply networkpolicies",
            "plane: apply deployments",
            "plane: apply services"
        ],
        without: |harness| harness.control.remove("DeployableArtifact/cart"),
        missing: Reason::ArtifactNotFound,
        cleanup: &[
            "delete endpoints",
            "plane: delete services",
            "plane: delete deployments",
            "patch deployments"
        ],
    }
);

#[test]
fn only_the_artifacts_own_trouble_shows_in_its_condition() {
    for (missing, resolved) in [
        ("DeployableArtifact/cart", json!("False")),
        ("Environment/development", Value::Null),
    ] {
        let harness = Harness::of(organization(tracked("cart", "cart:1")));
        harness.control.remove(missing);
        assert_eq!(
            harness
                .reconcile::<Options>("Deployment/cart")
                .condition("ArtifactResolved")["status"],
            resolved
        );
    }
}

use api_types::{Kind, Reason};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::Options;

fn objects() -> Vec<Value> {
    let token = with(
        secret("token", Value::Null),
        "{stringData: null, data: {key: dg==}}",
    );
    organization([
        pipeline(&[("development", "staging")]),
        component("cart", "Service"),
        token,
    ])
}

lifecycle_tests!(
    organizations,
    Lifecycle {
        harness: Harness::of([stored(ours("Organization", ORG, json!({})))]),
        object: "Organization/default",
        reason: Reason::OrganizationReady,
        changes: &["patch organizations", "create namespaces"],
        without: |harness| harness.control.put(stored(deleting(object(
            "v1",
            "Namespace",
            ORG,
            "{}"
        )))),
        missing: Reason::NamespaceFinalizing,
        cleanup: &["delete namespaces", "patch organizations"],
    }
);

lifecycle_tests!(
    pipelines,
    Lifecycle {
        harness: Harness::of(objects()),
        object: "DeploymentPipeline/default",
        reason: Reason::DeploymentPipelineAvailable,
        changes: &[],
        without: |harness| harness.control.remove("Environment/staging"),
        missing: Reason::NotFound(Kind::Environment),
        cleanup: &[],
    }
);

lifecycle_tests!(
    projects,
    Lifecycle {
        harness: Harness::of(objects()),
        object: "Project/default",
        reason: Reason::ProjectReady,
        changes: &[
            "patch projects",
            "patch projects",
            "plane: create namespaces",
            "plane: create namespaces",
            "plane: apply secrets",
            "plane: apply secrets",
            "plane: apply networkpolicies",
            "plane: apply networkpolicies"
        ],
        without: |harness| harness.control.remove("DeploymentPipeline/default"),
        missing: Reason::NotFound(Kind::DeploymentPipeline),
        cleanup: &[
            "delete components",
            "plane: delete namespaces",
            "plane: delete namespaces",
            "patch projects",
            "plane: delete secrets",
            "plane: delete secrets"
        ],
    }
);

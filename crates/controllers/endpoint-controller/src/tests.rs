use api_types::{Kind, Reason};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::Options;

fn objects() -> Vec<Value> {
    let parts = tracked("cart", "cart:1");
    let mut endpoint = with(
        parts[3].clone(),
        "{kind: Endpoint, metadata: {labels: {openchoreo.dev/deployment: first}}}",
    );
    endpoint["spec"] = parts[2]["spec"]["configuration"]["endpointTemplates"][0]["spec"].clone();
    organization(parts.into_iter().chain([endpoint]))
}

lifecycle_tests!(
    endpoints,
    Lifecycle {
        harness: Harness::of(objects()),
        object: "Endpoint/cart",
        reason: Reason::EndpointProgressing,
        changes: &[
            "patch endpoints",
            "plane: create namespaces",
            "plane: apply httproutes"
        ],
        without: |harness| harness.control.remove("Deployment/cart"),
        missing: Reason::NotFound(Kind::Deployment),
        cleanup: &["patch endpoints", "plane: delete httproutes"],
    }
);

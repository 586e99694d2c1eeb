//! CRDs in place of the third-party ones that Pavane writes to. They check nothing.

use serde_json::{Value, json};

pub(crate) const GATEWAY_API: &str = "gateway.networking.k8s.io";

const KINDS: &[(&str, &str, &[&str])] = &[
    (
        GATEWAY_API,
        "v1",
        &[
            "GatewayClass",
            "Gateway",
            "HTTPRoute",
            "GRPCRoute",
            "BackendTLSPolicy",
        ],
    ),
    (
        "gateway.envoyproxy.io",
        "v1alpha1",
        &["SecurityPolicy", "BackendTrafficPolicy", "HTTPRouteFilter"],
    ),
    ("secrets-store.csi.x-k8s.io", "v1", &["SecretProviderClass"]),
    ("argoproj.io", "v1alpha1", &["Workflow"]),
    ("tekton.dev", "v1", &["PipelineRun", "TaskRun"]),
];

/// The schema of an object that has these properties, and any others.
pub(crate) fn open_object(properties: Value) -> Value {
    json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties })
}

/// The first of `versions` is stored.
pub(crate) fn stand_in(group: &str, versions: &[&str], kind: &str, properties: Value) -> Value {
    let singular = kind.to_lowercase();
    let plural = match singular.strip_suffix("cy") {
        Some(stem) => format!("{stem}cies"),
        None => format!(
            "{singular}{}",
            if singular.ends_with('s') { "es" } else { "s" }
        ),
    };
    // As in Argo's own CRD, a Workflow's status is part of the object.
    let subresources = if kind == "Workflow" {
        json!({})
    } else {
        json!({ "status": {} })
    };
    let schema = json!({ "openAPIV3Schema": open_object(properties) });
    let version = |name: &&str| json!({ "name": name, "served": true, "storage": *name == versions[0], "subresources": subresources, "schema": schema });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.{group}"), "annotations": { "api-approved.kubernetes.io": "unapproved, a sandbox's stand-in" } },
        "spec": {
            "group": group,
            "scope": if kind == "GatewayClass" { "Cluster" } else { "Namespaced" },
            "names": { "kind": kind, "plural": plural, "singular": singular },
            "versions": Vec::from_iter(versions.iter().map(version)),
        },
    })
}

/// A CRD with no schema for each kind.
pub fn stand_in_definitions() -> Vec<Value> {
    KINDS
        .iter()
        .flat_map(|(group, version, kinds)| {
            kinds
                .iter()
                .map(|kind| stand_in(group, &[version], kind, json!({})))
        })
        .collect()
}

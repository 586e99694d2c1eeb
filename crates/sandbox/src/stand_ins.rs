//! Schemaless CRDs in place of the third-party ones that Pavane writes to.

use serde_json::{Value, json};

const KINDS: &[(&str, &str, &[&str])] = &[
    ("gateway.networking.k8s.io", "v1", &["Gateway", "HTTPRoute", "GRPCRoute", "BackendTLSPolicy"]),
    ("gateway.envoyproxy.io", "v1alpha1", &["SecurityPolicy", "BackendTrafficPolicy", "HTTPRouteFilter"]),
    ("secrets-store.csi.x-k8s.io", "v1", &["SecretProviderClass"]),
    ("argoproj.io", "v1alpha1", &["Workflow"]),
    ("tekton.dev", "v1", &["PipelineRun", "TaskRun"]),
];

pub fn stand_in_definitions() -> Vec<Value> {
    let definition = |group: &str, version: &str, kind: &str| {
        let singular = kind.to_lowercase();
        let plural = singular
            .strip_suffix("cy")
            .map_or(format!("{singular}{}", if singular.ends_with('s') { "es" } else { "s" }), |stem| {
                format!("{stem}cies")
            });
        // As in Argo's own CRD, a Workflow's status is part of the object.
        let subresources = if kind == "Workflow" { json!({}) } else { json!({ "status": {} }) };
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.{group}"), "annotations": { "api-approved.kubernetes.io": "unapproved, a sandbox's stand-in" } },
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": { "kind": kind, "plural": plural, "singular": singular },
                "versions": [{ "name": version, "served": true, "storage": true, "subresources": subresources, "schema": schema }],
            },
        })
    };
    KINDS.iter().flat_map(|(group, version, kinds)| kinds.iter().map(|kind| definition(group, version, kind))).collect()
}

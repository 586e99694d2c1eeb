//! The network policy that every project's namespace has.

use api_types::DataPlaneSpec;
use serde_json::{Value, json};

use crate::{Labels, manifest};

pub const NAME: &str = "default-policy";

/// Admits the namespace itself, the gateways and the trusted namespaces. It says nothing of outbound traffic.
pub fn policy(plane: &DataPlaneSpec, namespace: &str, cilium: bool) -> Option<Value> {
    let settings = plane.policy.clone().unwrap_or_default();
    if settings.network_isolation == Some(false) {
        return None;
    }
    let admitted =
        [plane.gateway.namespace()].into_iter().chain(settings.trusted_namespaces.iter().map(String::as_str));
    let among = |key: &str| json!({ "matchExpressions": [{ "key": key, "operator": "In", "values": Vec::from_iter(admitted.clone()) }] });
    let (api_version, kind, spec) = if cilium {
        let ingress = json!([{ "fromEndpoints": [{}, among("k8s:io.kubernetes.pod.namespace")] }]);
        ("cilium.io/v2", "CiliumNetworkPolicy", json!({ "endpointSelector": {}, "ingress": ingress }))
    } else {
        let ingress =
            json!([{ "from": [{ "podSelector": {} }, { "namespaceSelector": among("kubernetes.io/metadata.name") }] }]);
        (
            "networking.k8s.io/v1",
            "NetworkPolicy",
            json!({ "podSelector": {}, "policyTypes": ["Ingress"], "ingress": ingress }),
        )
    };
    let mut policy = manifest(api_version, kind, NAME, &Labels::new(), json!({ "spec": spec }));
    policy["metadata"]["namespace"] = namespace.into();
    Some(policy)
}

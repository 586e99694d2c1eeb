//! The network policy that every project's namespace has.

use api_types::DataPlaneSpec;
use serde_json::{Value, json};

use crate::{Labels, manifest};

pub const NAME: &str = "default-policy";
/// A stock Envoy Gateway runs its proxies here, wherever their Gateways are.
const ENVOY_PROXIES: &str = "envoy-gateway-system";

/// The other namespaces that may reach a project's. `None` if all may.
pub fn admitted(plane: &DataPlaneSpec) -> Option<Vec<&str>> {
    let trusted = plane
        .policy
        .iter()
        .flat_map(|policy| &policy.trusted_namespaces)
        .map(String::as_str);
    let is_open = plane
        .policy
        .as_ref()
        .is_some_and(|policy| policy.network_isolation == Some(false));
    (!is_open).then(|| {
        [plane.gateway.namespace(), ENVOY_PROXIES]
            .into_iter()
            .chain(trusted)
            .collect()
    })
}

/// Admits the namespace itself, the gateways and the trusted namespaces. It says nothing of outbound traffic.
pub fn policy(plane: &DataPlaneSpec, namespace: &str, cilium: bool) -> Option<Value> {
    let admitted = admitted(plane)?;
    let among = |key: &str| json!({ "matchExpressions": [{ "key": key, "operator": "In", "values": admitted }] });
    let (api_version, kind, spec) = if cilium {
        // Cilium's own gateway is no pod.
        let ingress = json!([{ "fromEndpoints": [{}, among("k8s:io.kubernetes.pod.namespace")] }, { "fromEntities": ["ingress"] }]);
        (
            "cilium.io/v2",
            "CiliumNetworkPolicy",
            json!({ "endpointSelector": {}, "ingress": ingress }),
        )
    } else {
        let ingress = json!([{ "from": [{ "podSelector": {} }, { "namespaceSelector": among("kubernetes.io/metadata.name") }] }]);
        (
            "networking.k8s.io/v1",
            "NetworkPolicy",
            json!({ "podSelector": {}, "policyTypes": ["Ingress"], "ingress": ingress }),
        )
    };
    let mut policy = manifest(
        api_version,
        kind,
        NAME,
        &Labels::new(),
        json!({ "spec": spec }),
    );
    policy["metadata"]["namespace"] = namespace.into();
    Some(policy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gateways_proxies_are_admitted_where_they_really_run() {
        let ingress = |cilium| {
            policy(&DataPlaneSpec::default(), "ns", cilium).unwrap()["spec"]["ingress"].take()
        };
        let namespaces = json!(["openchoreo-data-plane", "envoy-gateway-system"]);
        assert_eq!(
            ingress(false)[0]["from"][1]["namespaceSelector"]["matchExpressions"][0]["values"],
            namespaces
        );
        assert_eq!(
            ingress(true)[0]["fromEndpoints"][1]["matchExpressions"][0]["values"],
            namespaces
        );
        assert_eq!(ingress(true)[1], json!({ "fromEntities": ["ingress"] }));
    }
}

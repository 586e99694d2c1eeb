//! The network policy that every project's namespace has.

use api_types::DataPlaneSpec;
use k8s_openapi::{
    api::networking::v1::{
        NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicySpec,
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
};
use serde_json::{Value, json};

use crate::{
    Labels, encode,
    manifest::{metadata, with_spec},
};

/// The policy's name in every namespace.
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
    let mut policy = if cilium {
        cilium_policy(&admitted)
    } else {
        encode(network_policy(&admitted))
    };
    policy["metadata"]["namespace"] = namespace.into();
    Some(policy)
}

fn among(key: &str, namespaces: &[&str]) -> LabelSelector {
    let requirement = LabelSelectorRequirement {
        key: key.into(),
        operator: "In".into(),
        values: Some(namespaces.iter().map(|name| name.to_string()).collect()),
    };
    LabelSelector {
        match_expressions: Some(vec![requirement]),
        match_labels: None,
    }
}

fn network_policy(admitted: &[&str]) -> NetworkPolicy {
    let own_pods = NetworkPolicyPeer {
        pod_selector: Some(LabelSelector::default()),
        ..Default::default()
    };
    let others = NetworkPolicyPeer {
        namespace_selector: Some(among("kubernetes.io/metadata.name", admitted)),
        ..Default::default()
    };
    NetworkPolicy {
        metadata: metadata(NAME, &Labels::new()),
        spec: Some(NetworkPolicySpec {
            pod_selector: LabelSelector::default().into(),
            policy_types: Some(vec!["Ingress".into()]),
            ingress: Some(vec![NetworkPolicyIngressRule {
                from: Some(vec![own_pods, others]),
                ports: None,
            }]),
            egress: None,
        }),
    }
}

fn cilium_policy(admitted: &[&str]) -> Value {
    let pods = [
        LabelSelector::default(),
        among("k8s:io.kubernetes.pod.namespace", admitted),
    ];
    // Cilium's own gateway is no pod.
    let ingress = json!([{ "fromEndpoints": pods }, { "fromEntities": ["ingress"] }]);
    let spec = json!({ "endpointSelector": {}, "ingress": ingress });
    with_spec(
        "cilium.io/v2",
        "CiliumNetworkPolicy",
        NAME,
        &Labels::new(),
        spec,
    )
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

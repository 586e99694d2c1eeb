//! The network policy that every project's namespace has.

#[cfg(test)]
mod tests;

use api_types::{DataPlaneSpec, Problem, WorkloadEndpoint, labels};
use k8s_openapi::{
    api::networking::v1::{
        IPBlock, NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicySpec,
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
};
use serde_json::{Value, json};

use crate::{
    App, Labels, Manifest, Port, encode,
    manifest::{listed, metadata, selector, with_spec},
};

/// The policy's name in every namespace.
pub const NAME: &str = "default-policy";
/// A stock Envoy Gateway runs its proxies here, wherever their Gateways are.
const ENVOY_PROXIES: &str = "envoy-gateway-system";
/// The label by which the charts of Traefik and Envoy Gateway name their pods.
pub const PROXY_LABEL: &str = "app.kubernetes.io/name";
pub(crate) const NAMESPACE_LABEL: &str = "kubernetes.io/metadata.name";
const TRAEFIK: &str = "traefik";
/// Where k3s and Traefik's own manual put it. Only its own pods there are admitted.
const TRAEFIK_NAMESPACES: [&str; 2] = ["kube-system", "traefik"];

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

/// The plane's `trustedAddresses`, each as a range.
pub fn trusted_ranges(plane: &DataPlaneSpec) -> Result<Vec<String>, Problem> {
    let stated = plane
        .policy
        .as_ref()
        .map(|policy| &policy.trusted_addresses[..]);
    crate::policy::ranges("spec.policy.trustedAddresses", stated.unwrap_or_default())
}

/// The plane's `trustedProxies`, each as a range.
pub fn trusted_proxies(plane: &DataPlaneSpec) -> Result<Vec<String>, Problem> {
    crate::policy::ranges(
        "spec.gateway.trustedProxies",
        &plane.gateway.trusted_proxies,
    )
}

/// Whether a pod of another namespace may reach a project's. `name` is its [`PROXY_LABEL`].
pub fn admits(plane: &DataPlaneSpec, namespace: &str, name: &str) -> bool {
    admitted(plane).is_none_or(|all| all.contains(&namespace))
        || (name == TRAEFIK && TRAEFIK_NAMESPACES.contains(&namespace))
}

/// Admits the namespace itself, the gateways and what is trusted. It says nothing of outbound traffic.
pub fn policy(plane: &DataPlaneSpec, namespace: &str, cilium: bool) -> Option<Value> {
    let admitted = admitted(plane)?;
    // Admission refuses a wrong one.
    let ranges = trusted_ranges(plane).unwrap_or_default();
    let mut policy = if cilium {
        cilium_policy(&admitted, &ranges)
    } else {
        encode(network_policy(&admitted, &ranges))
    };
    policy["metadata"]["namespace"] = namespace.into();
    Some(policy)
}

/// Admits to these endpoints of a component the organization's other projects in the same environment.
pub(crate) fn for_the_organization<'a>(
    app: &App,
    endpoints: impl Iterator<Item = &'a WorkloadEndpoint>,
) -> Option<Manifest> {
    let port = |endpoint: &WorkloadEndpoint| {
        let port = Port::of(
            endpoint.r#type,
            endpoint.of_a_type.target_port.unwrap_or(endpoint.port),
        );
        json!({ "port": port.number, "protocol": port.protocol() })
    };
    let ports = listed(endpoints.map(port))?;
    let namespaces = labels::of([
        (labels::ORGANIZATION, &*app.place.organization),
        (labels::ENVIRONMENT, &app.place.environment),
    ]);
    // A policy closes its pods to all that it does not list, so it repeats the namespace's.
    let usual = encode(network_policy(
        &admitted(&app.place.plane)?,
        &trusted_ranges(&app.place.plane).unwrap_or_default(),
    ));
    let rule = json!({ "from": [{ "namespaceSelector": selector(&namespaces) }], "ports": ports });
    let spec = json!({ "podSelector": selector(&app.labels), "policyTypes": ["Ingress"], "ingress": [usual["spec"]["ingress"][0], rule] });
    Some((
        app.names.id("network-policy"),
        with_spec(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            &app.names.deployment(),
            &app.labels,
            spec,
        ),
    ))
}

pub(crate) fn among(key: &str, namespaces: &[&str]) -> LabelSelector {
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

fn traefiks_label() -> Option<Labels> {
    Some([(PROXY_LABEL.into(), TRAEFIK.into())].into())
}

fn network_policy(admitted: &[&str], ranges: &[String]) -> NetworkPolicy {
    let own_pods = NetworkPolicyPeer {
        pod_selector: Some(LabelSelector::default()),
        ..Default::default()
    };
    let others = NetworkPolicyPeer {
        namespace_selector: Some(among(NAMESPACE_LABEL, admitted)),
        ..Default::default()
    };
    let traefik = NetworkPolicyPeer {
        namespace_selector: Some(among(NAMESPACE_LABEL, &TRAEFIK_NAMESPACES)),
        pod_selector: Some(LabelSelector {
            match_labels: traefiks_label(),
            match_expressions: None,
        }),
        ip_block: None,
    };
    let mut peers = vec![own_pods, others, traefik];
    peers.extend(ranges.iter().map(|range| NetworkPolicyPeer {
        ip_block: Some(IPBlock {
            cidr: range.clone(),
            except: None,
        }),
        ..Default::default()
    }));
    NetworkPolicy {
        metadata: metadata(NAME, &Labels::new()),
        spec: Some(NetworkPolicySpec {
            pod_selector: LabelSelector::default().into(),
            policy_types: Some(vec!["Ingress".into()]),
            ingress: Some(vec![NetworkPolicyIngressRule {
                from: Some(peers),
                ports: None,
            }]),
            egress: None,
        }),
    }
}

fn cilium_policy(admitted: &[&str], ranges: &[String]) -> Value {
    const NAMESPACE: &str = "k8s:io.kubernetes.pod.namespace";
    let traefik = LabelSelector {
        match_labels: traefiks_label(),
        ..among(NAMESPACE, &TRAEFIK_NAMESPACES)
    };
    let pods = [
        LabelSelector::default(),
        among(NAMESPACE, admitted),
        traefik,
    ];
    // Cilium's own gateway is no pod.
    let mut ingress = vec![
        json!({ "fromEndpoints": pods }),
        json!({ "fromEntities": ["ingress"] }),
    ];
    if !ranges.is_empty() {
        ingress.push(json!({ "fromCIDR": ranges }));
    }
    let spec = json!({ "endpointSelector": {}, "ingress": ingress });
    with_spec(
        "cilium.io/v2",
        "CiliumNetworkPolicy",
        NAME,
        &Labels::new(),
        spec,
    )
}

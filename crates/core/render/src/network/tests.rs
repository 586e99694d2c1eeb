//! No node of the tests enforces a network policy, so these judge callers by the rules in Kubernetes' and Cilium's manuals.

use std::net::IpAddr;

use api_types::{items, text};
use ipnet::IpNet;

use super::*;

const OWN: &str = "shop";

fn selects(selector: &Value, labels: &Value) -> bool {
    let mut equal = selector["matchLabels"].as_object().into_iter().flatten();
    equal.all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"])
            .iter()
            .all(|expression| {
                assert_eq!(expression["operator"], "In");
                items(&expression["values"]).contains(&labels[text(&expression["key"])])
            })
}

fn covers(range: &Value, address: &str) -> bool {
    let range: IpNet = text(range).parse().unwrap();
    range.contains(&address.parse::<IpAddr>().unwrap())
}

fn kubernetes_lets_in(policy: &Value, namespace: &str, name: &str, address: &str) -> bool {
    let rules = items(&policy["spec"]["ingress"]);
    rules
        .iter()
        .flat_map(|rule| items(&rule["from"]))
        .any(|peer| {
            if let Some(block) = peer.get("ipBlock") {
                return covers(&block["cidr"], address);
            }
            let is_there = match peer.get("namespaceSelector") {
                Some(selector) => selects(
                    selector,
                    &json!({ "kubernetes.io/metadata.name": namespace }),
                ),
                None => namespace == OWN,
            };
            is_there && selects(&peer["podSelector"], &json!({ PROXY_LABEL: name }))
        })
}

fn cilium_lets_in(policy: &Value, namespace: &str, name: &str, address: &str) -> bool {
    const NAMESPACE: &str = "k8s:io.kubernetes.pod.namespace";
    let labels = json!({ NAMESPACE: namespace, PROXY_LABEL: name });
    let is_selected = |selector: &Value| {
        (namespace == OWN || selector.to_string().contains(NAMESPACE)) && selects(selector, &labels)
    };
    items(&policy["spec"]["ingress"]).iter().any(|rule| {
        items(&rule["fromEndpoints"]).iter().any(is_selected)
            || items(&rule["fromCIDR"])
                .iter()
                .any(|range| covers(range, address))
    })
}

#[test]
fn gateways_get_in_prometheus_once_it_is_trusted_and_a_neighbour_never() {
    let trusted =
        json!({ "trustedNamespaces": ["monitoring"], "trustedAddresses": ["10.1.2.3/16"] });
    let planes = [None, Some(api_types::decode(&trusted).unwrap())].map(|policy| DataPlaneSpec {
        policy,
        ..Default::default()
    });
    for (namespace, name, address, expected) in [
        (OWN, "cart", "10.9.0.1", [true, true]),
        ("traefik", "traefik", "10.9.0.1", [true, true]),
        ("kube-system", "traefik", "10.9.0.1", [true, true]),
        ("envoy-gateway-system", "envoy", "10.9.0.1", [true, true]),
        ("openchoreo-data-plane", "traefik", "10.9.0.1", [true, true]),
        ("kube-system", "coredns", "10.9.0.1", [false, false]),
        ("monitoring", "prometheus", "10.9.0.1", [false, true]),
        ("billing", "cart", "10.9.0.1", [false, false]),
        ("billing", "traefik", "10.9.0.1", [false, false]),
        ("", "a balancer", "10.1.0.7", [false, true]),
    ] {
        for (plane, expected) in planes.iter().zip(expected) {
            let [plain, cilium] = [false, true].map(|cilium| policy(plane, OWN, cilium).unwrap());
            assert_eq!(
                kubernetes_lets_in(&plain, namespace, name, address),
                expected,
                "{namespace}/{name}"
            );
            assert_eq!(
                cilium_lets_in(&cilium, namespace, name, address),
                expected,
                "{namespace}/{name}"
            );
            if ![OWN, ""].contains(&namespace) {
                assert_eq!(
                    admits(plane, namespace, name),
                    expected,
                    "{namespace}/{name}"
                );
            }
            assert_eq!(
                cilium["spec"]["ingress"][1],
                json!({ "fromEntities": ["ingress"] })
            );
        }
    }
}

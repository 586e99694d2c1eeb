//! The kinds that Traefik watches: its own, and those of Gateway API with the defaults that it takes for granted.

use serde_json::{Value, json};

use crate::stand_ins::{GATEWAY_API, open_object, stand_in};

const TRAEFIK_KINDS: [&str; 10] = [
    "IngressRoute",
    "IngressRouteTCP",
    "IngressRouteUDP",
    "Middleware",
    "MiddlewareTCP",
    "ServersTransport",
    "ServersTransportTCP",
    "TLSOption",
    "TLSStore",
    "TraefikService",
];

fn text(default: &str) -> Value {
    json!({ "type": "string", "default": default })
}

fn list(properties: Value) -> Value {
    json!({ "type": "array", "items": open_object(properties) })
}

fn or_else(mut schema: Value, default: Value) -> Value {
    schema["default"] = default;
    schema
}

fn route(rule: Value) -> Value {
    let backend = json!({ "group": text(""), "kind": text("Service"), "weight": { "type": "integer", "default": 1 } });
    let mut rules = list(rule);
    rules["items"]["properties"]["backendRefs"] = list(backend);
    let parents = list(json!({ "group": text(GATEWAY_API), "kind": text("Gateway") }));
    json!({ "spec": open_object(json!({ "parentRefs": parents, "rules": rules })) })
}

/// Their CRDs.
pub fn definitions() -> Vec<Value> {
    let exact = json!({ "type": text("Exact") });
    let path = or_else(
        open_object(json!({ "type": text("PathPrefix"), "value": text("/") })),
        json!({}),
    );
    let http = list(
        json!({ "path": path, "headers": list(exact.clone()), "queryParams": list(exact.clone()) }),
    );
    let grpc = list(json!({ "method": open_object(exact.clone()), "headers": list(exact) }));
    let namespaces = or_else(open_object(json!({ "from": text("Same") })), json!({}));
    let certificates = list(json!({ "group": text(""), "kind": text("Secret") }));
    let listeners = list(json!({
        "allowedRoutes": or_else(open_object(json!({ "namespaces": namespaces })), json!({})),
        "tls": open_object(json!({ "mode": text("Terminate"), "certificateRefs": certificates })),
    }));
    let mut all = vec![
        stand_in(GATEWAY_API, &["v1"], "GatewayClass", json!({})),
        stand_in(
            GATEWAY_API,
            &["v1"],
            "Gateway",
            json!({ "spec": open_object(json!({ "listeners": listeners })) }),
        ),
        stand_in(
            GATEWAY_API,
            &["v1"],
            "HTTPRoute",
            route(json!({ "matches": or_else(http, json!([{}])) })),
        ),
        stand_in(
            GATEWAY_API,
            &["v1"],
            "GRPCRoute",
            route(json!({ "matches": grpc })),
        ),
        stand_in(GATEWAY_API, &["v1"], "TLSRoute", route(json!({}))),
        stand_in(GATEWAY_API, &["v1"], "BackendTLSPolicy", json!({})),
        stand_in(GATEWAY_API, &["v1", "v1beta1"], "ReferenceGrant", json!({})),
    ];
    all.extend(TRAEFIK_KINDS.map(|kind| stand_in("traefik.io", &["v1alpha1"], kind, json!({}))));
    all
}

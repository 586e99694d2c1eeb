//! A [`Policy`] as Traefik's middlewares, which a route names in its filters.
//!
//! One of them asks `gateway-auth` about each request, and an AuthPolicy tells that what to answer. It also counts for
//! rate limits, since Traefik's own counts start again whenever any route or endpoint of the cluster changes.

use api_types::{
    CircuitBreaker, Cors, OWN_API_VERSION,
    auth_policy::{self, CLIENT_HEADER},
    names,
};
use serde_json::{Value, json};

use crate::{
    BasePath, Labels, Place, Route,
    envoy::listed,
    manifest,
    path::literal,
    policy::{Operation, Policy, Protection},
    routing::Attached,
};

/// The last part of the name of the middleware that asks `gateway-auth`.
const GUARD: &str = "auth";
/// Envoy's own number, for a breaker that names none.
const REQUESTS_AT_ONCE: i32 = 1024;

pub(crate) fn attach(
    place: &Place,
    labels: &Labels,
    route: &Route,
    policy: &Policy,
    protection: &Protection,
) -> Attached {
    let mut attached = Attached::default();
    let name = middleware_name(&route.names.route, GUARD);
    let is_asked = policy.protects() || !policy.limits.is_empty();
    if is_asked {
        let mut spec = json!(rules(policy, protection, &route.served_at));
        spec["targetRefs"] = route.as_targets();
        let object = manifest(
            OWN_API_VERSION,
            auth_policy::KIND,
            &name,
            labels,
            json!({ "spec": spec }),
        );
        attached.objects.push((format!("{name}-policy"), object));
    }
    // A preflight request has no credential, so it is answered first.
    let middlewares = [
        ("cors", policy.cors.as_ref().map(cors)),
        (
            GUARD,
            is_asked.then(|| forward_auth(place, &name, protection)),
        ),
        ("breaker", policy.breaker.as_ref().map(breaker)),
    ];
    for (purpose, spec) in middlewares
        .into_iter()
        .filter_map(|(purpose, spec)| Some((purpose, spec?)))
    {
        let name = middleware_name(&route.names.route, purpose);
        let reference = json!({ "group": "traefik.io", "kind": "Middleware", "name": name });
        attached
            .filters
            .push(json!({ "type": "ExtensionRef", "extensionRef": reference }));
        let object = manifest(
            "traefik.io/v1alpha1",
            "Middleware",
            &name,
            labels,
            json!({ "spec": spec }),
        );
        attached.objects.push((name, object));
    }
    attached.guards = attached.objects.clone();
    let has_queue = |breaker: &CircuitBreaker| {
        breaker
            .max_pending_requests
            .or(breaker.max_parallel_retries)
            .is_some()
    };
    let notes = [
        (
            policy.breaker.as_ref().is_some_and(has_queue),
            "circuitBreaker: Traefik neither queues nor retries requests",
        ),
        (
            route
                .timeout
                .as_ref()
                .is_some_and(|timeout| timeout != "0s"),
            "timeout: Traefik has none for a single route",
        ),
    ];
    attached.notes = notes
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| note.into())
        .collect();
    attached
}

/// Traefik files a middleware under its namespace and name with each run of signs as one hyphen, and looks for it under
/// both as they are. So it finds none that has a dot or two hyphens in either.
fn middleware_name(route: &str, purpose: &str) -> String {
    let name = names::dns_label(&[route, purpose]);
    Vec::from_iter(name.split('-').filter(|word| !word.is_empty())).join("-")
}

/// Why Traefik would find no middleware of this place.
pub(crate) fn obstacle(place: &Place) -> Option<String> {
    let namespace = place.namespace();
    let fix = "give the project or the environment a shorter name";
    namespace.contains("--").then(|| {
        format!("Traefik finds no middleware in {namespace}, which has two hyphens in a row; {fix}")
    })
}

/// Whether a route, as a manifest, has its requests judged by `gateway-auth`.
pub fn asks_gateway_auth(route: &Value) -> bool {
    let guard = middleware_name(api_types::text(&route["metadata"]["name"]), GUARD);
    api_types::items(&route["spec"]["rules"][0]["filters"])
        .iter()
        .any(|filter| filter["extensionRef"]["name"] == guard)
}

/// The filters follow the rewrite, so paths are judged as the backend gets them: below `served_at`.
fn rules(policy: &Policy, protection: &Protection, served_at: &BasePath) -> auth_policy::Spec {
    let operation = |operation: &Operation| auth_policy::Operation {
        methods: operation.methods().into_iter().map(String::from).collect(),
        pattern: served_at.pattern(&operation.target),
    };
    let scoped = |(of, scopes): &(Operation, Vec<String>)| auth_policy::Scoped {
        operation: operation(of),
        scopes: scopes.clone(),
    };
    let jwt = protection.jwt.as_ref().map(|jwt| auth_policy::Jwt {
        keys: jwt.keys.clone(),
        issuer: jwt.issuer.clone(),
        audiences: jwt.audiences.clone(),
        scopes: jwt.scopes.clone(),
        claims: jwt.claims.clone(),
        headers: jwt.headers.clone(),
        operations: jwt.ordered_operations().into_iter().map(scoped).collect(),
    });
    let limits = policy.limits.iter().map(|limit| auth_policy::Limit {
        operation: limit.operation.as_ref().map(operation),
        requests: limit.requests,
        window_millis: limit.window_millis,
    });
    auth_policy::Spec {
        target_refs: Vec::new(),
        allowed: protection.allowed.clone(),
        blocked: protection.blocked.clone(),
        jwt,
        api_key: protection.api_key.clone(),
        users: protection.users.clone(),
        limits: limits.collect(),
    }
}

fn forward_auth(place: &Place, name: &str, protection: &Protection) -> Value {
    let of_claims = protection
        .jwt
        .iter()
        .flat_map(|jwt| &jwt.headers)
        .map(|pair| pair.header.as_str());
    let of_key = protection
        .api_key
        .iter()
        .flat_map(|key| key.header.as_deref().into_iter().chain([CLIENT_HEADER]));
    // Traefik drops each of the client's headers that matches. Many backends read `X_User` as `X-User`.
    let spellings =
        |header: &str| Vec::from_iter(header.split(['-', '_', '.']).map(literal)).join("[^a-z0-9]");
    let replaced = Vec::from_iter(of_claims.chain(of_key).map(spellings));
    let gateway = &place.plane.gateway;
    let host = gateway
        .auth_host
        .clone()
        .unwrap_or_else(|| format!("gateway-auth.{}.svc", gateway.namespace()));
    json!({ "forwardAuth": {
        "address": format!("http://{host}/{}/{name}", place.namespace()),
        "trustForwardHeader": false,
        "authResponseHeadersRegex": (!replaced.is_empty()).then(|| format!("(?i)^({})$", replaced.join("|"))),
    } })
}

fn cors(cors: &Cors) -> Value {
    let lists = &cors.lists;
    // A browser sends no credential to `*`, so with credentials the page's own origin is repeated.
    let is_pattern =
        |origin: &&String| origin.contains('*') && (*origin != "*" || cors.allow_credentials);
    let (patterns, origins): (Vec<&String>, Vec<&String>) =
        lists.allow_origins.iter().partition(is_pattern);
    let pattern = |origin: &&String| format!("^{}$", literal(origin).replace(r"\*", ".+"));
    json!({ "headers": {
        "accessControlAllowOriginList": listed(&origins),
        "accessControlAllowOriginListRegex": listed(&Vec::from_iter(patterns.iter().map(pattern))),
        "accessControlAllowMethods": listed(&lists.allow_methods),
        "accessControlAllowHeaders": listed(&lists.allow_headers),
        "accessControlExposeHeaders": listed(&lists.expose_headers),
        "accessControlAllowCredentials": cors.allow_credentials.then_some(true),
        "accessControlMaxAge": lists.max_age,
        "addVaryHeader": true,
    } })
}

fn breaker(breaker: &CircuitBreaker) -> Value {
    let amount = breaker
        .max_parallel_requests
        .into_iter()
        .chain(breaker.max_connections)
        .min();
    // Traefik sets this header to its own name, so all requests count together.
    let together = json!({ "requestHeaderName": "X-Forwarded-Server" });
    json!({ "inFlightReq": { "amount": amount.unwrap_or(REQUESTS_AT_ONCE), "sourceCriterion": together } })
}

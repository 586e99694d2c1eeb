//! A [`Policy`] as Traefik's middlewares, which a route names in its filters.
//!
//! One of them asks `gateway-auth` about each request, and an AuthPolicy tells that what to answer. It also counts for
//! rate limits, since Traefik's own counts start again whenever any route or endpoint of the cluster changes.

use api_types::{
    CircuitBreaker, Cors, OWN_API_VERSION, Problem, Reason,
    auth_policy::{self, CLIENT_HEADER},
    names,
};
use serde_json::Value;

use crate::{
    BasePath, Labels, Level, Manifest, Place, Route, encode,
    gateway::Dialect,
    manifest::{listed, with_spec},
    path::literal,
    policy::{Attached, Operation, Policy, Protection},
    schemas::{
        Reference,
        gateway_api::Filter,
        traefik::{
            API_VERSION, ForwardAuth, GROUP, Headers, InFlightReq, MiddlewareSpec, RequestHeaders,
            SourceCriterion,
        },
    },
};

/// The last part of the name of the middleware that asks `gateway-auth`.
const GUARD: &str = "auth";
/// The same for one that believes a balancer. It has a name of its own, so that no route has it without [`unforged`].
const GUARD_BEHIND_PROXIES: &str = "auth-proxied";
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
    let mut middlewares = Vec::new();
    // A preflight request has no credential, so it is answered first.
    if let Some(lists) = &policy.cors {
        middlewares.push(("cors", cors(lists)));
    }
    if policy.protects() || !policy.limits.is_empty() {
        let name = middleware_name(&route.names.route, GUARD);
        let mut rules = rules(policy, protection, &route.served_at);
        if !(rules.allowed.is_empty() && rules.blocked.is_empty()) {
            // Admission refuses a wrong one.
            rules.trusted_proxies =
                crate::network::trusted_proxies(&place.plane).unwrap_or_default();
        }
        let is_behind_proxies = !rules.trusted_proxies.is_empty();
        let mut spec = encode(rules);
        spec["targetRefs"] = route.as_targets();
        let object = with_spec(OWN_API_VERSION, auth_policy::KIND, &name, labels, spec);
        attached.objects.push((format!("{name}-policy"), object));
        let guard = forward_auth(place, &name, protection, is_behind_proxies);
        if is_behind_proxies {
            middlewares.extend([("unforged", unforged()), (GUARD_BEHIND_PROXIES, guard)]);
        } else {
            middlewares.push((GUARD, guard));
        }
    }
    if let Some(limits) = &policy.breaker {
        middlewares.push(("breaker", breaker(limits)));
        if limits.max_pending_requests.is_some() || limits.max_parallel_retries.is_some() {
            attached
                .notes
                .push("circuitBreaker: Traefik neither queues nor retries requests".into());
        }
    }
    for (purpose, spec) in middlewares {
        let name = middleware_name(&route.names.route, purpose);
        let extension_ref = Reference::to(GROUP, "Middleware", &name);
        attached
            .filters
            .push(Filter::ExtensionRef { extension_ref });
        let object = with_spec(API_VERSION, "Middleware", &name, labels, spec);
        attached.objects.push((name, object));
    }
    attached.guards = attached.objects.clone();
    if route
        .timeout
        .as_ref()
        .is_some_and(|timeout| timeout != "0s")
    {
        attached
            .notes
            .push("timeout: Traefik has none for a single route".into());
    }
    attached
}

/// Traefik has no CORS filter, so each that a type gives one of its routes becomes a middleware.
pub(crate) fn take_cors_filters(
    place: &Place,
    labels: &Labels,
    route: &mut Value,
) -> Result<Vec<Manifest>, Problem> {
    let is_public = route["spec"]["parentRefs"][0]["name"] == place.gateway(Level::Public);
    let dialect = place.dialect(if is_public {
        Level::Public
    } else {
        Level::Organization
    });
    let route_name = api_types::text(&route["metadata"]["name"]).to_owned();
    let rules = route
        .pointer_mut("/spec/rules")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    let filters = rules
        .filter_map(|rule| rule.get_mut("filters")?.as_array_mut())
        .flatten();
    let mut middlewares = Vec::new();
    for filter in filters.filter(|filter| filter["type"] == "CORS") {
        match &dialect {
            Dialect::Traefik => {}
            Dialect::Unknown(problem) => return Err(problem.clone()),
            _ => break,
        }
        if let Some(cause) = obstacle(place) {
            return Err(Problem::waiting(Reason::GatewayUnsupported, cause));
        }
        let lists = api_types::decode(&filter["cors"])
            .map_err(|cause| Problem::invalid(format!("the CORS filter of {route_name}"), cause))?;
        let spec = cors(&Cors {
            lists,
            allow_credentials: filter["cors"]["allowCredentials"] == true,
        });
        let name = middleware_name(&route_name, &format!("cors{}", middlewares.len()));
        *filter = encode(Filter::ExtensionRef {
            extension_ref: Reference::to(GROUP, "Middleware", &name),
        });
        middlewares.push((
            name.clone(),
            with_spec(API_VERSION, "Middleware", &name, labels, spec),
        ));
    }
    Ok(middlewares)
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
    let name = api_types::text(&route["metadata"]["name"]);
    let guards = [GUARD, GUARD_BEHIND_PROXIES].map(|purpose| middleware_name(name, purpose));
    api_types::items(&route["spec"]["rules"][0]["filters"])
        .iter()
        .any(|filter| {
            guards
                .iter()
                .any(|guard| filter["extensionRef"]["name"] == *guard)
        })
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
        trusted_proxies: Vec::new(),
        jwt,
        api_key: protection.api_key.clone(),
        users: protection.users.clone(),
        limits: limits.collect(),
    }
}

/// A balancer passes these on from the client, and Traefik would tell them to `gateway-auth` in place of the real ones.
fn unforged() -> MiddlewareSpec {
    MiddlewareSpec::RequestHeaders(RequestHeaders {
        custom_request_headers: [("X-Forwarded-Method", ""), ("X-Forwarded-Uri", "")].into(),
    })
}

fn forward_auth(
    place: &Place,
    name: &str,
    protection: &Protection,
    trust_forward_header: bool,
) -> MiddlewareSpec {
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
    MiddlewareSpec::ForwardAuth(ForwardAuth {
        address: format!("http://{host}/{}/{name}", place.namespace()),
        trust_forward_header,
        auth_response_headers_regex: listed(replaced)
            .map(|headers| format!("(?i)^({})$", headers.join("|"))),
    })
}

fn cors(cors: &Cors) -> MiddlewareSpec {
    let lists = &cors.lists;
    // A browser sends no credential to `*`, so with credentials the page's own origin is repeated.
    let is_pattern =
        |origin: &&String| origin.contains('*') && (*origin != "*" || cors.allow_credentials);
    let (patterns, origins): (Vec<&String>, Vec<&String>) =
        lists.allow_origins.iter().partition(is_pattern);
    let pattern = |origin: &&String| format!("^{}$", literal(origin).replace(r"\*", ".+"));
    MiddlewareSpec::Headers(Headers {
        access_control_allow_origin_list: listed(origins.into_iter().cloned()),
        access_control_allow_origin_list_regex: listed(patterns.iter().map(pattern)),
        access_control_allow_methods: listed(lists.allow_methods.clone()),
        access_control_allow_headers: listed(lists.allow_headers.clone()),
        access_control_expose_headers: listed(lists.expose_headers.clone()),
        access_control_allow_credentials: cors.allow_credentials.then_some(true),
        access_control_max_age: lists.max_age,
        add_vary_header: true,
    })
}

fn breaker(breaker: &CircuitBreaker) -> MiddlewareSpec {
    let amount = breaker
        .max_parallel_requests
        .into_iter()
        .chain(breaker.max_connections)
        .min();
    MiddlewareSpec::InFlightReq(InFlightReq {
        amount: amount.unwrap_or(REQUESTS_AT_ONCE),
        // Traefik sets this header to its own name, so all requests count together.
        source_criterion: SourceCriterion {
            request_header_name: "X-Forwarded-Server",
        },
    })
}

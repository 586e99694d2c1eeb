//! A [`Policy`] as Envoy Gateway's SecurityPolicy and BackendTrafficPolicy.

use api_types::{Cors, Problem, auth_policy::CLIENT_HEADER};
use serde_json::{Value, json};

use crate::{
    BasePath, Labels, Place, Resource, Route,
    envoy_versions::{
        CLIENT_NAME, KEY_REMOVAL, LIMIT_BY_METHOD, LIMIT_BY_PATH, SECURITY, TRAFFIC, fit,
    },
    manifest,
    policy::{Jwt, Limit, Operation, Policy, Protection},
    routing::Attached,
};

const PROVIDER: &str = "default";
const EVERYONE: [&str; 2] = ["0.0.0.0/0", "::/0"];
/// This many claims may each be text or a list. Every one doubles the rules.
const CLAIMS_OF_EITHER_TYPE: usize = 4;

pub(crate) fn attach(
    place: &Place,
    labels: &Labels,
    route: &Route,
    policy: &Policy,
    protection: &Protection,
) -> Result<Attached, Problem> {
    let mut security = security(protection, &route.prefix);
    security["cors"] = json!(policy.cors.as_ref().map(cors));
    let mut traffic = traffic(place, policy, &route.prefix);
    // A GRPCRoute has no field for it.
    if let Some(timeout) = route.timeout.as_ref()
        && route.grpc
    {
        traffic["timeout"] = json!({ "http": { "requestTimeout": timeout } });
    }
    let policies = [
        (SECURITY, &route.names.security, security),
        (TRAFFIC, &route.names.traffic, traffic),
    ];
    let [security, traffic] =
        policies.map(|(kind, name, spec)| object(place, labels, route, kind, name, spec));
    let security = security?;
    let has_many_claims = protection
        .jwt
        .as_ref()
        .is_some_and(|jwt| jwt.claims.len() > CLAIMS_OF_EITHER_TYPE);
    let claims = format!(
        "claims: on Envoy Gateway, only the first {CLAIMS_OF_EITHER_TYPE} may be lists in a token"
    );
    let key = if KEY_REMOVAL.is_lacking(place) || CLIENT_NAME.is_lacking(place) {
        protection.api_key.as_ref()
    } else {
        None
    };
    let keys = "apiKey: this Envoy Gateway passes on no client's name, and leaves a key in the query; version 1.9 does both right";
    let notes = has_many_claims
        .then_some(claims)
        .into_iter()
        .chain(key.map(|_| keys.into()))
        .chain(policy.bursts());
    Ok(Attached {
        guards: Vec::from_iter(security.clone()),
        objects: security.into_iter().chain(traffic?).collect(),
        filters: Vec::new(),
        // A route's headers are changed after the key has been checked.
        removed_headers: key
            .into_iter()
            .flat_map(|key| key.header.iter().cloned().chain([CLIENT_HEADER.into()]))
            .collect(),
        notes: notes.collect(),
    })
}

/// One policy of the route, unless it would say nothing.
fn object(
    place: &Place,
    labels: &Labels,
    route: &Route,
    kind: &str,
    name: &str,
    spec: Value,
) -> Result<Option<Resource>, Problem> {
    let Some(mut spec) = Some(crate::tidy(spec)).filter(|spec| *spec != json!({})) else {
        return Ok(None);
    };
    spec["targetRefs"] = route.as_targets();
    // Without it, this policy would cancel the Gateway's.
    spec["mergeType"] = "StrategicMerge".into();
    let id = if name == route.names.route {
        format!("{name}-{}", kind.to_lowercase())
    } else {
        name.into()
    };
    let body = json!({ "spec": fit(place, kind, spec)? });
    Ok(Some((
        id,
        manifest("gateway.envoyproxy.io/v1alpha1", kind, name, labels, body),
    )))
}

pub(crate) fn listed<T: serde::Serialize>(items: &[T]) -> Value {
    if items.is_empty() {
        Value::Null
    } else {
        json!(items)
    }
}

fn security(protection: &Protection, prefix: &BasePath) -> Value {
    let provider = |jwt: &Jwt| {
        let headers: Vec<Value> = jwt
            .headers
            .iter()
            .map(|pair| json!({ "claim": pair.name, "header": pair.header }))
            .collect();
        json!({ "providers": [{
            "name": PROVIDER,
            "remoteJWKS": { "uri": jwt.keys },
            "issuer": jwt.issuer,
            "audiences": listed(&jwt.audiences),
            "claimToHeaders": listed(&headers),
        }] })
    };
    let api_key = protection.api_key.as_ref().map(|key| {
        let places = key
            .header
            .iter()
            .map(|name| json!({ "headers": [name] }))
            .chain(key.parameter.iter().map(|name| json!({ "params": [name] })));
        json!({
            "credentialRefs": Vec::from_iter(key.secrets.iter().map(|name| json!({ "name": name }))),
            "extractFrom": Vec::from_iter(places),
            "sanitize": true,
            "forwardClientIDHeader": CLIENT_HEADER,
        })
    });
    json!({
        "jwt": protection.jwt.as_ref().map(provider),
        "apiKeyAuth": api_key,
        "basicAuth": protection.users.as_ref().map(|secret| json!({ "users": { "name": secret } })),
        "authorization": authorization(protection, prefix),
    })
}

/// Envoy must be told whether a claim is text or a list, and only the token knows. So these are all the possibilities.
fn claim_forms(jwt: &Jwt) -> Vec<Vec<Value>> {
    let mut forms = vec![Vec::new()];
    for (index, claim) in jwt.claims.iter().enumerate() {
        let types: &[&str] = if index < CLAIMS_OF_EITHER_TYPE {
            &["String", "StringArray"]
        } else {
            &["String"]
        };
        let typed =
            |r#type| json!({ "name": claim.key, "valueType": r#type, "values": claim.values });
        let extended = |form: &Vec<Value>| {
            Vec::from_iter(
                types
                    .iter()
                    .map(|r#type| [form.clone(), vec![typed(r#type)]].concat()),
            )
        };
        forms = forms.iter().flat_map(extended).collect();
    }
    forms
}

/// The first rule that matches decides, and all parts of one rule's principal must hold.
fn authorization(protection: &Protection, prefix: &BasePath) -> Option<Value> {
    let jwt = protection.jwt.clone().unwrap_or_default();
    let forms = claim_forms(&jwt);
    let principals = |scopes: &[String]| {
        let scopes = [&jwt.scopes, scopes].concat();
        let principal = |claims: &Vec<Value>| {
            let token = (!scopes.is_empty() || !claims.is_empty())
                .then(|| json!({ "provider": PROVIDER, "scopes": listed(&scopes), "claims": listed(claims) }));
            (token.is_some() || !protection.allowed.is_empty())
                .then(|| json!({ "clientCIDRs": listed(&protection.allowed), "jwt": token }))
        };
        Vec::from_iter(forms.iter().map(principal))
    };
    let mut rules = Vec::new();
    if !protection.blocked.is_empty() {
        rules.push(json!({ "action": "Deny", "principal": { "clientCIDRs": protection.blocked } }));
    }
    let everyone = json!({ "clientCIDRs": EVERYONE });
    for (operation, scopes) in jwt.ordered_operations() {
        let matched = json!({ "methods": operation.methods(), "path": path(operation, prefix) });
        for principal in principals(scopes) {
            let principal = principal.unwrap_or(everyone.clone());
            rules.push(json!({ "action": "Allow", "operation": matched, "principal": principal }));
        }
        rules.push(json!({ "action": "Deny", "operation": matched, "principal": everyone }));
    }
    let general = Vec::from_iter(principals(&[]).into_iter().flatten());
    let default = if general.is_empty() { "Allow" } else { "Deny" };
    rules.extend(
        general
            .iter()
            .map(|principal| json!({ "action": "Allow", "principal": principal })),
    );
    (!rules.is_empty()).then(|| json!({ "defaultAction": default, "rules": rules }))
}

fn path(operation: &Operation, prefix: &BasePath) -> Value {
    json!({ "type": "RegularExpression", "value": prefix.pattern(&operation.target) })
}

fn cors(cors: &Cors) -> Value {
    let lists = &cors.lists;
    // A duration has at most five digits for each unit.
    let age = |seconds: i64| {
        if seconds < 100_000 {
            format!("{seconds}s")
        } else {
            format!("{}h{}s", (seconds / 3600).min(99_999), seconds % 3600)
        }
    };
    json!({
        "allowOrigins": listed(&lists.allow_origins),
        "allowMethods": listed(&lists.allow_methods),
        "allowHeaders": listed(&lists.allow_headers),
        "exposeHeaders": listed(&lists.expose_headers),
        "allowCredentials": cors.allow_credentials.then_some(true),
        "maxAge": lists.max_age.map(age),
    })
}

/// Picks requests for a rate limit. Before it had fields for them, Envoy Gateway took the path and the method as headers.
fn selector(place: &Place, method: Option<&str>, pattern: &str) -> Value {
    let path = json!({ "type": "RegularExpression", "value": pattern });
    if !LIMIT_BY_PATH.is_lacking(place) && !LIMIT_BY_METHOD.is_lacking(place) {
        return json!([{ "methods": method.map(|method| json!([{ "value": method }])), "path": path }]);
    }
    let path = json!({ "name": ":path", "type": path["type"], "value": pattern });
    let method =
        method.map(|method| json!({ "name": ":method", "type": "Exact", "value": method }));
    json!([{ "headers": Vec::from_iter([path].into_iter().chain(method)) }])
}

fn traffic(place: &Place, policy: &Policy, prefix: &BasePath) -> Value {
    // A rule with no selector gets only the requests that no other rule takes, and every other's unit must be a
    // multiple of its own. So beside an operation's limit, the API's selects every path.
    let has_operations = policy.limits.iter().any(|limit| limit.operation.is_some());
    let every_path = has_operations.then(|| selector(place, None, ".*"));
    let rule = |limit: &Limit| {
        let selector = |operation: &Operation| {
            selector(
                place,
                Some(&operation.method),
                &prefix.pattern(&operation.target),
            )
        };
        json!({ "clientSelectors": limit.operation.as_ref().map(selector).or(every_path.clone()), "limit": { "requests": limit.in_unit.0, "unit": limit.in_unit.1 } })
    };
    let rules: Vec<Value> = policy.limits.iter().map(rule).collect();
    let breaker = policy.breaker.as_ref().map(|breaker| {
        json!({
            "maxConnections": breaker.max_connections,
            "maxPendingRequests": breaker.max_pending_requests,
            "maxParallelRequests": breaker.max_parallel_requests,
            "maxParallelRetries": breaker.max_parallel_retries,
        })
    });
    json!({ "rateLimit": (!rules.is_empty()).then(|| json!({ "type": "Local", "local": { "rules": rules } })), "circuitBreaker": breaker })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(protection: &Protection) -> Value {
        crate::tidy(security(protection, &BasePath::default()))["authorization"].clone()
    }

    #[test]
    fn a_block_list_alone_allows_everyone_else() {
        let protection = Protection {
            blocked: vec!["10.0.0.1/32".into()],
            ..Default::default()
        };
        let deny = json!({ "action": "Deny", "principal": { "clientCIDRs": ["10.0.0.1/32"] } });
        assert_eq!(
            rules(&protection),
            json!({ "defaultAction": "Allow", "rules": [deny] })
        );
    }

    #[test]
    fn each_claim_may_be_text_or_a_list() {
        let claim = |key: &str| api_types::Claim {
            key: key.into(),
            values: vec!["a".into()],
        };
        let jwt = Jwt {
            claims: vec![claim("aud"), claim("groups")],
            ..Default::default()
        };
        let rules = rules(&Protection {
            jwt: Some(jwt),
            ..Default::default()
        });
        let types = |rule: &Value| {
            json!([0, 1].map(|index| &rule["principal"]["jwt"]["claims"][index]["valueType"]))
        };
        assert_eq!(
            Value::from_iter(api_types::items(&rules["rules"]).iter().map(types)),
            json!([
                ["String", "String"],
                ["String", "StringArray"],
                ["StringArray", "String"],
                ["StringArray", "StringArray"]
            ])
        );
    }

    #[test]
    fn an_operations_requests_count_against_the_apis_limit_too() {
        let whole = Limit {
            operation: None,
            requests: 100,
            window_millis: 3_600_000,
            in_unit: (100, "Hour"),
        };
        let operation = Some(Operation {
            method: "POST".into(),
            target: "/books".into(),
        });
        let selectors = |limits: Vec<Limit>| {
            let traffic = traffic(
                &Place::default(),
                &Policy {
                    limits,
                    ..Policy::default()
                },
                &BasePath::default(),
            );
            crate::tidy(traffic)["rateLimit"]["local"]["rules"][0]["clientSelectors"].take()
        };
        assert_eq!(selectors(vec![whole.clone()]), Value::Null);
        assert_eq!(
            selectors(vec![
                whole,
                Limit {
                    operation,
                    requests: 3,
                    window_millis: 60_000,
                    in_unit: (3, "Minute")
                }
            ]),
            json!([{ "path": { "type": "RegularExpression", "value": ".*" } }])
        );
    }

    #[test]
    fn blocks_come_first_and_an_allow_list_and_scopes_must_both_hold() {
        let operation = |target: &str, scope: &str| {
            (
                Operation {
                    method: "GET".into(),
                    target: target.into(),
                },
                vec![scope.into()],
            )
        };
        let jwt = Jwt {
            operations: vec![
                operation("/books/{id}", "read"),
                operation("/books/secret", "admin"),
            ],
            ..Default::default()
        };
        let protection = Protection {
            jwt: Some(jwt),
            allowed: vec!["10.0.0.0/8".into()],
            blocked: vec!["10.0.0.1/32".into()],
            ..Default::default()
        };
        insta::assert_json_snapshot!(rules(&protection));
    }
}

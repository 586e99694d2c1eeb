//! A [`Policy`] as the specs of Envoy Gateway's SecurityPolicy and BackendTrafficPolicy.

use api_types::Cors;
use serde_json::{Value, json};

use crate::{
    BasePath,
    policy::{Jwt, Limit, Operation, Policy, Protection},
};

const PROVIDER: &str = "default";
const EVERYONE: [&str; 2] = ["0.0.0.0/0", "::/0"];

fn listed<T: serde::Serialize>(items: &[T]) -> Value {
    if items.is_empty() { Value::Null } else { json!(items) }
}

pub fn security(protection: &Protection, prefix: &BasePath) -> Value {
    let provider = |jwt: &Jwt| {
        let headers: Vec<Value> =
            jwt.headers.iter().map(|pair| json!({ "claim": pair.name, "header": pair.header })).collect();
        json!({ "providers": [{
            "name": PROVIDER,
            "remoteJWKS": { "uri": jwt.keys },
            "issuer": jwt.issuer,
            "audiences": listed(&jwt.audiences),
            "claimToHeaders": listed(&headers),
        }] })
    };
    let api_key = protection.api_key.as_ref().map(|key| {
        let places = key.header.iter().map(|name| json!({ "headers": [name] })).chain(key.parameter.iter().map(|name| json!({ "params": [name] })));
        json!({ "credentialRefs": Vec::from_iter(key.secrets.iter().map(|name| json!({ "name": name }))), "extractFrom": Vec::from_iter(places) })
    });
    json!({
        "jwt": protection.jwt.as_ref().map(provider),
        "apiKeyAuth": api_key,
        "basicAuth": protection.users.as_ref().map(|secret| json!({ "users": { "name": secret } })),
        "authorization": authorization(protection, prefix),
    })
}

/// The first rule that matches decides, and all parts of one rule's principal must hold.
fn authorization(protection: &Protection, prefix: &BasePath) -> Option<Value> {
    let jwt = protection.jwt.clone().unwrap_or_default();
    let claims: Vec<Value> =
        jwt.claims.iter().map(|claim| json!({ "name": claim.key, "values": claim.values })).collect();
    let principal = |scopes: &[String]| {
        let scopes = [&jwt.scopes, scopes].concat();
        let token = (!scopes.is_empty() || !claims.is_empty())
            .then(|| json!({ "provider": PROVIDER, "scopes": listed(&scopes), "claims": listed(&claims) }));
        (token.is_some() || !protection.allowed.is_empty())
            .then(|| json!({ "clientCIDRs": listed(&protection.allowed), "jwt": token }))
    };
    let mut rules = Vec::new();
    if !protection.blocked.is_empty() {
        rules.push(json!({ "action": "Deny", "principal": { "clientCIDRs": protection.blocked } }));
    }
    let everyone = json!({ "clientCIDRs": EVERYONE });
    // `/books/new` must be judged before `/books/{id}`.
    let mut operations = Vec::from_iter(&jwt.operations);
    operations.sort_by_key(|(operation, _)| (operation.target.contains('*'), operation.target.matches('{').count()));
    for (operation, scopes) in operations {
        let matched = json!({ "methods": methods(operation), "path": path(operation, prefix) });
        rules.push(json!({ "action": "Allow", "operation": matched, "principal": principal(scopes).unwrap_or(everyone.clone()) }));
        rules.push(json!({ "action": "Deny", "operation": matched, "principal": everyone }));
    }
    let general = principal(&[]);
    let default = if general.is_some() { "Deny" } else { "Allow" };
    rules.extend(general.map(|principal| json!({ "action": "Allow", "principal": principal })));
    (!rules.is_empty()).then(|| json!({ "defaultAction": default, "rules": rules }))
}

/// Backends answer HEAD with their GET handler.
fn methods(operation: &Operation) -> Vec<&str> {
    [operation.method.as_str()].into_iter().chain((operation.method == "GET").then_some("HEAD")).collect()
}

fn path(operation: &Operation, prefix: &BasePath) -> Value {
    json!({ "type": "RegularExpression", "value": prefix.pattern(&operation.target) })
}

pub fn cors(cors: &Cors) -> Value {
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

pub fn traffic(policy: &Policy, prefix: &BasePath) -> Value {
    // A rule with no selector gets only the requests that no other rule takes, and every other's unit must be a
    // multiple of its own. So beside an operation's limit, the API's selects every path.
    let has_operations = policy.limits.iter().any(|limit| limit.operation.is_some());
    let every_path = has_operations.then(|| json!([{ "path": { "type": "RegularExpression", "value": ".*" } }]));
    let rule = |limit: &Limit| {
        let selector = |operation: &Operation| json!([{ "methods": [{ "value": operation.method }], "path": path(operation, prefix) }]);
        json!({ "clientSelectors": limit.operation.as_ref().map(selector).or(every_path.clone()), "limit": { "requests": limit.requests, "unit": limit.unit } })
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
    json!({ "rateLimit": (!rules.is_empty()).then(|| json!({ "local": { "rules": rules } })), "circuitBreaker": breaker })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(protection: &Protection) -> Value {
        crate::tidy(security(protection, &BasePath::default()))["authorization"].clone()
    }

    #[test]
    fn a_block_list_alone_allows_everyone_else() {
        let protection = Protection { blocked: vec!["10.0.0.1/32".into()], ..Default::default() };
        let deny = json!({ "action": "Deny", "principal": { "clientCIDRs": ["10.0.0.1/32"] } });
        assert_eq!(rules(&protection), json!({ "defaultAction": "Allow", "rules": [deny] }));
    }

    #[test]
    fn an_operations_requests_count_against_the_apis_limit_too() {
        let whole = Limit { operation: None, requests: 100, unit: "Hour" };
        let operation = Some(Operation { method: "POST".into(), target: "/books".into() });
        let selectors = |limits: Vec<Limit>| {
            let traffic = traffic(&Policy { limits, ..Policy::default() }, &BasePath::default());
            traffic["rateLimit"]["local"]["rules"][0]["clientSelectors"].clone()
        };
        assert_eq!(selectors(vec![whole.clone()]), Value::Null);
        assert_eq!(
            selectors(vec![whole, Limit { operation, requests: 3, unit: "Minute" }]),
            json!([{ "path": { "type": "RegularExpression", "value": ".*" } }])
        );
    }

    #[test]
    fn blocks_come_first_and_an_allow_list_and_scopes_must_both_hold() {
        let operation =
            |target: &str, scope: &str| (Operation { method: "GET".into(), target: target.into() }, vec![scope.into()]);
        let jwt = Jwt {
            operations: vec![operation("/books/{id}", "read"), operation("/books/secret", "admin")],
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

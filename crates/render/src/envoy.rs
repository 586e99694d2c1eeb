//! A [`Policy`] as Envoy Gateway's SecurityPolicy and BackendTrafficPolicy.

use api_types::{Cors, auth_policy::CLIENT_HEADER};
use serde_json::{Value, json};

use crate::{
    BasePath, Labels, Place, Resource, Route, manifest,
    policy::{Jwt, Limit, Operation, Policy, Protection},
    routing::Attached,
};

const SECURITY: &str = "SecurityPolicy";
const TRAFFIC: &str = "BackendTrafficPolicy";
const PROVIDER: &str = "default";
const EVERYONE: [&str; 2] = ["0.0.0.0/0", "::/0"];
/// This many claims may each be text or a list. Every one doubles the rules.
const CLAIMS_OF_EITHER_TYPE: usize = 4;

/// A field below `spec` that we render, and that older versions of Envoy Gateway lack.
pub struct NewerField {
    pub kind: &'static str,
    pub path: &'static str,
    /// Whether it is left out where it is lacking. Otherwise the plane refuses the policy, and its route stays closed.
    is_dispensable: bool,
}

pub const NEWER_FIELDS: &[NewerField] = &[
    NewerField { kind: SECURITY, path: "mergeType", is_dispensable: true },
    NewerField { kind: SECURITY, path: "apiKeyAuth", is_dispensable: false },
    NewerField { kind: SECURITY, path: "apiKeyAuth.sanitize", is_dispensable: true },
    NewerField { kind: SECURITY, path: "apiKeyAuth.forwardClientIDHeader", is_dispensable: true },
    NewerField { kind: SECURITY, path: "authorization.rules.principal.jwt", is_dispensable: false },
    NewerField { kind: SECURITY, path: "authorization.rules.operation.path", is_dispensable: false },
    NewerField { kind: TRAFFIC, path: "mergeType", is_dispensable: true },
    NewerField { kind: TRAFFIC, path: "timeout.http.requestTimeout", is_dispensable: false },
    NewerField { kind: TRAFFIC, path: "rateLimit.local.rules.clientSelectors.path", is_dispensable: false },
    NewerField { kind: TRAFFIC, path: "rateLimit.local.rules.clientSelectors.methods", is_dispensable: false },
];

impl NewerField {
    /// As a plane's status names it.
    pub fn name(&self) -> String {
        format!("{}.spec.{}", self.kind, self.path)
    }

    /// Whether a CRD's schema of `spec` has it. One that checks nothing has every field.
    pub fn is_in(&self, spec: &Value) -> bool {
        let mut schema = spec;
        for step in self.path.split('.') {
            let Some(fields) = schema.get("items").unwrap_or(schema).get("properties") else { return true };
            let Some(field) = fields.get(step) else { return false };
            schema = field;
        }
        true
    }
}

pub(crate) fn attach(
    place: &Place,
    labels: &Labels,
    route: &Route,
    policy: &Policy,
    protection: &Protection,
) -> Attached {
    let mut security = security(protection, &route.prefix);
    security["cors"] = json!(policy.cors.as_ref().map(cors));
    let mut traffic = traffic(policy, &route.prefix);
    // A GRPCRoute has no field for it.
    if let Some(timeout) = route.timeout.as_ref().filter(|_| route.grpc) {
        traffic["timeout"] = json!({ "http": { "requestTimeout": timeout } });
    }
    let policies = [(SECURITY, &route.names.security, security), (TRAFFIC, &route.names.traffic, traffic)];
    let [security, traffic] = policies.map(|(kind, name, spec)| object(place, labels, route, kind, name, spec));
    let has_many_claims = protection.jwt.as_ref().is_some_and(|jwt| jwt.claims.len() > CLAIMS_OF_EITHER_TYPE);
    let note = format!("claims: on Envoy Gateway, only the first {CLAIMS_OF_EITHER_TYPE} may be lists in a token");
    Attached {
        guards: Vec::from_iter(security.clone()),
        objects: security.into_iter().chain(traffic).collect(),
        filters: Vec::new(),
        notes: Vec::from_iter(has_many_claims.then_some(note)),
    }
}

/// One policy of the route, unless it would say nothing.
fn object(place: &Place, labels: &Labels, route: &Route, kind: &str, name: &str, spec: Value) -> Option<Resource> {
    let mut spec = Some(crate::tidy(spec)).filter(|spec| *spec != json!({}))?;
    spec["targetRefs"] = route.as_targets();
    // Without it, this policy would cancel the Gateway's.
    spec["mergeType"] = "StrategicMerge".into();
    let lacking = NEWER_FIELDS.iter().filter(|field| place.found.missing_fields.contains(&field.name()));
    for field in lacking.filter(|field| field.kind == kind && field.is_dispensable) {
        spec.pointer_mut(&format!("/{}", field.path.replace('.', "/"))).map(Value::take);
    }
    let id = if name == route.names.route { format!("{name}-{}", kind.to_lowercase()) } else { name.into() };
    Some((id, manifest("gateway.envoyproxy.io/v1alpha1", kind, name, labels, json!({ "spec": spec }))))
}

pub(crate) fn listed<T: serde::Serialize>(items: &[T]) -> Value {
    if items.is_empty() { Value::Null } else { json!(items) }
}

fn security(protection: &Protection, prefix: &BasePath) -> Value {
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
        let types: &[&str] = if index < CLAIMS_OF_EITHER_TYPE { &["String", "StringArray"] } else { &["String"] };
        let typed = |r#type| json!({ "name": claim.key, "valueType": r#type, "values": claim.values });
        let extended =
            |form: &Vec<Value>| Vec::from_iter(types.iter().map(|r#type| [form.clone(), vec![typed(r#type)]].concat()));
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
    rules.extend(general.iter().map(|principal| json!({ "action": "Allow", "principal": principal })));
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

fn traffic(policy: &Policy, prefix: &BasePath) -> Value {
    // A rule with no selector gets only the requests that no other rule takes, and every other's unit must be a
    // multiple of its own. So beside an operation's limit, the API's selects every path.
    let has_operations = policy.limits.iter().any(|limit| limit.operation.is_some());
    let every_path = has_operations.then(|| json!([{ "path": { "type": "RegularExpression", "value": ".*" } }]));
    let rule = |limit: &Limit| {
        let selector = |operation: &Operation| json!([{ "methods": [{ "value": operation.method }], "path": path(operation, prefix) }]);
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
        let protection = Protection { blocked: vec!["10.0.0.1/32".into()], ..Default::default() };
        let deny = json!({ "action": "Deny", "principal": { "clientCIDRs": ["10.0.0.1/32"] } });
        assert_eq!(rules(&protection), json!({ "defaultAction": "Allow", "rules": [deny] }));
    }

    #[test]
    fn each_claim_may_be_text_or_a_list() {
        let claim = |key: &str| api_types::Claim { key: key.into(), values: vec!["a".into()] };
        let jwt = Jwt { claims: vec![claim("aud"), claim("groups")], ..Default::default() };
        let rules = rules(&Protection { jwt: Some(jwt), ..Default::default() });
        let types = |rule: &Value| json!([0, 1].map(|index| &rule["principal"]["jwt"]["claims"][index]["valueType"]));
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
    fn a_field_is_looked_for_through_lists() {
        let field = NewerField { kind: SECURITY, path: "rules.path", is_dispensable: false };
        let with = |name: &str| json!({ "properties": { "rules": { "items": { "properties": { name: {} } } } } });
        assert_eq!([with("path"), with("other"), Value::Null].map(|spec| field.is_in(&spec)), [true, false, true]);
    }

    #[test]
    fn an_operations_requests_count_against_the_apis_limit_too() {
        let whole = Limit { operation: None, requests: 100, window_millis: 3_600_000, in_unit: (100, "Hour") };
        let operation = Some(Operation { method: "POST".into(), target: "/books".into() });
        let selectors = |limits: Vec<Limit>| {
            let traffic = traffic(&Policy { limits, ..Policy::default() }, &BasePath::default());
            traffic["rateLimit"]["local"]["rules"][0]["clientSelectors"].clone()
        };
        assert_eq!(selectors(vec![whole.clone()]), Value::Null);
        assert_eq!(
            selectors(vec![whole, Limit { operation, requests: 3, window_millis: 60_000, in_unit: (3, "Minute") }]),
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

//! A [`Policy`] as Envoy Gateway's SecurityPolicy and BackendTrafficPolicy.

use api_types::{
    Cors, Problem,
    auth_policy::{ApiKey, CLIENT_HEADER},
};
use serde::Serialize;

use crate::{
    BasePath, Labels, Manifest, Place, Route, encode,
    envoy_versions::{
        CLIENT_NAME, KEY_REMOVAL, LIMIT_BY_METHOD, LIMIT_BY_PATH, SECURITY, TRAFFIC, fit,
    },
    manifest::{listed, with_spec},
    policy::{Attached, Jwt, Limit, Policy, Protection},
    schemas::{Reference, envoy::*, gateway_api::PathMatch},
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
    security.cors = policy.cors.as_ref().map(cors);
    let mut traffic = traffic(place, policy, &route.prefix);
    // A GRPCRoute has no field for it.
    if route.grpc {
        traffic.timeout = route.timeout.clone().map(|request_timeout| Timeout {
            http: HttpTimeout { request_timeout },
        });
    }

    let mut attached = Attached::default();
    if security != SecuritySpec::default() {
        attached.guards.push(object(
            place,
            labels,
            route,
            SECURITY,
            &route.names.security,
            security,
        )?);
    }
    attached.objects = attached.guards.clone();
    if traffic != TrafficSpec::default() {
        attached.objects.push(object(
            place,
            labels,
            route,
            TRAFFIC,
            &route.names.traffic,
            traffic,
        )?);
    }

    if protection
        .jwt
        .as_ref()
        .is_some_and(|jwt| jwt.claims.len() > CLAIMS_OF_EITHER_TYPE)
    {
        attached.notes.push(format!("claims: on Envoy Gateway, only the first {CLAIMS_OF_EITHER_TYPE} may be lists in a token"));
    }
    if let Some(key) = &protection.api_key
        && (KEY_REMOVAL.is_lacking(place) || CLIENT_NAME.is_lacking(place))
    {
        // A route's headers are changed after the key has been checked.
        attached.removed_headers = key
            .header
            .iter()
            .cloned()
            .chain([CLIENT_HEADER.into()])
            .collect();
        let note = "apiKey: this Envoy Gateway passes on no client's name, and leaves a key in the query; version 1.9 does both right";
        attached.notes.push(note.into());
    }
    attached.notes.extend(policy.bursts());
    Ok(attached)
}

/// One policy of the route.
fn object(
    place: &Place,
    labels: &Labels,
    route: &Route,
    kind: &str,
    name: &str,
    spec: impl Serialize,
) -> Result<Manifest, Problem> {
    let mut spec = encode(spec);
    spec["targetRefs"] = route.as_targets();
    // Without it, this policy would cancel the Gateway's.
    spec["mergeType"] = "StrategicMerge".into();
    let id = if name == route.names.route {
        format!("{name}-{}", kind.to_lowercase())
    } else {
        name.into()
    };
    Ok((
        id,
        with_spec(API_VERSION, kind, name, labels, fit(place, kind, spec)?),
    ))
}

fn security(protection: &Protection, prefix: &BasePath) -> SecuritySpec {
    SecuritySpec {
        jwt: protection.jwt.as_ref().map(jwt_auth),
        api_key_auth: protection.api_key.as_ref().map(api_key_auth),
        basic_auth: protection.users.as_ref().map(|secret| BasicAuth {
            users: Reference::named(secret),
        }),
        authorization: authorization(protection, prefix),
        cors: None,
    }
}

fn jwt_auth(jwt: &Jwt) -> JwtAuth {
    let headers = jwt.headers.iter().map(|pair| ClaimHeader {
        claim: pair.name.clone(),
        header: pair.header.clone(),
    });
    let provider = JwtProvider {
        name: PROVIDER,
        remote_jwks: RemoteJwks {
            uri: jwt.keys.clone(),
        },
        issuer: jwt.issuer.clone(),
        audiences: listed(jwt.audiences.clone()),
        claim_to_headers: listed(headers),
    };
    JwtAuth {
        providers: vec![provider],
    }
}

fn api_key_auth(key: &ApiKey) -> ApiKeyAuth {
    let header = key.header.clone().map(|name| KeySource::Headers([name]));
    let parameter = key.parameter.clone().map(|name| KeySource::Params([name]));
    ApiKeyAuth {
        credential_refs: key
            .secrets
            .iter()
            .map(|name| Reference::named(name))
            .collect(),
        extract_from: header.into_iter().chain(parameter).collect(),
        sanitize: true,
        forward_client_id_header: CLIENT_HEADER,
    }
}

/// Envoy must be told whether a claim is text or a list, and only the token knows. So these are all the possibilities.
fn claim_forms(jwt: &Jwt) -> Vec<Vec<ClaimMatch>> {
    let mut forms = vec![Vec::new()];
    for (index, claim) in jwt.claims.iter().enumerate() {
        let types: &[&str] = if index < CLAIMS_OF_EITHER_TYPE {
            &["String", "StringArray"]
        } else {
            &["String"]
        };
        for form in std::mem::take(&mut forms) {
            for value_type in types {
                let typed = ClaimMatch {
                    name: claim.key.clone(),
                    value_type,
                    values: claim.values.clone(),
                };
                forms.push([form.clone(), vec![typed]].concat());
            }
        }
    }
    forms
}

/// Who may call with these further `scopes`. Empty if anyone may.
fn principals(protection: &Protection, jwt: &Jwt, scopes: &[String]) -> Vec<Principal> {
    let scopes = [&jwt.scopes, scopes].concat();
    let mut principals = Vec::new();
    for claims in claim_forms(jwt) {
        let mut principal = Principal {
            client_cidrs: listed(protection.allowed.clone()),
            jwt: None,
        };
        if !scopes.is_empty() || !claims.is_empty() {
            principal.jwt = Some(JwtPrincipal {
                provider: PROVIDER,
                scopes: listed(scopes.clone()),
                claims: listed(claims),
            });
        }
        if principal != Principal::default() {
            principals.push(principal);
        }
    }
    principals
}

/// The first rule that matches decides, and all parts of one rule's principal must hold.
fn authorization(protection: &Protection, prefix: &BasePath) -> Option<Authorization> {
    let jwt = protection.jwt.clone().unwrap_or_default();
    let from = |ranges: Vec<String>| Principal {
        client_cidrs: Some(ranges),
        jwt: None,
    };
    let everyone = from(EVERYONE.map(String::from).into());
    let mut rules = Vec::new();
    if !protection.blocked.is_empty() {
        rules.push(AccessRule {
            action: "Deny",
            operation: None,
            principal: from(protection.blocked.clone()),
        });
    }
    for (operation, scopes) in jwt.ordered_operations() {
        let operation = Some(OperationMatch {
            methods: operation.methods().into_iter().map(String::from).collect(),
            path: regex(prefix.pattern(&operation.target)),
        });
        for principal in
            listed(principals(protection, &jwt, scopes)).unwrap_or(vec![everyone.clone()])
        {
            rules.push(AccessRule {
                action: "Allow",
                operation: operation.clone(),
                principal,
            });
        }
        rules.push(AccessRule {
            action: "Deny",
            operation,
            principal: everyone.clone(),
        });
    }
    let general = principals(protection, &jwt, &[]);
    let default_action = if general.is_empty() { "Allow" } else { "Deny" };
    for principal in general {
        rules.push(AccessRule {
            action: "Allow",
            operation: None,
            principal,
        });
    }
    listed(rules).map(|rules| Authorization {
        default_action,
        rules,
    })
}

fn regex(pattern: String) -> PathMatch {
    PathMatch {
        r#type: "RegularExpression",
        value: pattern,
    }
}

fn cors(cors: &Cors) -> CorsSpec {
    let lists = cors.lists.clone();
    // A duration has at most five digits for each unit.
    let age = |seconds: i64| {
        if seconds < 100_000 {
            format!("{seconds}s")
        } else {
            format!("{}h{}s", (seconds / 3600).min(99_999), seconds % 3600)
        }
    };
    CorsSpec {
        allow_origins: listed(lists.allow_origins),
        allow_methods: listed(lists.allow_methods),
        allow_headers: listed(lists.allow_headers),
        expose_headers: listed(lists.expose_headers),
        allow_credentials: cors.allow_credentials.then_some(true),
        max_age: lists.max_age.map(age),
    }
}

/// Picks requests for a rate limit. Before it had fields for them, Envoy Gateway took the path and the method as headers.
fn selector(place: &Place, method: Option<&str>, pattern: String) -> ClientSelector {
    if !LIMIT_BY_PATH.is_lacking(place) && !LIMIT_BY_METHOD.is_lacking(place) {
        return ClientSelector {
            methods: method.map(|method| {
                vec![MethodMatch {
                    value: method.into(),
                }]
            }),
            path: Some(regex(pattern)),
            headers: None,
        };
    }
    let mut headers = vec![HeaderMatch {
        name: ":path",
        r#type: "RegularExpression",
        value: pattern,
    }];
    if let Some(method) = method {
        headers.push(HeaderMatch {
            name: ":method",
            r#type: "Exact",
            value: method.into(),
        });
    }
    ClientSelector {
        headers: Some(headers),
        ..Default::default()
    }
}

fn traffic(place: &Place, policy: &Policy, prefix: &BasePath) -> TrafficSpec {
    // A rule with no selector gets only the requests that no other rule takes, and every other's unit must be a
    // multiple of its own. So beside an operation's limit, the API's selects every path.
    let has_operations = policy.limits.iter().any(|limit| limit.operation.is_some());
    let rule = |limit: &Limit| RateRule {
        client_selectors: match &limit.operation {
            Some(operation) => Some(vec![selector(
                place,
                Some(&operation.method),
                prefix.pattern(&operation.target),
            )]),
            None if has_operations => Some(vec![selector(place, None, ".*".into())]),
            None => None,
        },
        limit: Rate {
            requests: limit.in_unit.0,
            unit: limit.in_unit.1,
        },
    };
    TrafficSpec {
        rate_limit: listed(policy.limits.iter().map(rule)).map(|rules| RateLimit {
            r#type: "Local",
            local: LocalRateLimit { rules },
        }),
        circuit_breaker: policy.breaker.as_ref().map(|breaker| Breaker {
            max_connections: breaker.max_connections,
            max_pending_requests: breaker.max_pending_requests,
            max_parallel_requests: breaker.max_parallel_requests,
            max_parallel_retries: breaker.max_parallel_retries,
        }),
        timeout: None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::Operation;

    fn rules(protection: &Protection) -> Value {
        encode(security(protection, &BasePath::default()))["authorization"].clone()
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
            encode(traffic)["rateLimit"]["local"]["rules"][0]["clientSelectors"].take()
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

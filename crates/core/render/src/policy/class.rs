//! An APIClass's policies for one level.

use api_types::{
    ApiClassSpec, Authentication, Cors, Problem, RestPolicy, Security, Transformation, decode,
    given,
};

use super::{
    ApiKey, HeaderChanges, Jwt, Policy, Protection, api_key, cors, header, key_set, limit, ranges,
};
use crate::{Level, encode, merge::overlay};

impl Policy {
    /// The policy that an APIClass gives at one level: the level's own parts, over the defaults.
    pub fn of_class(name: &str, class: &ApiClassSpec, level: Level) -> Self {
        let policies = class.rest_policy.clone().unwrap_or_default();
        let own = encode(match level {
            Level::Public => policies.public,
            Level::Organization => policies.organization,
        });
        let field = |part: &str| {
            let source = if own[part].is_null() {
                "defaults"
            } else {
                level.word()
            };
            format!("spec.restPolicy.{source}.{part}")
        };
        let mut merged = encode(policies.defaults.unwrap_or_default());
        overlay(&mut merged, own.clone());
        let mut policy = Self {
            class: Some(name.into()),
            ..Self::default()
        };
        match decode(&merged) {
            Ok(merged) => policy.read_class(&field, merged),
            Err(cause) => policy.protection = Err(Problem::invalid("spec.restPolicy", cause)),
        }
        policy
    }

    /// `field` gives the path of a part of the policy, for messages.
    fn read_class(&mut self, field: &impl Fn(&str) -> String, rest: RestPolicy) {
        let security = rest.security.unwrap_or_default();
        let mediation = rest.mediation.unwrap_or_default();
        self.protection = protection(field, rest.authentication, &security);
        if let Some(lists) = rest.cors
            && lists != Default::default()
        {
            self.cors = self.tolerate(cors(
                &field("cors"),
                Cors {
                    lists,
                    allow_credentials: false,
                },
            ));
        }
        if let Some(rate) = rest.rate_limit
            && let Some(limit) = self.tolerate(limit(
                &field("rateLimit"),
                None,
                rate.requests,
                &rate.window,
            ))
        {
            self.limits.push(limit);
        }
        self.breaker = rest.circuit_breaker.filter(|breaker| breaker.enabled);
        self.request_headers = self.changes(
            &(field("mediation") + ".requestTransformations"),
            &mediation.request_transformations,
        );
        self.response_headers = self.changes(
            &(field("mediation") + ".responseTransformations"),
            &mediation.response_transformations,
        );
        if security.require_tls == Some(true) || given(&security.min_tls_version).is_some() {
            self.notes.push(format!(
                "{}: requireTLS and minTLSVersion are set on the Gateway's listeners",
                field("security")
            ));
        }
    }

    /// Names the class in everything that is reported.
    pub fn within(mut self, context: &str) -> Self {
        self.protection = self.protection.map_err(|problem| problem.within(context));
        self.faults = self
            .faults
            .into_iter()
            .map(|problem| problem.within(context))
            .collect();
        self.notes = self
            .notes
            .into_iter()
            .map(|note| format!("{context}: {note}"))
            .collect();
        self
    }

    fn changes(&mut self, field: &str, transformations: &[Transformation]) -> HeaderChanges {
        let mut changes = HeaderChanges::default();
        for (index, change) in transformations.iter().enumerate() {
            let field = format!("{field}[{index}]");
            if change.r#type.to_lowercase().contains("header") {
                self.tolerate(apply(&field, change, &mut changes));
            } else {
                self.notes
                    .push(format!("{field}: only headers can be changed"))
            }
        }
        changes
    }
}

fn apply(field: &str, change: &Transformation, changes: &mut HeaderChanges) -> Result<(), Problem> {
    let single = given(&change.header_name)
        .map(|name| (name, change.header_value.as_deref().unwrap_or_default()));
    let pairs = change
        .fields
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()));
    for (name, value) in single
        .into_iter()
        .chain(pairs)
        .chain(change.headers.iter().map(|name| (name.as_str(), "")))
    {
        let name = header(field, name)?.to_lowercase();
        let target = match change.action.to_lowercase().as_str() {
            "add" => &mut changes.add,
            "set" | "replace" => &mut changes.set,
            "remove" | "delete" => {
                changes.remove.insert(name);
                continue;
            }
            other => {
                return Err(Problem::invalid(
                    format!("{field}.action"),
                    format!("{other:?} is not add, set or remove"),
                ));
            }
        };
        if value.is_empty() || value.chars().any(char::is_control) {
            return Err(Problem::invalid(
                field,
                format!("the header {name} needs a value, on one line"),
            ));
        }
        target.insert(name, value.into());
    }
    Ok(())
}

fn protection(
    field: &impl Fn(&str) -> String,
    authentication: Option<Authentication>,
    security: &Security,
) -> Result<Protection, Problem> {
    let mut protection = Protection {
        allowed: ranges(&(field("security") + ".allowedIPs"), &security.allowed_ips)?,
        blocked: ranges(&(field("security") + ".blockedIPs"), &security.blocked_ips)?,
        ..Default::default()
    };
    let Some(Authentication {
        r#type,
        jwt,
        oauth2,
        apikey,
    }) = authentication.filter(|given| *given != Authentication::default())
    else {
        return Ok(protection);
    };
    let field = field("authentication");
    match r#type.to_lowercase().replace('-', "").as_str() {
        "none" => {}
        "jwt" | "oauth2" => {
            let jwt = jwt.ok_or_else(|| {
                Problem::invalid(
                    format!("{field}.jwt"),
                    "it is missing; say how tokens are verified",
                )
            })?;
            protection.jwt = Some(Jwt {
                keys: key_set(&format!("{field}.jwt.jwks"), &jwt.jwks)?,
                issuer: Some(jwt.issuer).filter(|issuer| !issuer.is_empty()),
                audiences: jwt.audience,
                scopes: oauth2.unwrap_or_default().scopes,
                ..Default::default()
            });
        }
        "apikey" => {
            let key = apikey.unwrap_or_default();
            let [header, parameter] =
                [&key.header, &key.query_param].map(|place| given(place).map(String::from));
            protection.api_key = Some(api_key(
                &format!("{field}.apikey"),
                ApiKey {
                    header,
                    parameter,
                    secrets: key.secret_refs,
                },
            )?);
        }
        _ => {
            return Err(Problem::invalid(
                format!("{field}.type"),
                format!("{type:?} is not jwt, oauth2, apikey or none"),
            ));
        }
    }
    Ok(protection)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn lower(rest_policy: Value, level: Level) -> Policy {
        Policy::of_class(
            "c",
            &decode(&json!({ "restPolicy": rest_policy })).unwrap(),
            level,
        )
    }

    #[test]
    fn a_level_is_merged_over_the_defaults() {
        let policies = json!({
            "defaults": { "security": { "blockedIPs": ["10.0.0.1"] }, "rateLimit": { "requests": 1, "window": "1s" } },
            "public": { "security": { "allowedIPs": ["10.0.0.0/8"] }, "rateLimit": { "requests": 2, "window": "1s" } },
        });
        let [organization, public] = Level::ALL.map(|level| lower(policies.clone(), level));
        assert_eq!(
            (organization.limits[0].requests, public.limits[0].requests),
            (1, 2)
        );
        let protection = public.protection.unwrap();
        assert_eq!((protection.allowed.len(), protection.blocked.len()), (1, 1));
    }

    #[test]
    fn authentication_that_can_not_be_done_fails_closed() {
        for authentication in [
            json!({ "type": "magic" }),
            json!({ "type": "jwt" }),
            json!({ "type": "apikey", "apikey": { "header": "k" } }),
        ] {
            assert!(
                lower(
                    json!({ "defaults": { "authentication": authentication } }),
                    Level::Public
                )
                .protection
                .is_err()
            );
        }
    }

    #[test]
    fn a_headers_value_has_one_line() {
        let with = |value: &str| {
            let change = json!({ "type": "header", "action": "set", "headerName": "X-A", "headerValue": value });
            lower(
                json!({ "defaults": { "mediation": { "requestTransformations": [change] } } }),
                Level::Public,
            )
        };
        assert_eq!(
            with("%REQ(cookie)%").request_headers.set["x-a"],
            "%REQ(cookie)%"
        );
        assert_eq!(with("a\r\nX-B: b").faults.len(), 1);
    }
}

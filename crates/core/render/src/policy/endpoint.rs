//! An Endpoint's policies for one visibility.

use std::collections::BTreeSet;

use api_types::{
    AuthorizedApi, BasicUser, EndpointPolicy, EndpointSpec, HttpMethod, OAuth2, Problem, RateLimit,
    Reason, Visibility, decode, given, names,
};

use super::{
    ApiKey, Jwt, Limit, Operation, Policy, Protection, api_key, cors, header, key_set, limit,
};
use crate::{Level, check::require};

/// The Secret on the plane that holds the users of an Endpoint's basic authentication.
pub fn users_secret(endpoint: &str, level: Level) -> String {
    names::name(&[endpoint, level.word(), "htpasswd"])
}

/// The users of a level's basic authentication, if it has that.
pub fn basic_users(visibility: &Visibility) -> Option<&[BasicUser]> {
    let policy = visibility
        .policies
        .iter()
        .find(|policy| policy.r#type == "basic-auth")?;
    Some(&policy.policy_spec.basic_auth.as_ref()?.users)
}

impl Level {
    /// The levels at which an Endpoint is exposed. One that says nothing has none.
    pub fn of_endpoint(spec: &EndpointSpec) -> Vec<(Level, Visibility)> {
        let stated = spec.network_visibilities.clone().unwrap_or_default();
        let levels = Level::ALL
            .into_iter()
            .zip([stated.organization, stated.public]);
        levels
            .filter_map(|(level, visibility)| {
                Some((level, visibility.filter(|visibility| visibility.enable)?))
            })
            .collect()
    }
}

impl Policy {
    /// `keys` is the Environment's key set, and `users` the Secret for basic authentication.
    pub fn of_endpoint(
        field: &str,
        visibility: &Visibility,
        keys: Option<&str>,
        users: &str,
    ) -> Self {
        let mut policy = Self::default();
        policy.protection = policy.read_endpoint(field, &visibility.policies, keys, users);
        policy
    }

    /// Takes in the policies that keep nobody out, and gives the others.
    fn read_endpoint(
        &mut self,
        field: &str,
        entries: &[EndpointPolicy],
        keys: Option<&str>,
        users: &str,
    ) -> Result<Protection, Problem> {
        let mut protection = Protection::default();
        let mut seen = BTreeSet::new();
        for (index, entry) in entries.iter().enumerate() {
            let spec = &entry.policy_spec;
            let field = format!("{field}.policies[{index}]");
            let at = |part: &str| format!("{field}.policySpec.{part}");
            let absent = |part: &str| {
                let cause = format!("it is missing; a policy of type {} needs it", entry.r#type);
                Problem::invalid(at(part), cause)
            };
            if !seen.insert(&entry.r#type) {
                let cause = format!("a second policy of type {}; join the two", entry.r#type);
                return Err(Problem::invalid(&field, cause));
            }
            match entry.r#type.as_str() {
                "oauth2" => {
                    let oauth2 = spec.oauth2.clone().unwrap_or_default();
                    protection.jwt = Some(jwt(&at("oauth2.jwt"), &oauth2, keys)?);
                }
                "api-key" => {
                    let key = spec.api_key_auth.as_ref().ok_or(absent("apiKeyAuth"))?;
                    protection.api_key = Some(header_key(&at("apiKeyAuth"), key)?);
                }
                "basic-auth" => {
                    let basic = spec.basic_auth.as_ref().ok_or(absent("basicAuth"))?;
                    check_basic_auth(&at("basicAuth"), basic)?;
                    protection.users = Some(users.into());
                }
                "rate-limit" => {
                    let rates = spec.rate_limit.as_ref().ok_or(absent("rateLimit"));
                    let limits = rates.and_then(|rates| limits(&at("rateLimit"), rates));
                    self.limits = self.tolerate(limits).unwrap_or_default();
                }
                "cors" => {
                    let lists = spec.cors.clone().ok_or(absent("cors"));
                    self.cors = self.tolerate(lists.and_then(|lists| cors(&at("cors"), lists)));
                }
                // It may be a misspelt authentication.
                other => {
                    let cause =
                        format!("{other:?} is not oauth2, api-key, basic-auth, rate-limit or cors");
                    return Err(Problem::invalid(format!("{field}.type"), cause));
                }
            }
        }
        Ok(protection)
    }
}

fn header_key(field: &str, key: &api_types::ApiKeyAuth) -> Result<ApiKey, Problem> {
    let is_bearer =
        given(&key.key_source.header_auth_scheme).is_none_or(|scheme| scheme == "Bearer");
    require(
        is_bearer,
        format!("{field}.keySource.headerAuthScheme"),
        "the gateway knows only Bearer",
    )?;
    api_key(
        field,
        ApiKey {
            header: Some(key.key_source.header.clone()),
            parameter: None,
            secrets: key.secret_refs.clone(),
        },
    )
}

fn check_basic_auth(field: &str, basic: &api_types::BasicAuth) -> Result<(), Problem> {
    let is = |text: &str, usual: &str| text.is_empty() || text.eq_ignore_ascii_case(usual);
    require(
        is(&basic.header, "Authorization") && is(&basic.header_auth_scheme, "Basic"),
        field,
        "the gateway knows only the header Authorization and the scheme Basic",
    )?;
    let is_odd = |user: &BasicUser| {
        user.username.is_empty() || user.username.contains(|c: char| c == ':' || c.is_control())
    };
    require(
        !basic.users.is_empty() && !basic.users.iter().any(is_odd),
        format!("{field}.users"),
        "list the users, with no colon or line break in a name",
    )
}

fn jwt(field: &str, oauth2: &OAuth2, keys: Option<&str>) -> Result<Jwt, Problem> {
    const KEYS: &str = "the Environment's spec.gateway.security.remoteJwks.uri";
    let keys = keys.ok_or_else(|| {
        Problem::waiting(
            Reason::InvalidConfiguration,
            format!("{KEYS}: it is missing; oauth2 needs it"),
        )
    })?;
    let mut jwt = Jwt {
        keys: key_set(KEYS, keys)?,
        claims: oauth2.jwt.claims.clone(),
        ..Default::default()
    };
    read_scopes(field, oauth2, &mut jwt)?;
    for pair in &jwt.headers {
        header(&format!("{field}.authorization"), &pair.header)?;
    }
    let are_whole = jwt
        .claims
        .iter()
        .all(|claim| !claim.key.is_empty() && !claim.values.is_empty());
    require(
        are_whole,
        format!("{field}.claims"),
        "each claim needs a key and at least one value",
    )?;
    Ok(jwt)
}

/// Scopes count wherever they are written, whatever `apiType` says, so that none is skipped.
fn read_scopes(field: &str, oauth2: &OAuth2, jwt: &mut Jwt) -> Result<(), Problem> {
    let authorization = &oauth2.jwt.authorization;
    if let Some(rest) = &authorization.rest {
        jwt.headers.extend(rest.claims_to_headers.iter().cloned());
        let operation = |method: HttpMethod, target: &String| Operation {
            method: format!("{method:?}"),
            target: target.clone(),
        };
        jwt.operations.extend(
            rest.operations
                .iter()
                .map(|entry| (operation(entry.method, &entry.target), entry.scopes.clone())),
        );
    }
    if let Some(grpc) = &authorization.grpc {
        jwt.headers.extend(grpc.claims_to_headers.iter().cloned());
        for (service, method) in grpc
            .operations
            .iter()
            .flat_map(|service| service.methods.iter().map(move |method| (service, method)))
        {
            jwt.operations.push((
                Operation {
                    method: "POST".into(),
                    target: format!("/{}/{}", service.name, method.name),
                },
                method.scopes.clone(),
            ));
        }
    }
    if let Some(graphql) = &authorization.graphql {
        jwt.headers
            .extend(graphql.claims_to_headers.iter().cloned());
        if graphql
            .operations
            .iter()
            .any(|operation| !operation.scopes.is_empty())
        {
            let cause = format!(
                "a gateway can't tell {:?} operations apart; check their scopes in the service",
                AuthorizedApi::GraphQL
            );
            return Err(Problem::invalid(
                format!("{field}.authorization.graphql"),
                cause,
            ));
        }
    }
    Ok(())
}

fn limits(field: &str, rates: &RateLimit) -> Result<Vec<Limit>, Problem> {
    let whole = rates.api_level.iter().map(|rate| {
        limit(
            &format!("{field}.apiLevel"),
            None,
            rate.request_limit,
            &rate.time_unit,
        )
    });
    let single = rates
        .operation_level
        .iter()
        .flat_map(|level| &level.rest)
        .enumerate()
        .map(|(index, entry)| {
            let field = format!("{field}.operationLevel.rest[{index}]");
            let method = entry.method.to_uppercase();
            decode::<HttpMethod>(&method.as_str().into())
                .map_err(|cause| Problem::invalid(format!("{field}.method"), cause))?;
            limit(
                &field,
                Some(Operation {
                    method,
                    target: entry.target.clone(),
                }),
                entry.rate.request_limit,
                &entry.rate.time_unit,
            )
        });
    let limits = whole.chain(single).collect::<Result<Vec<_>, _>>()?;
    if limits.len() > 16 {
        Err(Problem::invalid(
            field,
            "the gateway takes at most 16 limits for a route",
        ))
    } else {
        Ok(limits)
    }
}

//! One AuthPolicy, ready to judge requests.

use std::sync::Arc;

use api_types::{
    Problem, Reason,
    auth_policy::{ApiKey, CLIENT_HEADER, Spec},
};
use axum::http::{HeaderMap, HeaderValue};
use ipnet::IpNet;
use jwks::KeySet;

use crate::{
    credentials::Credentials,
    limits::Limits,
    request::{Refusal, Request, after_scheme},
    tokens::Tokens,
};

/// Where a guard gets what its policy names.
pub trait Sources {
    fn key_set(&mut self, url: &str) -> Arc<KeySet>;
    fn secret(&mut self, name: &str) -> Arc<Credentials>;
}

pub struct Guard {
    allowed: Vec<IpNet>,
    blocked: Vec<IpNet>,
    trusted_proxies: Vec<IpNet>,
    tokens: Option<Tokens>,
    api_key: Option<(ApiKey, Vec<Arc<Credentials>>)>,
    users: Option<Arc<Credentials>>,
    limits: Arc<Limits>,
}

fn ranges(stated: &[String]) -> Result<Vec<IpNet>, String> {
    stated
        .iter()
        .map(|range| {
            range
                .parse()
                .map_err(|_| format!("{range:?} is not a range of addresses"))
        })
        .collect()
}

impl Guard {
    /// The counts of the `former` guard go on, unless the limits are new.
    pub fn compile(
        spec: Spec,
        sources: &mut impl Sources,
        former: Option<&Guard>,
    ) -> Result<Self, String> {
        let tokens = spec.jwt.map(|rules| {
            let keys = sources.key_set(&rules.keys);
            Tokens::compile(rules, keys)
        });
        let api_key = spec.api_key.map(|key| {
            let secrets = key
                .secrets
                .iter()
                .map(|name| sources.secret(name))
                .collect();
            (key, secrets)
        });
        let limits = match former.filter(|former| former.limits.stated == spec.limits) {
            Some(former) => former.limits.clone(),
            None => Arc::new(Limits::compile(&spec.limits)?),
        };
        Ok(Self {
            allowed: ranges(&spec.allowed)?,
            blocked: ranges(&spec.blocked)?,
            trusted_proxies: ranges(&spec.trusted_proxies)?,
            tokens: tokens.transpose()?,
            api_key,
            users: spec.users.map(|name| sources.secret(&name)),
            limits,
        })
    }

    /// Gives the headers for the backend. Only a request that may pass counts against a limit.
    pub async fn judge(&self, request: &Request<'_>) -> Result<HeaderMap, Refusal> {
        let address = request.client(&self.trusted_proxies)?;
        let is_among = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
        if is_among(&self.blocked) || !(self.allowed.is_empty() || is_among(&self.allowed)) {
            return Err(Refusal::Forbidden("this address may not call"));
        }
        let mut headers = match &self.tokens {
            Some(tokens) => tokens.judge(request).await?,
            None => HeaderMap::new(),
        };
        if let Some((places, secrets)) = &self.api_key {
            let client = client(request, places, secrets).await;
            let refusal = Refusal::Unauthenticated {
                challenge: "ApiKey",
                cause: "a valid API key is needed",
            };
            headers.insert(CLIENT_HEADER, client.ok_or(refusal)?);
        }
        if let Some(users) = &self.users {
            let known = users.known().await;
            let encoded = request
                .header("authorization")
                .and_then(|value| after_scheme("Basic", value));
            if !encoded.is_some_and(|encoded| known.has_user(encoded)) {
                let cause = "a valid name and password are needed";
                return Err(Refusal::Unauthenticated {
                    challenge: r#"Basic realm="api""#,
                    cause,
                });
            }
        }
        self.limits.count(request).map(|()| headers)
    }

    /// Whether it has a rate limit.
    pub fn counts(&self) -> bool {
        !self.limits.stated.is_empty()
    }

    /// Whether all that it needs is at hand. `None` until that is known.
    pub fn readiness(&self) -> Option<Result<(), Problem>> {
        let mut problems = Vec::new();
        if let Some(tokens) = &self.tokens {
            let fetched = tokens.keys.latest()?;
            // The rest of the URL may hold a credential.
            let server = url::Url::parse(&tokens.rules.keys)
                .map(|url| url.origin().ascii_serialization())
                .unwrap_or_default();
            let effect = if fetched.keys.is_empty() {
                "every request is refused"
            } else {
                "the last keys still count"
            };
            let message = |cause| format!("can't fetch the keys from {server}: {cause}; {effect}");
            problems.extend(
                fetched
                    .failure
                    .map(|cause| Problem::waiting(Reason::KeysUnavailable, message(cause))),
            );
        }
        for secret in self
            .api_key
            .iter()
            .flat_map(|(_, secrets)| secrets)
            .chain(&self.users)
        {
            let problem = |cause| {
                Problem::waiting(
                    Reason::SecretNotFound,
                    format!("Secret {:?}: {cause}", secret.name.name),
                )
            };
            problems.extend(secret.latest()?.failure.clone().map(problem));
        }
        Some(Problem::join(problems))
    }
}

/// The name of the client whose key the request has.
async fn client(
    request: &Request<'_>,
    places: &ApiKey,
    secrets: &[Arc<Credentials>],
) -> Option<HeaderValue> {
    let in_header = places.header.as_ref().and_then(|name| request.header(name));
    let in_header =
        in_header.map(|value| after_scheme("Bearer", value).unwrap_or(value).to_owned());
    let key = in_header.or_else(|| request.parameter(places.parameter.as_ref()?))?;
    for secret in secrets {
        if let Some(client) = secret.known().await.client_with(&key) {
            return HeaderValue::from_str(client).ok();
        }
    }
    None
}

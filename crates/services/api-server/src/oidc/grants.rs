//! The provider's token endpoint: the exchange of a code, and renewal.

use std::sync::atomic::Ordering::Relaxed;

use api_types::text;
use controller_runtime::web::Method;
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use super::{Provider, Verifier, unavailable};
use crate::{Failure, sessions::now};

/// For a provider that does not say how long its answer holds.
const DEFAULT_SECONDS: i64 = 300;

/// What the provider has said of a user. It has no `Debug`, so that it can't reach a log.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    /// Those of the last ID token.
    id_claims: Value,
    /// The same, with those of UserInfo.
    pub claims: Value,
    pub refresh_token: Option<String>,
    /// When the provider must be asked again, in seconds since 1970.
    pub expires: i64,
}

/// An OAuth error's code. Anything else that stands in its place is not repeated.
pub fn error_code(stated: &str) -> &str {
    let is_a_code = (1..=40).contains(&stated.len())
        && stated
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if is_a_code { stated } else { "no reason" }
}

/// An ID token's claims, with those of UserInfo laid over them.
fn merged(id_claims: &Value, user_info: Value) -> Result<Value, Failure> {
    let mut claims = id_claims.clone();
    if user_info["sub"] != claims["sub"] {
        return Err(Failure::unauthenticated(
            "the provider's UserInfo is about somebody else",
        ));
    }
    if user_info
        .get("email")
        .is_some_and(|email| *email != claims["email"])
    {
        claims["email_verified"] = Value::Null;
    }
    for (name, value) in user_info.as_object().into_iter().flatten() {
        claims[name] = value.clone();
    }
    Ok(claims)
}

impl Provider {
    /// The inner `Err` is the code of a refusal.
    async fn post(
        &self,
        form: &[(&str, &str)],
        secret_is_posted: bool,
    ) -> Result<Result<Value, String>, Failure> {
        let url = &self.discovered().await?.metadata.token_endpoint;
        let encoded = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
        let secret = self.settings.oidc_client_secret.as_deref();
        let sent = self.web.send(Method::POST, url, |request| match secret {
            Some(secret) if !secret_is_posted => request
                .basic_auth(encoded(&self.client), Some(encoded(secret)))
                .form(form),
            _ => {
                let mut form = form.to_vec();
                form.push(("client_id", &self.client));
                form.extend(secret.map(|secret| ("client_secret", secret)));
                request.form(&form)
            }
        });
        let answer = sent.await.map_err(unavailable)?;
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        match (answer.status.as_u16(), body["error"].as_str()) {
            (200, None) => Ok(Ok(body)),
            (401, _) => Ok(Err("invalid_client".into())),
            (400 | 403, Some(error)) => Ok(Err(error_code(error).into())),
            (status, _) => Err(unavailable(format!("it answered {status}"))),
        }
    }

    /// A provider may hold each client to one way of sending its secret, and does not say which.
    async fn tokens(&self, form: &[(&str, &str)]) -> Result<Value, Failure> {
        let known = &self.discovered().await?.secret_is_posted;
        let first = known.load(Relaxed);
        for secret_is_posted in [first, !first] {
            match self.post(form, secret_is_posted).await? {
                Ok(answer) => {
                    known.store(secret_is_posted, Relaxed);
                    return Ok(answer);
                }
                Err(code) if code == "invalid_client" || code == "unauthorized_client" => {}
                Err(code) => {
                    return Err(Failure::unauthenticated(format!(
                        "the provider refused: {code}"
                    )));
                }
            }
        }
        Err(unavailable(
            "it refuses this client (invalid_client); check --oidc-client-id and its secret",
        ))
    }

    /// `earlier` is the grant that `answer` renews.
    async fn grant(&self, answer: &Value, earlier: Option<&Grant>) -> Result<Grant, Failure> {
        let (id_claims, is_fresh) = match (answer["id_token"].as_str(), earlier) {
            (None, Some(earlier)) => (earlier.id_claims.clone(), false),
            (token, _) => (self.claims(token.unwrap_or_default()).await?, true),
        };
        if earlier.is_some_and(|earlier| earlier.id_claims["sub"] != id_claims["sub"]) {
            return Err(Failure::unauthenticated(
                "the provider's new token is somebody else's",
            ));
        }
        let mut claims = id_claims.clone();
        if let Some(url) = &self.discovered().await?.metadata.userinfo_endpoint
            && !(is_fresh && self.settings.is_complete(&claims))
        {
            let sent = self.web.send(Method::GET, url, |request| {
                request.bearer_auth(text(&answer["access_token"]))
            });
            let body = sent.await.and_then(|answer| answer.success());
            let body = body.map_err(|cause| unavailable(format!("UserInfo: {cause}")))?;
            claims = merged(
                &id_claims,
                serde_json::from_slice(&body)
                    .map_err(|_| unavailable("its UserInfo is not JSON"))?,
            )?;
        }
        let of_id_token = id_claims["exp"]
            .as_i64()
            .filter(|end| is_fresh && *end > now());
        Ok(Grant {
            expires: of_id_token.unwrap_or(
                now().saturating_add(answer["expires_in"].as_i64().unwrap_or(DEFAULT_SECONDS)),
            ),
            refresh_token: answer["refresh_token"].as_str().map(String::from),
            id_claims,
            claims,
        })
    }

    /// Exchanges the code that a browser has brought back.
    pub async fn exchange(&self, code: &str, verifier: &Verifier) -> Result<Grant, Failure> {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", self.redirect.as_str()),
            ("code_verifier", &verifier.0),
        ];
        let grant = self.grant(&self.tokens(&form).await?, None).await?;
        if grant.id_claims["nonce"] != verifier.digest("nonce") {
            return Err(Failure::unauthenticated(
                "the provider's token is for another sign-in",
            ));
        }
        Ok(grant)
    }

    /// Asks again who the user is. A new refresh token is kept in `grant` even if a later step fails, since the old one may be spent.
    pub async fn renew(&self, grant: &mut Grant) -> Result<(), Failure> {
        let token = grant
            .refresh_token
            .clone()
            .ok_or_else(|| Failure::unauthenticated("the session has ended"))?;
        let answer = self
            .tokens(&[("grant_type", "refresh_token"), ("refresh_token", &token)])
            .await?;
        let refresh_token = Some(answer["refresh_token"].as_str().map_or(token, String::from));
        grant.refresh_token.clone_from(&refresh_token);
        *grant = Grant {
            refresh_token,
            ..self.grant(&answer, Some(grant)).await?
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fixtures::yaml;

    use super::*;

    #[test]
    fn user_info_adds_claims_only_about_the_same_user_and_verifies_no_other_address() {
        let merge = |info| {
            merged(
                &yaml("{sub: u, email: a@b, email_verified: true}"),
                yaml(info),
            )
            .ok()
        };
        assert_eq!(
            merge("{sub: u, groups: [g]}"),
            Some(yaml(
                "{sub: u, email: a@b, email_verified: true, groups: [g]}"
            ))
        );
        assert_eq!(merge("{sub: other}"), None);
        assert_eq!(
            merge("{sub: u, email: c@d}").unwrap()["email_verified"],
            Value::Null
        );
    }

    #[test]
    fn only_a_code_is_repeated_from_an_error() {
        assert_eq!(
            ["invalid_scope", "Call 555 now", ""].map(error_code),
            ["invalid_scope", "no reason", "no reason"]
        );
    }
}

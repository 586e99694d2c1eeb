//! The OpenID Connect provider: the way there, the code's exchange, and whom a token names.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api_types::{items, text};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jwks::KeySet;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use url::Url;

use crate::Failure;

pub const CALLBACK: &str = "/login/callback";

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "OpenID Connect")]
pub struct Settings {
    /// The provider, as its tokens name it [default: none; only the control plane's tokens count]
    #[arg(
        long,
        env = "PAVANE_OIDC_ISSUER",
        value_name = "URL",
        requires = "oidc_client_id"
    )]
    oidc_issuer: Option<String>,
    /// This service's client there, which is the audience of the tokens
    #[arg(long, env = "PAVANE_OIDC_CLIENT_ID")]
    oidc_client_id: Option<String>,
    /// The client's secret, if it has one; give it as the variable
    #[arg(long, env = "PAVANE_OIDC_CLIENT_SECRET", hide_env_values = true)]
    oidc_client_secret: Option<String>,
    /// The scopes to ask for
    #[arg(
        long,
        env = "PAVANE_OIDC_SCOPES",
        default_value = "openid,profile,email,groups",
        value_delimiter = ','
    )]
    oidc_scopes: Vec<String>,
    /// The claim that names the user; an `email` must be verified
    #[arg(long, env = "PAVANE_OIDC_USERNAME_CLAIM", default_value = "email")]
    oidc_username_claim: String,
    /// The claim that lists the user's groups
    #[arg(long, env = "PAVANE_OIDC_GROUPS_CLAIM", default_value = "groups")]
    oidc_groups_claim: String,
    /// Put before each user's and group's name, to keep them apart from the cluster's own
    #[arg(long, env = "PAVANE_OIDC_PREFIX", default_value = "oidc:")]
    oidc_prefix: String,
}

impl Settings {
    fn user(&self, claims: &Value) -> Result<UserInfo, Failure> {
        let claim = &self.oidc_username_claim;
        let stated = text(&claims[claim]);
        if stated.is_empty()
            || (claim == "email"
                && claims
                    .get("email_verified")
                    .is_some_and(|verified| verified != true))
        {
            return Err(Failure::unauthenticated(format!(
                "the token has no verified claim {claim}"
            )));
        }
        // A header loses the space around its value.
        let named = |name: &str| {
            Some(format!("{}{name}", self.oidc_prefix))
                .filter(|name| !name.starts_with("system:") && name.trim() == name)
        };
        let name = named(stated)
            .ok_or_else(|| Failure::unauthenticated("a provider's user can't have that name"))?;
        let groups = &claims[&self.oidc_groups_claim];
        let groups = items(groups)
            .iter()
            .chain([groups])
            .filter_map(Value::as_str)
            .filter_map(named);
        let groups = groups.chain(["system:authenticated".into()]).collect();
        Ok(UserInfo {
            username: Some(name),
            groups: Some(groups),
            ..Default::default()
        })
    }
}

struct Discovered {
    authorization: Url,
    token: String,
    keys: KeySet,
}

pub struct Provider {
    settings: Settings,
    issuer: String,
    client: String,
    redirect: Url,
    discovered: OnceCell<Discovered>,
}

/// What a browser keeps while it is at the provider. Its state and its nonce are derived from it.
pub struct Verifier(pub String);

impl Verifier {
    /// A random one.
    pub fn new() -> Result<Self, Failure> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(Failure::unavailable)?;
        Ok(Self(hex::encode(bytes)))
    }

    fn digest(&self, purpose: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(format!("{purpose}{}", self.0)))
    }

    /// The `state` parameter that belongs to it.
    pub fn state(&self) -> String {
        self.digest("state")
    }
}

/// A GET, or with a `form` a POST. The error quotes nothing that the server said.
async fn ask(url: String, form: Option<Vec<(&'static str, String)>>) -> Result<Value> {
    let client = controller_runtime::web::Client::new(Duration::from_secs(10));
    let answer = match form {
        Some(form) => {
            client
                .send(axum::http::Method::POST, &url, |request| {
                    request.form(&form)
                })
                .await?
        }
        None => client.get(&url).await?,
    };
    serde_json::from_slice(&answer.success()?)
        .ok()
        .context("its answer is not JSON")
}

impl Provider {
    /// `None` if the flags name no provider.
    pub fn new(settings: &Settings, public: Option<&Url>) -> Result<Option<Self>> {
        let Some((issuer, client)) = settings
            .oidc_issuer
            .clone()
            .zip(settings.oidc_client_id.clone())
        else {
            return Ok(None);
        };
        let url = Url::parse(&issuer).context("--oidc-issuer")?;
        ensure!(
            controller_runtime::hosts::is_private(&url),
            "--oidc-issuer: it must be https, or on loopback"
        );
        let redirect = public
            .context("--oidc-issuer needs --public-url")?
            .join(CALLBACK)?;
        Ok(Some(Self {
            settings: settings.clone(),
            issuer,
            client,
            redirect,
            discovered: OnceCell::new(),
        }))
    }

    /// It is asked when it is first needed, so that the control plane's tokens work while it is down.
    async fn discovered(&self) -> Result<&Discovered, Failure> {
        let discover = async || {
            let found = ask(
                format!(
                    "{}/.well-known/openid-configuration",
                    self.issuer.trim_end_matches('/')
                ),
                None,
            )
            .await?;
            ensure!(
                found["issuer"] == self.issuer,
                "it calls itself {}; correct --oidc-issuer",
                found["issuer"]
            );
            Ok(Discovered {
                authorization: text(&found["authorization_endpoint"])
                    .parse()
                    .context("authorization_endpoint")?,
                token: text(&found["token_endpoint"]).into(),
                keys: KeySet::follow(text(&found["jwks_uri"]).into(), Default::default()),
            })
        };
        self.discovered
            .get_or_try_init(discover)
            .await
            .map_err(|error| Failure::unavailable(format!("the identity provider: {error:#}")))
    }

    /// Where a browser is sent to sign in.
    pub async fn authorization_url(&self, verifier: &Verifier) -> Result<Url, Failure> {
        let mut url = self.discovered().await?.authorization.clone();
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.client),
            ("redirect_uri", self.redirect.as_str()),
            ("scope", &self.settings.oidc_scopes.join(" ")),
            ("state", &verifier.state()),
            ("nonce", &verifier.digest("nonce")),
            ("code_challenge", &verifier.digest("")),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    /// Gives the ID token.
    pub async fn exchange(&self, code: &str, verifier: &Verifier) -> Result<String, Failure> {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", self.redirect.as_str()),
            ("client_id", &self.client),
            ("code_verifier", &verifier.0),
        ];
        let secret = self
            .settings
            .oidc_client_secret
            .clone()
            .map(|secret| ("client_secret", secret));
        let form = form
            .map(|(name, value)| (name, value.to_owned()))
            .into_iter()
            .chain(secret)
            .collect();
        let answer = ask(self.discovered().await?.token.clone(), Some(form)).await;
        let answer = answer.map_err(|error| {
            Failure::unauthenticated(format!("the provider refused the code: {error:#}"))
        })?;
        let token = text(&answer["id_token"]);
        if self.claims(token).await?["nonce"] != verifier.digest("nonce") {
            return Err(Failure::unauthenticated(
                "the provider's token is for another sign-in",
            ));
        }
        Ok(token.into())
    }

    /// Whether the token says that it is this provider's.
    pub fn is_named_by(&self, token: &str) -> bool {
        jsonwebtoken::dangerous::insecure_decode::<Value>(token)
            .is_ok_and(|read| read.claims["iss"] == self.issuer)
    }

    async fn claims(&self, token: &str) -> Result<Value, Failure> {
        let id = jsonwebtoken::decode_header(token)
            .ok()
            .and_then(|header| header.kid);
        let keys = self.discovered().await?.keys.including(id.as_deref()).await;
        let claims = jwks::verify(
            &keys,
            token,
            Some(&self.issuer),
            std::slice::from_ref(&self.client),
        );
        claims
            .filter(|claims| claims["exp"].is_number())
            .ok_or_else(|| Failure::unauthenticated("the token is not valid"))
    }

    /// Verifies a token, and gives its user and groups.
    pub async fn user(&self, token: &str) -> Result<UserInfo, Failure> {
        self.settings.user(&self.claims(token).await?)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::json;

    use crate::Options;

    #[test]
    fn no_claim_makes_a_system_name_and_an_unverified_address_names_nobody() {
        let user = |prefix: &str, claims| {
            let user = Options::parse_from(["", "--oidc-prefix", prefix])
                .oidc
                .user(&claims)
                .ok()?;
            Some([vec![user.username?], user.groups?].concat().join(" "))
        };
        let claims =
            json!({ "email": "a@b", "groups": ["system:masters", " system:masters", "team"] });
        assert_eq!(user("", claims).unwrap(), "a@b team system:authenticated");
        assert_eq!(
            user("oidc:", json!({ "email": "a@b", "groups": "one" })).unwrap(),
            "oidc:a@b oidc:one system:authenticated"
        );
        for name in [
            "system:serviceaccount:pavane-system:release-controller",
            " system:admin",
            "",
        ] {
            assert_eq!(user("", json!({ "email": name })), None);
        }
        assert_eq!(user("sys", json!({ "email": "tem:admin" })), None);
        assert_eq!(
            user("oidc:", json!({ "email": "a@b", "email_verified": false })),
            None
        );
    }
}

//! The OpenID Connect provider: the way there, and whom its tokens name.

mod grants;
mod settings;

use std::{sync::atomic::AtomicBool, time::Duration};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use controller_runtime::web;
pub use grants::{Grant, error_code};
use jwks::KeySet;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;
pub use settings::Settings;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use url::Url;

use crate::Failure;

pub const CALLBACK: &str = "/login/callback";

/// What a provider says of itself.
#[derive(serde::Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
    #[serde(default)]
    grant_types_supported: Vec<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

struct Discovered {
    metadata: Metadata,
    keys: KeySet,
    /// Whether the client's secret goes into the form, and not into HTTP Basic.
    secret_is_posted: AtomicBool,
}

pub struct Provider {
    settings: Settings,
    issuer: String,
    client: String,
    redirect: Url,
    web: web::Client,
    discovered: OnceCell<Discovered>,
}

/// What a browser keeps while it is at the provider. Its state and its nonce are derived from it.
pub struct Verifier(pub String);

impl Verifier {
    fn digest(&self, purpose: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(format!("{purpose}{}", self.0)))
    }

    /// The `state` parameter that belongs to it.
    pub fn state(&self) -> String {
        self.digest("state")
    }
}

fn unavailable(cause: impl std::fmt::Display) -> Failure {
    Failure::unavailable(format!("the identity provider: {cause:#}"))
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
            web: web::Client::new(Duration::from_secs(10)),
            discovered: OnceCell::new(),
        }))
    }

    async fn discover(&self) -> Result<Discovered> {
        let url = format!(
            "{}/.well-known/openid-configuration",
            self.issuer.trim_end_matches('/')
        );
        let metadata: Metadata = serde_json::from_slice(&self.web.get(&url).await?.success()?)
            .ok()
            .context("its answer is no OpenID configuration")?;
        ensure!(
            metadata.issuer == self.issuer,
            "it calls itself {:?}; correct --oidc-issuer",
            metadata.issuer
        );
        let takes = |method: &str| {
            metadata
                .token_endpoint_auth_methods_supported
                .iter()
                .any(|known| known == method)
        };
        Ok(Discovered {
            secret_is_posted: (takes("client_secret_post") && !takes("client_secret_basic")).into(),
            keys: KeySet::follow(metadata.jwks_uri.clone(), Default::default()),
            metadata,
        })
    }

    /// It is asked when it is first needed, so that the control plane's tokens work while it is down.
    async fn discovered(&self) -> Result<&Discovered, Failure> {
        self.discovered
            .get_or_try_init(|| self.discover())
            .await
            .map_err(unavailable)
    }

    /// Whether it gives refresh tokens to anybody.
    pub async fn can_refresh(&self) -> Result<bool, Failure> {
        let known = &self.discovered().await?.metadata.grant_types_supported;
        Ok(known.iter().any(|grant| grant == "refresh_token"))
    }

    /// Where a browser is sent to sign in.
    pub async fn authorization_url(
        &self,
        verifier: &Verifier,
        with_consent: bool,
    ) -> Result<Url, Failure> {
        let metadata = &self.discovered().await?.metadata;
        let mut url = Url::parse(&metadata.authorization_endpoint).map_err(unavailable)?;
        url.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &self.client),
                ("redirect_uri", self.redirect.as_str()),
                ("scope", &self.settings.scopes(&metadata.scopes_supported)),
                // Google's word for offline_access.
                ("access_type", "offline"),
                ("state", &verifier.state()),
                ("nonce", &verifier.digest("nonce")),
                ("code_challenge", &verifier.digest("")),
                ("code_challenge_method", "S256"),
            ])
            .extend_pairs(with_consent.then_some(("prompt", "consent")));
        Ok(url)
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

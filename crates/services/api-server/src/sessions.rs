//! Sessions, and the codes that begin one. Each is a Secret in the services' namespace, so every replica sees the same.
//! It is named by a digest of what the client holds.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use api_types::{labels, names::digest};
use controller_runtime::{describe, is_status};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api, Client,
    api::{DeleteParams, ListParams, ObjectMeta, PostParams},
};

use crate::{
    Failure,
    oidc::{Grant, Provider},
};

/// What each session's token starts with.
pub const PREFIX: &str = "pavane_";
/// The label that says when a Secret is worthless, in seconds since 1970.
const ENDS: &str = "pavane.dev/session-ends";
const KEY: &str = "session";
/// Longer than all calls of one renewal can take. After that, a replica that died while it renewed holds nobody back.
const RENEWAL_SECONDS: i64 = 60;
const RENEWAL_POLL: Duration = Duration::from_millis(100);

/// Seconds since 1970.
pub fn now() -> i64 {
    k8s_openapi::jiff::Timestamp::now().as_second()
}

/// 64 random hexadecimal digits.
pub fn random() -> Result<String, getrandom::Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

/// What a person reads and types to let in the holder of `secret`, such as `1F3A-9C02-77BE-D410`.
pub fn code_of(secret: &str) -> String {
    let digits = digest(secret, 16).to_uppercase();
    [&digits[..4], &digits[4..8], &digits[8..12], &digits[12..]].join("-")
}

/// The name of a code's Secret. `None` if it is no code.
fn code_name(code: &str) -> Option<String> {
    let digits = code.replace(['-', ' '], "").to_lowercase();
    (digits.len() == 16 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| format!("code-{digits}"))
}

fn session_name(token: &str) -> String {
    format!("session-{}", digest(token, 64))
}

/// Why a session's holder is who they are. It has no `Debug`, so that it can't reach a log.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Proof {
    /// A token that is checked at each use. It may be another session's, and then ends with that.
    Token(String),
    /// A sign-in at the provider.
    Provider(Grant),
}

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    proof: Proof,
    /// Until then one request renews the grant, and others wait. A provider may revoke a refresh token that is used twice.
    renewing_until: i64,
}

impl Record {
    fn into_secret(self, metadata: ObjectMeta) -> Secret {
        let json = serde_json::json!(self).to_string();
        Secret {
            metadata,
            data: Some(BTreeMap::from([(KEY.into(), ByteString(json.into()))])),
            type_: Some("pavane.dev/session".into()),
            ..Default::default()
        }
    }
}

fn has_ended(metadata: &ObjectMeta) -> bool {
    let ends = labels::get(&metadata.labels, ENDS).and_then(|text| text.parse::<i64>().ok());
    ends.is_none_or(|ends| ends <= now())
}

fn ended() -> Failure {
    Failure::unauthenticated("the session has ended; sign in again")
}

fn unavailable(error: kube::Error) -> Failure {
    Failure::unavailable(format!("the sessions: {}", describe(&error)))
}

/// The sessions of one installation.
#[derive(Clone)]
pub struct Sessions {
    secrets: Api<Secret>,
    lifetime: Duration,
}

impl Sessions {
    /// What this one stores ends after `lifetime`.
    pub fn new(client: Client, namespace: &str, lifetime: Duration) -> Self {
        Self {
            secrets: Api::namespaced(client, namespace),
            lifetime,
        }
    }

    /// The same sessions, with another lifetime for what is stored.
    pub fn lasting(&self, lifetime: Duration) -> Self {
        Self {
            lifetime,
            ..self.clone()
        }
    }

    async fn store(&self, name: String, proof: Proof) -> kube::Result<Secret> {
        let ends = now().saturating_add_unsigned(self.lifetime.as_secs());
        let metadata = ObjectMeta {
            name: Some(name),
            labels: Some(BTreeMap::from([(ENDS.into(), ends.to_string())])),
            ..Default::default()
        };
        let secret = Record {
            proof,
            renewing_until: 0,
        }
        .into_secret(metadata);
        self.secrets.create(&PostParams::default(), &secret).await
    }

    async fn read(&self, name: &str) -> Result<Option<(ObjectMeta, Record)>, Failure> {
        let secret = self.secrets.get_opt(name).await.map_err(unavailable)?;
        Ok(secret
            .filter(|secret| !has_ended(&secret.metadata))
            .and_then(|secret| {
                let record = serde_json::from_slice(&secret.data?.get(KEY)?.0).ok()?;
                Some((secret.metadata, record))
            }))
    }

    /// `None` if the Secret has changed or gone since it was read.
    async fn replace(
        &self,
        metadata: ObjectMeta,
        grant: &Grant,
        renewing_until: i64,
    ) -> Result<Option<ObjectMeta>, Failure> {
        let name = metadata.name.clone().unwrap_or_default();
        let secret = Record {
            proof: Proof::Provider(grant.clone()),
            renewing_until,
        }
        .into_secret(metadata);
        match self
            .secrets
            .replace(&name, &PostParams::default(), &secret)
            .await
        {
            Ok(stored) => Ok(Some(stored.metadata)),
            Err(error) if is_status(&error, 409) || is_status(&error, 404) => Ok(None),
            Err(error) => Err(unavailable(error)),
        }
    }

    /// Whether it was there.
    async fn delete(&self, name: &str) -> Result<bool, Failure> {
        match self.secrets.delete(name, &DeleteParams::default()).await {
            Ok(_) => Ok(true),
            Err(error) if is_status(&error, 404) => Ok(false),
            Err(error) => Err(unavailable(error)),
        }
    }

    async fn delete_ended(&self) -> Result<(), Failure> {
        let all = self
            .secrets
            .list_metadata(&ListParams::default().labels(ENDS))
            .await;
        for secret in all.map_err(unavailable)? {
            if has_ended(&secret.metadata) {
                self.delete(&secret.metadata.name.unwrap_or_default())
                    .await?;
            }
        }
        Ok(())
    }

    /// Begins a session, and gives its token.
    pub(crate) async fn begin(&self, proof: Proof) -> Result<String, Failure> {
        let token = format!("{PREFIX}{}", random().map_err(Failure::unavailable)?);
        self.store(session_name(&token), proof)
            .await
            .map_err(unavailable)?;
        let sessions = self.clone();
        tokio::spawn(async move {
            if let Err(failure) = sessions.delete_ended().await {
                tracing::warn!("{}", failure.error);
            }
        });
        Ok(token)
    }

    /// Ends a session for everybody who has its token.
    pub(crate) async fn end(&self, token: &str) -> Result<(), Failure> {
        self.delete(&session_name(token)).await.map(drop)
    }

    /// A session's proof. A grant that has expired is renewed first.
    pub(crate) async fn open(
        &self,
        token: &str,
        provider: Option<&Arc<Provider>>,
    ) -> Result<Proof, Failure> {
        loop {
            let (metadata, record) = self.read(&session_name(token)).await?.ok_or_else(ended)?;
            let grant = match record.proof {
                Proof::Provider(grant) if grant.expires <= now() => grant,
                proof => return Ok(proof),
            };
            let (Some(provider), Some(_)) = (provider, &grant.refresh_token) else {
                return Err(ended());
            };
            if record.renewing_until > now() {
                tokio::time::sleep(RENEWAL_POLL).await;
                continue;
            }
            // It goes on if the client hangs up, or the new refresh token would be lost.
            let renewal = tokio::spawn(self.clone().renew(metadata, grant, provider.clone()));
            if let Some(grant) = renewal.await.map_err(Failure::unavailable)?? {
                return Ok(Proof::Provider(grant));
            }
        }
    }

    /// `None` if another request was first, or the session was ended meanwhile.
    async fn renew(
        self,
        metadata: ObjectMeta,
        mut grant: Grant,
        provider: Arc<Provider>,
    ) -> Result<Option<Grant>, Failure> {
        let Some(held) = self
            .replace(metadata, &grant, now() + RENEWAL_SECONDS)
            .await?
        else {
            return Ok(None);
        };
        let outcome = provider.renew(&mut grant).await;
        // A refusal is final. A provider that is down ends no session.
        if outcome
            .as_ref()
            .is_err_and(|failure| failure.status.is_client_error())
        {
            grant.refresh_token = None;
        }
        let stored = self.replace(held, &grant, 0).await?;
        outcome.map(|()| stored.and(Some(grant)))
    }

    /// Lets whoever has the secret of `code` begin one session with `token`.
    pub async fn allow(&self, code: &str, token: &str) -> Result<(), Failure> {
        let name = code_name(code).ok_or_else(|| {
            Failure::invalid(
                "code",
                "it has 16 digits and letters, such as 1F3A-9C02-77BE-D410",
            )
        })?;
        match self.store(name, Proof::Token(token.into())).await {
            Err(error) if is_status(&error, 409) => {
                Err(Failure::invalid("code", "it has been entered already"))
            }
            stored => stored.map(drop).map_err(unavailable),
        }
    }

    /// The proof that was stored for the code of `secret`. Only one caller gets it.
    pub(crate) async fn redeem(&self, secret: &str) -> Result<Proof, Failure> {
        let name = code_name(&code_of(secret)).unwrap_or_default();
        match self.read(&name).await? {
            Some((_, record)) if self.delete(&name).await? => Ok(record.proof),
            _ => Err(
                Failure::unauthenticated("the code is unknown, used or too old")
                    .with_code("UNKNOWN_CODE"),
            ),
        }
    }
}

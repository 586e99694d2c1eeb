//! An issuer's public keys: fetched, refreshed, and kept while their server is down.

#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use api_types::{decode, items};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, jwk::Jwk};
use serde_json::{Value, json};
use service_runtime::{Backoff, web};
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

const REFRESH: Duration = Duration::from_secs(300);
/// Anyone can send a token that names an unknown key, so the server is asked no more often than this.
const PAUSE: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(5);
/// The seconds by which an issuer's clock may differ from ours.
const LEEWAY: u64 = 5;

/// One public key.
pub struct Key {
    pub id: Option<String>,
    /// The one algorithm that it is for.
    pub algorithm: Option<String>,
    pub key: DecodingKey,
}

/// The outcome of the last attempt to fetch the keys.
#[derive(Clone, Default)]
pub struct Fetched {
    /// The last that were fetched.
    pub keys: Arc<Vec<Key>>,
    /// Why the last attempt failed.
    pub failure: Option<String>,
}

/// An issuer's keys, fetched in the background for as long as this lives.
pub struct KeySet {
    /// `None` until the first attempt has ended.
    fetched: watch::Receiver<Option<Fetched>>,
    wanted: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

/// The keys for signatures that we can use. A shared secret that is published is no secret.
fn usable(set: &Value) -> Vec<Key> {
    let key = |stated: &Value| {
        let key = DecodingKey::from_jwk(&decode::<Jwk>(stated).ok()?).ok()?;
        let text = |field: &str| stated[field].as_str().map(String::from);
        (key.family() != AlgorithmFamily::Hmac && stated["use"] != "enc").then(|| Key {
            id: text("kid"),
            algorithm: text("alg"),
            key,
        })
    };
    items(&set["keys"]).iter().filter_map(key).collect()
}

/// The error quotes nothing that the server said.
async fn fetch(client: &web::Client, url: &str) -> Result<Vec<Key>, String> {
    let body = client
        .get(url)
        .await
        .and_then(web::Answer::success)
        .map_err(|failure| failure.to_string())?;
    let keys = usable(&serde_json::from_slice(&body).unwrap_or_default());
    if keys.is_empty() {
        Err("its answer holds no public key".into())
    } else {
        Ok(keys)
    }
}

impl KeySet {
    /// `changed` is told of each attempt.
    pub fn follow(url: String, changed: Arc<Notify>) -> Self {
        let (sender, fetched) = watch::channel(None::<Fetched>);
        let wanted = Arc::<Notify>::default();
        let asked = wanted.clone();
        let task = async move {
            let mut backoff = Backoff::up_to(Duration::from_secs(30));
            let mut last = Fetched::default();
            let client = web::Client::new(TIMEOUT).following_redirects();
            loop {
                let wait = match fetch(&client, &url).await {
                    Ok(keys) => {
                        last = Fetched {
                            keys: Arc::new(keys),
                            failure: None,
                        };
                        backoff.reset();
                        REFRESH
                    }
                    Err(cause) => {
                        last.failure = Some(cause);
                        backoff.fail()
                    }
                };
                sender.send_replace(Some(last.clone()));
                changed.notify_one();
                tokio::time::sleep(PAUSE).await;
                let _ = tokio::time::timeout(wait, asked.notified()).await;
            }
        };
        Self {
            fetched,
            wanted,
            _task: AbortOnDropHandle::new(tokio::spawn(task)),
        }
    }

    /// `None` until the first attempt has ended.
    pub fn latest(&self) -> Option<Fetched> {
        self.fetched.borrow().clone()
    }

    /// If none has this id, the issuer may have a new key, so the next attempt is waited for.
    pub async fn including(&self, id: Option<&str>) -> Arc<Vec<Key>> {
        let mut fetched = self.fetched.clone();
        let is_settled = |found: &Fetched| {
            found.failure.is_some()
                || id.is_none_or(|id| found.keys.iter().any(|key| key.id.as_deref() == Some(id)))
        };
        if !fetched.borrow_and_update().as_ref().is_some_and(is_settled) {
            self.wanted.notify_one();
            let _ = fetched.changed().await;
        }
        self.latest().unwrap_or_default().keys
    }
}

/// The claims of a token that one of these keys signed, that is in its time, and that is for one of any `audiences`.
pub fn verify(
    keys: &[Key],
    token: &str,
    issuer: Option<&str>,
    audiences: &[String],
) -> Option<Value> {
    let header = jsonwebtoken::decode_header(token).ok()?;
    let mut validation = Validation::new(header.alg);
    let mut required = Vec::new();
    if let Some(issuer) = issuer {
        validation.set_issuer(&[issuer]);
        required.push("iss");
    }
    validation.validate_aud = !audiences.is_empty();
    if validation.validate_aud {
        validation.set_audience(audiences);
        required.push("aud");
    }
    validation.set_required_spec_claims(&required);
    validation.validate_nbf = true;
    validation.leeway = LEEWAY;
    let is_meant = |key: &&Key| {
        (header.kid.is_none() || header.kid == key.id)
            && key
                .algorithm
                .as_ref()
                .is_none_or(|own| json!(header.alg) == *own)
    };
    let decoded = keys
        .iter()
        .filter(is_meant)
        .find_map(|key| jsonwebtoken::decode(token, &key.key, &validation).ok());
    Some(decoded?.claims)
}

//! Orders a certificate from an ACME server.

use std::{pin::Pin, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use axum::{
    body::Bytes,
    http::{HeaderMap, Request, Response, header::RETRY_AFTER},
};
use http_body_util::{BodyExt, Full};
use instant_acme::{
    Account, AuthorizationStatus, BodyWrapper, BytesResponse, ChallengeType, Error, HttpClient,
    Identifier, Key, NewOrder, Order, OrderStatus, RetryPolicy,
};
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Api, Client};
use parking_lot::Mutex;
use rustls::pki_types::PrivatePkcs8KeyDer;
use service_runtime::web;

use crate::{
    certificate::{Certificate, Pair},
    challenges::Challenges,
};

/// The Secret with the account's key, and that key's name in it.
const ACCOUNT: &str = "acme-account";
const KEY: &str = "key.der";
const POLLING: RetryPolicy = RetryPolicy::new()
    .backoff(1.5)
    .timeout(Duration::from_secs(90));

/// Our HTTP client. It notes a refusal's `Retry-After`, which `instant-acme` drops.
#[derive(Clone)]
struct Transport {
    web: web::Client,
    not_before: Arc<Mutex<Option<Timestamp>>>,
}

fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Timestamp> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match value.parse() {
        Ok(seconds) => now.checked_add(Duration::from_secs(seconds)).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.try_into().ok(),
    }
}

impl HttpClient for Transport {
    fn request(
        &self,
        request: Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, Error>> + Send>> {
        let Self { web, not_before } = self.clone();
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = body
                .collect()
                .await
                .map_err(|error| Error::Other(error.into()))?
                .to_bytes();
            let answer = web
                .send(head.method, &head.uri.to_string(), |request| {
                    request.headers(head.headers).body(body)
                })
                .await
                .map_err(|failure| Error::Other(failure.into()))?;
            if !answer.status.is_success() {
                *not_before.lock() = retry_after(&answer.headers, Timestamp::now());
            }
            let mut response = Response::new(Full::new(Bytes::from(answer.body)));
            *response.status_mut() = answer.status;
            *response.headers_mut() = answer.headers;
            Ok(response.into())
        })
    }
}

/// The ACME server, and the way to answer it.
pub struct Authority {
    secrets: Api<Secret>,
    directory: String,
    transport: Transport,
    challenges: Challenges,
}

impl Authority {
    /// It is not asked anything yet.
    pub fn new(client: &Client, directory: &str, challenges: Challenges) -> Self {
        let transport = Transport {
            web: web::Client::new(Duration::from_secs(30)),
            not_before: Arc::default(),
        };
        Self {
            secrets: Api::default_namespaced(client.clone()),
            directory: directory.into(),
            transport,
            challenges,
        }
    }

    /// Gets a certificate with a new key.
    pub async fn order(&self, certificate: &Certificate) -> Result<Pair> {
        *self.transport.not_before.lock() = None;
        let outcome = self.try_order(certificate).await;
        self.challenges.close().await;
        outcome
    }

    /// After a failure: the time before which the authority wants no further request.
    pub fn not_before(&self) -> Option<Timestamp> {
        *self.transport.not_before.lock()
    }

    /// The server finds the account of a key that it knows, so only the key is kept.
    async fn account(&self) -> Result<Account> {
        let secret = match self.secrets.get_opt(ACCOUNT).await? {
            Some(stored) => stored,
            None => {
                let (_, key) = Key::generate_pkcs8()?;
                let mut secret = Secret::default();
                secret.metadata.name = Some(ACCOUNT.into());
                secret.data =
                    Some([(KEY.into(), ByteString(key.secret_pkcs8_der().into()))].into());
                self.secrets.create(&Default::default(), &secret).await?
            }
        };
        let stored = secret.data.and_then(|mut data| data.remove(KEY));
        let der = PrivatePkcs8KeyDer::from(
            stored
                .with_context(|| format!("the Secret {ACCOUNT} lacks {KEY}"))?
                .0,
        );
        let key = (Key::from_pkcs8_der(der.clone_key())?, der.into());
        let builder = Account::builder_with_http(Box::new(self.transport.clone()));
        Ok(builder
            .create_from_key(key, self.directory.clone())
            .await?
            .0)
    }

    async fn try_order(&self, certificate: &Certificate) -> Result<Pair> {
        let host = &certificate.spec.host;
        let account = self
            .account()
            .await
            .context("no account at the authority")?;
        let mut order = account
            .new_order(&NewOrder::new(&[Identifier::Dns(host.clone())]))
            .await?;
        self.prove(&mut order, certificate).await?;
        if !matches!(order.poll_ready(&POLLING).await, Ok(OrderStatus::Ready)) {
            bail!(refusal(&mut order).await?);
        }
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let mut wanted = rcgen::CertificateParams::new([host.clone()])?;
        wanted.distinguished_name = rcgen::DistinguishedName::new();
        order
            .finalize_csr(wanted.serialize_request(&key)?.der())
            .await?;
        Ok(Pair {
            chain: order.poll_certificate(&POLLING).await?,
            key: key.serialize_pem(),
        })
    }

    async fn prove(&self, order: &mut Order, certificate: &Certificate) -> Result<()> {
        let mut authorizations = order.authorizations();
        let mut authorization = authorizations
            .next()
            .await
            .context("the order has no authorization")??;
        if authorization.status == AuthorizationStatus::Pending {
            let mut challenge = authorization
                .challenge(ChallengeType::Http01)
                .context("the authority does not offer HTTP-01")?;
            self.challenges
                .open(
                    certificate,
                    &challenge.token,
                    challenge.key_authorization().as_str(),
                )
                .await?;
            challenge.set_ready().await?;
        }
        Ok(())
    }
}

/// The authority's words on why an order is not ready.
async fn refusal(order: &mut Order) -> Result<String> {
    let of_order = order.state().error.clone();
    let mut authorizations = order.authorizations();
    let mut authorization = authorizations
        .next()
        .await
        .context("the order has no authorization")??;
    let challenges = &authorization.refresh().await?.challenges;
    let problem = challenges
        .iter()
        .find_map(|challenge| challenge.error.clone())
        .or(of_order);
    Ok(match problem.and_then(|problem| problem.detail) {
        Some(detail) => format!("the authority says: {detail}"),
        None => "the authority did not check the challenge in time".into(),
    })
}

#[cfg(test)]
mod tests {
    use axum::{Router, http::StatusCode};

    use super::*;

    #[tokio::test]
    async fn the_time_that_a_refusal_names_is_kept() {
        let refuse = async || {
            (
                StatusCode::TOO_MANY_REQUESTS,
                [(RETRY_AFTER, "Wed, 21 Oct 2099 07:28:00 GMT")],
            )
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/new-order", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(refuse)).into_future());
        let transport = Transport {
            web: web::Client::new(Duration::from_secs(60)),
            not_before: Arc::default(),
        };
        let answer = transport
            .request(Request::post(url).body(Vec::new().into()).unwrap())
            .await;
        assert_eq!(answer.unwrap().parts.status, 429);
        assert_eq!(
            *transport.not_before.lock(),
            "2099-10-21T07:28:00Z".parse().ok()
        );

        let seconds = HeaderMap::from_iter([(RETRY_AFTER, 120.into())]);
        assert_eq!(
            retry_after(&seconds, Timestamp::UNIX_EPOCH)
                .unwrap()
                .as_second(),
            120
        );
    }
}

//! The agent's certificate, which its replicas share through a Secret.
//!
//! A new one is stored before the relay hears of it, so that a crash at any point leaves one that works.

use anyhow::{Context, Result};
use api_types::names::digest;
use broker_proto::tunnel::EnrolRequest;
use k8s_openapi::{ByteString, api::core::v1::Secret, jiff::Timestamp};
use kube::Api;
use kube_cache::Writer;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::{Deserialize, Serialize};

use crate::{Agent, NAME};

const KEY: &str = "identity";

/// A certificate and its key, in PEM.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    certificate: String,
    key: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    /// The digest of the token that it descends from. Another token starts anew.
    token: String,
    current: Option<Pair>,
    renew_at: i64,
    /// One that the relay may or may not have taken.
    next: Option<Pair>,
}

impl Pair {
    fn generate() -> Result<Self> {
        let made = rcgen::generate_simple_self_signed([NAME.into()])?;
        Ok(Self {
            certificate: made.cert.pem(),
            key: made.signing_key.serialize_pem(),
        })
    }

    /// The certificate and its key, for a TLS client.
    pub fn as_identity(&self) -> tonic::transport::Identity {
        tonic::transport::Identity::from_pem(&self.certificate, &self.key)
    }
}

pub struct Identity {
    pub pair: Pair,
    /// In seconds since 1970.
    pub renew_at: i64,
}

impl Stored {
    /// What the Secret holds for this token. It is empty if that holds another token's, or nothing that can be read.
    fn read(secret: &Secret, token: &str) -> Self {
        let token = digest(token, 64);
        let bytes = secret.data.as_ref().and_then(|data| data.get(KEY));
        match bytes.map(|bytes| serde_json::from_slice::<Self>(&bytes.0)) {
            Some(Ok(stored)) if stored.token == token => stored,
            _ => Self {
                token,
                ..Default::default()
            },
        }
    }

    /// The current certificate, unless a renewal is due at `now`, or was begun and has not ended.
    fn usable_at(&self, now: i64) -> Option<Identity> {
        if now >= self.renew_at || self.next.is_some() {
            return None;
        }
        Some(Identity {
            pair: self.current.clone()?,
            renew_at: self.renew_at,
        })
    }
}

impl Agent {
    /// Joins, or renews the certificate, if that is due.
    pub(crate) async fn identity(&self) -> Result<Identity> {
        let mut secret = Writer::call(
            "read its Secret",
            self.secrets().get_opt(&self.options.secret),
        )
        .await?
        .unwrap_or_default();
        let mut stored = Stored::read(&secret, &self.token);
        if let Some(identity) = stored.usable_at(Timestamp::now().as_second()) {
            return Ok(identity);
        }
        let pair = stored.next.clone().map_or_else(Pair::generate, Ok)?;
        if stored.next.replace(pair.clone()).is_none() {
            self.store(&mut secret, &stored).await?;
        }
        let certificate = CertificateDer::from_pem_slice(pair.certificate.as_bytes())?.to_vec();
        let request = EnrolRequest {
            plane: self.plane.clone(),
            token: self.token.clone(),
            certificate,
        };
        let enrolled = async {
            self.dial(stored.current.as_ref())
                .await?
                .enrol(request)
                .await
        };
        let enrolled = enrolled
            .await
            .map_err(|status| anyhow::anyhow!(status.message().to_owned()));
        let renew_at = enrolled
            .context("can't enrol with the relay")?
            .into_inner()
            .renew_at;
        stored.current = Some(pair.clone());
        stored.next = None;
        stored.renew_at = renew_at;
        self.store(&mut secret, &stored).await?;
        tracing::info!("enrolled a certificate");
        Ok(Identity { pair, renew_at })
    }

    fn secrets(&self) -> Api<Secret> {
        Api::default_namespaced(self.client.clone())
    }

    /// Fails if another replica has written since `secret` was read.
    async fn store(&self, secret: &mut Secret, stored: &Stored) -> Result<()> {
        let name = &self.options.secret;
        secret.metadata.name = Some(name.clone());
        secret.data = Some([(KEY.into(), ByteString(serde_json::to_vec(stored)?))].into());
        let what = "write its Secret";
        *secret = match secret.metadata.resource_version {
            Some(_) => {
                Writer::call(
                    what,
                    self.secrets().replace(name, &Default::default(), secret),
                )
                .await?
            }
            None => Writer::call(what, self.secrets().create(&Default::default(), secret)).await?,
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enrolled(next: Option<Pair>) -> Secret {
        let stored = Stored {
            token: digest("token", 64),
            current: Some(Pair::generate().unwrap()),
            renew_at: 100,
            next,
        };
        let data = [(KEY.into(), ByteString(serde_json::to_vec(&stored).unwrap()))];
        Secret {
            data: Some(data.into()),
            ..Default::default()
        }
    }

    #[test]
    fn a_certificate_is_used_until_its_renewal_is_due() {
        let stored = Stored::read(&enrolled(None), "token");
        assert_eq!(
            [99, 100].map(|now| stored.usable_at(now).is_some()),
            [true, false]
        );
    }

    #[test]
    fn a_renewal_that_a_crash_cut_short_goes_on_with_the_same_key() {
        let next = Pair::generate().unwrap();
        let stored = Stored::read(&enrolled(Some(next.clone())), "token");
        assert!(stored.usable_at(0).is_none());
        assert!(stored.next == Some(next) && stored.current.is_some());
    }

    #[test]
    fn another_token_or_a_damaged_secret_starts_anew() {
        let damaged = Secret {
            data: Some([(KEY.into(), ByteString(b"{".into()))].into()),
            ..Default::default()
        };
        for (secret, token) in [(enrolled(None), "other"), (damaged, "token")] {
            let stored = Stored::read(&secret, token);
            assert!(stored.current.is_none());
            assert_eq!(stored.token, digest(token, 64));
        }
    }
}

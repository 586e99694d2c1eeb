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

    pub fn as_identity(&self) -> tonic::transport::Identity {
        tonic::transport::Identity::from_pem(&self.certificate, &self.key)
    }
}

pub struct Identity {
    pub pair: Pair,
    /// In seconds since 1970.
    pub renew_at: i64,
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
        let token = digest(&self.token, 64);
        let stored = secret
            .data
            .as_ref()
            .and_then(|data| serde_json::from_slice::<Stored>(&data.get(KEY)?.0).ok());
        let mut stored = stored
            .filter(|stored| stored.token == token)
            .unwrap_or(Stored {
                token,
                ..Default::default()
            });
        if let Some(pair) = stored.current.clone()
            && Timestamp::now().as_second() < stored.renew_at
            && stored.next.is_none()
        {
            return Ok(Identity {
                pair,
                renew_at: stored.renew_at,
            });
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
        self.store(
            &mut secret,
            &Stored {
                current: Some(pair.clone()),
                next: None,
                renew_at,
                ..stored
            },
        )
        .await?;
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

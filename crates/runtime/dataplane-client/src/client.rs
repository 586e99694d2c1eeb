//! A Kubernetes client from a grant.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use broker_proto::Grant;
use http::{HeaderValue, Request, Response, StatusCode, header::AUTHORIZATION};
use kube::{
    Client, Config,
    client::{Body, ClientBuilder},
};
use parking_lot::RwLock;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::sync::Notify;
use tower::util::{MapRequestLayer, MapResponseLayer};

/// The settings that reach a grant's server, always verified. The error never quotes the credential.
pub fn config_of(grant: &Grant) -> Result<Config, String> {
    let url = grant
        .server
        .parse::<http::Uri>()
        .ok()
        .filter(|url| url.scheme_str() == Some("https"));
    let mut config = Config::new(url.ok_or("server: it must be an https URL")?);
    let authorities: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(grant.ca.as_bytes()).collect();
    let authorities = authorities
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or("tls.ca: it holds no PEM certificate")?;
    config.root_cert = Some(
        authorities
            .iter()
            .map(|authority| authority.to_vec())
            .collect(),
    );
    if !grant.proxy.is_empty() {
        config.proxy_url = Some(
            grant
                .proxy
                .parse()
                .map_err(|_| "agent: the relay's --proxy-address is no address")?,
        );
        config.tls_server_name = Some(grant.tls_server_name.clone());
    }
    if !grant.client_key.is_empty() {
        config.auth_info.client_certificate_data =
            Some(BASE64_STANDARD.encode(&grant.client_certificate));
        config.auth_info.client_key_data = Some(BASE64_STANDARD.encode(&grant.client_key).into());
    }
    if !grant.token.is_empty() {
        bearer(&grant.token).ok_or("auth.bearerToken: it holds characters that no token has")?;
        config.auth_info.token = Some(grant.token.clone().into());
    }
    Ok(config)
}

fn bearer(token: &str) -> Option<HeaderValue> {
    if token.is_empty() {
        return None;
    }
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// A client whose token can be replaced under it, so that a renewal breaks no watch.
#[derive(Clone)]
pub(crate) struct Link {
    pub client: Arc<Client>,
    token: Arc<RwLock<Option<HeaderValue>>>,
    /// The grant, less its token.
    pub grant: Grant,
}

impl Link {
    /// A client whose token is never renewed.
    pub fn fixed(client: Client) -> Self {
        Self {
            client: Arc::new(client),
            token: Arc::default(),
            grant: Grant::default(),
        }
    }

    /// Gives `old` the grant's token if nothing else changed, or makes a new link. `refused` hears of each 401.
    pub fn renew(
        old: Option<Link>,
        mut grant: Grant,
        refused: Arc<Notify>,
    ) -> Result<Self, String> {
        let header = bearer(&std::mem::take(&mut grant.token));
        if let Some(old) = old.filter(|old| {
            Grant {
                expires_at: grant.expires_at,
                ..old.grant.clone()
            } == grant
        }) {
            *old.token.write() = header;
            return Ok(Self { grant, ..old });
        }
        let token = Arc::new(RwLock::new(header));
        let current = token.clone();
        let authorize = MapRequestLayer::new(move |mut request: Request<Body>| {
            request
                .headers_mut()
                .extend(current.read().clone().map(|value| (AUTHORIZATION, value)));
            request
        });
        let notice = MapResponseLayer::new(move |response: Response<_>| {
            if response.status() == StatusCode::UNAUTHORIZED {
                refused.notify_waiters();
            }
            response
        });
        let builder = ClientBuilder::try_from(config_of(&grant)?)
            .map_err(|error| kube_cache::describe(&error))?;
        Ok(Self {
            client: Arc::new(builder.with_layer(&authorize).with_layer(&notice).build()),
            token,
            grant,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(server: &str, token: &str) -> Grant {
        static AUTHORITY: std::sync::LazyLock<String> =
            std::sync::LazyLock::new(|| rcgen::generate_simple_self_signed([]).unwrap().cert.pem());
        Grant {
            server: server.into(),
            ca: AUTHORITY.clone(),
            token: token.into(),
            ..Default::default()
        }
    }

    #[test]
    fn a_grant_that_can_not_be_verified_is_refused_without_quoting_it() {
        let error = |grant: Grant| config_of(&grant).err();
        assert_eq!(error(grant("https://plane.test", "t")), None);
        assert_eq!(
            error(grant("http://plane.test", "t")).unwrap(),
            "server: it must be an https URL"
        );
        let untrusted = Grant {
            ca: "hunter2".into(),
            ..grant("https://plane.test", "t")
        };
        assert_eq!(
            error(untrusted).unwrap(),
            "tls.ca: it holds no PEM certificate"
        );
        assert_eq!(
            error(grant("https://plane.test", "a\nb")).unwrap(),
            "auth.bearerToken: it holds characters that no token has"
        );
    }

    #[tokio::test]
    async fn a_new_token_keeps_the_client_and_a_new_address_does_not() {
        service_runtime::install_crypto();
        let renew =
            |old: Option<&Link>, grant| Link::renew(old.cloned(), grant, Arc::default()).unwrap();
        let first = renew(None, grant("https://plane.test", "first"));
        let renewed = renew(
            Some(&first),
            Grant {
                expires_at: 7,
                ..grant("https://plane.test", "second")
            },
        );
        assert!(Arc::ptr_eq(&first.client, &renewed.client));
        assert_eq!(first.token.read().as_ref().unwrap(), "Bearer second");
        assert_eq!(
            (renewed.grant.expires_at, renewed.grant.token.as_str()),
            (7, "")
        );
        assert!(!Arc::ptr_eq(
            &first.client,
            &renew(Some(&renewed), grant("https://other.test", "second")).client
        ));
    }
}

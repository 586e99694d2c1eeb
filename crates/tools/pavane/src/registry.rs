//! Deletes images from a registry, which `oci-client` can't.

use std::{fs::File, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use docker_credential::DockerCredential;
use http::{StatusCode, header};
use serde_json::Value;
use ureq::tls::{PemItem, RootCerts, TlsConfig};

/// The images of one name.
pub struct Repository {
    agent: ureq::Agent,
    manifests: String,
    /// The value of `Authorization` for a name and a password.
    basic: Option<String>,
}

impl Repository {
    /// `access` is a folder that may have Docker's `config.json`, and `ca.crt`.
    pub fn open(name: &str, access: &Path, is_plain: bool) -> Result<Self> {
        let (host, path) = name.split_once('/').context("the name has no host")?;
        let mut settings = sandbox::http::agent()
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(20)));
        if let Ok(pem) = std::fs::read(access.join("ca.crt")) {
            let authorities = ureq::tls::parse_pem(&pem).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            });
            settings = settings.tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::from(authorities))
                    .build(),
            );
        }
        let credential = File::open(access.join("config.json"))
            .ok()
            .and_then(|file| docker_credential::get_credential_from_reader(file, host).ok());
        let basic = match credential {
            Some(DockerCredential::UsernamePassword(user, password)) => Some(format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("{user}:{password}"))
            )),
            _ => None,
        };
        let scheme = if is_plain { "http" } else { "https" };
        Ok(Self {
            agent: settings.build().new_agent(),
            manifests: format!("{scheme}://{host}/v2/{path}/manifests"),
            basic,
        })
    }

    /// What answers a `WWW-Authenticate` header.
    fn authorization(&self, challenge: &str) -> Result<String> {
        let basic = self
            .basic
            .clone()
            .context("the registry asks for a credential")?;
        if !challenge.starts_with("Bearer") {
            return Ok(basic);
        }
        let pairs = regex::Regex::new(r#"(\w+)="([^"]*)""#)?;
        let mut fields = std::collections::BTreeMap::from_iter(
            pairs
                .captures_iter(challenge)
                .map(|pair| pair.extract().1.into()),
        );
        let realm: &str = fields
            .remove("realm")
            .context("the registry names no token service")?;
        let answer = self
            .agent
            .get(realm)
            .query_pairs::<_, &str, &str>(fields)
            .header(header::AUTHORIZATION, basic)
            .call()?;
        let answer: Value = serde_json::from_reader(answer.into_body().into_reader())?;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(format!(
            "Bearer {}",
            token.context("the token service refuses the credential")?
        ))
    }

    /// One that is gone already is no failure.
    pub fn delete(&self, digest: &str) -> Result<()> {
        let request = || self.agent.delete(format!("{}/{digest}", self.manifests));
        let mut answer = request().call()?;
        if let Some(challenge) = answer.headers().get(header::WWW_AUTHENTICATE) {
            answer = request()
                .header(
                    header::AUTHORIZATION,
                    self.authorization(challenge.to_str()?)?,
                )
                .call()?;
        }
        let status = answer.status();
        ensure!(
            status.is_success() || status == StatusCode::NOT_FOUND,
            "the registry answers {status}"
        );
        Ok(())
    }
}

//! A sandbox's certificates.

use std::path::Path;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::write_private;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    pub pem: String,
}

/// The key at `path`, made if there is none.
pub(crate) fn key(path: &Path) -> Result<KeyPair> {
    if let Ok(pem) = std::fs::read_to_string(path) {
        return Ok(KeyPair::from_pem(&pem)?);
    }
    let key = KeyPair::generate()?;
    write_private(path, key.serialize_pem())?;
    Ok(key)
}

impl Authority {
    /// The one in `folder`, as `ca.crt` and `ca.key`. It is made if there is none.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "pavane-sandbox");
        let issuer = CertifiedIssuer::self_signed(params, key(&folder.join("ca.key"))?)?;
        let pem = std::fs::read_to_string(folder.join("ca.crt")).unwrap_or_else(|_| issuer.pem());
        write_private(&folder.join("ca.crt"), &pem)?;
        Ok(Self { issuer, pem })
    }

    /// A certificate and its key, for a server on loopback and for a client of this name and group.
    pub fn issue(&self, name: &str, group: &str) -> Result<(String, String)> {
        let (mut params, key) =
            (CertificateParams::new(["localhost".into(), "127.0.0.1".into()])?, KeyPair::generate()?);
        params.distinguished_name.push(DnType::CommonName, name);
        params.distinguished_name.push(DnType::OrganizationName, group);
        Ok((params.signed_by(&key, &self.issuer)?.pem(), key.serialize_pem()))
    }

    /// Writes a server's `tls.crt` and `tls.key` into `folder`.
    pub fn issue_into(&self, folder: &Path) -> Result<()> {
        let (certificate, key) = self.issue("server", "servers")?;
        write_private(&folder.join("tls.crt"), certificate)?;
        write_private(&folder.join("tls.key"), key)
    }
}

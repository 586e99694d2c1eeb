//! A sandbox's certificates.

use std::path::Path;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};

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
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        params.distinguished_name.push(DnType::CommonName, "pavane-sandbox");
        let issuer = CertifiedIssuer::self_signed(params, key(&folder.join("ca.key"))?)?;
        let pem = std::fs::read_to_string(folder.join("ca.crt")).unwrap_or_else(|_| issuer.pem());
        write_private(&folder.join("ca.crt"), &pem)?;
        Ok(Self { issuer, pem })
    }

    /// A certificate and its key, for a server on loopback and for a client of this name and group.
    pub fn issue(&self, name: &str, group: &str) -> Result<(String, String)> {
        self.issue_for(name, group, &[])
    }

    /// The same, for a server that also has these names or addresses.
    pub fn issue_for(&self, name: &str, group: &str, hosts: &[&str]) -> Result<(String, String)> {
        let hosts: Vec<String> = ["localhost", "127.0.0.1"].iter().chain(hosts).map(|host| host.to_string()).collect();
        let mut params = CertificateParams::new(hosts)?;
        let key = KeyPair::generate()?;
        params.use_authority_key_identifier_extension = true;
        params.distinguished_name.push(DnType::CommonName, name);
        params.distinguished_name.push(DnType::OrganizationName, group);
        Ok((params.signed_by(&key, &self.issuer)?.pem(), key.serialize_pem()))
    }

    /// Writes a server's `tls.crt` and `tls.key` into `folder`.
    pub fn issue_into(&self, folder: &Path) -> Result<()> {
        self.issue_for_into(&[], folder)
    }

    pub(crate) fn issue_for_into(&self, hosts: &[&str], folder: &Path) -> Result<()> {
        let (certificate, key) = self.issue_for("server", "servers", hosts)?;
        write_private(&folder.join("tls.crt"), certificate)?;
        write_private(&folder.join("tls.key"), key)
    }
}

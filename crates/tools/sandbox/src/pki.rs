//! A sandbox's certificates.

use std::path::Path;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
};

use crate::write_private;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    pub pem: String,
}

/// An API server checks a client's certificate at each request, which takes many times as long with the default, P-384.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

/// The key at `path`, made if there is none.
pub(crate) fn key(path: &Path) -> Result<KeyPair> {
    if let Ok(pem) = std::fs::read_to_string(path) {
        return Ok(KeyPair::from_pem(&pem)?);
    }
    let key = new_key()?;
    write_private(path, key.serialize_pem())?;
    Ok(key)
}

impl Authority {
    /// The one in `folder`, as `ca.crt` and `ca.key`. It is made if there is none.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![
            KeyUsagePurpose::KeyCertSign,
            KeyUsagePurpose::DigitalSignature,
        ];
        params
            .distinguished_name
            .push(DnType::CommonName, "pavane-sandbox");
        let issuer = CertifiedIssuer::self_signed(params, key(&folder.join("ca.key"))?)?;
        let pem = std::fs::read_to_string(folder.join("ca.crt")).unwrap_or_else(|_| issuer.pem());
        write_private(&folder.join("ca.crt"), &pem)?;
        Ok(Self { issuer, pem })
    }

    /// A certificate and its key, for a server on loopback and for a client of this name and group.
    pub fn issue(&self, name: &str, group: &str) -> Result<(String, String)> {
        self.issue_for(name, group, &[])
    }

    /// Issues a certificate and its key, for a server with these further names or addresses.
    pub fn issue_for(&self, name: &str, group: &str, hosts: &[&str]) -> Result<(String, String)> {
        let hosts: Vec<String> = ["localhost", "127.0.0.1"]
            .iter()
            .chain(hosts)
            .map(|host| host.to_string())
            .collect();
        let mut params = CertificateParams::new(hosts)?;
        let key = new_key()?;
        params.use_authority_key_identifier_extension = true;
        params.distinguished_name.push(DnType::CommonName, name);
        params
            .distinguished_name
            .push(DnType::OrganizationName, group);
        Ok((
            params.signed_by(&key, &self.issuer)?.pem(),
            key.serialize_pem(),
        ))
    }

    /// Writes a server's `tls.crt` and `tls.key` into `folder`.
    pub fn issue_for_into(&self, hosts: &[&str], folder: &Path) -> Result<()> {
        let (certificate, key) = self.issue_for("server", "servers", hosts)?;
        write_private(&folder.join("tls.crt"), certificate)?;
        write_private(&folder.join("tls.key"), key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_authority_has_the_quick_curve_and_a_stored_one_keeps_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let curve = |name: &str| {
            let authority = Authority::open(&folder.path().join(name)).unwrap();
            authority.issue("admin", "staff").unwrap();
            authority.issuer.key().algorithm()
        };
        let stored = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap();
        write_private(&folder.path().join("stored/ca.key"), stored.serialize_pem()).unwrap();
        assert_eq!(
            [curve("new"), curve("stored")],
            [&rcgen::PKCS_ECDSA_P256_SHA256, stored.algorithm()]
        );
    }
}

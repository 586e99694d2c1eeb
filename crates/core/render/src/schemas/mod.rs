//! The parts of other projects' CRDs that Pavane writes. Each project's own reference explains the fields.

/// Declares structs that are written in camelCase. [`crate::encode`] drops a field that is `None`.
macro_rules! schema {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

pub mod envoy;
pub mod gateway_api;
pub mod traefik;

schema! {
    /// A reference to another object. Only the name is always there.
    pub struct Reference {
        pub group: Option<&'static str>,
        pub kind: Option<String>,
        pub namespace: Option<String>,
        pub name: String,
        pub section_name: Option<&'static str>,
    }

    /// The spec of cert-manager's Certificate.
    pub struct CertificateSpec {
        pub secret_name: String,
        pub dns_names: Vec<String>,
        pub issuer_ref: Reference,
    }

    /// The spec of the Secrets Store CSI driver's SecretProviderClass, for Vault.
    pub struct SecretProviderSpec {
        pub provider: &'static str,
        pub parameters: VaultParameters,
        pub secret_objects: Option<Vec<SyncedSecret>>,
    }

    pub struct VaultParameters {
        pub vault_address: String,
        pub role_name: String,
        /// A list of [`VaultObject`]s, as text.
        pub objects: String,
    }

    pub struct VaultObject {
        pub object_name: String,
        pub secret_key: String,
        pub secret_path: String,
    }

    pub struct SyncedSecret {
        pub secret_name: String,
        pub r#type: &'static str,
        pub data: Vec<SyncedKey>,
    }

    pub struct SyncedKey {
        pub object_name: String,
        pub key: String,
    }
}

impl Reference {
    /// A reference whose kind follows from the field that holds it.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// A reference that states its kind.
    pub fn to(group: &'static str, kind: &str, name: &str) -> Self {
        Self {
            group: Some(group),
            kind: Some(kind.into()),
            ..Self::named(name)
        }
    }
}

//! A host whose certificate `gateway-certificates` gets by ACME.

use api_types::{FoundGateway, OWN_API_VERSION};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Labels, domain, manifest::with_spec, schemas::gateway_api::API_VERSION};

/// The kind that asks for a certificate. That goes into the Secret of the same name.
pub const KIND: &str = "AcmeCertificate";

/// Its spec.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Spec {
    pub host: String,
    /// The Gateway in the same namespace whose listener `http` gets the challenge.
    pub gateway: String,
}

/// The name of a Gateway's AcmeCertificate, which is not that of a Secret that cert-manager made for it.
pub(crate) fn name_for(gateway: &str) -> String {
    format!("{gateway}-acme")
}

/// The AcmeCertificate for the host of this Gateway.
pub fn certificate(gateway: &str, host: &str, labels: &Labels) -> Value {
    let spec = Spec {
        host: host.into(),
        gateway: gateway.into(),
    };
    with_spec(OWN_API_VERSION, KIND, &name_for(gateway), labels, spec)
}

/// A Gateway like the public one, that holds a generated host's certificate.
pub fn gateway(name: &str, host: &str, labels: &Labels, public: &FoundGateway) -> Value {
    let spec = domain::gateway_spec(host, &name_for(name), public, None);
    with_spec(API_VERSION, "Gateway", name, labels, spec)
}

//! A plane's stored credential, from the object itself or from its Secrets.

use std::collections::BTreeMap;

use api_types::{Credential, KubernetesCluster, Problem, Reason, given};
use base64::{Engine, prelude::BASE64_STANDARD};
use broker_proto::Grant;

/// Each Secret's data, by the Secret's name.
pub type SecretData = BTreeMap<String, BTreeMap<String, Vec<u8>>>;

/// A fault in the plane's `spec.kubernetesCluster`.
pub fn invalid(cause: impl std::fmt::Display) -> Problem {
    Problem::waiting(
        Reason::InvalidCredential,
        format!("spec.kubernetesCluster.{cause}"),
    )
}

/// The credential as a grant that never expires. No error quotes a value.
pub fn read(cluster: &KubernetesCluster, secrets: &SecretData) -> Result<Grant, Problem> {
    let text = |field: &str, credential: &Credential, key: &str| match (
        given(&credential.value),
        given(&credential.secret_ref),
    ) {
        (_, Some(name)) => {
            let missing = || {
                Problem::waiting(
                    Reason::SecretNotFound,
                    format!("spec.kubernetesCluster.{field}: Secret {name:?} does not exist"),
                )
            };
            let data = secrets.get(name).ok_or_else(missing)?;
            let bytes = data
                .get(key)
                .ok_or_else(|| invalid(format!("{field}: Secret {name:?} has no key {key}")))?;
            Ok(String::from_utf8_lossy(bytes).trim().to_owned())
        }
        (Some(value), None) => Ok(value.trim().to_owned()),
        (None, None) => Err(invalid(format!("{field}: set value or secretRef"))),
    };
    let pem = |field: &str, credential: &Credential, key: &str| {
        let text = text(field, credential, key)?;
        let decoded = BASE64_STANDARD
            .decode(text.split_whitespace().collect::<String>())
            .ok();
        let pem = decoded
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .unwrap_or(text);
        if pem.contains("-----BEGIN ") {
            Ok(pem)
        } else {
            Err(invalid(format!(
                "{field}: it is neither PEM nor PEM in base64"
            )))
        }
    };
    let mut grant = Grant {
        server: cluster.server.trim().into(),
        ca: pem("tls.ca", &cluster.tls.ca, "ca.crt")?,
        ..Default::default()
    };
    match (&cluster.auth.mtls, &cluster.auth.bearer_token) {
        (Some(mtls), _) => {
            grant.client_certificate = pem("auth.mtls.clientCert", &mtls.client_cert, "tls.crt")?;
            grant.client_key = pem("auth.mtls.clientKey", &mtls.client_key, "tls.key")?;
        }
        (None, Some(token)) => grant.token = text("auth.bearerToken", token, "token")?,
        (None, None) => return Err(invalid("auth: set mtls or bearerToken")),
    }
    Ok(grant)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PEM: &str = "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----";

    fn cluster(ca: &str, token: serde_json::Value) -> KubernetesCluster {
        api_types::decode(
            &json!({ "server": "https://p", "tls": { "ca": { "value": ca } }, "auth": { "bearerToken": token } }),
        )
        .unwrap()
    }

    #[test]
    fn pem_is_taken_plain_or_in_base64_and_a_token_without_its_newline() {
        let secrets = SecretData::from([("s".into(), [("token".into(), b"t\n".to_vec())].into())]);
        for ca in [PEM.to_owned(), BASE64_STANDARD.encode(PEM)] {
            let grant = read(&cluster(&ca, json!({ "secretRef": "s" })), &secrets).unwrap();
            assert_eq!((grant.ca.as_str(), grant.token.as_str()), (PEM, "t"));
        }
    }

    #[test]
    fn an_error_names_the_field_and_not_the_value() {
        let error = |cluster| read(&cluster, &SecretData::new()).unwrap_err().message;
        assert_eq!(
            error(cluster("hunter2", json!({}))),
            "spec.kubernetesCluster.tls.ca: it is neither PEM nor PEM in base64"
        );
        assert_eq!(
            error(cluster(PEM, json!({ "secretRef": "s" }))),
            "spec.kubernetesCluster.auth.bearerToken: Secret \"s\" does not exist"
        );
    }
}

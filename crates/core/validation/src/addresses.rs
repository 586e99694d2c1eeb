//! Addresses in specs. Every viewer reads those, so they may hold no credential, and no refusal quotes one.

use api_types::Problem;
use render::check::require;
use serde_json::Value;

use crate::references::walk;

/// The fields that hold an address which Pavane or a gateway calls.
const FIELDS: [&str; 9] = [
    ".repository.url",
    "spec.repoURL",
    ".kubernetesCluster.server",
    ".observer.url",
    ".prometheus.url",
    ".opensearch.url",
    ".remoteJwks.uri",
    ".jwt.jwks",
    ".oauth2.tokenUrl",
];

/// Whether a password stands before the host, or a user, which over HTTP is how a token is given.
fn has_credential(address: &str) -> bool {
    let (scheme, rest) = address.trim().split_once("://").unwrap_or(("ssh", address));
    let Some((user, _)) = rest.split_once('@') else {
        return false;
    };
    // A password with a `/` in it is no part of a valid URL, but is a password all the same.
    let is_in_the_path = user.split_once('/').is_some_and(|(host, _)| {
        host.rsplit_once(':')
            .is_none_or(|(_, port)| port.parse::<u16>().is_ok())
    });
    !is_in_the_path && (user.contains(':') || !scheme.eq_ignore_ascii_case("ssh"))
}

/// Refuses each address in a spec that holds a credential.
pub(crate) fn credentials(spec: &Value) -> Vec<Result<(), Problem>> {
    let mut findings = Vec::new();
    walk(&mut "spec".into(), spec, &mut |path, value| {
        if FIELDS.iter().any(|field| path.ends_with(field)) {
            findings.push(check_no_credential(path, api_types::text(value)));
        }
    });
    findings
}

/// Refuses an address that holds a credential.
pub fn check_no_credential(field: &str, address: &str) -> Result<(), Problem> {
    require(
        !has_credential(address),
        field,
        "it holds a credential, which every viewer could read; put that into a Secret",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_or_a_token_before_the_host_is_a_credential() {
        for address in [
            "https://u:pw@host/r",
            "https://token@host/r",
            "https://u:p/w@host/r",
            "ssh://git:pw@host/r",
            "git:pw@host:r",
        ] {
            assert!(has_credential(address), "{address}");
        }
        for address in [
            "https://host/r",
            "https://host:8443/@team/r",
            "ssh://git@host/r",
            "git@host:team/r.git",
        ] {
            assert!(!has_credential(address), "{address}");
        }
    }
}

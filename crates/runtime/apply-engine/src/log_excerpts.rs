//! What may go into a status of that which a pod has printed.

use std::collections::BTreeSet;

use api_types::{Problem, items, text};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use serde_json::Value;

use crate::Cluster;

const MASK: &str = "***";
/// A shorter value is no secret, and masking it would spoil the text.
const SHORTEST_SECRET: usize = 4;

impl Cluster {
    /// The end of what a pod has said, in at most `limit` bytes and without its secrets. `None` if those can't be known.
    pub async fn quotable(
        &self,
        pod: &Value,
        said: &str,
        limit: usize,
    ) -> Result<Option<String>, Problem> {
        let Some(names) = secrets_of(&pod["spec"]) else {
            return Ok(None);
        };
        let secrets =
            Api::<Secret>::namespaced(self.client().clone(), text(&pod["metadata"]["namespace"]));
        let mut values = Vec::new();
        for name in names {
            match self.ask("read a Secret", secrets.get_opt(name)).await? {
                Some(secret) => values.extend(
                    secret
                        .data
                        .iter()
                        .flatten()
                        .map(|(_, value)| String::from_utf8_lossy(&value.0).into()),
                ),
                None if is_optional_volume(&pod["spec"], name) => {}
                None => return Ok(None),
            }
        }
        Ok(Some(last_lines(&masked(said, &values), limit).into()))
    }
}

/// A build template names a Secret that does not exist where a Build needs no credential.
fn is_optional_volume(spec: &Value, secret: &str) -> bool {
    items(&spec["volumes"]).iter().any(|volume| {
        volume["secret"]["secretName"] == secret && volume["secret"]["optional"] == true
    })
}

/// The credentials in a value that is a Docker `config.json`.
fn registry_logins(value: &str) -> Vec<String> {
    let config: Value = serde_json::from_str(value).unwrap_or_default();
    let logins = config["auths"]
        .as_object()
        .into_iter()
        .flat_map(|by_registry| by_registry.values());
    logins
        .flat_map(|login| {
            ["password", "auth", "identitytoken"].map(|field| text(&login[field]).into())
        })
        .collect()
}

/// The Secrets that a pod reads. `None` if it may get secret values in a way that we can't see.
fn secrets_of(spec: &Value) -> Option<BTreeSet<&str>> {
    items(&spec["volumes"])
        .iter()
        .all(|volume| volume["csi"].is_null())
        .then(|| secrets_read_by(spec))
}

/// The Secrets that a pod's spec names.
pub fn secrets_read_by(spec: &Value) -> BTreeSet<&str> {
    let volumes = items(&spec["volumes"]);
    let containers = || {
        items(&spec["initContainers"])
            .iter()
            .chain(items(&spec["containers"]))
    };
    let names = containers()
        .flat_map(|container| items(&container["env"]))
        .map(|variable| &variable["valueFrom"]["secretKeyRef"]["name"])
        .chain(
            containers()
                .flat_map(|container| items(&container["envFrom"]))
                .map(|from| &from["secretRef"]["name"]),
        )
        .chain(volumes.iter().map(|volume| &volume["secret"]["secretName"]))
        .chain(
            volumes
                .iter()
                .flat_map(|volume| items(&volume["projected"]["sources"]))
                .map(|from| &from["secret"]["name"]),
        );
    names.filter_map(Value::as_str).collect()
}

/// Hides each line of each secret value, each registry's login in one, and whatever looks like a JSON Web Token.
pub fn masked(said: &str, values: &[String]) -> String {
    let words = said.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let tokens = words.filter(|word| word.starts_with("eyJ"));
    let logins = Vec::from_iter(values.iter().flat_map(|value| registry_logins(value)));
    let mut secrets: Vec<&str> = values
        .iter()
        .chain(&logins)
        .flat_map(|value| value.lines())
        .map(str::trim)
        .chain(tokens)
        .collect();
    secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
        .into_iter()
        .fold(said.into(), |said: String, secret| {
            said.replace(secret, MASK)
        })
}

/// The end of some output, in at most `limit` bytes, and in whole lines if one fits.
pub fn last_lines(output: &str, limit: usize) -> &str {
    let output = output.trim();
    let Some(excess) = output.len().checked_sub(limit).filter(|excess| *excess > 0) else {
        return output;
    };
    let end = &output[output.ceil_char_boundary(excess)..];
    end.split_once('\n').map_or(end, |(_, whole)| whole)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_registrys_password_is_masked_by_itself_and_its_host_is_not() {
        let config = json!({ "auths": { "registry.test": { "username": "team", "password": "hunter2", "auth": "dGVhbQ==" } } });
        assert_eq!(
            masked(
                "login registry.test -u team -p hunter2, Basic dGVhbQ==",
                &[config.to_string()]
            ),
            "login registry.test -u team -p ***, Basic ***"
        );
    }

    #[test]
    fn every_way_to_read_a_secret_is_seen_or_else_nothing_is_quoted() {
        let main = json!({ "env": [{ "valueFrom": { "secretKeyRef": { "name": "a" } } }], "envFrom": [{ "secretRef": { "name": "b" } }] });
        let volumes = json!([{ "secret": { "secretName": "c" } }, { "projected": { "sources": [{ "secret": { "name": "d" } }] } }]);
        assert_eq!(
            secrets_of(&json!({ "initContainers": [main], "volumes": volumes })),
            Some(["a", "b", "c", "d"].into())
        );
        assert_eq!(secrets_of(&json!({ "volumes": [{ "csi": {} }] })), None);
    }

    #[test]
    fn secrets_are_masked_line_by_line_and_the_longest_first() {
        let values = [
            "hunter2".into(),
            "hunter2-long\nsecond line\n".into(),
            "on".into(),
        ];
        assert_eq!(
            masked(
                "on db://u:hunter2-long@h, second line, t=eyJh.b-c.d;",
                &values
            ),
            "on db://u:***@h, ***, t=***;"
        );
    }

    #[test]
    fn output_is_cut_at_its_start() {
        assert_eq!(last_lines("one\ntwo\nthree\n", 11), "two\nthree");
        assert_eq!(last_lines("ééé", 3), "é");
        assert_eq!(last_lines(" short\n", 5), "short");
    }
}

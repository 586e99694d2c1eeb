//! The variable `configurations`, and its helpers.

use std::collections::BTreeMap;

use api_types::names::hashed;
use serde::Serialize;
use serde_json::{Value, json};
use templates::fnv;

/// Where a secret is in a store.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RemoteRef {
    pub key: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub property: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
}

/// A variable, or with a `mount_path` a file in that folder. With a `remote_ref` it is secret, and has no value here.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    pub name: String,
    pub value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mount_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_ref: Option<RemoteRef>,
}

/// The main container's variables and files, in order.
#[derive(Clone, Debug, Default)]
pub struct Configurations(pub Vec<Setting>);

fn hash(text: &str) -> String {
    format!("{:08x}", fnv(text))
}

impl RemoteRef {
    /// Reads `key#property#version`, of which the last two may be left out.
    pub fn parse(text: &str) -> Self {
        let mut parts = text.splitn(3, '#').map(String::from);
        let mut next = || parts.next().unwrap_or_default();
        Self {
            key: next(),
            property: next(),
            version: next(),
        }
    }
}

impl Setting {
    fn source(&self) -> Option<String> {
        let RemoteRef {
            key,
            property,
            version,
        } = self.remote_ref.as_ref()?;
        Some(format!("{key}\0{property}\0{version}"))
    }

    fn path(&self) -> String {
        format!(
            "{}/{}",
            self.mount_path.as_deref().unwrap_or_default(),
            self.name
        )
    }

    fn volume(&self) -> String {
        format!("file-mount-{}", hash(&self.path()))
    }

    /// The name of a file's ConfigMap or Secret.
    fn object(&self, prefix: &str) -> String {
        let sort = if self.remote_ref.is_some() {
            "secret"
        } else {
            "config"
        };
        hashed(
            253,
            &[prefix, sort, &self.name.replace('.', "-")],
            self.source().as_deref().map(hash).as_deref(),
        )
    }

    fn listed(&self, prefix: &str) -> Value {
        let mut listed = json!({ "name": self.name, "mountPath": self.mount_path, "resourceName": self.object(prefix) });
        match &self.remote_ref {
            Some(source) => listed["remoteRef"] = json!(source),
            None => listed["value"] = json!(self.value),
        }
        listed
    }
}

impl Configurations {
    fn some(&self, are_secret: bool, are_files: bool) -> Vec<&Setting> {
        self.0
            .iter()
            .filter(|one| {
                (one.remote_ref.is_some(), one.mount_path.is_some()) == (are_secret, are_files)
            })
            .collect()
    }

    pub(crate) fn variable(&self) -> Value {
        let side = |are_secret| json!({ "envs": self.some(are_secret, false), "files": self.some(are_secret, true) });
        json!({ "configs": side(false), "secrets": side(true) })
    }

    /// What each helper gives. `prefix` starts the objects' names.
    pub(crate) fn helpers(&self, prefix: &str) -> [(&'static str, Value); 7] {
        let (plain, secret) = (self.some(false, false), self.some(true, false));
        let sources = String::from_iter(
            secret
                .iter()
                .map(|one| format!("{}\0{}\0", one.name, one.source().unwrap_or_default())),
        );
        let config_map = (!plain.is_empty()).then(|| hashed(253, &[prefix, "env-configs"], None));
        let of_secrets = (!secret.is_empty())
            .then(|| hashed(253, &[prefix, "env-secrets"], Some(&hash(&sources))));
        let grouped = |name: &Option<String>, envs: &[&Setting]| {
            Value::from_iter(
                name.iter()
                    .map(|name| json!({ "resourceName": name, "envs": envs })),
            )
        };
        let env_from = [("configMapRef", &config_map), ("secretRef", &of_secrets)]
            .map(|(key, name)| Some(json!({ key: { "name": name.as_ref()? } })));

        let listed = |are_secret| {
            Value::from_iter(
                self.some(are_secret, true)
                    .iter()
                    .map(|file| file.listed(prefix)),
            )
        };
        let files = [self.some(false, true), self.some(true, true)].concat();
        let mounts = files.iter().map(
            |file| json!({ "name": file.volume(), "mountPath": file.path(), "subPath": file.name }),
        );
        let volume = |(name, file): (String, &&Setting)| match file.remote_ref {
            Some(_) => json!({ "name": name, "secret": { "secretName": file.object(prefix) } }),
            None => json!({ "name": name, "configMap": { "name": file.object(prefix) } }),
        };
        let volumes = BTreeMap::from_iter(files.iter().map(|file| (file.volume(), file)));
        [
            ("toConfigEnvsByContainer", grouped(&config_map, &plain)),
            ("toSecretEnvsByContainer", grouped(&of_secrets, &secret)),
            (
                "toContainerEnvFrom",
                env_from.into_iter().flatten().collect(),
            ),
            ("toConfigFileList", listed(false)),
            ("toSecretFileList", listed(true)),
            ("toContainerVolumeMounts", mounts.collect()),
            ("toVolumes", volumes.into_iter().map(volume).collect()),
        ]
    }
}

//! Works out each container's variables and files, and the values that must reach the plane for them.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{
    Application, ConfigurationGroupSpec, Container, KeyRef, Kind, Problem, Reason, ValueFrom,
    given, names,
};
use serde_json::{Value, json};

use crate::{App, Resource, merge::overlay};

/// Stands in for a group where files are given inline. No object can have this name.
const INLINE: &str = "_files";

/// Starts the name of a variable that holds a secret for others to take in, as `$(NAME)`.
pub const SECRET_PART: &str = "PAVANE_SECRET_";

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Its `metadata.name`.
    pub name: String,
    pub spec: ConfigurationGroupSpec,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(crate) enum Setting {
    Plain(String),
    Vault(String),
}

impl Group {
    pub fn of(group: &api_types::ConfigurationGroup) -> Self {
        Self {
            name: group.name().into(),
            spec: group.spec.clone(),
        }
    }

    /// A group, which may be gone, with these values in place of its own.
    pub fn in_use(
        name: &str,
        group: Option<&api_types::ConfigurationGroup>,
        values: &[api_types::ConfigurationKey],
    ) -> Self {
        let scope = group
            .map(|group| group.spec.scope.clone())
            .unwrap_or_default();
        Self {
            name: name.into(),
            spec: ConfigurationGroupSpec {
                configurations: values.into(),
                scope,
                ..Default::default()
            },
        }
    }

    fn setting(&self, key: &str, environment: &str) -> Option<Setting> {
        let value = self.spec.value(key, environment)?;
        Some(given(&value.vault_key).map_or_else(
            || Setting::Plain(value.value.clone().unwrap_or_default()),
            |path| Setting::Vault(path.into()),
        ))
    }
}

/// The names of the ConfigurationGroups that are referred to.
pub fn groups_used<'a>(
    containers: &'a BTreeMap<String, Container>,
    application: &'a Application,
) -> BTreeSet<&'a str> {
    let variables = containers
        .values()
        .flat_map(|container| &container.env)
        .chain(&application.env);
    let single = variables.map(|variable| &variable.value_from).chain(
        application
            .file_mounts
            .iter()
            .map(|mount| &mount.value_from),
    );
    let single = single
        .flatten()
        .filter_map(|from| Some(&from.configuration_group_ref.as_ref()?.name));
    let all_variables = application
        .env_from
        .iter()
        .filter_map(|from| Some(&from.configuration_group_ref.as_ref()?.name));
    let all_files = application
        .file_mounts_from
        .iter()
        .filter_map(|from| Some(&from.configuration_group_ref.as_ref()?.name));
    single
        .chain(all_variables)
        .chain(all_files)
        .map(String::as_str)
        .collect()
}

/// What a reference was meant to fill.
#[derive(Clone, Debug, PartialEq)]
enum Slot {
    Variable {
        container: String,
        name: String,
    },
    /// A file, or the files in a folder.
    Path(String),
    /// The variables of a whole group, whose name is lost with it.
    GroupVariables,
}

/// A reference that does not resolve, and was left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Missing {
    pub problem: Problem,
    slot: Slot,
}

impl Missing {
    /// Whether leaving it out, as `new` does, takes away a value that `old` gives.
    pub fn takes_away(&self, old: &[Resource], new: &[Resource]) -> bool {
        let new = self.filling(new);
        self.filling(old).iter().any(|entry| !new.contains(entry))
    }

    fn filling<'a>(&self, resources: &'a [Resource]) -> Vec<&'a Value> {
        let items = |list: &'a Value| list.as_array().into_iter().flatten();
        let pods = [
            "/spec/template/spec",
            "/spec/jobTemplate/spec/template/spec",
        ];
        let lasting = resources
            .iter()
            .filter(|(_, object)| object["kind"] != "Job");
        let pods = lasting
            .flat_map(|(_, object)| pods.map(|path| object.pointer(path)))
            .flatten();
        let in_container = |found: &'a Value| -> Vec<&'a Value> {
            match &self.slot {
                Slot::Variable { container, .. } if found["name"] != *container => Vec::new(),
                Slot::Variable { name, .. } => items(&found["env"])
                    .filter(|entry| entry["name"] == *name)
                    .collect(),
                Slot::GroupVariables => items(&found["env"])
                    .filter(|entry| entry["valueFrom"].is_object())
                    .collect(),
                Slot::Path(path) => {
                    let is_below = |at: &str| std::path::Path::new(at).starts_with(path);
                    items(&found["volumeMounts"])
                        .filter(|mount| mount["mountPath"].as_str().is_some_and(is_below))
                        .collect()
                }
            }
        };
        pods.flat_map(|pod| items(&pod["containers"]))
            .flat_map(in_container)
            .collect()
    }
}

/// The values of one group that are in use.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub(crate) struct Used {
    pub plain: BTreeMap<String, String>,
    /// Paths in Vault.
    pub vault: BTreeMap<String, String>,
    /// The Vault keys that variables read, which takes a synced Secret.
    pub synced: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct Configuration {
    /// By the name of the objects that hold them.
    pub used: BTreeMap<String, Used>,
    /// What each container gets: `env`, `envFrom` and `volumeMounts`.
    pub containers: BTreeMap<String, Value>,
    pub volumes: BTreeMap<String, Value>,
    pub missing: Vec<Missing>,
    /// Each value that was taken from a group, by the group and the key.
    pub taken: BTreeMap<String, BTreeMap<String, Setting>>,
}

/// A key as a ConfigMap takes it, which is also a safe name for a file.
fn data_key(key: &str) -> String {
    let valid = (1..=253).contains(&key.len())
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if valid && key != "." && !key.starts_with("..") {
        key.into()
    } else {
        names::dns_label(&[key])
    }
}

/// A key as a variable's name.
pub fn variable_name(key: &str) -> String {
    let name: String = key
        .chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() {
                c.to_ascii_uppercase()
            } else {
                '_'
            }
        })
        .collect();
    if name.starts_with(|c: char| !c.is_ascii_digit()) {
        name
    } else {
        format!("_{name}")
    }
}

struct Resolver<'a> {
    app: &'a App<'a>,
    container: String,
    out: &'a mut Configuration,
}

impl Configuration {
    pub fn of(app: &App) -> Self {
        let mut out = Self::default();
        let none = Application::default();
        for (name, container) in &app.containers {
            let application = if *name == app.main {
                &app.application
            } else {
                &none
            };
            Resolver {
                app,
                container: names::as_dns_label(name),
                out: &mut out,
            }
            .resolve(container, application);
        }
        out
    }
}

impl<'a> Resolver<'a> {
    fn resolve(&mut self, container: &Container, application: &Application) {
        // Later ones win, and only the winners' values are looked up.
        let mut variables: Vec<(String, Option<String>, Option<ValueFrom>)> = Vec::new();
        for from in &application.env_from {
            for name in from.configuration_group_ref.iter().map(|group| &group.name) {
                let keys = self.keys(name, Slot::GroupVariables);
                variables.extend(
                    keys.into_iter()
                        .map(|(key, from)| (variable_name(&key), None, from)),
                );
            }
            if let Some(secret) = &from.secret_ref {
                self.add("envFrom", json!({ "secretRef": { "name": secret.name } }));
            }
        }
        let stated = container.env.iter().chain(&application.env);
        variables.extend(stated.map(|variable| {
            (
                variable.key.clone(),
                variable.value.clone(),
                variable.value_from.clone(),
            )
        }));
        let winners: BTreeMap<&String, _> = variables
            .iter()
            .map(|(name, value, from)| (name, (value, from)))
            .collect();
        let mut seen = BTreeSet::new();
        let mut names = Vec::from_iter(
            variables
                .iter()
                .map(|(name, ..)| name)
                .filter(|name| seen.insert(*name)),
        );
        // Kubernetes expands only a variable that comes earlier.
        names.sort_by_key(|name| !name.starts_with(SECRET_PART));
        for name in names {
            self.variable(name, winners[name].0, winners[name].1);
        }

        let mut files = BTreeMap::new();
        for from in &application.file_mounts_from {
            if let Some(folder) = &from.configuration_group_ref {
                for (key, from) in self.keys(&folder.name, Slot::Path(folder.mount_path.clone())) {
                    files.insert(
                        format!(
                            "{}/{}",
                            folder.mount_path.trim_end_matches('/'),
                            data_key(&key)
                        ),
                        (None, from),
                    );
                }
            }
            if let Some(folder) = &from.secret_ref {
                self.mount_secret(&folder.name, &folder.mount_path, None);
            }
        }
        files.extend(application.file_mounts.iter().map(|file| {
            (
                file.mount_path.clone(),
                (file.value.clone(), file.value_from.clone()),
            )
        }));
        for (path, (value, from)) in &files {
            self.file(path, value, from);
        }
    }

    fn add(&mut self, list: &str, entry: Value) {
        overlay(
            self.out
                .containers
                .entry(self.container.clone())
                .or_default(),
            json!({ list: [entry] }),
        );
    }

    fn group(&mut self, name: &str, slot: &Slot) -> Option<&'a Group> {
        let group = self.app.groups.get(name);
        if group.is_none() {
            self.out.missing.push(Missing {
                problem: Problem::not_found(Kind::ConfigurationGroup, name),
                slot: slot.clone(),
            });
        }
        group
    }

    /// A reference to each key that has a value in this environment.
    fn keys(&mut self, name: &str, slot: Slot) -> Vec<(String, Option<ValueFrom>)> {
        let Some(group) = self.group(name, &slot) else {
            return Vec::new();
        };
        let keys = group.spec.configurations.iter().map(|entry| &entry.key);
        let reference = |key: &String| ValueFrom {
            configuration_group_ref: Some(KeyRef {
                name: name.into(),
                key: key.clone(),
            }),
            secret_ref: None,
        };
        keys.filter(|key| group.setting(key, &self.app.place.environment).is_some())
            .map(|key| (key.clone(), Some(reference(key))))
            .collect()
    }

    /// Puts a value among those in use. Gives the object's name, the key in it, and whether it is in Vault.
    fn take(&mut self, reference: &KeyRef, slot: Slot) -> Option<(String, String, bool)> {
        let group = self.group(&reference.name, &slot)?;
        let environment = &self.app.place.environment;
        let Some(setting) = group.setting(&reference.key, environment) else {
            let message = format!(
                "ConfigurationGroup {:?} has no value of {:?} for {environment}; add one",
                reference.name, reference.key
            );
            self.out.missing.push(Missing {
                problem: Problem::waiting(Reason::ConfigurationKeyNotFound, message),
                slot,
            });
            return None;
        };
        self.out
            .taken
            .entry(reference.name.clone())
            .or_default()
            .insert(reference.key.clone(), setting.clone());
        Some(self.hold(&group.name, &reference.key, setting))
    }

    fn hold(&mut self, group: &str, key: &str, setting: Setting) -> (String, String, bool) {
        let object = self.app.names.group(group);
        let key = data_key(key);
        let used = self.out.used.entry(object.clone()).or_default();
        let (map, text, vault) = match setting {
            Setting::Plain(value) => (&mut used.plain, value, false),
            Setting::Vault(path) => (&mut used.vault, path, true),
        };
        map.insert(key.clone(), text);
        (object, key, vault)
    }

    fn variable(&mut self, name: &str, value: &Option<String>, from: &Option<ValueFrom>) {
        let from = from.clone().unwrap_or_default();
        let source = match (&from.configuration_group_ref, &from.secret_ref) {
            (Some(reference), _) => match self.take(
                reference,
                Slot::Variable {
                    container: self.container.clone(),
                    name: name.into(),
                },
            ) {
                Some((object, key, false)) => {
                    json!({ "configMapKeyRef": { "name": object, "key": key } })
                }
                Some((object, key, true)) => {
                    // The driver makes the Secret only while a pod has the volume mounted.
                    self.mount_values(
                        &object,
                        true,
                        &format!("/mnt/secrets/{}", names::as_dns_label(&object)),
                        None,
                    );
                    self.out
                        .used
                        .entry(object.clone())
                        .or_default()
                        .synced
                        .insert(key.clone());
                    json!({ "secretKeyRef": { "name": object, "key": key } })
                }
                None => return,
            },
            (_, Some(secret)) => json!({ "secretKeyRef": secret }),
            _ => {
                return self.add(
                    "env",
                    json!({ "name": name, "value": value.clone().unwrap_or_default() }),
                );
            }
        };
        self.add("env", json!({ "name": name, "valueFrom": source }));
    }

    fn file(&mut self, path: &str, value: &Option<String>, from: &Option<ValueFrom>) {
        let from = from.clone().unwrap_or_default();
        let held = match (&from.configuration_group_ref, &from.secret_ref) {
            (Some(reference), _) => self.take(reference, Slot::Path(path.into())),
            (_, Some(secret)) => return self.mount_secret(&secret.name, path, Some(&secret.key)),
            _ => Some(self.hold(
                INLINE,
                path,
                Setting::Plain(value.clone().unwrap_or_default()),
            )),
        };
        if let Some((object, key, vault)) = held {
            self.mount_values(&object, vault, path, Some(&key));
        }
    }

    fn mount_values(&mut self, object: &str, vault: bool, path: &str, key: Option<&str>) {
        let driver = json!({ "driver": "secrets-store.csi.k8s.io", "readOnly": true, "volumeAttributes": { "secretProviderClass": object } });
        let (kind, source) = if vault {
            ("csi", driver)
        } else {
            ("configMap", json!({ "name": object }))
        };
        self.mount(kind, object, source, path, key);
    }

    fn mount_secret(&mut self, secret: &str, path: &str, key: Option<&str>) {
        self.mount("secret", secret, json!({ "secretName": secret }), path, key);
    }

    fn mount(&mut self, kind: &str, object: &str, source: Value, path: &str, key: Option<&str>) {
        let volume = names::dns_label(&[kind, object]);
        self.add(
            "volumeMounts",
            json!({ "name": volume, "mountPath": path, "subPath": key, "readOnly": true }),
        );
        self.out
            .volumes
            .insert(volume.clone(), json!({ "name": volume, kind: source }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_environments_value_wins_over_its_groups_and_that_over_the_general_one() {
        let spec = json!({
            "environmentGroups": [{ "name": "early", "environments": ["dev", "qa"] }],
            "configurations": [{ "key": "k", "values": [
                { "value": "general" }, { "environmentGroupRef": "early", "vaultKey": "early" }, { "environment": "dev", "value": "" },
            ] }],
        });
        let group = Group {
            name: "g".into(),
            spec: api_types::decode(&spec).unwrap(),
        };
        assert_eq!(
            group.setting("k", "dev"),
            Some(Setting::Plain(String::new()))
        );
        assert_eq!(
            group.setting("k", "qa"),
            Some(Setting::Vault("early".into()))
        );
        assert_eq!(
            group.setting("k", "prod"),
            Some(Setting::Plain("general".into()))
        );
        assert_eq!(group.setting("other", "dev"), None);
    }

    #[test]
    fn keys_become_variables_and_safe_file_names() {
        assert_eq!(
            ["db.host", "2fa-code", "é"].map(variable_name),
            ["DB_HOST", "_2FA_CODE", "_"]
        );
        assert_eq!(data_key("app.yaml"), "app.yaml");
        assert!(data_key("../../etc/passwd").starts_with("etc-passwd-"));
    }
}

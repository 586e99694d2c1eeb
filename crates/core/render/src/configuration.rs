//! Works out each container's variables and files, and the values that must reach the plane for them.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{
    Application, ConfigurationGroupSpec, Container, KeyRef, Kind, Problem, Reason, ValueFrom,
    given, names,
};
use component_types::{Configurations, RemoteRef};
use k8s_openapi::api::core::v1::{
    CSIVolumeSource, ConfigMapKeySelector, ConfigMapVolumeSource, EnvFromSource, EnvVar,
    EnvVarSource, SecretEnvSource, SecretKeySelector, SecretVolumeSource, Volume, VolumeMount,
};

use crate::{App, Composed, Missing, missing::Slot};

/// Stands in for a group where files are given inline. No object can have this name.
const INLINE: &str = "_files";

/// Starts the name of a variable that holds a secret for others to take in, as `$(NAME)`.
pub const SECRET_PART: &str = "PAVANE_SECRET_";

/// A ConfigurationGroup, as it is rendered.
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
        .chain(application.variables());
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
    /// By the container's name in the pod.
    pub containers: BTreeMap<String, ContainerValues>,
    pub volumes: BTreeMap<String, Volume>,
    pub missing: Vec<Missing>,
    /// Each value that was taken from a group, by the group and the key.
    pub taken: BTreeMap<String, BTreeMap<String, Setting>>,
    /// The variables and files that a ComponentType renders itself. They are in none of the above.
    pub of_the_type: Configurations,
}

/// The variables and files of one container.
#[derive(Clone, Default)]
pub(crate) struct ContainerValues {
    pub env: Vec<EnvVar>,
    pub env_from: Vec<EnvFromSource>,
    pub mounts: Vec<VolumeMount>,
}

/// Where a value is on the plane.
struct Held {
    object: String,
    key: String,
    is_in_vault: bool,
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
    /// The ComponentType that takes this container's plain values.
    taker: Option<&'a Composed>,
    out: &'a mut Configuration,
}

impl Configuration {
    /// Adds the values that `other` has taken, and those that it lacks.
    pub fn add_reads(&mut self, other: Self) {
        for (group, values) in other.taken {
            self.taken.entry(group).or_default().extend(values);
        }
        for missing in other.missing {
            if !self.missing.contains(&missing) {
                self.missing.push(missing);
            }
        }
    }

    /// Looks up each container's variables and files.
    pub fn resolve(app: &App) -> Self {
        Self::resolve_for(app, None)
    }

    /// The same, but a ComponentType that reads `configurations` gets what it can render of the main container's.
    pub fn of_the_main_pod(app: &App) -> Self {
        Self::resolve_for(
            app,
            app.typed()
                .filter(|composed| composed.mentions("configurations.")),
        )
    }

    fn resolve_for(app: &App, taker: Option<&Composed>) -> Self {
        let mut out = Self::default();
        let none = Application::default();
        for (name, container) in &app.containers {
            let application = if *name == app.main {
                &app.application
            } else {
                &none
            };
            let mut resolver = Resolver {
                app,
                container: names::as_dns_label(name),
                taker: taker.filter(|_| *name == app.main),
                out: &mut out,
            };
            resolver.variables(container, application);
            resolver.files(application);
        }
        out
    }
}

impl<'a> Resolver<'a> {
    fn variables(&mut self, container: &Container, application: &Application) {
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
                let secret_ref = Some(SecretEnvSource {
                    name: secret.name.clone(),
                    optional: None,
                });
                self.own().env_from.push(EnvFromSource {
                    secret_ref,
                    ..Default::default()
                });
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
    }

    fn files(&mut self, application: &Application) {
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
                self.mount(secret_volume(&folder.name), &folder.mount_path, None);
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

    fn own(&mut self) -> &mut ContainerValues {
        self.out
            .containers
            .entry(self.container.clone())
            .or_default()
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

    /// Gives a value to the ComponentType, if there is one that can take it.
    fn hand_over(&mut self, slot: &Slot, setting: &Setting) -> bool {
        let (name, folder) = match (slot, self.taker) {
            (Slot::Variable { name, .. }, Some(composed)) if !composed.injects(name) => {
                (name.as_str(), None)
            }
            (Slot::Path(path), Some(_)) if let Some((folder, name)) = path.rsplit_once('/') => {
                (name, Some(folder.to_owned()))
            }
            _ => return false,
        };
        let (value, remote_ref) = match setting {
            Setting::Plain(value) => (value.clone(), None),
            Setting::Vault(path) if self.app.place.plane.secret_store_ref.is_some() => {
                (String::new(), Some(RemoteRef::parse(path)))
            }
            Setting::Vault(_) => return false,
        };
        // A type makes a key of the name, and for a file an object's name too.
        let handed = &mut self.out.of_the_type.0;
        let is_free = data_key(name) == name && handed.iter().all(|other| other.name != name);
        handed.extend(is_free.then(|| component_types::Setting {
            name: name.into(),
            value,
            mount_path: folder,
            remote_ref,
        }));
        is_free
    }

    /// Puts a group's value among those in use. `None` if it is missing, or the ComponentType has it.
    fn take(&mut self, reference: &KeyRef, slot: Slot) -> Option<Held> {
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
        (!self.hand_over(&slot, &setting)).then(|| self.hold(&group.name, &reference.key, setting))
    }

    fn hold(&mut self, group: &str, key: &str, setting: Setting) -> Held {
        let object = self.app.names.group(group);
        let key = data_key(key);
        let is_in_vault = matches!(setting, Setting::Vault(_));
        let used = self.out.used.entry(object.clone()).or_default();
        match setting {
            Setting::Plain(value) => used.plain.insert(key.clone(), value),
            Setting::Vault(path) => used.vault.insert(key.clone(), path),
        };
        Held {
            object,
            key,
            is_in_vault,
        }
    }

    fn variable(&mut self, name: &str, value: &Option<String>, from: &Option<ValueFrom>) {
        let from = from.clone().unwrap_or_default();
        let mut variable = EnvVar {
            name: name.into(),
            ..Default::default()
        };
        let slot = Slot::Variable {
            container: self.container.clone(),
            name: name.into(),
        };
        if let Some(reference) = &from.configuration_group_ref {
            let Some(held) = self.take(reference, slot) else {
                return;
            };
            variable.value_from = Some(self.source_of(held));
        } else if let Some(secret) = from.secret_ref {
            variable.value_from = Some(from_secret(secret.name, secret.key));
        } else {
            let value = value.clone().unwrap_or_default();
            // Kubernetes expands nothing that comes from a ConfigMap.
            if crate::expansion::escape(&value) == value
                && self.hand_over(&slot, &Setting::Plain(value.clone()))
            {
                return;
            }
            variable.value = Some(value);
        }
        self.own().env.push(variable);
    }

    fn source_of(&mut self, held: Held) -> EnvVarSource {
        if !held.is_in_vault {
            let selector = ConfigMapKeySelector {
                name: held.object,
                key: held.key,
                optional: None,
            };
            return EnvVarSource {
                config_map_key_ref: Some(selector),
                ..Default::default()
            };
        }
        // The driver makes the Secret only while a pod has the volume mounted.
        let path = format!("/mnt/secrets/{}", names::as_dns_label(&held.object));
        self.mount(vault_volume(&held.object), &path, None);
        let used = self.out.used.entry(held.object.clone()).or_default();
        used.synced.insert(held.key.clone());
        from_secret(held.object, held.key)
    }

    fn file(&mut self, path: &str, value: &Option<String>, from: &Option<ValueFrom>) {
        let from = from.clone().unwrap_or_default();
        let held = match (&from.configuration_group_ref, &from.secret_ref) {
            (Some(reference), _) => self.take(reference, Slot::Path(path.into())),
            (_, Some(secret)) => {
                return self.mount(secret_volume(&secret.name), path, Some(&secret.key));
            }
            _ => {
                let setting = Setting::Plain(value.clone().unwrap_or_default());
                (!self.hand_over(&Slot::Path(path.into()), &setting))
                    .then(|| self.hold(INLINE, path, setting))
            }
        };
        if let Some(held) = held {
            let volume = if held.is_in_vault {
                vault_volume(&held.object)
            } else {
                config_map_volume(&held.object)
            };
            self.mount(volume, path, Some(&held.key));
        }
    }

    fn mount(&mut self, volume: Volume, path: &str, key: Option<&str>) {
        self.own().mounts.push(VolumeMount {
            name: volume.name.clone(),
            mount_path: path.into(),
            sub_path: key.map(String::from),
            read_only: Some(true),
            ..Default::default()
        });
        self.out.volumes.insert(volume.name.clone(), volume);
    }
}

fn from_secret(name: String, key: String) -> EnvVarSource {
    EnvVarSource {
        secret_key_ref: Some(SecretKeySelector {
            name,
            key,
            optional: None,
        }),
        ..Default::default()
    }
}

fn config_map_volume(name: &str) -> Volume {
    Volume {
        name: names::dns_label(&["configMap", name]),
        config_map: Some(ConfigMapVolumeSource {
            name: name.into(),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn secret_volume(name: &str) -> Volume {
    Volume {
        name: names::dns_label(&["secret", name]),
        secret: Some(SecretVolumeSource {
            secret_name: Some(name.into()),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn vault_volume(provider_class: &str) -> Volume {
    Volume {
        name: names::dns_label(&["csi", provider_class]),
        csi: Some(CSIVolumeSource {
            driver: "secrets-store.csi.k8s.io".into(),
            read_only: Some(true),
            volume_attributes: Some([("secretProviderClass".into(), provider_class.into())].into()),
            ..Default::default()
        }),
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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

use std::collections::BTreeMap;

use super::{ConfigurationGroupSpec, ConfigurationKey, ConfigurationValue, given};

model! {
    /// The values of a group that a rollback restored.
    pub struct PinnedGroup {
        /// A hash of the values that the group had here at the rollback.
        pub replaces: String,
        /// The values to use in their place.
        pub configurations: Vec<ConfigurationKey>,
    }
}

impl ConfigurationGroupSpec {
    /// An environment's own value wins over its group's, and that over one that names neither.
    pub fn value(&self, key: &str, environment: &str) -> Option<&ConfigurationValue> {
        let values = || {
            self.configurations
                .iter()
                .filter(|entry| entry.key == key)
                .flat_map(|entry| &entry.values)
        };
        let holds = |set: &str| {
            self.environment_groups.iter().any(|found| {
                found.name == set && found.environments.iter().any(|name| name == environment)
            })
        };
        let own = values().find(|value| given(&value.environment) == Some(environment));
        let shared =
            || values().find(|value| given(&value.environment_group_ref).is_some_and(holds));
        let general = || {
            values().find(|value| {
                given(&value.environment)
                    .or(given(&value.environment_group_ref))
                    .is_none()
            })
        };
        own.or_else(shared).or_else(general)
    }

    /// The keys that have a value in this environment, each with that value alone.
    pub fn values_in(&self, environment: &str) -> Vec<ConfigurationKey> {
        let narrowed = |entry: &ConfigurationKey| {
            let found = self.value(&entry.key, environment)?;
            let only = ConfigurationValue {
                value: found.value.clone(),
                vault_key: found.vault_key.clone(),
                ..Default::default()
            };
            Some(ConfigurationKey {
                key: entry.key.clone(),
                values: vec![only],
            })
        };
        self.configurations.iter().filter_map(narrowed).collect()
    }
}

/// The values of some groups in one environment, by the names that refer to them.
pub type GroupValues = BTreeMap<String, Vec<ConfigurationKey>>;

impl PinnedGroup {
    /// Pins the `restored` values for as long as the group has those of `now`.
    pub fn new(now: &[ConfigurationKey], restored: Vec<ConfigurationKey>) -> Self {
        Self {
            replaces: Self::digest(now),
            configurations: restored,
        }
    }

    /// Whether the group is still as it was at the rollback.
    pub fn holds(&self, now: &[ConfigurationKey]) -> bool {
        self.replaces == Self::digest(now)
    }

    fn digest(values: &[ConfigurationKey]) -> String {
        crate::names::digest(&serde_json::json!(values).to_string(), 16)
    }
}

//! Which ConfigurationGroup a name means, and which of its values hold: its own, or those that a rollback has pinned.

use std::{collections::BTreeMap, sync::Arc};

use api_types::{ConfigurationGroup, ConfigurationKey, GroupValues, PinnedGroup, version_of};

use crate::{Scope, View};

/// By the name that refers to each group.
pub type Pins = BTreeMap<String, PinnedGroup>;

/// One group's values in an environment.
#[derive(Clone, Debug)]
pub struct GroupInUse {
    /// `None` if only its pinned values are left.
    pub group: Option<Arc<ConfigurationGroup>>,
    pub values: Vec<ConfigurationKey>,
    pub is_pinned: bool,
}

/// The ConfigurationGroups that a workload refers to.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    /// By the name that refers to each. One that does not exist is left out.
    pub found: BTreeMap<String, GroupInUse>,
    /// A hash of those of their values that were used, once that is known.
    pub digest: Option<String>,
}

impl Scope {
    /// Where a project's reference to a ConfigurationGroup is looked up, in order: its own, then the organization's.
    pub fn of_groups(project: &str) -> [Scope; 2] {
        [Scope::project(project), Scope::organization()]
    }
}

impl View {
    /// The group that a name means in a project: its own, else the organization's.
    pub fn configuration_group(
        &self,
        project: &str,
        name: &str,
    ) -> Option<Arc<ConfigurationGroup>> {
        Scope::of_groups(project)
            .iter()
            .find_map(|scope| self.find(scope, name).ok())
    }

    /// A group's own values in an environment. One that does not exist has none.
    pub fn group_values(
        &self,
        project: &str,
        environment: &str,
        name: &str,
    ) -> Vec<ConfigurationKey> {
        self.configuration_group(project, name)
            .map(|group| group.spec.values_in(environment))
            .unwrap_or_default()
    }

    /// The pins whose groups have not changed since.
    pub fn holding_pins(&self, project: &str, environment: &str, pins: &Pins) -> Pins {
        let mut pins = pins.clone();
        pins.retain(|name, pin| pin.holds(&self.group_values(project, environment, name)));
        pins
    }

    /// Looks up these groups' values in an environment. A pin that holds takes their place.
    pub fn groups<'a>(
        &self,
        project: &str,
        environment: &str,
        names: impl IntoIterator<Item = &'a str>,
        pins: &Pins,
    ) -> Groups {
        let mut pins = self.holding_pins(project, environment, pins);
        let in_use = |name: &str| {
            let group = self.configuration_group(project, name);
            let pinned = pins.remove(name).map(|pin| pin.configurations);
            let is_pinned = pinned.is_some();
            let values = pinned.or_else(|| Some(group.as_ref()?.spec.values_in(environment)))?;
            Some((
                name.to_owned(),
                GroupInUse {
                    group,
                    values,
                    is_pinned,
                },
            ))
        };
        Groups {
            found: names.into_iter().filter_map(in_use).collect(),
            digest: None,
        }
    }
}

impl GroupInUse {
    /// What the objects that hold its values are named after. `reference` is the name that refers to it.
    pub fn name<'a>(&'a self, reference: &'a str) -> &'a str {
        self.group.as_ref().map_or(reference, |group| group.name())
    }
}

impl Groups {
    /// Each group's values, as a revision keeps them.
    pub fn values(&self) -> GroupValues {
        self.found
            .iter()
            .map(|(name, found)| (name.clone(), found.values.clone()))
            .collect()
    }

    /// The group that was written last, unless a rollback decides.
    pub fn latest(&self) -> Option<&ConfigurationGroup> {
        self.found
            .values()
            .all(|found| !found.is_pinned)
            .then_some(())?;
        self.found
            .values()
            .filter_map(|found| found.group.as_deref())
            .max_by_key(|group| version_of(&group.metadata))
    }
}

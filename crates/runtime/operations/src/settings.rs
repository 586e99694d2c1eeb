//! One environment's own settings of a component: variables, domains, volumes and connections.
//!
//! They are in its Binding or Deployment, and before there is one in a ComponentSettings.

use std::sync::Arc;

use anyhow::{Result, ensure};
use api_types::{
    Application, ComponentSettings, ComponentSettingsSpec, Connection, ConnectionType, Domain,
    EnvVar, Injection, Kind, NamedValue, Owner, Volume, merge_patch, names,
};
use hierarchy::Summary;
use plan::Effective;
use serde_json::json;

use crate::{Change, ControlPlane, Selector};

/// A component in an environment, where it need not be deployed.
pub struct Settings<'a> {
    plane: &'a ControlPlane,
    component: Arc<Summary>,
    environment: String,
    placed: Option<Arc<Summary>>,
    /// The ComponentSettings that counts.
    stored: Option<Arc<ComponentSettings>>,
}

fn upsert<T>(all: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) {
    match all.iter_mut().find(|found| is_it(found)) {
        Some(found) => *found = new,
        None => all.push(new),
    }
}

impl<'a> Settings<'a> {
    /// Looks them up.
    pub fn of(plane: &'a ControlPlane, which: &Selector, environment: &str) -> Result<Self> {
        let component = which.component(plane)?;
        let parts = plane
            .parts(&component, &[Kind::ComponentSettings])
            .into_iter();
        let here = parts.filter(|found| {
            plane
                .read
                .is_same_environment(&found.lineage.environment, environment)
        });
        let oldest = here.min_by_key(|found| (found.created, found.name.clone()));
        Ok(Self {
            placed: which.find(plane, environment)?,
            stored: oldest.and_then(|found| plane.read.full_object(&found)),
            environment: environment.into(),
            component,
            plane,
        })
    }

    /// Whether it has a Binding or a Deployment there.
    pub fn is_deployed(&self) -> bool {
        self.placed.is_some()
    }

    fn of_the_stored(&self) -> Application {
        self.stored
            .as_ref()
            .and_then(|stored| stored.spec.application.clone())
            .unwrap_or_default()
    }

    /// All that holds there, with what was promoted.
    pub fn effective(&self) -> Result<Application> {
        Ok(match &self.placed {
            Some(placed) => {
                Effective::of(&self.plane.read, placed, &self.plane.placement(placed)?).application
            }
            None => self.of_the_stored(),
        })
    }

    /// Edits the object that `has` the setting, and otherwise the strongest that there is.
    fn edit(
        &self,
        has: impl Fn(&Application) -> bool,
        change: impl FnOnce(&mut Application),
    ) -> Result<Change> {
        let mut application = self.of_the_stored();
        if let Some(placed) = &self.placed {
            let mut new = self.plane.placement(placed)?;
            if new.own_application().is_some_and(&has) || !has(&application) {
                new.change_own_application(change);
                return Change::of(self.plane, Some(placed), &new);
            }
        }
        let before = json!({ "application": application });
        change(&mut application);
        if let Some(stored) = &self.stored {
            let patch =
                merge_patch(&before, &json!({ "application": application })).unwrap_or(json!({}));
            return Change::patching(
                self.plane,
                &*self.plane.named(Kind::ComponentSettings, stored.name())?,
                patch,
            );
        }
        let spec = ComponentSettingsSpec {
            owner: Owner::new(
                &self.component.lineage.project,
                &self.component.logical_name,
            ),
            environment: self.environment.clone(),
            application: Some(application),
            ..Default::default()
        };
        let name = names::name(&[&self.component.name, &self.environment]);
        Change::creating(
            ComponentSettings::new(self.plane.read.namespace(), &name, spec).to_value(),
        )
    }

    /// Fails unless the setting is this environment's own.
    fn check_own(&self, what: &str, has: impl Fn(&Application) -> bool) -> Result<()> {
        let placement = self
            .placed
            .as_ref()
            .map(|placed| self.plane.placement(placed))
            .transpose()?;
        let is_own =
            placement.is_some_and(|placement| placement.own_application().is_some_and(&has));
        ensure!(
            is_own || has(&self.of_the_stored()),
            "{what} is none of {}'s own settings; if the component has it, change it in its manifests",
            self.environment
        );
        Ok(())
    }

    /// Sets a variable, so that the pods get exactly this text. One that it `replaces` goes.
    pub fn set_variable(&self, key: &str, value: &str, replaces: Option<&str>) -> Result<Change> {
        render::check::variable_name("key", key)?;
        ensure!(
            key.trim() == key,
            "key: {key:?} begins or ends with a space; remove that"
        );
        let old = replaces.unwrap_or(key);
        let has =
            |application: &Application| application.env.iter().any(|variable| variable.key == old);
        if old != key {
            self.check_own(&format!("key: {old} can't be renamed, since it"), has)?;
        }
        let new = EnvVar {
            key: key.into(),
            value: Some(render::expansion::escape(value)),
            value_from: None,
        };
        self.edit(has, |own| {
            own.env.retain(|variable| old == key || variable.key != key);
            upsert(&mut own.env, |variable| variable.key == old, new);
        })
    }

    /// Removes a variable.
    pub fn remove_variable(&self, key: &str) -> Result<Change> {
        let has =
            |application: &Application| application.env.iter().any(|variable| variable.key == key);
        self.check_own(&format!("key: {key}"), has)?;
        self.edit(has, |own| own.env.retain(|variable| variable.key != key))
    }

    /// Adds an own domain, or replaces the one with its host and path.
    pub fn set_domain(&self, new: Domain) -> Result<Change> {
        let place = (new.host.clone(), new.path.clone());
        let is_it = |domain: &Domain| (&domain.host, &domain.path) == (&place.0, &place.1);
        self.edit(
            |own| own.domains.iter().any(is_it),
            |own| upsert(&mut own.domains, is_it, new),
        )
    }

    /// Removes an own domain.
    pub fn remove_domain(&self, host: &str, path: Option<&str>) -> Result<Change> {
        let is_it = |domain: &Domain| domain.host == host && domain.path.as_deref() == path;
        let has = |application: &Application| application.domains.iter().any(is_it);
        self.check_own(&format!("host: {host}"), has)?;
        self.edit(has, |own| own.domains.retain(|domain| !is_it(domain)))
    }

    /// Adds a volume, or changes where one is mounted and how large it is.
    pub fn set_volume(&self, name: &str, mount_path: &str, size: &str) -> Result<Change> {
        let is_it = |volume: &Volume| volume.name == name;
        let current = self
            .effective()?
            .volumes
            .into_iter()
            .find(is_it)
            .unwrap_or_default();
        let new = Volume {
            name: name.into(),
            mount_path: mount_path.into(),
            size: size.into(),
            ..current
        };
        self.edit(
            |own| own.volumes.iter().any(is_it),
            |own| upsert(&mut own.volumes, is_it, new),
        )
    }

    /// Removes a volume. Its data is kept, unless its `deletionPolicy` is `Delete`.
    pub fn remove_volume(&self, name: &str) -> Result<Change> {
        let has = |application: &Application| {
            application.volumes.iter().any(|volume| volume.name == name)
        };
        self.check_own(&format!("volume: {name}"), has)?;
        let mut change = self.edit(has, |own| own.volumes.retain(|volume| volume.name != name))?;
        let is_deleted = |volume: &Volume| {
            volume.name == name && volume.deletion_policy == Some(api_types::DeletionPolicy::Delete)
        };
        if self.is_deployed() && self.effective()?.volumes.iter().any(is_deleted) {
            change.consent.drop_data.insert(
                self.placed
                    .iter()
                    .map(|placed| &*placed.lineage.component)
                    .collect(),
            );
        }
        Ok(change)
    }

    /// Puts a Resource's output `url` into a variable.
    pub fn connect(&self, resource: &str, variable: &str) -> Result<Change> {
        let resource = self
            .plane
            .named(Kind::Resource, resource)?
            .logical_name
            .clone();
        render::check::variable_name("variable", variable)?;
        let env = vec![NamedValue {
            name: variable.into(),
            value: "{{ .url }}".into(),
        }];
        let params = [("name".into(), resource.clone())].into();
        let new = Connection {
            r#type: ConnectionType::Resource,
            params,
            inject: Injection { env },
        };
        self.edit(
            |own| own.connections.contains_key(&resource),
            |own| drop(own.connections.insert(resource.clone(), new)),
        )
    }

    /// Removes a connection.
    pub fn disconnect(&self, name: &str) -> Result<Change> {
        let has = |application: &Application| application.connections.contains_key(name);
        self.check_own(&format!("connection: {name}"), has)?;
        self.edit(has, |own| drop(own.connections.remove(name)))
    }
}

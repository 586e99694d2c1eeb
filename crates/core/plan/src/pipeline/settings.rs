//! One environment's own settings: a ComponentSettings, under what the Binding or Deployment says itself.

use api_types::{Application, ComponentSettingsSpec, Kind, Owner, given};
use hierarchy::{Scope, View};

use super::merge::merge_application;

/// What one environment says of a component.
#[derive(Default)]
pub struct OwnSettings {
    pub class_name: Option<String>,
    pub application: Application,
    pub configs: api_types::EnvironmentConfigs,
    pub notes: Vec<String>,
    /// The ComponentSettings that counts.
    pub source: Option<std::sync::Arc<api_types::ComponentSettings>>,
}

/// A component's scope under each name that it answers to.
pub fn component_scopes(view: &View, project: &str, component: &str) -> Vec<Scope> {
    match view
        .spec_only()
        .resolve(Kind::Component, &Scope::project(project), component)
    {
        Ok(found) => view
            .names_of(&found)
            .into_iter()
            .map(|name| Scope::component(project, name))
            .collect(),
        Err(_) => vec![Scope::component(project, component)],
    }
}

impl OwnSettings {
    /// Of two for one environment the older counts, so that a rename changes nothing.
    pub fn of(view: &View, owner: &Owner, environment: &str, stated: Option<&Application>) -> Self {
        let scopes = component_scopes(view, &owner.project_name, &owner.component_name);
        let mut all = Vec::from_iter(
            scopes
                .iter()
                .flat_map(|scope| view.list::<ComponentSettingsSpec>(scope)),
        );
        all.retain(|found| view.is_same_environment(&found.spec.environment, environment));
        all.sort_by_key(|found| {
            (
                api_types::first_created(&found.metadata),
                found.name().to_owned(),
            )
        });
        let first = all.first().map(|first| &first.spec);
        let overruled = all.iter().skip(1).map(|other| {
            format!(
                "ComponentSettings {}: {} is for the same environment, and counts; remove one",
                other.name(),
                all[0].name()
            )
        });
        Self {
            class_name: first
                .and_then(|first| given(&first.class_name))
                .map(String::from),
            application: merge_application(
                first.and_then(|first| first.application.as_ref()),
                stated,
            ),
            configs: first.map(|first| first.configs.clone()).unwrap_or_default(),
            notes: overruled.collect(),
            source: all.first().cloned(),
        }
    }
}

//! A component that has a ComponentType, or traits.
//!
//! ```text
//! App ─▶ context ─▶ the type and its traits ─▶ fit: what every component has ─▶ copies, for hooks and canaries
//! ```

mod addresses;
mod context;
pub(crate) mod copies;
mod fit;

use std::collections::BTreeMap;

use api_types::{
    Composition, Connection, EnvironmentConfigs, Problem, WorkloadEndpoint, WorkloadType,
};
use component_types::Object;

pub(crate) use addresses::statuses;
pub use addresses::unpublished;

use crate::{App, Manifest, canary, configuration::Configuration};

/// What a type and its traits take, besides the [`App`].
#[derive(Clone, Debug, Default)]
pub struct Composed {
    pub composition: Composition,
    pub configs: EnvironmentConfigs,
    pub endpoints: BTreeMap<String, WorkloadEndpoint>,
    /// Their variables are among the containers' own.
    pub connections: BTreeMap<String, Connection>,
    /// Whether its data goes when it does, as a preview's.
    pub is_disposable: bool,
}

impl Composed {
    /// That of its ComponentType. `None` for a built-in type.
    pub fn workload_type(&self) -> Option<WorkloadType> {
        self.composition.workload_type()
    }

    /// Whether a text is in the type or in one of the traits.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.composition
            .definitions
            .values()
            .any(|definition| definition.contains(text))
    }

    /// Whether a connection sets this variable.
    pub(crate) fn injects(&self, variable: &str) -> bool {
        self.connections
            .values()
            .flat_map(|connection| &connection.inject.env)
            .any(|injected| injected.name == variable)
    }

    /// Renders the type, or takes the objects of a `built_in` one, and applies the traits. Gives notes too.
    pub(crate) fn objects(
        &self,
        app: &App,
        configuration: &Configuration,
        built_in: Vec<Manifest>,
    ) -> Result<(Vec<Manifest>, Vec<String>), Problem> {
        let context = context::of(app, self, configuration, canary::stable(&built_in));
        let base = built_in.into_iter().map(|(id, value)| Object {
            is_workload: canary::is_workload(&value),
            value,
            id: Some(id),
            ..Default::default()
        });
        let mut output =
            component_types::render(&self.composition, &self.configs, &context, base.collect())?;
        if self.workload_type().is_some() {
            output
                .notes
                .extend(fit::ignored_fields(&app.application, self));
        }
        Ok((
            fit::objects(app, self, configuration, output.objects)?,
            output.notes,
        ))
    }
}

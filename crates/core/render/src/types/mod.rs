//! The built-in [`BuiltInType`]s, and the table in which a Component's `spec.type` is looked up.

mod draining;
mod server;
mod task;

use std::{collections::BTreeMap, sync::Arc};

pub use draining::Draining;
pub use server::Server;
pub use task::Task;

use crate::BuiltInType;

/// The types that a Component's `spec.type` can name. The default is the built-in ones.
#[derive(Clone, Debug)]
pub struct BuiltInTypes(BTreeMap<String, Option<Arc<dyn BuiltInType>>>);

impl Default for BuiltInTypes {
    fn default() -> Self {
        Self([("APIProxy".into(), None)].into())
            .with("ScheduledTask", Task::default())
            .with(
                "ManualTask",
                Task {
                    template: None,
                    is_manual: true,
                },
            )
    }
}

impl BuiltInTypes {
    /// Adds a type, or replaces the one of this name.
    pub fn with(mut self, name: &str, component_type: impl BuiltInType + 'static) -> Self {
        self.0.insert(name.into(), Some(Arc::new(component_type)));
        self
    }

    /// `None` for a type that runs no pod. Any name that is not listed, such as OpenChoreo's `Webhook`, is a server.
    pub fn named(&self, name: &str) -> Option<Arc<dyn BuiltInType>> {
        match self.0.get(name) {
            Some(listed) => listed.clone(),
            None => Some(Arc::new(Server::default())),
        }
    }
}

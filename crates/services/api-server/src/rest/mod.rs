//! Every operation, once. The routes, the OpenAPI document, the console's forms and the MCP tools come from this table.

pub mod audit;
mod backups;
mod bindings;
pub(crate) mod changes;
mod components;
pub(crate) mod dumps;
pub(crate) mod http;
pub(crate) mod input;
pub mod metrics;
mod objects;
pub mod openapi;
mod operation;
mod paging;
mod planes;
mod projects;
pub(crate) mod reading;
mod runs;
mod settings;
pub(crate) mod stored_logs;
mod stores;
mod tenancy;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub(crate) use operation::Nothing;
use operation::{COMPONENT, ORG, PLACED, PROJECT};
pub use operation::{Call, Caller, Operation, ROOT};

/// Every operation.
pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let all = [
        objects::all(),
        tenancy::all(),
        planes::all(),
        components::all(),
        bindings::all(),
        reading::all(),
        changes::all(),
        backups::all(),
        settings::all(),
        projects::all(),
        runs::all(),
        metrics::all(),
        stored_logs::all(),
        audit::all(),
    ];
    all.into_iter().flatten().collect()
});

impl Operation {
    /// The operation with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        OPERATIONS.iter().find(|operation| operation.name == name)
    }
}

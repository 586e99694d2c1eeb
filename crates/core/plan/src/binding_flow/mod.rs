//! The binding flow's adapter: a Binding goes into the pipeline, and what comes out goes into its Release.

pub mod any;
pub mod api;
pub mod binding;
pub mod exposure;
pub mod input;
pub mod offers;
pub mod preview;
pub mod release;
pub mod takeover;

use api_types::Kind;

/// The kinds that a Binding's version is made from.
pub const BINDING_SOURCES: &[Kind] = &[
    Kind::ConfigurationGroup,
    Kind::ComponentSettings,
    Kind::Workload,
    Kind::Service,
    Kind::WebApplication,
    Kind::ScheduledTask,
    Kind::ServiceBinding,
    Kind::WebApplicationBinding,
    Kind::ScheduledTaskBinding,
    Kind::Component,
    Kind::ComponentBinding,
];

//! The binding flow's adapter: a Binding goes into the pipeline, and what comes out goes into its Release.

pub mod any;
pub mod api;
pub mod binding;
pub mod exposure;
pub mod input;
pub mod offers;
pub mod preview;
pub mod release;

//! The rules that a schema can't state. The webhooks, the controllers and `pavane validate` all use these. No I/O.
//!
//! ```text
//! one object ──────────▶ faults     (refused: it can never work)
//! old and new object ──▶ changes    (refused: it may not change)
//! a write and its user ▶ isolation  (refused: it is another project's)
//! a Resource, its class ▶ Instance   (its objects and outputs, or why it has none)
//! an Environment, a time ▶ freeze    (held: nothing may change there now)
//! one object ──────────▶ references, cautions (warned of: it may yet be put right)
//! ```

mod addresses;
pub mod allowance;
mod backups;
mod cautions;
mod changes;
mod faults;
pub mod freeze;
mod instance;
pub mod isolation;
mod parameters;
pub mod paths;
pub mod promotions;
mod references;
mod resources;
#[cfg(test)]
mod tests;
pub mod types;

pub use addresses::check_no_credential;
pub use backups::Dumpable;
pub use cautions::{cautions, dropped_claims, port_cautions, prune_mark};
pub use changes::{changes, default_labels, shrinking};
pub use faults::{Checked, ReleaseLimits, faults, wave_of};
pub use instance::{Instance, stated_parameters};
pub use references::{Reference, references, secret_keys_named, secrets_named};
pub use resources::{faults_among, involves_expressions};
pub use templates::schema;

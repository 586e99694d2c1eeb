//! What a person does with Pavane. Each function acts through the caller's own client, returns data and prints nothing.
//!
//! ```text
//! the caller's client ──▶ ControlPlane (watches) ─┬▶ status, tree, events, history, logs, check, wait, rights
//!                                                 └▶ promote, rollback, set_state, build ──▶ Change ──▶ write, follow
//! manifests ──▶ Offline (plan, with no cluster) ──▶ a Rendering, a Diff
//! ```

mod access_filter;
pub mod backups;
mod blueprint;
mod build;
mod caveats;
mod change;
pub mod check;
mod co_owners;
mod consent;
mod control_plane;
mod diff;
mod dumps;
mod errors;
mod events;
pub mod health;
mod history;
mod lag;
pub mod logs;
mod masks;
pub mod migration;
mod naming;
mod offline;
pub mod platform;
pub mod pods;
pub mod processes;
mod project_selector;
pub mod projects;
mod promote;
pub mod promotions;
mod prune;
pub mod purge;
mod rename;
pub mod rights;
pub mod rollouts;
pub mod runs;
pub mod secrets;
mod selector;
mod settings;
mod status;
#[cfg(test)]
mod tests;
pub mod tree;
pub mod types;
mod variables;
mod wait;

pub use access_filter::AccessFilter;
pub use blueprint::{BUILT_IN, Blueprint, Reach};
pub use build::{Source, build, build_folder, builds, cancel_build, is_running, set_source};
pub use change::{
    Change, MANAGER, Outcome, check_not_replaced, override_freeze, restart, scale, set_image,
    set_state,
};
pub use co_owners::as_applied;
pub use consent::Consent;
pub use control_plane::{ControlPlane, Update, identity};
pub use diff::{Diff, Difference, diff, foresee};
pub use errors::{Refused, Unknown, call, refused};
pub use events::{Event, events};
pub use history::{Revision, check_not_pinned, history, rollback, rollback_promotion};
pub use masks::Masks;
pub use naming::Naming;
pub use offline::{Delivered, Offline, Rendering};
pub use promote::{Promotion, promote};
pub use prune::{Bounds, Removal, Spared};

pub use rename::rename;
pub use selector::Selector;
pub use settings::Settings;
pub use status::{Row, rows, status};
pub use validation::schema::suggestion;
pub use variables::{Variable, outline, variables};
pub use wait::{cannot_pass, wait};

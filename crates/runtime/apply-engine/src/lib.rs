//! Makes a plane hold exactly the objects that an owner wants: apply, drift, health, inventory and prune.
//!
//! Watches, for each plane and organization, one label-selected list for each kind in use, the namespaces, and the
//! CRDs' names. Pods are watched only in a namespace where something is not healthy.
//!
//! ```text
//! DesiredState ──────▶ wanted ─┐
//! Cluster (watches) ▶ live ┼──▶ decide (pure) ──▶ apply, then prune ──▶ the owner's inventory and its verdict
//! the owner's inventory ───┘
//! ```

mod addresses;
mod apply;
mod causes;
mod cluster;
mod connector;
mod contention;
mod contents;
mod decide;
mod definitions;
mod deliver;
mod discovery;
mod engine;
mod generated;
mod health;
mod hook_backups;
mod job_results;
mod kept;
mod kind_watch;
mod live;
mod log_excerpts;
mod losses;
mod namespaces;
mod once;
mod pass;
mod phase;
mod pods;
pub mod profiles;
mod prune;
mod records_by_plane;
mod requests;
mod run;
mod run_history;
mod running_pods;
mod strategy;
mod survey;
mod task_runs;
mod wanted;

pub use causes::Trouble;
pub use cluster::Cluster;
pub use decide::Peers;
pub use engine::{Engine, Request, orphans, stuck};
pub use job_results::{Exit, QUOTED_BYTES, SuccessWatch, has_succeeded};
pub use live::{DIGEST, Labels, Live, Profile, content};
pub use log_excerpts::{last_lines, masked, secrets_read_by};
pub use plan::{DesiredState, GroupKind, ObjectKey, ProjectNamespace, kinds};
pub use survey::{Facts, Subject};
pub use wanted::preview;

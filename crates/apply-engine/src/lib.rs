//! Makes a plane hold exactly the objects that an owner wants: apply, drift, health, inventory and prune.
//!
//! Watches, for each plane and organization, one label-selected list for each kind in use, the namespaces, and the
//! CRDs' names. Pods are watched only in a namespace where something is not healthy.
//!
//! ```text
//! Delivery ──▶ wanted ──┐
//! Site (watches) ▶ live ┼──▶ plan (pure) ──▶ apply, then prune ──▶ the owner's inventory and its verdict
//! the owner's inventory ┘
//! ```

mod apply;
mod causes;
mod contents;
mod discovery;
mod engine;
mod health;
mod key;
mod kind_watch;
mod ledger;
mod live;
mod namespaces;
mod pass;
mod plan;
mod pods;
mod prune;
mod schemas;
mod site;
mod strategy;
mod wanted;

pub use causes::last_lines;
pub use engine::{Delivery, Engine, PROGRESSING, Request, orphans, stuck};
pub use key::{GroupKind, ObjectKey, kinds};
pub use live::{Labels, Live, Profile};
pub use namespaces::Home;
pub use plan::Peers;
pub use site::Site;
pub use wanted::preview;

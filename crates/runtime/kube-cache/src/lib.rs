//! The caches of a service, their indexes, and the watches and writes that feed them.
//!
//! ```text
//! watches, and the answers to writes ──▶ Store (indexed caches) ──▶ Reader
//!                                          └─ a change wakes whoever read that object, through the Hub
//! ```
//!
//! A reader subscribes to whatever it reads, found or not. So no controller maps changes to owners by hand, and none
//! can forget to.

mod cache;
mod entry;
mod hub;
mod index;
mod mirror;
mod own_write;
mod packing;
mod reader;
#[cfg(any(test, feature = "recorder"))]
pub mod recorder;
mod store;
pub mod watch;
pub mod wire;
mod writer;

pub use api_types::{Name, version_of};
pub use cache::Cache;
pub use entry::{CacheOptions, Entry, Indexer, blank_credentials};
pub use hub::{Hub, Subscription, Topic};
pub use index::Index;
pub use mirror::{Change, Mirror, Versioned};
pub use reader::Reader;
pub use store::Store;
pub use writer::{TIMEOUT, Writer, applying, describe, is_status};

//! The names, addresses and paths inside the node, and what the host tells it.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

/// The hidden command of `pavane` that runs [`inside`].
pub const COMMAND: &str = "in-node";
/// The node's name.
pub const NAME: &str = "pavane";
/// What pods call the host.
pub const HOST: &str = "host.pavane.internal";
/// The ports that the Gateways' listeners must have.
pub const PUBLIC_LISTENER: u16 = 443;
pub const HTTP_LISTENER: u16 = 80;
pub const INTERNAL_LISTENER: u16 = 8444;
/// The NodePort at which the node pulls from the registry.
pub const REGISTRY_PORT: u16 = 30500;

// From a range that is set aside for documentation, so that they hide no real address.
pub(super) const ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
pub(super) const HOST_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 2);
pub(super) const INTERNAL_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 3);
pub(super) const GIT_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 4);

// Where the node sees things.
pub(super) const STATE: &str = "/run/pavane/state";
pub(super) const BIN: &str = "/run/pavane/bin";
pub(super) const CACHE: &str = "/run/pavane/cache";
pub(super) const PLAN: &str = "/run/pavane/plan.json";

/// What the host tells the node.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Plan {
    pub state: PathBuf,
    pub cache: PathBuf,
    pub programs: BTreeMap<String, PathBuf>,
    pub api_port: u16,
    pub public_port: u16,
    pub internal_domain: String,
    /// Addresses in the node, each with the port of the host that it leads to.
    pub forwards: BTreeMap<SocketAddr, u16>,
    pub offline: bool,
}

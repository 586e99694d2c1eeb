//! The names, addresses and paths inside the node, and what the host tells it.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};

/// The hidden command of `pavane` that runs [`inside`].
pub const COMMAND: &str = "in-node";
/// The first node's name.
pub const NAME: &str = "pavane";
/// What pods call the host.
pub const HOST: &str = "host.pavane.internal";
/// The address that a Service for the organization's gateway must have.
pub const INTERNAL_SERVICE: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 20);
/// The most nodes of one cluster.
pub const MOST_NODES: u8 = 5;
/// The NodePort at which the node pulls from the registry.
pub const REGISTRY_PORT: u16 = 30500;

/// The first node's address, from which the host's requests come. It and the next ones are from a range that is set
/// aside for documentation, so that they hide no real address.
pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
pub(super) const HOST_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 2);
pub(super) const INTERNAL_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 3);
pub(super) const GIT_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 4);
/// What every Service of type LoadBalancer gets, and every name below `.test` resolves to.
pub(super) const BALANCER_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 5);
/// The range of all nodes' pods.
pub(super) const PODS: &str = "10.244.0.0/16";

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
    pub nodes: u8,
    pub is_bare: bool,
}

impl Plan {
    /// The one of the running node.
    pub fn read() -> anyhow::Result<Self> {
        let file = std::fs::read(PLAN).context("pavane up starts this command")?;
        Ok(serde_json::from_slice(&file)?)
    }

    /// Every node, the first one first.
    pub fn members(&self) -> impl Iterator<Item = Member> + use<> {
        (1..=self.nodes).map(Member)
    }
}

/// One node of the cluster, by its number. The first also runs the control plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Member(pub u8);

impl Member {
    pub const FIRST: Self = Self(1);

    /// The name of something that each node has. The first one's has no number.
    pub fn own(self, name: &str) -> String {
        match self {
            Self::FIRST => name.into(),
            Self(number) => format!("{name}-{number}"),
        }
    }

    pub fn address(self) -> Ipv4Addr {
        match self {
            Self::FIRST => ADDRESS,
            Self(number) => Ipv4Addr::new(192, 0, 2, 10 + number),
        }
    }

    /// The range of its pods.
    pub fn pods(self) -> String {
        format!("10.244.{}.0/24", self.0 - 1)
    }

    /// The file name of its runtime's socket.
    pub fn socket(self) -> String {
        format!("{}.sock", self.own("containerd"))
    }
}

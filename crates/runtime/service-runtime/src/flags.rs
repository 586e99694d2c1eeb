use std::{net::SocketAddr, path::PathBuf, time::Duration};

use api_types::duration;

/// The flags that every service has.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Flags {
    /// The control plane's kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, env = "PAVANE_KUBECONFIG")]
    pub kubeconfig: Option<PathBuf>,
    /// Serve and cache only these organizations' namespaces [default: all]
    #[arg(long, env = "PAVANE_NAMESPACES", value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// Of the kinds that this service reconciles, serve and cache only objects with these labels
    #[arg(long, env = "PAVANE_SELECTOR")]
    pub selector: Option<String>,
    /// Reconciles at a time, for each kind, organization and environment
    #[arg(long, env = "PAVANE_CONCURRENCY", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    pub concurrency: u16,
    /// Requests a second to each plane, watches aside; 0 for no limit
    #[arg(long, env = "PAVANE_PLANE_RATE", default_value_t = 0)]
    pub plane_rate: u32,
    /// The longest that a burst of changes may hold back a status that only says that work is under way; 0 for never
    #[arg(long, env = "PAVANE_PROGRESS_DELAY", default_value = "1m", value_parser = duration::parse)]
    pub progress_delay: Duration,
    /// Spread the objects over this many Leases, and those over the replicas. With 1, one replica leads
    #[arg(long, env = "PAVANE_SHARDS", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub shards: u16,
    /// What a shard holds. With whole organizations, a replica also leaves the others' objects out of its watches
    #[arg(long, env = "PAVANE_SHARD_BY", default_value = "object")]
    pub shard_by: ShardBy,
    /// The namespace of the Leases
    #[arg(long, env = "PAVANE_LEASE_NAMESPACE", default_value = "pavane-system")]
    pub lease_namespace: String,
    /// How long a replica that has died holds up its work. One that can't renew stops after two thirds of it
    #[arg(long, env = "PAVANE_LEASE_DURATION", default_value = "15s", value_parser = lease_duration)]
    pub lease_duration: Duration,
    /// This replica's name in the Leases, different from every other's [default: the host's name and the process id]
    #[arg(long, env = "PAVANE_IDENTITY")]
    pub identity: Option<String>,
    /// Where to serve /healthz, /readyz and /metrics [default: nowhere]
    #[arg(long, env = "PAVANE_ADMIN_LISTEN")]
    pub admin_listen: Option<SocketAddr>,
    /// Serve the pages under /debug on this port of loopback [default: off]
    #[arg(long, env = "PAVANE_DEBUG_PORT")]
    pub debug_port: Option<u16>,
    /// A level, or directives such as `info,apply_engine=debug`
    #[arg(long, env = "PAVANE_LOG", default_value = "info")]
    pub log: String,
}

/// What decides an object's shard.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum ShardBy {
    Object,
    Organization,
}

fn lease_duration(text: &str) -> Result<Duration, String> {
    Some(duration::parse(text)?)
        .filter(|length| (2..=3600).contains(&length.as_secs()))
        .ok_or("it must be from 2s to 1h".into())
}

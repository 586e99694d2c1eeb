//! The command line.

use std::{net::SocketAddr, time::Duration};

use controller_runtime::Flags;
use dataplane_client::Broker;

use crate::oidc;

/// Serves the REST API and the web console.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "api-server", version)]
pub struct Options {
    #[command(flatten)]
    pub(crate) flags: Flags,
    #[command(flatten)]
    pub(crate) broker: Broker,
    /// Where to serve plain HTTP; put a gateway with TLS in front of it
    #[arg(long, env = "PAVANE_LISTEN", default_value = "0.0.0.0:8081")]
    pub(crate) listen: SocketAddr,
    /// Its address as browsers reach it, with no path; needed with --oidc-issuer
    #[arg(long, env = "PAVANE_PUBLIC_URL", value_name = "URL")]
    pub(crate) public_url: Option<url::Url>,
    /// How long a sign-in lasts at most
    #[arg(long, env = "PAVANE_SESSION_LIFETIME", default_value = "12h", value_parser = api_types::duration::parse)]
    pub(crate) session_lifetime: Duration,
    #[command(flatten)]
    pub(crate) oidc: oidc::Settings,
}

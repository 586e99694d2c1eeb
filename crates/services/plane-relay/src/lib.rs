//! Joins the controllers to planes that can't be dialled. Their TLS ends at the plane's API server, and not here.
//!
//! Watches DataPlanes, BuildPlanes and its own replicas' Leases. All that it knows of an agent is in its plane's status.
//!
//! ```text
//! controller ── CONNECT ──▶ proxy ─┐
//!                                  ├─▶ agents ── orders ──▶ plane-agent, which has dialled the server
//! broker ────── Mint ─────▶ server ┘
//! ```

mod agents;
mod certificates;
mod enrolment;
mod planes;
mod proxy;
mod server;
#[cfg(test)]
mod tests;

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use api_types::{Kind, duration};
use broker_proto::tunnel::{CONNECTION_WINDOW, STREAM_WINDOW, relay_server::RelayServer};
use controller_runtime::{Flags, Kit, Service, tls, watch};
use futures::{FutureExt, TryFutureExt};
use k8s_openapi::api::coordination::v1::Lease;
use tokio_stream::{StreamExt, wrappers::ReceiverStream};

/// Each watch and each request under way is a stream.
const STREAMS_FOR_EACH_AGENT: u32 = 20_000;
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// Carries the controllers' connections to planes whose agents dial in.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "plane-relay", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    /// Where to serve gRPC, to agents and the broker
    #[arg(long, env = "PAVANE_LISTEN", default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// That port as agents reach it, such as https://relay.example.com:8443; pavane plane join prints it
    #[arg(long, env = "PAVANE_PUBLIC_URL", value_parser = broker_proto::https)]
    public_url: Option<String>,
    /// Where to be the controllers' HTTP proxy
    #[arg(long, env = "PAVANE_PROXY_LISTEN", default_value = "0.0.0.0:8081")]
    proxy_listen: SocketAddr,
    /// That port as the controllers reach it
    #[arg(
        long,
        env = "PAVANE_PROXY_ADDRESS",
        default_value = "plane-relay.pavane-system.svc:8081"
    )]
    proxy_address: String,
    /// The server's certificate, for the name plane-relay; a new one is taken up without a restart
    #[arg(
        long,
        env = "PAVANE_TLS_CERT_FILE",
        default_value = "/var/run/pavane/tls/tls.crt"
    )]
    tls_cert_file: PathBuf,
    /// The certificate's key
    #[arg(
        long,
        env = "PAVANE_TLS_KEY_FILE",
        default_value = "/var/run/pavane/tls/tls.key"
    )]
    tls_key_file: PathBuf,
    /// The certificate's authority, which agents are told to trust
    #[arg(
        long,
        env = "PAVANE_TLS_CA_FILE",
        default_value = "/var/run/pavane/tls/ca.crt"
    )]
    tls_ca_file: PathBuf,
    /// The namespace of the broker's ServiceAccount
    #[arg(long, env = "PAVANE_CALLER_NAMESPACE", default_value = "pavane-system")]
    caller_namespace: String,
    /// How long an agent's certificate counts; it is renewed at a third of that
    #[arg(long, env = "PAVANE_CERTIFICATE_LIFETIME", default_value = "720h", value_parser = duration::parse)]
    certificate_lifetime: Duration,
}

impl Service for Options {
    const NAME: &'static str = "plane-relay";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        async move {
            let identity =
                tls::Identity::from_files(self.tls_cert_file.clone(), self.tls_key_file.clone())?;
            let authority = std::fs::read_to_string(&self.tls_ca_file)
                .with_context(|| format!("can't read {}", self.tls_ca_file.display()))?;
            let for_agents = controller_runtime::listen(self.listen).await?;
            let for_controllers = controller_runtime::listen(self.proxy_listen).await?;
            kit.watch(&[Kind::DataPlane, Kind::BuildPlane]);
            let own_namespace = [self.flags.lease_namespace.clone()].into();
            let leases = kit.cache(
                &watch::resource::<Lease>(),
                own_namespace,
                Some(controller_runtime::SERVICE_LABEL),
            );
            let agents = Arc::<agents::Agents>::default();
            let publishing = planes::publish(kit.write.clone(), self.public_url.clone(), authority);
            let relay = server::Server::new(self, kit.write.clone(), leases, agents.clone());
            let router = tonic::transport::Server::builder()
                .http2_keepalive_interval(Some(KEEP_ALIVE))
                .http2_keepalive_timeout(Some(KEEP_ALIVE))
                .max_concurrent_streams(STREAMS_FOR_EACH_AGENT)
                .initial_connection_window_size(CONNECTION_WINDOW)
                .initial_stream_window_size(STREAM_WINDOW)
                .add_service(RelayServer::new(relay).max_decoding_message_size(1 << 20));
            let shutdown = kit.shutdown.clone();
            kit.spawn(async move {
                let connections =
                    tls::accept_clients(for_agents, identity, "h2", certificates::any());
                let serving = router
                    .serve_with_incoming(ReceiverStream::new(connections).map(std::io::Result::Ok));
                // Watches never end, so there is nothing to drain; they resume through another replica.
                tokio::select! {
                    outcome = serving.err_into() => outcome,
                    outcome = proxy::serve(for_controllers, agents).err_into() => outcome,
                    () = publishing => Ok(()),
                    () = shutdown.cancelled() => Ok(()),
                }
            });
            Ok(())
        }
        .boxed_local()
    }
}

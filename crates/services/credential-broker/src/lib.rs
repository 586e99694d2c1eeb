//! Hands controllers short-lived tokens for planes, so that none of them holds a stored credential.
//!
//! Watches DataPlanes, BuildPlanes, and the metadata of Secrets. It stores nothing, so any replica can answer.
//!
//! ```text
//! controller ── its own token ──▶ caller (TokenReview, SubjectAccessReview)
//!                                 stored (the plane's credential) ──▶ mint (TokenRequest on the plane)
//!                                 or relay ──▶ the plane's agent
//!            ◀── grants ───────── stream
//! ```

mod caller;
mod mint;
mod relay;
mod secrets;
mod stored;
mod stream;

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use api_types::{Kind, duration};
use broker_proto::credential_broker_server::CredentialBrokerServer;
use controller_runtime::{Flags, Kit, Service, tls};
use futures::FutureExt;
use tokio_stream::{StreamExt, wrappers::ReceiverStream};

/// Hands Pavane's controllers short-lived credentials for data and build planes.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "credential-broker", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    relay: relay::Relay,
    /// Where to serve gRPC
    #[arg(long, env = "PAVANE_LISTEN", default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// The server's certificate; a new one is taken up without a restart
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
    /// The namespace of the controllers' ServiceAccounts; no other account gets a grant
    #[arg(long, env = "PAVANE_CALLER_NAMESPACE", default_value = "pavane-system")]
    caller_namespace: String,
    /// How long a token lasts; Kubernetes asks for at least 10m
    #[arg(long, env = "PAVANE_TOKEN_LIFETIME", default_value = "15m", value_parser = lifetime)]
    token_lifetime: Duration,
    /// When a token is replaced [default: at a third of its lifetime]
    #[arg(long, env = "PAVANE_RENEW_AFTER", value_parser = duration::parse)]
    renew_after: Option<Duration>,
}

fn lifetime(text: &str) -> Result<Duration, String> {
    let lifetime = duration::parse(text)?;
    (lifetime.as_secs() >= 600)
        .then_some(lifetime)
        .ok_or("Kubernetes issues no token for less than 10m".into())
}

impl Service for Options {
    const NAME: &'static str = "credential-broker";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        async move {
            let identity =
                tls::Identity::from_files(self.tls_cert_file.clone(), self.tls_key_file.clone())?;
            let listener = controller_runtime::listen(self.listen).await?;
            kit.watch_with_credentials(&[Kind::DataPlane, Kind::BuildPlane]);
            let secrets = secrets::Secrets::watch(kit);
            let broker = stream::Broker(Arc::new(stream::Shared {
                options: self,
                write: kit.write.clone(),
                store: kit.store.clone(),
                secrets,
            }));

            let (reporter, health) = tonic_health::server::health_reporter();
            reporter
                .set_serving::<CredentialBrokerServer<stream::Broker>>()
                .await;
            let reflection = || {
                tonic_reflection::server::Builder::configure()
                    .register_encoded_file_descriptor_set(broker_proto::DESCRIPTORS)
                    .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            };
            let router = tonic::transport::Server::builder()
                .http2_keepalive_interval(Some(Duration::from_secs(60)))
                .add_service(health)
                .add_service(reflection().build_v1()?)
                .add_service(reflection().build_v1alpha()?)
                .add_service(CredentialBrokerServer::new(broker));
            let shutdown = kit.shutdown.clone();
            kit.spawn(async move {
                let connections = ReceiverStream::new(tls::accept(listener, identity, "h2"))
                    .map(std::io::Result::Ok);
                // The streams never end, so there is nothing to drain; callers keep their tokens and call again.
                Ok(shutdown
                    .run_until_cancelled(router.serve_with_incoming(connections))
                    .await
                    .unwrap_or(Ok(()))?)
            });
            Ok(())
        }
        .boxed_local()
    }
}

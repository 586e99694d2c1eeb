//! A plane's name to a Kubernetes client whose credential the broker renews. There is no other way to a plane.
//!
//! ```text
//! Broker::connect(plane) ──▶ Connection ── one gRPC stream of grants ──▶ a kube::Client that takes each new token
//! ```

pub mod accounts;
mod client;
mod connection;
mod connections;

use std::path::PathBuf;

use api_types::PlaneRef;
use broker_proto::{
    PlaneKind, WatchCredentialRequest, WatchCredentialResponse,
    credential_broker_client::CredentialBrokerClient,
};
pub use client::config_of;
pub use connection::Connection;
pub use connections::Connections;
use tonic::{Status, Streaming, transport::ClientTlsConfig};

/// Where the broker is, and how this service proves who it is.
#[derive(Clone, Debug, clap::Args)]
pub struct Broker {
    /// The credential broker's address
    #[arg(long, env = "PAVANE_BROKER_URL", default_value = "https://credential-broker.pavane-system.svc:8443", value_parser = broker_proto::https)]
    pub broker_url: String,
    /// The authority that signed the broker's certificate
    #[arg(
        long,
        env = "PAVANE_BROKER_CA_FILE",
        default_value = "/var/run/pavane/broker/ca.crt"
    )]
    pub broker_ca_file: PathBuf,
    /// This service's ServiceAccount token for the audience `pavane-broker`
    #[arg(
        long,
        env = "PAVANE_BROKER_TOKEN_FILE",
        default_value = "/var/run/pavane/broker/token"
    )]
    pub broker_token_file: PathBuf,
}

impl Broker {
    /// Keeps a client for `plane` until the result is dropped. `changed` is called after each news from the broker.
    pub fn connect(
        &self,
        plane: PlaneRef,
        changed: impl Fn() + Send + Sync + 'static,
    ) -> Connection {
        Connection::open(self.clone(), plane, changed)
    }

    /// Opens one stream of grants.
    pub async fn call(
        &self,
        plane: &PlaneRef,
        trace: Option<&str>,
    ) -> Result<Streaming<WatchCredentialResponse>, Status> {
        let channel = broker_proto::dial(
            &self.broker_url,
            &self.broker_ca_file,
            ClientTlsConfig::new(),
        )
        .await?;
        let kind = if plane.build {
            PlaneKind::Build
        } else {
            PlaneKind::Data
        };
        let message = WatchCredentialRequest {
            kind: kind.into(),
            namespace: plane.namespace.clone(),
            name: plane.name.clone(),
        };
        let mut request = broker_proto::authorized(message, &self.broker_token_file)?;
        if let Some(trace) = trace.and_then(|trace| trace.parse().ok()) {
            request.metadata_mut().insert("traceparent", trace);
        }
        Ok(CredentialBrokerClient::new(channel)
            .watch_credential(request)
            .await?
            .into_inner())
    }
}

//! A plane's name to a Kubernetes client whose credential the broker renews. There is no other way to a plane.
//!
//! ```text
//! Broker::connect(plane) ──▶ Connection ── one gRPC stream of grants ──▶ a kube::Client that takes each new token
//! ```

mod client;
mod connection;

use std::{path::PathBuf, time::Duration};

use api_types::PlaneRef;
use broker_proto::{
    PlaneKind, WatchCredentialRequest, WatchCredentialResponse, credential_broker_client::CredentialBrokerClient,
};
pub use client::config_of;
pub use connection::Connection;
use tonic::{
    Status, Streaming,
    transport::{Certificate, ClientTlsConfig, Endpoint},
};

/// Where the broker is, and how this service proves who it is.
#[derive(Clone, Debug, clap::Args)]
pub struct Broker {
    /// The credential broker's address
    #[arg(long, env = "PAVANE_BROKER_URL", default_value = "https://credential-broker.pavane-system.svc:8443", value_parser = https)]
    pub broker_url: String,
    /// The authority that signed the broker's certificate
    #[arg(long, env = "PAVANE_BROKER_CA_FILE", default_value = "/var/run/pavane/broker/ca.crt")]
    pub broker_ca_file: PathBuf,
    /// This service's ServiceAccount token for the audience `pavane-broker`
    #[arg(long, env = "PAVANE_BROKER_TOKEN_FILE", default_value = "/var/run/pavane/broker/token")]
    pub broker_token_file: PathBuf,
}

fn https(url: &str) -> Result<String, &'static str> {
    url.starts_with("https://").then(|| url.into()).ok_or("it must start with https://")
}

impl Broker {
    /// Keeps a client for `plane` until the result is dropped. `changed` is called after each news from the broker.
    pub fn connect(&self, plane: PlaneRef, changed: impl Fn() + Send + Sync + 'static) -> Connection {
        Connection::open(self.clone(), plane, changed)
    }

    /// Opens one stream of grants. Both files are read anew, since both are replaced from time to time.
    pub async fn call(
        &self,
        plane: &PlaneRef,
        trace: Option<&str>,
    ) -> Result<Streaming<WatchCredentialResponse>, Status> {
        let read = |path: &PathBuf| {
            std::fs::read_to_string(path)
                .map_err(|error| Status::internal(format!("can't read {}: {error}", path.display())))
        };
        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(&self.broker_ca_file)?));
        let unreachable =
            |error: tonic::transport::Error| Status::unavailable(anyhow::Error::new(error).root_cause().to_string());
        let endpoint = Endpoint::from_shared(self.broker_url.clone()).and_then(|endpoint| endpoint.tls_config(tls));
        let endpoint = endpoint
            .map_err(unreachable)?
            .connect_timeout(Duration::from_secs(5))
            .timeout(Duration::from_secs(10))
            .http2_keep_alive_interval(Duration::from_secs(30));
        let channel = endpoint.connect().await.map_err(unreachable)?;
        let kind = if plane.build { PlaneKind::Build } else { PlaneKind::Data };
        let mut request = tonic::Request::new(WatchCredentialRequest {
            kind: kind.into(),
            namespace: plane.namespace.clone(),
            name: plane.name.clone(),
        });
        let bearer = format!("Bearer {}", read(&self.broker_token_file)?.trim()).parse();
        request
            .metadata_mut()
            .insert("authorization", bearer.map_err(|_| Status::internal("the token file holds no token"))?);
        trace.and_then(|trace| trace.parse().ok()).map(|trace| request.metadata_mut().insert("traceparent", trace));
        Ok(CredentialBrokerClient::new(channel).watch_credential(request).await?.into_inner())
    }
}

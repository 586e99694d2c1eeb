//! Runs on a plane and dials the relay, so that the plane admits no connection and no credential of it is stored elsewhere.
//!
//! ```text
//! the token ─▶ identity (a Secret that the replicas share) ─▶ tunnels, one to each replica of the relay
//!                                                               └▶ orders: mint a token, connect to the API server
//! ```

mod identity;
mod orders;
mod tunnels;

use std::{
    ffi::OsString,
    net::SocketAddr,
    path::PathBuf,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, anyhow};
use api_types::PlaneRef;
use axum::{Router, http::StatusCode, routing::get};
use broker_proto::{
    https,
    tunnel::{SERVER_NAME, relay_client::RelayClient},
};
use clap::Parser;
use futures::FutureExt;
use service_runtime::Backoff;
use tokio_util::sync::CancellationToken;
use tonic::{
    Status,
    transport::{Channel, ClientTlsConfig},
};

pub const NAME: &str = "plane-agent";

/// Joins the cluster that it runs in to a control plane, by dialling that one's relay.
#[derive(Clone, Debug, Parser)]
#[command(name = NAME, version)]
pub struct Options {
    /// The relay's https address
    #[arg(long, env = "PAVANE_RELAY_URL", value_parser = https)]
    relay_url: String,
    /// The authority that signed the relay's certificate
    #[arg(
        long,
        env = "PAVANE_RELAY_CA_FILE",
        default_value = "/var/run/pavane/join/ca.crt"
    )]
    relay_ca_file: PathBuf,
    /// The token that pavane plane join printed
    #[arg(
        long,
        env = "PAVANE_TOKEN_FILE",
        default_value = "/var/run/pavane/join/token"
    )]
    token_file: PathBuf,
    /// The Secret, in its own namespace, in which it keeps its certificate
    #[arg(long, env = "PAVANE_SECRET", default_value = "plane-agent")]
    secret: String,
    /// The authority that signed this cluster's API server's certificate
    #[arg(
        long,
        env = "PAVANE_CLUSTER_CA_FILE",
        default_value = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"
    )]
    cluster_ca_file: PathBuf,
    /// Where to serve /healthz and /readyz [default: nowhere]
    #[arg(long, env = "PAVANE_ADMIN_LISTEN")]
    admin_listen: Option<SocketAddr>,
    /// A level, or directives such as `info,plane_agent=debug`
    #[arg(long, env = "PAVANE_LOG", default_value = "info")]
    log: String,
}

/// It has no `Debug`, so that its token can't reach a log.
struct Agent {
    options: Options,
    config: kube::Config,
    client: kube::Client,
    token: String,
    /// The host that stands for the plane, which the token starts with.
    plane: String,
    is_attached: AtomicBool,
}

/// Runs the agent with this command line.
pub fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let options = Options::parse_from(arguments);
    service_runtime::run_on_one_thread(
        NAME,
        &options.log.clone(),
        Box::new(move |shutdown| serve(options, shutdown).boxed_local()),
    )
}

async fn serve(options: Options, shutdown: CancellationToken) -> anyhow::Result<()> {
    service_runtime::install_crypto();
    service_runtime::allow_many_files();
    let file = options.token_file.display().to_string();
    let token = std::fs::read_to_string(&file)
        .with_context(|| format!("can't read {file}"))?
        .trim()
        .to_owned();
    let plane = token
        .split_once('/')
        .and_then(|(host, _)| PlaneRef::of_agent_host(host));
    let plane = plane
        .with_context(|| format!("{file} holds no token of pavane plane join"))?
        .agent_host();
    let config = kube::Config::infer()
        .await
        .context("can't find the cluster; set KUBECONFIG")?;
    let client = config.clone().try_into()?;
    let agent = Arc::new(Agent {
        options,
        config,
        client,
        token,
        plane,
        is_attached: false.into(),
    });
    if let Some(address) = agent.options.admin_listen {
        let listener = service_runtime::listen(address).await?;
        let agent = agent.clone();
        let ready = async move || {
            if agent.is_attached.load(Relaxed) {
                StatusCode::OK
            } else {
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        let probes = Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(ready));
        tokio::spawn(axum::serve(listener, probes).into_future());
    }
    shutdown.run_until_cancelled(agent.run()).await;
    Ok(())
}

impl Agent {
    async fn run(self: Arc<Self>) {
        let mut backoff = Backoff::up_to(Duration::from_secs(15));
        loop {
            let ended = match self.identity().await {
                Ok(identity) => self
                    .run_tunnels(&identity)
                    .await
                    .map_err(|status| anyhow!("the relay: {}", status.message())),
                Err(error) => Err(error),
            };
            if self.is_attached.swap(false, Relaxed) {
                backoff.reset();
            }
            if let Err(error) = ended {
                tracing::warn!("{error:#}");
                tokio::time::sleep(backoff.fail()).await;
            }
        }
    }

    /// Each connection may lead to another replica.
    async fn dial(
        &self,
        identity: Option<&identity::Pair>,
    ) -> Result<RelayClient<Channel>, Status> {
        let tls = ClientTlsConfig::new().domain_name(SERVER_NAME);
        let tls = identity
            .iter()
            .fold(tls, |tls, pair| tls.identity(pair.as_identity()));
        broker_proto::dial(&self.options.relay_url, &self.options.relay_ca_file, tls)
            .await
            .map(RelayClient::new)
    }
}

//! Gets and renews certificates by ACME, with HTTP-01. It runs on a data plane, and reads nothing but that.
//!
//! ```text
//! routes ─▶ hosts ─▶ AcmeCertificate ─▶ keeper ─▶ authority ─▶ Secret ─▶ Gateway
//!                        ▲ status ────────┘          └─▶ challenges ◀─ the authority's request, through the gateway
//! ```

mod authority;
mod certificate;
mod challenges;
mod hosts;
mod keeper;
mod metrics;
mod schedule;

use std::{ffi::OsString, net::SocketAddr, process::ExitCode};

use anyhow::Context;
use axum::routing::get;
use clap::Parser;
use futures::FutureExt;
use tokio_util::sync::CancellationToken;

/// The service's name, which is also that of its Service, its image and its field manager.
pub const NAME: &str = "gateway-certificates";
/// The authority unless another is named.
pub const LETS_ENCRYPT: &str = "https://acme-v02.api.letsencrypt.org/directory";

/// Gets and renews the AcmeCertificates of the cluster that it runs in.
#[derive(Clone, Debug, Parser)]
#[command(name = NAME, version)]
pub struct Options {
    /// Where to answer challenges, and /healthz and /metrics
    #[arg(long, env = "PAVANE_LISTEN", default_value = "0.0.0.0:8080")]
    listen: SocketAddr,
    /// The authority's directory. Its terms of service are agreed to
    #[arg(long, env = "PAVANE_DIRECTORY", default_value = LETS_ENCRYPT)]
    directory: String,
    /// Also get a certificate for each host below these domains that a route of the public Gateway has; needs Traefik
    #[arg(long, env = "PAVANE_GENERATED_DOMAINS", value_delimiter = ',')]
    generated_domains: Vec<String>,
    /// That Gateway, which is in this pod's namespace
    #[arg(
        long,
        env = "PAVANE_PUBLIC_GATEWAY",
        default_value = "gateway-external"
    )]
    public_gateway: String,
    /// A level, or directives such as `info,gateway_certificates=debug`
    #[arg(long, env = "PAVANE_LOG", default_value = "info")]
    log: String,
}

/// Runs the service with this command line.
pub fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let options = Options::parse_from(arguments);
    let log = options.log.clone();
    service_runtime::run_on_one_thread(
        NAME,
        &log,
        Box::new(move |shutdown| serve(options, shutdown).boxed_local()),
    )
}

async fn serve(options: Options, shutdown: CancellationToken) -> anyhow::Result<()> {
    service_runtime::install_crypto();
    let client = kube::Client::try_default()
        .await
        .context("can't find the cluster; set KUBECONFIG")?;
    let challenges = challenges::Challenges::new(&client);
    let router = challenges
        .router()
        .route("/healthz", get(async || "ok\n"))
        .route("/metrics", get(metrics::serve));
    let listener = service_runtime::listen(options.listen).await?;
    tokio::spawn(axum::serve(listener, router).into_future());
    let authority = authority::Authority::new(&client, &options.directory, challenges);
    let keeper = keeper::Keeper::new(&client, &options, authority);
    shutdown.run_until_cancelled(keeper.run()).await;
    Ok(())
}

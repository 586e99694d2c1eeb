//! Judges each request of a protected route for Traefik. It runs on a data plane, and reads nothing but that.
//!
//! ```text
//! AuthPolicy ─▶ policies ─▶ Guard ◀─ key sets, Secrets         Traefik ─▶ server ─▶ Guard ─▶ 200, 401, 403, 429 or 503
//!      ▲ status ───┘
//! ```

mod credentials;
mod guard;
mod limits;
mod policies;
mod replicas;
mod request;
mod server;
mod status;
#[cfg(test)]
mod tests;
mod tokens;

use std::{
    ffi::OsString,
    net::{IpAddr, SocketAddr},
    process::ExitCode,
    sync::Arc,
};

use anyhow::Context;
use axum::serve::ListenerExt;
use clap::Parser;
use futures::FutureExt;
use tokio_util::sync::CancellationToken;

pub const NAME: &str = "gateway-auth";

/// Judges requests for Traefik, by the AuthPolicies of the cluster that it runs in.
#[derive(Clone, Debug, Parser)]
#[command(name = NAME, version)]
pub struct Options {
    /// Where to answer Traefik, and /healthz and /readyz
    #[arg(long, env = "PAVANE_LISTEN", default_value = "0.0.0.0:8080")]
    listen: SocketAddr,
    /// This pod's address. With it, the replicas behind the Service gateway-auth share their rate limits
    #[arg(long, env = "PAVANE_POD_IP")]
    pod_ip: Option<IpAddr>,
    /// A level, or directives such as `info,gateway_auth=debug`
    #[arg(long, env = "PAVANE_LOG", default_value = "info")]
    log: String,
}

/// Runs the service with this command line.
pub fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let Options {
        listen,
        pod_ip,
        log,
    } = Options::parse_from(arguments);
    service_runtime::run_on_one_thread(
        NAME,
        &log,
        Box::new(move |shutdown| serve(listen, pod_ip, shutdown).boxed_local()),
    )
}

async fn serve(
    listen: SocketAddr,
    pod_ip: Option<IpAddr>,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    service_runtime::install_crypto();
    service_runtime::allow_many_files();
    let client = kube::Client::try_default()
        .await
        .context("can't find the cluster; set KUBECONFIG")?;
    let policies = policies::Policies::watch(&client);
    let replicas = pod_ip.map(|own| {
        Arc::new(replicas::Replicas::watch(
            &client,
            (own, listen.port()).into(),
        ))
    });
    tokio::spawn(status::report(client, policies.clone()));
    let listener = service_runtime::listen(listen).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, server::router(policies, replicas))
        .with_graceful_shutdown(shutdown.cancelled_owned())
        .await?)
}

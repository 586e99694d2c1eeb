//! The program that `pavane install` deploys to see a request answered.

use std::{ffi::OsString, net::SocketAddr, process::ExitCode};

use clap::Parser;
use futures::FutureExt;
use tokio_util::sync::CancellationToken;

/// Its name, and that of its image.
pub const NAME: &str = "install-sample";

/// Answers every request with a greeting.
#[derive(Debug, Parser)]
#[command(name = NAME, version)]
pub struct Options {
    /// Where to serve plain HTTP
    #[arg(long, env = "PAVANE_LISTEN", default_value = "0.0.0.0:8080")]
    listen: SocketAddr,
}

/// Runs the program with this command line.
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let Options { listen } = Options::parse_from(arguments);
    let serve = async move |shutdown: CancellationToken| {
        let router = axum::Router::new().fallback(async || "Hello from Pavane\n");
        let server = axum::serve(service_runtime::listen(listen).await?, router);
        Ok(server
            .with_graceful_shutdown(shutdown.cancelled_owned())
            .await?)
    };
    service_runtime::run_on_one_thread(
        NAME,
        "info",
        Box::new(move |shutdown| async move { serve(shutdown).await }.boxed_local()),
    )
}

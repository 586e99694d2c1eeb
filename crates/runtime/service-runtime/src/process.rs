//! The start and the end of a process.

use std::{io::IsTerminal, net::SocketAddr, process::ExitCode, sync::Arc};

use anyhow::Context;
use futures::{FutureExt, future::LocalBoxFuture};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use crate::{batching, telemetry};

/// A service's whole run.
pub type Life<'a> = LocalBoxFuture<'a, anyhow::Result<()>>;

type Serve = Box<dyn FnOnce(CancellationToken) -> Life<'static>>;

/// Runs a service with its logs, and tells it to shut down at a signal.
#[tokio::main(worker_threads = 2)]
pub async fn run(name: &'static str, log: &str, serve: Serve) -> ExitCode {
    live(name, log, serve).await
}

/// Like [`run`], on a runtime of one thread.
pub fn run_on_one_thread(name: &'static str, log: &str, serve: Serve) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_park(batching::pause)
        .build();
    runtime
        .expect("the runtime can't start")
        .block_on(live(name, log, serve))
}

async fn live(name: &'static str, log: &str, serve: Serve) -> ExitCode {
    let _telemetry = telemetry::init(
        name,
        log,
        BoxMakeWriter::new(std::io::stderr),
        !std::io::stderr().is_terminal(),
    );
    let shutdown = CancellationToken::new();
    let stop = shutdown.clone();
    tokio::spawn(terminated().map(move |()| stop.cancel()));
    match serve(shutdown).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Ends at SIGINT, SIGTERM or SIGHUP. It listens from the call on, not only from the first poll.
pub fn terminated() -> impl Future<Output = ()> {
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ];
    let signals = kinds.map(signal).map(|signal| async move {
        match signal {
            Ok(mut signal) => drop(signal.recv().await),
            Err(_) => std::future::pending().await,
        }
    });
    futures::future::select_all(signals.map(Box::pin)).map(drop)
}

/// The one crypto provider that is compiled in, which this makes the process's default.
pub fn install_crypto() -> Arc<rustls::crypto::CryptoProvider> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds without a C toolchain's extras"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    rustls::crypto::CryptoProvider::get_default()
        .expect("one was just installed")
        .clone()
}

/// Each watch is a connection, and the usual soft limit is 1,024.
pub fn allow_many_files() {
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: files.maximum,
            ..files
        },
    );
}

/// Listens on an address. The error names it.
pub async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("can't listen on {address}"))
}

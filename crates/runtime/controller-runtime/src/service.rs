//! A service's life, from its command line to a clean end.

use std::{ffi::OsString, process::ExitCode};

use futures::FutureExt;
use service_runtime::Life;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{Flags, Kit};

/// One of Pavane's programs, as its command line.
pub trait Service: clap::Parser + Send + 'static {
    const NAME: &'static str;
    /// Whether one piece of its work can be long enough to hold up the others. Handing work between threads costs
    /// a controller more than the work does.
    const IS_PARALLEL: bool = false;

    fn flags(&self) -> &Flags;

    /// Says what to watch and what to run. Give a ready or a boxed future: the body of an `async fn`, and with it the
    /// whole service, is compiled again in each crate that awaits it.
    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>>;

    /// Serves until `shutdown`.
    fn run(self, shutdown: CancellationToken) -> impl Future<Output = anyhow::Result<()>> {
        serve(
            Self::NAME,
            self.flags().clone(),
            shutdown,
            Box::new(|kit| self.set_up(kit).boxed_local()),
        )
    }
}

fn serve(
    name: &'static str,
    flags: Flags,
    shutdown: CancellationToken,
    set_up: Box<dyn FnOnce(&mut Kit) -> Life<'_>>,
) -> Life<'static> {
    let life = async move {
        let mut kit = Kit::connect(name, flags, shutdown).await?;
        set_up(&mut kit).await?;
        kit.run().await
    };
    life.instrument(tracing::info_span!("service", service = name))
        .boxed_local()
}

/// The whole of a service's `main`.
pub fn main<S: Service>() -> ExitCode {
    main_with::<S>(std::env::args_os().collect())
}

/// Runs a service with this command line.
pub fn main_with<S: Service>(arguments: Vec<OsString>) -> ExitCode {
    let service = S::parse_from(arguments);
    let run = if S::IS_PARALLEL {
        service_runtime::run
    } else {
        service_runtime::run_on_one_thread
    };
    run(
        S::NAME,
        &service.flags().log.clone(),
        Box::new(|shutdown| service.run(shutdown).boxed_local()),
    )
}

//! The command line.
//!
//! ```text
//! files ──▶ manifests ──▶ validate, render (offline, with the controllers' own decisions), diff
//! control plane ──▶ View (watches) ──▶ status, tree, events, logs, promote, rollback, …
//! dev ──▶ sandbox + every service
//! ```

mod cli;
pub mod cluster;
mod commands;
pub mod defaults;
pub mod descriptor;
pub mod dev;
pub mod manifests;
pub mod offline;
mod output;
mod view;

use std::process::ExitCode;

use clap::Parser;
pub use cli::Cli;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    controller_kit::install_crypto();
    let failure = cli.failure_code();
    let run = move || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(cli.run());
    // The deepest file that is allowed needs more stack than a main thread has in a debug build.
    let outcome =
        std::thread::Builder::new().stack_size(manifests::STACK_BYTES).spawn(run).map(std::thread::JoinHandle::join);
    match outcome {
        Ok(Ok(Ok(true))) => ExitCode::SUCCESS,
        Ok(Ok(Ok(false))) => ExitCode::FAILURE,
        Ok(Ok(Err(error))) => {
            output::note(format!("{}: {error:#}", console::style("error").red().for_stderr()));
            failure.into()
        }
        _ => failure.into(),
    }
}

//! The command line.
//!
//! ```text
//! files ──▶ manifests ──▶ validate, render, diff ─────────────────┬─▶ operations ──▶ output
//! kubeconfig ──▶ status, tree, events, logs, promote, rollback, … ┘
//! dev, up ──▶ sandbox + every service           install ──▶ images, charts ──▶ a cluster
//! ```

mod charts;
mod cli;
pub mod cluster;
mod commands;
pub mod defaults;
mod deploy;
pub mod descriptor;
pub mod dev;
mod folder;
mod images;
mod import;
mod install;
pub mod manifests;
pub mod offline;
mod operator;
mod output;
mod planes;
mod probe;
mod push;
mod registry;
mod up;

use std::process::ExitCode;

use clap::Parser;
pub use cli::Cli;

/// The exit code of a user's own command, which this program ends with too.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
struct Exit(u8);

impl Exit {
    fn with(code: i64) -> anyhow::Result<bool> {
        if code == 0 {
            Ok(true)
        } else {
            Err(Self(code.try_into().unwrap_or(1)).into())
        }
    }
}

/// Runs the command line.
pub fn main() -> ExitCode {
    // The node's own processes are no commands for users, and its first must have one thread only.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == sandbox::node::COMMAND)
    {
        return sandbox::node::inside(std::env::args().nth(2).as_deref())
            .map_or_else(|error| report(&error, 1), |()| ExitCode::SUCCESS);
    }
    // `pavane up` runs a plane's services from this program, so that it needs no other to be built.
    if let Some(code) = pavane_services::run_named(&Vec::from_iter(std::env::args_os().skip(1))) {
        return code;
    }
    let cli = Cli::parse();
    controller_runtime::install_crypto();
    let failure = cli.failure_code();
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let is_passing_input = cli.is_passing_input();
        let outcome = runtime.block_on(cli.run());
        // A read of standard input can't be cancelled.
        if is_passing_input {
            runtime.shutdown_background();
        }
        outcome
    };
    // The deepest file that is allowed needs more stack than a main thread has in a debug build.
    let outcome = std::thread::Builder::new()
        .stack_size(manifests::STACK_BYTES)
        .spawn(run)
        .map(std::thread::JoinHandle::join);
    match outcome {
        Ok(Ok(Ok(true))) => ExitCode::SUCCESS,
        Ok(Ok(Ok(false))) => ExitCode::FAILURE,
        Ok(Ok(Err(error))) => error
            .downcast_ref()
            .map_or_else(|| report(&error, failure), |Exit(code)| (*code).into()),
        _ => failure.into(),
    }
}

fn report(error: &anyhow::Error, code: u8) -> ExitCode {
    output::note(format!(
        "{}: {error:#}",
        console::style("error").red().for_stderr()
    ));
    code.into()
}

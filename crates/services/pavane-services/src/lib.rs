//! One program that runs as any of the services, so that those on one machine share its pages.
//!
//! ```text
//! pavane-services NAME [FLAGS]      or, as in the images,      PAVANE_SERVICE=NAME pavane-services [FLAGS]
//! ```

mod account_tokens;
pub mod sample;

use std::{ffi::OsString, process::ExitCode, thread::JoinHandle};

use anyhow::Result;
use backup_controller::step;
use clap::CommandFactory;
use controller_runtime::Service;
use tokio_util::sync::CancellationToken;

/// This program's file.
pub const PROGRAM: &str = "pavane-services";
/// Names the service where the first argument does not.
pub const VARIABLE: &str = "PAVANE_SERVICE";

pub struct Program {
    pub name: &'static str,
    pub command: fn() -> clap::Command,
    /// The first argument is its name.
    main: fn(Vec<OsString>) -> ExitCode,
}

/// Starts a service with these flags, as a thread that ends when the token is cancelled.
pub type Start = fn(Vec<String>, CancellationToken) -> Result<JoinHandle<Result<()>>>;

macro_rules! services {
    ($($service:ident),*) => {
        /// The control plane's services.
        pub const NAMES: &[&str] = &[$(<$service::Options as Service>::NAME),*];
        /// In the order of [`NAMES`].
        pub static STARTS: &[Start] = &[$(thread::<$service::Options>),*];
        /// Those, and then the others.
        pub static PROGRAMS: &[Program] = &[
            $(Program {
                name: <$service::Options as Service>::NAME,
                command: $service::Options::command,
                main: controller_runtime::main_with::<$service::Options>,
            },)*
            Program { name: gateway_auth::NAME, command: gateway_auth::Options::command, main: |all| gateway_auth::main(all.into_iter()) },
            Program { name: gateway_certificates::NAME, command: gateway_certificates::Options::command, main: |all| gateway_certificates::main(all.into_iter()) },
            Program { name: plane_agent::NAME, command: plane_agent::Options::command, main: |all| plane_agent::main(all.into_iter()) },
            Program { name: step::NAME, command: step::Options::command, main: step::main },
            Program { name: account_tokens::NAME, command: account_tokens::Options::command, main: account_tokens::main },
            Program { name: sample::NAME, command: sample::Options::command, main: sample::main },
        ];
    };
}

services!(
    credential_broker,
    admission,
    audit_recorder,
    project_controller,
    environment_controller,
    component_controller,
    release_controller,
    deploymenttrack_controller,
    deployment_controller,
    endpoint_controller,
    resource_controller,
    backup_controller,
    delivery_controller,
    build_controller,
    api_server,
    plane_relay
);

/// The programs that have an image of their own.
pub fn images() -> impl Iterator<Item = &'static str> {
    NAMES.iter().copied().chain([
        gateway_auth::NAME,
        gateway_certificates::NAME,
        plane_agent::NAME,
        sample::NAME,
    ])
}

/// Runs the service that the first argument names, if it names one.
pub fn run_named(arguments: &[OsString]) -> Option<ExitCode> {
    let program = PROGRAMS
        .iter()
        .find(|program| arguments.first().is_some_and(|first| first == program.name))?;
    Some((program.main)(arguments.into()))
}

/// Runs the service that the first argument or the environment names.
pub fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let by_variable =
        || run_named(&[vec![std::env::var_os(VARIABLE)?], arguments.clone()].concat());
    run_named(&arguments)
        .or_else(by_variable)
        .unwrap_or_else(|| {
            let names = Vec::from_iter(PROGRAMS.iter().map(|program| program.name)).join(", ");
            eprintln!("name the service as the first argument, or in {VARIABLE}: {names}");
            ExitCode::from(2)
        })
}

/// A runtime of its own lets a service be ended at once, wherever it is, as a process can be.
fn thread<S: Service>(
    arguments: Vec<String>,
    kill: CancellationToken,
) -> Result<JoinHandle<Result<()>>> {
    let service = S::try_parse_from([S::NAME.into()].into_iter().chain(arguments))?;
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let outcome =
            runtime.block_on(kill.run_until_cancelled(service.run(CancellationToken::new())));
        runtime.shutdown_background();
        outcome.unwrap_or(Ok(()))
    };
    Ok(std::thread::Builder::new()
        .name(S::NAME.into())
        .stack_size(16 << 20)
        .spawn(run)?)
}

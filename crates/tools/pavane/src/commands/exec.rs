//! `pavane exec` and `pavane connect`.

use std::io::IsTerminal;

use anyhow::{Context, Result, bail};
use api_types::audit::Action;
use futures::SinkExt;
use kube::api::{AttachParams, TerminalSize};
use rustix::termios::{self, OptionalActions, Termios};
use tokio::io::{self, AsyncRead, AsyncWrite};

use super::change::Placed;
use crate::{
    Exit,
    cluster::{Target, refused_stream},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    placed: Placed,
    /// The process [default: main]
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// The container [default: the main one]
    #[arg(short, long)]
    container: Option<String>,
    /// Pass standard input on
    #[arg(short = 'i', long)]
    stdin: bool,
    /// Give it a terminal, if this is one
    #[arg(short, long)]
    tty: bool,
    /// The command
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

/// Passes each key on as it is typed, until it is dropped.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> Result<Self> {
        let usual = termios::tcgetattr(std::io::stdin())?;
        let mut raw = usual.clone();
        raw.make_raw();
        termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(usual))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &self.0);
    }
}

async fn pass_on(
    from: Option<impl AsyncRead + Unpin>,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<u64> {
    let Some(mut from) = from else { return Ok(0) };
    io::copy(&mut from, &mut to).await
}

impl Args {
    /// Runs the command in a pod.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let (workload, client) = self
            .placed
            .reach(
                target,
                self.process.as_deref(),
                (Action::Exec, &self.command[0]),
            )
            .await?;
        let tty = self.tty && std::io::stdin().is_terminal();
        let container = self.container.unwrap_or(workload.container.clone());
        let params = AttachParams::default()
            .container(container)
            .stdin(self.stdin)
            .tty(tty)
            .stderr(!tty);
        let pod = workload.running_pod(&client).await?;
        let mut process = workload
            .pods(&client)
            .exec(&pod, &self.command, &params)
            .await
            .map_err(refused_stream)?;
        let _raw = tty.then(RawMode::enter).transpose()?;
        if let Some(mut sizes) = process.terminal_size() {
            let (height, width) = console::Term::stdout().size();
            sizes.send(TerminalSize { height, width }).await?;
        }
        if let Some(input) = process.stdin() {
            tokio::spawn(pass_on(Some(io::stdin()), input));
        }
        let status = process.take_status().context("the plane gave no status")?;
        futures::try_join!(
            pass_on(process.stdout(), io::stdout()),
            pass_on(process.stderr(), io::stderr())
        )?;
        let status = status
            .await
            .context("the connection ended before the command did")?;
        let causes = status
            .details
            .and_then(|details| details.causes)
            .unwrap_or_default();
        match causes
            .iter()
            .find(|cause| cause.reason.as_deref() == Some("ExitCode"))
        {
            Some(cause) => Exit::with(cause.message.as_deref().unwrap_or_default().parse()?),
            None if status.status.as_deref() == Some("Success") => Ok(true),
            None => bail!(
                "{}",
                crate::output::printable(&status.message.unwrap_or_default())
            ),
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct ConnectArgs {
    /// The Resource
    name: String,
    /// The environment [default: the pipeline's first]
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// Further arguments for the client
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl ConnectArgs {
    /// Runs the client in the instance's pod, where the password is.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let client = operations::pods::client_command(&target.open().await?, &self.name)?;
        let exec = Args {
            placed: Placed::new(self.name, self.env),
            process: None,
            container: None,
            stdin: true,
            tty: self.arguments.is_empty(),
            command: [client, self.arguments].concat(),
        };
        exec.run(target).await
    }
}

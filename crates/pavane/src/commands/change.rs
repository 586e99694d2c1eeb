//! A change to one object: shown, confirmed, written, and followed.

use std::{io::IsTerminal, time::Duration};

use anyhow::{Result, bail};
use api_types::{Kind, duration};
use operations::{Change, ControlPlane, Outcome, Selector};

use crate::output::{difference, note, printable, say};

#[derive(Debug, clap::Args)]
pub struct Which {
    /// The component
    name: String,
    /// The track, Binding or Deployment, where the component has several in one environment
    #[arg(long)]
    track: Option<String>,
}

impl From<Which> for Selector {
    fn from(which: Which) -> Self {
        Self { component: which.name, track: which.track }
    }
}

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Show the change and have the server check it, but do not make it
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first; without a terminal nothing is asked anyway
    #[arg(short, long)]
    yes: bool,
    /// Do not follow the change
    #[arg(long)]
    no_wait: bool,
    /// How long to follow it; exits 1 after that [default: 5m, or 1h for a build]
    #[arg(long, value_parser = duration::parse)]
    timeout: Option<Duration>,
}

impl Options {
    pub async fn make(&self, plane: &ControlPlane, mut change: Change) -> Result<bool> {
        let about = change.about.clone();
        let [before, after] = change.specs();
        let shown = difference(&about.to_string(), before.as_ref(), after.as_ref())?;
        if shown.is_empty() {
            say(format!("{about} is as asked already."));
        } else {
            say(shown);
            if !(self.yes || self.dry_run) && std::io::stdin().is_terminal() && !confirmed()? {
                bail!("nothing was changed");
            }
            change.write(plane, self.dry_run).await?;
        }
        if self.dry_run {
            note("Nothing was changed: this is a dry run.");
        } else if !self.no_wait {
            let timeout =
                self.timeout.unwrap_or(Duration::from_secs(if about.kind == Kind::Build { 3600 } else { 300 }));
            match change.follow(plane, timeout, |message| note(format!("… {}", printable(message)))).await {
                Outcome::Done(message) => say(format!("{about}: {}", printable(&message))),
                // It may quote a program's output.
                Outcome::Stalled(problem) => {
                    bail!("{}: {}", problem.reason, Vec::from_iter(problem.message.lines().map(printable)).join("\n  "))
                }
                Outcome::TimedOut(last) => bail!("not done after {timeout:?}: {}", printable(&last)),
            }
        }
        Ok(true)
    }
}

fn confirmed() -> Result<bool> {
    note("Go ahead? [y/N]");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

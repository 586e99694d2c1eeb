//! A change to one object: shown, confirmed, written, and followed.

use std::{io::IsTerminal, time::Duration};

use anyhow::{Result, bail, ensure};
use api_types::{Kind, audit::Action, duration};
use operations::{Change, Consent, ControlPlane, Outcome, Selector};
use serde_json::json;

use crate::output::{Format, difference, note, printable, say};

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
        Self {
            component: which.name,
            track: which.track,
        }
    }
}

/// A component in an environment that need not be named.
#[derive(Debug, clap::Args)]
pub struct Placed {
    #[command(flatten)]
    which: Which,
    /// The environment [default: the pipeline's first]
    #[arg(long, value_name = "E")]
    env: Option<String>,
}

impl Placed {
    /// Something that has no tracks.
    pub fn new(name: String, env: Option<String>) -> Self {
        Self {
            which: Which { name, track: None },
            env,
        }
    }

    /// The component, and the environment that was named or is meant.
    pub fn resolve(self, plane: &ControlPlane) -> Result<(Selector, String)> {
        let which = Selector::from(self.which);
        let environment = which.environment(plane, self.env.as_deref())?;
        Ok((which, environment))
    }

    /// What runs it or one of its processes, and the caller's own client for its plane. The audit trail is told of the
    /// `action`, with the program or the ports.
    pub async fn reach(
        self,
        target: &crate::cluster::Target,
        process: Option<&str>,
        (action, detail): (Action, &str),
    ) -> Result<(operations::pods::Workload, kube::Client)> {
        let operator = crate::operator::Operator::connect(target).await?;
        let (which, environment) = self.resolve(&operator.plane)?;
        let workload =
            operations::pods::workload(&operator.plane, &which, &environment, process).await?;
        operator
            .record(action, &which.component, &environment, detail)
            .await?;
        let client = target.connect_to(&workload.server).await?.client;
        Ok((workload, client))
    }
}

/// Asks on the terminal, and fails unless the answer is yes.
pub fn ask() -> Result<()> {
    note("Go ahead? [y/N]");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(
        ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
        "nothing was changed"
    );
    Ok(())
}

#[derive(Debug, Default, clap::Args)]
pub struct Options {
    /// Show the change and have the server check it, but do not make it
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first; without a terminal nothing is asked anyway
    #[arg(short, long)]
    pub yes: bool,
    /// Go through a freeze, for this reason; it takes the verb override on the Environment
    #[arg(long, value_name = "REASON", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub override_freeze: Option<String>,
    /// Let the data of this Resource or component go; --yes alone never does. Repeatable
    #[arg(long, value_name = "NAME")]
    drop_data: Vec<String>,
    /// Do not follow the change
    #[arg(long)]
    pub no_wait: bool,
    /// How long to follow it; exits 1 after that [default: 5m, or 1h for a build, a backup or a restore]
    #[arg(long, value_parser = duration::parse)]
    timeout: Option<Duration>,
    /// Print the change and its outcome as data
    #[arg(short, long)]
    pub output: Option<Format>,
}

impl Options {
    /// Whether the command waits for the change to become Ready.
    pub fn follows(&self) -> bool {
        !self.dry_run && !self.no_wait
    }

    /// How long it waits.
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(300))
    }

    /// What the user has named.
    pub fn consent(&self) -> Consent {
        Consent {
            drop_data: self.drop_data.iter().cloned().collect(),
            ..Default::default()
        }
    }

    /// Prints for people, out of the way of any data.
    pub fn tell(&self, text: String) {
        if self.output.is_none() {
            say(text)
        } else {
            note(text)
        }
    }

    /// Fails if the user, when asked, does not agree.
    pub fn confirm(&self) -> Result<()> {
        if self.yes || self.dry_run || !std::io::stdin().is_terminal() {
            Ok(())
        } else {
            ask()
        }
    }

    /// Shows a change, asks, writes it and follows it.
    pub async fn make(&self, plane: &ControlPlane, mut change: Change) -> Result<bool> {
        if let Some(reason) = &self.override_freeze {
            change.override_freeze(reason);
        }
        let about = change.about.clone();
        let [before, after] = change.specs();
        let tell = |text: String| self.tell(text);
        let shown = difference(&about.to_string(), before.as_ref(), after.as_ref())?;
        if !change.changes_something() {
            tell(format!("{about} is as asked already."));
        } else {
            tell(shown);
            change.consent.check(&self.consent())?;
            self.confirm()?;
            change.write(plane, self.dry_run).await?;
        }
        if self.dry_run {
            note("Nothing was changed: this is a dry run.");
        }
        let outcome = if self.follows() {
            Some(self.follow(plane, &change).await)
        } else {
            None
        };
        if let Some(format) = self.output {
            let ready = outcome.as_ref().map(Result::is_ok);
            let message = outcome.as_ref().map(|outcome| {
                outcome
                    .as_ref()
                    .map_or_else(ToString::to_string, Clone::clone)
            });
            let kind = about.kind.name();
            format.print(&json!({ "kind": kind, "name": about.name, "before": before, "after": after, "ready": ready, "message": message }))?;
        }
        if let Some(message) = outcome.transpose()? {
            tell(format!("{about}: {}", printable(&message)));
        }
        Ok(true)
    }

    /// Gives the message of `Ready`.
    async fn follow(&self, plane: &ControlPlane, change: &Change) -> Result<String> {
        let is_long = matches!(
            change.about.kind,
            Kind::Build | Kind::Backup | Kind::Restore
        );
        let timeout = match self.timeout {
            None if is_long => Duration::from_secs(3600),
            _ => self.timeout(),
        };
        conclude(plane, change, timeout).await
    }
}

/// Follows a change, and prints its progress. Gives the message of `Ready`.
pub async fn conclude(plane: &ControlPlane, change: &Change, timeout: Duration) -> Result<String> {
    match change
        .follow(plane, timeout, |message| {
            note(format!("… {}", printable(message)))
        })
        .await
    {
        Outcome::Done(message) => Ok(message),
        // It may quote a program's output.
        Outcome::Stalled(problem) => {
            bail!(
                "{}: {}",
                problem.reason,
                Vec::from_iter(problem.message.lines().map(printable)).join("\n  ")
            )
        }
        Outcome::TimedOut(last) => bail!("not done after {timeout:?}: {}", printable(&last)),
    }
}

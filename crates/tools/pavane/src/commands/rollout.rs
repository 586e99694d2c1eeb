//! `pavane rollout`.

use anyhow::Result;
use api_types::RolloutAction;
use operations::rollouts;

use super::change::{Options, Placed};
use crate::{
    cluster::Target,
    output::{Format, records},
};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the new version's step and its share of the requests
    Status {
        #[command(flatten)]
        placed: Placed,
        /// Print data in place of a table
        #[arg(short, long)]
        output: Option<Format>,
    },
    /// End the pause that it is at
    Advance {
        #[command(flatten)]
        placed: Placed,
        /// Skip every step that is left, analyses too
        #[arg(long)]
        skip_steps: bool,
        #[command(flatten)]
        change: Options,
    },
    /// Put all requests back on the stable version
    Abort {
        #[command(flatten)]
        placed: Placed,
        #[command(flatten)]
        change: Options,
    },
    /// Try an aborted version again, from its first step
    Retry {
        #[command(flatten)]
        placed: Placed,
        #[command(flatten)]
        change: Options,
    },
}

impl Command {
    /// Prints the rollout's state, or sends it a command.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let (placed, action, change) = match self {
            Self::Status { placed, output } => {
                let (which, environment) = placed.resolve(&plane)?;
                return records(
                    output,
                    &["phase", "candidate", "weight", "message"],
                    &[rollouts::progress(&plane, &which, &environment)?],
                );
            }
            Self::Advance {
                placed,
                skip_steps: false,
                change,
            } => (placed, RolloutAction::Advance, change),
            Self::Advance { placed, change, .. } => (placed, RolloutAction::SkipSteps, change),
            Self::Abort { placed, change } => (placed, RolloutAction::Abort, change),
            Self::Retry { placed, change } => (placed, RolloutAction::Retry, change),
        };
        let (which, environment) = placed.resolve(&plane)?;
        change
            .make(
                &plane,
                rollouts::command(&plane, &which, &environment, action)?,
            )
            .await
    }
}

//! `pavane history` and `pavane rollback`.

use anyhow::Result;

use super::change::{Options, Which};
use crate::{
    cluster::Target,
    output::{Format, records},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Debug, clap::Args)]
pub struct RollbackArgs {
    #[command(flatten)]
    which: Which,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
    /// The revision [default: the newest that differs from what is there now, and was not rolled back]
    #[arg(long, value_name = "N")]
    to: Option<i64>,
    #[command(flatten)]
    change: Options,
}

impl Args {
    /// Prints the revisions.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let revisions =
            operations::history(&target.open().await?, &self.which.into(), &self.env).await?;
        records(
            self.output,
            &[
                "revision", "current", "fate", "time", "author", "approver", "runs",
            ],
            &revisions,
        )
    }
}

impl RollbackArgs {
    /// Goes back to the revision.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        self.change
            .make(
                &plane,
                operations::rollback(&plane, &self.which.into(), &self.env, self.to).await?,
            )
            .await
    }
}

//! `pavane events`.

use anyhow::Result;

use crate::{
    cluster::Target,
    output::{Format, records},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The component or the Resource
    name: String,
    /// Only this environment
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    /// Prints the events.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let events =
            operations::events(&target.open().await?, &self.name, self.env.as_deref()).await?;
        records(
            self.output,
            &["time", "type", "object", "reason", "message"],
            &events,
        )
    }
}

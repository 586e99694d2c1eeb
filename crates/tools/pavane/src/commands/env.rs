//! `pavane env`.

use anyhow::Result;

use super::change::Placed;
use crate::{
    cluster::Target,
    output::{Format, records},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    placed: Placed,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    /// Prints the variables.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let (which, environment) = self.placed.resolve(&plane)?;
        records(
            self.output,
            &["name", "value", "source"],
            &operations::variables(&plane, &which, &environment)?,
        )
    }
}

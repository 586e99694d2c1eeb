//! `pavane runs`.

use anyhow::Result;
use serde_json::json;

use super::change::Placed;
use crate::{
    cluster::Target,
    output::{Format, either, table_with_details},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    placed: Placed,
    /// Only this process
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    /// Prints the runs, each with its last lines.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let (which, environment) = self.placed.resolve(&plane)?;
        let runs =
            operations::processes::runs(&plane, &which, &environment, self.process.as_deref())?;
        let mut rows = Vec::new();
        for shown in &runs {
            let details = shown.run.cause.iter().chain(&shown.run.output);
            rows.push((json!(shown), details.cloned().collect()));
        }
        either(
            self.output,
            &json!(runs),
            table_with_details(&["process", "began", "outcome", "duration"], &rows),
        )
    }
}

//! `pavane mcp`.

use anyhow::Result;
use api_server::mcp::Tools;

use crate::{cluster::Target, operator::Operator};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Offer the tools that change something, too
    #[arg(long)]
    allow_writes: bool,
}

impl Args {
    /// Answers calls until standard input ends.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let operator = Operator::connect(target).await?;
        let organization = operator.plane.read.namespace().into();
        let tools = Tools {
            caller: operator,
            organization,
            allows_writes: self.allow_writes,
        };
        tools.serve().await.map(|()| true)
    }
}

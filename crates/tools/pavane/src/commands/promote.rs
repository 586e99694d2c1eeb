//! `pavane promote`.

use anyhow::Result;
use operations::Promotion;

use super::change::{Options, Which};
use crate::cluster::Target;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The environment to promote to
    #[arg(long, value_name = "E")]
    to: String,
    /// The environment to promote from, where the pipeline has several ways
    #[arg(long, value_name = "E")]
    from: Option<String>,
    /// Promote even what is not Ready, or lacks a value that it refers to
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    change: Options,
}

impl Args {
    /// Makes the promotion, and follows it.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let promotion = Promotion {
            which: self.which.into(),
            to: self.to,
            from: self.from,
            force: self.force,
        };
        self.change
            .make(&plane, operations::promote(&plane, &promotion)?)
            .await
    }
}

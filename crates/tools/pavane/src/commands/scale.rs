//! `pavane scale`.

use anyhow::Result;

use super::change::{Options, Which};
use crate::cluster::Target;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("count").required(true))]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
    /// The process [default: main]
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// The number of pods
    #[arg(long, group = "count", value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    replicas: Option<i32>,
    /// Go back to the number that the settings or the class give
    #[arg(long, group = "count")]
    reset: bool,
    #[command(flatten)]
    change: Options,
}

impl Args {
    /// Sets the number of pods.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        self.change
            .make(
                &plane,
                operations::scale(
                    &plane,
                    &self.which.into(),
                    &self.env,
                    self.process.as_deref(),
                    self.replicas,
                )?,
            )
            .await
    }
}

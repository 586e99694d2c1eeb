//! `pavane suspend`, `resume`, `undeploy` and `restart`.

use anyhow::Result;
use api_types::ReleaseState;

use super::change::{Options, Which};
use crate::cluster::Target;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
    #[command(flatten)]
    change: Options,
}

#[derive(Debug, clap::Args)]
pub struct RestartArgs {
    #[command(flatten)]
    common: Args,
    /// Only this process [default: all]
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
}

impl RestartArgs {
    /// Replaces the pods.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let Args { which, env, change } = self.common;
        let plane = target.open().await?;
        change
            .make(
                &plane,
                operations::restart(&plane, &which.into(), &env, self.process.as_deref())?,
            )
            .await
    }
}

impl Args {
    /// Asks for this state.
    pub async fn run(self, target: &Target, state: ReleaseState) -> Result<bool> {
        let plane = target.open().await?;
        self.change
            .make(
                &plane,
                operations::set_state(&plane, &self.which.into(), &self.env, state)?,
            )
            .await
    }
}

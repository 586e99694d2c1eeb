//! `pavane suspend`, `resume` and `undeploy`.

use anyhow::Result;
use api_types::ReleaseState;
use serde_json::json;

use super::{change::Change, placement::Which};
use crate::{cluster::Target, view::View};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
    #[command(flatten)]
    change: Change,
}

impl Args {
    pub async fn run(self, target: &Target, state: ReleaseState) -> Result<bool> {
        let view = View::open(target).await?;
        let old = view.manifest(&*self.which.get(&view, &self.env)?);
        let mut new = old.clone();
        new["spec"]["releaseState"] = json!(state);
        self.change.make(&view, &old, new).await
    }
}

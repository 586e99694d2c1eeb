//! `pavane build`.

use anyhow::Result;
use api_types::Revision;

use super::change::Options;
use crate::cluster::Target;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The component
    name: String,
    /// Build this branch, in place of the Component's revision
    #[arg(long, conflicts_with = "commit")]
    branch: Option<String>,
    /// Build this commit, in place of the Component's revision
    #[arg(long)]
    commit: Option<String>,
    /// The track that gets the artifact [default: the component's only one, if it has one]
    #[arg(long)]
    track: Option<String>,
    #[command(flatten)]
    change: Options,
}

impl Args {
    /// Starts the Build, and follows it.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let revision = Some(Revision {
            branch: self.branch,
            commit: self.commit,
        })
        .filter(|stated| *stated != Revision::default());
        self.change
            .make(
                &plane,
                operations::build(&plane, &self.name, revision, self.track.as_deref())?,
            )
            .await
    }
}

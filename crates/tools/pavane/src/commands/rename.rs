//! `pavane rename`.

use anyhow::Result;

use crate::{
    cluster::Target,
    output::{note, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The component
    old: String,
    /// Its new name
    new: String,
    /// Have the server check it, but change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    /// Renames the component.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let Self { old, new, dry_run } = self;
        operations::rename(&target.open().await?, &old, &new, dry_run).await?;
        if dry_run {
            note("Nothing was changed: this is a dry run.");
        } else {
            say(format!(
                "{old} is called {new} now. Its manifests and its addresses keep the old name, which goes on working."
            ));
        }
        Ok(true)
    }
}

//! `pavane resource`.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use serde_json::json;

use super::change::ask;
use crate::{
    cluster::Target,
    output::{Format, either, note, printable},
};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Delete for good the kept data of a deleted Resource, or of a component's dropped volumes
    Purge {
        /// The Resource or the component
        name: String,
        /// The environment
        #[arg(long, value_name = "E")]
        env: String,
        /// Only show what would go
        #[arg(long)]
        dry_run: bool,
        /// Do not ask first; without a terminal, nothing is deleted but with this
        #[arg(short, long)]
        yes: bool,
        /// Print the objects as data
        #[arg(short, long)]
        output: Option<Format>,
    },
}

impl Command {
    /// Deletes the kept data, after asking.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let Self::Purge {
            name,
            env,
            dry_run,
            yes,
            output,
        } = self;
        let purge =
            operations::purge::purge(&target.open().await?, target.offline_project(), &name, &env)
                .await?;
        let cluster = target.connect_to(&purge.server).await?;
        let found = purge.find(&cluster.client, cluster.is_login()).await?;
        for kept in &found {
            note(printable(&format!("deletes {} {}", kept.kind, kept.name)));
        }
        if !yes && !dry_run {
            ensure!(
                std::io::stdin().is_terminal(),
                "nothing was deleted; pass --yes to delete that data for good"
            );
            ask()?;
        }
        for kept in &found {
            kept.delete(dry_run).await?;
        }
        let told = if dry_run {
            "Nothing was deleted: this is a dry run.".into()
        } else {
            format!("The data of {name} in {env} is deleted.")
        };
        either(output, &json!(found), told)
    }
}

//! `pavane diff`.

use std::collections::BTreeSet;

use anyhow::Result;
use operations::Difference;
use serde_json::json;

use crate::{
    cluster::Target,
    manifests::{self, Files},
    output::{Format, difference, note, printable, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Print each changed object before and after, in place of a diff
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let cluster = target.connect().await?;
        let files = manifests::read(&self.files.paths, &cluster.namespace)?;
        let files = Vec::from_iter(files.into_iter().map(|file| file.value));
        let mut stored = Vec::new();
        for namespace in BTreeSet::from_iter(files.iter().filter_map(|file| file["metadata"]["namespace"].as_str())) {
            stored.extend(cluster.watch(namespace).await?.manifests());
        }
        let diff = operations::diff(stored, files)?;
        diff.pins.iter().for_each(|pin| note(format!("{}.", printable(pin))));
        diff.warnings.iter().for_each(|warning| note(format!("warning: {}", printable(warning))));
        if let Some(format) = self.output {
            format.print(&json!(diff.changes))?;
        } else {
            for Difference { object, before, after } in &diff.changes {
                say(difference(object, before.as_ref(), after.as_ref())?);
            }
        }
        Ok(diff.changes.is_empty())
    }
}

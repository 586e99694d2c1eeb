//! `pavane diff`.

use std::collections::BTreeSet;

use anyhow::Result;
use api_types::Kind;
use operations::{Bounds, Diff, Difference, Removal, Spared};
use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, Target},
    manifests::{self, Files, Manifest, identity},
    output::{Format, difference, note, printable, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Also what would be removed, from every environment, because the files' projects have it and the files don't
    #[arg(long)]
    prune: bool,
    /// Only what changes in this environment
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// Print each changed object before and after, in place of a diff
    #[arg(short, long)]
    output: Option<Format>,
}

/// The organizations that these objects are in. A cluster's type or trait reaches them all.
pub async fn namespaces(cluster: &Cluster, files: &[Manifest]) -> Result<BTreeSet<String>> {
    let ours = files.iter().filter(|file| Kind::of(&file.value).is_some());
    let mut all = BTreeSet::from_iter(ours.filter_map(|file| {
        file.value["metadata"]["namespace"]
            .as_str()
            .map(String::from)
    }));
    if files
        .iter()
        .any(|file| Kind::of(&file.value).is_some_and(Kind::is_shared))
    {
        let organizations = cluster
            .api(Kind::Organization)
            .list_metadata(&Default::default())
            .await
            .map_err(operations::refused)?;
        all.extend(
            organizations
                .into_iter()
                .filter_map(|found| found.metadata.name),
        );
    }
    Ok(all)
}

/// The files' objects, and with `prune` how far that may reach.
pub fn read(
    files: &Files,
    cluster: &Cluster,
    target: &Target,
    prune: bool,
) -> Result<(Vec<Manifest>, Option<Bounds>)> {
    if !prune {
        return Ok((manifests::read(&files.paths, &cluster.namespace)?, None));
    }
    let bounds = Bounds {
        organization: target.namespace.clone(),
        project: target.project.clone(),
    };
    Ok((
        manifests::read_whole(&files.paths, &cluster.namespace)?,
        Some(bounds),
    ))
}

/// What these files would change, given what is stored.
pub async fn foresee(
    cluster: &Cluster,
    stored: impl IntoIterator<Item = Value>,
    files: &[Manifest],
    prune: Option<&Bounds>,
) -> Result<Diff> {
    let mut stored = Vec::from_iter(stored);
    // Each namespace's watch shows the Organizations.
    stored.sort_by_key(identity);
    stored.dedup_by_key(|manifest| identity(manifest));
    let mut applied = Vec::new();
    for file in files {
        let before = stored
            .binary_search_by_key(&identity(&file.value), identity)
            .ok()
            .map(|index| &stored[index]);
        applied.push(operations::as_applied(&cluster.client, before, &file.value).await?);
    }
    let diff = operations::foresee(stored, applied, prune);
    for pin in &diff.pins {
        note(format!("{}.", printable(pin)));
    }
    for Spared {
        kind, name, why, ..
    } in &diff.spared
    {
        note(printable(&format!(
            "keeps {kind} {name}, which is not in the files: {why}"
        )));
    }
    Ok(diff)
}

/// Says which flags applying it takes.
pub fn mention(flags: &[String]) {
    if !flags.is_empty() {
        note(printable(&format!(
            "warning: this removes something from production or gives up data, which takes {}",
            flags.join(" ")
        )));
    }
}

/// Prints each difference and each removal. With `is_brief`, a new object takes one line.
pub fn show(diff: &Diff, is_brief: bool) -> Result<()> {
    for Difference {
        object,
        before,
        after,
        ..
    } in &diff.changes
    {
        if is_brief && before.is_none() {
            say(printable(&format!("creates {object}")));
        } else {
            say(difference(object, before.as_ref(), after.as_ref())?);
        }
    }
    for Removal {
        kind,
        name,
        environment,
        with,
        ..
    } in &diff.removals
    {
        let place = environment
            .as_ref()
            .map(|name| format!(" from {name}"))
            .unwrap_or_default();
        let cause = with
            .as_ref()
            .map_or("it is not in the files".into(), |parent| {
                format!("it goes with {parent}")
            });
        say(printable(&format!("removes {kind} {name}{place}: {cause}")));
    }
    Ok(())
}

impl Args {
    async fn narrow(&self, cluster: &Cluster, diff: &mut Diff) -> Result<()> {
        let Some(environment) = &self.env else {
            return Ok(());
        };
        let plane = cluster.watch(&cluster.namespace).await?;
        plane.named(Kind::Environment, environment)?;
        let is_here = |name: &String| plane.read.is_same_environment(name, environment);
        diff.changes.retain(|change| is_here(&change.environment));
        diff.removals
            .retain(|removal| removal.environment.as_ref().is_some_and(is_here));
        Ok(())
    }

    /// Prints what would change. `false` if anything would.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let cluster = target.connect().await?;
        let (files, prune) = read(&self.files, &cluster, target, self.prune)?;
        let mut stored = Vec::new();
        for namespace in &namespaces(&cluster, &files).await? {
            stored.extend(cluster.watch(namespace).await?.manifests());
        }
        let mut diff = foresee(&cluster, stored, &files, prune.as_ref()).await?;
        mention(&diff.consent.lacking(&Default::default()));
        diff.check(|_| true)?;
        self.narrow(&cluster, &mut diff).await?;
        match self.output {
            Some(format) if self.prune => {
                format.print(&json!({ "changes": diff.changes, "removals": diff.removals, "kept": diff.spared }))?;
            }
            Some(format) => _ = format.print(&json!(diff.changes))?,
            None => show(&diff, false)?,
        }
        Ok(diff.changes.is_empty() && diff.removals.is_empty())
    }
}

//! `pavane apply`.

use std::{collections::BTreeMap, io::IsTerminal};

use anyhow::{Result, anyhow, ensure};
use api_types::{Kind, Remedy};
use controller_kit::{Writer, is_status, watch};
use hierarchy::Summary;
use kube::api::{DeleteParams, Preconditions};
use operations::{
    ControlPlane, Diff,
    rights::{self, Question},
};
use serde_json::{Value, json};

use super::{change::Options, diff, wait};
use crate::{
    cluster::{Cluster, Target},
    manifests::{self, Files, Manifest, identity},
    output::{note, printable, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Also delete, from every environment, what the files' projects have and the files don't
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    change: Options,
}

/// By namespace.
type Planes<'a> = BTreeMap<&'a str, ControlPlane>;

fn check_faults(files: &[Manifest]) -> Result<()> {
    let faults = |file: &Manifest| {
        let found = Summary::of_manifest(&file.value).map(|summary| rules::faults(&summary, &file.value));
        Vec::from_iter(found.into_iter().flatten().map(|fault| format!("{}: {fault}", file.locate(&fault.message))))
    };
    let faults = Vec::from_iter(files.iter().flat_map(faults));
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// What became of an object. Of another kind than ours, the earlier state is not known.
fn outcome(before: Option<&Value>, after: &Value) -> &'static str {
    let stated = |manifest: &Value| [manifest["spec"].clone(), manifest["metadata"]["labels"].clone()];
    match before {
        _ if Kind::of(after).is_none() => "applied",
        None => "created",
        Some(before) if stated(before) == stated(after) => "unchanged",
        Some(_) => "changed",
    }
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let cluster = target.connect().await?;
        let files = manifests::read(&self.files.paths, &cluster.namespace)?;
        check_faults(&files)?;
        let mut planes = Planes::new();
        for namespace in diff::namespaces(&files) {
            planes.insert(namespace, cluster.watch(namespace).await?);
        }
        let stored = BTreeMap::from_iter(
            planes.values().flat_map(ControlPlane::manifests).map(|found| (identity(&found), found)),
        );
        let diff = diff::foresee(stored.values().cloned(), &files, self.prune);
        diff.check(|problem| problem.remedy == Remedy::Edit)?;
        diff.problems.iter().for_each(|problem| note(format!("warning: {}", printable(&problem.message))));
        if self.change.output.is_none() {
            diff::show(&diff)?;
        }
        let is_unasked = !(self.change.yes || self.change.dry_run || std::io::stdin().is_terminal());
        ensure!(diff.removals.is_empty() || !is_unasked, "nothing was changed; pass --yes to remove those objects");
        if !diff.changes.is_empty() || !diff.removals.is_empty() {
            self.change.confirm()?;
        }

        let mut objects = self.write(&cluster, &planes, &stored, &files).await?;
        objects.extend(self.remove(&cluster, &planes, &diff).await?);
        let mut problems = Vec::new();
        for plane in planes.values().filter(|_| self.change.follows()) {
            let is_meant = |found: &Summary| {
                let is_listed = files.iter().any(|file| (file.kind(), file.name()) == (found.kind.name(), &found.name));
                let component = (found.namespace.clone(), found.lineage.component_scope());
                let is_touched = !found.lineage.component.is_empty()
                    && found.kind != Kind::Build
                    && diff.components.contains(&component);
                let is_removed = diff.removals.iter().any(|removal| removal.summary.uid == found.uid);
                is_removed || ((is_listed || is_touched) && !wait::awaits_a_build(plane, found))
            };
            problems.extend(wait::follow(plane, is_meant, self.change.timeout()).await);
        }
        if let Some(format) = self.change.output {
            let problems = wait::records(&problems);
            format.print(&json!({ "objects": objects, "changes": diff.changes, "removals": diff.removals, "problems": problems }))?;
        }
        wait::conclude(&problems)?;
        match (self.change.dry_run, self.change.follows()) {
            (true, _) => note("Nothing was changed: this is a dry run."),
            (_, true) => note("All of it is Ready."),
            _ => {}
        }
        Ok(true)
    }

    fn tell(&self, kind: &str, name: &str, outcome: &str) -> Value {
        if self.change.output.is_none() {
            say(printable(&format!("{kind} {name}: {outcome}")));
        }
        json!({ "kind": kind, "name": name, "outcome": outcome })
    }

    async fn write(
        &self,
        cluster: &Cluster,
        planes: &Planes<'_>,
        stored: &BTreeMap<[String; 3], Value>,
        files: &[Manifest],
    ) -> Result<Vec<Value>> {
        let mut told = Vec::new();
        let mut all_written = Vec::new();
        for file in manifests::in_order(files) {
            let plane = planes.get(file.value["metadata"]["namespace"].as_str().unwrap_or(&cluster.namespace));
            let mut manifest = file.value.clone();
            if let Some(reason) = &self.change.override_freeze {
                operations::override_freeze(&mut manifest, reason);
            }
            let written = match (cluster.apply_patiently(&manifest, self.change.dry_run).await, plane) {
                (Err(error), Some(plane)) => {
                    Err(rights::explain(plane, &Question::about("patch", &file.value), error).await)
                }
                (outcome, _) => outcome,
            };
            let written = written.map_err(|error| anyhow!("{}: {error:#}", file.locate(&error.to_string())))?;
            told.push(self.tell(file.kind(), file.name(), outcome(stored.get(&identity(&written)), &written)));
            all_written
                .extend(plane.filter(|_| Kind::of(&written).is_some_and(Kind::is_namespaced)).zip(Some(written)));
        }
        for (plane, written) in all_written.iter().filter(|_| self.change.follows()) {
            plane.catch_up(written).await;
        }
        Ok(told)
    }

    async fn remove(&self, cluster: &Cluster, planes: &Planes<'_>, diff: &Diff) -> Result<Vec<Value>> {
        let mut told = Vec::new();
        let mut dropped = Vec::from_iter(
            diff.removals.iter().filter(|removal| removal.with.is_none()).map(|removal| &removal.summary),
        );
        // While its Component is being deleted, nothing is rendered anew without a part that has gone.
        dropped.sort_by_key(|found| found.kind != Kind::Component);
        for found in dropped {
            let seen = Preconditions { uid: Some(found.uid.clone()), resource_version: None };
            let params =
                DeleteParams { dry_run: self.change.dry_run, ..DeleteParams::background().preconditions(seen) };
            let api = watch::api(&cluster.client, &found.kind.resource(), &found.namespace);
            let deleted = async {
                match api.delete(&found.name, &params).await {
                    Err(error) if !is_status(&error, 404) => Err(error),
                    _ => Ok(()),
                }
            };
            Writer::call(format!("delete {found}"), deleted).await?;
            told.push(self.tell(found.kind.name(), &found.name, "deleted"));
            let plane = &planes[found.namespace.as_str()];
            let stays =
                || plane.read.summary(found.kind, &found.name).is_some_and(|now| now.uid == found.uid && !now.deleting);
            while self.change.follows() && stays() {
                plane.change().await;
            }
        }
        Ok(told)
    }
}

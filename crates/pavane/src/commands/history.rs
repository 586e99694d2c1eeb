//! `pavane history` and `pavane rollback`.

use anyhow::{Context, Result};
use api_types::{GroupValues, Kind, PinnedGroup, Runnable, WorkloadTemplate, decode, labels, revision_of};
use hierarchy::Outline;
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{Api, api::ListParams};
use serde_json::{Value, json};

use super::{change::Change, placement::Which};
use crate::{
    cluster::{Target, refused},
    output::{Format, records},
    view::View,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Debug, clap::Args)]
pub struct RollbackArgs {
    #[command(flatten)]
    which: Which,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
    /// The revision [default: the newest that differs from what is there now]
    #[arg(long, value_name = "N")]
    to: Option<i64>,
    #[command(flatten)]
    change: Change,
}

/// The revisions, the oldest first, each with whether it is the spec and the values of now.
async fn revisions(view: &View, of: &Outline) -> Result<Vec<(Value, bool)>> {
    let api = Api::<ControllerRevision>::namespaced(view.cluster.client.clone(), &of.namespace);
    let mut found = api
        .list(&ListParams::default().labels(&format!("{}={}", labels::REVISION_OF, of.uid)))
        .await
        .map_err(refused)?
        .items;
    found.sort_by_key(|revision| revision.revision);
    let now = revision_of(&of.kind.round_trip(&view.manifest(of)).map_err(anyhow::Error::msg)?["spec"]);
    let manifest = view.manifest(of);
    let pins = decode(&manifest["spec"]["pinnedGroups"]).unwrap_or_default();
    let environment = view.read.environment_name(&of.lineage.environment);
    let is_now = |revision: &Value| {
        let then = values_of(revision);
        let values =
            view.read.groups(&of.lineage.project, &environment, then.keys().map(String::as_str), &pins).values();
        // A value that is not in use may have changed since, which makes no revision.
        let is_running = of.readiness().is_ok() && manifest["status"]["revision"]["number"] == revision["revision"];
        revision["data"]["spec"] == now && (values == then || is_running)
    };
    Ok(found.iter().map(|revision| json!(revision)).map(|revision| (revision.clone(), is_now(&revision))).collect())
}

fn values_of(revision: &Value) -> GroupValues {
    decode(&revision["data"]["values"]).unwrap_or_default()
}

/// A pin for each group whose values are not those that the revision ran with.
fn pins_for(view: &View, placed: &Outline, revision: &Value) -> Value {
    let environment = view.read.environment_name(&placed.lineage.environment);
    let pin = |(name, then): (String, _)| {
        let now = view.read.group_values(&placed.lineage.project, &environment, &name);
        (now != then).then(|| (name, json!(PinnedGroup::new(&now, then))))
    };
    let pins: serde_json::Map<String, Value> = values_of(revision).into_iter().filter_map(pin).collect();
    json!((!pins.is_empty()).then_some(pins))
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let view = View::open(target).await?;
        let found = revisions(&view, &*self.which.get(&view, &self.env)?).await?;
        let current = found.iter().rposition(|(_, is_now)| *is_now);
        let record = |(index, (revision, _)): (usize, &(Value, bool))| {
            let (meta, spec) = (&revision["metadata"], &revision["data"]["spec"]);
            let image = decode::<WorkloadTemplate>(&spec["workloadSpec"])
                .ok()
                .and_then(|workload| workload.image().map(String::from));
            json!({
                "revision": revision["revision"], "current": current == Some(index), "time": meta["creationTimestamp"],
                "author": meta["annotations"][labels::CHANGED_BY], "approver": meta["annotations"][labels::APPROVED_BY],
                "runs": image.map_or(spec["deploymentArtifactRef"].clone(), Value::from),
            })
        };
        records(
            self.output,
            &["revision", "current", "time", "author", "approver", "runs"],
            found.iter().enumerate().map(record).collect(),
        )
    }
}

impl RollbackArgs {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let view = View::open(target).await?;
        let placed = self.which.get(&view, &self.env)?;
        let (found, old) = (revisions(&view, &placed).await?, view.manifest(&placed));
        let is_meant =
            |(revision, is_now): &&(Value, bool)| self.to.map_or(!is_now, |number| revision["revision"] == number);
        let which = self.to.map_or("no other revision".into(), |number| format!("no revision {number}"));
        let (revision, _) = found
            .iter()
            .rfind(is_meant)
            .with_context(|| format!("{placed} has {which}; pavane history lists those that it has"))?;
        let mut new = old.clone();
        new["spec"] = revision["data"]["spec"].clone();
        ["releaseState", "revisionHistoryLimit"].iter().for_each(|kept| new["spec"][kept] = old["spec"][kept].clone());
        new["spec"]["pinnedGroups"] = pins_for(&view, &placed, revision);
        // Otherwise its maker would put the Workload's version back at once.
        let makers = view.parts(&*self.which.component(&view)?, &Kind::RUNNABLES);
        if let Some(maker) = makers.iter().find(|maker| placed.controller.as_ref() == Some(&maker.uid)) {
            let runnable: Runnable = decode(&view.manifest(maker)["spec"]).map_err(anyhow::Error::msg)?;
            let digest = component_controller::workload_of(&view.read, &runnable)
                .map(|workload| workload.spec.template.digest());
            new["metadata"]["annotations"][labels::PINNED] = digest.unwrap_or_default().into();
        }
        self.change.make(&view, &old, render::tidy(new)).await
    }
}

//! `pavane promote`.

use anyhow::{Context, Result, bail, ensure};
use api_types::{Kind, labels, names};
use hierarchy::Outline;
use serde_json::{Value, json};

use super::{change::Change, placement::Which};
use crate::{
    cluster::Target,
    manifests::identity,
    offline::{LEFT_OUT, Offline},
    view::View,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The environment to promote to
    #[arg(long, value_name = "E")]
    to: String,
    /// The environment to promote from, where the pipeline has several ways
    #[arg(long, value_name = "E")]
    from: Option<String>,
    /// Promote even what is not Ready, or lacks a value that it refers to
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    change: Change,
}

/// The target with what the source runs. It keeps its own settings and `releaseState`; `target` is null for a new one.
pub fn promoted(source: &Outline, manifest: &Value, mut target: Value, environment: &str) -> Value {
    if target.is_null() {
        let stem = source.name.strip_suffix(&format!("-{}", source.lineage.environment)).unwrap_or(&source.name);
        let marks = labels::of(source.lineage.labels().chain([(labels::ENVIRONMENT, environment)]));
        let metadata = json!({ "name": names::as_name(&format!("{stem}-{environment}")), "namespace": source.namespace, "labels": marks });
        target = json!({ "apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": metadata });
        if source.kind != Kind::Deployment {
            target["spec"] = json!({ "owner": manifest["spec"]["owner"], "environment": environment });
        }
    }
    for field in ["workloadSpec", "apis", "className", "inheritedApplication", "deploymentArtifactRef"] {
        target["spec"][field] = manifest["spec"][field].clone();
    }
    target["metadata"]["annotations"][labels::PROMOTED_FROM] = source.lineage.environment.as_str().into();
    render::tidy(target)
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let (view, name) = (View::open(target).await?, &self.which.name);
        let (pipeline, to) = (view.pipeline(&*self.which.component(&view)?)?, view.named(Kind::Environment, &self.to)?);
        let ways: Vec<_> = pipeline
            .edges()
            .filter(|(from, target)| {
                to.names().any(|name| name == target.name) && self.from.as_ref().is_none_or(|only| only == from)
            })
            .collect();
        let paths =
            || pipeline.edges().map(|(from, to)| format!("{from} to {}", to.name)).collect::<Vec<_>>().join(", ");
        ensure!(!ways.is_empty(), "the project's pipeline has no such path to {}; it has {}", self.to, paths());
        let sources =
            ways.iter().filter_map(|(from, _)| self.which.find(&view, from).transpose()).collect::<Result<Vec<_>>>()?;
        let source = match sources.as_slice() {
            [] => bail!(
                "{name} is not deployed in {}; promote it there first",
                ways.iter().map(|(from, _)| *from).collect::<Vec<_>>().join(" or ")
            ),
            [only] => only,
            _ => bail!("{name} can reach {} from several environments; choose with --from", self.to),
        };
        if !self.force {
            source.readiness().context("it is not Ready where it comes from; wait, or pass --force")?;
        }
        let mut targets = self.which.all_in(&view, &self.to)?;
        targets.retain(|found| (found.kind, &found.lineage.track) == (source.kind, &source.lineage.track));
        let fresh = promoted(source, &view.manifest(source), Value::Null, &ways[0].1.name);
        // Where the source has siblings, each has its own target, known by its name.
        let is_alone = self
            .which
            .all_in(&view, &source.lineage.environment)?
            .iter()
            .filter(|found| (found.kind, &found.lineage.track) == (source.kind, &source.lineage.track))
            .count()
            == 1;
        let current = targets
            .iter()
            .find(|found| fresh["metadata"]["name"] == found.name)
            .or(targets.first().filter(|_| is_alone));
        let old = current.map(|current| view.manifest(current)).unwrap_or_default();
        let new = promoted(source, &view.manifest(source), old.clone(), &ways[0].1.name);
        if !self.force {
            check_complete(&view, &new)?;
        }
        self.change.make(&view, &old, new).await
    }
}

/// Refuses a Binding from which a reference would be left out.
fn check_complete(view: &View, promoted: &Value) -> Result<()> {
    let rendering = Offline::new([view.manifests(), vec![promoted.clone()]].concat()).render();
    let own = rendering.warnings.iter().filter(|(about, _)| *about == identity(promoted));
    let missing = Vec::from_iter(own.filter_map(|(_, warning)| warning.strip_prefix(LEFT_OUT)));
    ensure!(
        missing.is_empty(),
        "it would run without a value that it refers to; correct that, or pass --force: {}",
        missing.join("; ")
    );
    Ok(())
}

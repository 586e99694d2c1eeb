//! `pavane build`.

use anyhow::{Context, Result};
use api_types::{Build, BuildSpec, ComponentSpec, Kind, Owner, Revision, labels, names};
use serde_json::Value;

use super::change::Change;
use crate::{cluster::Target, view::View};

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
    change: Change,
}

impl Args {
    pub async fn run(self, target: &Target) -> Result<bool> {
        let view = View::open(target).await?;
        let component = view.named(Kind::Component, &self.name)?;
        let source = view.read.get::<ComponentSpec>(&component.name).and_then(|found| found.spec.build.clone());
        let mut source =
            source.with_context(|| format!("{component} has no spec.build; add its repository and template"))?;
        if self.branch.is_some() || self.commit.is_some() {
            source.repository.revision = Revision { branch: self.branch, commit: self.commit };
        }
        let taken = view.parts(&component, &[Kind::Build]);
        let last = taken
            .iter()
            .filter_map(|build| build.name.rsplit_once("-build-")?.1.parse::<u32>().ok())
            .max()
            .unwrap_or(0);
        let name = names::as_name(&format!("{}-build-{}", component.name, u64::from(last) + 1));
        let owner = Owner::new(&component.lineage.project, &component.logical_name);
        let mut build = Build::new(
            &component.namespace,
            &name,
            BuildSpec { owner, repository: source.repository, template_ref: source.template_ref },
        );
        let tracks = view.parts(&component, &[Kind::DeploymentTrack]);
        let track = match (&self.track, tracks.as_slice()) {
            (Some(track), _) => {
                Some(view.read.resolve(Kind::DeploymentTrack, &hierarchy::Scope::owner(&build.spec.owner), track)?)
            }
            (None, [] | [_]) => tracks.first().cloned(),
            (None, _) => anyhow::bail!("{component} has several tracks; choose with --track"),
        };
        build.add_labels(track.as_ref().map(|track| (labels::TRACK, track.logical_name.as_str())));
        self.change.make(&view, &Value::Null, build.to_value()).await
    }
}

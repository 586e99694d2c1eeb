//! DeploymentTracks and their artifacts: parents, cascades, and the image that each artifact stands for.
//!
//! Watches those two kinds and Builds, and the summaries of their parents and of Deployments.
//!
//! ```text
//! Component ─ DeploymentTrack ─ Build ─▶ DeployableArtifact (records the image) ─▶ Deployment
//! ```

#[cfg(test)]
mod tests;

use std::sync::Arc;

use api_types::{
    ArtifactDetails, Build, DeployableArtifact, DeployableArtifactSpec, DeploymentTrack,
    DeploymentTrackSpec, FromBuild, Kind, Problem, Reason, given, labels,
};
use controller_runtime::{Cx, Flags, Kit, Ready, Reconciler, Service};

/// Reconciles DeploymentTracks and their artifacts.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "deploymenttrack-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
}

impl Service for Options {
    const NAME: &'static str = "deploymenttrack-controller";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        kit.watch(&[Kind::Build])
            .watch_summaries(&[Kind::Project, Kind::Component, Kind::Deployment])
            .control(Tracks)
            .control(Artifacts);
        kit.shardable();
        std::future::ready(Ok(()))
    }
}

struct Tracks;

impl Reconciler for Tracks {
    type Spec = DeploymentTrackSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<DeploymentTrackSpec>,
        track: &DeploymentTrack,
    ) -> Result<Ready, Problem> {
        cx.ignoring(
            track
                .spec
                .build_template_spec
                .as_ref()
                .map(|_| "spec.buildTemplateSpec: each Build names its own source"),
        );
        cx.require_component(&cx.summary.lineage.project, &cx.summary.lineage.component)?;
        let ready = Ready::new(
            Reason::DeploymentTrackAvailable,
            "it takes Builds, artifacts and Deployments",
        );
        cx.status
            .set("Available", true, ready.reason, &ready.message);
        Ok(ready)
    }
}

struct Artifacts;

impl Reconciler for Artifacts {
    type Spec = DeployableArtifactSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<DeployableArtifactSpec>,
        artifact: &DeployableArtifact,
    ) -> Result<Ready, Problem> {
        let lineage = cx.summary.lineage.clone();
        let target = &artifact.spec.target_artifact;
        cx.require_not_deleting(
            Kind::DeploymentTrack,
            &lineage.component_scope(),
            &lineage.track,
        )?;
        cx.status.details = match (&target.from_image_ref, &target.from_build_ref) {
            (Some(from), None) => ArtifactDetails {
                image: Some(render::image::named(from)?),
                ..Default::default()
            },
            (None, Some(from)) => built(
                from,
                &lineage.track,
                &cx.list(&lineage.component_scope()),
                &cx.status.details,
            )?,
            _ => {
                return Err(Problem::invalid(
                    "spec.targetArtifact",
                    "give one of fromBuildRef and fromImageRef",
                ));
            }
        };
        let ready = Ready::new(Reason::DeployableArtifactAvailable, "it can be deployed");
        cx.status
            .set("Available", true, ready.reason, &ready.message);
        Ok(ready)
    }

    async fn finalize(
        &self,
        cx: &mut Cx<DeployableArtifactSpec>,
        _: &DeployableArtifact,
    ) -> Result<(), Problem> {
        cx.await_users(&cx.deployments_of(&cx.summary))
    }
}

/// The image of the newest Build that `from` means. One that is `recorded` outlives its Build.
fn built(
    from: &FromBuild,
    track: &str,
    builds: &[Arc<Build>],
    recorded: &ArtifactDetails,
) -> Result<ArtifactDetails, Problem> {
    let name = given(&from.name);
    let revision = given(&from.git_revision);
    let is_meant = |build: &&Arc<Build>| match (name, revision) {
        (Some(name), _) => [build.name(), build.logical_name()].contains(&name),
        (None, Some(revision)) => {
            let source = &build.spec.repository.revision;
            let is_it = given(&source.commit).map_or(
                build.spec.followed_as() == Some(revision),
                |commit| {
                    commit == revision || (revision.len() >= 7 && commit.starts_with(revision))
                },
            );
            is_it && build.label(labels::TRACK).is_none_or(|own| own == track)
        }
        (None, None) => false,
    };
    let found = builds.iter().filter(is_meant).filter_map(|build| {
        let source = name.unwrap_or(build.name());
        Some(ArtifactDetails {
            image: Some(build.image()?.into()),
            build: Some(source.into()),
            build_order: Some(build.order()),
        })
    });
    let recorded = Some(recorded.clone()).filter(|recorded| {
        recorded.build.is_some() && name.is_none_or(|name| recorded.build.as_deref() == Some(name))
    });
    recorded
        .into_iter()
        .chain(found)
        .max_by_key(|details| details.build_order.clone())
        .ok_or_else(|| match name.or(revision) {
            Some(meant) => Problem::waiting(
                Reason::ArtifactBuildNotFound,
                format!("no Build of {meant:?} has succeeded"),
            ),
            None => Problem::invalid(
                "spec.targetArtifact.fromBuildRef",
                "give name or gitRevision",
            ),
        })
}

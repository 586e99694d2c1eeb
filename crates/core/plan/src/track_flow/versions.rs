//! What a promotion and a rollback change in a Deployment, and what its artifact asks for.

use crate::effective::Promoted;
use api_types::{
    Application, Container, DeployableArtifactSpec, Deployment, DeploymentSpec, Digests,
    WorkloadTemplate,
};
use hierarchy::{Summary, View};

/// Only the artifact travels, with its digest.
pub fn promote(from: &Deployment, to: &mut Deployment) {
    to.spec
        .deployment_artifact_ref
        .clone_from(&from.spec.deployment_artifact_ref);
    to.spec.pinned_images.clone_from(&from.spec.pinned_images);
}

/// Takes a revision's spec, but for what a rollback leaves as it is.
pub fn roll_back(now: &mut Deployment, revision: Deployment, pinned_images: Digests) {
    now.spec = DeploymentSpec {
        release_state: now.spec.release_state,
        revision_history_limit: now.spec.revision_history_limit,
        pinned_groups: std::mem::take(&mut now.spec.pinned_groups),
        pinned_images,
        restarted_at: now.spec.restarted_at.take(),
        ..revision.spec
    };
}

/// The `application` of a Deployment's artifact, and that artifact as a message names it.
fn promoted_application(
    view: &View,
    summary: &Summary,
    deployment: &Deployment,
) -> (String, Option<Application>) {
    let name = &deployment.spec.deployment_artifact_ref;
    let artifact = view
        .find::<DeployableArtifactSpec>(&summary.lineage.track_scope(), name)
        .ok();
    let application =
        artifact.and_then(|artifact| artifact.spec.configuration.clone()?.application);
    (format!("DeployableArtifact {name}"), application)
}

/// What has been promoted to a Deployment. Its one container's image is the artifact's.
pub fn promoted(view: &View, summary: &Summary, deployment: &Deployment) -> Promoted {
    Promoted {
        workload: WorkloadTemplate {
            containers: [("main".into(), Container::default())].into(),
            ..Default::default()
        },
        class_name: None,
        application: promoted_application(view, summary, deployment),
    }
}

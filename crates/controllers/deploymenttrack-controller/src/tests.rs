use std::sync::Arc;

use api_types::{BUILD_COMPLETED, Build, FromBuild, ImageStatus, Kind, Reason, labels};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::{Options, built};

lifecycle_tests!(
    tracks,
    Lifecycle {
        harness: Harness::of(organization(tracked("cart", "cart:1"))),
        object: "DeploymentTrack/cart",
        reason: Reason::DeploymentTrackAvailable,
        changes: &["patch deploymenttracks"],
        without: |harness| harness.control.remove("Component/cart"),
        missing: Reason::NotFound(Kind::Component),
        cleanup: &[
            "delete deployableartifacts",
            "delete deployments",
            "patch deploymenttracks"
        ],
    }
);

lifecycle_tests!(
    artifacts,
    Lifecycle {
        harness: Harness::of(organization(tracked("cart", "cart:1").into_iter().take(3))),
        object: "DeployableArtifact/cart",
        reason: Reason::DeployableArtifactAvailable,
        changes: &["patch deployableartifacts"],
        without: |harness| harness.control.remove("DeploymentTrack/cart"),
        missing: Reason::NotFound(Kind::DeploymentTrack),
        cleanup: &["patch deployableartifacts"],
    }
);

fn build(name: &str, succeeded: bool) -> Arc<Build> {
    let mut build = Build::new("org", name, Default::default());
    build.set_annotation(labels::BUILD_ORDER, Some(name.into()));
    build.status.set(BUILD_COMPLETED, succeeded, "", "");
    build.status.details.image_status = Some(ImageStatus {
        image: format!("image:{name}"),
    });
    Arc::new(build)
}

#[test]
fn a_revision_means_its_newest_success_even_after_that_is_deleted() {
    let from = FromBuild {
        git_revision: Some("main".into()),
        name: None,
    };
    let first = built(
        &from,
        "t",
        &[build("1", true), build("2", true), build("3", false)],
        &Default::default(),
    )
    .unwrap();
    assert_eq!(first.image.as_deref(), Some("image:2"));
    assert_eq!(built(&from, "t", &[build("1", true)], &first), Ok(first));
    assert_eq!(
        built(&from, "t", &[], &Default::default())
            .unwrap_err()
            .reason,
        "ArtifactBuildNotFound"
    );
}

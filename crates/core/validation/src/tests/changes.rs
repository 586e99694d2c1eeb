use api_types::labels;
use fixtures::*;

use super::{fields, summary};
use crate::{changes, default_labels};

#[test]
fn parents_and_sources_can_not_change_but_the_rest_can() {
    let [_, track, artifact, deployment] = tracked("cart", "image");
    let own_group = with(
        group("g", "k", "v"),
        "metadata: {labels: {openchoreo.dev/project: a}}",
    );
    let on_track = with(
        build("b", "cart", "job", "r"),
        "metadata: {labels: {openchoreo.dev/deployment-track: main}}",
    );
    for (old, edit, refused) in [
        (
            workload("cart", "i"),
            "spec: {owner: {projectName: a, componentName: b}}",
            &["spec.owner"][..],
        ),
        (workload("cart", "i"), "spec: {containers: null}", &[]),
        (
            track,
            "metadata: {labels: {openchoreo.dev/component: web}}",
            &["metadata.labels.openchoreo.dev/component"],
        ),
        (
            deployment,
            "metadata: {labels: {openchoreo.dev/environment: staging}}",
            &[],
        ),
        (
            own_group,
            "metadata: {labels: {openchoreo.dev/project: b}}",
            &[],
        ),
        (
            on_track.clone(),
            "metadata: {labels: {openchoreo.dev/deployment-track: next}}",
            &["metadata.labels.openchoreo.dev/deployment-track"],
        ),
        (
            on_track,
            "spec: {repository: {url: other}}",
            &["spec.repository"],
        ),
        (
            artifact,
            "spec: {targetArtifact: null, configuration: null}",
            &["spec.targetArtifact"],
        ),
    ] {
        let new = with(old.clone(), edit);
        assert_eq!(
            fields(changes((&summary(&old), &old), (&summary(&new), &new))),
            refused,
            "{edit}"
        );
    }
}

#[test]
fn a_label_is_filled_in_only_where_it_would_hide_nothing() {
    let filled = |edit: &str| {
        let manifest = with(workload("cart", "i"), edit);
        Value::from_iter(default_labels(&summary(&manifest), &manifest))
    };
    let all = json!({ labels::ORGANIZATION: ORG, labels::NAME: "cart", labels::PROJECT: "default", labels::COMPONENT: "cart" });
    assert_eq!(filled("{}"), all);
    for (edit, left_out) in [
        (
            "metadata: {labels: {core.choreo.dev/project-name: default}}",
            labels::PROJECT,
        ),
        (
            "metadata: {labels: {openchoreo.dev/organization: other}}",
            labels::ORGANIZATION,
        ),
        ("metadata: {name: ''}", labels::NAME),
        (
            &format!("metadata: {{name: {}}}", "c".repeat(64)),
            labels::NAME,
        ),
    ] {
        assert_eq!(
            filled(edit),
            with(all.clone(), &format!("{left_out}: null")),
            "{edit}"
        );
    }
}

//! What is read from one object.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
};

use api_types::{Kind, Owner, PlaneRef, Problem, Reason, Remedy, labels};
use fixtures::*;

use super::summary;
use crate::{Scope, Summary, first_plane};

fn is_in(summary: &Summary, scope: &Scope) -> bool {
    summary.scopes().contains(&(ORG, scope.clone()))
}

#[test]
fn both_spellings_name_the_same_parents() {
    let labelled = |labels: Value| {
        summary(
            json!({ "apiVersion": api_types::API_VERSION, "kind": "DeploymentTrack", "metadata": { "name": "t", "labels": labels } }),
        )
    };
    let new = json!({ labels::PROJECT: "shop", labels::COMPONENT: "cart", labels::NAME: "main" });
    let old = json!({ "core.choreo.dev/project-name": "shop", "core.choreo.dev/component-name": "cart", "core.choreo.dev/name": "main" });
    assert_eq!(labelled(new), labelled(old.clone()));
    assert_eq!(
        Vec::from_iter(labelled(old).lineage.labels()),
        [(labels::PROJECT, "shop"), (labels::COMPONENT, "cart")]
    );
}

#[test]
fn the_owner_field_wins_over_a_label_unless_it_is_empty() {
    let labelled = with(
        component("cart", "Service"),
        "metadata: {labels: {openchoreo.dev/project: other}}",
    );
    assert_eq!(summary(labelled.clone()).lineage.project, "default");
    assert_eq!(
        summary(with(labelled, "spec: {owner: {projectName: ''}}"))
            .lineage
            .project,
        "other"
    );
}

#[test]
fn missing_parents_are_named() {
    for (kind, missing) in [
        ("DeploymentTrack", &[labels::COMPONENT][..]),
        ("DeployableArtifact", &[labels::COMPONENT, labels::TRACK]),
        (
            "Deployment",
            &[labels::COMPONENT, labels::TRACK, labels::ENVIRONMENT],
        ),
        (
            "Endpoint",
            &[
                labels::COMPONENT,
                labels::TRACK,
                labels::ENVIRONMENT,
                labels::DEPLOYMENT,
            ],
        ),
    ] {
        let orphan = summary(with(
            ours(kind, "o", json!({})),
            "metadata: {labels: {openchoreo.dev/project: shop}}",
        ));
        assert_eq!(
            orphan.check_parents().unwrap_err().message,
            format!(
                "metadata.labels: add {}, to name the parents",
                missing.join(", ")
            )
        );
    }
    assert_eq!(
        tracked("cart", "i").map(|part| summary(part).check_parents()),
        [Ok(()), Ok(()), Ok(()), Ok(())]
    );
}

#[test]
fn a_logical_name_is_unique_among_its_siblings() {
    let [component, track, artifact, deployment] = tracked("cart", "i");
    let endpoint = with(
        deployment.clone(),
        "{kind: Endpoint, metadata: {labels: {openchoreo.dev/deployment: first}}}",
    );
    let cart = Scope::owner(&Owner::new("default", "cart"));
    for (manifest, siblings) in [
        (component, Scope::project("default")),
        (group("g", "k", "v"), Scope::organization()),
        (
            with(
                group("g", "k", "v"),
                "metadata: {labels: {openchoreo.dev/project: shop}}",
            ),
            Scope::project("shop"),
        ),
        (track, cart.clone()),
        (workload("cart", "i"), cart.clone()),
        (artifact, cart.track("main")),
        (deployment, cart.track("main").within("development")),
        (
            endpoint,
            cart.track("main").within("development").deployment("first"),
        ),
        (pipeline(&[]), Scope::organization()),
    ] {
        let found = summary(manifest);
        assert_eq!(found.siblings(), siblings, "{found}");
        assert!(
            is_in(&found, &siblings.named(&found.logical_name))
                && is_in(&found, &siblings.named(&found.name)),
            "{found}"
        );
    }
}

#[test]
fn an_object_is_found_only_under_the_parents_that_it_names() {
    let placed = summary(release("cart", &[]));
    for scope in [
        Scope::project_in("default", "development"),
        Scope::component("default", "cart").within("development"),
        Scope::referring("self", "cart"),
    ] {
        assert!(is_in(&placed, &scope), "{scope:?}");
    }
    let bare = summary(pipeline(&[]));
    assert_eq!(
        bare.scopes(),
        [
            (ORG, Scope::organization()),
            (ORG, Scope::organization().named("default"))
        ]
    );
    assert_eq!(
        (bare.to_string().as_str(), bare.org()),
        ("DeploymentPipeline default", ORG)
    );
    assert_eq!(
        summary(ours("Organization", "acme", json!({}))).org(),
        "acme"
    );
}

#[test]
fn a_scope_is_known_by_its_names_as_label_values() {
    let long = "c".repeat(70);
    let spelt = Scope::component("shop", &long).track("main");
    let labelled = Scope::component("shop", &api_types::names::label_value(&long)).track("main");
    assert_eq!(
        (&spelt, spelt.component_name()),
        (&labelled, Some(long.as_str()))
    );
    let state = RandomState::new();
    let hashes = HashSet::from(
        [&spelt, &labelled, &Scope::project("shop")].map(|scope| state.hash_one(scope)),
    );
    assert_eq!(hashes.len(), 2);
}

#[test]
fn an_inventory_puts_its_owner_on_each_plane_and_in_each_namespace() {
    let status = "status: {plane: {namespace: default, name: east}, resources: [{namespace: a}, {namespace: ''}],
        otherPlanes: [{plane: {namespace: default, name: west}, resources: [{namespace: b}]}]}";
    let found = summary(with(release("r", &[]), &status.replace('\n', "")));
    let [east, west] = ["east", "west"].map(|name| PlaneRef::data(ORG, name));
    assert!(found.uses_a_plane() && !summary(release("r", &[])).uses_a_plane());
    assert!(
        is_in(&found, &Scope::on_plane(&west))
            && is_in(&found, &Scope::in_plane_namespace(&east, "a"))
    );
    assert!(
        !is_in(&found, &Scope::in_plane_namespace(&east, "b"))
            && !is_in(&found, &Scope::in_plane_namespace(&east, ""))
    );
}

#[test]
fn an_owner_with_no_status_yet_holds_the_plane_that_it_noted_in_its_own_organization() {
    let noting = |organization: &str| {
        with(
            release("r", &[]),
            &format!("metadata: {{annotations: {{pavane.dev/first-plane: {organization}/east}}}}"),
        )
    };
    let holds = |organization: &str, manifest| {
        summary(manifest)
            .scopes()
            .iter()
            .any(|(_, scope)| *scope == Scope::on_plane(&PlaneRef::data(organization, "east")))
    };
    assert!(holds(ORG, noting(ORG)));
    assert!(
        !holds("other", noting("other"))
            && !holds(ORG, with(noting(ORG), "status: {conditions: []}"))
    );
    let meta = api_types::decode(&noting(ORG)["metadata"]).unwrap();
    assert_eq!(
        first_plane(Kind::Build, &meta).unwrap().kind(),
        Kind::BuildPlane
    );
}

#[test]
fn readiness_is_of_this_generation_and_says_what_would_help() {
    let reports = |reason| reporting(reason, release("r", &[]));
    let remedy = |manifest| {
        summary(manifest)
            .readiness()
            .err()
            .map(|problem| problem.remedy)
    };
    assert_eq!(remedy(reports(Reason::ResourcesActive)), None);
    assert_eq!(
        remedy(with(
            reports(Reason::ResourcesActive),
            "metadata: {generation: 2}"
        )),
        Some(Remedy::InProgress)
    );
    assert_eq!(
        remedy(reports(Reason::PruneInProgress)),
        Some(Remedy::InProgress)
    );
    assert_eq!(
        summary(reports(Reason::ApplyFailed)).readiness(),
        Err(Problem::waiting(Reason::ApplyFailed, "Release r: why"))
    );
    let mut stalled = reports(Reason::ApplyFailed);
    let condition = with(
        stalled["status"]["conditions"][0].clone(),
        "{type: Stalled, status: 'True'}",
    );
    stalled["status"]["conditions"]
        .as_array_mut()
        .unwrap()
        .push(condition);
    assert_eq!(remedy(stalled), Some(Remedy::Edit));
    assert!(
        summary(reports(Reason::ResourcesSuspended)).is_at_rest()
            && !summary(reports(Reason::ApplyFailed)).is_at_rest()
    );
}

#[test]
fn only_a_controlling_owner_counts_as_the_maker() {
    let mut made = made_by(&component("cart", "Service"), release("r", &[]));
    assert_eq!(
        summary(made.clone()).controller.as_deref(),
        Some("Component-cart")
    );
    made["metadata"]["ownerReferences"][0]["controller"] = false.into();
    assert_eq!(summary(made).controller, None);
}

#[test]
fn a_summary_needs_only_its_stated_fields_and_survives_packing() {
    use serde::de::DeserializeSeed;
    let plane = serde_json::json!({ "namespace": "org", "name": "p", "build": true });
    let resources = serde_json::json!([{ "namespace": "home", "kind": "Job" }]);
    let condition = |name: &str| serde_json::json!({ "type": name, "status": "True", "reason": "R", "message": "m", "observedGeneration": 3, "lastTransitionTime": "2026-01-02T00:00:00Z" });
    let meta = serde_json::json!({
        "name": "n", "namespace": "org", "uid": "u", "generation": 3, "creationTimestamp": "2026-01-01T00:00:00Z",
        "deletionTimestamp": "2026-01-03T00:00:00Z", "annotations": { "pavane.dev/first-plane": "org/first" },
        "labels": { "openchoreo.dev/name": "l", "openchoreo.dev/deployment-track": "t", "openchoreo.dev/deployment": "d" },
        "ownerReferences": [{ "apiVersion": "v", "kind": "K", "name": "o", "uid": "maker", "controller": true }],
    });
    let meta = api_types::decode(&meta).unwrap();
    let conditions = ["Ready", "Stalled", "DeletionBlocked"].map(condition);
    let bodies = [
        serde_json::json!({ "spec": { "environment": "e", "other": 1 } }),
        serde_json::json!({
            "spec": { "owner": { "projectName": "p", "componentName": "c" }, "environmentName": "e", "dataPlaneRef": "x", "deploymentArtifactRef": "y", "apiName": "z" },
            "status": { "conditions": conditions, "plane": plane, "resources": resources, "otherPlanes": [{ "plane": plane, "resources": resources }] },
        }),
    ];
    for (kind, body) in api_types::Kind::ALL
        .iter()
        .flat_map(|kind| bodies.iter().map(move |body| (*kind, body)))
    {
        let summary = crate::Summary::of(kind, &meta, body);
        let picked = crate::Summary::FIELDS.deserialize(body).unwrap();
        assert_ne!(picked, *body);
        assert_eq!(crate::Summary::of(kind, &meta, &picked), summary);
        assert_eq!(crate::PackedSummary::of(&summary).unpack(), summary);
    }
}

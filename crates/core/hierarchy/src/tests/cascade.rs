//! What a deletion takes with it.

use fixtures::*;

use super::summary;
use crate::children;

fn takes(parent: &Value, child: &Value) -> bool {
    let parent = summary(parent.clone());
    let child = summary(child.clone());
    let scopes = child.scopes();
    let waves = children(&parent, &parent.logical_name);
    waves.iter().any(|wave| {
        wave.kinds.contains(&child.kind) && scopes.iter().any(|(_, scope)| *scope == wave.scope)
    })
}

#[test]
fn each_parent_takes_its_own_children_and_not_those_of_a_namesake() {
    let [cart, track, artifact, deployment] = tracked("cart", "image");
    let [_, other_track, other_artifact, other_deployment] = tracked("web", "image");
    let endpoint = |deployment: &Value| {
        with(
            deployment.clone(),
            "{kind: Endpoint, metadata: {labels: {openchoreo.dev/deployment: first}}}",
        )
    };
    let environment =
        |name: &str, plane: &str| ours("Environment", name, json!({ "dataPlaneRef": plane }));
    let exposing = |api: &str| ours("APIBinding", "b", json!({ "apiName": api }));
    let elsewhere = with(cart.clone(), "spec: {owner: {projectName: other}}");
    let cases = [
        (
            plane("DataPlane", "default"),
            environment("e", ""),
            environment("e", "other"),
        ),
        (
            environment("staging", ""),
            binding("cart", "staging", "i"),
            binding("cart", "production", "i"),
        ),
        (
            ours("Project", "default", json!({})),
            cart.clone(),
            elsewhere,
        ),
        (cart.clone(), track.clone(), other_track),
        (
            ours("API", "api", json!({})),
            exposing("api"),
            exposing("other"),
        ),
        (track, artifact.clone(), other_artifact),
        (
            deployment.clone(),
            endpoint(&deployment),
            endpoint(&other_deployment),
        ),
        (
            ours("Organization", ORG, json!({})),
            plane("BuildPlane", "p"),
            group("g", "k", "v"),
        ),
    ];
    for (parent, own, other) in cases {
        assert!(
            takes(&parent, &own) && !takes(&parent, &other),
            "{}",
            name_of(&parent)
        );
    }
    assert_eq!(children(&summary(workload("cart", "i")), "cart"), []);
    assert!(!takes(&artifact, &deployment));
}

//! What a promotion and a rollback change, in each of the four kinds.

use api_types::{DeploymentPipelineSpec, PinnedGroup, ReleaseState, labels};
use fixtures::*;
use hierarchy::Pins;

use super::{cart, summary, view};
use crate::{Placement, promotion::*};

const OWN: &str =
    "spec: {releaseState: Suspend, revisionHistoryLimit: 3, pinnedGroups: {g: {replaces: r}}}";

fn placement(manifest: &Value) -> Placement {
    Placement::of(&view([manifest.clone()]), &summary(manifest)).unwrap()
}

/// Each kind, with a patch that makes it run something else.
fn each_kind() -> [(Value, &'static str); 4] {
    let [_, _, _, deployment] = tracked("cart", "i");
    let image = "spec: {workloadSpec: {containers: {main: {image: newer}}}}";
    let of = |kind: &str| (cart(&format!("kind: {kind}Binding")), image);
    [
        of("Service"),
        of("WebApplication"),
        of("ScheduledTask"),
        (deployment, "spec: {deploymentArtifactRef: newer}"),
    ]
}

#[test]
fn the_target_gets_what_runs_and_keeps_what_is_its_own() {
    for (manifest, newer) in each_kind() {
        let source = with(manifest.clone(), newer);
        let target = with(manifest, OWN);
        let found = promoted(
            &summary(&source),
            &placement(&source),
            Some(&placement(&target)),
            "staging",
        );
        assert_eq!(
            (found.runs(), found.release_state(), found.pins().len()),
            (Some("newer"), ReleaseState::Suspend, 1)
        );
        assert_eq!(
            found.metadata().annotations.as_ref().unwrap()[labels::PROMOTED_FROM],
            "development"
        );
    }
}

#[test]
fn a_first_promotion_carries_nothing_of_the_sources_own() {
    let travelling = "spec: {className: small, apis: {api: {type: REST, className: default}}, inheritedApplication: {args: [a]}}";
    let source = with(
        with(cart(travelling), OWN),
        "spec: {application: {args: [own]}}",
    );
    let found = promoted(&summary(&source), &placement(&source), None, "staging").to_value();
    assert_eq!(
        found["spec"],
        with(
            cart(travelling),
            "spec: {environment: staging, releaseState: Active}"
        )["spec"]
    );
    assert_eq!(
        json!([
            found["metadata"]["name"],
            found["metadata"]["labels"][labels::ENVIRONMENT]
        ]),
        json!(["cart-staging", "staging"])
    );

    let [_, _, _, deployment] = tracked("cart", "i");
    let found = promoted(
        &summary(&deployment),
        &placement(&with(deployment.clone(), OWN)),
        Some(&placement(&source)),
        "staging",
    )
    .to_value();
    assert_eq!(
        json!([found["spec"], found["metadata"]["labels"][labels::TRACK]]),
        json!([{ "deploymentArtifactRef": "cart" }, "main"])
    );
}

#[test]
fn a_rollback_restores_the_spec_but_not_whether_it_runs() {
    for (manifest, newer) in each_kind() {
        let then = placement(&manifest);
        let mut now = placement(&with(
            with(manifest, newer),
            "{spec: {revisionHistoryLimit: 3}, status: {revision: {number: 7, digest: d}}}",
        ));
        now.set_release_state(ReleaseState::Undeploy);
        let pins = Pins::from([("g".into(), PinnedGroup::default())]);
        now.set_pins(pins.clone());
        now.change_own_application(|own| own.replicas = Some(5));
        let restored = now
            .at_revision(&then.as_revision(), Default::default())
            .unwrap();
        assert_eq!(restored.own_application().unwrap().replicas, Some(5));
        assert_eq!(restored.version_digest(), then.version_digest());
        assert_eq!(
            (restored.runs(), restored.release_state(), restored.pins()),
            (then.runs(), ReleaseState::Undeploy, &pins)
        );
        assert_eq!(
            (
                &restored.to_value()["spec"]["revisionHistoryLimit"],
                restored.revision().unwrap().number
            ),
            (&json!(3), 7)
        );
    }
}

#[test]
fn it_goes_only_along_a_path_under_either_name_of_an_environment() {
    let view = view([logically("qa", ours("Environment", "test", json!({})))]);
    let spec =
        typed::<DeploymentPipelineSpec>(pipeline(&[("development", "qa"), ("test", "production")]))
            .spec;
    assert_eq!(paths_to(&view, &spec, "test"), [("development", "qa")]);
    assert!(
        check_path(&view, &spec, "qa", "production").is_ok()
            && check_path(&view, &spec, "development", "production").is_err()
    );
    assert!(
        check_on_pipeline(&view, &spec, "production").is_ok()
            && check_on_pipeline(&view, &spec, "staging").is_err()
    );
}

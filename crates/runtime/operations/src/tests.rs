//! Operations over recorded objects.

use std::time::Duration;

use api_types::{Kind, Reason, ReleaseState, labels};
use fixtures::*;
use kube_cache::recorder::Recorder;

use crate::{tree::*, *};

async fn watch(own: impl IntoIterator<Item = Value>) -> (Recorder, ControlPlane) {
    let server = Recorder::default();
    for manifest in organization([component("cart", "Service")].into_iter().chain(own)) {
        server.put(manifest);
    }
    let plane = ControlPlane::watch(server.client(), ORG).await.unwrap();
    (server, plane)
}

fn cart() -> Selector {
    Selector {
        component: "cart".into(),
        track: None,
    }
}

fn running(environment: &str, image: &str) -> Value {
    reporting(Reason::ResourcesActive, binding("cart", environment, image))
}

fn to(environment: &str) -> Promotion {
    Promotion {
        which: cart(),
        to: environment.into(),
        from: None,
        force: false,
    }
}

#[tokio::test]
async fn the_rows_follow_the_pipeline_and_a_typing_error_gets_a_suggestion() {
    let failing = reporting(
        Reason::ResourceHealthDegraded,
        binding("cart", "production", "cart:1"),
    );
    let (_, plane) = watch([failing, running("staging", "cart:2")]).await;
    let rows = status(&plane, None)
        .unwrap()
        .into_iter()
        .map(|row| json!([row.environment, row.health]));
    assert_eq!(
        Value::from_iter(rows),
        json!([
            ["staging", "Ready"],
            ["production", "ResourceHealthDegraded"]
        ])
    );
    assert!(
        status(&plane, Some("crat"))
            .unwrap_err()
            .to_string()
            .ends_with("did you mean cart?")
    );
}

#[tokio::test]
async fn a_cause_is_spelt_out_once_at_the_lowest_object_that_has_it() {
    let record = "status: {plane: {namespace: default, name: default}, resources: [{id: d, version: v1, kind: Deployment, name: d, healthStatus: Degraded, cause: {reason: OOMKilled, message: memory}}]}";
    for (reason, cause) in [
        (Reason::ResourceHealthDegraded, "ResourceHealthDegraded"),
        (Reason::InvalidConfiguration, "InvalidConfiguration: why"),
    ] {
        let bound = reporting(reason, binding("cart", "development", "i"));
        let release = made_by(
            &bound,
            with(reporting(Reason::OOMKilled, release("cart", &[])), record),
        );
        let (_, plane) = watch([bound, release]).await;
        let tree = Node::of(&plane, &plane.named(Kind::Component, "cart").unwrap());
        let chain = std::iter::successors(tree.children.first(), |node| node.children.first());
        assert_eq!(
            Vec::from_iter(chain.map(|node| node.cause.as_deref().unwrap())),
            [cause, "OOMKilled", "memory"]
        );
    }
}

#[tokio::test]
async fn a_promotion_writes_only_when_told_to_and_keeps_a_field_that_it_does_not_know() {
    let target = with(running("staging", "cart:1"), "spec: {fromTheFuture: true}");
    let (server, plane) = watch([running("development", "cart:2"), target]).await;
    let mut change = promote(&plane, &to("staging")).unwrap();
    assert!(server.take_writes().is_empty());
    let [_, after] = change.specs();
    let spec = &after.unwrap()["spec"];
    assert_eq!(
        json!([
            spec["workloadSpec"]["containers"]["main"]["image"],
            spec["fromTheFuture"]
        ]),
        json!(["cart:2", true])
    );

    change = promote(&plane, &to("production")).unwrap();
    change.write(&plane, false).await.unwrap();
    let writes = server.take_writes();
    assert_eq!(
        (
            writes.len(),
            writes[0].verb,
            &writes[0].body["metadata"]["annotations"][labels::PROMOTED_FROM]
        ),
        (1, "create", &json!("staging"))
    );
}

#[tokio::test]
async fn a_promotion_is_refused_off_the_paths_or_unless_its_source_is_whole() {
    let lacking = with(
        running("development", "i"),
        "spec: {inheritedApplication: {envFrom: [{configurationGroupRef: {name: unknown}}]}}",
    );
    for (source, target, cause) in [
        (running("development", "i"), "development", "no such path"),
        (
            running("development", "i"),
            "production",
            "not deployed in staging",
        ),
        (binding("cart", "development", "i"), "staging", "not Ready"),
        (lacking, "staging", "without a value"),
    ] {
        let (_, plane) = watch([source]).await;
        assert!(
            promote(&plane, &to(target))
                .unwrap_err()
                .to_string()
                .contains(cause),
            "{cause}"
        );
        assert_eq!(
            promote(
                &plane,
                &Promotion {
                    force: true,
                    ..to(target)
                }
            )
            .is_ok(),
            target == "staging"
        );
    }
}

#[tokio::test]
async fn a_rollback_goes_to_the_newest_revision_that_differs() {
    let revision = |number: i64, image: &str| {
        let spec = api_types::revision_of(
            &typed::<api_types::ServiceBindingSpec>(binding("cart", "staging", image)).spec,
        );
        object(
            "apps/v1",
            "ControllerRevision",
            &format!("r{number}"),
            &json!({ "revision": number, "data": { "spec": spec } }).to_string(),
        )
    };
    let (_, plane) = watch([
        running("staging", "cart:3"),
        revision(1, "cart:1"),
        revision(2, "cart:2"),
        revision(3, "cart:3"),
    ])
    .await;
    let listed = history(&plane, &cart(), "staging")
        .await
        .unwrap()
        .into_iter()
        .map(|found| json!([found.runs, found.current]));
    assert_eq!(
        Value::from_iter(listed),
        json!([["cart:1", false], ["cart:2", false], ["cart:3", true]])
    );
    for (number, image) in [(None, "cart:2"), (Some(1), "cart:1")] {
        let [_, after] = rollback(&plane, &cart(), "staging", number)
            .await
            .unwrap()
            .specs();
        assert_eq!(
            after.unwrap()["spec"]["workloadSpec"]["containers"]["main"]["image"],
            image
        );
    }
    assert!(rollback(&plane, &cart(), "staging", Some(9)).await.is_err());
}

#[tokio::test]
async fn in_a_history_of_format_2_a_return_marks_what_it_left_and_a_scale_is_no_version() {
    let revision = |(number, (image, replicas)): (i64, (&str, i32))| {
        let spec = with(
            binding("cart", "staging", image),
            &format!("spec: {{application: {{replicas: {replicas}}}}}"),
        )["spec"]
            .take();
        let body = json!({ "revision": number, "data": { "spec": spec } }).to_string();
        object(
            "apps/v1",
            "ControllerRevision",
            &format!("r{number}"),
            &body,
        )
    };
    let past = [
        ("cart:0", 1),
        ("cart:1", 1),
        ("cart:bad", 1),
        ("cart:1", 1),
        ("cart:1", 5),
    ];
    let now = with(
        running("staging", "cart:1"),
        "spec: {application: {replicas: 5}}",
    );
    let (_, plane) = watch((1..).zip(past).map(revision).chain([now])).await;
    let listed = history(&plane, &cart(), "staging").await.unwrap();
    assert_eq!(
        (listed.len(), listed[2].fate),
        (5, api_types::Fate::RolledBack)
    );
    let [_, after] = rollback(&plane, &cart(), "staging", None)
        .await
        .unwrap()
        .specs();
    let spec = &after.unwrap()["spec"];
    assert_eq!(
        json!([
            spec["workloadSpec"]["containers"]["main"]["image"],
            spec["application"]["replicas"]
        ]),
        json!(["cart:0", 5])
    );
}

#[tokio::test(start_paused = true)]
async fn a_change_is_done_only_in_the_state_that_it_asked_for() {
    let (_, plane) = watch([reporting(
        Reason::ResourcesSuspended,
        binding("cart", "staging", "i"),
    )])
    .await;
    let follow = async |state| {
        set_state(&plane, &cart(), "staging", state)
            .unwrap()
            .follow(&plane, Duration::from_secs(300), |_| ())
            .await
    };
    assert_eq!(
        follow(ReleaseState::Suspend).await,
        Outcome::Done("why".into())
    );
    assert_eq!(
        follow(ReleaseState::Active).await,
        Outcome::TimedOut("ServiceBinding cart-staging: why".into())
    );
}

#[tokio::test]
async fn a_build_gets_the_next_number_and_logs_are_looked_for_in_the_projects_namespace() {
    let earlier = fixtures::build("cart-build-9", "cart", "job", "app");
    let mut buildable = component("cart", "Service");
    buildable["spec"]["build"] = with(earlier["spec"].clone(), "owner: null");
    let (_, plane) = watch([buildable, earlier]).await;
    assert_eq!(
        crate::build(&plane, "cart", None, None).unwrap().about.name,
        "cart-build-10"
    );
    let pods = logs::in_environment(&plane, "cart", None, None).unwrap();
    assert_eq!(
        (pods.server.as_str(), pods.namespace),
        (
            "https://plane.test",
            api_types::names::project_namespace(ORG, "default", "development")
        )
    );
}

#[test]
fn a_diff_shows_which_of_a_secrets_values_change_and_not_what_they_are() {
    let holding = |value: &str| {
        stored(release(
            "r",
            &[secret("s", json!({ "same": "hunter2", "changed": value }))],
        ))
    };
    let found = diff(organization([holding("old")]), vec![holding("new")]).unwrap();
    assert_eq!(
        found.changes[0].after.as_ref().unwrap()["data"],
        json!({ "same": "(hidden)", "changed": "(hidden, changed)" })
    );
    assert!(
        diff(organization([holding("old")]), vec![holding("old")])
            .unwrap()
            .changes
            .is_empty()
    );
}

#[tokio::test]
async fn the_cache_gives_a_manifest_whole_but_for_a_planes_credential() {
    let applied = format!(
        "metadata: {{annotations: {{{}: 'as applied'}}}}",
        labels::LAST_APPLIED
    );
    let newer = with(
        with(component("mail", "Service"), "spec: {fromTheFuture: 1}"),
        &applied,
    );
    let with_token = with(
        plane("DataPlane", "edge"),
        "spec: {kubernetesCluster: {auth: {bearerToken: {value: hidden}}}}",
    );
    let (_, cache) = watch([newer, with(with_token, &applied)]).await;
    let manifest = |kind, name| cache.manifest(&cache.named(kind, name).unwrap());

    let mail = manifest(Kind::Component, "mail");
    assert_eq!(
        json!([
            mail["kind"],
            mail["spec"]["fromTheFuture"],
            mail["metadata"]["annotations"][labels::LAST_APPLIED]
        ]),
        json!(["Component", 1, "as applied"])
    );
    let edge = manifest(Kind::DataPlane, "edge").to_string();
    assert!(
        edge.contains("bearerToken") && !edge.contains("hidden") && !edge.contains("as applied"),
        "{edge}"
    );
}

#[tokio::test]
async fn a_deployments_rollout_is_not_mistaken_for_that_of_a_binding_of_its_name() {
    let rollout = |name: &str, image: &str| {
        let candidate = json!({ "version": "2", "replaces": "1", "image": image, "service": "s" });
        ours(
            "Rollout",
            name,
            json!({ "owner": owner("web"), "environment": "development", "attempt": 1, "candidate": candidate }),
        )
    };
    let own = rollout(&plan::rollout_name(Kind::Deployment, "web"), "web:2");
    let (_, cache) = watch(
        tracked("web", "web:1")
            .into_iter()
            .chain([own, rollout("web", "other:2")]),
    )
    .await;
    let which = Selector {
        component: "web".into(),
        track: None,
    };
    assert_eq!(
        rollouts::progress(&cache, &which, "development")
            .unwrap()
            .candidate
            .unwrap(),
        "web:2"
    );
}

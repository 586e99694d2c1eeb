//! Whole reviews, against a store of manifests.

use api_types::labels;
use controller_runtime::{Store, Writer};
use fixtures::*;
use kube_cache::recorder::Recorder;

use crate::{approval, mutate, reach, review, validate};

fn store() -> Store {
    let guarded = "spec: {promotionPaths: [{sourceEnvironmentRef: development, targetEnvironmentRefs: [{name: production, requiresApproval: true}]}]}";
    let using = "spec: {application: {envFrom: [{configurationGroupRef: {name: used}}]}}";
    let store = Store::of([]);
    reach::index(&store);
    let own = [
        with(pipeline(&[]), guarded),
        component("cart", "Service"),
        with(binding("cart", "production", "cart:1"), using),
    ];
    for manifest in organization(own) {
        store.put(manifest);
    }
    store
}

async fn answer(
    manifest: Value,
    decide: impl AsyncFnOnce(&review::Review) -> Result<review::Allowed, api_types::Problem>,
) -> Value {
    let request = json!({
        "uid": "7", "operation": "CREATE", "namespace": ORG, "userInfo": { "username": "developer" }, "object": manifest,
        "kind": { "group": "", "version": "", "kind": manifest["kind"] },
        "resource": { "group": "", "version": "", "resource": "" },
    });
    let body = json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request });
    let write = Writer {
        store: store(),
        ..Writer::new(Recorder::default().client(), "admission")
    };
    json!(review::answer(&write, serde_json::from_value(body).unwrap(), decide).await)["response"]
        .take()
}

async fn verdict(manifest: Value) -> Value {
    let write = Writer::new(Recorder::default().client(), "admission");
    answer(manifest, async |review| {
        validate::verdict(review, &write, &Default::default()).await
    })
    .await
}

#[tokio::test]
async fn a_refusal_names_the_object_and_the_cause() {
    let refused = verdict(binding("cart", "staging", "cart:1")).await;
    let message = "ServiceBinding cart-staging: its environment: \"staging\" is not on the project's pipeline; add a path to it";
    assert_eq!(
        json!([
            refused["uid"],
            refused["allowed"],
            refused["status"]["code"],
            refused["status"]["message"]
        ]),
        json!(["7", false, 403, message])
    );
}

#[tokio::test]
async fn a_missing_reference_is_only_warned_of() {
    let allowed = verdict(workload("other", "other:1")).await;
    assert_eq!(allowed["allowed"], true);
    assert_eq!(
        allowed["warnings"],
        json!(["Workload other: spec.owner.componentName: Component \"other\" does not exist yet"])
    );
}

#[tokio::test]
async fn only_what_reaches_a_guarded_environment_needs_approval() {
    for (name, needed) in [("used", &["production"][..]), ("unused", &[])] {
        let found = answer(group(name, "key", "value"), async |review| {
            Ok(review::Allowed {
                warnings: approval::needed(review).into_iter().collect(),
                patch: None,
            })
        });
        assert_eq!(found.await["warnings"], json!(needed));
    }
}

#[tokio::test]
async fn the_author_is_filled_in_whatever_the_object_says() {
    let mut manifest = workload("cart", "cart:1");
    manifest["metadata"]["annotations"] = json!({ labels::CHANGED_BY: "someone else" });
    let patch = answer(manifest.clone(), async |review| {
        Ok(mutate::patch(review, None))
    })
    .await["patch"]
        .take();
    let patch: json_patch::Patch =
        serde_json::from_slice(&serde_json::from_value::<Vec<u8>>(patch).unwrap()).unwrap();
    json_patch::patch(&mut manifest, &patch).unwrap();
    assert_eq!(
        manifest["metadata"]["annotations"],
        json!({ labels::CHANGED_BY: "developer" })
    );
    assert_eq!(manifest["metadata"]["labels"][labels::COMPONENT], "cart");
}

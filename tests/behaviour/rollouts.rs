//! Canaries, with simulated pods.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use axum::{Json, Router, http::StatusCode};

use crate::prelude::*;

#[test]
fn a_canary_waits_for_prometheus_and_can_be_aborted_and_a_crashing_one_is_withdrawn() {
    static IS_UP: AtomicBool = AtomicBool::new(false);
    let lab = Lab::shared();
    let result = async || {
        IS_UP
            .load(SeqCst)
            .then(|| {
                Json(yaml(
                    "{status: success, data: {resultType: scalar, result: [1, '0']}}",
                ))
            })
            .ok_or(StatusCode::BAD_GATEWAY)
    };
    let url = format!("http://{}", serve(Router::new().fallback(result)));
    lab.control.patch(
        "DataPlane/default",
        json!({ "spec": { "prometheus": { "url": url } } }),
    );
    let steps = "rollout: {canary: {steps: [{weight: 10}, {analysis: {prometheus: {query: q, max: 0, count: 1, interval: 1s}}}, {pause: manual}]}}";
    let deploy = |image: &str| {
        let [component, workload, service] = service_with("cart", image, steps);
        lab.apply([
            component,
            workload,
            with(
                service,
                "spec: {apis: {api: {type: REST, rest: {exposeLevels: [Public]}}}}",
            ),
        ]);
    };
    let weights = || {
        Value::from_iter(
            items(&lab.data.one("HTTPRoute", "")["spec"]["rules"][0]["backendRefs"])
                .iter()
                .map(|to| to["weight"].clone()),
        )
    };
    let image = || {
        lab.data.one("Deployment", "")["spec"]["template"]["spec"]["containers"][0]["image"].take()
    };
    deploy("cart:1");
    lab.control.ready("Component/cart");

    deploy("cart:2");
    lab.control.reports(
        "Component/cart",
        "RolloutInProgress",
        &["cart:2 has 10%", "Prometheus: it answered 502"],
    );
    assert_eq!(weights(), json!([90, 10]));
    lab.pavane(&["rollout", "advance", "cart"])
        .fails(&["it is at no pause"]);
    IS_UP.store(true, SeqCst);
    lab.control
        .reports("Component/cart", "AwaitingAdvance", &["paused until"]);
    assert_has(
        lab.pavane(&["rollout", "abort", "cart"]).ok(),
        &["cart:2 is withdrawn, since admin aborted it"],
    );
    assert_eq!((image(), items(&weights()).len()), (json!("cart:1"), 1));

    deploy("fail-crash");
    lab.control.reports(
        "Component/cart",
        "RolloutAborted",
        &["fail-crash is withdrawn", "keeps crashing"],
    );
    deploy("cart:3");
    lab.control
        .reports("Component/cart", "AwaitingAdvance", &["cart:3"]);
    lab.pavane(&["rollout", "advance", "cart", "--skip-steps"])
        .ok();
    lab.control.ready("Component/cart");
    assert_eq!(image(), "cart:3");
    lab.pavane(&["rollback", "cart", "--env=development"]).ok();
    assert_eq!(image(), "cart:1");
}

#[test]
fn an_analysis_sends_its_tenant_takes_no_partial_answer_and_outlasts_a_store_that_is_away() {
    static WAS_AWAY: AtomicBool = AtomicBool::new(false);
    let lab = Lab::shared();
    // It answers as Mimir and Thanos are documented to.
    let result = async |request: axum::extract::Request| {
        let value = |value| json!({ "status": "success", "data": { "resultType": "scalar", "result": [1, value] } });
        if request
            .headers()
            .get("x-scope-orgid")
            .is_none_or(|tenant| tenant != "acme")
        {
            (StatusCode::UNAUTHORIZED, Json(Value::Null))
        } else if !request.uri().to_string().contains("partial_response=false") {
            (StatusCode::OK, Json(value("9")))
        } else if WAS_AWAY.swap(true, SeqCst) {
            (StatusCode::OK, Json(value("0")))
        } else {
            (
                StatusCode::UNPROCESSABLE_ENTITY,
                Json(yaml("{status: error, error: a store is away}")),
            )
        }
    };
    let url = format!("http://{}", serve(Router::new().fallback(result)));
    lab.control.patch(
        "DataPlane/default",
        json!({ "spec": { "prometheus": { "url": url, "headersSecretRef": "tenant" } } }),
    );
    let tenant = object(
        "v1",
        "Secret",
        "tenant",
        "stringData: {X-Scope-OrgID: \"acme\\n\"}",
    );
    lab.control.apply(&tenant);
    let steps = "rollout: {canary: {steps: [{analysis: {prometheus: {query: q, max: 0, count: 1, interval: 1s}}}, {pause: manual}]}}";
    lab.apply(service_with("cart", "cart:1", steps));
    lab.control.ready("Component/cart");
    lab.apply(service_with("cart", "cart:2", steps));
    lab.control.reports(
        "Component/cart",
        "RolloutInProgress",
        &["has the type pavane.dev/http-headers"],
    );
    lab.control.remove("Secret/tenant");
    lab.control
        .apply(&with(tenant, "type: pavane.dev/http-headers"));
    lab.control
        .reports("Component/cart", "AwaitingAdvance", &[]);
    assert!(WAS_AWAY.load(SeqCst));
}

#[test]
fn a_step_that_can_never_work_is_refused() {
    let lab = Lab::shared();
    let [.., service] = service_with(
        "cart",
        "cart:1",
        "rollout: {canary: {steps: [{weight: 1}, {pause: soon}]}}",
    );
    assert_has(
        lab.control.try_apply(&service).unwrap_err(),
        &["spec.application.rollout.canary.steps[1].pause"],
    );
}

/// The track `web`, whose artifact has this image, a hook, and a canary that pauses at 10%.
fn on_a_track(image: &str) -> [Value; 4] {
    let mut all = tracked("web", image);
    let artifact = image.replace(':', "-");
    all[2]["metadata"]["name"] = json!(artifact);
    all[3]["spec"]["deploymentArtifactRef"] = json!(artifact);
    all[2]["spec"]["configuration"]["application"] = yaml(
        "{hooks: {preDeploy: {command: [migrate]}}, rollout: {canary: {steps: [{weight: 10}, {pause: manual}]}}}",
    );
    all
}

fn images(lab: &Lab) -> Vec<String> {
    let all = lab.data.select("Deployment", "");
    let mut images = Vec::from_iter(all.iter().map(|found| {
        text(&found["spec"]["template"]["spec"]["containers"][0]["image"]).to_owned()
    }));
    images.sort();
    images
}

/// Gateway API's own CRD fills in a missing weight, and its stand-in does not.
fn weights(lab: &Lab) -> Value {
    let route = lab.data.one("HTTPRoute", "");
    Value::from_iter(
        items(&route["spec"]["rules"][0]["backendRefs"])
            .iter()
            .map(|to| to["weight"].as_i64().unwrap_or(1)),
    )
}

#[test]
fn a_deployments_canary_is_aborted_withdrawn_or_advanced_as_a_bindings_is() {
    let lab = Lab::shared();
    let pauses_with = |image: &str| {
        lab.apply(on_a_track(image));
        lab.control.reports(
            "Component/web",
            "AwaitingAdvance",
            &[&format!("{image} has 10%"), "paused until"],
        );
    };
    lab.apply(on_a_track("web:1"));
    lab.control.ready("Component/web");

    pauses_with("web:2");
    assert_eq!(
        (images(&lab), weights(&lab)),
        (vec!["web:1".into(), "web:2".into()], json!([90, 10]))
    );
    assert_eq!(
        lab.control.get("Deployment/web")["status"]["image"],
        "web:1"
    );
    assert_has(
        lab.pavane(&["rollout", "abort", "web"]).ok(),
        &["web:2 is withdrawn, since admin aborted it"],
    );
    becomes(|| images(&lab), ["web:1"]);
    assert_eq!(weights(&lab), json!([1]));

    lab.apply(on_a_track("fail-serve"));
    lab.control.reports(
        "Component/web",
        "RolloutAborted",
        &["fail-serve is withdrawn"],
    );

    pauses_with("web:3");
    lab.pavane(&["rollout", "advance", "web"]).ok();
    lab.control.ready("Component/web");
    assert_eq!(
        (images(&lab), weights(&lab)),
        (vec!["web:3".into()], json!([1]))
    );

    // A way back takes no steps.
    lab.apply(on_a_track("web:1"));
    becomes(|| images(&lab), ["web:1"]);
    lab.control.ready("Deployment/web");
}

#[test]
fn a_deployments_canary_gets_no_requests_while_its_plan_fails_and_goes_on_afterwards() {
    let lab = Lab::shared();
    lab.apply(on_a_track("web:1"));
    lab.control.ready("Component/web");
    lab.apply(on_a_track("web:2"));
    becomes(|| weights(&lab), json!([90, 10]));

    let point_at = |artifact: &str| {
        lab.control.patch(
            "Deployment/web",
            json!({ "spec": { "deploymentArtifactRef": artifact } }),
        )
    };
    point_at("absent");
    becomes(|| weights(&lab), json!([1]));
    point_at("web-2");
    becomes(|| weights(&lab), json!([90, 10]));

    lab.pavane(&["undeploy", "web", "--env=development"]).ok();
    becomes(|| images(&lab).len(), 0);
}

#[test]
fn a_deployment_whose_plan_fails_still_repairs_drift() {
    let lab = Lab::shared();
    lab.apply(tracked("web", "web:1"));
    lab.control.ready("Component/web");
    lab.control.patch(
        "Deployment/web",
        json!({ "spec": { "deploymentArtifactRef": "absent" } }),
    );
    lab.control
        .reports("Deployment/web", "ArtifactNotFound", &[]);
    for kind in ["Deployment", "Service"] {
        let before = lab.data.one(kind, "");
        lab.data
            .remove(&format!("{kind}/{}", text(&before["metadata"]["name"])));
        becomes(
            || lab.data.one(kind, "")["metadata"]["uid"] != before["metadata"]["uid"],
            true,
        );
    }
    assert_eq!(images(&lab), ["web:1"]);
    lab.control
        .reports("Deployment/web", "ArtifactNotFound", &[]);
}

#[test]
fn a_deployments_stable_version_serves_through_a_prune_a_freeze_and_a_rollback() {
    let lab = Lab::shared();
    lab.apply(on_a_track("web:1"));
    lab.control.ready("Component/web");
    let stable = lab.data.one("Deployment", "")["metadata"]["uid"].clone();
    lab.apply(on_a_track("web:2"));
    lab.control
        .reports("Component/web", "AwaitingAdvance", &["paused until"]);

    let files = lab.file(&json!(on_a_track("web:2")));
    let applied = lab.pavane(&["apply", "--prune", "--yes", "-f", &files]);
    assert_has(&applied.err, &["not pruned yet"]);
    applied.ok();
    assert_eq!(
        lab.control.ready("DeployableArtifact/web-1")["metadata"]["deletionTimestamp"],
        Value::Null
    );

    lab.control.patch("Environment/development", yaml(FROZEN));
    let restart = ["restart", "web", "--env=development", "--dry-run"];
    becomes(|| lab.pavane(&restart).err.contains("frozen"), true);
    lab.pavane(&["rollback", "web", "--env=development", "--yes"])
        .ok();
    becomes(
        || (images(&lab), weights(&lab)),
        (vec!["web:1".into()], json!([1])),
    );
    assert_eq!(lab.data.one("Deployment", "")["metadata"]["uid"], stable);
}

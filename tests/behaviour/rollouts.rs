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
        .reports("Component/cart", "RolloutInProgress", &["paused until"]);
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
        .reports("Component/cart", "RolloutInProgress", &["cart:3"]);
    lab.pavane(&["rollout", "advance", "cart", "--skip-steps"])
        .ok();
    lab.control.ready("Component/cart");
    assert_eq!(image(), "cart:3");
    lab.pavane(&["rollback", "cart", "--env=development"]).ok();
    assert_eq!(image(), "cart:1");
}

#[test]
fn the_track_flow_reports_a_rollout_and_a_step_that_can_never_work_is_refused() {
    let lab = Lab::shared();
    lab.apply(tracked("web", "web:1").into_iter().chain([settings(
        "web",
        "development",
        "application: {rollout: {blueGreen: {}}}",
    )]));
    lab.control.until("Deployment/web", |found| {
        text(&condition(found, "FieldsHonoured")["message"]).contains("application.rollout")
    });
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

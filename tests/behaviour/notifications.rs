use std::sync::Arc;

use axum::{Json, Router, response::Redirect, routing::post};
use parking_lot::Mutex;

use crate::prelude::*;

#[test]
fn a_failed_rollout_is_posted_once_and_a_hanging_receiver_delays_nothing() {
    let lab = Lab::alone();
    let posts = Arc::<Mutex<Vec<Value>>>::default();
    let received = posts.clone();
    let receiver = Router::new()
        .route(
            "/good",
            post(async move |Json(body): Json<Value>| received.lock().push(body)),
        )
        .route("/hanging", post(std::future::pending::<()>))
        .route("/moved", post(async || Redirect::temporary("/good")));
    let host = serve(receiver);
    lab.apply(
        ["hanging", "moved", "good"]
            .map(|name| secret(name, json!({ "url": format!("http://{host}/{name}") }))),
    );
    lab.control.patch(
        "Project/default",
        yaml(
            "spec: {notifications: [{secretRef: hanging}, {secretRef: moved}, {secretRef: good}]}",
        ),
    );
    let refused = lab.control.reports(
        "Project/default",
        "ReceiverNotAllowed",
        &["--notification-hosts"],
    );
    assert!(!refused["status"].to_string().contains(&host));
    lab.platform
        .services
        .start("project-controller", &["--notification-hosts", &host])
        .unwrap();
    lab.control.ready("Project/default");

    lab.apply(service("cart", "fail-pull:1"));
    lab.control
        .reports("Component/cart", "ResourceHealthDegraded", &[]);
    becomes(|| lab.events("ResourceHealthDegraded").len(), 3);
    lab.apply([workload("cart", "cart:2")]);
    becomes(
        || {
            posts
                .lock()
                .iter()
                .any(|post| post["reason"] == "ResourcesActive")
        },
        true,
    );
    let warnings: Vec<Value> = posts
        .lock()
        .iter()
        .filter(|post| post["type"] == "Warning")
        .cloned()
        .collect();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_has(
        &warnings[0],
        &[
            "can't pull fail-pull:1",
            "\"component\":\"cart\"",
            "\"environment\":\"development\"",
        ],
    );

    lab.control.patch(
        "Project/default",
        yaml("spec: {notifications: [{secretRef: hanging}, {secretRef: good, format: slack}]}"),
    );
    lab.control.ready("Project/default");
    lab.apply([build("b", "cart", "argo", "app")]);
    becomes(
        || {
            posts
                .lock()
                .iter()
                .any(|post| text(&post["text"]).contains("Build b: BuildCompleted"))
        },
        true,
    );

    let has_told = |news: &str| {
        posts
            .lock()
            .iter()
            .any(|post| text(&post["text"]).contains(news))
    };
    lab.apply([pipeline_with("requiresApproval: true, autoPromote: {}", "")]);
    becomes(|| has_told("asks to promote cart"), true);
    lab.apply(
        service_with("cart", "fail-crash", "rollout: {blueGreen: {}}")
            .into_iter()
            .rev(),
    );
    becomes(|| has_told("RolloutAborted"), true);

    // A simulated container of this image serves, and fails in a Job.
    let mut templates = lab.control.get("ResourceClass/postgres")["spec"]["templates"].take();
    templates[2]["object"]["spec"]["template"]["spec"]["containers"][0]["image"] =
        "fail-run".into();
    lab.control.patch(
        "ResourceClass/postgres",
        json!({ "spec": { "templates": templates } }),
    );
    lab.apply([resource("db", "className: postgres")]);
    lab.apply(service_with("ledger", "ledger:1", &connection_to("db")));
    lab.control.ready("Component/ledger");
    lab.pavane(&["backup", "create", "db", "--env=development"])
        .fails(&["exit code 1"]);
    becomes(|| has_told("BackupFailed"), true);
}

#[test]
fn a_request_for_approval_arrives_though_the_chat_was_down_and_the_controller_crashed() {
    let lab = Lab::alone();
    let posts = Arc::<Mutex<Vec<Value>>>::default();
    let (is_up, refused) = (Arc::new(Mutex::new(false)), Arc::new(Mutex::new(0)));
    let state = (posts.clone(), is_up.clone(), refused.clone());
    let host = serve(
        Router::new().fallback(async move |Json(body): Json<Value>| {
            let (posts, is_up, refused) = state;
            let is_a_request = body["reason"] == "ApprovalRequired";
            if !*is_up.lock() {
                *refused.lock() += usize::from(is_a_request);
                return axum::http::StatusCode::BAD_GATEWAY;
            }
            if is_a_request {
                posts.lock().push(body);
            }
            axum::http::StatusCode::OK
        }),
    );
    let restart = || {
        lab.platform
            .services
            .start("project-controller", &["--notification-hosts", &host])
            .unwrap()
    };
    restart();
    lab.apply([
        secret("chat", json!({ "url": format!("http://{host}/") })),
        pipeline_with("requiresApproval: true", ""),
    ]);
    lab.control.patch(
        "Project/default",
        yaml("spec: {notifications: [{secretRef: chat}]}"),
    );
    lab.apply(service("cart", "cart:1"));
    for object in &["Project/default", "Component/cart"] {
        lab.control.ready(object);
    }
    lab.apply([promotion("wanted", "{}")]);
    becomes(|| *refused.lock() > 0, true);

    restart();
    *is_up.lock() = true;
    becomes(|| posts.lock().len(), 1);
    lab.control.until("Promotion/wanted", |found| {
        found["metadata"]["annotations"]["pavane.dev/notified"] == "chat"
    });
}

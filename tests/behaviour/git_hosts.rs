//! Where GitHub and GitLab, which are played, answer otherwise than one would think.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::IntoResponse,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;

use crate::{prelude::*, triggers::deliver};

fn follow(lab: &Lab, host: &str, trigger: &str) {
    let [_, workload, service] = service("cart", "cart:1");
    let credentials = secret(
        "git",
        json!({ "token": "t", "secret": format!("whsec_{}", BASE64_STANDARD.encode("key")) }),
    );
    lab.apply([
        credentials,
        triggered("cart", &format!("http://{host}/shop/cart.git"), trigger),
        workload,
        service,
    ]);
}

#[test]
fn on_gitlab_a_fork_gets_a_comment_and_holds_up_no_other_preview() {
    let lab = Lab::shared();
    let notes = Arc::new(Mutex::new(String::new()));
    let noted = notes.clone();
    let answer = async move |method: Method, uri: Uri, body: String| {
        let request = |number: u8, source| json!({ "iid": number, "sha": hash(number), "source_project_id": source, "target_project_id": 1 });
        match uri.path().rsplit('/').next().unwrap() {
            "merge_requests" => Ok(Json(json!([request(6, 2), request(7, 1)]))),
            "diffs" if !uri.query().unwrap().contains("per_page=20") => {
                Err(StatusCode::INTERNAL_SERVER_ERROR)
            }
            "diffs" => Ok(Json(json!([{ "new_path": "api/a", "old_path": "api/a" }]))),
            commit if commit == hash(6) => Err(StatusCode::NOT_FOUND),
            last => {
                if method == Method::POST && last == "notes" {
                    *noted.lock() += &body;
                }
                Ok(Json(json!([])))
            }
        }
    };
    follow(
        &lab,
        &serve(Router::new().fallback(answer)),
        "{provider: gitlab, paths: [api], previews: {}}",
    );
    lab.control.ready("Preview/cart-pr-7");
    assert_has(
        notes.lock(),
        &[&format!("add the label preview:{}", hash(6))],
    );
    assert!(!lab.control.has("Preview/cart-pr-6"));
}

#[test]
fn a_poll_of_github_reads_one_page_and_sends_its_tag() {
    let lab = Lab::shared();
    let polls = Arc::new(Mutex::new(Vec::new()));
    let noted = polls.clone();
    let answer = async move |uri: Uri, headers: HeaderMap| {
        if !uri.path().ends_with("/pulls") {
            return Json(json!([])).into_response();
        }
        let is_tagged = headers
            .get("if-none-match")
            .is_some_and(|tag| tag == "\"1\"");
        noted
            .lock()
            .push((uri.query().unwrap().ends_with("&page=1"), is_tagged));
        let pull = json!({ "number": 7, "head": { "sha": hash(9), "ref": "b", "repo": { "id": 1 } }, "base": { "repo": { "id": 1 } } });
        if is_tagged {
            StatusCode::NOT_MODIFIED.into_response()
        } else {
            ([("etag", "\"1\"")], Json([pull])).into_response()
        }
    };
    follow(
        &lab,
        &serve(Router::new().fallback(answer)),
        "{provider: github, pollInterval: 1s, previews: {}}",
    );
    becomes(|| polls.lock().len() >= 3, true);
    assert_eq!(
        polls.lock()[..3],
        [(true, false), (true, true), (true, true)]
    );
    lab.control.ready("Preview/cart-pr-7");
}

#[test]
fn gitlabs_signing_token_proves_a_delivery_and_a_renamed_repository_is_reported() {
    let lab = Lab::shared();
    let host = serve(Router::new().fallback(async || StatusCode::MOVED_PERMANENTLY));
    follow(&lab, &host, "{onPush: true, webhookSecretRef: git}");
    lab.control.ready("Trigger/cart");

    let body = with(
        push(1, 2, "f"),
        "project: {path_with_namespace: shop/basket}",
    )
    .to_string();
    let signed_with = |key: &str| {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, key.as_bytes());
        let signature =
            BASE64_STANDARD.encode(ring::hmac::sign(&key, format!("id.1.{body}").as_bytes()));
        let signature = format!("webhook-signature: v1,{signature}");
        deliver(
            &lab,
            &[
                "x-gitlab-event: Push Hook",
                "webhook-id: id",
                "webhook-timestamp: 1",
                &signature,
            ],
            body.as_bytes(),
        )
    };
    assert_eq!(["wrong", "key"].map(signed_with), ["401", "202"]);
    lab.control.reports(
        "Trigger/cart",
        "GitHostUnavailable",
        &["shop/basket", "the repository has moved"],
    );
}

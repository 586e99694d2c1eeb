//! What a pull request's preview gets, with a played GitHub and simulated builds and pods.

use std::sync::Arc;

use axum::{Json, Router, http::Uri};
use parking_lot::Mutex;

use crate::prelude::*;

/// Runs `cart` with these fields of `application`. Gives the list of its open pull requests, which has one.
fn open_a_pull_request(lab: &Lab, application: &str) -> Arc<Mutex<Vec<Value>>> {
    let head = json!({ "sha": hash(9), "ref": "b", "repo": { "id": 1 } });
    let pulls = Arc::new(Mutex::new(vec![
        json!({ "number": 7, "head": head, "base": { "repo": { "id": 1 } } }),
    ]));
    let listed = pulls.clone();
    let host = serve(Router::new().fallback(async move |uri: Uri| {
        Json(if uri.path().ends_with("/pulls") {
            listed.lock().clone()
        } else {
            Vec::new()
        })
    }));
    let [_, workload, service] = service_with("cart", "cart:1", application);
    let trigger = "{provider: github, pollInterval: 1s, previews: {}}";
    let component = triggered("cart", &format!("http://{host}/shop/cart.git"), trigger);
    lab.apply([
        secret("git", json!({ "token": "t" })),
        component,
        workload,
        service,
    ]);
    pulls
}

#[test]
fn a_preview_has_its_own_instance_which_its_hook_migrates_and_which_goes_with_it() {
    let lab = Lab::shared();
    lab.apply([resource_class(), resource("db", "{}")]);
    let pulls = open_a_pull_request(
        &lab,
        &format!(
            "{}, hooks: {{preDeploy: {{command: [migrate]}}}}",
            connection_to("db")
        ),
    );
    lab.control.ready("Preview/cart-pr-7");
    lab.control.ready("ServiceBinding/cart");
    let own = lab.data.data_of("db");
    let url = lab.variable("cart-pr-7", "DATABASE_URL");
    assert_ne!(url, lab.variable("cart", "DATABASE_URL"));
    let hook = lab.data.one("Job", "component-name=cart-pr-7");
    assert!(items(&hook["spec"]["template"]["spec"]["containers"][0]["env"]).contains(&url));
    assert_eq!(
        lab.data.names(&["PersistentVolumeClaim", "Secret"]).len(),
        4
    );

    pulls.lock().clear();
    lab.control.await_gone("Preview/cart-pr-7");
    becomes(
        || lab.data.names(&["PersistentVolumeClaim", "Secret"]).len(),
        2,
    );
    assert_eq!(lab.data.data_of("db"), own);
}

#[test]
fn a_preview_gets_no_secret_that_production_has() {
    let lab = Lab::shared();
    lab.pavane(&["secret", "set", "payments", "token=live"])
        .ok();
    open_a_pull_request(&lab, "envFrom: [{secretRef: {name: payments}}]");
    lab.control.reports(
        "Preview/cart-pr-7",
        "PreviewNotIsolated",
        &["Secret payments", "production", "--env development"],
    );
    assert!(!lab.control.has("Release/cart-pr-7"));

    lab.pavane(&[
        "secret",
        "set",
        "payments",
        "token=test",
        "--env=development",
    ])
    .ok();
    lab.control.ready("Preview/cart-pr-7");
    lab.pavane(&["secret", "delete", "payments", "--env=development"])
        .ok();
    lab.control.await_gone("Release/cart-pr-7");
}

#[test]
fn a_preview_does_not_run_in_production_or_on_an_outside_database() {
    let lab = Lab::shared();
    let outside = yaml("outputs: {url: {value: 'db://outside'}}");
    lab.apply([
        ours("ResourceClass", "store", outside),
        resource("db", "{}"),
    ]);
    open_a_pull_request(&lab, &connection_to("db"));
    lab.control.reports(
        "Preview/cart-pr-7",
        "PreviewNotIsolated",
        &["Resource db makes no instance"],
    );
    lab.control.patch(
        "Environment/development",
        yaml("spec: {isProduction: true}"),
    );
    lab.control.reports(
        "Preview/cart-pr-7",
        "PreviewNotIsolated",
        &["development is production"],
    );
    assert!(!lab.control.has("Release/cart-pr-7"));
}

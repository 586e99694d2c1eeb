//! Pushes and pull requests, with simulated builds. Gitea is real; GitHub and GitLab are played.

use std::{process::Command, sync::Arc};

use axum::{
    Json, Router,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use parking_lot::Mutex;
use tests::gitea::{Gitea, STRANGER, USER};

use crate::prelude::*;

fn built(lab: &Lab, component: &str) -> Vec<String> {
    let all = lab
        .control
        .select("Build", &format!("{}=true", labels::TRIGGERED));
    let own = all
        .iter()
        .filter(|build| build["spec"]["owner"]["componentName"] == component);
    let mut commits = Vec::from_iter(
        own.map(|build| text(&build["spec"]["repository"]["revision"]["commit"]).to_owned()),
    );
    commits.sort();
    commits
}

/// The status that a webhook gets.
pub fn deliver(lab: &Lab, headers: &[&str], body: &[u8]) -> String {
    let file = lab.platform.folder.path.join(format!("{}.body", lab.org));
    std::fs::write(&file, body).unwrap();
    let hooks = std::fs::read_to_string(lab.platform.folder.path.join("webhooks.url")).unwrap();
    let mut curl = Command::new("curl");
    curl.args([
        "--silent",
        "--noproxy",
        "*",
        "--output",
        "/dev/null",
        "--write-out",
        "%{http_code}",
        "--data-binary",
        &format!("@{}", file.display()),
    ]);
    Ran::of(
        curl.args(headers.iter().flat_map(|header| ["--header", header]))
            .arg(format!("{}/{}/default", hooks.trim(), lab.org)),
    )
    .out
}

/// A host that lists one pull request, and notes each post. It limits the first.
fn played_host(pull: Value) -> (String, Arc<Mutex<Vec<String>>>) {
    let posts = Arc::new(Mutex::new(Vec::new()));
    let noted = posts.clone();
    let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        assert_eq!(headers["authorization"], "Bearer t0ken");
        let mut noted = noted.lock();
        if method == Method::POST {
            noted.push(format!("{uri} {body}"));
        }
        let status = if method == Method::POST && noted.len() == 1 {
            StatusCode::TOO_MANY_REQUESTS
        } else {
            StatusCode::OK
        };
        let listed = uri
            .query()
            .is_some_and(|query| query.starts_with("state=open"))
            .then(|| pull.clone());
        (
            status,
            [("retry-after", "1")],
            Json(Value::from_iter(listed)),
        )
    };
    (serve(Router::new().fallback(answer)), posts)
}

#[test]
fn githubs_and_gitlabs_webhooks_are_checked_build_once_and_are_answered_in_their_dialect() {
    let github = json!({ "number": 7, "head": { "sha": hash(9), "ref": "b", "repo": { "id": 1 } }, "base": { "repo": { "id": 1 } } });
    let gitlab =
        json!({ "iid": 7, "sha": hash(9), "source_project_id": 1, "target_project_id": 1 });
    for (name, pull, base, comments) in [
        (
            "github",
            github,
            "/api/v3/repos/shop/cart",
            "issues/7/comments",
        ),
        (
            "gitlab",
            gitlab,
            "/api/v4/projects/shop%2Fcart",
            "merge_requests/7/notes",
        ),
    ] {
        let lab = Lab::shared();
        let (host, posts) = played_host(pull);
        let send = |secret: &str, body: &[u8]| {
            let signature = hex::encode(ring::hmac::sign(
                &ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret.as_bytes()),
                body,
            ));
            match name {
                "github" => deliver(
                    &lab,
                    &[
                        "x-github-event: push",
                        &format!("x-hub-signature-256: sha256={signature}"),
                    ],
                    body,
                ),
                _ => deliver(
                    &lab,
                    &[
                        "x-gitlab-event: Push Hook",
                        &format!("x-gitlab-token: {secret}"),
                    ],
                    body,
                ),
            }
        };
        let url = format!("http://{host}/shop/cart.git");
        let [.., service] = service("cart", "");
        lab.apply([
            secret("git", json!({ "token": "t0ken", "secret": "right" })),
            triggered(
                "cart",
                &url,
                "{onPush: true, webhookSecretRef: git, previews: {}}",
            ),
            service,
        ]);
        lab.control.ready("Trigger/cart");
        let body = push(1, 2, "f").to_string();
        assert_eq!(
            [
                send("wrong", body.as_bytes()),
                deliver(&lab, &[], body.as_bytes())
            ],
            ["401"; 2]
        );
        assert_eq!(
            [
                send("right", &vec![b' '; (25 << 20) + 1]),
                send("right", b"payload=1")
            ],
            ["413", "400"]
        );
        assert_eq!(built(&lab, "cart"), [""; 0]);
        assert_eq!([(); 3].map(|()| send("right", body.as_bytes())), ["202"; 3]);
        let image = lab.control.ready("ServiceBinding/cart")["status"]["image"].take();
        lab.control.ready("Preview/cart-pr-7");
        let has_posted = |path: &str, part: &str| {
            posts
                .lock()
                .iter()
                .any(|post| post.starts_with(&format!("{base}/{path} ")) && post.contains(part))
        };
        becomes(
            || {
                [2, 9].map(|commit| {
                    has_posted(
                        &format!("statuses/{}", hash(commit)),
                        "\"state\":\"success\"",
                    )
                })
            },
            [true; 2],
        );
        assert!(has_posted(comments, "The preview `cart-pr-7` is at"));
        assert_eq!(built(&lab, "cart"), [hash(2), hash(9)]);
        assert_eq!(
            lab.control.get("ServiceBinding/cart")["status"]["image"],
            image
        );
        assert_has(
            lab.events("GitHostUnavailable").concat(),
            &["it limits our requests"],
        );
    }
}

#[test]
fn a_poll_of_a_plain_server_finds_a_commit_which_cancels_the_build_before() {
    let lab = Lab::shared();
    let server = GitServer::start(Some("t0ken"));
    let first = server.push("main", &[]);
    // The simulator ends no run of a repository with this in its address.
    let url = format!("{}#hold-build", server.url);
    lab.apply([
        secret("git", json!({ "token": "wrong" })),
        triggered("cart", &url, "{onPush: true, pollInterval: 1s}"),
    ]);
    lab.control
        .reports("Component/cart", "GitHostUnavailable", &["it answered 401"]);
    lab.apply([secret("git", json!({ "token": "t0ken" }))]);
    becomes(|| built(&lab, "cart"), [first]);
    let second = server.push("main", &[]);
    becomes(|| built(&lab, "cart"), [second]);
}

#[test]
fn on_gitea_only_changed_paths_are_built_and_a_fork_only_with_its_commits_label() {
    let lab = Lab::shared();
    let gitea = Gitea::start(sandbox::free_port().unwrap());
    let first = gitea.push(&[("api/a", "1")]);
    lab.apply([
        gitea.hook_into(&lab.platform.folder.path, &lab.org),
        triggered(
            "api",
            &gitea.url(),
            "{onPush: true, paths: [api], webhookSecretRef: git, previews: {}}",
        ),
        triggered(
            "web",
            &gitea.url(),
            "{onPush: true, paths: [web], pollInterval: 1s, provider: gitea}",
        ),
    ]);
    lab.control.ready("Trigger/api");
    becomes(|| built(&lab, "web"), [first.as_str()]);
    let pushed = |file: &str| {
        let commit = gitea.push(&[(file, "2")]);
        for name in &["api", "web"] {
            lab.control.until(&format!("Trigger/{name}"), |found| {
                found["status"]["heard"]["commits"]
                    .to_string()
                    .contains(&commit)
            });
        }
        commit
    };
    let of_api = pushed("api/a");
    assert_eq!(
        lab.control.get("Trigger/web")["status"]["heard"]["wanted"],
        first
    );
    let of_web = pushed("web/a");
    assert_eq!(
        ["api", "web"].map(|name| {
            lab.control.get(&format!("Trigger/{name}"))["status"]["heard"]["wanted"].take()
        }),
        [of_api.clone(), of_web]
    );

    gitea.call(
        "PUT",
        &format!("collaborators/{STRANGER}"),
        json!({ "permission": "read" }),
    );
    gitea.call_as(STRANGER, "POST", &format!("{USER}/app/forks"), json!({}));
    let commit = |file: &str| {
        let made = gitea.call_as(
            STRANGER,
            "POST",
            &format!("{STRANGER}/app/contents/api/{file}"),
            json!({ "content": "YQ==" }),
        );
        text(&made["commit"]["sha"]).to_owned()
    };
    let proposed = commit("b");
    gitea.call_as(
        STRANGER,
        "POST",
        &format!("{USER}/app/pulls"),
        json!({ "base": "main", "head": format!("{STRANGER}:main"), "title": "t" }),
    );
    let label = format!("preview:{proposed}");
    becomes(
        || gitea.status_of(&proposed),
        format!("pending: From a fork: a maintainer can add the label {label}"),
    );
    // Gitea may tell of the first push only once the webhook is there.
    let built_since = || {
        Vec::from_iter(
            built(&lab, "api")
                .into_iter()
                .filter(|commit| *commit != first),
        )
    };
    assert_eq!(built_since(), [of_api.as_str()]);
    gitea.call(
        "POST",
        "labels",
        json!({ "name": label, "color": "#000000" }),
    );
    gitea.call("POST", "issues/1/labels", json!({ "labels": [label] }));
    assert_eq!(
        lab.control.await_object("Preview/api-pr-1")["spec"]["commit"],
        proposed
    );
    commit("c");
    lab.control.await_gone("Preview/api-pr-1");
    becomes(built_since, [of_api]);
}

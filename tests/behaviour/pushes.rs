//! The branch's newest commit runs, in whichever order its webhooks come. The repository is real, and builds are simulated.

use crate::{prelude::*, triggers::deliver};

#[test]
fn the_head_runs_after_late_deliveries_and_after_a_forced_push_back() {
    let lab = Lab::shared();
    let server = GitServer::start(Some("t0ken"));
    let [.., service] = service("cart", "");
    lab.apply([
        secret(
            "git",
            json!({ "username": "git", "password": "t0ken", "secret": "right" }),
        ),
        triggered("cart", &server.url, "{onPush: true, webhookSecretRef: git}"),
        service,
    ]);
    lab.control.ready("Trigger/cart");
    let commits = [(); 4].map(|()| server.push("main", &[]));
    let tell = |before: usize, after: usize| {
        let body = json!({ "ref": "refs/heads/main", "before": commits[before], "after": commits[after], "project": { "path_with_namespace": "repo" } });
        let headers = ["x-gitlab-event: Push Hook", "x-gitlab-token: right"];
        assert_eq!(deliver(&lab, &headers, body.to_string().as_bytes()), "202");
    };
    let runs = |index: usize| {
        lab.control.until("Trigger/cart", |found| {
            found["status"]["started"] == commits[index]
        });
        lab.control.until("ServiceBinding/cart", |found| {
            text(&found["status"]["image"]).contains(&commits[index][..8])
        });
    };

    for before in [2, 0, 1] {
        tell(before, before + 1);
    }
    runs(3);
    assert_eq!(lab.control.select("Build", "").len(), 1);

    for (before, after) in [(3, 2), (2, 3)] {
        server.git(&["update-ref", "refs/heads/main", &commits[after]]);
        tell(before, after);
        runs(after);
    }
}

use std::process::Command;

use api_types::{Kind, Reason};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::Options;

/// Lets git reach a folder as `https://local.test/<its path>`.
pub(crate) fn local_remotes() -> [(&'static str, String); 2] {
    [
        ("GIT_ALLOW_PROTOCOL", "file".into()),
        (
            "GIT_CONFIG_PARAMETERS",
            "'url.file:///.insteadOf=https://local.test/'".into(),
        ),
    ]
}

fn building() -> Vec<Value> {
    organization([
        plane("BuildPlane", "default"),
        component("cart", "Service"),
        build("b", "cart", "job", "app"),
    ])
}

/// A request for a commit to an empty repository, which lasts as long as the test's thread.
fn committing() -> Harness {
    thread_local!(static REMOTE: tempfile::TempDir = tempfile::tempdir().unwrap());
    let remote = REMOTE.with(|remote| remote.path().to_owned());
    assert!(
        Command::new("git")
            .args(["init", "--quiet", "--bare"])
            .arg(&remote)
            .status()
            .unwrap()
            .success()
    );
    let spec = json!({
        "repoURL": format!("https://local.test{}", remote.display()), "message": "m", "authSecretRef": "git",
        "files": [{ "path": "a", "content": "b" }],
    });
    let token = with(
        secret("git", Value::Null),
        "{stringData: null, data: {token: dA==}}",
    );
    Harness {
        is_paused: false,
        ..Harness::of(organization([ours("GitCommitRequest", "c", spec), token]))
    }
}

lifecycle_tests!(
    builds,
    Lifecycle {
        harness: Harness::of(building()),
        object: "Build/b",
        reason: Reason::BuildInProgress,
        changes: &[
            "patch builds",
            "patch builds",
            "plane: create namespaces",
            "plane: apply serviceaccounts",
            "plane: apply jobs"
        ],
        without: |harness| harness.control.remove("BuildPlane/default"),
        missing: Reason::NotFound(Kind::BuildPlane),
        // No watch event says that the run has gone, so the inventory deletes it a second time.
        cleanup: &["patch builds", "plane: delete jobs", "plane: delete jobs"],
    }
);

lifecycle_tests!(
    commits,
    Lifecycle {
        harness: committing(),
        object: "GitCommitRequest/c",
        reason: Reason::Committed,
        changes: &[],
        without: |harness| harness.control.remove("Secret/git"),
        missing: Reason::SecretNotFound,
        cleanup: &[],
    }
);

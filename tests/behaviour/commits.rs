use std::os::unix::fs::PermissionsExt;

use crate::prelude::*;

#[test]
fn in_gitops_mode_the_workload_is_one_commit_even_after_a_lost_race_and_a_restart() {
    let lab = Lab::alone();
    let server = GitServer::start(Some("s3cret"));
    let first = server.push("main", &[("README", "1")]);
    let rival = server.push("rival", &[("rival", "1")]);
    // The rival's commit lands on main while our first push is under way.
    let hook = server.bare.join("hooks/pre-receive");
    sandbox::write_private(
        &hook,
        format!(
            "#!/bin/sh\nunset GIT_QUARANTINE_PATH\ngit update-ref refs/heads/main {rival} {first} 2>/dev/null\nexit 0\n"
        ),
    )
    .unwrap();
    std::fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
    let flags = [
        "--gitops-repository",
        &server.url,
        "--gitops-folder=apps",
        "--gitops-secret=gitops",
    ];
    lab.platform
        .services
        .start("build-controller", &flags)
        .unwrap();
    lab.apply([
        component("cart", "Service"),
        secret("gitops", json!({ "username": "git", "password": "s3cret" })),
        build("b", "cart", "argo", "app"),
    ]);
    let image = lab.control.ready("Build/b")["status"]["imageStatus"]["image"].clone();
    let request = lab.control.one("GitCommitRequest", "");
    assert_eq!(
        server.git(&["rev-list", "main"]),
        [text(&request["status"]["observedSHA"]), &rival, &first].join("\n")
    );
    assert_eq!(
        yaml(&server.git(&["show", "main:apps/default/default/cart/workload.yaml"]))["spec"]["containers"]
            ["main"]["image"],
        image
    );
    assert_eq!(lab.control.names(&["Workload"]), [""; 0]);

    // As if it had died between the push and saying so, and someone had changed the file since.
    let name = format!("GitCommitRequest/{}", text(&request["metadata"]["name"]));
    lab.platform.services.kill("build-controller");
    lab.control.set_status(&name, Value::Null);
    let later = server.git(&[
        "commit-tree",
        &format!("{rival}^{{tree}}"),
        "-p",
        "main",
        "-m",
        "revert",
    ]);
    server.git(&["update-ref", "refs/heads/main", &later]);
    lab.platform
        .services
        .start("build-controller", &flags)
        .unwrap();
    assert_eq!(
        lab.control.ready(&name)["status"]["observedSHA"],
        request["status"]["observedSHA"]
    );
    assert_eq!(server.git(&["rev-parse", "main"]), later);
}

#[test]
fn a_request_patches_yaml_and_never_leaves_the_work_tree() {
    let lab = Lab::shared();
    let server = GitServer::start(None);
    std::os::unix::fs::symlink("/tmp", server.work.join("link")).unwrap();
    server.push("main", &[("values.yaml", "image: old\n")]);
    let request = |name: &str, file: Value| {
        name_of(&lab.control.apply(&ours(
            "GitCommitRequest",
            name,
            json!({ "repoURL": server.url, "message": "m", "files": [file] }),
        )))
    };
    let done = lab.control.ready(&request(
        "patch",
        json!({ "path": "values.yaml", "patch": r#"[{"op": "replace", "path": "/image", "value": "new"}]"# }),
    ));
    assert_eq!(
        json!([
            done["status"]["phase"],
            done["status"]["observedBranch"],
            server.git(&["show", "main:values.yaml"])
        ]),
        json!(["Succeeded", "main", "image: new"])
    );
    for (index, path) in ["../out", ".git/config", "link/x", "link"]
        .iter()
        .enumerate()
    {
        let refused = lab.control.reports(
            &request(
                &format!("bad{index}"),
                json!({ "path": path, "content": "x" }),
            ),
            "InvalidConfiguration",
            &["spec.files[0].path"],
        );
        assert_eq!(refused["status"]["phase"], "Failed");
    }
    assert_eq!(server.git(&["rev-list", "--count", "main"]), "2");
}

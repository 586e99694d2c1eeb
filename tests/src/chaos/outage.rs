//! On a real node, the whole control plane stops answering.

use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::{
    objects::{name_of, with},
    up::{FIXTURE, Up, address, process_of, public_service},
    *,
};

const REQUESTS: usize = 1500;

/// Every service, and the control plane's API server, `etcd` and controller manager.
fn control_plane(up: &Up) -> Vec<u32> {
    let children =
        Ran::of(Command::new("ps").args(["--ppid", &up.process.id().to_string(), "-o", "pid="]))
            .ok();
    let is_server = |id: &u32| {
        std::fs::read_link(format!("/proc/{id}/cwd")).is_ok_and(|at| at.ends_with("control"))
    };
    let servers = children
        .split_whitespace()
        .map(|id| id.parse().unwrap())
        .filter(is_server);
    servers
        .chain(
            pavane::dev::NAMES
                .iter()
                .map(|name| process_of(&up.root, name).unwrap()),
        )
        .collect()
}

/// Panics if a request to a plain or a protected route fails, while or after the control plane is stopped.
pub fn outage() {
    let issuer = Issuer::start();
    let up = Up::start(&[
        "--empty",
        "--separate",
        &format!("--forward={}", issuer.port),
    ]);
    let [plain, protected] = up.plain_and_guarded(&issuer);
    let plain = up.gateway.load(&plain);
    let [known, stranger] = [Some(issuer.token("sub: u")), None]
        .map(|token| up.gateway.client(&protected, token.as_deref()));
    becomes(&known, Ok(200));
    let judged = Load::start(move || match [known(), stranger()] {
        [Ok(200), Ok(401)] => Ok(()),
        other => Err(format!("{other:?}")),
    });

    let stopped = control_plane(&up);
    for process in &stopped {
        signal(*process, Signal::STOP);
    }
    let asked = block_on(async {
        let version = up.control.cluster.client.apiserver_version();
        tokio::time::timeout(std::time::Duration::from_secs(2), version).await
    });
    assert!(asked.is_err(), "the control plane still answers");
    // The plane replaces a pod by itself.
    let pod = || up.data.one("Pod", "component-name=plain")["metadata"]["uid"].take();
    let before = pod();
    let deployment = name_of(&with(
        up.data.one("Deployment", "component-name=plain"),
        "kind: Deployment",
    ));
    up.data.patch(
        &deployment,
        json!({ "spec": { "template": { "metadata": { "annotations": { "again": "1" } } } } }),
    );
    becomes(|| pod() != before, true);
    plain.go_on_for(REQUESTS);
    for process in &stopped {
        signal(*process, Signal::CONT);
    }

    eventually(|| {
        public_service("after", FIXTURE, "")
            .iter()
            .try_for_each(|part| up.control.try_apply(part).map(drop))
    });
    up.gateway.curl(&address(&up.control, "Service/after"));
    [plain, judged].into_iter().for_each(Load::assert_no_error);
}

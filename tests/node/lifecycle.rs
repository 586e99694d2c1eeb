use std::{net::TcpListener, path::Path, process::Command};

use rustix::process::Signal;
use sandbox::{Child, Folder, image::Image};

use crate::prelude::*;

/// The host's processes that are in the user namespace of the node of this `pavane up`.
fn node_processes(up: &Up) -> impl Fn() -> Vec<String> + use<> {
    let namespace = |id: &str| std::fs::read_link(format!("/proc/{id}/ns/user")).ok();
    let list =
        |selection: &[&str]| Ran::of(Command::new("ps").args(selection).args(["-o", "pid="])).out;
    let children = list(&["--ppid", &up.process.id().to_string()]);
    let own = children
        .split_whitespace()
        .map(namespace)
        .find(|found| *found != namespace("self"))
        .unwrap();
    // While it is open, no other namespace gets its number.
    let held = children
        .split_whitespace()
        .find(|id| namespace(id) == own)
        .unwrap();
    let held = std::fs::File::open(format!("/proc/{held}/ns/user")).unwrap();
    move || {
        let _ = &held;
        let is_alive = |id: &&str| std::fs::read_link(format!("/proc/{id}/ns/net")).is_ok();
        list(&["-A"])
            .split_whitespace()
            .filter(|id| namespace(id) == own)
            .filter(is_alive)
            .map(String::from)
            .collect()
    }
}

fn assert_unmounted(folder: &Path) {
    assert!(
        !std::fs::read_to_string("/proc/self/mountinfo")
            .unwrap()
            .contains(folder.to_str().unwrap())
    );
}

#[test]
fn images_and_volumes_outlive_kill_9_and_no_process_outlives_it_or_ctrl_c() {
    if !can_run() {
        return;
    }
    let folder = Folder::open(None).unwrap();
    // Longer than a socket's path may be.
    let state = folder.path.join("a folder, with a long name".repeat(5));
    let dir = format!("--dir={}", state.display());
    let archive = folder.path.join("own.tar");
    Image::busybox()
        .unwrap()
        .write("own.test/keeper:1", &archive)
        .unwrap();
    let up = Up::start(&["--empty", &dir, "--load", archive.to_str().unwrap()]);
    Ran::of(&mut pavane(&["up", "--port=0", &dir])).fails(&["another pavane up is using"]);
    Ran::of(&mut pavane(&["dev", &dir])).fails(&["another pavane up is using"]);

    let pod = "spec: {template: {spec: {securityContext: {runAsUser: 1234}, volumes: [{name: v, persistentVolumeClaim: {claimName: notes}}]}}}";
    let mut keeper = with(pods("Deployment", "keeper", "own.test/keeper:1"), pod);
    let main = &mut keeper["spec"]["template"]["spec"]["containers"][0];
    main["command"] = json!([
        "sh",
        "-c",
        "mkdir -pm 700 /v/own; echo started >>/v/own/index.html; echo up; exec httpd -f -p 8080 -h /v/own"
    ]);
    main["volumeMounts"] = json!([{ "name": "v", "mountPath": "/v" }]);
    up.apply([
        component("keeper", "Service"),
        release("keeper", &[claim("notes"), keeper]),
    ]);
    up.control.ready("Release/keeper");
    let notes = |up: &Up| {
        Ran::of(&mut up.kubectl(&[
            "exec",
            "deployment/keeper",
            "--",
            "cat",
            "/v/own/index.html",
        ]))
        .out
    };
    becomes(|| notes(&up), "started\n");
    assert_eq!(
        Ran::of(&mut up.kubectl(&["logs", "deployment/keeper"])).ok(),
        "up\n"
    );
    let port = sandbox::free_port().unwrap();
    let forward = up.kubectl(&["port-forward", "deployment/keeper", &format!("{port}:8080")]);
    let variables = [(
        "KUBECONFIG".into(),
        state.join("data.kubeconfig").display().to_string(),
    )];
    let forward = Child::spawn(
        forward.get_program().as_ref(),
        forward.get_args(),
        &variables,
        &folder.path.join("log"),
    );
    becomes(
        || http(&format!("http://127.0.0.1:{port}/"), None),
        Ok((200, "started\n".into())),
    );
    drop(forward.unwrap());

    let processes = node_processes(&up);
    assert!(processes().len() > 10);
    for process in processes() {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
        assert!(
            !status.contains("\nUid:\t0\t") || status.starts_with("Name:\tunshare"),
            "{status}"
        );
    }
    drop(up);
    becomes(processes, [""; 0]);
    assert_unmounted(&folder.path);
    Ran::of(pavane(&["image", "load", &dir]).arg(&archive)).fails(&["no node runs in"]);

    let mut up = Up::start(&["--empty", "--separate", &dir]);
    becomes(|| notes(&up), "started\nstarted\n");
    up.control.remove("Release/keeper");
    let _ = up.data.try_delete("PersistentVolumeClaim/notes");
    // The registry's and Prometheus's.
    becomes(|| up.data.names(&["PersistentVolume"]).len(), 2);
    let processes = node_processes(&up);
    signal(up.process.id(), Signal::INT);
    assert_has(
        eventually(|| up.process.check().err().ok_or("it runs".into())),
        &["exit status: 0"],
    );
    assert_eq!(processes(), [""; 0]);
    assert_unmounted(&folder.path);
    std::fs::remove_dir_all(&state).unwrap();
}

#[test]
fn what_it_cant_use_is_refused_with_the_cause() {
    let Some(up) = shared() else { return };
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    Ran::of(&mut pavane(&["up", "--offline", "--port", &port])).fails(&[&port, "in use", "--port"]);
    Ran::of(&mut pavane(&["up", "--offline", "--load=absent.tar"]))
        .fails(&["--load: can't read absent.tar"]);
    up.load(&repository("README.md"))
        .fails(&["README.md", "Docker or OCI archive"]);

    let bare = tempfile::tempdir().unwrap();
    let without_programs = || {
        let mut command = pavane(&["up", "--offline", "--port=0"]);
        command
            .env("PATH", bare.path())
            .env("XDG_CACHE_HOME", bare.path())
            .env_remove("KUBEBUILDER_ASSETS");
        Ran::of(command.env(
            "PAVANE_DOWNLOAD_MIRROR",
            format!("http://{}", serve(axum::Router::new())),
        ))
    };
    without_programs().fails(&["unshare is missing", "util-linux", "pavane dev"]);
    for name in ["unshare", "id", "newuidmap", "newgidmap"] {
        let found = Ran::of(Command::new("sh").args(["-c", "command -v \"$0\"", name])).out;
        let _ = std::os::unix::fs::symlink(found.trim(), bare.path().join(name));
    }
    without_programs().fails(&["can't find or fetch etcd", "micromamba", "pavane dev"]);

    // In a user namespace whose own id is unmapped, the kernel allows no further one.
    let mut nested = Command::new("unshare");
    Ran::of(
        nested
            .arg("--user")
            .arg(binaries().join("pavane"))
            .args(["up", "--offline"]),
    )
    .fails(&[
        "no user namespace",
        "user.max_user_namespaces",
        "pavane dev",
    ]);
}

#[test]
fn offline_a_pod_reaches_neither_a_port_that_is_not_forwarded_nor_a_way_out() {
    let Some(up) = shared() else { return };
    let server = serve(axum::Router::new().fallback(async || "the host"));
    let port = server.rsplit(':').next().unwrap();
    let script = format!(
        "timeout 5 wget -qO- http://host.pavane.internal:{port}/; nslookup outside.example; ls /sys/class/net; echo done"
    );
    let mut pod = object(
        "v1",
        "Pod",
        "curious",
        "spec: {restartPolicy: Never, hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet}",
    );
    pod["spec"]["containers"] =
        json!([{ "name": "main", "image": BUSYBOX, "command": ["sh", "-c", script] }]);
    up.data.apply(&pod);
    up.data.until("Pod/curious", |found| {
        found["status"]["phase"] == "Succeeded"
    });
    let said = Ran::of(&mut up.kubectl(&["logs", "curious"])).ok();
    assert_has(&said, &["Connection refused", "NXDOMAIN", "\nnode\n"]);
    assert!(
        !said.lines().any(|line| ["tap0", "eth0"].contains(&line)),
        "{said}"
    );
}

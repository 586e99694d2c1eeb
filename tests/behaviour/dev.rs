use std::{
    path::Path,
    process::{Child, Command, Stdio},
};

use rustix::process::Signal;
use sha2::{Digest, Sha256};

use crate::prelude::*;

/// The command lines of the processes that name `folder`.
fn processes(folder: &Path) -> Vec<String> {
    let all = Ran::of(Command::new("ps").args(["-A", "-ww", "-o", "args="])).ok();
    all.lines()
        .filter(|line| line.contains(folder.to_str().unwrap()))
        .map(String::from)
        .collect()
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn start(folder: &Path, flags: &[&str]) -> Running {
    let mut running = Running(
        pavane(&["dev", "--dir"])
            .arg(folder)
            .args(flags)
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let id = running.0.id().to_string();
    becomes(
        || {
            std::fs::read_to_string(folder.join("ready")).is_ok_and(|text| text.contains(&id))
                || running.0.try_wait().unwrap().is_some()
        },
        true,
    );
    running
}

#[test]
fn once_brings_the_example_to_ready_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let ran = Ran::of(
        pavane(&["dev", "--once"])
            .current_dir(folder.path())
            .env("TMPDIR", folder.path()),
    );
    assert_has(&ran.err, &["simulated"]);
    assert_has(
        ran.ok(),
        &[
            "✓ Component storefront",
            "Everything is Ready: 4 components.",
        ],
    );
    becomes(|| processes(folder.path()), [""; 0]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "slow, with two starts: just partners"]
fn state_survives_kill_9_and_ctrl_c_and_no_child_survives_either() {
    let folder = tempfile::tempdir().unwrap();
    let demo = outside("openchoreo/samples/gcp-microservices-demo").zip(outside("crds"));
    let flags = demo.as_ref().map_or(vec![], |(files, crds)| {
        vec![
            "-f",
            files.to_str().unwrap(),
            "--crds",
            crds.to_str().unwrap(),
        ]
    });
    let running = start(folder.path(), &flags);
    let connect = |plane: &str| {
        Plane::connect(
            &folder.path().join(format!("{plane}.kubeconfig")),
            "default",
        )
    };
    let components = connect("control").names(&["Component"]);
    for component in &components {
        connect("control").ready(component);
    }
    if demo.is_some() {
        let data = connect("data").within("dp-default-gcp-microserv-development-4b8b4fdc");
        assert_eq!(
            (
                components.len(),
                data.names(&["Deployment"]).len(),
                data.names(&["Service"]).len()
            ),
            (11, 11, 11)
        );
        assert_has(
            data.get("Deployment/cart-1c42ddc0"),
            &[r#"{"name":"REDIS_ADDR","value":"redis-34fb46c8:6379"}"#],
        );
    }
    Ran::of(pavane(&["dev", "--dir"]).arg(folder.path())).fails(&["another pavane dev is using"]);
    let uid = connect("control").uid(&components[0]);
    let mut plane = object(api_types::API_VERSION, "DataPlane", "default", "{}");
    plane["spec"] = with(
        connect("control").get("DataPlane/default")["spec"].take(),
        "gateway: {authHost: 10.0.0.9}",
    );
    connect("control").apply_as(operations::MANAGER, &plane);
    drop(running);
    becomes(|| processes(folder.path()), [""; 0]);

    let mut running = start(
        folder.path(),
        &[
            &["--empty", "--separate"],
            flags.get(2..).unwrap_or_default(),
        ]
        .concat(),
    );
    assert_eq!(connect("control").uid(&components[0]), uid);
    assert_eq!(
        connect("control").get("DataPlane/default")["spec"]["gateway"],
        plane["spec"]["gateway"]
    );
    let process = || {
        std::fs::read_to_string(folder.path().join("pids/release-controller"))
            .unwrap()
            .trim()
            .parse::<u32>()
            .unwrap()
    };
    let first = process();
    signal(first, Signal::KILL);
    becomes(|| process() == first, false);
    connect("control").apply(&release("after", &[config("a", "1")]));
    connect("control").ready("Release/after");
    signal(running.0.id(), Signal::INT);
    assert!(running.0.wait().unwrap().success());
    becomes(|| processes(folder.path()), [""; 0]);
}

#[test]
#[ignore = "slow, with two starts: just partners"]
fn a_second_start_leaves_a_changed_example_alone_and_keeps_the_consoles_port() {
    let folder = tempfile::tempdir().unwrap();
    let control = || Plane::connect(&folder.path().join("control.kubeconfig"), "default");
    let running = start(folder.path(), &[]);
    let console = Console::of(folder.path());
    console.data(
        "POST",
        "/orgs/default/projects/default/components/orders/image",
        yaml("image: fail-crash"),
    );
    let changed = control().get("Workload/orders")["spec"].take();
    drop(running);
    becomes(|| processes(folder.path()), [""; 0]);

    let again = pavane(&["dev", "--dir"])
        .arg(folder.path())
        .stdout(Stdio::piped())
        .spawn();
    let mut running = Running(again.unwrap());
    let lines =
        std::io::BufRead::lines(std::io::BufReader::new(running.0.stdout.as_mut().unwrap()));
    let link = lines
        .map(Result::unwrap)
        .find(|line| line.contains("/login#code="));
    assert_has(link.unwrap(), &["The console is back", &console.url]);
    assert_eq!(control().get("Workload/orders")["spec"], changed);
}

#[test]
fn bad_files_are_named_with_their_object_and_cause() {
    let folder = tempfile::tempdir().unwrap();
    let dev = |content: String, flags: &[&str]| {
        std::fs::write(folder.path().join("app.yaml"), content).unwrap();
        Ran::of(
            pavane(&["dev", "--once", "-f", "app.yaml"])
                .args(flags)
                .current_dir(folder.path())
                .env("TMPDIR", folder.path()),
        )
    };
    dev("a: [".into(), &[]).fails(&["app.yaml:1"]);
    dev(ours("Compnent", "cart", json!({})).to_string(), &[])
        .fails(&["app.yaml:1: Compnent cart", "did you mean Component?"]);
    dev(with(config("c", ""), "colour: red").to_string(), &[])
        .fails(&["app.yaml:1: ConfigMap c", "colour"]);
    dev(
        json!(service("cart", "fail-pull:1")).to_string(),
        &["--timeout=5s"],
    )
    .fails(&["not Ready after 5s", "Component cart"]);
    becomes(|| processes(folder.path()), [""; 0]);
}

#[test]
fn given_clusters_are_used_as_they_are() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("logs")).unwrap();
    let cluster = block_on(sandbox::Cluster::start(folder.path(), "given")).unwrap();
    let file = cluster.kubeconfig.to_str().unwrap();
    let ran = Ran::of(&mut pavane(&[
        "dev",
        "--once",
        "--empty",
        "--control",
        file,
        "--data",
        file,
    ]));
    assert!(!ran.err.contains("simulated"));
    ran.ok();
    let given = Plane::connect(&cluster.kubeconfig, "default");
    assert_eq!(
        (
            given.names(&["CustomResourceDefinition"]).len(),
            given.names(&["Node"]).len()
        ),
        // AuditEntry is the one more.
        (api_types::Kind::ALL.len() + 1, 0)
    );
}

#[test]
fn missing_programs_are_downloaded_and_checked_or_one_message_says_how_to_get_them() {
    let folder = tempfile::tempdir().unwrap();
    let damaged = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(true));
    // Each download is a script that runs the real program, which keeps it small.
    let content = |path: &str| {
        let program = ["etcd", "kube-apiserver", "kube-controller-manager"]
            .into_iter()
            .find(|program| path.contains(program))
            .unwrap();
        let script = format!(
            "#!/bin/sh\nexec '{}' \"$@\"\n",
            sandbox::programs::find(program).unwrap().display()
        );
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
            Vec::new(),
            Default::default(),
        ));
        let mut header = tar::Header::new_gnu();
        header.set_size(script.len() as u64);
        archive
            .append_data(&mut header, "etcd-v3/etcd", script.as_bytes())
            .unwrap();
        if program == "etcd" {
            archive.into_inner().unwrap().finish().unwrap()
        } else {
            script.into_bytes()
        }
    };
    let is_damaged = damaged.clone();
    let mirror = serve(
        axum::Router::new().fallback(async move |uri: axum::http::Uri| {
            let sum: String = Sha256::digest(content(uri.path()))
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            let listing = ["linux-amd64", "linux-arm64"]
                .map(|platform| format!("{sum}  etcd-v3.6.5-{platform}.tar.gz\n"))
                .concat();
            match uri.path() {
                path if path.ends_with("SHA256SUMS") => listing.into_bytes(),
                path if path.ends_with(".sha256") => sum.into_bytes(),
                _ if is_damaged.load(std::sync::atomic::Ordering::SeqCst) => b"damaged".to_vec(),
                path => content(path),
            }
        }),
    );
    let dev = || {
        let variables = [
            ("PATH", "/nowhere"),
            ("PAVANE_DOWNLOAD_MIRROR", &format!("http://{mirror}")),
            ("XDG_CACHE_HOME", folder.path().to_str().unwrap()),
        ];
        Ran::of(
            pavane(&["dev", "--once", "--empty", "--dir"])
                .arg(folder.path().join("state"))
                .env_clear()
                .envs(variables),
        )
    };
    dev().fails(&[
        "can't find or fetch etcd",
        "Put it on PATH",
        "micromamba",
        "does not match its published checksum",
    ]);
    damaged.store(false, std::sync::atomic::Ordering::SeqCst);
    let ran = dev();
    assert_has(
        &ran.err,
        &["downloading etcd", "downloading kube-apiserver"],
    );
    ran.ok();
}

//! `pavane up` on machines that this one plays: with nothing fetched, with an ordinary user, with a network outside.

use std::{
    os::unix::fs::{PermissionsExt, chown},
    path::Path,
    process::Command,
};

use rustix::process::Signal;
use sandbox::{Child, image::BUSYBOX, programs::find};
use serde_json::json;
use tests::{objects::*, *};

const ONCE: [&str; 4] = ["up", "--offline", "--once", "--port=0"];
const USER: u32 = 47001;

fn assert_the_example_answered(ran: Ran) {
    assert_has(
        &ran.err,
        &[
            "installing kubernetes-server",
            "unpacking containerd",
            "installing buildah",
        ],
    );
    let answers = [
        "Everything is Ready: 4 components.",
        "/default/greeter answers: Hello from a git repository",
        "/default/orders/v1 answers: 3 open orders, in EUR",
        " answers: <h1>The shop has 3 open orders, in EUR</h1>",
    ];
    assert_has(ran.ok(), &answers);
}

#[test]
fn root_gets_answers_from_cargo_run_with_nothing_fetched() {
    let folder = tempfile::tempdir().unwrap();
    let scratch = folder.path().join("tmp");
    std::fs::create_dir(&scratch).unwrap();
    let mut run = cargo();
    run.current_dir(repository(""))
        .args(["run", "--locked", "--"])
        .args(ONCE);
    assert_the_example_answered(Ran::of(
        run.env("XDG_CACHE_HOME", folder.path())
            .env("TMPDIR", &scratch),
    ));
    assert_eq!(scratch.read_dir().unwrap().count(), 0);
}

/// The arguments of `unshare` that run `command` as a user who exists only in a mount namespace, with these ranges.
fn as_user(home: &Path, ranges: &str, command: &[&str]) -> Vec<String> {
    let users = std::fs::read_to_string("/etc/passwd").unwrap()
        + &format!("someone:x:{USER}:{USER}::{}:/bin/sh\n", home.display());
    std::fs::write(home.join("passwd"), users).unwrap();
    std::fs::write(home.join("ranges"), ranges).unwrap();
    let script = format!(
        r#"cd "$0" && mount --bind passwd /etc/passwd && mount --bind ranges /etc/subuid && mount --bind ranges /etc/subgid &&
        exec setpriv --reuid={USER} --regid={USER} --clear-groups \
          env -u XDG_CACHE_HOME -u MAMBA_ROOT_PREFIX HOME="$0" TMPDIR="$0/tmp" PATH="$0/bin:$PATH" "$@""#
    );
    [
        &["--mount", "sh", "-c", &script, home.to_str().unwrap()],
        command,
    ]
    .concat()
    .into_iter()
    .map(String::from)
    .collect()
}

#[test]
fn an_ordinary_user_gets_answers_from_a_copy_of_the_program_and_can_delete_its_state() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join("bin")).unwrap();
    std::fs::copy(binaries().join("pavane"), home.path().join("bin/pavane")).unwrap();
    assert_it_serves_an_ordinary_user(home.path());
}

#[test]
fn an_ordinary_user_gets_the_same_from_cargo_install() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    let mut install = cargo();
    install.args([
        "install",
        "--debug",
        "--locked",
        "--git",
        &format!("file://{}", repository("").display()),
        "pavane",
    ]);
    // In the workspace's own target folder, Cargo would take the checkout's crates for these.
    let target = tempfile::tempdir().unwrap();
    Ran::of(
        install
            .arg("--target-dir")
            .arg(target.path())
            .arg("--root")
            .arg(home)
            .current_dir(home),
    )
    .ok();
    assert_it_serves_an_ordinary_user(home);
}

/// With `bin/pavane` in `home`, and nothing fetched.
fn assert_it_serves_an_ordinary_user(home: &Path) {
    std::fs::create_dir(home.join("tmp")).unwrap();
    for folder in [home, &home.join("tmp")] {
        chown(folder, Some(USER), Some(USER)).unwrap();
        std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700)).unwrap();
    }
    let ranges = "someone:1900000000:65536\n";
    let run = |ranges: &str, command: &[&str]| {
        Ran::of(Command::new("unshare").args(as_user(home, ranges, command)))
    };
    let once = [&["pavane"], &ONCE[..]].concat();
    run("", &once).fails(&[
        "/etc/subuid gives someone no range",
        "usermod --add-subuids",
        "pavane dev",
    ]);
    assert_the_example_answered(run(ranges, &once));
    assert_eq!(home.join("tmp").read_dir().unwrap().count(), 0);

    // The registry's folders belong to one of the node's users, which the user is not.
    let command = as_user(
        home,
        ranges,
        &["pavane", "up", "--offline", "--port=0", "--dir=state"],
    );
    let log = home.join("log");
    let mut up = Child::spawn("unshare".as_ref(), command, &[], &log).unwrap();
    eventually(|| {
        up.check().unwrap();
        Some(std::fs::read_to_string(&log).unwrap())
            .filter(|said| !said.contains("Ctrl-C"))
            .map_or(Ok(()), Err)
    });
    let foreign = || {
        Ran::of(Command::new("find").arg(home.join("state")).args([
            "-type",
            "d",
            "!",
            "-uid",
            &USER.to_string(),
        ]))
        .out
    };
    assert_has(foreign(), &["docker/registry"]);
    signal(up.id(), Signal::KILL);
    becomes(
        || {
            Ran::of(Command::new("ps").args(["-o", "stat=", "-u", &USER.to_string()]))
                .out
                .lines()
                .all(|state| state.starts_with('Z'))
        },
        true,
    );
    run(ranges, &["rm", "-r", "--interactive=never", "state"]).ok();
}

#[test]
fn a_pod_reaches_a_server_outside_by_its_name_but_not_the_hosts_loopback() {
    let folder = tempfile::tempdir().unwrap();
    let script = "timeout 5 wget -qO- http://outside.test:8080/ | grep outside && ! timeout 5 wget -qO- http://10.0.2.2:8080/";
    let mut job = object(
        "batch/v1",
        "Job",
        "ask",
        "spec: {template: {spec: {restartPolicy: OnFailure}}}",
    );
    job["spec"]["template"]["spec"]["containers"] =
        json!([{ "name": "main", "image": BUSYBOX, "command": ["sh", "-c", script] }]);
    for (name, content) in [
        (
            "ask.json",
            json!([component("ask", "Service"), release("ask", &[job])]).to_string(),
        ),
        ("index.html", "outside".into()),
        ("resolv.conf", "nameserver 198.51.100.1\n".into()),
        (
            "Corefile",
            ". {\n bind 198.51.100.1\n hosts /dev/null {\n  198.51.100.1 outside.test\n }\n}\n"
                .into(),
        ),
    ] {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    // This world has a network namespace with no way out, so everything is fetched first.
    sandbox::node::Node::fetch(false).unwrap();
    for name in ["helm", "registry", "buildah"].iter() {
        find(name).unwrap();
    }
    let world = r#"busybox=$1 coredns=$2; shift 2
        "$busybox" ip link set lo up && "$busybox" ip address add 198.51.100.1/32 dev lo && mount --bind resolv.conf /etc/resolv.conf || exit
        "$busybox" httpd -p 8080 -h . && { "$coredns" -quiet & } && "$@""#;
    let mut command = Command::new("unshare");
    command
        .args([
            "--net",
            "--pid",
            "--fork",
            "--mount-proc",
            "sh",
            "-c",
            world,
            "world",
        ])
        .current_dir(folder.path());
    command.args([
        find("busybox").unwrap(),
        find("coredns").unwrap(),
        binaries().join("pavane"),
    ]);
    assert_has(
        Ran::of(command.args(["up", "--once", "-f", "ask.json"])).ok(),
        &["✓ Job ask"],
    );
}

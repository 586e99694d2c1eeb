use std::io::{Read, Write};

use api_types::Kind;
use base64::{Engine, prelude::BASE64_STANDARD};
use sandbox::{
    Folder,
    image::{Entry, Image, Layer},
};

use crate::prelude::*;

/// It answers with its version, its number of rows, and each migration that has ever run.
const NOTES: &str = r#"#!/bin/sh
printf 'Content-Type: text/plain\n\n'
test "$REQUEST_METHOD" = GET || psql "$DATABASE_URL" -qc "INSERT INTO notes VALUES ('a row')"
psql "$DATABASE_URL" -Atc "SELECT '$VERSION', (SELECT count(*) FROM notes), string_agg(version, ' ') FROM migrations"
"#;
const MIGRATE: &str = r#"#!/bin/sh -e
psql "$DATABASE_URL" -qc "CREATE TABLE IF NOT EXISTS notes (note text); CREATE TABLE IF NOT EXISTS migrations (version text)"
test "$VERSION" != bad || { echo "using $DATABASE_URL"; exec psql "$DATABASE_URL" -c 'ALTER TABLE lost ADD x int'; }
psql "$DATABASE_URL" -qc "INSERT INTO migrations VALUES ('$VERSION'); SELECT pg_sleep(2)"
"#;

fn application(version: &str) -> Image {
    let mut layer = Layer::default();
    layer.add("/www/index.html", Entry::Text(version.into()));
    layer.add("/www/cgi-bin/notes", Entry::Script(NOTES.into()));
    layer.add("/bin/migrate", Entry::Script(MIGRATE.into()));
    let mut image = database_images::postgres();
    image.layers.push(layer);
    image.config["Env"]
        .as_array_mut()
        .unwrap()
        .push(format!("VERSION={version}").into());
    image.config["Cmd"] = json!(["sh", "-c", "trap exit INT; httpd -f -p 8080 -h /www & wait"]);
    image
}

fn manifests(version: &str) -> [Value; 4] {
    tests::up::with_database("notes", &format!("tests/notes:{version}"))
}

/// All that the control plane stores, the plane's events and pods, and the logs of Pavane and the API servers.
fn assert_untold(up: &Up, encoded: &str) {
    let kinds =
        Kind::ALL
            .iter()
            .map(|kind| kind.name())
            .chain(["Secret", "Event", "ControllerRevision"]);
    let stored = Vec::from_iter(kinds.flat_map(|kind| up.control.select(kind, "")));
    let mut told = json!([
        stored,
        up.data.select("Event", ""),
        up.data.select("Pod", "")
    ])
    .to_string();
    for log in std::fs::read_dir(up.root.join("logs")).unwrap() {
        told += &String::from_utf8_lossy(&std::fs::read(log.unwrap().path()).unwrap_or_default());
    }
    let password = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
    assert!(password.len() > 20 && told.contains("reconcile"));
    assert!(!told.contains(&password) && !told.contains(encoded));
}

#[test]
#[ignore = "slow, with PostgreSQL: just partners"]
fn a_row_outlives_everything_and_no_migration_runs_twice() {
    if !can_run() {
        return;
    }
    let folder = Folder::open(None).unwrap();
    let dir = format!("--dir={}", folder.path.join("state").display());
    let up = Up::start(&["--empty", "--separate", &dir]);
    up.load_image(POSTGRES, &database_images::postgres());
    for version in ["1", "2", "bad"] {
        up.load_image(&format!("tests/notes:{version}"), &application(version));
    }
    let notes = |up: &Up, binding: &str| {
        format!(
            "{}/cgi-bin/notes",
            address(&up.control, &format!("ServiceBinding/{binding}"))
        )
    };
    let answers = |up: &Up, expected: &str| {
        becomes(
            || up.gateway.curl(&notes(up, "notes")),
            format!("{expected}\n"),
        )
    };
    up.apply(manifests("1"));
    answers(&up, "1|0|1");
    assert_eq!(
        up.gateway
            .ask(&notes(&up, "notes"), &["--data", "row"])
            .status,
        200
    );
    up.pavane(&["promote", "notes", "--to=staging"]).ok();
    assert_eq!(up.gateway.curl(&notes(&up, "notes-staging")), "1|0|1\n");

    let load = up.gateway.load(&format!(
        "{}/index.html",
        address(&up.control, "ServiceBinding/notes")
    ));
    let pod =
        || up.data.one("Pod", "component-name=notes,environment-name")["metadata"]["uid"].take();
    let serving = pod();
    up.apply(manifests("bad"));
    up.control.reports(
        "ServiceBinding/notes",
        "HookFailed",
        &[
            "relation \"lost\" does not exist",
            "using postgresql://app:***@",
        ],
    );
    load.go_on_for(100);
    load.assert_no_error();
    assert_eq!(pod(), serving);
    assert_untold(
        &up,
        text(&up.data.one("Secret", "pavane.dev/data-of=db")["data"]["password"]),
    );

    // The controllers die at each change that the plane shows, from the Job's creation to the rollout's end.
    up.apply(manifests("2"));
    let mut seen = Value::Null;
    eventually(|| {
        let all = ["Job", "Deployment"]
            .map(|kind| up.data.select(kind, "component-name=notes"))
            .concat();
        let now = Value::from_iter(
            all.iter()
                .map(|found| found["metadata"]["resourceVersion"].clone()),
        );
        if std::mem::replace(&mut seen, now.clone()) != now {
            for service in &["release-controller", "component-controller"] {
                up.kill(service);
            }
        }
        let binding = up.control.get("ServiceBinding/notes");
        (items(&binding["status"]["hooksRun"]).len() == 2)
            .then_some(())
            .ok_or(binding["status"].to_string())
    });
    answers(&up, "2|1|1 2");
    for command in ["rollback", "undeploy", "resume"] {
        up.pavane(&[command, "notes", "--env=development"]).ok();
    }
    answers(&up, "1|1|1 2");

    // A new Component remembers no hook.
    for object in &["Component/notes", "Resource/db"] {
        up.control.remove(object);
    }
    becomes(|| up.data.select("Pod", "").len(), 0);
    up.apply(manifests("2"));
    answers(&up, "2|1|1 2 2");
    drop(up);
    answers(&Up::start(&["--empty", &dir]), "2|1|1 2 2");
}

#[test]
fn valkey_asks_for_its_password_and_keeps_a_key_when_its_pod_is_replaced() {
    let Some(up) = shared() else { return };
    up.load_image("valkey/valkey:9", &database_images::valkey());
    let variables =
        "[{name: HOST, value: '{{ .host }}'}, {name: PASSWORD, value: '{{ .password }}'}]";
    let connection = format!(
        "connections: {{cache: {{type: resource, params: {{name: cache}}, inject: {{env: {variables}}}}}}}"
    );
    let [component, workload, service] = service_with("cacher", BUSYBOX, &connection);
    up.apply([
        resource("cache", "className: valkey"),
        component,
        with(workload, "spec: {endpoints: null}"),
        service,
    ]);
    up.control.ready("Component/cacher");
    let ask = |commands: &str| {
        up.pavane(&[
            "exec",
            "cacher",
            "--",
            "sh",
            "-c",
            &format!("printf \"{commands}\\nQUIT\\n\" | nc $HOST 6379"),
        ])
        .out
    };
    becomes(|| ask("GET key").contains("NOAUTH"), true);
    assert_eq!(ask("AUTH $PASSWORD\\nSET key kept"), "+OK\r\n".repeat(3));
    assert_eq!(
        up.pavane(&["connect", "cache", "--", "GET", "key"]).ok(),
        "kept\n"
    );
    assert_eq!(
        up.pavane(&["connect", "cache", "--", "CONFIG", "GET", "maxmemory"])
            .ok(),
        format!("maxmemory\n{}\n", 256 << 20)
    );
    let local = sandbox::free_port().unwrap();
    let forward = [
        "port-forward".into(),
        "cache".into(),
        format!("{local}:6379"),
    ];
    let kubeconfigs = [("KUBECONFIG".into(), up.kubeconfigs())];
    let _forward = sandbox::Child::spawn(
        &binaries().join("pavane"),
        forward,
        &kubeconfigs,
        &up.scratch.path.join("cache.log"),
    )
    .unwrap();
    let mut stream = eventually(|| {
        std::net::TcpStream::connect(("127.0.0.1", local)).map_err(|error| error.to_string())
    });
    let mut answer = [0; 7];
    stream.write_all(b"PING\r\n").unwrap();
    stream.read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"-NOAUTH");
    assert_has(
        up.pavane(&["events", "cache"]).ok(),
        &["Release cache-development-resource-"],
    );
    up.data.remove(&format!(
        "Pod/{}",
        text(&up.data.one("Pod", "resource-name=cache")["metadata"]["name"])
    ));
    becomes(|| ask("AUTH $PASSWORD\\nGET key").contains("kept"), true);
}

//! Backups of real PostgreSQL, Valkey and files, in a claim and in SeaweedFS.

use pavane::dev::{Platform, Settings};
use sandbox::image::{Entry, Image, Layer};
use tests::{
    bank::{self, Bank, TOTAL},
    bucket::{self, Bucket},
};

use crate::prelude::*;

const REPOSITORY: &str = "default/default/development/db";

fn backup(up: &Up, arguments: &str) -> Ran {
    up.pavane(&Vec::from_iter(
        ["backup"].into_iter().chain(arguments.split(' ')),
    ))
}

/// The name of the newest Backup with this cause.
fn newest(up: &Up, cause: &str) -> String {
    let all = backup(up, "list -o json").json();
    text(
        &items(&all)
            .iter()
            .rfind(|found| found["cause"] == cause)
            .unwrap()["name"],
    )
    .into()
}

#[test]
fn the_page_on_backups_does_what_it_says() {
    let Some(up) = shared() else { return };
    up.load_image(POSTGRES, &database_images::postgres());
    tests::manual::follow_page("docs/backups.md", up, tempfile::tempdir().unwrap().path());
}

#[test]
#[ignore = "slow, with PostgreSQL and SeaweedFS: just backups"]
fn a_backup_is_of_one_moment_and_a_bad_one_never_counts() {
    if !can_run() {
        return;
    }
    let store = Bucket::start();
    let up = Up::start(&["--empty", &store.forward()]);
    store.attach(&up.control);
    let bank = Bank::open(&up);
    let writer = bank.keep_running(bank::TRANSFER);
    backup(&up, "create db --env=development").ok();
    let last = writer.stop().pop().unwrap();
    backup(&up, "restore db --env=development").ok();
    let restored: u32 = bank.ask("SELECT balance FROM vault").parse().unwrap();
    assert!(
        0 < restored && restored < last.parse().unwrap(),
        "{restored} of {last}"
    );
    assert_eq!(bank.total(), TOTAL);
    // What was there is kept to its last write.
    backup(
        &up,
        &format!(
            "restore db --env=development --from={}",
            newest(&up, "BeforeRestore")
        ),
    )
    .ok();
    assert_eq!(bank.ask("SELECT balance FROM vault"), last);

    let key = bucket::key(&up.control);
    let good = store.snapshots(&key, REPOSITORY);
    let server = || up.data.one("Pod", "resource-name=db")["metadata"]["uid"].take();
    let serving = server();
    let file = up.scratch.path.join("db.sql");
    backup(
        &up,
        &format!("download db --env=development --to={}", file.display()),
    )
    .ok();
    let dump = std::fs::read_to_string(&file).unwrap();
    let console = Console::of(&up.root);
    let route = "/api/v1/orgs/default/projects/default/environments/development/backups";
    let mut answer = console.with_bearer("POST", &format!("{route}/download?data=db"), "");
    assert_eq!(
        answer
            .body_mut()
            .with_config()
            .limit(1 << 30)
            .read_to_string()
            .unwrap(),
        dump
    );
    std::fs::write(&file, &dump[..dump.len() / 2]).unwrap();
    backup(
        &up,
        &format!("upload db --env=development {}", file.display()),
    )
    .fails(&["the dump is cut short"]);

    let class = up.control.get("ResourceClass/postgres")["spec"]["backup"].take();
    let halfway = r#"echo "-- PostgreSQL database dump complete"; echo "out of memory, with $PASSWORD" >&2; exit 1"#;
    up.control.patch(
        "ResourceClass/postgres",
        json!({ "spec": { "backup": { "dump": ["sh", "-c", halfway] } } }),
    );
    backup(&up, "create db --env=development")
        .fails(&["step dump: exit code 1: out of memory, with ***"]);
    up.control.patch(
        "ResourceClass/postgres",
        json!({ "spec": { "backup": class } }),
    );
    up.pavane(&["check"])
        .fails(&["BackupSchedule db-development", "out of memory"]);
    assert_has(up.pavane(&["status", "bank"]).ok(), &["BackupFailed"]);

    up.control.patch(
        "Secret/backup-key",
        json!({ "stringData": { "key": "another" } }),
    );
    for command in ["create", "restore"] {
        backup(&up, &format!("{command} db --env=development")).fails(&["does not hold the key"]);
    }
    // The plane has a copy.
    up.control.remove("Secret/backup-key");
    let unreachable = format!("http://{}:1", sandbox::node::HOST);
    up.control.patch(
        "DataPlane/default",
        json!({ "spec": { "backups": { "s3": { "endpoint": unreachable } } } }),
    );
    backup(&up, "create db --env=development").fails(&["the store gave no answer"]);
    store.attach(&up.control);
    assert_eq!(bucket::key(&up.control), key);
    assert_eq!(store.snapshots(&key, REPOSITORY), good);

    let (status, uploaded) = console.ask(
        "POST",
        &format!("{route}/upload?data=db"),
        "SELECT lost FROM nowhere;\n-- PostgreSQL database dump complete\n",
    );
    assert_eq!(status, 201, "{uploaded}");
    backup(
        &up,
        &format!(
            "restore db --env=development --from={}",
            newest(&up, "Upload")
        ),
    )
    .fails(&["\"nowhere\" does not exist", "the data is as it was"]);
    store.damage(&key, REPOSITORY);
    backup(&up, "restore db --env=development").fails(&["the backup is damaged"]);
    // A version whose image does not exist.
    up.control
        .patch("Resource/db", yaml("spec: {parameters: {version: 16}}"));
    up.control
        .reports("Resource/db", "UpgradeFailed", &["\"version\":17"]);
    assert_eq!((server(), bank.total()), (serving, TOTAL.into()));
    assert_eq!(up.data.select("PersistentVolumeClaim", "").len(), 1);
    let left = ["Secret", "Job", "Service"]
        .map(|kind| up.data.within("").select(kind, "pavane.dev/transfer"));
    assert_eq!(left.concat(), [Value::Null; 0]);
    let told = json!(
        ["Backup", "Restore", "BackupSchedule", "Event"].map(|kind| up.control.select(kind, ""))
    )
    .to_string();
    assert!(!told.contains(&key) && !told.contains(bucket::SECRET_KEY));
}

#[test]
#[ignore = "slow, with PostgreSQL and Valkey: just backups"]
fn a_lost_claim_or_password_is_mended_and_production_is_backed_up_before_a_hook() {
    if !can_run() {
        return;
    }
    let up = Up::start(&["--empty"]);
    let bank = Bank::open(&up);
    backup(&up, "restore db --env=development").fails(&["no backup of that data"]);
    backup(&up, "create db --env=development").ok();
    let own = |kind: &str| {
        format!(
            "{kind}/{}",
            text(&up.data.one(kind, "resource-name=db")["metadata"]["name"])
        )
    };
    bank.ask("CREATE TABLE since AS SELECT 'the backup'");
    up.data.try_delete(&own("Secret")).unwrap();
    up.control
        .reports("Resource/db", "DataLost", &["--current"]);
    backup(&up, "restore db --env=development --current").ok();
    up.control.ready("Resource/db");
    assert_eq!(bank.ask("SELECT * FROM since"), "the backup");

    let claim = own("PersistentVolumeClaim");
    up.data.try_delete(&claim).unwrap();
    up.control
        .reports("Resource/db", "DataLost", &["pavane backup restore"]);
    up.data.try_delete(&own("Pod")).unwrap();
    up.data.until(&claim, |found| {
        found["metadata"]["deletionTimestamp"].is_null()
    });
    backup(&up, "create db --env=development").fails(&["was lost"]);
    backup(&up, "restore db --env=development").ok();
    up.control.ready("Resource/db");
    assert_eq!(bank.total(), TOTAL);

    // A restore that fails once the data is stopped puts it back.
    let class = up.control.get("ResourceClass/postgres")["spec"]["backup"].take();
    up.control.patch(
        "ResourceClass/postgres",
        yaml("spec: {backup: {load: [sh, -c, 'echo no room >&2; exit 1']}}"),
    );
    backup(&up, "restore db --env=development --current").fails(&["no room"]);
    up.control.patch(
        "ResourceClass/postgres",
        json!({ "spec": { "backup": class } }),
    );
    up.control.ready("Resource/db");
    assert_eq!(bank.total(), TOTAL);

    // A restore leaves a canary where it is.
    let canary =
        "spec: {application: {rollout: {canary: {steps: [{weight: 50}, {pause: manual}]}}}}";
    up.control.ready("ServiceBinding/bank");
    up.control.patch("ServiceBinding/bank", yaml(canary));
    up.control.ready("ServiceBinding/bank");
    up.load_image("tests/bank:2", &bank::image());
    up.apply([workload("bank", "tests/bank:2")]);
    up.control
        .reports("ServiceBinding/bank", "AwaitingAdvance", &[]);
    let consumers = || {
        Vec::from_iter(
            up.data
                .select("Pod", "component-name=bank")
                .iter()
                .map(|pod| pod["metadata"]["uid"].clone()),
        )
    };
    let before = consumers();
    backup(&up, "restore db --env=development").ok();
    up.control
        .reports("ServiceBinding/bank", "AwaitingAdvance", &[]);
    assert_eq!(consumers(), before);
    up.pavane(&["rollout", "abort", "bank", "--env=development"])
        .ok();
    up.apply([workload("bank", bank::IMAGE)]);
    up.control.ready("ServiceBinding/bank");

    for to in ["staging", "production"] {
        up.pavane(&["promote", "bank", "--to", to]).ok();
    }
    backup(&up, "restore db --env=development --to-env=production").ok();
    assert_eq!(bank.total_in("production"), TOTAL);
    up.control.ready("ServiceBinding/bank-production");
    let hook = yaml(
        "spec: {application: {hooks: {preDeploy: {command: [sh, -c, 'psql $DATABASE_URL -c \"DROP TABLE accounts\"']}}}}",
    );
    up.control.patch("ServiceBinding/bank-production", hook);
    becomes(
        || bank.ask_in("production", "SELECT to_regclass('accounts') IS NULL"),
        "t",
    );
    up.control.ready("ServiceBinding/bank-production");
    backup(&up, "restore db --env=production").ok();
    up.control.ready("ServiceBinding/bank-production");
    assert_eq!(bank.total_in("production"), TOTAL);

    for version in [8, 9] {
        up.load_image(
            &format!("valkey/valkey:{version}"),
            &database_images::valkey(),
        );
    }
    let cache = resource(
        "cache",
        "{className: valkey, parameters: {version: 8}, backup: {schedule: '* * * * *'}}",
    );
    up.apply(
        [cache]
            .into_iter()
            .chain(service_with("cacher", BUSYBOX, &connection_to("cache"))),
    );
    up.control.until("Resource/cache", |found| {
        found["status"]["instances"][0]["provisioned"] == true
    });
    let ask = |command: &str| {
        up.pavane(&Vec::from_iter(
            ["connect", "cache", "--"]
                .into_iter()
                .chain(command.split(' ')),
        ))
        .ok()
    };
    ask("SET key kept");
    let scheduled = || {
        items(&backup(&up, "list cache -o json").json())
            .iter()
            .filter(|found| found["phase"] == "Succeeded")
            .map(|found| found["name"].clone())
            .collect::<Vec<_>>()
    };
    let first = eventually(|| scheduled().pop().ok_or("none".into()));
    let second = eventually(|| scheduled().get(1).cloned().ok_or("one".into()));
    // A later one of the same day takes its place. restic keeps the oldest until there is one for each day.
    becomes(|| scheduled().contains(&second), false);
    assert_eq!((scheduled().len(), &scheduled()[0]), (2, &first));
    up.control
        .patch("Resource/cache", yaml("spec: {backup: {enabled: false}}"));
    up.control.reports(
        &format!(
            "BackupSchedule/{}",
            text(
                &up.control
                    .select("BackupSchedule", "")
                    .iter()
                    .find(|found| found["spec"]["data"] == "cache")
                    .unwrap()["metadata"]["name"]
            )
        ),
        "BackupsDisabled",
        &[],
    );
    becomes(
        || {
            items(&backup(&up, "list cache -o json").json())
                .iter()
                .all(|found| found["phase"] == "Succeeded")
        },
        true,
    );
    ask("FLUSHALL");
    backup(&up, "restore cache --env=development").ok();
    ask("SET later too");
    up.control
        .patch("Resource/cache", yaml("spec: {parameters: {version: 9}}"));
    up.control.ready("Resource/cache");
    assert_eq!(ask("MGET key later"), "kept\ntoo\n");
}

#[test]
#[ignore = "slow, with PostgreSQL and SeaweedFS: just backups"]
fn an_application_answers_with_its_rows_on_a_new_data_plane() {
    if !can_run() {
        return;
    }
    let store = Bucket::start();
    let node = || {
        let up = Up::start(&["--empty", &store.forward()]);
        bank::load_images(&up);
        up
    };
    let first = node();
    let folder = tempfile::tempdir().unwrap();
    let kubeconfig = folder.path().join("data.kubeconfig");
    std::fs::copy(first.root.join("data.kubeconfig"), &kubeconfig).unwrap();
    let settings = Settings {
        data: Some(kubeconfig.clone()),
        ..Default::default()
    };
    let lab = Lab::on(
        block_on(Platform::start(&settings)).unwrap().into(),
        "acme",
        false,
    );
    store.attach(&lab.control);
    lab.apply(bank::manifests());
    lab.control.ready("Component/bank");
    lab.pavane(&["connect", "db", "--", "-c", bank::schema()])
        .ok();
    lab.pavane(&["backup", "create", "db", "--env=development"])
        .ok();
    drop(first);

    let second = node();
    std::fs::copy(second.root.join("data.kubeconfig"), &kubeconfig).unwrap();
    lab.pavane(&[
        "plane",
        "add",
        "default",
        "--from-kubeconfig",
        kubeconfig.to_str().unwrap(),
    ])
    .ok();
    lab.control.reports("Resource/db", "DataLost", &[]);
    lab.pavane(&["backup", "restore", "db", "--env=development"])
        .ok();
    let total = second.gateway.reader(
        &format!(
            "{}/cgi-bin/total",
            address(&lab.control, "ServiceBinding/bank")
        ),
        None,
    );
    becomes(total, Ok((200, format!("{TOTAL}\n"))));
    lab.control.ready("Resource/db");

    // The organization's own objects go to the same store.
    lab.control.patch(
        "DataPlane/default",
        yaml("spec: {backups: {platform: {schedule: '* * * * *'}}}"),
    );
    becomes(
        || {
            lab.control
                .select("BackupSchedule", "")
                .iter()
                .any(|found| {
                    found["spec"]["data"] == "platform"
                        && found["status"]["lastSuccess"].is_string()
                })
        },
        true,
    );
    let file = second.scratch.path.join("platform.json");
    std::fs::write(
        &file,
        // As a shell on Windows saves it.
        "\u{feff}".to_owned()
            + &Ran::of(&mut store.restic(
                &bucket::key(&lab.control),
                "acme/_platform",
                &["dump", "latest", "dump"],
            ))
            .ok(),
    )
    .unwrap();
    drop(lab);
    second
        .pavane(&["restore", "platform", file.to_str().unwrap(), "--plain"])
        .ok();
    second
        .pavane(&["-n", "acme", "restore", "resume", "--all"])
        .ok();
    second
        .pavane(&["-n", "acme", "backup", "create", "db", "--env=development"])
        .ok();
}

#[test]
#[ignore = "slow, with three control planes: just backups"]
fn no_request_fails_while_the_control_plane_is_lost_and_restored() {
    if !can_run() {
        return;
    }
    let up = Up::start(&["--empty"]);
    for name in lost_control_plane::IMAGES {
        let mut layer = Layer::default();
        layer.add("/www/index.html", Entry::Text(name.into()));
        let mut image = Image::busybox().unwrap();
        image.layers.push(layer);
        image.config["Cmd"] = json!([
            "sh",
            "-c",
            "trap exit TERM; httpd -f -p 8080 -h /www & wait"
        ]);
        up.load_image(name, &image);
    }
    lost_control_plane::run(&up.root.join("data.kubeconfig"), Some(&up.gateway));
}

#[test]
#[ignore = "slow, with PostgreSQL: just backups"]
fn killing_the_controllers_at_any_step_of_a_backup_a_restore_or_an_upgrade_loses_nothing() {
    if can_run() {
        assert!(tests::chaos::data() > 20);
    }
}

//! A backup, a restore and an upgrade of real PostgreSQL, while the controllers are killed at each step.

use serde_json::Value;

use crate::{bank, objects::*, up::Up, *};

const KILLED: [&str; 3] = [
    "backup-controller",
    "release-controller",
    "resource-controller",
];

/// Kills the controllers whenever a Backup, a Restore, a Job or a claim gets further, until `is_done`. Gives how often.
fn kill_at_each_step(up: &Up, is_done: impl Fn() -> bool) -> usize {
    let (mut seen, mut kills) = (Value::Null, 0);
    while !is_done() {
        eventually(|| {
            let runs = ["Backup", "Restore"]
                .map(|kind| up.control.select(kind, ""))
                .concat();
            let steps = runs.iter().map(|run| {
                Value::from_iter(
                    ["phase", "step", "snapshot"].map(|field| run["status"][field].clone()),
                )
            });
            let objects = ["Job", "PersistentVolumeClaim", "ConfigMap"]
                .map(|kind| up.data.select(kind, ""))
                .concat();
            let objects = objects.iter().map(|found| {
                Value::from_iter(
                    ["uid", "deletionTimestamp"].map(|field| found["metadata"][field].clone()),
                )
            });
            let now = Value::from_iter(steps.chain(objects));
            (std::mem::replace(&mut seen, now.clone()) != now || is_done())
                .then_some(())
                .ok_or(format!("{runs:?}"))
        });
        std::thread::scope(|scope| {
            for service in KILLED {
                scope.spawn(|| up.kill(service));
            }
        });
        kills += 1;
    }
    kills
}

/// Panics if a row is lost. Gives how often the controllers were killed.
pub fn data() -> usize {
    let up = Up::start(&["--empty", "--separate"]);
    let bank = bank::Bank::open(&up);
    let have_ended = |kind: &str, count: usize| {
        let all = up.control.select(kind, "");
        assert!(
            all.iter().all(|run| run["status"]["failure"].is_null()),
            "{all:?}"
        );
        all.len() == count && all.iter().all(|run| run["status"]["phase"] == "Succeeded")
    };
    up.pavane(&["backup", "create", "db", "--env=development", "--no-wait"])
        .ok();
    let mut kills = kill_at_each_step(&up, || have_ended("Backup", 1));
    bank.ask("DROP TABLE accounts");
    up.pavane(&["backup", "restore", "db", "--env=development", "--no-wait"])
        .ok();
    kills += kill_at_each_step(&up, || have_ended("Restore", 1));
    assert_eq!(bank.total(), bank::TOTAL);

    up.load_image(
        "library/postgres:18-trixie",
        &database_images::postgres_of(18),
    );
    bank.ask("CREATE ROLE auditor; CREATE TABLE receipts (number serial); GRANT SELECT ON receipts TO auditor");
    bank.ask("CREATE DATABASE archive");
    let writer = bank.keep_running("INSERT INTO receipts DEFAULT VALUES RETURNING number");
    up.control
        .patch("Resource/db", yaml("spec: {parameters: {version: 18}}"));
    kills += kill_at_each_step(&up, || have_ended("Restore", 2));
    up.control.ready("Resource/db");
    assert_has(bank.ask("SHOW server_version_num"), &["1800"]);
    assert_eq!(bank.total(), bank::TOTAL);
    assert_eq!(
        bank.ask("SELECT count(*) FROM pg_database WHERE datname = 'archive'"),
        "1"
    );
    let confirmed = writer.stop();
    let stored = bank.ask("SELECT number FROM receipts");
    let stored: std::collections::BTreeSet<&str> = stored.lines().collect();
    assert!(
        confirmed.len() > 10
            && confirmed
                .iter()
                .all(|number| stored.contains(number.as_str())),
        "a confirmed write is lost"
    );
    assert_eq!(up.data.select("PersistentVolumeClaim", "").len(), 1);
    assert_eq!(
        bank.ask("SELECT count(*) FROM migrations"),
        "1",
        "the upgrade ran a hook again"
    );
    kills
}

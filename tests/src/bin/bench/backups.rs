//! The backup and restore of a real PostgreSQL in SeaweedFS, beside the same by hand in a pod of the same node.

use serde_json::json;
use tests::{
    bank::{self, Bank},
    bucket::{self, Bucket},
    items, objects, text,
    up::{Up, process_of},
};

use crate::{report::Figures, rig::seconds, usage::Process};

const TOOLS: &str = "tests/by-hand:1";
const CONTROLLERS: [&str; 3] = [
    "backup-controller",
    "release-controller",
    "resource-controller",
];
/// A row is 128 bytes of the dump.
const ROWS_OF_A_MEBIBYTE: usize = 8192;

/// Runs a script in a pod that has PostgreSQL's programs, restic and a repository of its own.
fn by_hand(up: &Up, store: &Bucket, repository: usize, script: &str) {
    let script = format!(
        "set -eo pipefail; export RESTIC_REPOSITORY=s3:http://{}:{}/acme/by-hand/{repository} RESTIC_PASSWORD=key \
         AWS_ACCESS_KEY_ID={} AWS_SECRET_ACCESS_KEY={}; {script}",
        sandbox::node::HOST,
        store.port,
        bucket::ACCESS_KEY,
        bucket::SECRET_KEY
    );
    up.pavane(&["exec", "tools", "--", "sh", "-c", &script])
        .ok();
}

fn heap(up: &Up) -> f64 {
    let ids = CONTROLLERS.map(|name| process_of(&up.root, name).unwrap());
    ids.into_iter().map(|id| Process::with_id(id).heap).sum()
}

pub fn measure(figures: &mut Figures) {
    let store = Bucket::start();
    let up = Up::start(&["--empty", "--separate", &store.forward()]);
    store.attach(&up.control);
    let bank = Bank::open(&up);
    let mut tools = bank::image().with_backup_tools(Some("restic")).unwrap();
    tools.config["User"] = json!("999");
    up.load_image(TOOLS, &tools);
    let roomy = "resourceLimits: {cpu: '2', memory: 1Gi}";
    let application = format!("{roomy}, {}", objects::connection_to("db"));
    up.apply(objects::service_with("tools", TOOLS, &application));
    up.control.ready("Component/tools");
    bank.ask("DROP TABLE filler");
    let backup = |command| {
        drop(
            up.pavane(&["backup", command, "db", "--env=development"])
                .ok(),
        )
    };

    for size in [16, 1024] {
        // Other rows for each size, since restic stores nothing twice.
        let rows = size * ROWS_OF_A_MEBIBYTE;
        bank.ask(&format!(
            "CREATE TABLE big AS SELECT left(encode(sha512((n || '/{size}')::bytea), 'hex'), 127) FROM generate_series(1, {rows}) n"
        ));
        // The first reader of new rows also writes them.
        bank.ask("VACUUM big");
        bank.ask("CHECKPOINT");
        let plain_backup = seconds(|| {
            let script = r#"restic -q --no-cache init; pg_dump "$DATABASE_URL" | restic -q --no-cache backup --stdin"#;
            by_hand(&up, &store, size, script);
        });
        let our_backup = seconds(|| backup("create"));
        bank.ask("DROP TABLE big");
        bank.ask("CREATE DATABASE plain");
        let plain_restore = seconds(|| {
            let script = r#"restic -q --no-cache dump latest stdin | psql "$DATABASE_URL" -q -v ON_ERROR_STOP=1 -c '\c plain' -f - -c ANALYZE"#;
            by_hand(&up, &store, size, script);
        });
        bank.ask("DROP DATABASE plain");
        let our_restore = seconds(|| backup("restore"));
        assert_eq!(bank.ask("SELECT count(*) FROM big"), rows.to_string());
        bank.ask("DROP TABLE big");

        let listed = up.pavane(&["backup", "list", "-o", "json"]).json();
        let ours = items(&listed)
            .iter()
            .rfind(|backup| text(&backup["cause"]) == "Manual");
        let bytes = ours.and_then(|backup| backup["bytes"].as_f64()).unwrap();
        for (what, value) in [
            ("the dump, MiB", bytes / f64::from(1 << 20)),
            ("backup by hand, s", plain_backup),
            ("backup, s", our_backup),
            ("backup, times that by hand", our_backup / plain_backup),
            ("restore by hand, s", plain_restore),
            ("restore, s", our_restore),
            ("restore, times that by hand", our_restore / plain_restore),
            ("three controllers' heap afterwards, MiB", heap(&up)),
        ] {
            figures.note(&format!("backups of {size} MiB: {what}"), value);
        }
    }
}

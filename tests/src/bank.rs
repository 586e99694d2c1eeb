//! An application with real PostgreSQL, whose accounts always add up to the same total.

use sandbox::image::{Entry, Image, Layer};
use serde_json::{Value, json};

use crate::{
    database_images, eventually,
    up::{POSTGRES, Up, with_database},
};

pub const IMAGE: &str = "tests/bank:1";
pub const TOTAL: &str = "1000000";
/// One transaction. The filler between the two tables makes a dump that is not of one moment miss the total.
pub const TRANSFER: &str = "UPDATE accounts SET balance = balance - 1 WHERE id = (SELECT 1 + floor(random() * 1000)); \
    UPDATE vault SET balance = balance + 1 RETURNING balance";
const SUM: &str = "SELECT (SELECT sum(balance) FROM accounts) + (SELECT balance FROM vault)";
const SCHEMA: &str = "CREATE TABLE accounts AS SELECT id, 1000 AS balance FROM generate_series(1, 1000) id; \
    CREATE TABLE filler AS SELECT md5(n::text) FROM generate_series(1, 200000) n; CREATE TABLE vault AS SELECT 0 AS balance";

/// It answers `/cgi-bin/total`.
pub fn image() -> Image {
    let mut layer = Layer::default();
    let page = format!(
        "#!/bin/sh\nprintf 'Content-Type: text/plain\\n\\n'\npsql \"$DATABASE_URL\" -Atc '{SUM}'\n"
    );
    layer.add("/www/cgi-bin/total", Entry::Script(page));
    let migrate = "#!/bin/sh\npsql \"$DATABASE_URL\" -qc 'CREATE TABLE IF NOT EXISTS migrations (); INSERT INTO migrations DEFAULT VALUES'\n";
    layer.add("/bin/migrate", Entry::Script(migrate.into()));
    let mut image = database_images::postgres();
    image.layers.push(layer);
    image.config["Cmd"] = json!(["sh", "-c", "trap exit INT; httpd -f -p 8080 -h /www & wait"]);
    image
}

pub fn load_images(up: &Up) {
    up.load_image(POSTGRES, &database_images::postgres());
    up.load_image(IMAGE, &image());
}

pub fn manifests() -> [Value; 4] {
    with_database("bank", IMAGE)
}

/// What fills an empty database.
pub fn schema() -> &'static str {
    SCHEMA
}

pub struct Bank<'a>(&'a Up);

/// A statement that runs again and again in the application's pod.
pub struct Writer<'a>(&'a Up);

impl<'a> Bank<'a> {
    /// Deploys it in `development`, with its accounts.
    pub fn open(up: &'a Up) -> Self {
        load_images(up);
        up.apply(manifests());
        up.control.ready("Component/bank");
        let bank = Self(up);
        bank.ask(SCHEMA);
        bank
    }

    /// What the application gets for a statement, once it gets an answer.
    #[track_caller]
    pub fn ask_in(&self, environment: &str, statement: &str) -> String {
        eventually(|| {
            let ran = self.0.pavane(&[
                "exec",
                "bank",
                "--env",
                environment,
                "--",
                "sh",
                "-c",
                r#"psql "$DATABASE_URL" -qAtc "$0""#,
                statement,
            ]);
            assert!(!ran.err.contains("ERROR"), "{}", ran.err);
            if ran.code == Some(0) {
                Ok(ran.out.trim().to_owned())
            } else {
                Err(ran.err)
            }
        })
    }

    #[track_caller]
    pub fn ask(&self, statement: &str) -> String {
        self.ask_in("development", statement)
    }

    #[track_caller]
    pub fn total_in(&self, environment: &str) -> String {
        self.ask_in(environment, SUM)
    }

    #[track_caller]
    pub fn total(&self) -> String {
        self.total_in("development")
    }

    /// Returns once the statement has succeeded.
    pub fn keep_running(&self, statement: &str) -> Writer<'a> {
        let script = r#"rm -f /tmp/stop /tmp/stopped /tmp/confirmed
            (for turn in $(seq 100000); do
                test -e /tmp/stop && break
                said=$(PGCONNECT_TIMEOUT=2 psql "$DATABASE_URL" -qAtc "$0") && echo "$said" >>/tmp/confirmed
                sleep 0.05
            done; touch /tmp/stopped) >/dev/null 2>&1 </dev/null &
            until test -s /tmp/confirmed; do sleep 0.1; done"#;
        self.0
            .pavane(&["exec", "bank", "--", "sh", "-c", script, statement])
            .ok();
        Writer(self.0)
    }
}

impl Writer<'_> {
    /// The answer to each statement that was confirmed.
    pub fn stop(self) -> Vec<String> {
        let script =
            "touch /tmp/stop; until test -e /tmp/stopped; do sleep 0.1; done; cat /tmp/confirmed";
        self.0
            .pavane(&["exec", "bank", "--", "sh", "-c", script])
            .ok()
            .lines()
            .map(String::from)
            .collect()
    }
}

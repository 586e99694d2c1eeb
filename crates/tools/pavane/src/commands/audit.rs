//! `pavane audit`.

use anyhow::Result;
use api_server::rest::audit::Entries;
use api_types::audit::{Action, Entry};
use serde_json::json;

use crate::{
    cluster::Target,
    operator::Operator,
    output::{say, table_with_details},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this component, which may be gone
    #[arg(long, value_name = "C")]
    component: Option<String>,
    /// Only what this user did
    #[arg(long, value_name = "U")]
    user: Option<String>,
    /// How far to look back, or a time in RFC 3339
    #[arg(long, default_value = "7d", value_name = "DURATION")]
    since: String,
    /// Print each entry as one line of JSON, with all of its fields
    #[arg(short, long, value_parser = ["json"])]
    output: Option<String>,
}

impl Args {
    /// Prints the entries, the oldest first.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let operator = Operator::connect(target).await?;
        let mut asked = json!({ "project": target.project, "component": self.component, "user": self.user, "since": self.since, "limit": 1000 });
        let mut all = Vec::new();
        loop {
            let page: Entries = operator.read("audit", &[], asked.clone()).await?;
            all.extend(page.entries);
            match page.earlier {
                Some(until) => asked["until"] = until.into(),
                None => break,
            }
        }
        all.reverse();
        if self.output.is_some() {
            for entry in &all {
                say(json!(entry));
            }
            return Ok(true);
        }
        let row = |entry: &Entry| {
            let time = entry.timestamp().strftime("%FT%TZ").to_string();
            let row = json!({ "time": time, "user": entry.user, "action": entry.action, "object": entry.object(), "environment": entry.environment });
            let changes = entry
                .changes
                .iter()
                .filter(|_| entry.action == Action::Update)
                .map(ToString::to_string);
            (row, entry.remarks().into_iter().chain(changes).collect())
        };
        say(table_with_details(
            &["time", "user", "action", "object", "environment"],
            &Vec::from_iter(all.iter().map(row)),
        ));
        Ok(true)
    }
}

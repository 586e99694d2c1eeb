//! `pavane status`.

use anyhow::Result;
use api_types::Kind;
use serde_json::json;

use crate::{
    cluster::Target,
    output::{Format, Screen, note, table},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this component
    name: Option<String>,
    /// Only this environment
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// Keep showing it as it changes
    #[arg(short, long)]
    watch: bool,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    /// Prints the table, once or on each change.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let mut screen = Screen::default();
        let mut last = None;
        loop {
            let mut rows = operations::status(&plane, self.name.as_deref())?;
            if let Some(only) = &self.env {
                plane.named(Kind::Environment, only)?;
                rows.retain(|row| {
                    row.environment
                        .as_ref()
                        .is_some_and(|own| plane.read.is_same_environment(own, only))
                });
            }
            let mut columns = vec!["component", "environment", "health", "image", "address"];
            if rows.iter().any(|row| row.project != rows[0].project) {
                columns.insert(0, "project");
            }
            if rows.iter().any(|row| row.note.is_some()) {
                columns.push("note");
            }
            let text = table(&columns, &rows);
            match self.output {
                _ if last.as_ref() == Some(&rows) => {}
                Some(format) => drop(format.print(&json!(rows))?),
                None if rows.is_empty() && self.env.is_none() => note(format!(
                    "There is no component in the organization {}; pavane init writes one.",
                    plane.read.namespace()
                )),
                None if self.watch => screen.show(text),
                None => crate::output::say(text),
            }
            if !self.watch {
                return Ok(true);
            }
            last = Some(rows);
            plane.change().await;
        }
    }
}

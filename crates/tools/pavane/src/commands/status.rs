//! `pavane status`.

use crate::output::{WIDTH, table_with_details};
use anyhow::Result;
use api_types::Kind;
use console::{measure_text_width, truncate_str};
use operations::{Row, processes::ProcessState};
use serde_json::Value;
use serde_json::json;

use crate::{
    cluster::Target,
    output::{Format, Screen, note, table},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this component, or this Resource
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
        let plane = target.open_to_read().await?;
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
            let text = draw(&rows);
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

/// An image without its registry, and with the start of its digest.
fn short_image(image: &str) -> String {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let name = match name.split_once('/') {
        Some((host, rest)) if host.contains(['.', ':']) => rest,
        _ => name,
    };
    match digest.split_once(':') {
        Some((_, hex)) => format!("{name}@{}", hex.chars().take(8).collect::<String>()),
        None => name.into(),
    }
}

/// The cells that tell how a process is doing.
fn cells(state: &ProcessState) -> Value {
    let pods = match (state.pods, state.last_run) {
        _ if state.is_off => "off".into(),
        (Some(pods), _) => format!("{}/{pods}", state.ready),
        (None, Some(run)) => format!("{run:?}"),
        (None, None) => "no run".into(),
    };
    json!({ "pods": pods, "restarts": state.pods.map(|_| state.restarts) })
}

/// A line for the row, one for each further process, and below those its address and what is wrong.
fn lines(row: &Row, names_projects: bool) -> Vec<(Value, Vec<String>)> {
    let mut first = row.processes.first().map_or(json!({}), cells);
    first["component"] = json!(row.component);
    if names_projects {
        first["component"] = format!("{}/{}", row.project, row.component).into();
    }
    first["environment"] = json!(row.environment);
    first["health"] = json!(row.health);
    first["image"] = json!(row.image.as_deref().map(short_image));
    let mut lines = vec![(first, Vec::new())];
    for state in row.processes.iter().skip(1) {
        let mut line = json!({ "component": format!("  {}", state.name), "environment": "", "health": "", "image": "" });
        render::overlay(&mut line, cells(state));
        lines.push((line, Vec::new()));
    }
    let trouble = if row.ready { &None } else { &row.message };
    if let Some((_, details)) = lines.last_mut() {
        details.extend(
            [&row.address, trouble, &row.note]
                .into_iter()
                .flatten()
                .cloned(),
        );
    }
    lines
}

/// The table. Where it would be too wide, the longest images and names are cut.
fn draw(rows: &[Row]) -> String {
    const COLUMNS: [&str; 6] = [
        "component",
        "environment",
        "health",
        "image",
        "pods",
        "restarts",
    ];
    const LEAST_ROOM: usize = 12;
    let names_projects = rows.iter().any(|row| row.project != rows[0].project);
    let mut lines: Vec<_> = rows
        .iter()
        .flat_map(|row| lines(row, names_projects))
        .collect();
    for column in ["image", "component", "environment"] {
        let records: Vec<&Value> = lines.iter().map(|(record, _)| record).collect();
        let widest = table(&COLUMNS, &records)
            .lines()
            .map(measure_text_width)
            .max()
            .unwrap_or_default();
        let longest = records
            .iter()
            .map(|record| measure_text_width(api_types::text(&record[column])))
            .max()
            .unwrap_or_default();
        let room = longest
            .saturating_sub(widest.saturating_sub(WIDTH))
            .max(LEAST_ROOM);
        for (record, _) in &mut lines {
            record[column] = match record[column].as_str() {
                Some(image) if column == "image" => end_of(image, room).into(),
                Some(name) => truncate_str(name, room, "…").into(),
                None => continue,
            };
        }
    }
    table_with_details(&COLUMNS, &lines)
}

/// The last `room` characters, since a tag says more than a repository.
fn end_of(text: &str, room: usize) -> String {
    match text.chars().count().checked_sub(room) {
        Some(excess @ 1..) => format!("…{}", text.chars().skip(excess + 1).collect::<String>()),
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_and_a_digest_stay_within_100_columns() {
        let row = |project: &str| Row {
            project: project.into(),
            component: "a-component-with-a-rather-long-name".into(),
            kind: "ServiceBinding",
            name: String::new(),
            environment: Some("production-europe-west".into()),
            ready: false,
            health: "ResourceHealthProgressing".into(),
            state: operations::tree::State::Ready,
            message: Some("it is rolling out, ".repeat(20)),
            image: Some(format!(
                "registry.example/team/of/long/names:v1.2.3@sha256:{}",
                "ab".repeat(32)
            )),
            address: None,
            note: None,
            processes: vec![ProcessState {
                pods: Some(12),
                ready: 11,
                restarts: 3,
                ..Default::default()
            }],
        };
        let text = draw(&[row("shop"), row("billing")]);
        assert!(
            text.lines().all(|line| measure_text_width(line) <= 100),
            "{text}"
        );
        assert!(text.contains("@abababab   11/12   3"), "{text}");
    }
}

//! `pavane logs`.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use monitoring::{Follower, Line, Lines};
use operations::{
    ControlPlane,
    logs::{self, Container},
};
use serde_json::json;

use crate::{
    cluster::Target,
    operator::Operator,
    output::{note, say},
};

/// The most lines that one search of the store gives.
const PAGE: u32 = 2000;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The component or the Resource
    name: String,
    /// The environment [default: the pipeline's first]
    #[arg(long, value_name = "E", conflicts_with = "build")]
    env: Option<String>,
    /// Only this process [default: all]
    #[arg(long, value_name = "NAME", conflicts_with = "build")]
    process: Option<String>,
    /// What each container wrote before its last restart
    #[arg(short, long, conflicts_with_all = ["build", "follow"])]
    previous: bool,
    /// Only the lines of this last while, such as 10m or 7d
    #[arg(long, value_name = "DURATION", value_parser = api_types::duration::parse_with_days)]
    since: Option<Duration>,
    /// Only the lines that hold this text, in any case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Only the stored lines before this time, in RFC 3339, or this long ago
    #[arg(long, value_name = "TIME", conflicts_with_all = ["live", "previous", "follow"])]
    until: Option<String>,
    /// Read the pods of now, though the plane stores logs
    #[arg(long)]
    live: bool,
    /// Put its time before each line
    #[arg(long)]
    timestamps: bool,
    /// The newest Build's log, or from the store every Build's
    #[arg(long)]
    build: bool,
    /// Keep printing what is written
    #[arg(short, long)]
    follow: bool,
    /// Only this many of each container's last lines; from the store, of all [default there: 2000]
    #[arg(long, value_name = "LINES")]
    tail: Option<u32>,
    /// Print each line as an object, with its pod and container
    #[arg(short, long, value_parser = ["json"])]
    output: Option<String>,
}

impl Args {
    fn params(&self) -> kube::api::LogParams {
        kube::api::LogParams {
            follow: self.follow,
            previous: self.previous,
            timestamps: self.timestamps,
            tail_lines: self.tail.map(i64::from),
            since_seconds: self
                .since
                .map(|since| since.as_secs().max(1).try_into().unwrap_or(i64::MAX)),
            ..Default::default()
        }
    }

    /// Prints the logs, or follows them.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let operator = Operator::connect(target).await?;
        let plane = &operator.plane;
        let project = &plane.component_or_resource(&self.name)?.lineage.project;
        let environment = self
            .env
            .clone()
            .map_or_else(|| plane.read.first_environment(project), Ok)?;
        let has_a_store = plane
            .read
            .main_target(&environment)
            .is_ok_and(|target| target.plane.spec.opensearch().is_some());
        let searches =
            (self.since.is_some() || self.grep.is_some()) && !self.live && !self.previous;
        if (has_a_store && searches) || self.until.is_some() {
            self.read_store(
                &operator,
                &[("project", project), ("environment", &environment)],
            )
            .await
        } else {
            self.read_pods(target, plane).await
        }
    }

    fn print_stored(&self, line: &Line) {
        let time = if self.timestamps {
            format!("{} ", line.time)
        } else {
            String::new()
        };
        match self.output {
            Some(_) => say(
                json!({ "pod": line.pod, "container": line.container, "time": line.time, "line": line.line }),
            ),
            None => say(format!(
                "[{}/{}] {time}{}",
                line.pod, line.container, line.line
            )),
        }
    }

    async fn read_store(&self, operator: &Arc<Operator>, names: &[(&str, &str)]) -> Result<bool> {
        let search = async |since: String, until: Option<String>| {
            let asked = json!({
                "name": self.name, "process": self.process, "builds": self.build, "grep": self.grep,
                "since": since, "until": until, "limit": self.tail.unwrap_or(PAGE).clamp(1, PAGE),
            });
            operator.read::<Lines>("search_logs", names, asked).await
        };
        let back = self.since.unwrap_or(Duration::from_hours(24));
        let most = self.tail.unwrap_or(PAGE) as usize;
        let since = format!("{}s", back.as_secs());
        let mut all = search(since.clone(), self.until.clone()).await?;
        while all.lines.len() < most && all.earlier.is_some() {
            all = search(since.clone(), all.earlier.take())
                .await?
                .followed_by(all);
        }
        let surplus = if self.tail.is_some() {
            all.lines.len().saturating_sub(most)
        } else {
            0
        };
        for line in &all.lines[surplus..] {
            self.print_stored(line);
        }
        if let Some(until) = all.earlier.filter(|_| self.tail.is_none()) {
            note(format!(
                "There may be earlier lines; --until {until} gives them."
            ));
        }
        if !self.follow {
            return Ok(true);
        }
        let first = all.lines.first().map(Line::timestamp);
        let mut follower = Follower::new(first.unwrap_or(Timestamp::now() - back), all.lines);
        loop {
            for line in follower.next(&search).await? {
                self.print_stored(&line);
            }
        }
    }

    async fn read_pods(&self, target: &Target, plane: &ControlPlane) -> Result<bool> {
        let wanted = self.grep.as_deref().unwrap_or_default().to_lowercase();
        let pods = if self.build {
            logs::of_newest_build(plane, &self.name)?
        } else {
            logs::in_environment(
                plane,
                &self.name,
                self.env.as_deref(),
                self.process.as_deref(),
            )?
        };
        let sources = pods
            .containers(
                plane,
                target.connect_to(&pods.server).await?.client,
                &plane.client,
            )
            .await?;
        let print = async |source: &Container| {
            let prefix = if sources.len() > 1 {
                format!("[{}/{}] ", source.pod, source.name)
            } else {
                String::new()
            };
            source
                .read(self.params(), |line| match self.output {
                    _ if !line.to_lowercase().contains(&wanted) => {}
                    Some(_) => {
                        say(json!({ "pod": source.pod, "container": source.name, "line": line.trim_end_matches('\n') }))
                    }
                    None => say(format!("{prefix}{line}")),
                })
                .await
        };
        // A build's steps come one after the other, and so do their logs.
        let at_once = if self.follow && !self.build {
            sources.len()
        } else {
            1
        };
        let outcomes: Vec<Result<()>> = futures::stream::iter(&sources)
            .map(&print)
            .buffered(at_once)
            .collect()
            .await;
        for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
            note(format!("warning: {error:#}"));
        }
        Ok(outcomes.iter().any(Result::is_ok))
    }
}

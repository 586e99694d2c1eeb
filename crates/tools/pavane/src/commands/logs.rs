//! `pavane logs`.

use anyhow::Result;
use futures::StreamExt;
use operations::logs::{self, Container};
use serde_json::json;

use crate::{
    cluster::Target,
    output::{note, say},
};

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
    /// Only the lines of this last while, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = api_types::duration::parse)]
    since: Option<std::time::Duration>,
    /// Put its time before each line
    #[arg(long)]
    timestamps: bool,
    /// The newest Build's log
    #[arg(long)]
    build: bool,
    /// Keep printing what the pods of now write
    #[arg(short, long)]
    follow: bool,
    /// Only this many of each container's last lines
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
        let plane = target.open().await?;
        let pods = if self.build {
            logs::of_newest_build(&plane, &self.name)?
        } else {
            logs::in_environment(
                &plane,
                &self.name,
                self.env.as_deref(),
                self.process.as_deref(),
            )?
        };
        let sources = pods
            .containers(
                &plane,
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

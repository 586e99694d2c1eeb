//! `pavane run`.

use std::time::Duration;

use anyhow::{Result, anyhow};
use api_types::audit::Action;
use api_types::duration;
use serde_json::json;

use super::change::Placed;
use crate::{
    Exit,
    cluster::Target,
    output::{Format, note, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    placed: Placed,
    /// The process [default: main]
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// How long it may take
    #[arg(long, default_value = "1h", value_parser = duration::parse)]
    timeout: Duration,
    /// Print its output and exit code as data, once it has ended
    #[arg(short, long)]
    output: Option<Format>,
    /// The command [default: the task's own]
    #[arg(last = true)]
    command: Vec<String>,
}

impl Args {
    /// Starts a pod, and follows it to its end.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let program = self.command.first().map_or("its task", String::as_str);
        let (workload, client) = self
            .placed
            .reach(target, self.process.as_deref(), (Action::Run, program))
            .await?;
        let run = workload.start(&client, &self.command, self.timeout).await?;
        note(format!("… Job {}", run.name));
        let mut output = String::new();
        let ended = tokio::select! {
            ended = run.follow(|line| if self.output.is_some() { output += line } else { say(line) }) => ended,
            _ = tokio::signal::ctrl_c() => Err(anyhow!("it was interrupted")),
        };
        if ended.is_err() {
            run.cancel().await?;
        }
        let code = ended?;
        if let Some(format) = self.output {
            format.print(&json!({ "job": run.name, "exitCode": code, "output": output }))?;
        }
        Exit::with(code)
    }
}

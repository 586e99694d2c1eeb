//! The runs of a task or a process, and one that a person starts.

use std::time::Duration;

use api_types::audit::Action;
use axum::http::Method;
use operations::processes::{self, Run};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Operation, PLACED};
use crate::Failure;

const TIMEOUT: Duration = Duration::from_secs(3600);

/// These operations.
pub fn all() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [PLACED, "/runs"],
            "list_runs",
            "The runs of a task or of scheduled processes",
            list,
        ),
        Operation::new(Method::POST, [PLACED, "/runs"], "start_run", "Run", start).creating(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Which {
    /// The process; without it, the main one
    process: Option<String>,
    /// The track, Binding or Deployment, where the component has several in one environment
    track: Option<String>,
}

async fn list(call: Call, Which { process, track }: Which) -> Result<Vec<Run>, Failure> {
    Ok(processes::runs(
        &call.open().await?,
        &call.which(track),
        call.name("environment"),
        process.as_deref(),
    )?)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(example = serde_json::json!({ "command": "migrate --check" }))]
struct Command {
    /// A program and its arguments, quoted as in a shell; without it, the task's own. It may take an hour, and prints into the logs
    command: Option<String>,
    #[serde(flatten)]
    which: Which,
}

#[derive(Serialize, JsonSchema)]
struct Started {
    /// Its Job. A dry run has none.
    name: Option<String>,
}

async fn start(call: Call, Command { command, which }: Command) -> Result<Started, Failure> {
    let plane = call.open().await?;
    let words = shlex::split(&command.unwrap_or_default())
        .ok_or_else(|| Failure::invalid("command", "a quote is not closed"))?;
    let selector = call.which(which.track);
    let workload = operations::pods::workload(
        &plane,
        &selector,
        call.name("environment"),
        which.process.as_deref(),
    )
    .await?;
    let client = call
        .caller
        .reach_as_developer(&plane, &workload.server, &workload.namespace)
        .await?;
    if call.dry_run {
        return Ok(Started { name: None });
    }
    call.record(
        &call
            .entry(
                Action::Run,
                words.first().cloned().unwrap_or("its task".into()),
            )
            .await?,
    )
    .await?;
    let run = workload.start(&client, &words, TIMEOUT).await?;
    Ok(Started {
        name: Some(run.name),
    })
}

//! `pavane secret`.

use std::{
    collections::BTreeMap,
    io::{IsTerminal, Read},
};

use anyhow::{Context, Result, ensure};
use k8s_openapi::ByteString;
use operations::secrets::{self, Which};
use serde_json::json;

use crate::{
    cluster::Target,
    output::{Format, either, note, records},
};

/// The most that Kubernetes lets a Secret hold.
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// For this environment alone [default: for each that has none of its own]
    #[arg(long, global = true, value_name = "E")]
    env: Option<String>,
    /// Print data, which never holds a value
    #[arg(short, long, global = true)]
    output: Option<Format>,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Set keys of one of the project's Secrets; its other keys stay, and the pods that use it are replaced
    Set {
        /// The name by which components refer to it
        name: String,
        /// KEY=VALUE, or one KEY whose value is asked for or read from standard input
        #[arg(value_name = "KEY[=VALUE]", required_unless_present = "from_file")]
        entries: Vec<String>,
        /// A key whose value is a file's content, byte for byte; repeatable
        #[arg(long, value_name = "KEY=FILE")]
        from_file: Vec<String>,
    },
    /// List the project's Secrets and their keys
    List,
    /// Delete a Secret, or some of its keys
    Delete {
        /// The name by which components refer to it
        name: String,
        /// The keys [default: the whole Secret]
        keys: Vec<String>,
    },
}

fn read_whole(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_BYTES,
        "it is above the limit of 1 MiB"
    );
    Ok(bytes)
}

/// Without the line end that typing it, or `echo`, adds.
fn asked_for(key: &str) -> Result<Vec<u8>> {
    if std::io::stdin().is_terminal() {
        note(format!("The value of {key}:"));
        return Ok(console::Term::stderr().read_secure_line()?.into());
    }
    let bytes = read_whole(std::io::stdin()).context("standard input")?;
    ensure!(
        !bytes.is_empty(),
        "standard input is empty; give the value there, or write KEY=VALUE"
    );
    Ok(bytes
        .strip_suffix(b"\r\n")
        .or(bytes.strip_suffix(b"\n"))
        .unwrap_or(&bytes)
        .into())
}

fn values(entries: &[String], files: &[String]) -> Result<BTreeMap<String, ByteString>> {
    ensure!(
        entries.iter().filter(|entry| !entry.contains('=')).count() <= 1,
        "only one key can be read from standard input"
    );
    let mut values = BTreeMap::new();
    for entry in entries {
        let (key, value) = entry.split_once('=').map_or_else(
            || asked_for(entry).map(|value| (entry.as_str(), value)),
            |(key, value)| Ok((key, value.into())),
        )?;
        values.insert(key.into(), ByteString(value));
    }
    for entry in files {
        let (key, path) = entry
            .split_once('=')
            .context("--from-file: write KEY=FILE")?;
        let content = std::fs::File::open(path)
            .map_err(Into::into)
            .and_then(read_whole);
        values.insert(
            key.into(),
            ByteString(content.with_context(|| format!("can't read {path}"))?),
        );
    }
    Ok(values)
}

impl Args {
    /// Sets, lists or deletes.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        let project = target.offline_project();
        let environment = self.env.as_deref();
        let (name, outcome) = match &self.command {
            Command::List => {
                let mut all = secrets::list(&plane, project)?;
                let is_here = |own: &str| {
                    environment.is_none_or(|name| plane.read.is_same_environment(name, own))
                };
                all.retain(|secret| secret.environment.as_deref().is_none_or(is_here));
                return records(self.output, &["name", "environment", "keys"], &all);
            }
            Command::Set {
                name,
                entries,
                from_file,
            } => {
                Which {
                    project,
                    name,
                    environment,
                    dry_run: false,
                }
                .set(&plane, values(entries, from_file)?)
                .await?;
                (name, "saved")
            }
            Command::Delete { name, keys } => {
                Which {
                    project,
                    name,
                    environment,
                    dry_run: false,
                }
                .delete(&plane, keys)
                .await?;
                (name, if keys.is_empty() { "deleted" } else { "saved" })
            }
        };
        let told = format!(
            "Secret {name} is {outcome} for {}.",
            environment.unwrap_or("all environments")
        );
        either(
            self.output,
            &json!({ "name": name, "environment": environment, "outcome": outcome }),
            told,
        )
    }
}

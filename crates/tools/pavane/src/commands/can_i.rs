//! `pavane can-i`.

use anyhow::{Context, Result};
use api_types::Kind;
use operations::{
    rights::{self, Question},
    suggestion,
};
use serde_json::json;

use crate::{
    cluster::Target,
    output::{Format, printable, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to do
    #[arg(value_parser = ["get", "list", "watch", "create", "update", "patch", "delete", "approve"])]
    verb: String,
    /// One of Pavane's kinds or Secret, with an object's name if you like: servicebinding/cart
    #[arg(value_name = "KIND[/NAME]")]
    object: String,
    /// In this environment, which may need approval
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// Print the answer as data
    #[arg(short, long)]
    output: Option<Format>,
}

/// `None` for Secrets.
fn kind_called(typed: &str) -> Result<Option<Kind>> {
    let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(typed));
    if is(&["secret", "secrets"]) {
        return Ok(None);
    }
    let found = Kind::ALL
        .iter()
        .find(|kind| is(&[kind.name(), kind.plural()]) || is(kind.short_names()));
    let unknown = || {
        format!(
            "{typed:?} is not a kind{}",
            suggestion(typed, Kind::ALL.iter().map(|kind| kind.name()))
        )
    };
    found.copied().with_context(unknown).map(Some)
}

impl Args {
    /// Asks the server. `false` is a no.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let (kind, name) = self
            .object
            .split_once('/')
            .map_or((&*self.object, None), |(kind, name)| {
                (kind, Some(name.into()))
            });
        let kind = kind_called(kind)?;
        let name = if kind == Some(Kind::Environment) {
            name.or(self.env.clone())
        } else {
            name
        };
        let question = Question {
            verb: self.verb,
            kind,
            name,
            project: target.project.clone(),
            environment: self.env,
        };
        let cause = rights::obstacle(&target.open().await?, &question)
            .await?
            .map(|problem| problem.message);
        match (self.output, &cause) {
            (Some(format), _) => {
                format.print(&json!({ "allowed": cause.is_none(), "reason": cause }))?;
            }
            (None, Some(cause)) => say(format!("no: {}", printable(cause))),
            (None, None) => say("yes"),
        }
        Ok(cause.is_none())
    }
}

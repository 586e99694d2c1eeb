//! `pavane request`, `approve`, `reject` and `promotions`.

use anyhow::Result;
use api_types::Verdict;
use operations::promotions;

use super::change::Options;
use crate::{
    cluster::Target,
    output::{Format, difference, records},
};

#[derive(Debug, clap::Args)]
pub struct Request {
    /// The components [default: all of --project]
    names: Vec<String>,
    /// The environment to promote to
    #[arg(long, value_name = "E")]
    to: String,
    /// The environment to promote from, where the pipeline has several ways
    #[arg(long, value_name = "E")]
    from: Option<String>,
    #[command(flatten)]
    change: Options,
}

#[derive(Debug, clap::Args)]
pub struct Decide {
    /// The Promotion
    name: String,
    /// Why, for the record
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    change: Options,
}

#[derive(Debug, clap::Args)]
pub struct List {
    /// Only those to this environment
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

impl Request {
    /// Creates the Promotion.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        self.change
            .make(
                &plane,
                promotions::request(
                    &plane,
                    target.offline_project(),
                    &self.names,
                    self.from.as_deref(),
                    &self.to,
                )?,
            )
            .await
    }
}

impl Decide {
    /// Shows what the Promotion would change, and records the verdict.
    pub async fn run(self, target: &Target, verdict: Verdict) -> Result<bool> {
        let plane = target.open().await?;
        let (change, effects) = promotions::decide(&plane, &self.name, verdict, self.reason)?;
        for (name, before, after) in effects {
            self.change
                .tell(difference(&name, before.as_ref(), Some(&after))?);
        }
        self.change.make(&plane, change).await
    }
}

impl List {
    /// Prints the Promotions.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        if let Some(name) = self.env.as_ref() {
            plane.named(api_types::Kind::Environment, name)?;
        }
        let mut all = promotions::list(&plane)?;
        all.retain(|record| {
            self.env
                .as_ref()
                .is_none_or(|name| plane.read.is_same_environment(name, &record.to))
        });
        records(
            self.output,
            &["name", "time", "to", "phase", "asker", "decider", "moves"],
            &all,
        )
    }
}

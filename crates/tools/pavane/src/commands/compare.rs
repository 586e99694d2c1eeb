//! `pavane compare`.

use anyhow::Result;
use api_types::Kind;
use operations::Selector;
use serde_json::{Value, json};

use crate::{
    cluster::Target,
    output::{Format, difference, either},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The components [default: all, or those of --project]
    names: Vec<String>,
    /// The track, Binding or Deployment, where a component has several in one environment
    #[arg(long)]
    track: Option<String>,
    /// The environment whose lines start with -
    #[arg(long, value_name = "E")]
    from: String,
    /// The environment whose lines start with +
    #[arg(long, value_name = "E")]
    to: String,
    /// Print both sides of each component that differs, in place of a diff
    #[arg(short, long)]
    output: Option<Format>,
}

impl Args {
    /// Prints the differences.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let mut plane = target.open().await?;
        let named = self
            .names
            .iter()
            .map(|name| plane.named(Kind::Component, name))
            .collect::<Result<Vec<_>>>()?;
        let mut lines = String::new();
        let mut differing = Vec::new();
        for component in if named.is_empty() {
            plane.components()?
        } else {
            named
        } {
            plane.project = Some(component.lineage.project.clone());
            let which = Selector {
                component: component.name.clone(),
                track: self.track.clone(),
            };
            let from = operations::outline(&plane, &which, &self.from)?;
            let to = operations::outline(&plane, &which, &self.to)?;
            if from != to {
                lines += &difference(&component.name, from.as_ref(), to.as_ref())?;
                differing.push(json!({ "component": component.name, "from": from, "to": to }));
            }
        }
        if lines.is_empty() {
            lines = format!("{} and {} run the same.", self.from, self.to);
        }
        either(self.output, &Value::Array(differing), lines)
    }
}

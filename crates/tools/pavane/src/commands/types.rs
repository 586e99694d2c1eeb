//! `pavane types`.

use anyhow::Result;
use api_types::text;
use operations::types::{self, Offer};
use serde_json::{Value, json};

use crate::{
    cluster::Target,
    output::{Format, records},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show what this type takes
    name: Option<String>,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

fn values(offer: &Offer) -> Vec<Value> {
    let sections = [
        ("parameters", &offer.parameters),
        (
            "componentTypeEnvironmentConfigs",
            &offer.environment_configs,
        ),
    ];
    let of_section = |(section, schema)| {
        types::fields(schema).into_iter().map(move |field| {
            let default = field.schema.get("default").map(Value::to_string).or(field.is_required.then(|| "(required)".into()));
            json!({ "field": format!("{section}.{}", field.path), "type": text(&field.schema["type"]), "default": default, "description": field.schema["description"] })
        })
    };
    sections.into_iter().flat_map(of_section).collect()
}

impl Args {
    /// Prints the types, or one type's values.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        match self.name {
            Some(name) => records(
                self.output,
                &["field", "type", "default", "description"],
                &values(&types::find(&plane.read, &name)?),
            ),
            None => records(
                self.output,
                &["name", "kind", "traits", "description"],
                &types::all(&plane.read),
            ),
        }
    }
}

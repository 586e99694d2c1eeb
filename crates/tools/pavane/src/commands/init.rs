//! `pavane init`.

use anyhow::Result;
use operations::Blueprint;

use crate::{cluster::Target, output::Format};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    blueprint: Blueprint,
    /// The language to print in
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

impl Args {
    /// Prints the manifests.
    pub fn run(self, target: &Target) -> Result<bool> {
        self.output.print_objects(&self.blueprint.manifests(
            target.namespace.as_deref(),
            target.offline_project(),
            false,
        )?)
    }
}

//! `pavane workload generate`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use api_types::Owner;

use crate::{
    cluster::Target,
    descriptor::{self, FILE},
    folder::inside,
    manifests,
    output::Format,
};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the Workload of an image and the optional workload.yaml in the application's folder
    Generate(Generate),
}

#[derive(Debug, clap::Args)]
pub struct Generate {
    /// The image
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    image: String,
    /// The component
    #[arg(long)]
    component: String,
    /// The repository's root. No file outside it is read
    #[arg(long, default_value = ".", value_name = "DIR")]
    repository: PathBuf,
    /// The application's folder, from the repository's root
    #[arg(long, default_value = ".", value_name = "DIR")]
    app_path: String,
    /// The language to print in
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

impl Command {
    /// Prints the Workload.
    pub fn run(self, target: &Target) -> Result<bool> {
        let Self::Generate(args) = self;
        let root = args
            .repository
            .canonicalize()
            .with_context(|| format!("can't find {}", args.repository.display()))?;
        let folder = inside(&root, &root.join(args.app_path.trim_start_matches('/')))?;
        let read = |file: &str| manifests::text(&inside(&root, &folder.join(file))?);
        let text = if folder.join(FILE).symlink_metadata().is_ok() {
            read(FILE)?
        } else {
            String::new()
        };
        let workload = descriptor::workload(
            Owner::new(target.offline_project(), &args.component),
            args.image,
            &text,
            read,
        )?;
        args.output.print(&workload.to_value())
    }
}

//! `pavane image`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use sandbox::{image::Image, node::load_image};

use crate::{
    images,
    output::{Format, either, printable, say},
    push::{Archive, Pusher},
};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Load an image into the node of a running pavane up
    Load {
        /// A Docker or OCI archive, as docker save or buildah push writes it
        file: PathBuf,
        /// The --dir of pavane up
        #[arg(long, value_name = "D")]
        dir: PathBuf,
        /// Print the images' names as data
        #[arg(short, long)]
        output: Option<Format>,
    },
    /// Write Pavane's own images as OCI archives, from this program and pavane-services beside it
    Build {
        /// The folder that gets one NAME.tar for each
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// The images are named REGISTRY/NAME:TAG
        #[arg(long, default_value = "pavane")]
        registry: String,
        /// Their tag
        #[arg(long, default_value = env!("CARGO_PKG_VERSION"))]
        tag: String,
        /// Write one archive, services.tar, for all but build-steps; it holds their common layers once
        #[arg(long)]
        together: bool,
    },
    /// Push the images that pavane image build wrote, with Docker's credentials
    Push {
        /// The archives
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
}

fn build(output: &Path, registry: &str, tag: &str, together: bool) -> Result<()> {
    let all = images::all()?;
    std::fs::create_dir_all(output)
        .with_context(|| format!("can't write to {}", output.display()))?;
    let mut archives = BTreeMap::<&str, Vec<(String, Image)>>::new();
    for (name, image) in all {
        let archive = if together && name != images::BUILD_STEPS {
            "services"
        } else {
            name
        };
        archives
            .entry(archive)
            .or_default()
            .push((format!("{registry}/{name}:{tag}"), image));
    }
    for (archive, images) in archives {
        let path = output.join(format!("{archive}.tar"));
        Image::write_all(&images, &path)?;
        for (name, _) in &images {
            say(format!("{} holds {name}", path.display()));
        }
    }
    Ok(())
}

impl Command {
    /// Loads, builds or pushes the images.
    pub async fn run(self) -> Result<bool> {
        match self {
            Self::Load { file, dir, output } => {
                let names = load_image(&dir, &file)?;
                let lines = String::from_iter(
                    names
                        .iter()
                        .map(|name| format!("{} is loaded.\n", printable(name))),
                );
                either(output, &serde_json::json!(names), lines)?;
            }
            Self::Build {
                output,
                registry,
                tag,
                together,
            } => build(&output, &registry, &tag, together)?,
            Self::Push { files } => {
                let mut pusher = Pusher::default();
                for file in files {
                    let pushed = async { pusher.push(&Archive::open(&file)?, None).await };
                    for name in pushed.await.with_context(|| file.display().to_string())? {
                        say(format!("{} is pushed.", printable(&name)));
                    }
                }
            }
        }
        Ok(true)
    }
}

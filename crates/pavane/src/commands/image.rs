//! `pavane image`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use sandbox::{image::Image, node::load_image};

use crate::{
    dev::{NAMES, Services},
    output::{Format, either, printable, say},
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
    /// Write Pavane's own images as OCI archives, from the binaries beside this one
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
    },
}

impl Command {
    pub fn run(self) -> Result<bool> {
        match self {
            Self::Load { file, dir, output } => {
                let names = load_image(&dir, &file)?;
                let lines = String::from_iter(names.iter().map(|name| format!("{} is loaded.\n", printable(name))));
                either(output, &serde_json::json!(names), lines)?;
            }
            Self::Build { output, registry, tag } => {
                let binaries = Services::binaries("pavane image build")?;
                std::fs::create_dir_all(&output).with_context(|| format!("can't write to {}", output.display()))?;
                let services =
                    NAMES.iter().chain([&gateway_auth::NAME]).map(|name| (*name, Image::service(&binaries.join(name))));
                for (name, image) in services.chain([("build-steps", Image::build_steps(&std::env::current_exe()?))]) {
                    let path = output.join(format!("{name}.tar"));
                    image?.write(&format!("{registry}/{name}:{tag}"), &path)?;
                    say(format!("{} holds {registry}/{name}:{tag}", path.display()));
                }
            }
        }
        Ok(true)
    }
}

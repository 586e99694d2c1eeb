//! `pavane init`.

use std::{io::Write, path::Path};

use anyhow::{Context, Result};
use operations::Blueprint;

use crate::{
    cluster::Target,
    deploy::manifests::{Manifests, Wishes},
    folder::{Folder, MANIFESTS, dockerfile},
    output::{Format, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    blueprint: Blueprint,
    /// The language to print in
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

/// Writes the Dockerfile that a build would, unless the folder has one.
fn save_dockerfile(folder: &Folder) -> Result<()> {
    if folder.has("Dockerfile") {
        return Ok(());
    }
    let written = dockerfile::write(folder)
        .context("with neither --image nor --repo, this folder is the source")?;
    std::fs::File::create_new(folder.root.join("Dockerfile"))?
        .write_all(written.dockerfile.as_bytes())?;
    std::fs::write(folder.root.join(".dockerignore"), written.dockerignore)?;
    say(format!(
        "Dockerfile and .dockerignore are written, for {}.",
        written.language
    ));
    Ok(())
}

impl Args {
    /// Prints the manifests of an image or a repository. With neither, it writes this folder's files.
    pub fn run(self, target: &Target) -> Result<bool> {
        let blueprint = &self.blueprint;
        if !blueprint.lacks_a_source() {
            return self.output.print_objects(&blueprint.manifests(
                target.namespace.as_deref(),
                target.offline_project(),
                false,
            )?);
        }
        let (port, expose) = blueprint.for_a_folder()?;
        let folder = Folder::open(Path::new("."))?;
        let name = Some(blueprint.name.clone()).filter(|name| !name.is_empty());
        let manifests = Manifests::of(
            &folder,
            target,
            None,
            &Wishes {
                name,
                port,
                expose,
                with: Vec::new(),
            },
        )?;
        save_dockerfile(&folder)?;
        if manifests.save(&folder)? {
            say(format!("{MANIFESTS} is written; pavane deploy runs it."));
        }
        Ok(true)
    }
}

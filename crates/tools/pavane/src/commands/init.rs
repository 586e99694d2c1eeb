//! `pavane init`.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use hierarchy::View;
use operations::{
    Blueprint,
    types::{self, Offer},
};

use crate::{
    cluster::Target,
    deploy::manifests::{Manifests, Wishes},
    folder::{Folder, MANIFESTS, dockerfile},
    manifests,
    output::{Format, say},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    blueprint: Blueprint,
    /// A value for a parameter of the ComponentType, such as disk.size=5Gi; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Look for the ComponentType in this file or folder, and not on the cluster; repeatable
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    paths: Vec<PathBuf>,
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
    /// The ComponentType: one of the files', one that Pavane ships, or else one of the cluster's.
    async fn component_type(&self, target: &Target) -> Result<Offer> {
        let (name, organization) = (&self.blueprint.r#type, target.offline_namespace());
        let mut known = crate::defaults::of(organization);
        if !self.paths.is_empty() {
            known.extend(
                manifests::read(&self.paths, organization)?
                    .into_iter()
                    .map(|manifest| manifest.value),
            );
        }
        match types::find(&View::of(organization, known), name) {
            Err(unknown) if self.paths.is_empty() => {
                let plane = target.open().await.with_context(|| {
                    format!("{unknown}, and the cluster can't be asked for more")
                })?;
                types::find(&plane.read, name)
            }
            found => found,
        }
    }

    /// Prints the manifests of an image or a repository. With neither, it writes this folder's files.
    pub async fn run(mut self, target: &Target) -> Result<bool> {
        let mut of_type = None;
        ensure!(
            self.set.is_empty() || self.blueprint.is_typed(),
            "--set: it is for a --type that is a ComponentType"
        );
        if self.blueprint.is_typed() {
            let pairs = self.set.iter().map(|pair| {
                pair.split_once('=')
                    .with_context(|| format!("--set: write NAME=VALUE, and not {pair:?}"))
            });
            let offer = of_type.insert(self.component_type(target).await?);
            self.blueprint.parameters =
                serde_json::from_value(offer.read(pairs.collect::<Result<Vec<_>>>()?)?)?;
        }
        let blueprint = &self.blueprint;
        if !blueprint.lacks_a_source() {
            return self.output.print_objects(&blueprint.manifests(
                target.namespace.as_deref(),
                target.offline_project(),
                false,
                of_type.as_ref(),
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

//! `pavane step`: what the steps of the build templates leave to this program.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};

use crate::{
    folder::{Folder, archive, dockerfile},
    output::say,
    registry::Repository,
};

/// How long a run waits for its folder.
const PATIENCE: Duration = Duration::from_mins(10);

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Read an uploaded folder from standard input
    Unpack {
        /// The archive's SHA-256
        #[arg(long)]
        digest: String,
        /// Its size
        #[arg(long)]
        bytes: u64,
        /// Where its files go
        folder: PathBuf,
    },
    /// Write a Dockerfile and a .dockerignore for a folder
    Dockerfile {
        /// The application's folder
        folder: PathBuf,
        /// Where the two files go
        output: PathBuf,
    },
    /// Delete images from a registry
    DeleteImages {
        /// The folder with config.json and ca.crt, if they are needed
        #[arg(long)]
        access: PathBuf,
        /// The registry has no TLS
        #[arg(long)]
        plain_http: bool,
        /// The registry's host and the images' name
        repository: String,
        /// Their digests
        digests: Vec<String>,
    },
}

impl Command {
    /// Does the step's work.
    pub fn run(self) -> Result<bool> {
        match self {
            Self::Unpack {
                digest,
                bytes,
                folder,
            } => {
                let (done, outcome) = std::sync::mpsc::channel();
                std::thread::spawn(move || {
                    done.send(archive::unpack(std::io::stdin(), bytes, &digest, &folder))
                });
                outcome
                    .recv_timeout(PATIENCE)
                    .context("no folder was uploaded; run pavane deploy again")??;
            }
            Self::Dockerfile { folder, output } => {
                let folder = Folder::open(&folder)?;
                let written = dockerfile::write(&folder)?;
                std::fs::create_dir_all(&output)?;
                std::fs::write(output.join(".dockerignore"), written.dockerignore)?;
                std::fs::write(output.join("Dockerfile"), written.dockerfile)?;
                say(format!(
                    "There is no Dockerfile, so one is written for {}.",
                    written.language
                ));
            }
            Self::DeleteImages {
                access,
                plain_http,
                repository,
                digests,
            } => {
                let repository = Repository::open(&repository, &access, plain_http)?;
                for digest in digests {
                    repository
                        .delete(&digest)
                        .with_context(|| format!("can't delete {digest}"))?;
                    say(format!("Deleted {digest}, which nothing needs."));
                }
            }
        }
        Ok(true)
    }
}

//! Unpacks a package from the machine's own apt sources. It installs nothing, and needs no root.

use std::{path::Path, process::Command, sync::Mutex};

use anyhow::{Context, Result};

use crate::{download, output, programs};

/// Puts the files of `package`, and of what it needs that the machine lacks, under `prefix`.
pub fn unpack(package: &str, prefix: &Path) -> Result<()> {
    let apt_get = programs::on_path("apt-get").context("apt-get is not installed")?;
    let progress = download::progress(None, &format!("unpacking {package} from apt"));
    let outcome = fetch(&apt_get, package, prefix);
    progress.finish_and_clear();
    outcome
}

fn fetch(apt_get: &Path, package: &str, prefix: &Path) -> Result<()> {
    static IS_UPDATED: Mutex<bool> = Mutex::new(false);
    let lists = programs::cache().join("apt-lists");
    let scratch = tempfile::tempdir_in(programs::cache())?;
    let archives = scratch.path().join("archives");
    for folder in [&lists, &archives] {
        std::fs::create_dir_all(folder.join("partial"))?;
    }
    let apt = |arguments: &[&str]| {
        let mut command = Command::new(apt_get);
        command.arg(format!("-oDir::State::Lists={}", lists.display()));
        command.arg(format!("-oDir::Cache={}", scratch.path().display()));
        output(
            command
                .args(["-oDebug::NoLocking=1", "-qq"])
                .args(arguments),
        )
    };
    let mut is_updated = IS_UPDATED
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner);
    if !*is_updated {
        apt(&["update"])?;
        *is_updated = true;
    }
    let download = [
        "install",
        "--download-only",
        "--reinstall",
        "--no-install-recommends",
    ];
    apt(&Vec::from_iter(
        download.into_iter().chain(package.split(' ')),
    ))?;
    let unpacked = scratch.path().join("unpacked");
    for entry in std::fs::read_dir(&archives)? {
        let archive = entry?.path();
        if archive
            .extension()
            .is_some_and(|extension| extension == "deb")
        {
            output(
                Command::new("dpkg")
                    .arg("--extract")
                    .arg(archive)
                    .arg(&unpacked),
            )?;
        }
    }
    Ok(std::fs::rename(unpacked, prefix)?)
}

//! The sources of a released commit, and their builds.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Ran, binaries, repository};

/// The commits whose formats of stored objects were released.
pub const FORMAT_1: &str = "3c4a3aa";
pub const FORMAT_2: &str = "49c97d4";

/// False in a shallow clone, or in an archive of the sources.
pub fn is_in_history(commit: &str) -> bool {
    let mut git = Command::new("git");
    Ran::of(
        git.args(["cat-file", "-e", commit])
            .current_dir(repository("")),
    )
    .code
        == Some(0)
}

/// The commit's files, in a folder of this name beside the binaries. The builds there are kept for the next run.
pub fn export(commit: &str, name: &str) -> PathBuf {
    let folder = binaries().join("releases").join(commit).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    let archive = Command::new("git")
        .args(["archive", commit])
        .current_dir(repository(""))
        .output()
        .unwrap();
    assert!(
        archive.status.success(),
        "{}",
        String::from_utf8_lossy(&archive.stderr)
    );
    tar::Archive::new(archive.stdout.as_slice())
        .unpack(&folder)
        .unwrap();
    folder
}

/// Runs Cargo in an export.
pub fn cargo(folder: &Path, arguments: &str, variables: &[(&str, &str)]) -> Ran {
    let mut cargo = crate::cargo();
    cargo
        .args(arguments.split(' '))
        .env("CARGO_TARGET_DIR", folder.join("target"))
        .envs(variables.iter().copied());
    Ran::of(cargo.current_dir(folder))
}

/// Builds the `pavane` of an export with its services, and gives its path. `PAVANE_TEST_RELEASED` may name one that is built already.
pub fn build_pavane(folder: &Path) -> PathBuf {
    if let Some(built) = std::env::var_os("PAVANE_TEST_RELEASED") {
        return built.into();
    }
    cargo(
        folder,
        "build --locked --workspace --bin pavane --bin pavane-services",
        &[],
    )
    .ok();
    folder.join("target/debug/pavane")
}

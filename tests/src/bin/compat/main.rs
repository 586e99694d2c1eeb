//! Checks that what worked with a released commit works with this tree.

mod items;
mod stored;
mod surface;

use std::{
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use clap::{Parser, ValueEnum};
use tests::{Ran, binaries, repository};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// CRDs, flags, chart values and the broker's interface
    Surface,
    /// Objects that the released services have stored
    Stored,
    /// The crates' public items
    Items,
}

/// Checks that what worked with a released commit works with this tree.
#[derive(Parser)]
struct Args {
    #[arg(default_values = ["surface", "stored", "items"])]
    parts: Vec<Part>,
    /// The released commit
    #[arg(long, default_value = "3c4a3aa")]
    commit: String,
}

/// The commit's files, in a folder of this name beside the binaries. The builds there are kept for the next run.
fn export(commit: &str, name: &str) -> PathBuf {
    let folder = binaries().join("releases").join(commit).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    let archive = Command::new("git").args(["archive", commit]).current_dir(repository("")).output().unwrap();
    assert!(archive.status.success(), "{}", String::from_utf8_lossy(&archive.stderr));
    tar::Archive::new(archive.stdout.as_slice()).unpack(&folder).unwrap();
    folder
}

/// Runs Cargo in an export.
fn cargo(folder: &Path, arguments: &str, variables: &[(&str, &str)]) -> Ran {
    let mut cargo = tests::cargo();
    cargo.args(arguments.split(' ')).env("CARGO_TARGET_DIR", folder.join("target")).envs(variables.iter().copied());
    Ran::of(cargo.current_dir(folder))
}

fn main() -> ExitCode {
    let Args { parts, commit } = Args::parse();
    let mut code = ExitCode::SUCCESS;
    for part in parts {
        let (checked, breaks) = match part {
            Part::Surface => surface::check(&export(&commit, "released")),
            Part::Stored => stored::check(&export(&commit, "released")),
            Part::Items => items::check(&export(&commit, "sources")),
        };
        println!("{part:?}: {checked}; {} broken", breaks.len());
        for broken in breaks {
            println!("  {broken}");
            code = ExitCode::FAILURE;
        }
    }
    code
}

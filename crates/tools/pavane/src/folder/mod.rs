//! An application's folder: what it holds, its archive, and a Dockerfile for it.

pub mod archive;
pub mod dockerfile;
#[cfg(test)]
mod tests;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

use crate::{import::plain_name, manifests};

/// The file that holds the folder's manifests.
pub const MANIFESTS: &str = "pavane.yaml";

/// Nothing outside it is read, whatever its links say: a build's step has credentials beside it.
pub struct Folder {
    pub root: PathBuf,
}

/// Where a path really is, links followed, if that is inside `root` and not in its `.git`.
pub fn inside(root: &Path, path: &Path) -> Result<PathBuf> {
    let shown = path.strip_prefix(root).unwrap_or(path).display();
    let real = path
        .canonicalize()
        .with_context(|| format!("can't find {shown}"))?;
    let is_inside = real
        .strip_prefix(root)
        .is_ok_and(|rest| !rest.starts_with(".git"));
    ensure!(is_inside, "{shown} leads out of the repository");
    Ok(real)
}

impl Folder {
    /// Fails unless it is one.
    pub fn open(path: &Path) -> Result<Self> {
        let root = path.canonicalize().ok().filter(|root| root.is_dir());
        Ok(Self {
            root: root.with_context(|| format!("{} is not a folder", path.display()))?,
        })
    }

    /// Its own name, as a component's.
    pub fn name(&self) -> String {
        plain_name(&self.root.file_name().unwrap_or_default().to_string_lossy())
    }

    /// Whether it has this file or folder.
    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    /// The first of these that it has.
    pub fn first_of<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        names.iter().copied().find(|name| self.has(name))
    }

    /// A file's text, which is empty if there is no such file.
    pub fn text(&self, name: &str) -> Result<String> {
        if !self.has(name) {
            return Ok(String::new());
        }
        manifests::text(&inside(&self.root, &self.root.join(name))?)
    }

    /// The names in one of its folders, sorted.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = inside(&self.root, &self.root.join(name))
            .ok()
            .and_then(|path| path.read_dir().ok());
        let mut names = Vec::from_iter(
            entries
                .into_iter()
                .flatten()
                .filter_map(|entry| entry.ok()?.file_name().into_string().ok()),
        );
        names.sort();
        names
    }

    /// Each line of its Procfile, as a name and a shell's command.
    pub fn procfile(&self) -> Result<Vec<(String, String)>> {
        let mut processes: Vec<(String, String)> = Vec::new();
        for (line, number) in self.text("Procfile")?.lines().map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let is_a_name = |name: &str| {
                !name.is_empty()
                    && name
                        .chars()
                        .all(|sign| sign.is_ascii_alphanumeric() || "-_".contains(sign))
            };
            let parts = line
                .split_once(':')
                .map(|(name, command)| (name.trim(), command.trim()));
            let Some((name, command)) =
                parts.filter(|(name, command)| is_a_name(name) && !command.is_empty())
            else {
                bail!(
                    "Procfile:{number}: write a name, a colon and a command, as in web: node server.js"
                );
            };
            let name = plain_name(name);
            ensure!(
                processes.iter().all(|(other, _)| *other != name),
                "Procfile:{number}: {name} is there twice; give each its own name"
            );
            processes.push((name, command.into()));
        }
        Ok(processes)
    }

    /// What git prints in it, if it is in a repository.
    fn git(&self, arguments: &[&str]) -> Option<String> {
        sandbox::output(
            Command::new("git")
                .arg("-C")
                .arg(&self.root)
                .args(arguments),
        )
        .ok()
    }

    /// The commit that it has checked out, and whether its files differ from that one's.
    pub fn commit(&self) -> Option<(String, bool)> {
        let commit = self.git(&["rev-parse", "--verify", "HEAD"])?;
        let changes = self.git(&[
            "status",
            "--porcelain",
            "--",
            ".",
            &format!(":!{MANIFESTS}"),
        ])?;
        Some((commit.trim().into(), !changes.is_empty()))
    }
}

/// A Procfile's command as a container's. The shell gives way to a plain one, so that it gets the signal to stop.
pub fn shell_command(line: &str) -> [String; 3] {
    let first = line.split_whitespace().next().unwrap_or_default();
    let is_plain = !line.contains([';', '&', '|', '(']) && !first.contains('=') && first != "exec";
    [
        "sh".into(),
        "-c".into(),
        if is_plain {
            format!("exec {line}")
        } else {
            line.into()
        },
    ]
}

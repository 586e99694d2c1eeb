//! Processes and folders that end with this process, however it ends.
//!
//! Each has a shell that waits on a pipe whose other end only we hold. Unlike Linux's parent-death signal, that
//! follows the process and not the thread, and works on macOS too.

use std::{
    ffi::OsStr,
    fs::File,
    io::Write,
    os::unix::{fs::OpenOptionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{ChildStdin, Command, Stdio},
};

use anyhow::{Context, Result};

pub struct Child {
    process: std::process::Child,
    log: PathBuf,
    _lifeline: Option<ChildStdin>,
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    // A group of its own keeps Ctrl-C away from it, so that we decide the order of ending.
    command.args(["-c", script, "pavane-sandbox"]).stdin(Stdio::piped()).process_group(0);
    command
}

impl Child {
    pub fn spawn(
        program: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        variables: &[(String, String)],
        log: &Path,
    ) -> Result<Self> {
        Self::spawn_in(Path::new("."), program, arguments, variables, log)
    }

    pub fn spawn_in(
        folder: &Path,
        program: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        variables: &[(String, String)],
        log: &Path,
    ) -> Result<Self> {
        let file = File::options()
            .create(true)
            .append(true)
            .open(log)
            .with_context(|| format!("can't write {}", log.display()))?;
        let mut command = shell(r#"exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-"#);
        command
            .current_dir(folder)
            .arg(program)
            .args(arguments)
            .envs(variables.iter().cloned())
            .stdout(file.try_clone()?)
            .stderr(file);
        let mut process = command.spawn().with_context(|| format!("can't start {}", program.display()))?;
        Ok(Self { _lifeline: process.stdin.take(), process, log: log.into() })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Fails, with the end of its log, once it has exited.
    pub fn check(&mut self) -> Result<()> {
        let Some(status) = self.process.try_wait()? else { return Ok(()) };
        let log = String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned();
        let lines: Vec<&str> = log.lines().collect();
        let name = self.log.file_stem().unwrap_or_default().display();
        anyhow::bail!(
            "{name} ended ({status}); its log ends with:\n{}",
            lines[lines.len().saturating_sub(5)..].join("\n")
        )
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A sandbox's state. One that was not asked for by name is removed at the end.
pub struct Folder {
    pub path: PathBuf,
    janitor: Option<std::process::Child>,
    _lock: File,
}

impl Folder {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let (path, janitor) = match path {
            Some(path) => (std::path::absolute(path)?, None),
            None => {
                let path = tempfile::Builder::new().prefix("pavane-").tempdir()?.keep();
                let janitor = shell(r#"read -r _; rm -rf -- "$1" || rm -rf -- "$1""#)
                    .arg(&path)
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()?;
                (path, Some(janitor))
            }
        };
        std::fs::create_dir_all(path.join("logs")).with_context(|| format!("can't write to {}", path.display()))?;
        let lock = File::create(path.join("lock"))?;
        lock.try_lock().ok().with_context(|| {
            format!("another pavane dev is using {}; stop it, or pass another --dir", path.display())
        })?;
        Ok(Self { path, janitor, _lock: lock })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Waiting closes its pipe first.
        let _ = self.janitor.as_mut().map(std::process::Child::wait);
    }
}

/// Replaces a file in one step, with one that only its owner can read.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let fresh = path.with_added_extension("new");
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        File::options()
            .create(true)
            .write(true)
            .truncate(true)
            .mode(0o600)
            .open(&fresh)?
            .write_all(content.as_ref())?;
        std::fs::rename(&fresh, path)
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

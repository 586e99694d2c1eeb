//! Processes and folders that end with this process, however it ends.
//!
//! Each has a shell that waits on a pipe whose other end only we hold. Unlike Linux's parent-death signal, that
//! follows the process and not the thread, and works on macOS too.

use std::{
    ffi::OsStr,
    fs::File,
    io::Write,
    os::{
        fd::AsFd,
        unix::{fs::OpenOptionsExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{ChildStdin, Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, anyhow, ensure};

pub struct Child {
    process: std::process::Child,
    log: PathBuf,
    _lifeline: Option<ChildStdin>,
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    // A group of its own keeps Ctrl-C away from it, so that we decide the order of ending.
    command
        .args(["-c", script, "pavane-sandbox"])
        .stdin(Stdio::piped())
        .process_group(0);
    command
}

impl Child {
    /// Starts a program, with its output in `log`.
    pub fn spawn(
        program: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        variables: &[(String, String)],
        log: &Path,
    ) -> Result<Self> {
        Self::spawn_in(Path::new("."), program, arguments, variables, log)
    }

    /// Like `spawn`, with `folder` as the working directory.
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
        let mut command =
            shell(r#"exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-"#);
        command
            .current_dir(folder)
            .arg(program)
            .args(arguments)
            .envs(variables.iter().cloned())
            .stdout(file.try_clone()?)
            .stderr(file);
        let mut process = command
            .spawn()
            .with_context(|| format!("can't start {}", program.display()))?;
        Ok(Self {
            _lifeline: process.stdin.take(),
            process,
            log: log.into(),
        })
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Fails, with the end of its log, once it has exited.
    pub fn check(&mut self) -> Result<()> {
        let Some(status) = self.process.try_wait()? else {
            return Ok(());
        };
        Err(ended(status, &self.log, 5))
    }
}

/// Says that the program of this log has ended, and with which last lines.
pub(crate) fn ended(status: ExitStatus, log: &Path, count: usize) -> anyhow::Error {
    let text = String::from_utf8_lossy(&std::fs::read(log).unwrap_or_default()).into_owned();
    let lines: Vec<&str> = text.lines().collect();
    let name = log.file_stem().unwrap_or_default().display();
    anyhow!(
        "{name} ended ({status}); its log ends with:\n{}",
        lines[lines.len().saturating_sub(count)..].join("\n")
    )
}

/// Runs a command to its end, and returns what it printed. A failure is what it said on standard error.
pub fn output(command: &mut Command) -> Result<String> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let output = command
        .output()
        .with_context(|| format!("can't start {name}"))?;
    ensure!(
        output.status.success(),
        "{name}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Does slow work on a thread that nothing waits for at the end, so that Ctrl-C is heard at once.
pub fn in_background<T, F>(work: F) -> impl Future<Output = Result<T>>
where
    T: Send + 'static,
    F: FnOnce() -> Result<T> + Send + 'static,
{
    let (sender, done) = tokio::sync::oneshot::channel();
    std::thread::spawn(|| sender.send(work()).is_ok());
    async { done.await? }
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
    /// The folder of `pavane dev`: this one, or a temporary one.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        Self::open_for("dev", path)
    }

    /// `command` is named to whoever else tries to open it.
    pub fn open_for(command: &str, path: Option<&Path>) -> Result<Self> {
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
        std::fs::create_dir_all(path.join("logs"))
            .with_context(|| format!("can't write to {}", path.display()))?;
        let mut lock = File::options()
            .create(true)
            .append(true)
            .open(path.join("lock"))?;
        lock.try_lock().ok().with_context(|| {
            let holder = std::fs::read_to_string(path.join("lock"))
                .ok()
                .filter(|holder| !holder.is_empty());
            let holder = holder.as_deref().unwrap_or("dev");
            format!(
                "another pavane {holder} is using {}; stop it, or pass another --dir",
                path.display()
            )
        })?;
        lock.set_len(0)?;
        lock.write_all(command.as_bytes())?;
        Ok(Self {
            path,
            janitor,
            _lock: lock,
        })
    }

    /// A temporary folder is not removed while a process holds this. Nothing may be written to it.
    pub(crate) fn hold(&self) -> Result<Stdio> {
        Ok(
            match self
                .janitor
                .as_ref()
                .and_then(|janitor| janitor.stdin.as_ref())
            {
                Some(pipe) => pipe.as_fd().try_clone_to_owned()?.into(),
                None => Stdio::null(),
            },
        )
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Waiting closes its pipe first.
        if let Some(janitor) = self.janitor.as_mut() {
            let _ = janitor.wait();
        }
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

//! The calls of restic, which stores, encrypts and prunes. A repository holds the dumps of one Resource or volume.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::PathBuf,
    process::{Child, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use api_types::{BackupCause, Retention, Snapshot};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Deserialize;

/// The one file of each snapshot.
const FILE: &str = "dump";
/// restic itself would go on asking a store that is down for a quarter of an hour.
const FIRST_ANSWER: Duration = Duration::from_secs(45);
/// A termination message holds 4 KiB.
const MOST_KEPT: usize = 280;
const QUOTED_BYTES: usize = 600;

const NO_REPOSITORY: i32 = 10;
const WRONG_PASSWORD: i32 = 12;

/// restic, with the variables that name a repository and its key. Those of this process count too.
pub struct Restic {
    pub program: PathBuf,
    pub variables: BTreeMap<String, String>,
}

/// A restic process, which is killed if it is dropped before its end.
pub struct Running {
    child: Child,
    errors: File,
}

/// A snapshot as restic lists it.
#[derive(Deserialize)]
struct Listed {
    id: String,
    short_id: String,
    time: Time,
    summary: Summary,
}

#[derive(Deserialize)]
struct Summary {
    total_bytes_processed: i64,
    #[serde(default)]
    snapshot_id: String,
}

fn tag(cause: BackupCause) -> String {
    format!("--tag={cause:?}")
}

impl Running {
    fn last_errors(&mut self) -> Result<String> {
        self.errors.rewind()?;
        let all = io::read_to_string(&self.errors)?;
        let plain = all.lines().map(
            |line| match serde_json::from_str::<serde_json::Value>(line) {
                Ok(report) => api_types::text(&report["message"]).to_owned(),
                Err(_) => line.to_owned(),
            },
        );
        Ok(apply_engine::last_lines(&Vec::from_iter(plain).join("\n"), QUOTED_BYTES).into())
    }

    /// Its standard output.
    pub fn output(&mut self) -> Result<&mut ChildStdout> {
        self.child.stdout.as_mut().context("restic has no output")
    }

    /// Waits for its end, and gives the rest of its output.
    pub fn finish(mut self) -> Result<String> {
        drop(self.child.stdin.take());
        let output = io::read_to_string(self.output()?)?;
        match self.child.wait()?.code() {
            Some(0) => Ok(output),
            Some(WRONG_PASSWORD) => bail!(
                "the Secret backup-key does not hold the key that these backups were made with"
            ),
            _ => bail!("restic: {}", self.last_errors()?),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Before its input is closed, which it would take for the end of a whole dump.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Restic {
    fn start(&self, arguments: &[&str]) -> Result<Running> {
        let errors = tempfile::tempfile()?;
        let child = Command::new(&self.program)
            .args(["--no-cache", "--quiet", "--json"])
            .args(arguments)
            .envs(&self.variables)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?)
            .spawn()
            .with_context(|| format!("can't start {}", self.program.display()))?;
        Ok(Running { child, errors })
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        self.start(arguments)?.finish()
    }

    /// Whether the repository exists. Fails for a store that does not answer, and for a wrong key.
    pub fn exists(&self) -> Result<bool> {
        let mut probe = self.start(&["--no-lock", "cat", "config"])?;
        let began = Instant::now();
        while probe.child.try_wait()?.is_none() {
            if began.elapsed() > FIRST_ANSWER {
                bail!(
                    "the store gave no answer in {FIRST_ANSWER:?}: {}",
                    probe.last_errors()?
                );
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        if probe.child.wait()?.code() == Some(NO_REPOSITORY) {
            return Ok(false);
        }
        probe.finish().map(|_| true)
    }

    /// Makes the repository unless it exists.
    pub fn open_or_create(&self) -> Result<()> {
        if !self.exists()? {
            self.run(&["init"])?;
        }
        Ok(())
    }

    fn list(&self, filters: &[&str]) -> Result<Vec<Listed>> {
        let listed = self.run(&[&["--no-lock", "snapshots"], filters].concat())?;
        Ok(serde_json::from_str(&listed)?)
    }

    /// Stores `dump` if it can be read to its end, and only then prunes the older snapshots of the same cause.
    pub fn save(&self, dump: impl Read, cause: BackupCause, keep: &Retention) -> Result<Snapshot> {
        let tag = tag(cause);
        let arguments = [
            "backup",
            "--retry-lock=10m",
            "--host=pavane",
            "--stdin",
            "--stdin-filename",
            FILE,
            &tag,
        ];
        let mut backup = self.start(&arguments)?;
        let input = backup.child.stdin.as_mut().context("restic has no input")?;
        match io::copy(
            &mut BufReader::with_capacity(crate::step::CHUNK, dump),
            input,
        ) {
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return backup.finish().and(Err(error.into()));
            }
            Err(error) => return Err(error.into()),
        }
        let summary: Summary =
            serde_json::from_str(backup.finish()?.lines().last().unwrap_or_default())?;
        let mut snapshot = Snapshot {
            id: summary.snapshot_id,
            time: Some(api_types::now()),
            bytes: summary.total_bytes_processed,
            ..Default::default()
        };
        match self.prune(cause, keep) {
            Ok(kept) if kept.len() <= MOST_KEPT => snapshot.kept = kept,
            Ok(_) => {}
            Err(error) => snapshot.prune_failure = Some(format!("{error:#}")),
        }
        Ok(snapshot)
    }

    /// Gives the short ids of all that are left. A backup that somebody asked for is not pushed out by a later one of
    /// the same day: it stays for as long as the oldest scheduled one would.
    fn prune(&self, cause: BackupCause, keep: &Retention) -> Result<Vec<String>> {
        let (daily, weekly) = (keep.daily.unwrap_or(1), keep.weekly.unwrap_or_default());
        let rules = if cause == BackupCause::Scheduled {
            vec![
                format!("--keep-daily={daily}"),
                format!("--keep-weekly={weekly}"),
            ]
        } else {
            vec![format!("--keep-within={}d", daily.max(weekly * 7))]
        };
        let mut all = self.list(&[])?;
        if all.len() > 1 {
            let tag = tag(cause);
            let mut arguments = vec!["forget", "--prune", &tag];
            arguments.extend(rules.iter().map(String::as_str));
            // A Job that was killed leaves its lock behind.
            self.run(&["unlock"])?;
            self.run(&arguments)?;
            all = self.list(&[])?;
        }
        Ok(all.into_iter().map(|snapshot| snapshot.short_id).collect())
    }

    /// The snapshot with this id, or else the newest of the data as it was served.
    pub fn find(&self, id: Option<&str>) -> Result<Snapshot> {
        let tags = BackupCause::OF_SERVED_DATA.map(tag);
        let filters = id.map_or(tags.iter().map(String::as_str).collect(), |id| {
            vec!["--", id]
        });
        let found = if self.exists()? {
            self.list(&filters)?
        } else {
            Vec::new()
        };
        let newest = found
            .into_iter()
            .max_by_key(|snapshot| snapshot.time.clone());
        let newest = newest.context(
            "the store has no such backup; pavane backup list shows those that --from can name",
        )?;
        Ok(Snapshot {
            id: newest.id,
            time: Some(newest.time),
            bytes: newest.summary.total_bytes_processed,
            ..Default::default()
        })
    }

    /// Starts to write a snapshot's dump. restic checks each part against its hash.
    pub fn dump(&self, id: &str) -> Result<Running> {
        self.start(&["dump", "--retry-lock=10m", id, FILE])
    }
}

//! `pavane backup`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use api_types::BackupCause;
use operations::{
    Change, ControlPlane,
    backups::{self, Passage, Source},
};
use serde_json::json;

use super::{change::Options, platform};
use crate::{
    cluster::Target,
    output::{Format, either, printable, say, table_with_details},
};

/// A Resource or a volume in one environment.
#[derive(Debug, clap::Args)]
pub struct Data {
    /// The Resource, the component, or COMPONENT/VOLUME
    name: String,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show each Resource and volume, with its last and its next backup
    Status {
        /// Only this environment
        #[arg(long, value_name = "E")]
        env: Option<String>,
        /// Print data in place of a table
        #[arg(short, long)]
        output: Option<Format>,
    },
    /// List the backups
    List {
        /// Only those of this Resource, component or volume
        name: Option<String>,
        /// Only this environment
        #[arg(long, value_name = "E")]
        env: Option<String>,
        /// Print data in place of a table
        #[arg(short, long)]
        output: Option<Format>,
    },
    /// Take a backup now
    Create {
        #[command(flatten)]
        data: Data,
        #[command(flatten)]
        options: Options,
    },
    /// Put a backup in the place of the data, which is kept as a backup
    Restore {
        #[command(flatten)]
        data: Data,
        /// The Backup [default: the newest that is neither an upload nor from before a restore]
        #[arg(long, value_name = "BACKUP")]
        from: Option<String>,
        /// Copy into this environment, and leave --env as it is
        #[arg(long, value_name = "E")]
        to_env: Option<String>,
        /// Dump and load the data that is there, which mends a lost password
        #[arg(long, conflicts_with_all = ["from", "to_env"])]
        current: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Save a backup's dump, such as pg_dump's SQL or a volume's tar archive
    Download {
        #[command(flatten)]
        data: Data,
        /// The Backup [default: as for restore]
        #[arg(long, value_name = "BACKUP")]
        from: Option<String>,
        /// The new file
        #[arg(long, value_name = "FILE")]
        to: PathBuf,
    },
    /// Store a dump as a backup, which restore --from then loads
    Upload {
        #[command(flatten)]
        data: Data,
        /// The dump
        file: PathBuf,
    },
    /// Save every object and Secret of the control plane into an encrypted file
    Platform(platform::Save),
}

/// Writes a file that only its owner can read. It gets its name once it is whole, and replaces no other.
pub fn new_file(path: &Path) -> Result<tempfile::NamedTempFile> {
    ensure!(
        !path.exists(),
        "--to: {} exists; name another file",
        path.display()
    );
    let folder = std::path::absolute(path)?.with_file_name("");
    tempfile::NamedTempFile::new_in(&folder)
        .with_context(|| format!("--to: can't write to {}", folder.display()))
}

/// Creates a Backup or a Restore whose dump passes through this program.
async fn open_passage(
    target: &Target,
    plane: &ControlPlane,
    change: &mut Change,
) -> Result<(Passage, kube::Client)> {
    let passage = Passage::of(plane, &change.about).await?;
    let client = target.connect_to(&passage.server).await?.client;
    change.write(plane, false).await?;
    Ok((passage, client))
}

async fn download(target: &Target, data: &Data, from: Option<String>, to: &Path) -> Result<bool> {
    let file = new_file(to)?;
    let plane = target.open().await?;
    let mut change = backups::download(&plane, &data.name, &data.env, from)?;
    let (passage, client) = open_passage(target, &plane, &mut change).await?;
    let output = tokio::fs::File::from_std(file.reopen()?);
    let message = passage.receive(&plane, &client, &change, output).await?;
    file.as_file().sync_all()?;
    file.persist_noclobber(to)?;
    say(format!("{}: {}", to.display(), printable(&message)));
    Ok(true)
}

async fn upload(target: &Target, data: &Data, path: &Path) -> Result<bool> {
    let file = tokio::fs::File::open(path)
        .await
        .with_context(|| format!("can't read {}", path.display()))?;
    let about = file.metadata().await?;
    ensure!(
        about.is_file() && about.len() > 0,
        "{} is empty, or is no plain file",
        path.display()
    );
    let plane = target.open().await?;
    let mut change = backups::create(&plane, &data.name, &data.env, BackupCause::Upload)?;
    let (passage, client) = open_passage(target, &plane, &mut change).await?;
    let message = passage
        .send(&plane, &client, &change, file, about.len())
        .await?;
    say(format!("{}: {}", change.about, printable(&message)));
    say(format!(
        "To load it: pavane backup restore {} --env {} --from {}",
        data.name, data.env, change.about.name
    ));
    Ok(true)
}

impl Command {
    /// Runs the subcommand.
    pub async fn run(self, target: &Target) -> Result<bool> {
        match self {
            Self::Status { env, output } => {
                let all = backups::schedules(&target.open().await?, env.as_deref())?;
                let rows = Vec::from_iter(
                    all.iter()
                        .map(|found| (json!(found), vec![found.message.clone()])),
                );
                let columns = ["data", "environment", "state", "last", "next"];
                either(output, &json!(all), table_with_details(&columns, &rows))
            }
            Self::List { name, env, output } => {
                let all = backups::list(&target.open().await?, name.as_deref(), env.as_deref())?;
                let rows = Vec::from_iter(
                    all.iter()
                        .map(|found| (json!(found), Vec::from_iter(found.failure.clone()))),
                );
                let columns = ["name", "cause", "phase", "time", "bytes"];
                either(output, &json!(all), table_with_details(&columns, &rows))
            }
            Self::Create { data, options } => {
                let plane = target.open().await?;
                let change = backups::create(&plane, &data.name, &data.env, BackupCause::Manual)?;
                options.make(&plane, change).await
            }
            Self::Restore {
                data,
                from,
                to_env,
                current,
                options,
            } => {
                let plane = target.open().await?;
                let change = backups::restore(
                    &plane,
                    &data.name,
                    &data.env,
                    &Source {
                        from,
                        to_env,
                        current,
                    },
                )?;
                options.make(&plane, change).await
            }
            Self::Download { data, from, to } => download(target, &data, from, &to).await,
            Self::Upload { data, file } => upload(target, &data, &file).await,
            Self::Platform(save) => save.run(target).await,
        }
    }
}

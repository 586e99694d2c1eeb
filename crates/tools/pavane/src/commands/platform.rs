//! `pavane backup platform` and `pavane restore`.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use age::{scrypt, secrecy::SecretString};
use anyhow::{Context, Result, bail, ensure};
use api_types::audit::{Action, Entry};
use api_types::text;
use controller_runtime::Trail;
use operations::{
    ControlPlane,
    platform::{self, Archive, RESTORER, Standing, Survey, Unit},
};
use serde_json::json;

use super::backup::new_file;
use crate::{
    cluster::Target,
    output::{Format, either, note, printable, say, table_with_details},
};

/// scrypt's cost, as a power of two. A fixed one makes a file open on a slower machine than wrote it.
const WORK_FACTOR: u8 = 18;
const SHORTEST_PASSPHRASE: usize = 12;

/// The first line of a file.
fn passphrase(file: &Path) -> Result<SecretString> {
    let bytes = std::fs::read(file)
        .with_context(|| format!("--passphrase-file: can't read {}", file.display()))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let line = text.lines().next().unwrap_or_default();
    ensure!(
        line.chars().count() >= SHORTEST_PASSPHRASE,
        "--passphrase-file: its first line must have at least {SHORTEST_PASSPHRASE} characters; openssl rand -hex 32 makes one"
    );
    Ok(line.into())
}

#[derive(Debug, clap::Args)]
pub struct Save {
    /// The new file, in the format of age
    #[arg(long, value_name = "FILE")]
    to: PathBuf,
    /// A file whose first line is the passphrase
    #[arg(long, env = "PAVANE_PASSPHRASE_FILE", value_name = "FILE")]
    passphrase_file: PathBuf,
}

impl Save {
    /// Saves the organization that `--namespace` names, or else all.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let mut recipient = scrypt::Recipient::new(passphrase(&self.passphrase_file)?);
        recipient.set_work_factor(WORK_FACTOR);
        let file = new_file(&self.to)?;
        let objects =
            platform::capture(&target.connect().await?.client, target.namespace.as_deref()).await?;
        let count = Archive::read(&objects)?.items.len();
        ensure!(
            count > 0,
            "there is nothing to back up; is that the control plane?"
        );
        std::fs::write(file.path(), age::encrypt(&recipient, &objects)?)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&self.to)?;
        say(format!(
            "{} holds {count} objects. Keep the passphrase elsewhere.",
            self.to.display()
        ));
        Ok(true)
    }
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Put a backup of the platform onto an empty control plane; what writes to a plane is then held
    Platform {
        /// The backup; - is standard input
        file: PathBuf,
        /// A file whose first line is the passphrase
        #[arg(
            long,
            env = "PAVANE_PASSPHRASE_FILE",
            value_name = "FILE",
            required_unless_present = "plain"
        )]
        passphrase_file: Option<PathBuf>,
        /// It is not encrypted, as restic dump gives a scheduled one
        #[arg(long)]
        plain: bool,
    },
    /// Show what is held, and how the planes differ from it
    Status {
        /// Print data in place of a table
        #[arg(short, long)]
        output: Option<Format>,
    },
    /// Let what is held go on; exits 1 if something that was named stays held
    Resume {
        /// Such as component/cart, resource/db or project/shop
        #[arg(required_unless_present = "all")]
        names: Vec<String>,
        /// Everything that its plane does not differ from
        #[arg(long, conflicts_with_all = ["names", "overwrite"])]
        all: bool,
        /// Only in this environment
        #[arg(long, value_name = "E")]
        env: Option<String>,
        /// Also where that changes or deletes something newer on the plane
        #[arg(long)]
        overwrite: bool,
    },
}

fn as_restorer(target: &Target) -> Target {
    Target {
        as_user: Some(RESTORER.into()),
        as_group: vec!["system:masters".into()],
        ..target.clone()
    }
}

fn open(file: &Path, passphrase_file: Option<&Path>) -> Result<Archive> {
    let mut bytes = Vec::new();
    if file == "-" {
        std::io::stdin().read_to_end(&mut bytes)?;
    } else {
        bytes = std::fs::read(file)?;
    }
    if let Some(passphrase_file) = passphrase_file {
        let mut identity = scrypt::Identity::new(passphrase(passphrase_file)?);
        identity.set_max_work_factor(WORK_FACTOR + 4);
        bytes = age::decrypt(&identity, &bytes)
            .context("the passphrase is wrong, or the file is damaged or cut short")?;
    }
    Archive::read(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
}

async fn survey(target: &Target, plane: &ControlPlane) -> Result<Survey> {
    platform::survey(plane, async |server| {
        Ok(target.connect_to(server).await?.client)
    })
    .await
}

fn draw(units: &[&Unit], unknown: &[String]) -> String {
    let row = |unit: &&Unit| {
        let findings = unit
            .findings
            .iter()
            .filter(|finding| finding.standing != Standing::CaughtUp);
        (
            json!(unit),
            findings.map(|finding| finding.message.clone()).collect(),
        )
    };
    let mut text = if units.is_empty() {
        "Nothing is held.".into()
    } else {
        table_with_details(
            &["project", "name", "environment", "standing"],
            &Vec::from_iter(units.iter().map(row)),
        )
    };
    if !unknown.is_empty() {
        text += "\n\nThese run on a plane, and are not on the control plane. Apply their files to take them back:";
    }
    for found in unknown {
        text += &format!("\n  {}", printable(found));
    }
    text
}

/// A restore passes no webhook, so it tells the audit trail itself.
async fn record(plane: &ControlPlane, detail: String) -> Result<()> {
    let user = operations::rights::caller(plane)
        .await?
        .username
        .unwrap_or_default();
    let entry = Entry::new(&user, Action::RestorePlatform, plane.read.namespace());
    let added = Trail::new(&plane.client)
        .add(&Entry {
            detail: Some(detail),
            ..entry
        })
        .await;
    added.map_err(operations::refused)
}

async fn restore(target: &Target, archive: &Archive) -> Result<bool> {
    let restored = platform::restore(&as_restorer(target).connect().await?.client, archive).await;
    restored.context(
        "the restore has stopped; as an administrator of the cluster, run it again to go on",
    )?;
    say(format!(
        "{} objects are restored, as they were at {}.",
        archive.items.len(),
        archive.taken.0
    ));
    for namespace in archive
        .items
        .iter()
        .filter(|item| item["kind"] == "Namespace")
    {
        let name = text(&namespace["metadata"]["name"]);
        let target = Target {
            namespace: Some(name.into()),
            ..target.clone()
        };
        let plane = target.open().await?;
        record(&plane, format!("as it was at {}", archive.taken.0)).await?;
        let survey = survey(&target, &plane).await?;
        say(format!(
            "\nIn the organization {name}:\n{}",
            draw(&Vec::from_iter(&survey.units), &survey.unknown)
        ));
    }
    say("\npavane restore resume --all lets go on what does not differ.");
    Ok(true)
}

async fn resume(
    target: &Target,
    names: &[String],
    environment: Option<&str>,
    overwrite: bool,
) -> Result<bool> {
    let plane = as_restorer(target).open().await?;
    let survey = survey(target, &plane).await?;
    let mut chosen = Vec::from_iter(&survey.units);
    chosen.retain(|unit| {
        target
            .project
            .iter()
            .all(|project| plane.read.project_name(project) == unit.project)
    });
    if let Some(environment) = environment {
        let environment = plane.named(api_types::Kind::Environment, environment)?;
        chosen.retain(|unit| unit.environment.as_ref() == Some(&environment.logical_name));
    }
    for name in names {
        let named = Vec::from_iter(chosen.iter().filter(|unit| unit.name == *name));
        let Some(first) = named.first() else {
            let nearest =
                operations::suggestion(name, chosen.iter().map(|unit| unit.name.as_str()));
            bail!("{name:?} is not held{nearest}; pavane restore status shows what is");
        };
        ensure!(
            named.iter().all(|unit| unit.project == first.project),
            "several projects have {name}; choose with --project"
        );
    }
    chosen.retain(|unit| names.is_empty() || names.contains(&unit.name));
    let (going, staying): (Vec<&Unit>, Vec<&Unit>) = chosen
        .iter()
        .partition(|unit| overwrite || unit.standing < Standing::Differs);
    if !going.is_empty() {
        let names = Vec::from_iter(going.iter().map(|unit| unit.name.as_str()));
        record(
            &target.open().await?,
            format!("these go on: {}", names.join(", ")),
        )
        .await?;
    }
    for unit in going {
        platform::resume(&plane, unit).await?;
        let place = unit.environment.as_ref().map(|name| format!(" in {name}"));
        say(format!(
            "{}{} goes on.",
            unit.name,
            place.unwrap_or_default()
        ));
    }
    if !staying.is_empty() {
        note(draw(&staying, &[]));
        note(
            "These stay held. Apply what the plane runs and resume again, or name one with --overwrite.",
        );
    }
    Ok(staying.is_empty())
}

impl Command {
    /// Runs the subcommand.
    pub async fn run(self, target: &Target) -> Result<bool> {
        match self {
            Self::Platform {
                file,
                passphrase_file,
                plain,
            } => {
                let passphrase_file = if plain { None } else { passphrase_file };
                let archive = open(&file, passphrase_file.as_deref())
                    .with_context(|| file.display().to_string())?;
                restore(target, &archive).await
            }
            Self::Status { output } => {
                let survey = survey(target, &target.open().await?).await?;
                either(
                    output,
                    &json!(survey),
                    draw(&Vec::from_iter(&survey.units), &survey.unknown),
                )
            }
            Self::Resume {
                names,
                env,
                overwrite,
                ..
            } => resume(target, &names, env.as_deref(), overwrite).await,
        }
    }
}

//! `pavane deploy`: a folder is checked, its manifests are applied, and it is built and followed to its address.

use std::{collections::BTreeMap, io::IsTerminal, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use api_types::{Build, BuildSpec, Kind, Problem, Reason, UploadedFolder, WorkloadSpec, labels};
use hierarchy::{Scope, Summary};
use k8s_openapi::ByteString;
use operations::{Change, ControlPlane, Selector, secrets};

use super::{apply, change, wait};
use crate::{
    cluster::Target,
    deploy::{
        manifests::{Manifests, Wishes},
        run,
        start::{self, Fault},
    },
    folder::{Folder, MANIFESTS, archive, dockerfile},
    import::variables,
    output::{note, say},
};

/// How often `--watch` looks at the files.
const LOOK_AGAIN: Duration = Duration::from_millis(300);

/// A quick Build ends before its output has been read. The new version starts meanwhile.
const REST_OF_OUTPUT: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The application's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    wishes: Wishes,
    /// Put this file's variables into a Secret of the first environment, which the program gets
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
    /// Deploy again each time that a file is saved
    #[arg(long)]
    watch: bool,
    /// Do not ask before a component that exists is changed; without a terminal nothing is asked anyway
    #[arg(short, long)]
    yes: bool,
    /// How long to wait for the new version, once it is built; exits 1 after that
    #[arg(long, default_value = "5m", value_parser = api_types::duration::parse)]
    timeout: Duration,
}

impl Args {
    /// Deploys once, or with `--watch` until it is stopped.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let folder = Folder::open(&self.folder)?;
        if !self.watch {
            return self.deploy(target, &folder).await.map(|()| true);
        }
        loop {
            let before = self.files(&folder).ok();
            if let Err(error) = self.deploy(target, &folder).await {
                note(format!("error: {error:#}"));
            }
            note("Waiting for a file to be saved. Ctrl-C ends this, and leaves it running.");
            let settings = || {
                [Some(folder.root.join(MANIFESTS)), self.env_file.clone()]
                    .map(|file| std::fs::read(file?).ok())
            };
            let unsaved = settings();
            while self.files(&folder).ok() == before && settings() == unsaved {
                tokio::time::sleep(LOOK_AGAIN).await;
            }
        }
    }

    /// What is uploaded. Fails if it could not be built.
    fn files(&self, folder: &Folder) -> Result<Vec<archive::Entry>> {
        let ignored = if folder.has("Dockerfile") {
            folder.text(".dockerignore")?
        } else {
            dockerfile::write(folder)?.dockerignore
        };
        archive::entries(folder, &ignored, self.env_file.as_deref())
    }

    fn variables(&self) -> Result<BTreeMap<String, ByteString>> {
        let Some(file) = &self.env_file else {
            return Ok(BTreeMap::new());
        };
        let entries = variables::parse_file(&crate::manifests::text(file)?, &Default::default());
        let mut all = BTreeMap::new();
        for (key, value) in entries.map_err(|cause| anyhow!("{}:{cause}", file.display()))? {
            // Neither is quoted: a broken line may be a piece of a password.
            let place = format!("{}: entry {}", file.display(), all.len() + 1);
            anyhow::ensure!(
                key.chars()
                    .all(|sign| sign.is_ascii_alphanumeric() || "_.-".contains(sign)),
                "{place}: write KEY=VALUE"
            );
            anyhow::ensure!(
                value.unset.is_empty(),
                "{place}: it has no value, or a $ that names no variable above it; put such a value in single quotes"
            );
            all.insert(key, ByteString(value.text.into()));
        }
        Ok(all)
    }

    async fn deploy(&self, target: &Target, folder: &Folder) -> Result<()> {
        let (files, variables) = (self.files(folder)?, self.variables()?);
        let archive = archive::pack(folder, &files)?;
        let (commit, modified) = folder.commit().unzip();
        let mut plane = target.open().await?;
        let mut manifests = Manifests::of(folder, target, Some(&plane), &self.wishes)?;
        let (name, project) = (manifests.name(), manifests.project());
        plane.project = Some(project.clone());
        let environment = plane.read.first_environment(&project)?;
        if manifests.are_adopted && !self.yes && std::io::stdin().is_terminal() {
            note(format!(
                "{name} exists, and this folder would replace what it runs in {environment}."
            ));
            change::ask()?;
        }
        let secret = format!("{name}-env");
        if !variables.is_empty() {
            manifests.add_secret(&secret)?;
        }
        if manifests.save(folder)? {
            note(format!("{MANIFESTS} has the manifests; commit it."));
        }
        if !variables.is_empty() {
            secrets::Which {
                project: &project,
                name: &secret,
                environment: Some(&environment),
                dry_run: false,
            }
            .set(&plane, variables)
            .await?;
        }
        let is_new = plane.named(Kind::Component, &name).is_err();
        for written in
            apply::quietly(target, &folder.root.join(MANIFESTS), self.yes || is_new).await?
        {
            plane.catch_up(&written).await;
        }
        note(format!(
            "Uploading {} files, {} KiB.",
            files.len(),
            archive.len().div_ceil(1024)
        ));
        let upload = UploadedFolder {
            digest: archive::digest(&archive),
            bytes: archive.len().try_into()?,
            commit,
            modified: modified == Some(true),
        };
        let change = operations::build_folder(&plane, &name, upload)?;
        let build = build(target, &plane, change, &archive).await?;
        let which = Selector {
            component: name,
            track: None,
        };
        follow_start(target, &plane, &which, &environment, &build, self.timeout).await
    }
}

/// Like [`follow`], but it ends as soon as the new version shows that it will not start.
async fn follow_start(
    target: &Target,
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    build: &Build,
    timeout: Duration,
) -> Result<()> {
    let ready = |timeout| follow(plane, which, environment, build, timeout);
    let fault = tokio::select! {
        ready = ready(timeout) => return ready,
        fault = start::watch(target, plane, which, environment, build.image().unwrap_or_default()) => fault,
    };
    match fault {
        Fault::Crashes => ready(Duration::ZERO).await,
        Fault::Unreachable(cause) => bail!(cause),
    }
}

/// Waits for the Build's image to serve, and prints where.
async fn follow(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    build: &Build,
    timeout: Duration,
) -> Result<()> {
    let component = plane.named(Kind::Component, &which.component)?;
    let workload = tokio::time::timeout(timeout, workload_of(plane, build)).await;
    let workload = workload
        .context("it is built, but no Workload has got the image; pavane tree says why")??;
    let is_meant = |found: &Summary| {
        let is_here = Kind::RUNNABLES.contains(&found.kind)
            || (operations::types::is_typed(plane, found)
                && plane.parts(found, &Kind::BINDINGS).is_empty())
            || plane
                .read
                .is_same_environment(&found.lineage.environment, environment);
        is_here && wait::is_of(found, &component)
    };
    let is_over = |problem: &Problem| {
        problem.reason == Reason::Frozen || operations::cannot_pass(plane, problem)
    };
    let is_enough = |left: &[Problem]| {
        left.iter().any(is_over)
            || left
                .iter()
                .all(|problem| problem.reason == Reason::AwaitingAdvance)
    };
    let problems = wait::follow(plane, is_meant, is_enough, timeout).await;
    let paused = wait::conclude_with_pauses(problems)?;
    operations::check_not_pinned(plane, &workload)?;
    paused.iter().for_each(note);
    let rows = operations::status(plane, Some(&which.component))?;
    let is_it = |row: &operations::Row| {
        row.environment
            .as_ref()
            .is_some_and(|own| plane.read.is_same_environment(own, environment))
    };
    let row = rows
        .into_iter()
        .find(is_it)
        .context("it is built, but nothing runs it; pavane tree says why")?;
    note(format!(
        "{} is {} in {environment}.",
        which.component, row.health
    ));
    row.address.iter().for_each(say);
    Ok(())
}

/// Makes the Build, sends it the archive, and waits for its end. One that can't get its folder is cancelled.
async fn build(
    target: &Target,
    plane: &ControlPlane,
    mut change: Change,
    archive: &[u8],
) -> Result<std::sync::Arc<Build>> {
    change.write(plane, false).await?;
    let name = &change.about.name;
    let built = change::conclude(plane, &change, Duration::from_secs(3600));
    let served = run::serve(target, plane, name, archive);
    tokio::pin!(built, served);
    tokio::select! {
        served = &mut served => {
            if served.is_err() && let Ok(mut cancel) = operations::cancel_build(plane, &change.about) {
                let _ = cancel.write(plane, false).await;
            }
            served?;
            built.await?
        }
        built = &mut built => {
            if run::with_run(plane, name).is_some() {
                let _ = tokio::time::timeout(REST_OF_OUTPUT, served).await;
            }
            built?
        }
    };
    plane
        .read
        .get::<BuildSpec>(name)
        .context("the Build was deleted")
}

/// The Workload, once it has the Build's image.
async fn workload_of(plane: &ControlPlane, build: &Build) -> Result<std::sync::Arc<Summary>> {
    let order = build.order();
    loop {
        for workload in plane
            .read
            .list::<WorkloadSpec>(&Scope::owner(&build.spec.owner))
        {
            let own = workload.annotation(labels::BUILD_ORDER).unwrap_or_default();
            anyhow::ensure!(*own <= *order, "a newer Build has replaced this one");
            if let Some(found) = plane
                .read
                .summary(Kind::Workload, workload.name())
                .filter(|_| own == order)
            {
                return Ok(found);
            }
        }
        plane.change().await;
    }
}

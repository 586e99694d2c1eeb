//! What `pavane dev` and `pavane up` do on their platform: apply files, wait for them, and keep serving.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, bail};
use api_types::{DEFAULT, Kind, duration};
use hierarchy::Summary;
use operations::{ControlPlane, tree::Node};

use super::Platform;
use crate::{
    cluster::Target,
    commands::tree,
    manifests::{self, Manifest},
    output::{Screen, note, printable, say},
};

#[derive(Debug, clap::Args)]
pub struct Run {
    /// These files or folders, in place of the example; repeatable
    #[arg(
        short = 'f',
        long = "filename",
        value_name = "PATH",
        conflicts_with = "empty"
    )]
    paths: Vec<PathBuf>,
    /// Only the defaults, with no example
    #[arg(long)]
    empty: bool,
    /// Exit when everything is Ready, or with 1 at --timeout
    #[arg(long)]
    pub once: bool,
    /// How long everything may take to become Ready, once it is applied
    #[arg(long, default_value = "2m", value_parser = duration::parse)]
    timeout: Duration,
}

impl Run {
    /// Whether the built-in example runs.
    pub fn is_example(&self) -> bool {
        self.paths.is_empty() && !self.empty
    }

    /// The user's files, the example, or with `--empty` nothing.
    pub fn manifests(
        &self,
        target: &Target,
        example: fn(&str) -> Vec<Manifest>,
    ) -> Result<Vec<Manifest>> {
        match (self.paths.is_empty(), self.empty) {
            (false, _) => manifests::read(&self.paths, target.offline_namespace()),
            (true, false) => Ok(example(DEFAULT)),
            (true, true) => Ok(Vec::new()),
        }
    }

    /// Runs `work` until it ends or a signal arrives. With `--once`, a signal is a failure.
    pub async fn until_interrupted(
        &self,
        work: impl Future<Output = Result<bool>>,
    ) -> Result<bool> {
        let interrupted = controller_runtime::terminated();
        tokio::select! {
            outcome = work => outcome,
            () = interrupted => Ok(!self.once),
        }
    }

    /// `then` is done once everything is Ready.
    pub async fn serve(
        &self,
        platform: &Platform,
        manifests: &[Manifest],
        then: impl AsyncFnOnce() -> Result<()>,
    ) -> Result<bool> {
        // A folder that has components was in use, and what its user made of the example stays.
        let was_used = !platform
            .control
            .api(Kind::Component)
            .list_metadata(&Default::default())
            .await?
            .items
            .is_empty();
        if !(was_used && self.is_example()) {
            platform.apply(manifests).await?;
        }
        platform.announce()?;
        if was_used && !self.once {
            say(format!("The console is back: {}", platform.sign_in_link));
        }
        let ready = match self.await_ready(&platform.control.watch("").await?).await {
            Ok(()) => then().await,
            unready => unready,
        };
        if self.once {
            return ready.map(|()| true);
        }
        ready.unwrap_or_else(note);
        say(format!(
            "\nThe console, as an administrator:\n  {}",
            platform.sign_in_link
        ));
        let [control, data] = platform.kubeconfigs.each_ref().map(|path| path.display());
        say(format!(
            "\nIn another terminal:\n  export KUBECONFIG={control}:{data}\n  pavane status\n  kubectl get components\n  \
             kubectl --kubeconfig {data} get pods --all-namespaces\nLogs are in {}. Ctrl-C stops everything.",
            platform.folder.path.join("logs").display()
        ));
        std::future::pending().await
    }

    async fn await_ready(&self, plane: &ControlPlane) -> Result<()> {
        let mut screen = Screen::default();
        let deadline = tokio::time::Instant::now() + self.timeout;
        let trees = || {
            plane
                .store
                .summaries(Kind::Component)
                .iter()
                .map(|component| tree::draw(&Node::of(plane, component)))
                .collect::<String>()
        };
        let unready = || {
            let all = Kind::ALL
                .iter()
                // One that failed long ago is history.
                .filter(|kind| {
                    kind.is_reconciled()
                        && ![
                            Kind::Backup,
                            Kind::Restore,
                            Kind::Promotion,
                            Kind::AnalysisRun,
                        ]
                        .contains(kind)
                })
                .flat_map(|kind| plane.store.summaries(*kind));
            all.filter(|found| !found.is_at_rest())
                .filter_map(|found| Summary::readiness(&found).err())
                // A Component that has nothing else to run says so itself.
                .filter(|problem| problem.reason != api_types::Reason::BuildFailed)
                .collect::<Vec<_>>()
        };
        while !unready().is_empty()
            && tokio::time::timeout_at(deadline, plane.change())
                .await
                .is_ok()
            && tokio::time::Instant::now() < deadline
        {
            if Screen::is_live() {
                screen.show(trees());
            }
        }
        screen.clear();
        say(trees());
        let causes: Vec<String> = unready()
            .iter()
            .map(|problem| format!("\n  {}: {}", problem.reason, printable(&problem.message)))
            .collect();
        if !causes.is_empty() {
            bail!("not Ready after {:?}:{}", self.timeout, causes.concat());
        }
        let count = plane.store.summaries(Kind::Component).len();
        say(format!(
            "\nEverything is Ready: {count} component{}.",
            if count == 1 { "" } else { "s" }
        ));
        Ok(())
    }
}

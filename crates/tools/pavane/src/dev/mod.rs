//! `pavane dev`: the whole platform on this machine, with simulated pods.

mod console;
mod platform;
mod run;
mod services;

use anyhow::Result;
use api_types::DEFAULT;
pub use platform::{Platform, Settings};
pub(crate) use run::Run;
pub use services::{NAMES, Services};

use crate::{cluster::Target, defaults, manifests::Manifest, output::note};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: Run,
    #[command(flatten)]
    settings: Settings,
}

impl Args {
    /// Runs the sandbox until it is interrupted, or with `--once` until all is Ready.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let manifests = self.run.manifests(target, defaults::example)?;
        self.run.until_interrupted(self.serve(manifests)).await
    }

    async fn serve(&self, manifests: Vec<Manifest>) -> Result<bool> {
        note("Starting a control plane and a data plane.");
        let platform = Platform::start(&self.settings).await?;
        if self.settings.data.is_none() {
            note(
                "Pods and build runs are simulated: they are marked as running or finished, and no container is started.",
            );
        }
        let work = async {
            platform.add_organization(DEFAULT, &manifests).await?;
            self.run.serve(&platform, &manifests, async || Ok(())).await
        };
        platform.supervising(work).await
    }
}

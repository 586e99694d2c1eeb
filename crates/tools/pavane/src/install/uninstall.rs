//! `pavane uninstall`.

use anyhow::Result;
use api_types::text;
use controller_runtime::is_status;

use super::{helm::Helm, organization, releases::Release, survey};
use crate::{
    cluster::{Target, refused},
    output::say,
};

#[derive(Debug, clap::Args)]
pub struct Uninstall {
    /// Say what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Uninstall {
    /// Removes the control plane's services, and their account for this cluster.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let cluster = target.connect().await?;
        survey::check_fit(&cluster).await?;
        let helm = Helm::new(target)?;
        let (mut services, kept): (Vec<_>, Vec<_>) = helm
            .installed()?
            .into_iter()
            .partition(Release::is_of_services);
        // Admission goes after those whose writes it checks.
        services.sort_by_key(|release| std::cmp::Reverse(release.stage()));
        let Some(first) = services.first() else {
            say("No release of Pavane's services is installed.");
            return Ok(true);
        };
        if !self.dry_run {
            for object in organization::account(&first.namespace).iter().rev() {
                let api = cluster.api_for(object).await?;
                match api
                    .delete(text(&object["metadata"]["name"]), &Default::default())
                    .await
                {
                    Err(error) if !is_status(&error, 404) => return Err(refused(error)),
                    _ => {}
                }
            }
        }
        for release in &services {
            if !self.dry_run {
                helm.uninstall(release)?;
            }
            say(format!(
                "{} {} removed.",
                release.name,
                if self.dry_run { "would be" } else { "is" }
            ));
        }
        let kept = String::from_iter(
            kept.iter()
                .map(|release| format!(", the release {}", release.name)),
        );
        say(format!(
            "Kept: every object, pod and volume of the users{kept}. pavane install takes them up again."
        ));
        Ok(true)
    }
}

//! `pavane install` and `pavane uninstall`.
//!
//! ```text
//! wishes ─┬▶ releases ─▶ helm ─▶ rollout        then: organization ─▶ trial
//! survey ─┘
//! ```
//!
//! Every step can be done again, so a run that was interrupted is finished by the next.

mod helm;
mod organization;
mod print;
mod releases;
mod rollout;
mod survey;
mod trial;
mod uninstall;
mod wishes;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use api_types::duration;
pub use uninstall::Uninstall;

use self::{
    helm::Helm,
    releases::Release,
    survey::Survey,
    wishes::{Values, Wishes},
};
use crate::{
    cluster::{Cluster, Target},
    defaults, images, manifests,
    output::{note, say, table},
    push::{self, Archive, Pusher},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The versions that go with the Traefik of the chart `gateway`.
const GATEWAY_CRDS: [&str; 2] = [
    "https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.5.1/standard-install.yaml",
    "https://raw.githubusercontent.com/traefik/traefik/v3.7.1/docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml",
];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The domain below which components and the console get their hosts, such as apps.example.com
    #[arg(long, value_parser = wishes::domain)]
    domain: String,
    /// Where Pavane's images and those of builds go: a host, and any path. The nodes must be able to pull from it
    #[arg(long, value_parser = wishes::registry)]
    registry: String,
    /// Use the images that the registry has with this tag [default: push this program's own]
    #[arg(long, value_parser = wishes::tag)]
    tag: Option<String>,
    /// A file with each chart's values under its name, and with services, dataPlane and buildPlane
    #[arg(long, value_name = "FILE")]
    values: Option<PathBuf>,
    /// A file or an https address with the CRDs for a new gateway; repeatable [default: those that Gateway API and Traefik publish]
    #[arg(long, value_name = "FILE")]
    gateway_crds: Vec<String>,
    /// The namespace of a new installation's services
    #[arg(long, default_value = "pavane-system", value_name = "NAMESPACE", value_parser = wishes::namespace)]
    system_namespace: String,
    /// Look, print the plan, and change nothing
    #[arg(long, group = "mode")]
    dry_run: bool,
    /// Print the objects for an empty cluster, without their Secrets, and ask no cluster
    #[arg(long, group = "mode")]
    print: bool,
    /// Only make the Secrets that --print leaves out
    #[arg(long, group = "mode")]
    only_secrets: bool,
    /// How long each step may take
    #[arg(long, default_value = "5m", value_parser = duration::parse)]
    timeout: Duration,
}

/// All that is known before the first write.
struct Installation<'a> {
    target: &'a Target,
    cluster: Cluster,
    helm: Helm,
    survey: Survey,
    wishes: Wishes,
    releases: Vec<Release>,
    timeout: Duration,
}

impl Args {
    /// Installs or upgrades. `false` if the last check fails.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let mut wishes = Wishes {
            domain: self.domain.clone(),
            registry: self.registry.clone(),
            tag: self.tag.clone().unwrap_or(VERSION.into()),
            namespace: self.system_namespace.clone(),
            values: self
                .values
                .as_deref()
                .map(Values::read)
                .transpose()?
                .unwrap_or_default(),
        };
        if self.print {
            return print::objects(&wishes, || self.gateway_definitions());
        }
        let cluster = Cluster {
            namespace: api_types::DEFAULT.into(),
            ..target.connect().await?
        };
        survey::check_fit(&cluster).await?;
        if self.only_secrets {
            return print::make_secrets(&cluster, &wishes).await;
        }
        let helm = Helm::new(target)?;
        let survey = Survey::of(&cluster, &helm, &wishes).await?;
        let archive = self.images(&survey, &mut wishes).await?;
        let releases = releases::plan(&wishes, &survey)?;
        for release in &releases {
            helm.check(release)?;
        }
        let definitions = if survey.needs_a_gateway(&wishes) {
            survey.missing(self.gateway_definitions()?)?
        } else {
            Vec::new()
        };
        let installation = Installation {
            target,
            cluster,
            helm,
            survey,
            wishes,
            releases,
            timeout: self.timeout,
        };
        installation.show_plan(archive.is_some(), definitions.len());
        if self.dry_run {
            say("\nThat was a dry run; nothing was changed.");
            return Ok(true);
        }
        if let Some(archive) = archive {
            note("\nPushing the images.");
            let pushed = Pusher::default()
                .push(&archive, Some(&installation.wishes.tag))
                .await;
            pushed.context("--registry: nothing in the cluster was changed")?;
        }
        sandbox::install_definitions(&installation.cluster.client, definitions).await?;
        installation.carry_out().await
    }

    /// The images to push, whose tag follows from their content, so that a node never takes an older one for them.
    async fn images(&self, survey: &Survey, wishes: &mut Wishes) -> Result<Option<Archive>> {
        if self.tag.is_some() {
            for name in images::names() {
                push::check_present(&wishes.image(name))
                    .await
                    .context("--tag")?;
            }
            return Ok(None);
        }
        survey.check_architecture()?;
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("images.tar");
        let named = images::all()?
            .into_iter()
            .map(|(name, image)| (wishes.image(name), image));
        sandbox::image::Image::write_all(&Vec::from_iter(named), &file)?;
        let archive = Archive::open(&file)?;
        wishes.tag = format!("{VERSION}-{}", archive.digest());
        Ok(Some(archive))
    }

    fn gateway_definitions(&self) -> Result<Vec<serde_json::Value>> {
        let published = GATEWAY_CRDS.map(String::from);
        let sources = if self.gateway_crds.is_empty() {
            &published[..]
        } else {
            &self.gateway_crds
        };
        let mut all = Vec::new();
        for source in sources {
            let read = if source.starts_with("https://") {
                let agent = sandbox::http::agent()
                    .timeout_global(Some(Duration::from_secs(60)))
                    .build()
                    .new_agent();
                let text = agent
                    .get(source)
                    .call()
                    .and_then(|mut answer| answer.body_mut().read_to_string());
                let fix = || {
                    format!(
                        "can't get {source}; save it elsewhere, and pass that file as --gateway-crds"
                    )
                };
                manifests::parse(source, &text.with_context(fix)?)?
            } else {
                manifests::read_file(source.as_ref())?
            };
            let before = all.len();
            all.extend(
                read.into_iter()
                    .filter(|found| found.kind() == "CustomResourceDefinition")
                    .map(|found| found.value),
            );
            ensure!(
                all.len() > before,
                "--gateway-crds: {source} holds no CustomResourceDefinition"
            );
        }
        Ok(all)
    }
}

impl Installation<'_> {
    fn show_plan(&self, pushes: bool, definitions: usize) {
        let findings = self.survey.findings(&self.wishes, &self.releases);
        say(table(&["what", "found"], &findings));
        let mut steps = Vec::new();
        if pushes {
            steps.push(format!("push the images as {}", self.wishes.image("NAME")));
        }
        if definitions > 0 {
            steps.push(format!("add {definitions} CRDs of Gateway API and Traefik"));
        }
        for stage in releases::stages(&self.releases) {
            steps.push(releases::describe(stage));
        }
        steps.push(if self.survey.has_planes {
            "bring the default classes up to date, in what restarts no pod".into()
        } else {
            "add the defaults, and this cluster as data and build plane".into()
        });
        steps.push("deploy a sample, ask it through the gateway, and remove it".into());
        say("\nThe plan:");
        for (index, step) in steps.iter().enumerate() {
            say(format!("  {}. {step}", index + 1));
        }
    }

    async fn carry_out(&self) -> Result<bool> {
        for stage in releases::stages(&self.releases) {
            note(format!("Now: {}.", releases::describe(stage)));
            for release in stage {
                self.cluster
                    .create_missing(&defaults::namespace(&release.namespace))
                    .await?;
            }
            rollout::run(&self.cluster, &self.helm, stage, self.timeout).await?;
        }
        let namespace = self.survey.system_namespace(&self.wishes);
        organization::settle(
            &self.cluster,
            &self.wishes,
            &self.releases,
            namespace,
            self.survey.has_planes,
        )
        .await?;
        trial::conclude(self, namespace).await
    }
}

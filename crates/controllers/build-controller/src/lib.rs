//! Runs each Build once on its organization's build plane, and hands on what it made.
//!
//! Watches Builds, BuildPlanes, PodTemplates, projects' Secrets, what a success changes, and each run.
//!
//! ```text
//! Build ─▶ engine (argo | tekton | job) ─▶ run ─▶ image ─┬▶ Workload, or a GitCommitRequest for it
//!                                                        └▶ DeployableArtifact ─▶ Deployment (autoDeploy)
//! ```

mod commit;
mod credentials;
mod engines;
mod git;
mod parameters;
mod retention;
mod run;
#[cfg(test)]
mod tests;
mod track;
mod workload;

use std::collections::BTreeMap;

use api_types::{Build, BuildSpec, Kind, Problem, Reason, labels};
use apply_engine::{Engine, Profile, SuccessWatch};
use controller_runtime::{
    Cache, Cx, Flags, Kit, Name, ProjectSecrets, Ready, Reconciler, RegistrySecrets, Service, watch,
};
use dataplane_client::Broker;
use k8s_openapi::api::core::v1::PodTemplate;
use parking_lot::Mutex;

static PROFILE: Profile = Profile::new("build-controller", "build", &[]);

/// The default image of the built-in template's steps.
pub const STEP_IMAGE: &str = concat!("pavane/build-steps:", env!("CARGO_PKG_VERSION"));

/// Runs Builds, and makes commits.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "build-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    broker: Broker,
    /// The image of the steps of the job engine's built-in template
    #[arg(long, env = "PAVANE_STEP_IMAGE", default_value = STEP_IMAGE)]
    step_image: String,
    /// The registry that the job engine's templates push to, on a BuildPlane that names none
    #[arg(
        long,
        env = "PAVANE_REGISTRY",
        default_value = "registry.pavane-system.svc:5000"
    )]
    registry: String,
    /// How often a run is looked at, in case its watch misses a change
    #[arg(long, env = "PAVANE_RECHECK", default_value = "20s", value_parser = api_types::duration::parse)]
    recheck: std::time::Duration,
    /// Keep this many of a component's newest Builds that have ended, and any older one that is needed; 0 keeps all
    #[arg(long, env = "PAVANE_KEEP_BUILDS", default_value_t = 20)]
    keep_builds: usize,
    #[command(flatten)]
    gitops: workload::GitOps,
}

impl Service for Options {
    const NAME: &'static str = PROFILE.manager;

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        let secrets = ProjectSecrets::watch(kit);
        let templates = kit.cache(&watch::resource::<PodTemplate>(), kit.namespaces(), None);
        let builds = Builds {
            engine: Engine::new(&PROFILE, self.broker.clone(), kit),
            secrets: secrets.clone(),
            registries: RegistrySecrets::watch(kit),
            templates,
            running_jobs: Mutex::default(),
            options: self,
        };
        kit.watch(&[
            Kind::Project,
            Kind::Environment,
            Kind::DeploymentPipeline,
            Kind::Workload,
            Kind::DeploymentTrack,
            Kind::DeployableArtifact,
            Kind::Deployment,
        ]);
        kit.watch_summaries(&[Kind::Component])
            .control(builds)
            .control(commit::Commits {
                secrets,
                turns: Default::default(),
            });
        std::future::ready(Ok(()))
    }
}

struct Builds {
    engine: Engine,
    secrets: ProjectSecrets,
    registries: RegistrySecrets,
    templates: Cache,
    running_jobs: Mutex<BTreeMap<Name, SuccessWatch>>,
    options: Options,
}

impl Reconciler for Builds {
    type Spec = BuildSpec;
    const ACTS_ONCE: bool = true;

    async fn reconcile(&self, cx: &mut Cx<BuildSpec>, build: &Build) -> Result<Ready, Problem> {
        if cx.status.end().is_none() {
            self.run(cx, build).await?;
            // From here on the run is not needed, whatever happens to it or to us.
            cx.commit().await?;
        }
        let withdrawn = self.withdraw_secrets(cx, build).await;
        if let Err(problem) = retention::tidy(cx, build, self.options.keep_builds).await {
            cx.event(true, Reason::OldBuildsKept, &problem.message);
        }
        if let Some(end) = cx.status.end().filter(|end| !end.is_true()) {
            return withdrawn.and(Err(Problem::new(
                api_types::Remedy::Edit,
                &end.reason,
                &end.message,
            )));
        }
        let image = cx
            .status
            .details
            .image_status
            .clone()
            .unwrap_or_default()
            .image;
        if build.label(labels::PREVIEW).is_none() {
            workload::hand_on(cx, build, &image, &self.options.gitops).await?;
            track::hand_on(cx, build).await?;
            cx.status.details.printed_workload = None;
        }
        withdrawn.map(|()| Ready::new(Reason::BuildCompleted, format!("built {image}")))
    }

    async fn finalize(&self, cx: &mut Cx<BuildSpec>, build: &Build) -> Result<(), Problem> {
        self.remove(cx, build).await?;
        if let Err(problem) = retention::leave_image(cx, build).await {
            cx.event(true, Reason::OldBuildsKept, &problem.message);
        }
        Ok(())
    }

    fn first_annotations(
        &self,
        _: &Cx<BuildSpec>,
        build: &Build,
    ) -> BTreeMap<&'static str, String> {
        [(labels::BUILD_ORDER, build.order())].into()
    }

    fn forget(&self, name: &Name) {
        self.engine.forget(Kind::Build, name);
        self.running_jobs.lock().remove(name);
    }
}

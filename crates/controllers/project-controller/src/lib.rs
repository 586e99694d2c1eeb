//! Gives each organization its namespace, and each project a guarded namespace in every environment.
//!
//! Watches Organizations, Projects, pipelines, Environments, planes, Endpoints, the Secrets that are labelled for a
//! project, the summaries of all else, events, and through the engine each plane in use.
//!
//! ```text
//! Organization ─ Project ─ pipeline ─ Environment ─▶ a namespace: access, network policy, quota, Secrets
//!                   └─ notifications ◀─ events
//! ```

mod access;
mod announcements;
mod credentials;
mod namespace;
mod notifications;
mod organization;
mod project;
mod rolling;
mod secret_changes;
mod secret_records;
#[cfg(test)]
mod tests;
mod tidy;

use api_types::{DeploymentPipeline, DeploymentPipelineSpec, Kind, Problem, Reason};
use apply_engine::{Engine, Profile, kinds::*};
use controller_runtime::{Cx, Flags, Kit, ProjectSecrets, Ready, Reconciler, Service};
use dataplane_client::Broker;
use validation::Checked;

static PROFILE: Profile = Profile::new(
    "project-controller",
    "project",
    &[ROLE_BINDING, RESOURCE_QUOTA, LIMIT_RANGE, SECRET],
);

/// Gives organizations and projects their namespaces.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "project-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    broker: Broker,
    /// The hosts that notifications may be posted to, as `host`, `host:port` or `*.domain` [default: none]
    #[arg(long, env = "PAVANE_NOTIFICATION_HOSTS", value_delimiter = ',')]
    notification_hosts: Vec<String>,
}

impl Service for Options {
    const NAME: &'static str = PROFILE.manager;

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        let engine = Engine::new(&PROFILE, self.broker, kit);
        let secrets = ProjectSecrets::watch(kit);
        let receivers = notifications::Receivers {
            secrets: secrets.clone(),
            hosts: self.notification_hosts,
        };
        notifications::forward(kit, receivers.clone());
        let registries = controller_runtime::RegistrySecrets::watch(kit);
        let grants = access::Grants::watch(kit);
        let organizations = organization::Organizations {
            grants: grants.clone(),
        };
        let reported: Vec<Kind> = Kind::ALL
            .iter()
            .copied()
            .filter(|kind| kind.is_reconciled())
            .collect();
        kit.watch_summaries(&reported).watch(&[
            Kind::Environment,
            Kind::Endpoint,
            Kind::Resource,
            Kind::ResourceClass,
            Kind::Alert,
        ]);
        kit.observe(Kind::Promotion, announcements::Approvals(receivers.clone()))
            .observe(Kind::Alert, announcements::Alerts(receivers.clone()));
        kit.index(Kind::Endpoint, project::needing_users);
        credentials::index(kit);
        kit.control(organizations)
            .control(Pipelines)
            .control(project::Projects {
                engine,
                grants,
                secrets,
                registries,
                receivers,
            });
        std::future::ready(Ok(()))
    }
}

struct Pipelines;

impl Reconciler for Pipelines {
    type Spec = DeploymentPipelineSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<DeploymentPipelineSpec>,
        pipeline: &DeploymentPipeline,
    ) -> Result<Ready, Problem> {
        pipeline.spec.check()?;
        let environments = pipeline.spec.ordered().unwrap_or_default();
        Problem::join(
            environments
                .iter()
                .filter_map(|name| cx.environment(name).err())
                .collect(),
        )?;
        Ok(Ready::new(
            Reason::DeploymentPipelineAvailable,
            format!("its environments are {}", environments.join(", ")),
        ))
    }
}

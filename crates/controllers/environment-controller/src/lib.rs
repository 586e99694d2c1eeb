//! Environments, and the health and lifetime of planes.
//!
//! Watches those three kinds, the summaries of whatever is deployed, and each plane's namespaces and kinds.
//!
//! ```text
//! DataPlane ─ Environment ─ Bindings, Deployments, Releases, projects' namespaces
//! BuildPlane ─ Builds, the build namespace
//! ```

mod domains;
mod gateways;
mod planes;
#[cfg(test)]
mod tests;

use api_types::{
    BuildPlaneSpec, DataPlaneSpec, Environment, EnvironmentSpec, Kind, Problem, Reason,
    names::label_value,
};
use apply_engine::{Engine, Profile, ProjectNamespace, orphans, stuck};
use controller_runtime::{Cx, Flags, Kit, Name, Ready, Reconciler, Service};
use dataplane_client::Broker;
use hierarchy::Scope;
use planes::Planes;
use validation::Checked;

static PROFILE: Profile = Profile::new("environment-controller", "environment", &[]);

/// The kinds that have an inventory.
const USERS: &[Kind] = &[
    Kind::Release,
    Kind::Deployment,
    Kind::Endpoint,
    Kind::Project,
    Kind::Build,
];

/// Reconciles Environments and the planes that they are on.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "environment-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    broker: Broker,
}

impl Service for Options {
    const NAME: &'static str = PROFILE.manager;

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        let engine = Engine::new(&PROFILE, self.broker, kit);
        kit.watch_summaries(USERS)
            .watch_summaries(&Kind::BINDINGS)
            .watch_summaries(&[Kind::APIBinding]);
        kit.watch(&[Kind::Organization]);
        kit.control(Planes::<DataPlaneSpec>::new(&engine))
            .control(Planes::<BuildPlaneSpec>::new(&engine))
            .control(Environments { engine });
        std::future::ready(Ok(()))
    }
}

struct Environments {
    engine: Engine,
}

impl Reconciler for Environments {
    type Spec = EnvironmentSpec;

    async fn reconcile(
        &self,
        cx: &mut Cx<EnvironmentSpec>,
        environment: &Environment,
    ) -> Result<Ready, Problem> {
        environment.spec.check()?;
        let mut planes = Vec::new();
        for name in environment.spec.data_planes() {
            planes.push(
                cx.require_not_deleting(Kind::DataPlane, &Scope::organization(), name)?
                    .to_string(),
            );
        }
        Ok(Ready::new(
            Reason::EnvironmentReady,
            format!("it is on {}", planes.join(", ")),
        ))
    }

    async fn finalize(
        &self,
        cx: &mut Cx<EnvironmentSpec>,
        environment: &Environment,
    ) -> Result<(), Problem> {
        cx.delete_children().await?;
        let is_named = cx
            .names_of(&cx.summary)
            .contains(&environment.logical_name());
        let target = if is_named && !orphans(cx) {
            cx.main_target(environment.name()).ok()
        } else {
            None
        };
        let Some(target) = target else {
            return Ok(());
        };
        let plane = target.plane_ref();
        let name = label_value(environment.logical_name());
        match self.engine.open(cx, &plane).await {
            Ok(cluster) => cluster
                .remove_namespaces(cx, |found: &ProjectNamespace, _| found.environment == name)
                .await
                .map_err(stuck),
            // Nothing has ever been put there, as when the plane's address was wrong from the start.
            Err(_) if !cx.any(USERS, &Scope::on_plane(&plane)) => Ok(()),
            Err(problem) => Err(stuck(problem)),
        }
    }

    fn forget(&self, name: &Name) {
        self.engine.forget(Kind::Environment, name);
    }
}

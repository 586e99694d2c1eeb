//! Which environment a name means, which plane that is on, and where it stands in a project's pipeline.

use std::sync::Arc;

use api_types::{
    DataPlane, DeploymentPipeline, Environment, Kind, Owner, PlaneRef, Problem, ProjectSpec, Reason,
};

use crate::{Scope, Summary, View};

/// An environment on one plane. Everything that runs is planned for one of these.
pub struct Target {
    pub environment: Arc<Environment>,
    pub plane: Arc<DataPlane>,
}

impl Target {
    /// The plane, as an inventory names it.
    pub fn plane_ref(&self) -> PlaneRef {
        PlaneRef::data(self.plane.org(), self.plane.name())
    }
}

impl View {
    /// The Environment that a name means. Everything else here goes by this.
    pub fn environment(&self, reference: &str) -> Result<Arc<Summary>, Problem> {
        self.resolve(Kind::Environment, &Scope::organization(), reference)
    }

    /// The name that an environment's namespaces and values go by, whichever of its names a reference uses.
    pub fn environment_name(&self, reference: &str) -> String {
        self.environment(reference)
            .map_or(reference.into(), |found| found.logical_name.clone())
    }

    /// Every name that means the same environment as this one.
    pub fn environment_names(&self, reference: &str) -> Vec<String> {
        match self.environment(reference) {
            Ok(found) => self
                .names_of(&found)
                .into_iter()
                .map(String::from)
                .collect(),
            Err(_) => vec![reference.into()],
        }
    }

    /// Whether two names mean one environment.
    pub fn is_same_environment(&self, one: &str, other: &str) -> bool {
        Scope::environment(&self.environment_name(one))
            == Scope::environment(&self.environment_name(other))
    }

    /// An environment on each of its planes, the main one first.
    pub fn targets(&self, environment: &str) -> Result<Vec<Target>, Problem> {
        let environment: Arc<Environment> = self.named(environment)?;
        let mut targets = Vec::new();
        for name in environment.spec.data_planes() {
            let plane = self
                .named(name)
                .map_err(|problem| problem.within(format!("Environment {}", environment.name())))?;
            targets.push(Target {
                environment: environment.clone(),
                plane,
            });
        }
        Ok(targets)
    }

    /// An environment on its main plane, for what is kept once for each environment, as a Release is.
    pub fn main_target(&self, environment: &str) -> Result<Target, Problem> {
        let first = self.targets(environment)?.into_iter().next();
        first.ok_or_else(|| Problem::not_found(Kind::DataPlane, api_types::DEFAULT))
    }

    /// Like `main_target`, but fails for an Environment that is being deleted, since nothing may be put there.
    pub fn require_target(&self, environment: &str) -> Result<Target, Problem> {
        self.require_not_deleting(Kind::Environment, &Scope::organization(), environment)?;
        self.main_target(environment)
    }

    /// A project's DeploymentPipeline.
    pub fn pipeline_of(&self, project: &str) -> Result<Arc<DeploymentPipeline>, Problem> {
        self.named(self.named::<ProjectSpec>(project)?.spec.pipeline())
    }

    /// The environment in which a project's components first run.
    pub fn first_environment(&self, project: &str) -> Result<String, Problem> {
        let pipeline = self.pipeline_of(project)?;
        let none = || {
            let message = format!(
                "DeploymentPipeline {} has no first environment; add a source that is no path's target",
                pipeline.name()
            );
            Problem::waiting(Reason::InvalidConfiguration, message)
        };
        pipeline
            .spec
            .first_environment()
            .map(String::from)
            .ok_or_else(none)
    }

    /// Whether nothing is promoted to this environment, so that a Workload or a build may run there at once.
    pub fn is_entry(&self, project: &str, environment: &str) -> Result<bool, Problem> {
        let pipeline = self.pipeline_of(project)?;
        let is_it = |name: &str| self.is_same_environment(name, environment);
        Ok(pipeline.spec.entries().any(is_it)
            && !pipeline.spec.edges().any(|(_, target)| is_it(&target.name)))
    }

    /// Whether an environment is production, or the project's pipeline asks for approval there.
    pub fn is_protected(&self, project: &str, environment: &str) -> bool {
        let is_guarded = self.pipeline_of(project).is_ok_and(|pipeline| {
            self.environment_names(environment)
                .iter()
                .any(|name| pipeline.spec.requires_approval(name))
        });
        is_guarded || self.is_production(environment)
    }

    /// Whether an Environment has `isProduction`.
    pub fn is_production(&self, environment: &str) -> bool {
        self.named::<api_types::EnvironmentSpec>(environment)
            .is_ok_and(|found| found.spec.is_production)
    }

    /// The Deployments that run an artifact.
    pub fn deployments_of(&self, artifact: &Summary) -> Vec<Arc<Summary>> {
        let track = artifact.lineage.track_scope();
        self.names_of(artifact)
            .into_iter()
            .flat_map(|name| self.summaries(Kind::Deployment, &track.artifact(name)))
            .collect()
    }

    /// A component's Bindings in an environment, the oldest first. There should be only one.
    pub fn bindings_in(&self, owner: &Owner, environment: &str) -> Vec<Arc<Summary>> {
        let here =
            |name: &String| self.summaries_of(&Kind::BINDINGS, &Scope::owner(owner).within(name));
        let mut bindings =
            Vec::from_iter(self.environment_names(environment).iter().flat_map(here));
        bindings.retain(|binding| !binding.deleting);
        bindings.sort_by_key(|binding| (binding.created, binding.name.clone()));
        bindings
    }
}

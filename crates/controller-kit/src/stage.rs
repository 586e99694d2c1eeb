//! From an environment's name to its plane.

use std::sync::Arc;

use api_types::{DataPlane, Environment, Kind, PlaneRef, Problem};
use hierarchy::{Outline, Scope};

use crate::Reader;

/// An Environment with its DataPlane.
pub struct Stage {
    pub environment: Arc<Environment>,
    pub plane: Arc<DataPlane>,
}

impl Stage {
    pub fn plane_ref(&self) -> PlaneRef {
        PlaneRef::data(self.plane.org(), self.plane.name())
    }

    /// Whether a reference to `name` can mean this environment.
    pub fn answers_to(&self, name: &str) -> bool {
        let own = [self.environment.logical_name(), self.environment.name()];
        own.iter().any(|own| api_types::names::label_value(own) == api_types::names::label_value(name))
    }
}

impl Reader {
    pub fn stage(&self, environment: &str) -> Result<Stage, Problem> {
        let environment: Arc<Environment> = self.named(environment)?;
        let plane = self
            .named(environment.spec.data_plane())
            .map_err(|problem| problem.within(format!("Environment {}", environment.name())))?;
        Ok(Stage { environment, plane })
    }

    /// A stage whose Environment stays, so that things may be put there.
    pub fn living_stage(&self, environment: &str) -> Result<Stage, Problem> {
        self.living(Kind::Environment, &Scope::organization(), environment)?;
        self.stage(environment)
    }

    /// The name that a project's namespaces are made from, whichever of its names a reference uses.
    pub fn project_name(&self, reference: &str) -> String {
        self.resolve(Kind::Project, &Scope::organization(), reference)
            .map_or(reference.into(), |project| project.logical_name.clone())
    }

    pub fn pipeline_of(&self, project: &str) -> Result<Arc<api_types::DeploymentPipeline>, Problem> {
        self.named(self.named::<api_types::ProjectSpec>(project)?.spec.pipeline())
    }

    /// The name that an environment's namespaces and values go by, whichever of its names a reference uses.
    pub fn environment_name(&self, reference: &str) -> String {
        self.resolve(Kind::Environment, &Scope::organization(), reference)
            .map_or(reference.into(), |environment| environment.logical_name.clone())
    }

    /// Whether nothing is promoted to this environment, so that a Workload or a build may run there at once.
    pub fn is_entry(&self, project: &str, environment: &str) -> Result<bool, Problem> {
        let pipeline = self.pipeline_of(project)?;
        let is_it = |name: &str| self.environment_name(name) == self.environment_name(environment);
        Ok(pipeline.spec.entries().any(is_it) && !pipeline.spec.edges().any(|(_, target)| is_it(&target.name)))
    }

    /// A component's Bindings in an environment, the oldest first. There should be only one.
    pub fn bindings_in(&self, owner: &api_types::Owner, environment: &str) -> Vec<Arc<Outline>> {
        let found = self.resolve(Kind::Environment, &Scope::organization(), environment);
        let names = found.as_ref().map_or(vec![environment], |found| found.names().collect());
        let here = |name: &&str| self.outlines_of(&Kind::BINDINGS, &Scope::owner(owner).within(name));
        let mut bindings: Vec<_> = names.iter().flat_map(here).filter(|binding| !binding.deleting).collect();
        bindings.sort_by_key(|binding| (binding.created, binding.name.clone()));
        bindings
    }

    /// The environment in which a project's components first run.
    pub fn first_environment(&self, project: &str) -> Result<String, Problem> {
        let pipeline = self.pipeline_of(project)?;
        let none = || {
            let message = format!(
                "DeploymentPipeline {} has no first environment; add a source that is no path's target",
                pipeline.name()
            );
            Problem::waiting("InvalidConfiguration", message)
        };
        pipeline.spec.first_environment().map(String::from).ok_or_else(none)
    }

    /// The ConfigurationGroup that a project means: its own, else the organization's.
    pub fn configuration_group(&self, project: &str, name: &str) -> Option<Arc<api_types::ConfigurationGroup>> {
        self.find(&Scope::project(project), name).or_else(|_| self.named(name)).ok()
    }
}

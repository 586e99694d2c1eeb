//! What runs for one component in one environment. Both flows fill in a [`DeploymentInput`], and share the rest.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{
    Allowance, Application, Connection, Container, Preview, Problem, ReleaseState, Running,
};
use hierarchy::{Groups, Pins, View};
use render::{App, Group, Labels, Names, Place, Port, Rendered, Shape, groups_used};

use crate::connections;

/// What a Binding or a Deployment asks for, before anything that it refers to is looked up.
pub struct DeploymentInput<'a> {
    /// The environment, on its plane.
    pub place: &'a Place,
    /// The project, by the name that the object gives it.
    pub project: &'a str,
    pub names: Names,
    pub labels: Labels,
    pub shape: Shape,
    /// The limits of the class.
    pub allows: Option<Allowance>,
    pub containers: BTreeMap<String, Container>,
    /// The name of the main container.
    pub main: &'a str,
    /// A Workload's connections. Those of `application` are laid over them.
    pub connections: &'a BTreeMap<String, Connection>,
    /// What is promoted, with the environment's own settings merged over it.
    pub application: Application,
    pub ports: BTreeSet<Port>,
    pub pinned_groups: &'a Pins,
    pub state: ReleaseState,
    pub restarted_at: Option<String>,
    /// See [`skipped_hooks`].
    pub skipped_hooks: BTreeSet<String>,
    /// The preview that this is for. Its connections lead to its own instances.
    pub preview: Option<&'a Preview>,
}

/// An input whose references are resolved, and its objects.
pub struct Workload<'a> {
    pub app: App<'a>,
    pub rendered: Rendered,
    /// The main container's image.
    pub image: String,
    /// The ConfigurationGroups that were read.
    pub groups: Groups,
}

impl<'a> DeploymentInput<'a> {
    /// Checks the class's limits, resolves connections and groups, and renders the objects.
    pub fn render(mut self, view: &View) -> Result<Workload<'a>, Problem> {
        let environment = &self.place.environment;
        validation::allowance::check(
            &self.allows.unwrap_or_default(),
            &self.application,
            self.place,
        )?;

        let connections = connections::all(self.connections, &self.application);
        let injected =
            connections::variables(view, self.project, environment, &connections, self.preview)?;
        for container in self.containers.values_mut() {
            container.env.extend(injected.iter().cloned());
        }

        let used = groups_used(&self.containers, &self.application);
        let mut groups = view.groups(self.project, environment, used, self.pinned_groups);
        let image = self
            .containers
            .get(self.main)
            .map(|main| main.image.clone())
            .unwrap_or_default();
        let app = App {
            place: self.place,
            names: self.names,
            labels: self.labels,
            shape: self.shape,
            groups: groups_in_use(&groups),
            containers: self.containers,
            main: self.main.into(),
            application: self.application,
            ports: self.ports,
            suspended: self.state == ReleaseState::Suspend,
            restarted_at: self.restarted_at,
            skipped_hooks: self.skipped_hooks,
        };
        let rendered = render::workload(&app)?;
        groups.digest.clone_from(&rendered.values);
        Ok(Workload {
            app,
            rendered,
            image,
            groups,
        })
    }
}

fn groups_in_use(groups: &Groups) -> BTreeMap<String, Group> {
    let mut in_use = BTreeMap::new();
    for (name, read) in &groups.found {
        in_use.insert(
            name.clone(),
            Group::in_use(read.name(name), read.group.as_deref(), &read.values),
        );
    }
    in_use
}

/// The hooks that are not rendered again: those that have run, and whose Job is gone. A Job that exists stays, for its log.
pub fn skipped_hooks(running: &Running, job_exists: impl Fn(&str) -> bool) -> BTreeSet<String> {
    running
        .hooks_run
        .iter()
        .filter(|name| !job_exists(name))
        .cloned()
        .collect()
}

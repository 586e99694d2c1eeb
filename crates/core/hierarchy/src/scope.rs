use api_types::names::label_value;

/// A set of objects in one namespace, such as those of one component. Caches are indexed by it.
#[derive(Clone, Debug, Eq)]
pub struct Scope {
    key: String,
    /// As it was spelt, which is no part of the scope's identity.
    component: Option<String>,
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl std::hash::Hash for Scope {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl Scope {
    /// Names are compared as label values, since a parent may be named by either a field or a label.
    fn new(what: &str, names: &[&str], component: Option<&str>) -> Self {
        // Growing costs more than the room does.
        let start = String::with_capacity(128) + what;
        let key = names
            .iter()
            .fold(start, |key, name| key + "/" + &label_value(name));
        Self {
            key,
            component: component.map(String::from),
        }
    }

    /// Everything in the namespace.
    pub fn organization() -> Self {
        Self::new("organization", &[], None)
    }

    /// Everything of one project.
    pub fn project(project: &str) -> Self {
        Self::new("project", &[project], None)
    }

    /// Everything in one environment.
    pub fn environment(environment: &str) -> Self {
        Self::new("environment", &[environment], None)
    }

    /// Everything of one project in one environment.
    pub fn project_in(project: &str, environment: &str) -> Self {
        Self::new("project-in", &[project, environment], None)
    }

    /// Everything of one component.
    pub fn component(project: &str, component: &str) -> Self {
        Self::new("component", &[project, component], Some(component))
    }

    /// Everything of the component that `owner` names.
    pub fn owner(owner: &api_types::Owner) -> Self {
        Self::component(&owner.project_name, &owner.component_name)
    }

    /// Objects with a certain reference, such as the Environments whose `dataPlaneRef` is `name`.
    pub fn referring(what: &str, name: &str) -> Self {
        Self::organization().narrow(what, name)
    }

    /// Objects whose inventory names this plane. Found in the plane's namespace.
    pub fn on_plane(plane: &api_types::PlaneRef) -> Self {
        Self::referring(plane.kind().name(), &plane.name)
    }

    /// Objects whose inventory has something in this namespace of this plane. Found in the plane's namespace.
    pub fn in_plane_namespace(plane: &api_types::PlaneRef, namespace: &str) -> Self {
        Self::on_plane(plane).narrow("namespace", namespace)
    }

    /// The part of a component's scope that is on one track.
    pub fn track(&self, track: &str) -> Self {
        self.narrow("track", track)
    }

    /// The part of this scope that is in one environment.
    pub fn within(&self, environment: &str) -> Self {
        self.narrow("environment", environment)
    }

    /// The Endpoints of one Deployment in this scope.
    pub fn deployment(&self, deployment: &str) -> Self {
        self.narrow("deployment", deployment)
    }

    /// The Deployments of a track that run one artifact.
    pub fn artifact(&self, artifact: &str) -> Self {
        self.narrow("artifact", artifact)
    }

    /// The objects directly in this scope that answer to `name`.
    pub fn named(&self, name: &str) -> Self {
        self.narrow("name", name)
    }

    fn narrow(&self, what: &str, name: &str) -> Self {
        Self::new(
            &[&self.key, "/", what].concat(),
            &[name],
            self.component.as_deref(),
        )
    }

    /// The component that everything in this scope belongs to, by which an API server can narrow a list.
    pub fn component_name(&self) -> Option<&str> {
        self.component.as_deref()
    }
}

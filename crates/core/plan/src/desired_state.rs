//! What a plan asks of a plane.

use api_types::{PlaneRef, labels, names::label_value};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::ObjectKey;

/// What one plane must hold for an owner.
#[derive(Clone, Debug, Default)]
pub struct DesiredState {
    pub plane: PlaneRef,
    /// The owner's namespaces. An object that names none goes into the first.
    pub own_namespaces: Vec<ProjectNamespace>,
    /// Make those namespaces even where nothing goes into them.
    pub sync_namespaces: bool,
    /// Refuse every object outside the first of those namespaces.
    pub confined: bool,
    /// Each object with its id.
    pub objects: Vec<(String, Value)>,
    /// Objects that are ensured and never pruned.
    pub shared: Vec<Value>,
    /// Give a first network policy also to a namespace that OpenChoreo made.
    pub isolates_inherited: bool,
    /// Shared objects to delete.
    pub discarded: Vec<ObjectKey>,
    /// The ids of routes to delete even if something else fails.
    pub withheld: Vec<String>,
    /// Namespaces in which nothing is pruned, because what belongs there can't be worked out for now.
    pub frozen: Vec<String>,
    /// Objects that are not created yet, each with what it waits for.
    pub waiting: Vec<(ObjectKey, api_types::Problem)>,
}

impl DesiredState {
    /// A hash of its own objects.
    pub fn digest(&self) -> String {
        digest(&self.objects)
    }

    /// An empty state for the namespace of one place.
    pub(crate) fn empty(plane: PlaneRef, place: &render::Place) -> Self {
        let namespace =
            ProjectNamespace::new(&place.organization, &place.project, &place.environment);
        Self {
            plane,
            own_namespaces: vec![namespace],
            ..Default::default()
        }
    }

    /// Prunes nothing from the owner's namespaces.
    pub(crate) fn freeze(&mut self) {
        self.frozen = self
            .own_namespaces
            .iter()
            .map(|own| own.namespace.clone())
            .collect();
    }
}

pub(crate) fn digest(objects: &[render::Manifest]) -> String {
    api_types::names::digest(&serde_json::json!(objects).to_string(), 16)
}

/// The namespace of a project in an environment. A build namespace has neither.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProjectNamespace {
    pub namespace: String,
    pub project: String,
    pub environment: String,
}

impl ProjectNamespace {
    /// The namespace that these names generate.
    pub fn new(organization: &str, project: &str, environment: &str) -> Self {
        let namespace = api_types::names::project_namespace(organization, project, environment);
        Self {
            namespace,
            project: label_value(project),
            environment: label_value(environment),
        }
    }

    /// What a namespace was made for, if one of our controllers or OpenChoreo's made it.
    pub fn of(meta: &ObjectMeta) -> Option<Self> {
        let label = |key| labels::get(&meta.labels, key);
        let made = label(labels::CREATED_BY).is_some()
            || label("managed-by") == Some("choreo-deployment-controller");
        made.then(|| Self {
            namespace: meta.name.clone().unwrap_or_default(),
            project: label(labels::PROJECT)
                .or(label("project-name"))
                .unwrap_or_default()
                .into(),
            environment: label(labels::ENVIRONMENT)
                .or(label("environment-name"))
                .unwrap_or_default()
                .into(),
        })
    }
}

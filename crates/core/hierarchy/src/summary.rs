//! The little that is kept of every object.

use api_types::{
    Condition, DEFAULT, DELETION_BLOCKED, Fields, Kind, PlaneRef, Problem, READY, Reason, Remedy,
    STALLED, decode, items, labels, names,
};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::ObjectMeta, jiff::Timestamp};
use serde_json::Value;

use crate::Scope;

/// An object's parents. One that it does not name is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lineage {
    pub project: String,
    pub component: String,
    pub track: String,
    pub environment: String,
    pub deployment: String,
}

/// The plane of one inventory, and the namespaces in which it has something.
fn plane_in_use(inventory: &Value) -> Option<(PlaneRef, Vec<String>)> {
    let records = items(&inventory["resources"]).iter();
    let mut namespaces: Vec<String> = records
        .filter_map(|record| stated(&record["namespace"]).map(String::from))
        .collect();
    namespaces.sort();
    namespaces.dedup();
    Some((decode(inventory.get("plane")?).ok()?, namespaces))
}

impl Lineage {
    /// A field of the spec counts before a label.
    fn read(meta: &ObjectMeta, spec: &Value) -> Self {
        let parent = |field: &Value, label| {
            stated(field)
                .or(labels::get(&meta.labels, label))
                .unwrap_or_default()
                .to_owned()
        };
        let environment = if spec["environment"].is_null() {
            &spec["environmentName"]
        } else {
            &spec["environment"]
        };
        Self {
            project: parent(&spec["owner"]["projectName"], labels::PROJECT),
            component: parent(&spec["owner"]["componentName"], labels::COMPONENT),
            track: parent(&Value::Null, labels::TRACK),
            environment: parent(environment, labels::ENVIRONMENT),
            deployment: parent(&Value::Null, labels::DEPLOYMENT),
        }
    }
    /// The scope of its component.
    pub fn component_scope(&self) -> Scope {
        Scope::component(&self.project, &self.component)
    }

    /// The scope of its track.
    pub fn track_scope(&self) -> Scope {
        self.component_scope().track(&self.track)
    }

    /// The scope in which Deployments' names are unique.
    pub fn environment_scope(&self) -> Scope {
        self.track_scope().within(&self.environment)
    }

    /// The hierarchy labels that have a value.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = [
            (labels::PROJECT, &self.project),
            (labels::COMPONENT, &self.component),
            (labels::TRACK, &self.track),
            (labels::ENVIRONMENT, &self.environment),
            (labels::DEPLOYMENT, &self.deployment),
        ];
        all.into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key, value.as_str()))
    }
}

/// What can be said of an object of any kind: who it is, whose it is, and whether it is ready.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub kind: Kind,
    /// Empty for an Organization.
    pub namespace: String,
    pub name: String,
    /// The name by which others refer to it.
    pub logical_name: String,
    /// The further names that `pavane rename` has given a Component, the newest last.
    pub new_names: Vec<String>,
    pub uid: String,
    pub created: Option<Timestamp>,
    pub deleting: bool,
    pub lineage: Lineage,
    /// The UID of the object that made it.
    pub controller: Option<String>,
    /// `Ready`, if it speaks of the current generation.
    pub ready: Option<Condition>,
    pub(crate) stalled: bool,
    /// Whether its deletion waits for more than time.
    pub is_blocked: bool,
    /// Whether it came from a backup of the platform, and no controller may act on it yet.
    pub is_held: bool,
    /// The one further reference by which a cascade finds it.
    pub reference: String,
    /// The planes in its inventory, each with the namespaces in use there.
    pub(crate) planes: Vec<(PlaneRef, Vec<String>)>,
    /// The plane that may hold its objects while it has no status yet to say so.
    pub(crate) first_plane: Option<Box<PlaneRef>>,
}

fn stated(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn new_names(kind: Kind, meta: &ObjectMeta) -> Vec<String> {
    match labels::get(&meta.annotations, labels::RENAMED_TO) {
        Some(list) if kind == Kind::Component => list.split(',').map(String::from).collect(),
        _ => Vec::new(),
    }
}

/// The plane that an owner noted before it first applied anything. Whoever may edit the owner can write this.
pub fn first_plane(kind: Kind, meta: &ObjectMeta) -> Option<PlaneRef> {
    let (namespace, name) = labels::get(&meta.annotations, labels::FIRST_PLANE)?.split_once('/')?;
    Some(PlaneRef {
        build: kind == Kind::Build,
        ..PlaneRef::data(namespace, name)
    })
}

impl Summary {
    /// The fields of an object's body that [`Summary::of`] reads.
    pub const FIELDS: Fields = Fields(&[
        (
            "spec",
            Fields(&[
                ("owner", Fields::ALL),
                ("environment", Fields::ALL),
                ("environmentName", Fields::ALL),
                ("dataPlaneRef", Fields::ALL),
                ("deploymentArtifactRef", Fields::ALL),
                ("apiName", Fields::ALL),
            ]),
        ),
        (
            "status",
            Fields(&[
                ("conditions", Fields::ALL),
                ("plane", Fields::ALL),
                ("resources", Fields(&[("namespace", Fields::ALL)])),
                ("otherPlanes", Fields::ALL),
            ]),
        ),
    ]);

    /// Reads an object that need not be valid; `body` holds its `spec` and `status`.
    pub fn of(kind: Kind, meta: &ObjectMeta, body: &Value) -> Self {
        let spec = &body["spec"];
        let status = &body["status"];
        let condition = |r#type: &str| {
            let found = items(&status["conditions"])
                .iter()
                .find(|condition| condition["type"] == r#type)?;
            decode::<Condition>(found)
                .ok()
                .filter(|condition| condition.observed_generation == meta.generation)
        };
        let name = meta.name.clone().unwrap_or_default();
        let reference = match kind {
            Kind::Environment => stated(&spec["dataPlaneRef"]).or(Some(DEFAULT)),
            Kind::Deployment => stated(&spec["deploymentArtifactRef"]),
            Kind::APIBinding => stated(&spec["apiName"]),
            _ => None,
        };
        Self {
            kind,
            namespace: meta.namespace.clone().unwrap_or_default(),
            logical_name: labels::get(&meta.labels, labels::NAME)
                .unwrap_or(&name)
                .to_owned(),
            new_names: new_names(kind, meta),
            name,
            uid: meta.uid.clone().unwrap_or_default(),
            created: api_types::first_created(meta).map(|time| time.0),
            deleting: meta.deletion_timestamp.is_some(),
            lineage: Lineage::read(meta, spec),
            controller: meta
                .owner_references
                .iter()
                .flatten()
                .find(|o| o.controller == Some(true))
                .map(|o| o.uid.clone()),
            ready: condition(READY),
            stalled: condition(STALLED).is_some_and(|stalled| stalled.is_true()),
            is_blocked: condition(DELETION_BLOCKED).is_some_and(|blocked| blocked.is_true()),
            is_held: labels::get(&meta.annotations, labels::HELD).is_some(),
            reference: reference.unwrap_or_default().into(),
            planes: std::iter::once(status)
                .chain(items(&status["otherPlanes"]))
                .filter_map(plane_in_use)
                .collect(),
            first_plane: first_plane(kind, meta)
                .filter(|plane| {
                    status["conditions"].is_null()
                        && meta.namespace.as_ref() == Some(&plane.namespace)
                })
                .map(Box::new),
        }
    }

    /// The organization: the namespace, or an Organization's own name. A cluster's type or trait has none.
    pub fn org(&self) -> &str {
        if self.kind == Kind::Organization {
            &self.name
        } else {
            &self.namespace
        }
    }

    /// The scope in which this object's logical name is unique.
    pub fn siblings(&self) -> Scope {
        let lineage = &self.lineage;
        match self.kind {
            Kind::Component | Kind::Resource => Scope::project(&lineage.project),
            Kind::ConfigurationGroup if !lineage.project.is_empty() => {
                Scope::project(&lineage.project)
            }
            Kind::DeployableArtifact => lineage.track_scope(),
            Kind::Deployment => lineage.environment_scope(),
            Kind::Endpoint => lineage.environment_scope().deployment(&lineage.deployment),
            kind if kind == Kind::DeploymentTrack || kind.names_its_component() => {
                lineage.component_scope()
            }
            _ => Scope::organization(),
        }
    }

    /// The names that it answers to: the logical one, its own where no sibling has that as a logical one, and new ones.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.logical_name.as_str()]
            .into_iter()
            .chain((self.name != self.logical_name).then_some(self.name.as_str()))
            .chain(
                self.new_names
                    .iter()
                    .map(String::as_str)
                    .filter(|name| *name != self.name && *name != self.logical_name),
            )
    }

    /// The name that people see: its newest.
    pub fn shown_name(&self) -> &str {
        self.new_names.last().unwrap_or(&self.logical_name)
    }

    /// Every scope that this object is found under, each with the namespace in which it is.
    pub fn scopes(&self) -> Vec<(&str, Scope)> {
        let Lineage {
            project,
            component,
            track,
            environment,
            deployment,
        } = &self.lineage;
        let has = |names: &[&String]| names.iter().all(|name| !name.is_empty());
        let reference = match self.kind {
            Kind::Deployment => self.lineage.track_scope().artifact(&self.reference),
            _ => Scope::referring("spec", &self.reference),
        };
        let own = [
            Some(Scope::organization()),
            has(&[project]).then(|| Scope::project(project)),
            has(&[environment]).then(|| Scope::environment(environment)),
            has(&[project, environment]).then(|| Scope::project_in(project, environment)),
            has(&[component]).then(|| self.lineage.component_scope()),
            has(&[component, environment])
                .then(|| self.lineage.component_scope().within(environment)),
            has(&[track]).then(|| self.lineage.track_scope()),
            has(&[track, environment]).then(|| self.lineage.environment_scope()),
            has(&[deployment]).then(|| self.lineage.environment_scope().deployment(deployment)),
            has(&[&self.reference]).then_some(reference),
            self.first_plane.as_deref().map(Scope::on_plane),
            // Objects on a plane name their Release by a label value.
            (self.kind == Kind::Release).then(|| Scope::referring("self", &self.name)),
        ];
        let siblings = self.siblings();
        let own = own
            .into_iter()
            .flatten()
            .chain(self.names().map(|name| siblings.named(name)));
        let mut scopes: Vec<_> = own.map(|scope| (self.namespace.as_str(), scope)).collect();
        for (plane, namespaces) in &self.planes {
            let used = namespaces
                .iter()
                .map(|namespace| Scope::in_plane_namespace(plane, namespace));
            scopes.extend(
                used.chain([Scope::on_plane(plane)])
                    .map(|scope| (plane.namespace.as_str(), scope)),
            );
        }
        scopes
    }

    /// Refuses an object that does not name every parent that its kind must have.
    pub fn check_parents(&self) -> Result<(), Problem> {
        use labels::{COMPONENT, DEPLOYMENT, ENVIRONMENT, PROJECT, TRACK};
        let required: &[&str] = match self.kind {
            Kind::DeploymentTrack => &[PROJECT, COMPONENT],
            Kind::DeployableArtifact => &[PROJECT, COMPONENT, TRACK],
            Kind::Deployment => &[PROJECT, COMPONENT, TRACK, ENVIRONMENT],
            Kind::Endpoint => &[PROJECT, COMPONENT, TRACK, ENVIRONMENT, DEPLOYMENT],
            _ => &[],
        };
        let missing = required
            .iter()
            .copied()
            .filter(|label| self.lineage.labels().all(|(key, _)| key != *label));
        match missing.collect::<Vec<_>>().join(", ") {
            missing if missing.is_empty() => Ok(()),
            missing => Err(Problem::invalid(
                "metadata.labels",
                format!("add {missing}, to name the parents"),
            )),
        }
    }

    /// Its readiness as a parent repeats it: the same reason, and a message that names this object.
    pub fn readiness(&self) -> Result<(), Problem> {
        let problem = match &self.ready {
            Some(ready) if ready.is_true() => return Ok(()),
            Some(ready) if self.stalled => {
                Problem::new(Remedy::Edit, &ready.reason, &ready.message)
            }
            Some(ready) if ready.is_alarming() => Problem::waiting(&ready.reason, &ready.message),
            Some(ready) => Problem::progressing(&ready.reason, &ready.message),
            None => Problem::progressing(
                Reason::ResourceHealthProgressing,
                "waiting for its controller",
            ),
        };
        Err(problem.within(self))
    }

    /// A copy without the note of its first plane, which only puts it into a scope. `None` if it has no such note.
    pub fn without_first_plane(&self) -> Option<Self> {
        self.first_plane.is_some().then(|| Self {
            first_plane: None,
            ..self.clone()
        })
    }

    /// Whether its inventory names a plane.
    pub fn uses_a_plane(&self) -> bool {
        !self.planes.is_empty()
    }

    /// Whether it is suspended or undeployed on purpose.
    pub fn is_at_rest(&self) -> bool {
        self.ready.as_ref().is_some_and(Condition::is_at_rest)
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// Which of the siblings that answer to `name` is meant: a logical name wins, then one that stays, then the oldest.
pub fn pick<T: AsRef<Summary>>(name: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let name = names::label_value(name);
    candidates.into_iter().min_by_key(|candidate| {
        let summary = candidate.as_ref();
        (
            names::label_value(&summary.logical_name) != name,
            summary.deleting,
            summary.created,
            summary.name.clone(),
        )
    })
}

impl AsRef<Summary> for Summary {
    fn as_ref(&self) -> &Summary {
        self
    }
}

//! A component down to the plane's objects, with the cause of whatever is not Ready.

use std::{collections::BTreeMap, sync::Arc};

use api_types::{
    ComponentSpec, Health, Inventory, Kind, Owner, Reason, ResourceRecord, Runnable, RunnableSpec,
    ScheduledTaskSpec, ServiceSpec, WebApplicationSpec, WorkloadSpec, decode,
};
use hierarchy::{Scope, Summary};

use crate::{ControlPlane, caveats, health};

/// How an object in a tree is doing.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub enum State {
    Ready,
    /// It serves, but something was left out, lost or turned down.
    Incomplete,
    Resting,
    Progressing,
    /// It was Ready when its plane was last reached.
    Unknown,
    Failing,
}

/// An object, with all that is below it.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Node {
    pub kind: String,
    pub name: String,
    /// Empty for an object on a plane.
    #[serde(skip)]
    pub uid: String,
    pub state: State,
    /// The environment of a Binding, a Deployment or a Resource's instance.
    pub environment: Option<String>,
    /// Why it is not Ready, in one word.
    #[serde(skip)]
    pub reason: Option<String>,
    pub cause: Option<String>,
    pub children: Vec<Node>,
}

impl Node {
    /// The tree of one component or Resource.
    pub fn of(plane: &ControlPlane, top: &Summary) -> Self {
        if top.kind != Kind::Resource {
            return Self::of_component(plane, top);
        }
        let instances = plane.instances(top);
        let parts: Vec<_> = instances
            .iter()
            .map(|release| (top.uid.clone(), release.clone()))
            .collect();
        let mut tree = Self::grow(plane, top, &parts);
        for (child, release) in tree.children.iter_mut().zip(instances) {
            child.environment = Some(release.lineage.environment.clone());
        }
        tree
    }

    fn of_component(plane: &ControlPlane, component: &Summary) -> Self {
        let kinds = [
            &[Kind::Workload][..],
            &Kind::RUNNABLES,
            &Kind::BINDINGS,
            &[
                Kind::API,
                Kind::Rollout,
                Kind::Release,
                Kind::DeploymentTrack,
                Kind::Trigger,
                Kind::Preview,
                Kind::Build,
            ],
        ]
        .concat();
        let parts = plane.parts(
            component,
            &[
                &kinds[..],
                &[Kind::DeployableArtifact, Kind::Deployment, Kind::Endpoint],
            ]
            .concat(),
        );
        let parent = |part: &Summary| {
            let named = |kind: Kind, name: &str| {
                parts
                    .iter()
                    .find(|found| found.kind == kind && found.names().any(|own| own == name))
            };
            let made = parts.iter().find(|maker| {
                part.controller.as_ref() == Some(&maker.uid) && maker.uid != part.uid
            });
            let above = || {
                if part.kind == Kind::Endpoint {
                    named(Kind::Deployment, &part.lineage.deployment)
                } else {
                    None
                }
            };
            let track = || {
                if part.kind == Kind::DeploymentTrack {
                    None
                } else {
                    named(Kind::DeploymentTrack, &part.lineage.track)
                }
            };
            made.or_else(above)
                .or_else(track)
                .map_or(component.uid.clone(), |found| found.uid.clone())
        };
        Self::grow(
            plane,
            component,
            &parts
                .iter()
                .map(|part| (parent(part), part.clone()))
                .collect::<Vec<_>>(),
        )
    }

    fn on_plane(record: &ResourceRecord) -> Self {
        let state = match record.health_status.unwrap_or_default() {
            Health::Healthy => State::Ready,
            Health::Suspended => State::Resting,
            Health::Degraded => State::Failing,
            Health::Progressing | Health::Unknown => State::Progressing,
        };
        Self {
            kind: record.kind.clone(),
            name: record.name.clone(),
            uid: String::new(),
            state,
            environment: None,
            reason: record.cause.as_ref().map(|cause| cause.reason.clone()),
            cause: record.cause.as_ref().map(|cause| cause.message.clone()),
            children: Vec::new(),
        }
    }

    /// `parts` are all of the component's, each after the UID of its parent.
    fn grow(plane: &ControlPlane, of: &Summary, parts: &[(String, Arc<Summary>)]) -> Self {
        let manifest = plane.manifest(of);
        let inventory: Inventory = if of.kind == Kind::Build {
            Inventory::default()
        } else {
            decode(&manifest["status"]).unwrap_or_default()
        };
        let records = inventory.planes().flat_map(|(_, records)| records);
        let exposing = (of.kind == Kind::API).then(|| {
            plane
                .read
                .in_namespace(&of.namespace)
                .summaries(Kind::APIBinding, &Scope::referring("spec", &of.name))
        });
        let below = parts
            .iter()
            .filter(|(parent, _)| *parent == of.uid)
            .map(|(_, part)| part)
            .chain(exposing.iter().flatten());
        let children: Vec<Self> = records
            .map(Self::on_plane)
            .chain(below.map(|part| Self::grow(plane, part, parts)))
            .collect();
        Self::with_children(plane, of, &manifest, children)
    }

    fn with_children(
        plane: &ControlPlane,
        of: &Summary,
        manifest: &serde_json::Value,
        mut children: Vec<Self>,
    ) -> Self {
        let (state, problem) = health::of(plane, of);
        let caveats = caveats::of(manifest);
        let is_incomplete = caveats.iter().any(|caveat| caveat.is_fault)
            || children
                .iter()
                .any(|child| child.state == State::Incomplete);
        let state = if state == State::Ready && is_incomplete {
            State::Incomplete
        } else {
            state
        };
        let mut message = of
            .ready
            .as_ref()
            .map_or("waiting for its controller", |ready| &ready.message);
        let mut reason = of.readiness().err().map(|problem| problem.reason);
        if let Some(cause) = problem.as_ref().filter(|_| state == State::Unknown) {
            (message, reason) = (&cause.message, Some(cause.reason.clone()));
            for on_plane in children.iter_mut().filter(|child| child.uid.is_empty()) {
                on_plane.state = State::Unknown;
            }
        }
        // A cause is spelt out once, at the lowest object that has it.
        let cause = reason.as_ref().map(|reason| {
            if repeats(reason, &children) {
                reason.clone()
            } else {
                format!("{reason}: {message}")
            }
        });
        let notes = caveats
            .iter()
            .map(|caveat| format!("{}: {}", caveat.reason, caveat.message));
        Self {
            kind: of.kind.name().into(),
            name: of.name.clone(),
            uid: of.uid.clone(),
            state,
            environment: Kind::PLACEMENTS
                .contains(&of.kind)
                .then(|| of.lineage.environment.clone()),
            reason,
            cause: cause
                .into_iter()
                .chain(notes)
                .reduce(|all, next| format!("{all}; {next}")),
            children,
        }
    }

    /// Leaves out what is in another environment.
    pub fn retain_environment(&mut self, plane: &ControlPlane, environment: &str) {
        let is_here = |node: &Node| {
            node.environment
                .as_ref()
                .is_none_or(|own| plane.read.is_same_environment(own, environment))
        };
        self.children.retain(is_here);
        for child in &mut self.children {
            child.retain_environment(plane, environment);
        }
    }

    /// The lowest objects that are in trouble.
    pub fn causes(&self) -> Vec<&Self> {
        let below = Vec::from_iter(self.children.iter().flat_map(Self::causes));
        let is_troubled = [State::Failing, State::Incomplete, State::Unknown].contains(&self.state)
            && self.cause.is_some();
        if below.is_empty() && is_troubled {
            vec![self]
        } else {
            below
        }
    }

    /// Whether this object, or one below it, has that UID.
    pub fn holds(&self, uid: &str) -> bool {
        self.uid == uid || self.children.iter().any(|child| child.holds(uid))
    }
}

/// Whether an object with this reason only passes on what a child says.
fn repeats(reason: &str, children: &[Node]) -> bool {
    let sums_up = Reason::parse(reason).is_some_and(Reason::sums_up_children);
    children
        .iter()
        .filter_map(|child| child.reason.as_ref())
        .any(|below| sums_up || below == reason)
}

/// A connection to or from a component. The end that is the component itself is `None`.
#[derive(Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct Connection {
    pub from: Option<Owner>,
    pub to: Option<Owner>,
    pub endpoint: Option<String>,
}

fn stated_connections(
    common: &Runnable,
) -> Option<(Owner, BTreeMap<String, api_types::Connection>)> {
    Some((
        common.owner.clone(),
        common.application.as_ref()?.connections.clone(),
    ))
}

/// Every connection in the organization: from whom, to whom, and to which endpoint.
pub fn all_connections(plane: &ControlPlane) -> Vec<(Owner, Owner, Option<String>)> {
    fn of_runnables<S: RunnableSpec>(
        plane: &ControlPlane,
    ) -> Vec<(Owner, BTreeMap<String, api_types::Connection>)> {
        plane
            .read
            .list::<S>(&Scope::organization())
            .iter()
            .filter_map(|found| stated_connections(found.spec.common()))
            .collect()
    }
    let workloads = plane.read.list::<WorkloadSpec>(&Scope::organization());
    let stated = [
        workloads
            .iter()
            .map(|found| {
                (
                    found.spec.owner.clone(),
                    found.spec.template.connections.clone(),
                )
            })
            .collect(),
        of_runnables::<ServiceSpec>(plane),
        of_runnables::<WebApplicationSpec>(plane),
        of_runnables::<ScheduledTaskSpec>(plane),
        plane
            .read
            .list::<ComponentSpec>(&Scope::organization())
            .iter()
            .filter_map(|found| stated_connections(&found.as_runnable()?))
            .collect(),
    ];
    let mut found = Vec::new();
    for (owner, connections) in stated.iter().flatten() {
        for connection in connections.values() {
            let parameter = |key: &str| connection.params.get(key).map(String::as_str);
            let target = connection.resource().map(|name| format!("Resource {name}"));
            let target = target
                .as_deref()
                .or(parameter("componentName"))
                .unwrap_or_default();
            let to = Owner::new(
                parameter("projectName").unwrap_or(&owner.project_name),
                target,
            );
            found.push((owner.clone(), to, parameter("endpoint").map(String::from)));
        }
    }
    found
}

/// Whom a component calls, and who calls it.
pub fn connections(plane: &ControlPlane, component: &Summary) -> Vec<Connection> {
    let other = |end: Owner| {
        let is_own = end.project_name == component.lineage.project
            && component.names().any(|own| own == end.component_name);
        (!is_own).then_some(end)
    };
    let all = all_connections(plane)
        .into_iter()
        .map(|(from, to, endpoint)| Connection {
            from: other(from),
            to: other(to),
            endpoint,
        });
    all.filter(|found| found.from.is_none() || found.to.is_none())
        .collect()
}

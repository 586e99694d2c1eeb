//! The model of something that runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use api_types::{Application, Container, Digests, EndpointType, Problem, names};
use serde_json::Value;

use crate::{Composed, Group, Labels, Manifest, Place};

/// One component in one environment, with all that it refers to looked up.
#[derive(Clone, Debug)]
pub struct App<'a> {
    pub place: &'a Place,
    pub names: Names,
    /// On every object, and exactly the selector.
    pub labels: Labels,
    pub component_type: Arc<dyn BuiltInType>,
    /// Its traits, and the ComponentType that takes the place of `component_type`.
    pub composed: Option<Arc<Composed>>,
    pub containers: BTreeMap<String, Container>,
    /// The container that gets the ports and `application`.
    pub main: String,
    pub application: Application,
    pub ports: BTreeSet<Port>,
    /// The groups that exist, by the name that refers to them.
    pub groups: BTreeMap<String, Group>,
    pub suspended: bool,
    pub restarted_at: Option<String>,
    /// The hooks whose Job has another name than [`crate::hooks::jobs`] gives, or with `None` is not made.
    pub hook_jobs: BTreeMap<String, Option<String>>,
    /// The digest that each container must pull, by its name in the pod.
    pub digests: Digests,
}

impl App<'_> {
    /// Its ComponentType and traits, if it has such a type.
    pub fn typed(&self) -> Option<&Composed> {
        self.composed
            .as_deref()
            .filter(|composed| composed.workload_type().is_some())
    }
}

/// What runs a component's pods. Every type gets the same configuration, volumes, account and hooks.
pub trait BuiltInType: std::fmt::Debug + Send + Sync {
    /// The pod template over which the containers and their configuration are laid.
    fn base_pod(&self) -> Result<Value, Problem>;

    /// The objects that run `pod`, which is a finished pod template.
    fn objects(&self, app: &App, pod: Value) -> Result<Vec<Manifest>, Problem>;

    /// The fields of `application` that are set and mean nothing to this type, each as "field: why".
    fn ignored_fields(&self, application: &Application) -> Vec<&'static str>;
}

/// A port that the pods serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port {
    pub number: i32,
    pub udp: bool,
}

impl Port {
    /// The port of an endpoint of this type.
    pub fn of(r#type: EndpointType, number: i32) -> Self {
        Self {
            number,
            udp: r#type == EndpointType::UDP,
        }
    }

    pub(crate) fn protocol(self) -> &'static str {
        if self.udp { "UDP" } else { "TCP" }
    }

    pub(crate) fn name(self) -> String {
        format!("ep-{}-{}", self.number, self.protocol().to_lowercase())
    }
}

/// What an application's objects are named after.
#[derive(Clone, Debug)]
pub struct Names {
    parts: Vec<String>,
    /// The two flows cut a Service's and a CronJob's name differently.
    limits: (usize, usize),
}

impl Names {
    /// The names of a Binding's objects.
    pub fn of_binding(binding: &str) -> Self {
        Self {
            parts: vec![binding.into()],
            limits: (253, 253),
        }
    }

    /// The names of a Deployment's objects.
    pub fn of_track(component: &str, track: &str) -> Self {
        Self {
            parts: vec![component.into(), track.into()],
            limits: (63, 52),
        }
    }

    fn parts(&self) -> Vec<&str> {
        self.parts.iter().map(String::as_str).collect()
    }

    /// The name of its Deployment, and of what there is one of for that.
    pub fn deployment(&self) -> String {
        // Its ReplicaSets' names are longer by a hash.
        Some(names::name(&self.parts()))
            .filter(|name| name.len() <= 240)
            .unwrap_or_else(|| names::limited(240, &self.parts()))
    }

    /// The name of its Service.
    pub fn service(&self) -> String {
        names::service(self.limits.0, &self.parts())
    }

    /// The name of its CronJob.
    pub fn cron_job(&self) -> String {
        names::cron_job(self.limits.1, &self.parts())
    }

    pub(crate) fn group(&self, group: &str) -> String {
        names::name(&[self.parts(), vec![group]].concat())
    }

    /// For objects that are the application's, and yet apart from its own.
    pub fn below(&self, part: &str) -> Self {
        Self {
            parts: [self.parts.clone(), vec![part.into()]].concat(),
            ..self.clone()
        }
    }

    pub(crate) fn job(&self, version: &str) -> String {
        names::dns_label(&[self.parts(), vec![version]].concat())
    }

    /// The id of one of its objects in its owner's list.
    pub fn id(&self, what: &str) -> String {
        format!("{}-{what}", self.parts.join("-"))
    }
}

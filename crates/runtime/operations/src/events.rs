//! The events of a component and of everything below it.

use anyhow::Result;
use api_types::{API_VERSION, Kind};
use api_types::{READY, STALLED};
use hierarchy::Summary;
use k8s_openapi::{api::core::v1, apimachinery::pkg::apis::meta::v1::Time};
use kube::{Api, api::ListParams};
use std::sync::Arc;

use crate::{ControlPlane, refused, tree::Node};

/// One event, as it is shown.
#[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct Event {
    /// When it last happened.
    pub time: Option<Time>,
    pub r#type: Option<String>,
    pub object: String,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub count: i32,
}

impl From<v1::Event> for Event {
    fn from(event: v1::Event) -> Self {
        let series = event.series.unwrap_or_default();
        let about = event.involved_object;
        Self {
            time: series
                .last_observed_time
                .or(event.event_time)
                .map(|time| Time(time.0)),
            r#type: event.type_,
            object: [about.kind, about.name]
                .map(Option::unwrap_or_default)
                .join(" "),
            reason: event.reason,
            message: event.message,
            count: series.count.unwrap_or(1),
        }
    }
}

/// An event, with the object that it is about.
struct Posted {
    event: Event,
    about: Arc<Summary>,
    /// Whether it tells of a change of `Ready` or `Stalled`.
    is_of_readiness: bool,
}

impl Posted {
    /// The lower, the better it speaks for an environment.
    fn rank(&self) -> u8 {
        match self.about.kind {
            kind if Kind::PLACEMENTS.contains(&kind) => 0,
            _ if !self.about.lineage.environment.is_empty() => 1,
            Kind::Component | Kind::Resource => 3,
            _ => 2,
        }
    }

    /// Its message, without the condition's type in front.
    fn news(&self) -> &str {
        let message = self.event.message.as_deref().unwrap_or_default();
        match message.split_once(": ") {
            Some((condition, rest)) if !condition.contains(' ') => rest,
            _ => message,
        }
    }

    /// Whether it is good news of a kind that is well whenever a Binding, a Deployment or an instance is.
    fn only_follows(&self) -> bool {
        let kind = self.about.kind;
        let follows = Kind::RUNNABLES.contains(&kind)
            || [Kind::Component, Kind::Resource, Kind::Release].contains(&kind);
        follows && self.event.r#type.as_deref() != Some("Warning")
    }

    /// Whether it tells of the same change as `other`, which tells it better.
    fn repeats(&self, other: &Self) -> bool {
        if !self.is_of_readiness || !other.is_of_readiness {
            return false;
        }
        if self.about.uid == other.about.uid {
            // `Stalled` says what `Ready` does.
            return self.news() == other.news() && self.event.message > other.event.message;
        }
        let [own, theirs] = [self, other].map(|posted| &posted.about.lineage.environment);
        let is_quoted = self.news().contains(other.news()) || other.news().contains(self.news());
        other.rank() < self.rank()
            && (own.is_empty() || own == theirs)
            && (self.only_follows() || is_quoted)
    }
}

/// The events of a component or a Resource, the oldest first. A change that climbs through several objects is told once.
pub async fn events(
    plane: &ControlPlane,
    name: &str,
    environment: Option<&str>,
) -> Result<Vec<Event>> {
    let tree = Node::of(plane, &*plane.component_or_resource(name)?);
    if let Some(environment) = environment {
        plane.named(Kind::Environment, environment)?;
    }
    let api = Api::<v1::Event>::namespaced(plane.client.clone(), plane.read.namespace());
    let mut stored = Vec::new();
    for version in [API_VERSION, api_types::OWN_API_VERSION] {
        let ours = ListParams::default().fields(&format!("involvedObject.apiVersion={version}"));
        stored.extend(api.list(&ours).await.map_err(refused)?.items);
    }
    // Times may be in whole seconds, but a name ends with its time in nanoseconds.
    stored.sort_by_key(|event| Some(event.metadata.name.as_ref()?.rsplit('.').next()?.to_owned()));
    let posted = |event: v1::Event| {
        let object = &event.involved_object;
        let about = plane.read.summary(
            Kind::from_name(object.kind.as_ref()?)?,
            object.name.as_ref()?,
        )?;
        let is_here = environment.is_none_or(|only| {
            plane
                .read
                .is_same_environment(&about.lineage.environment, only)
        });
        let is_of_readiness = event
            .action
            .as_ref()
            .is_some_and(|action| action.starts_with(READY) || action.starts_with(STALLED));
        (is_here && tree.holds(object.uid.as_ref()?)).then(|| Posted {
            event: event.into(),
            about,
            is_of_readiness,
        })
    };
    let all: Vec<Posted> = stored.into_iter().filter_map(posted).collect();
    let first_told = all
        .iter()
        .filter(|posted| !all.iter().any(|other| posted.repeats(other)));
    let mut events: Vec<Event> = first_told.map(|posted| posted.event.clone()).collect();
    events.sort_by_key(|event| event.time.clone());
    Ok(events)
}

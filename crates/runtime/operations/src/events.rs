//! The events of a component and of everything below it.

use anyhow::Result;
use api_types::{API_VERSION, Kind};
use k8s_openapi::{api::core::v1, apimachinery::pkg::apis::meta::v1::Time};
use kube::{Api, api::ListParams};

use crate::{ControlPlane, refused, tree::Node};

/// One event, as it is shown.
#[derive(Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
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

/// The oldest first.
pub async fn events(
    plane: &ControlPlane,
    component: &str,
    environment: Option<&str>,
) -> Result<Vec<Event>> {
    let mut tree = Node::of(plane, &*plane.named(Kind::Component, component)?);
    if let Some(environment) = environment {
        tree.retain_environment(plane, &plane.named(Kind::Environment, environment)?.name);
    }
    let api = Api::<v1::Event>::namespaced(plane.client.clone(), plane.read.namespace());
    let ours = ListParams::default().fields(&format!("involvedObject.apiVersion={API_VERSION}"));
    let mut found = api.list(&ours).await.map_err(refused)?.items;
    found.retain(|event| {
        event
            .involved_object
            .uid
            .as_ref()
            .is_some_and(|uid| tree.holds(uid))
    });
    // Times may be in whole seconds, but a name ends with its time in nanoseconds.
    found.sort_by_key(|event| {
        event
            .metadata
            .name
            .as_ref()
            .and_then(|name| name.rsplit('.').next())
            .map(String::from)
    });
    let mut events = Vec::from_iter(found.into_iter().map(Event::from));
    events.sort_by_key(|event| event.time.clone());
    Ok(events)
}

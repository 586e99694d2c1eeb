//! The revisions that became Ready in an environment, and the way back to one.

use anyhow::{Context, Result, anyhow};
use api_types::{GroupValues, Kind, PinnedGroup, Runnable, decode, labels};
use hierarchy::{Pins, Summary};
use k8s_openapi::{api::apps::v1::ControllerRevision, apimachinery::pkg::apis::meta::v1::Time};
use kube::{Api, api::ListParams};
use serde_json::Value;

use crate::{Change, ControlPlane, Selector, refused};

/// One revision, as it is shown.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Revision {
    pub revision: i64,
    /// Whether it is the newest one that has the spec and the values of now.
    pub current: bool,
    pub time: Option<Time>,
    pub author: Option<String>,
    pub approver: Option<String>,
    /// A Binding's main image, or a Deployment's artifact.
    pub runs: Option<String>,
}

struct Data {
    spec: Value,
    values: GroupValues,
}

struct Stored {
    object: ControllerRevision,
    data: Data,
    /// Whether it has the spec and the values of now.
    is_now: bool,
}

/// The oldest first.
async fn stored(plane: &ControlPlane, of: &Summary) -> Result<Vec<Stored>> {
    let api = Api::<ControllerRevision>::namespaced(plane.client.clone(), &of.namespace);
    let own = ListParams::default().labels(&format!("{}={}", labels::REVISION_OF, of.uid));
    let mut found = api.list(&own).await.map_err(refused)?.items;
    found.sort_by_key(|revision| revision.revision);
    let now = plane.placement(of)?;
    let environment = plane.read.environment_name(&of.lineage.environment);
    let read = |object: ControllerRevision| {
        let stored = object.data.as_ref().map_or(&Value::Null, |data| &data.0);
        let data = Data {
            spec: plan::upgrade::revision_spec(stored, &now),
            values: decode(&stored["values"]).unwrap_or_default(),
        };
        let groups = plane.read.groups(
            &of.lineage.project,
            &environment,
            data.values.keys().map(String::as_str),
            now.pins(),
        );
        // A value that is not in use may have changed since, which makes no revision.
        let is_running = of.readiness().is_ok()
            && now
                .revision()
                .is_some_and(|kept| kept.number == object.revision);
        // It is read as its kind first, since the server stores 0.0 as 0.
        let is_same = now
            .at_revision(&data.spec, Pins::new())
            .is_ok_and(|then| then.as_revision() == now.as_revision());
        Stored {
            is_now: is_same && (groups.values() == data.values || is_running),
            object,
            data,
        }
    };
    Ok(found.into_iter().map(read).collect())
}

/// The oldest first.
pub async fn history(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
) -> Result<Vec<Revision>> {
    let placed = which.get(plane, environment)?;
    let now = plane.placement(&placed)?;
    let found = stored(plane, &placed).await?;
    let current = found.iter().rposition(|stored| stored.is_now);
    let revision = |(index, Stored { object, data, .. }): (usize, Stored)| {
        let person = |key| labels::get(&object.metadata.annotations, key).map(String::from);
        Revision {
            revision: object.revision,
            current: current == Some(index),
            time: object.metadata.creation_timestamp.clone(),
            author: person(labels::CHANGED_BY),
            approver: person(labels::APPROVED_BY),
            runs: now
                .at_revision(&data.spec, Pins::new())
                .ok()
                .and_then(|then| then.runs().map(String::from)),
        }
    };
    Ok(found.into_iter().enumerate().map(revision).collect())
}

/// Goes back to the revision `to`, or to the newest that differs from what is there now.
pub async fn rollback(
    plane: &ControlPlane,
    which: &Selector,
    environment: &str,
    to: Option<i64>,
) -> Result<Change> {
    let placed = which.get(plane, environment)?;
    let is_meant =
        |stored: &Stored| to.map_or(!stored.is_now, |number| stored.object.revision == number);
    let Stored { data, .. } = stored(plane, &placed)
        .await?
        .into_iter()
        .rfind(is_meant)
        .with_context(|| {
            let which = to.map_or("no other revision".into(), |number| {
                format!("no revision {number}")
            });
            format!("{placed} has {which}; pavane history lists those that it has")
        })?;
    let restored = plane
        .placement(&placed)?
        .at_revision(&data.spec, pins_for(plane, &placed, data.values));
    let mut restored = restored.map_err(|cause| anyhow!("the revision can't be read: {cause}"))?;
    // Otherwise its maker would put the Workload's version back at once.
    let makers = plane.parts(&*which.component(plane)?, &Kind::RUNNABLES);
    if let Some(maker) = makers
        .iter()
        .find(|maker| placed.controller.as_ref() == Some(&maker.uid))
    {
        let runnable: Runnable =
            decode(&plane.manifest(maker)["spec"]).map_err(anyhow::Error::msg)?;
        let digest = plan::workload_of(&plane.read, &runnable)
            .map(|workload| workload.spec.template.digest());
        restored.annotate(labels::PINNED, digest.unwrap_or_default());
    }
    Change::of(plane, Some(&placed), &restored)
}

/// A pin for each group whose values are not those that a revision ran with.
fn pins_for(plane: &ControlPlane, placed: &Summary, ran_with: GroupValues) -> Pins {
    let environment = plane.read.environment_name(&placed.lineage.environment);
    let pin = |(name, then): (String, _)| {
        let now = plane
            .read
            .group_values(&placed.lineage.project, &environment, &name);
        (now != then).then(|| (name, PinnedGroup::new(&now, then)))
    };
    ran_with.into_iter().filter_map(pin).collect()
}

//! Makes the changes of one `pavane apply` take effect together.
//!
//! Each object that it changes names the others, with the generation that each will have. Whatever is planned from one
//! of them waits until it sees them all, in whichever order they arrive. An apply that is cut off holds nothing for
//! longer than [`PATIENCE`].

use std::time::Duration;

use api_types::{ComponentSettingsSpec, Kind, Problem, Reason, labels};
use hierarchy::{Groups, Summary, View};
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
    jiff::Timestamp,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// How long the other changes are waited for.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// An annotation must stay small.
const MOST_CHANGES: usize = 200;

/// One object that an apply changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changed {
    kind: String,
    name: String,
    /// Its project and component. A group has none.
    component: Option<String>,
    generation: i64,
}

#[derive(Serialize, Deserialize)]
struct AppliedWith {
    until: Time,
    changes: Vec<Changed>,
}

fn component_of(summary: &Summary) -> Option<String> {
    let lineage = &summary.lineage;
    let component = if summary.kind == Kind::Component {
        &summary.logical_name
    } else {
        &lineage.component
    };
    (summary.kind != Kind::ConfigurationGroup).then(|| format!("{}/{component}", lineage.project))
}

impl Changed {
    /// `written` is the object as the server will store it. `None` if no version is made from its kind.
    pub fn new(written: &Value) -> Option<Self> {
        let summary = Summary::of_manifest(written)?;
        if !crate::placement::is_source(summary.kind) {
            return None;
        }
        Some(Self {
            kind: summary.kind.name().into(),
            component: component_of(&summary),
            name: summary.name,
            generation: written["metadata"]["generation"].as_i64()?,
        })
    }

    fn meets(&self, component: Option<&String>) -> bool {
        self.component.is_none() || component.is_none() || self.component.as_ref() == component
    }

    /// Its annotation, among `all` the changes of its organization. `None` if it need wait for none.
    pub fn annotation(&self, all: &[Changed], now: Timestamp) -> Option<String> {
        let related = all
            .iter()
            .filter(|other| *other != self && other.meets(self.component.as_ref()));
        let changes: Vec<Changed> = related.take(MOST_CHANGES).cloned().collect();
        // What is all new has no version that could go out by halves.
        if changes.is_empty()
            || changes
                .iter()
                .chain([self])
                .all(|change| change.generation == 1)
        {
            return None;
        }
        Some(
            json!(AppliedWith {
                until: Time(now + PATIENCE),
                changes
            })
            .to_string(),
        )
    }
}

/// What one component's version waits for.
pub struct Awaited<'a> {
    view: &'a View,
    component: Option<String>,
    changes: Vec<(Changed, Duration)>,
    now: Timestamp,
}

impl<'a> Awaited<'a> {
    /// It waits for nothing yet. `owner` is any object of the component.
    pub fn new(view: &'a View, owner: &Summary, now: Timestamp) -> Self {
        Self {
            view,
            component: component_of(owner),
            changes: Vec::new(),
            now,
        }
    }

    /// Adds what an object was applied with.
    pub fn with(mut self, metadata: &ObjectMeta) -> Self {
        let stated = labels::get(&metadata.annotations, labels::APPLIED_WITH);
        if let Some(AppliedWith { until, changes }) =
            stated.and_then(|text| serde_json::from_str(text).ok())
            && let Ok(left) = Duration::try_from(until.0.duration_since(self.now))
            && left <= PATIENCE * 2
        {
            let own = changes
                .into_iter()
                .filter(|change| change.meets(self.component.as_ref()));
            self.changes.extend(own.map(|change| (change, left)));
        }
        self
    }

    /// Adds what the settings of a Binding or Deployment, and the groups that it reads, were applied with.
    pub fn with_values(mut self, placement: &Summary, groups: &Groups) -> Self {
        let lineage = &placement.lineage;
        let scope = lineage.component_scope().within(&lineage.environment);
        for settings in self.view.list::<ComponentSettingsSpec>(&scope) {
            self = self.with(&settings.metadata);
        }
        for group in groups
            .found
            .values()
            .filter_map(|found| found.group.as_ref())
        {
            self = self.with(&group.metadata);
        }
        self
    }

    /// For how much longer it may wait, if an apply is under way or has just ended.
    pub fn time_left(&self) -> Option<Duration> {
        self.changes.iter().map(|(_, left)| *left).min()
    }

    /// `Ok` once each change of these kinds has arrived.
    pub fn check(&self, kinds: &[Kind]) -> Result<(), Problem> {
        for (change, _) in &self.changes {
            let Some(kind) = Kind::from_name(&change.kind).filter(|kind| kinds.contains(kind))
            else {
                continue;
            };
            let found = self.view.manifest(kind, &change.name).unwrap_or_default();
            if found["metadata"]["generation"].as_i64() < Some(change.generation) {
                return Err(waiting_for(format!("{kind} {}", change.name)));
            }
        }
        Ok(())
    }
}

/// The problem of a version whose other part is on its way.
pub fn waiting_for(object: impl std::fmt::Display) -> Problem {
    Problem::progressing(
        Reason::ResourceHealthProgressing,
        format!("waiting for the change of {object} that was applied with it"),
    )
}

//! Figures from a plane's Prometheus, and alerts.

use std::time::Duration;

use api_types::{AlertSpec, Kind, RolloutSpec};
use axum::http::Method;
use hierarchy::{Scope, Summary};
use k8s_openapi::jiff::Timestamp;
use monitoring::{Figures, Prometheus, Subject, Versions};
use operations::ControlPlane;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Call, Nothing, Operation, PLACED, PROJECT,
    stores::{self, Tenant},
};
use crate::Failure;

const MOST_DAYS: u64 = 30;
const MOST_STEPS: u64 = 60;
/// No usual Prometheus scrapes more often.
const SHORTEST_STEP: u64 = 15;

pub(super) fn all() -> Vec<Operation> {
    vec![
        Operation::new(
            Method::GET,
            [PLACED, "/metrics"],
            "metrics",
            "A component's requests, errors, latency, CPU, memory and restarts over time",
            metrics,
        ),
        Operation::new(
            Method::GET,
            [PROJECT, "/environments/{environment}/top"],
            "top",
            "The figures of each of a project's components, the busiest first",
            top,
        ),
        Operation::new(
            Method::GET,
            [PROJECT, "/alerts"],
            "list_alerts",
            "A project's alerts that fire, and those of the last day, the newest first",
            alerts,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Asked {
    /// How far to look back, such as `6h` or `7d`. Default: `1h`
    pub since: Option<String>,
    /// The track, Binding or Deployment, where the component has several in one environment
    pub track: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Lately {
    /// How far to look back. Default: `5m`
    pub since: Option<String>,
}

/// A component's figures.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Metrics {
    /// When the last step ends, in seconds since 1970.
    pub end: i64,
    /// The seconds of each step.
    pub step: u32,
    /// Of all versions, and then during a canary of the stable one and of the candidate.
    pub versions: Vec<History>,
    /// The revisions that became Ready meanwhile.
    pub releases: Vec<Mark>,
}

/// The figures of some versions over time.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "FigureHistory")]
pub struct History {
    /// `all`, `stable` or `candidate`.
    pub name: String,
    /// Of the whole time.
    pub total: Figures,
    /// The oldest first.
    pub steps: Vec<Figures>,
}

/// A release in a chart.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "ReleaseMark")]
pub struct Mark {
    pub revision: i64,
    /// In seconds since 1970.
    pub time: i64,
    pub runs: Option<String>,
}

/// One line of `top`.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Usage {
    pub component: String,
    /// Its Binding, or its Deployment's track.
    pub track: String,
    pub total: Figures,
}

/// The whole seconds from `since` until `end`, within the life of the project.
fn window(tenant: &Tenant, since: Timestamp, end: Timestamp) -> u64 {
    end.duration_since(since.max(tenant.created))
        .as_secs()
        .max(1)
        .unsigned_abs()
}

/// The next whole second, so that nothing that was scraped is left out.
fn end() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second() + 1).unwrap_or_default()
}

fn subject(plane: &ControlPlane, placed: &Summary) -> Result<Subject, Failure> {
    Ok(Subject::of(&plane.read, placed, &plane.placement(placed)?)?)
}

pub(crate) async fn metrics(call: Call, asked: Asked) -> Result<Metrics, Failure> {
    let since = stores::time("since", asked.since.as_deref().unwrap_or("1h"), MOST_DAYS)?;
    let plane = call.open().await?;
    let tenant = Tenant::of(&call, &plane).await?;
    let (which, environment) = (call.which(asked.track), call.name("environment"));
    let placed = which.get(&plane, environment)?;
    let subject = subject(&plane, &placed)?;
    let end = end();
    let seconds = window(&tenant, since, end);
    let step = seconds.div_ceil(MOST_STEPS).max(SHORTEST_STEP);
    let count = seconds.div_ceil(step) as u32;

    let rollout = plane
        .read
        .get::<RolloutSpec>(&plan::rollout_name(placed.kind, &placed.name));
    let under_way = rollout.filter(|rollout| rollout.phase() != api_types::RolloutPhase::Complete);
    let candidate = under_way.and_then(|rollout| rollout.spec.candidate.clone());
    let mut wanted = vec![("all", Versions::All)];
    if let Some(candidate) = &candidate {
        wanted.extend([
            ("stable", Versions::Stable),
            ("candidate", Versions::Candidate(&candidate.service)),
        ]);
    }
    let mut prometheus = Prometheus::open(&tenant.target.plane, tenant.way(&call)).await?;
    let mut versions = Vec::new();
    for (name, whose) in wanted {
        versions.push(History {
            name: name.into(),
            total: prometheus
                .figures(&subject, whose, Duration::from_secs(seconds), end)
                .await?,
            steps: prometheus
                .steps(&subject, whose, Duration::from_secs(step), count, end)
                .await?,
        });
    }
    let history = operations::history(&plane, &which, environment)
        .await?
        .into_iter();
    let marks = history.filter_map(|one| {
        Some(Mark {
            revision: one.revision?,
            time: one.time?.0.as_second(),
            runs: one.runs,
        })
    });
    Ok(Metrics {
        end: end.as_second(),
        step: step as u32,
        versions,
        releases: marks
            .filter(|mark| mark.time >= since.as_second())
            .collect(),
    })
}

pub(crate) async fn top(call: Call, asked: Lately) -> Result<Vec<Usage>, Failure> {
    let since = stores::time("since", asked.since.as_deref().unwrap_or("5m"), MOST_DAYS)?;
    let plane = call.open().await?;
    let tenant = Tenant::of(&call, &plane).await?;
    let end = end();
    let window = Duration::from_secs(window(&tenant, since, end));
    let mut prometheus = Prometheus::open(&tenant.target.plane, tenant.way(&call)).await?;
    let mut all = Vec::new();
    for component in plane.components()? {
        for placed in plane.parts(&component, &Kind::PLACEMENTS) {
            if plane
                .read
                .is_same_environment(&placed.lineage.environment, call.name("environment"))
            {
                let track = if placed.kind == Kind::Deployment {
                    &placed.lineage.track
                } else {
                    &placed.name
                };
                let total = prometheus
                    .figures(&subject(&plane, &placed)?, Versions::All, window, end)
                    .await?;
                all.push(Usage {
                    component: component.shown_name().into(),
                    track: track.clone(),
                    total,
                });
            }
        }
    }
    all.sort_by(|one, other| {
        other
            .total
            .requests
            .partial_cmp(&one.total.requests)
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    Ok(all)
}

/// An alert that fires, or has lately ended.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Raised {
    /// Empty for a volume.
    pub component: String,
    #[serde(flatten)]
    pub alert: AlertSpec,
}

pub(crate) async fn alerts(call: Call, _: Nothing) -> Result<Vec<Raised>, Failure> {
    let plane = call.open().await?;
    let project = plane.named(Kind::Project, call.name("project"))?;
    let all = plane
        .read
        .names_of(&project)
        .into_iter()
        .flat_map(|name| plane.read.list::<AlertSpec>(&Scope::project(name)));
    let mut all = Vec::from_iter(all.map(|alert| {
        Raised {
            component: alert
                .label(api_types::labels::COMPONENT)
                .unwrap_or_default()
                .into(),
            alert: alert.spec.clone(),
        }
    }));
    all.sort_by_key(|found| {
        (
            found.alert.ended.is_some(),
            std::cmp::Reverse(found.alert.since.clone()),
        )
    });
    Ok(all)
}

//! Raises and ends Alerts. `project-controller` tells the project's receivers of them.

use std::{collections::BTreeMap, time::Duration};

use api_types::{AlertRule, BUILT_IN_ALERTS, Kind, Problem, Reason, ReleaseState, names, now};
use controller_runtime::{Observed, Observer};
use monitoring::{Subject, Versions};
use plan::Placement;
use render::Place;

use crate::{
    decisions::alerts::{self, Reading},
    metrics::Metrics,
};

/// The longest time between two looks at a rule.
const INTERVAL: Duration = Duration::from_secs(30);
const VOLUME_INTERVAL: Duration = Duration::from_mins(1);
/// The alert which says that the others can't be checked. No rule can have this name.
const UNCHECKED: &str = "(unchecked)";

/// Writes what follows from the readings. Gives the time after which an Alert expires.
async fn store(
    object: &Observed,
    environment: &str,
    readings: &BTreeMap<String, Reading>,
) -> Result<Option<Duration>, Problem> {
    let changes = alerts::changes(
        &object.read,
        &object.summary,
        environment,
        readings,
        now().0,
    );
    for (current, wanted) in &changes.writes {
        object.write.ensure(current.as_deref(), wanted).await?;
    }
    for expired in changes
        .expired
        .iter()
        .filter_map(|alert| object.read.summary(Kind::Alert, alert.name()))
    {
        object.write.delete(&expired).await?;
    }
    Ok(changes.wait)
}

/// Asks Prometheus about each of these rules. One that it can't tell of is left as it is, and the cause is given.
async fn measure(
    metrics: &Metrics,
    object: &Observed,
    placement: &Placement,
    rules: &BTreeMap<String, AlertRule>,
    readings: &mut BTreeMap<String, Reading>,
) -> Result<(), Problem> {
    readings.extend(rules.keys().map(|name| (name.clone(), Reading::Undecided)));
    let (read, lineage) = (&object.read, &object.summary.lineage);
    let target = read.main_target(&lineage.environment)?;
    let place = Place::new(
        &read.project_name(&lineage.project),
        &lineage.component,
        &target.environment,
        &target.plane,
    );
    let subject = Subject::of(read, &object.summary, placement)?;
    let has_pods = placement.release_state() == ReleaseState::Active && !placement.is_a_task();
    let mut prometheus = metrics.open(&target).await?;
    let mut problems = Vec::new();
    for (name, rule) in rules {
        let reading = async {
            if let Some(query) = &rule.query {
                let query = render::analysis::query("query", query, &place, &subject.service)?;
                return Ok(alerts::by_query(&prometheus.query(&query, now().0).await?));
            }
            let window = render::alerts::window(name, rule)?;
            let figures = prometheus
                .figures(&subject, Versions::All, window, now().0)
                .await?;
            alerts::by_figures(rule, &figures, has_pods)
                .map_err(|cause| Problem::waiting(Reason::PrometheusUnavailable, cause))
        };
        match reading.await {
            Ok(reading) => drop(readings.insert(name.clone(), reading)),
            Err(problem) => problems.push(Problem::within(problem, name)),
        }
    }
    Problem::join(problems)
}

/// Looks at each rule of a Binding or a Deployment. Gives the time after which to look again.
pub async fn check(
    metrics: &Metrics,
    object: &Observed,
    placement: &Placement,
) -> Result<Option<Duration>, Problem> {
    let Observed { read, summary, .. } = object;
    let mut rules = alerts::rules(read, summary, placement);
    let mut readings = BTreeMap::new();
    let mut waits = Vec::new();
    for name in BUILT_IN_ALERTS {
        if rules.remove(name).is_some() {
            let (reading, wait) = alerts::built_in(
                name,
                placement,
                &placement.inventory(read).resources,
                now().0,
            );
            readings.insert(name.to_owned(), reading);
            waits.extend(wait);
        }
    }
    let windows = rules
        .values()
        .filter_map(|rule| render::alerts::window("", rule).ok());
    waits.extend(windows.map(|window| INTERVAL.min(window / 5)));
    let failure = if rules.is_empty() {
        None
    } else {
        measure(metrics, object, placement, &rules, &mut readings)
            .await
            .err()
    };
    let stays_unchecked = metrics.stays_unchecked(&summary.uid, failure.is_some());
    if let Some(problem) = failure {
        let firing = Reading::Firing(
            Reason::PrometheusUnavailable,
            format!("its alerts can't be checked: {}", problem.message),
        );
        readings.insert(
            UNCHECKED.into(),
            if stays_unchecked {
                firing
            } else {
                Reading::Undecided
            },
        );
    }
    waits.extend(store(object, &summary.lineage.environment, &readings).await?);
    Ok(waits.into_iter().min())
}

/// Looks at all of a project's volumes in production, its Resources' too.
pub struct Volumes {
    pub metrics: Metrics,
}

impl Observer for Volumes {
    async fn observe(&self, object: &Observed) -> Result<Option<Duration>, Problem> {
        let Observed { read, summary, .. } = object;
        let pipeline = read.spec_only().pipeline_of(&summary.name)?;
        let mut wait = None;
        for environment in pipeline.spec.ordered().unwrap_or_default() {
            let target = read.spec_only().main_target(environment).ok();
            let mut readings = BTreeMap::new();
            if let Some(target) = target.filter(|target| {
                read.is_production(environment) && target.plane.spec.prometheus.is_some()
            }) {
                wait = Some(VOLUME_INTERVAL);
                let query = alerts::volumes_query(&names::project_namespace(
                    read.namespace(),
                    &summary.logical_name,
                    target.environment.logical_name(),
                ));
                let found = async {
                    Ok::<_, Problem>(
                        self.metrics
                            .open(&target)
                            .await?
                            .query(&query, now().0)
                            .await?,
                    )
                };
                match found.await {
                    Ok(found) => readings.extend(found.iter().map(alerts::of_volume)),
                    Err(problem) => {
                        tracing::warn!(
                            project = summary.name,
                            environment,
                            "can't check the volumes: {problem}"
                        );
                        continue;
                    }
                }
            }
            wait = wait
                .into_iter()
                .chain(store(object, environment, &readings).await?)
                .min();
        }
        Ok(wait)
    }
}

//! When an alert begins and ends.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use api_types::{
    Alert, AlertRule, AlertSpec, BUILT_IN_ALERTS, CRASH_LOOP, OUT_OF_MEMORY, ProjectOwner,
    RUNS_SUCCEED, Reason, ResourceRecord, labels, names,
};
use hierarchy::{Summary, View};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use monitoring::{Figures, Series};
use plan::{Effective, Placement};

use super::left;

/// Twice the kubelet's longest pause between two restarts.
const CALM_AFTER: Duration = Duration::from_mins(10);
/// An alert ends at this share of its limit, so that a figure at the limit does not raise it again and again.
const ENDS_AT: f64 = 0.8;
/// How long one that has ended is still shown.
const KEPT: Duration = Duration::from_hours(24);

/// What was found of one rule.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    Firing(Reason, String),
    /// An alert that fires goes on, and none begins.
    Undecided,
    Calm,
}

/// The rules that hold for a Binding or a Deployment.
pub fn rules(view: &View, summary: &Summary, placement: &Placement) -> BTreeMap<String, AlertRule> {
    let mut rules = Effective::of(view, summary, placement).application.alerts;
    if view.is_production(&summary.lineage.environment) {
        for name in BUILT_IN_ALERTS {
            rules.entry(name.into()).or_default();
        }
    }
    rules.retain(|_, rule| !rule.disabled);
    rules
}

/// One of the [`BUILT_IN_ALERTS`], which go by the status. With the time after which it may read otherwise.
pub fn built_in(
    name: &str,
    placement: &Placement,
    records: &[ResourceRecord],
    now: Timestamp,
) -> (Reading, Option<Duration>) {
    let reason = match name {
        CRASH_LOOP => Reason::CrashLoopBackOff,
        OUT_OF_MEMORY => Reason::OOMKilled,
        _ => {
            let failed = placement
                .condition(RUNS_SUCCEED)
                .filter(|runs| !runs.is_true());
            let firing = failed.map(|runs| {
                Reading::Firing(
                    Reason::parse(&runs.reason).unwrap_or(Reason::RunFailed),
                    runs.message.clone(),
                )
            });
            return (firing.unwrap_or(Reading::Calm), None);
        }
    };
    let mut causes = records
        .iter()
        .filter(|record| ["Deployment", "StatefulSet"].contains(&&*record.kind))
        .filter_map(|record| record.cause.as_ref());
    if let Some(cause) = causes.find(|cause| cause.reason == reason) {
        return (Reading::Firing(reason, cause.message.clone()), None);
    }
    let restarts = records.iter().filter_map(|record| record.restarts.as_ref());
    let times = restarts.filter_map(|restarts| {
        if name == CRASH_LOOP {
            restarts.last.as_ref()
        } else {
            restarts.out_of_memory.as_ref()
        }
    });
    let recent = times.max().and_then(|last| left(last.0, CALM_AFTER, now));
    let reading = match recent {
        None => Reading::Calm,
        // Between two crashes, a container may be ready.
        Some(_) if name == CRASH_LOOP => Reading::Undecided,
        Some(_) => Reading::Firing(
            reason,
            "a container was killed for its memory; raise application.resourceLimits.memory".into(),
        ),
    };
    (reading, recent)
}

/// A rule on errors, latency or restarts. `Err` says which series are missing.
pub fn by_figures(
    rule: &AlertRule,
    figures: &Figures,
    has_pods: bool,
) -> Result<Reading, &'static str> {
    let over = rule.over.as_deref().unwrap_or("5m");
    let judge = |value: Option<f64>, limit: f64, message: String| match value {
        Some(value) if value > limit => Reading::Firing(
            Reason::AlertFiring,
            format!("in the last {over}, {message}"),
        ),
        Some(value) if value > limit * ENDS_AT => Reading::Undecided,
        _ => Reading::Calm,
    };
    if let Some(most) = rule.restarts {
        let count = figures
            .restarts
            .or((!has_pods).then_some(0.0))
            .ok_or("Prometheus has no series of its pods")?;
        return Ok(judge(
            Some(count),
            most.into(),
            format!("its containers were restarted {count:.0} times"),
        ));
    }
    figures
        .requests
        .ok_or("Prometheus has no series of Traefik or Envoy")?;
    if let Some(percent) = rule.error_rate {
        return Ok(judge(
            figures.error_rate(),
            percent / 100.0,
            format!("{}, which is above {percent}%", figures.failures()),
        ));
    }
    let stated = rule.latency.as_deref().unwrap_or_default();
    let limit = api_types::duration::parse(stated)
        .unwrap_or_default()
        .as_secs_f64();
    let seconds = figures.latency.unwrap_or_default();
    Ok(judge(
        figures.latency,
        limit,
        format!("95% of its requests took up to {seconds:.3}s, which is above {stated}"),
    ))
}

/// A rule with a query of its own.
pub fn by_query(found: &[Series]) -> Reading {
    match found {
        [] => Reading::Calm,
        [first, ..] => Reading::Firing(
            Reason::AlertFiring,
            format!("its query gives {}, in {} series", first.value, found.len()),
        ),
    }
}

/// The query for the claims of a namespace that are nearly full, or were, with the share that is in use.
pub fn volumes_query(namespace: &str) -> String {
    let series =
        |name: &str| format!("kubelet_volume_stats_{name}_bytes{{namespace=\"{namespace}\"}}");
    format!(
        "max by (persistentvolumeclaim) (1 - {} / {}) > 0.85",
        series("available"),
        series("capacity")
    )
}

/// One result of that, by its claim.
pub fn of_volume(found: &Series) -> (String, Reading) {
    let claim = api_types::text(&found.labels["persistentvolumeclaim"]);
    let message = format!(
        "the volume {claim} is {:.0}% full; give it a larger size",
        found.value * 100.0
    );
    let reading = if found.value > 0.9 {
        Reading::Firing(Reason::VolumeNearlyFull, message)
    } else {
        Reading::Undecided
    };
    (claim.into(), reading)
}

/// What to do with an object's Alerts in one environment.
#[derive(Debug, Default)]
pub struct Changes {
    /// Each as it is, if it exists, and as it shall be.
    pub writes: Vec<(Option<Arc<Alert>>, Alert)>,
    pub expired: Vec<Arc<Alert>>,
    /// When the next will have expired.
    pub wait: Option<Duration>,
}

fn raise(
    maker: &Summary,
    environment: &str,
    rule: &str,
    (reason, message): (&Reason, &str),
    now: Timestamp,
) -> Alert {
    let lineage = &maker.lineage;
    let project = if maker.kind == api_types::Kind::Project {
        &maker.name
    } else {
        &lineage.project
    };
    let spec = AlertSpec {
        owner: ProjectOwner {
            project_name: project.clone(),
        },
        environment: environment.into(),
        rule: rule.into(),
        reason: reason.to_string(),
        message: message.into(),
        since: Some(now.into()),
        ended: None,
    };
    let unique = names::digest(&format!("{}{environment}{now}", maker.uid), 6);
    let mut alert = Alert::new(
        &maker.namespace,
        &names::limited(63, &[&maker.name, rule, &unique]),
        spec,
    );
    alert.add_labels(
        lineage
            .labels()
            .filter(|(key, _)| *key == labels::COMPONENT),
    );
    alert.metadata.owner_references = Some(vec![OwnerReference {
        api_version: maker.kind.api_version().into(),
        kind: maker.kind.name().into(),
        name: maker.name.clone(),
        uid: maker.uid.clone(),
        controller: Some(true),
        block_owner_deletion: None,
    }]);
    alert
}

/// What follows from the readings, by rule. A rule that has none is calm.
pub fn changes(
    view: &View,
    maker: &Summary,
    environment: &str,
    readings: &BTreeMap<String, Reading>,
    now: Timestamp,
) -> Changes {
    let scope = match maker.kind {
        api_types::Kind::Project => hierarchy::Scope::project(&maker.name),
        _ => maker.lineage.component_scope(),
    };
    let mut own = view.list::<AlertSpec>(&scope);
    own.retain(|alert| {
        alert
            .controller()
            .is_some_and(|owner| owner.uid == maker.uid)
            && alert.spec.environment == environment
    });
    let mut changes = Changes::default();
    for (rule, reading) in readings {
        let is_raised = own
            .iter()
            .any(|alert| alert.spec.rule == *rule && alert.spec.ended.is_none());
        if let (Reading::Firing(reason, message), false) = (reading, is_raised) {
            changes.writes.push((
                None,
                raise(maker, environment, rule, (reason, message), now),
            ));
        }
    }
    for alert in own {
        match &alert.spec.ended {
            Some(ended) => match left(ended.0, KEPT, now) {
                Some(left) => {
                    changes.wait = Some(changes.wait.map_or(left, |other| other.min(left)))
                }
                None => changes.expired.push(alert),
            },
            None if readings
                .get(&alert.spec.rule)
                .is_none_or(|reading| *reading == Reading::Calm) =>
            {
                let mut ended = Alert::clone(&alert);
                ended.spec.ended = Some(now.into());
                changes.writes.push((Some(alert), ended));
            }
            None => {}
        }
    }
    changes
}

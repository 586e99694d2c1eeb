//! What keeps some of an application's pods serving when a node or a zone goes.

use api_types::{Availability, Problem, Spread};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use crate::{App, Resource, check, manifest};

pub(crate) fn budget(app: &App) -> Option<Resource> {
    let Availability {
        min_available,
        max_unavailable,
        ..
    } = app.application.availability.clone()?;
    let most = max_unavailable.or(min_available.is_none().then_some(IntOrString::Int(1)));
    // Without the policy, a pod that crashes would hold up every drain.
    let spec = json!({ "selector": { "matchLabels": app.labels }, "minAvailable": min_available, "maxUnavailable": most, "unhealthyPodEvictionPolicy": "AlwaysAllow" });
    let budget = manifest(
        "policy/v1",
        "PodDisruptionBudget",
        &app.names.deployment(),
        &app.labels,
        json!({ "spec": spec }),
    );
    Some((app.names.id("disruptionbudget"), budget))
}

/// A pod's `topologySpreadConstraints`.
pub(crate) fn spreading(app: &App) -> Value {
    let over = std::collections::BTreeSet::from_iter(
        app.application
            .availability
            .iter()
            .flat_map(|stated| &stated.spread),
    );
    let constraint = |over: &Spread| {
        let key = if *over == Spread::Zone {
            "topology.kubernetes.io/zone"
        } else {
            "kubernetes.io/hostname"
        };
        json!({ "maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": { "matchLabels": app.labels } })
    };
    over.into_iter().map(constraint).collect()
}

pub(crate) fn check(field: &str, stated: &Availability) -> Result<(), Problem> {
    let is_one = stated.min_available.is_none() || stated.max_unavailable.is_none();
    check::require(
        is_one,
        field,
        "give only one of minAvailable and maxUnavailable",
    )?;
    for (name, amount) in [
        ("minAvailable", &stated.min_available),
        ("maxUnavailable", &stated.max_unavailable),
    ] {
        let is_fit = amount.as_ref().is_none_or(|amount| match amount {
            IntOrString::Int(pods) => *pods >= 0,
            IntOrString::String(share) => share
                .strip_suffix('%')
                .and_then(|share| share.parse::<u8>().ok())
                .is_some_and(|share| share <= 100),
        });
        check::require(
            is_fit,
            format!("{field}.{name}"),
            "give a number of pods, or a share such as 50%",
        )?;
    }
    Ok(())
}

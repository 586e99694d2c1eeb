//! What keeps some of an application's pods serving when a node or a zone goes.

use api_types::{Availability, Problem, Spread};
use k8s_openapi::{
    api::{
        core::v1::TopologySpreadConstraint,
        policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    },
    apimachinery::pkg::util::intstr::IntOrString,
};

use crate::{
    App, Manifest, check, encode,
    manifest::{metadata, selector},
};

/// With several pods there is one unasked, or two drains in a row could take them all.
pub(crate) fn budget(app: &App, has_several_pods: bool) -> Option<Manifest> {
    let Availability {
        min_available,
        mut max_unavailable,
        ..
    } = app
        .application
        .availability
        .clone()
        .or(has_several_pods.then(Availability::default))?;
    if min_available.is_none() {
        max_unavailable.get_or_insert(IntOrString::Int(1));
    }
    let budget = PodDisruptionBudget {
        metadata: metadata(&app.names.deployment(), &app.labels),
        spec: Some(PodDisruptionBudgetSpec {
            selector: Some(selector(&app.labels)),
            min_available,
            max_unavailable,
            // Otherwise a pod that crashes would hold up every drain.
            unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
        }),
        status: None,
    };
    Some((app.names.id("disruptionbudget"), encode(budget)))
}

pub(crate) fn spreading(app: &App) -> Vec<TopologySpreadConstraint> {
    let asked = app
        .application
        .availability
        .iter()
        .flat_map(|availability| &availability.spread);
    let constraint = |spread: &Spread| TopologySpreadConstraint {
        max_skew: 1,
        topology_key: match spread {
            Spread::Zone => "topology.kubernetes.io/zone".into(),
            Spread::Node => "kubernetes.io/hostname".into(),
        },
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(selector(&app.labels)),
        ..Default::default()
    };
    asked
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .map(constraint)
        .collect()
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

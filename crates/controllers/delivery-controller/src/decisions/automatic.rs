//! What a pipeline's rules do by themselves: `autoPromote` and `autoRollback`.

use std::time::Duration;

use api_types::{
    Kind, ProjectOwner, Promotion, PromotionSpec, PromotionTarget, ReleaseSpec, labels, names,
};
use hierarchy::{Pins, Summary, View};
use jiff::Timestamp;
use plan::{Placement, promotion};
use serde_json::Value;

/// The asker of a Promotion that a rule made, and the author of a rollback that one made.
pub const PIPELINE: &str = "system:pavane:pipeline";
/// For how long a version that has been Ready is still new.
const PROBATION: Duration = Duration::from_secs(600);

pub(crate) fn is_its(promotion: &Promotion) -> bool {
    promotion.annotation(labels::REQUESTED_BY) == Some(PIPELINE)
}

/// `None` if it is not Ready, or the path has no `autoPromote`.
pub(crate) fn soak_left(
    summary: &Summary,
    source: &Placement,
    path: &PromotionTarget,
    now: Timestamp,
) -> Option<Duration> {
    let soak =
        render::check::duration("", &path.auto_promote.as_ref()?.soak, Duration::ZERO).ok()?;
    let ready = summary.ready.as_ref().filter(|ready| ready.is_true())?;
    // `Ready` need never have been False between two versions.
    let since = ready
        .last_transition_time
        .as_ref()
        .max(source.revision()?.since.as_ref())?;
    Some(crate::decisions::left(since.0, soak, now).unwrap_or_default())
}

/// The Promotions that are due and have not been asked for, and the time until the next may be.
pub fn promotions(
    view: &View,
    summary: &Summary,
    source: &Placement,
    now: Timestamp,
) -> (Vec<Promotion>, Option<Duration>) {
    let lineage = &summary.lineage;
    let pipeline = view.pipeline_of(&lineage.project).unwrap_or_default();
    let mut due = Vec::new();
    let mut waits = Vec::new();
    for (from, path) in pipeline
        .spec
        .edges()
        .filter(|(from, _)| view.is_same_environment(from, &lineage.environment))
    {
        let Some((left, revision)) = soak_left(summary, source, path, now).zip(source.revision())
        else {
            continue;
        };
        // One for each revision, so that none is asked for again after a rejection or a rollback.
        let name = names::limited(
            63,
            &[
                &summary.name,
                &path.name,
                &names::digest(&format!("{}{}", summary.uid, revision.number), 4),
            ],
        );
        let Ok(target) = promotion::target_of(view, summary, &path.name) else {
            continue;
        };
        let has_it = target
            .and_then(|target| Placement::of(view, &target))
            .is_some_and(|target| promotion::content(&target) == promotion::content(source));
        if has_it || view.summary(Kind::Promotion, &name).is_some() {
            continue;
        }
        if !left.is_zero() {
            waits.push(left);
            continue;
        }
        let owner = ProjectOwner {
            project_name: lineage.project.clone(),
        };
        let spec = PromotionSpec {
            owner,
            components: vec![lineage.component.clone()],
            from: from.into(),
            to: path.name.clone(),
            decision: None,
        };
        let mut asked = Promotion::new(&summary.namespace, &name, spec);
        asked.add_labels(
            lineage
                .labels()
                .filter(|(key, _)| [labels::PROJECT, labels::TRACK].contains(key)),
        );
        asked.set_annotation(labels::REQUESTED_BY, Some(PIPELINE.into()));
        due.push(asked);
    }
    (due, waits.into_iter().min())
}

/// Why its current spec is Degraded on the plane. A plane that does not answer is no fault of a version.
pub(crate) fn degradation(view: &View, summary: &Summary, placement: &Placement) -> Option<String> {
    summary.ready.as_ref().filter(|ready| ready.is_alarming())?;
    match placement {
        Placement::Deployment(deployment) => {
            crate::decisions::first_failure(&deployment.status.details.inventory.resources)
        }
        _ => crate::decisions::first_failure(
            &view
                .get::<ReleaseSpec>(&summary.name)
                .filter(|release| release.ready().is_some())?
                .status
                .details
                .resources,
        ),
    }
}

/// The cause, if what was promoted is Degraded where the path has `autoRollback`.
pub fn cause_to_roll_back(view: &View, summary: &Summary, placement: &Placement) -> Option<String> {
    if placement.annotation(labels::ROLLED_BACK).is_some() {
        return None;
    }
    let from = placement.annotation(labels::PROMOTED_FROM)?;
    promotion::path(
        view,
        &summary.lineage.project,
        from,
        &summary.lineage.environment,
    )
    .ok()
    .filter(|path| path.auto_rollback)?;
    degradation(view, summary, placement)
}

/// `placement` with the version before, if its own is new. `revisions` are the specs that became Ready, each with when.
pub fn rolled_back(
    placement: &Placement,
    mut revisions: Vec<(i64, Timestamp, Value)>,
    cause: &str,
    now: Timestamp,
) -> Option<Placement> {
    revisions.sort_by_key(|(number, ..)| *number);
    let all = revisions.iter().filter_map(|(_, time, spec)| {
        Some((*time, placement.at_revision(spec, Pins::new()).ok()?))
    });
    let (own, others): (Vec<_>, Vec<_>) =
        all.partition(|(_, then)| promotion::content(then) == promotion::content(placement));
    own.first()
        .is_none_or(|(first, _)| crate::decisions::left(*first, PROBATION, now).is_some())
        .then_some(())?;
    let (time, before) = others.last()?;
    own.first()
        .is_none_or(|(first, _)| first >= time)
        .then_some(())?;
    let mut restored = placement.clone();
    promotion::carry(before, &mut restored);
    restored.annotate(labels::ROLLED_BACK, cause.into());
    restored.annotate(labels::CHANGED_BY, PIPELINE.into());
    restored.set_annotation(labels::APPROVED_BY, None);
    Some(restored)
}

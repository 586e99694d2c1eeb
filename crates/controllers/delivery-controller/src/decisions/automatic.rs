//! What a pipeline's rules do by themselves: `autoPromote` and `autoRollback`.

use std::time::Duration;

use api_types::{
    Fate, Kind, ProjectOwner, Promotion, PromotionPhase, PromotionSpec, PromotionTarget,
    ReleaseSpec, labels, names,
};
use hierarchy::{Scope, Summary, View};
use jiff::Timestamp;
use monitoring::Figures;
use plan::{
    Placement, promotion,
    revisions::{self, Revision},
    versions,
};

/// The asker of a Promotion that a rule made, and the author of a rollback that one made.
pub const PIPELINE: &str = "system:pavane:pipeline";
/// For how long a version that has been Ready is still new.
const PROBATION: Duration = Duration::from_secs(600);
/// For this long after a version is Ready, Prometheus may still learn of the requests of the one before.
const SETTLING: Duration = Duration::from_mins(1);
/// A version is compared with this long before it.
const BEFORE: Duration = Duration::from_hours(1);
/// No more of a long soak is looked at.
const LONGEST_WINDOW: Duration = Duration::from_hours(24);
/// However many requests failed before, a version that fails more than this share is not promoted by itself.
const WORST_BASELINE: f64 = 0.1;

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

/// Whether `target` lacks the version of `source`, and has never turned it down.
fn wants(target: &Placement, source: &Placement) -> bool {
    let offered = source.running().record.asked();
    !promotion::has_it(target, source)
        && !offered
            .is_some_and(|offered| versions::was_turned_down(&target.running().record, offered))
}

/// Whether a Promotion of this content to `to` was rejected, though it may have been of another revision.
fn was_rejected(view: &View, summary: &Summary, source: &Placement, to: &str) -> bool {
    let content = promotion::content(source);
    let all = view.list::<PromotionSpec>(&Scope::project(&summary.lineage.project));
    all.iter().any(|asked| {
        let state = &asked.status.details;
        state.phase == Some(PromotionPhase::Rejected)
            && view.is_same_environment(&asked.spec.to, to)
            && state
                .items
                .iter()
                .any(|item| item.source == summary.name && item.content == content)
    })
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
        let uid = api_types::first_uid(source.metadata());
        let digest = names::digest(&format!("{uid}{}", revision.number), 4);
        let name = names::limited(63, &[&summary.name, &path.name, &digest]);
        let Ok(target) = promotion::target_of(view, summary, &path.name) else {
            continue;
        };
        let target = target.and_then(|target| Placement::of(view, &target));
        if target.is_some_and(|target| !wants(&target, source))
            || view.summary(Kind::Promotion, &name).is_some()
            || was_rejected(view, summary, source, &path.name)
        {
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

/// Why the version that it asks for is Degraded on the plane. A plane that does not answer is no fault of a version,
/// nor is the trouble of the one before.
pub(crate) fn degradation(view: &View, summary: &Summary, placement: &Placement) -> Option<String> {
    summary.ready.as_ref().filter(|ready| ready.is_alarming())?;
    let mut records = match placement {
        Placement::Deployment(deployment) => deployment.status.details.inventory.resources.clone(),
        Placement::Binding(_) => {
            let release = view
                .get::<ReleaseSpec>(&summary.name)
                .filter(|release| release.ready().is_some())?;
            release.status.details.resources.clone()
        }
    };
    match placement.running().record.asked() {
        Some(asked) if asked.fate == Fate::Aborted => return asked.cause.clone(),
        Some(asked) if !asked.fate.is_running() => records.retain(|record| record.kind == "Job"),
        _ => {}
    }
    crate::decisions::first_failure(&records)
}

/// Whether it was promoted along a path with `autoRollback`, and has not been rolled back.
fn rolls_back(view: &View, summary: &Summary, placement: &Placement) -> bool {
    let lineage = &summary.lineage;
    let path = |from| promotion::path(view, &lineage.project, from, &lineage.environment).ok();
    placement.annotation(labels::ROLLED_BACK).is_none()
        && placement
            .annotation(labels::PROMOTED_FROM)
            .and_then(path)
            .is_some_and(|path| path.auto_rollback)
}

/// The cause, if what was promoted is Degraded where the path has `autoRollback`.
pub fn cause_to_roll_back(view: &View, summary: &Summary, placement: &Placement) -> Option<String> {
    rolls_back(view, summary, placement).then(|| degradation(view, summary, placement))?
}

fn ready_since(placement: &Placement) -> Option<Timestamp> {
    Some(placement.revision()?.since.as_ref()?.0)
}

/// Whether it serves, and its figures may still make `autoRollback` take it back.
pub fn is_on_probation(
    view: &View,
    summary: &Summary,
    placement: &Placement,
    now: Timestamp,
) -> bool {
    let is_new = ready_since(placement)
        .and_then(|since| crate::decisions::left(since, PROBATION, now))
        .is_some();
    is_new && summary.readiness().is_ok() && rolls_back(view, summary, placement)
}

/// The length and the end of the time in which only this revision has served, and of the time before it.
pub fn windows(placement: &Placement, now: Timestamp) -> Option<[(Duration, Timestamp); 2]> {
    let since = ready_since(placement)?;
    let own = Duration::try_from(now.duration_since(since + SETTLING)).ok()?;
    Some([(own.min(LONGEST_WINDOW), now), (BEFORE, since - SETTLING)]).filter(|_| own.as_secs() > 0)
}

/// Why a version's figures keep it from being promoted by itself.
pub fn fails_its_soak(own: &Figures, before: &Figures) -> Option<String> {
    if before.error_rate() <= Some(WORST_BASELINE) {
        return own.worse_than(before, "before");
    }
    let errors = before.requests.map(|requests| requests * WORST_BASELINE);
    own.worse_than(&Figures { errors, ..*before }, "that would pass")
}

/// [`revisions::take_back`] as the pipeline's own change.
pub fn taken_back(
    placement: &Placement,
    all: &[Revision],
    cause: &str,
) -> Option<(i64, Placement)> {
    let (number, mut restored) = revisions::take_back(placement, all, cause)?;
    restored.annotate(labels::CHANGED_BY, PIPELINE.into());
    restored.set_annotation(labels::APPROVED_BY, None);
    Some((number, restored))
}

/// `placement` with the version before, if its own is new. Only what is promoted goes back.
pub fn rolled_back(
    placement: &Placement,
    all: &[Revision],
    cause: &str,
    now: Timestamp,
) -> Option<Placement> {
    let (number, restored) = taken_back(placement, all, cause)?;
    if let Some(first) = revisions::first_like(placement, all) {
        let since = api_types::first_created(&first.metadata)?.0;
        if first.number < number || crate::decisions::left(since, PROBATION, now).is_none() {
            return None;
        }
    }
    Some(restored)
}

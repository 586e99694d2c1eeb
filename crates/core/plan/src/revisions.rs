//! The stored revisions of a Binding or a Deployment, and the way back to one.

use crate::promotion;
use api_types::{Digests, GroupValues, decode, digests_agree, labels};
use hierarchy::Pins;
use k8s_openapi::{
    api::apps::v1::ControllerRevision, apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::Value;

use crate::{Placement, upgrade, versions::Timeline};

/// A spec that became Ready.
#[derive(Clone, Debug)]
pub struct Revision {
    pub number: i64,
    /// It has the time, the author and the approver.
    pub metadata: ObjectMeta,
    /// The object of now, with this revision's spec and digests.
    pub restored: Placement,
    /// The groups' values that it ran with.
    pub values: GroupValues,
    /// Whether it was stored before rollbacks left a mark.
    is_unmarked: bool,
}

impl Revision {
    /// The revisions of `now` that can be read, the oldest first.
    pub fn read_all(
        now: &Placement,
        stored: impl IntoIterator<Item = ControllerRevision>,
    ) -> Vec<Self> {
        let read = |stored: ControllerRevision| {
            let data = stored.data.map_or(Value::Null, |data| data.0);
            let digests: Digests = decode(&data["digests"]).unwrap_or_default();
            Some(Self {
                number: stored.revision,
                metadata: stored.metadata,
                restored: now
                    .at_revision(&upgrade::revision_spec(&data, now), digests)
                    .ok()?,
                values: decode(&data["values"]).unwrap_or_default(),
                is_unmarked: data["format"].is_null(),
            })
        };
        let mut all: Vec<Self> = stored.into_iter().filter_map(read).collect();
        all.sort_by_key(|revision| revision.number);
        all
    }

    /// Whether a rollback to it would leave the spec and the images of `other` as they are.
    pub fn has_spec_of(&self, other: &Placement) -> bool {
        self.restored.version_digest() == other.version_digest()
            && digests_agree(self.restored.pinned_images(), other.pinned_images())
    }
}

/// The revisions of `now` by version. Each version is named by the number of its oldest revision.
pub fn timeline(
    now: &Placement,
    all: &[Revision],
    is_same: impl Fn(&Revision, &Revision) -> bool,
) -> Timeline<i64> {
    let mut timeline = Timeline::default();
    for revision in all {
        let first = all
            .iter()
            .find(|other| is_same(other, revision))
            .unwrap_or(revision)
            .number;
        // In format 2, a return to an earlier version is the only sign of a rollback.
        if let Some((_, before)) = timeline.revisions.last().copied()
            && revision.is_unmarked
            && first != revision.number
        {
            timeline.go_back(&before, &first);
        }
        timeline.revisions.push((revision.number, first));
    }
    timeline.turned_down.extend(turned_down(now.metadata()));
    timeline
}

/// The revisions that rollbacks of the object with this metadata have left behind.
pub fn turned_down(metadata: &ObjectMeta) -> std::collections::BTreeSet<i64> {
    let numbers = labels::get(&metadata.annotations, labels::TURNED_DOWN).unwrap_or_default();
    numbers
        .split(',')
        .filter_map(|number| number.parse().ok())
        .collect()
}

/// Makes `restored` a rollback, with these groups' values, that leaves behind what `timeline` has turned down.
pub fn mark_rollback(restored: &mut Placement, pins: Pins, timeline: &Timeline<i64>) {
    let numbers: Vec<String> = timeline.turned_down.iter().map(i64::to_string).collect();
    let generation = restored.metadata().generation.unwrap_or_default() + 1;
    restored.set_pins(pins);
    restored.set_annotation(
        labels::TURNED_DOWN,
        (!numbers.is_empty()).then(|| numbers.join(",")),
    );
    restored.annotate(labels::ROLLBACK, generation.to_string());
}

fn has_same_promotion(one: &Placement, other: &Placement) -> bool {
    promotion::content(one) == promotion::content(other)
        && digests_agree(one.pinned_images(), other.pinned_images())
}

/// The oldest revision with what has been promoted to `now`.
pub fn first_like<'a>(now: &Placement, all: &'a [Revision]) -> Option<&'a Revision> {
    all.iter()
        .find(|revision| has_same_promotion(&revision.restored, now))
}

/// `now` with the version before its last promotion, after the number of that revision. Its own settings stay.
pub fn take_back(now: &Placement, all: &[Revision], cause: &str) -> Option<(i64, Placement)> {
    let mut timeline = timeline(now, all, |one, other| {
        has_same_promotion(&one.restored, &other.restored)
    });
    let own = first_like(now, all).map_or(0, |first| first.number);
    let (number, target) = *timeline.way_back(&own)?;
    timeline.go_back(&own, &target);
    let revision = all.iter().find(|revision| revision.number == number)?;
    let mut restored = now.clone();
    promotion::carry(&revision.restored, &mut restored);
    mark_rollback(&mut restored, now.pins().clone(), &timeline);
    restored.annotate(labels::ROLLED_BACK, cause.into());
    restored.annotate(labels::ROLLED_BACK_FROM, promotion::content(now));
    Some((number, restored))
}

/// The revisions to which a change from `now` to `wanted` returns: as a whole, or only in what is promoted.
pub fn returned_to<'a>(
    now: &Placement,
    wanted: &Placement,
    all: &'a [Revision],
) -> Vec<&'a Revision> {
    let spec = |placement: &Placement| placement.to_value()["spec"].take();
    let is_it = |revision: &&Revision| {
        let mut whole = revision.restored.clone();
        whole.set_pins(wanted.pins().clone());
        let has_its_values = wanted
            .pins()
            .iter()
            .all(|(name, pin)| revision.values.get(name) == Some(&pin.configurations));
        let mut promoted = now.clone();
        promotion::carry(&revision.restored, &mut promoted);
        (has_its_values && spec(&whole) == spec(wanted)) || spec(&promoted) == spec(wanted)
    };
    all.iter().filter(is_it).collect()
}

/// The selector of the ControllerRevisions of the object with this UID.
pub fn selector(uid: &str) -> String {
    format!("{}={uid}", labels::REVISION_OF)
}

/// What a revision keeps of a version that has just been seen healthy.
pub struct Healthy {
    /// A hash of the spec without its operating settings.
    pub digest: String,
    /// The digests of its images, as `spec.pinnedImages` has them.
    pub images: Digests,
    /// Whether it is a new revision even with the spec and the values of the last: its tag now means other bytes, or a
    /// rollback had left that one behind.
    pub is_new: bool,
}

/// Enters into `running` that the version which `manifest` asks for serves, with these digests by container.
pub fn enter_healthy(
    manifest: &Value,
    running: &mut api_types::Running,
    digests: &Digests,
) -> Option<Healthy> {
    let placement = Placement::read(manifest)?;
    let has_other_bytes = crate::versions::serve(&mut running.record, digests);
    if let Some(version) = running.record.asked() {
        running.image.clone_from(&version.image);
    }
    let was_left = running
        .revision
        .as_ref()
        .is_some_and(|last| turned_down(placement.metadata()).contains(&last.number));
    Some(Healthy {
        digest: placement.version_digest(),
        images: placement.pins_for(running.record.asked()),
        is_new: has_other_bytes || was_left,
    })
}

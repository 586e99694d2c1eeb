//! What is filled in.

use crate::recovery::Recovery;
use api_types::labels::{
    FIRST_CREATED, FIRST_UID, HELD, RECOVERIES, RECOVERY_POSTED, ROLLED_BACK_FROM,
};
use api_types::{
    Kind,
    labels::{APPROVED_BY, CHANGED_BY, DECIDED_AT, FREEZE_OVERRIDE, PROJECT, REQUESTED_BY},
};
use json_patch::{AddOperation, Patch, PatchOperation, jsonptr::PointerBuf};
use serde_json::{Map, Value, json};

use crate::{
    approval,
    review::{Allowed, Review},
};

/// The labels, annotations and defaults that a request's object gets.
pub fn patch(review: &Review, recovery: Option<Recovery>) -> Allowed {
    let Some(new) = &review.new else {
        return Allowed::default();
    };
    let stated = |place: &str| {
        new.manifest["metadata"][place]
            .as_object()
            .cloned()
            .unwrap_or_default()
    };
    let mut labels = stated("labels");
    let mut annotations = stated("annotations");
    labels.extend(
        validation::default_labels(&new.summary, &new.manifest)
            .into_iter()
            .map(|(key, value)| (key, json!(value))),
    );
    if let Some(project) = validation::isolation::project_of_api(&review.read, &new.manifest) {
        labels
            .entry(PROJECT)
            .or_insert(json!(api_types::names::label_value(&project)));
    }
    note_people(review, new, &mut annotations);
    note_recovery(review, recovery, &mut annotations);
    annotations.retain(|_, value| !value.is_null());
    let set = |(place, map): (&str, Map<String, Value>)| {
        PatchOperation::Add(AddOperation {
            path: PointerBuf::from_tokens(["metadata", place]),
            value: map.into(),
        })
    };
    // Even a patch that changes nothing makes the server encode and decode the whole object again.
    let changes = [("labels", labels), ("annotations", annotations)]
        .into_iter()
        .filter(|(place, map)| review.keeps_levels || *map != stated(place));
    let levels = review.keeps_levels.then(|| {
        PatchOperation::Add(AddOperation {
            path: PointerBuf::from_tokens(["spec"]),
            value: new.manifest["spec"].clone(),
        })
    });
    let old_spec = review
        .old
        .as_ref()
        .map_or(&Value::Null, |old| &old.manifest["spec"]);
    let emptied = emptied(
        PointerBuf::from_tokens(["spec"]),
        old_spec,
        new.manifest.get("spec"),
    );
    let patch = Patch(changes.map(set).chain(levels).chain(emptied).collect());
    Allowed {
        patch: Some(patch).filter(|patch| !patch.is_empty()),
        warnings: Vec::new(),
    }
}

/// A server-side apply of `{}` over a map with fields leaves a null, which the schema would refuse.
fn emptied(path: PointerBuf, old: &Value, new: Option<&Value>) -> Vec<PatchOperation> {
    let Some(fields) = old.as_object() else {
        return Vec::new();
    };
    match new {
        Some(Value::Null) => vec![PatchOperation::Add(AddOperation {
            path,
            value: json!({}),
        })],
        Some(new) => fields
            .iter()
            .flat_map(|(key, old)| emptied(path.with_trailing_token(key), old, new.get(key)))
            .collect(),
        None => Vec::new(),
    }
}

/// Writes who changed, approved or asked for it, and drops an override's reason that has been used.
fn note_people(
    review: &Review,
    new: &crate::review::Version,
    annotations: &mut Map<String, Value>,
) {
    let needs_approval = !approval::needed(review).is_empty();
    for (key, applies) in [(CHANGED_BY, true), (APPROVED_BY, needs_approval)] {
        // Nobody writes these by hand: without a new spec they stay as they were.
        let value = match &review.old {
            Some(old) if !review.changes_spec(new) => {
                old.manifest["metadata"]["annotations"][key].clone()
            }
            _ if applies => json!(review.user.username),
            _ => Value::Null,
        };
        annotations.insert(key.into(), value);
    }
    let before = |key| review.old.as_ref().and_then(|old| old.annotation(key));
    if new.summary.kind == Kind::Promotion {
        let asker = if review.old.is_some() {
            before(REQUESTED_BY)
        } else {
            Some(review.user_name())
        };
        annotations.insert(REQUESTED_BY.into(), json!(asker));
        let is_decided = review.old.is_some() && review.changes_spec(new);
        let decided = if is_decided {
            json!(api_types::now())
        } else {
            json!(before(DECIDED_AT))
        };
        annotations.insert(DECIDED_AT.into(), decided);
    } else if review.changes_spec(new) && new.annotation(FREEZE_OVERRIDE) == before(FREEZE_OVERRIDE)
    {
        // A reason is for one change.
        annotations.remove(FREEZE_OVERRIDE);
    }
}

/// Adds a recovery to the object's record of them, which nobody edits. Nor can anybody claim a rollback that is none,
/// since the rest of its Promotion would follow.
fn note_recovery(
    review: &Review,
    recovery: Option<Recovery>,
    annotations: &mut Map<String, Value>,
) {
    let stored = review
        .old
        .as_ref()
        .map_or(&Value::Null, |old| &old.manifest);
    let before = &stored["metadata"]["annotations"];
    // The last three come with a restore of the platform, which passes no webhook.
    for key in [RECOVERIES, RECOVERY_POSTED, HELD, FIRST_UID, FIRST_CREATED] {
        annotations.insert(key.into(), before[key].clone());
    }
    let Some(new) = &review.new else { return };
    if let Some(claimed) = new.annotation(ROLLED_BACK_FROM) {
        let left = plan::Placement::read(stored).map(|old| plan::promotion::content(&old));
        if left.as_deref() != Some(claimed) || !review.changes_spec(new) {
            annotations.insert(ROLLED_BACK_FROM.into(), before[ROLLED_BACK_FROM].clone());
        }
    }
    if let Some(recovery) = recovery {
        let recorded = recovery.add_to(
            &before[RECOVERIES],
            review.user_name(),
            &new.summary.lineage.environment,
        );
        annotations.insert(RECOVERIES.into(), recorded.into());
        annotations.insert(APPROVED_BY.into(), recovery.approver.into());
    }
}

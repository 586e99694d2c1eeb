//! What the trail would say of a write, if that is stored. Pure.

use api_types::{
    Kind, SecretChange,
    audit::{Action, Attempt, Entry},
    labels, names,
};
use controller_runtime::trail;
use hierarchy::Summary;
use kube::{api::DynamicObject, core::admission::AdmissionRequest};
use serde_json::json;

use crate::difference;

/// The controller whose account this is.
fn controller(user: &str) -> Option<&str> {
    let (_, account) = user
        .strip_prefix("system:serviceaccount:")?
        .split_once(':')?;
    ["delivery-controller", "build-controller"]
        .contains(&account)
        .then_some(account)
}

/// Adds who approved a new spec, and why it went through a freeze. `admission` writes those annotations.
fn with_people(
    entry: Entry,
    old: Option<&DynamicObject>,
    new: &DynamicObject,
    is_ours: bool,
) -> Entry {
    if old.is_some_and(|old| old.data["spec"] == new.data["spec"]) {
        return entry;
    }
    let note = |key| labels::get(&new.metadata.annotations, key).map(String::from);
    let mut entry = Entry {
        approver: note(labels::APPROVED_BY),
        freeze_override: note(labels::FREEZE_OVERRIDE),
        ..entry
    };
    if let Some(controller) = controller(&entry.user).filter(|_| is_ours) {
        entry.through = Some(controller.into());
        // Otherwise the annotation may still name whoever made the change before.
        let asker = note(labels::CHANGED_BY)
            .or(note(labels::REQUESTED_BY))
            .filter(|_| controller == "delivery-controller");
        entry.user = asker.unwrap_or(entry.user);
    }
    entry
}

/// `None` for a write that changes nothing that is recorded. `own_namespace` is that of Pavane's services.
pub fn of(
    request: &AdmissionRequest<DynamicObject>,
    own_namespace: &str,
) -> Option<(Entry, Attempt)> {
    let (old, new) = (request.old_object.as_ref(), request.object.as_ref());
    let object = new.or(old)?;
    let action = match (old, new) {
        (None, _) => Action::Create,
        (_, None) => Action::Delete,
        _ => Action::Update,
    };
    let [before, after] = [json!(old), json!(new)];
    let changes = if action == Action::Delete {
        Vec::new()
    } else {
        difference::between(&before, &after)
    };
    if action == Action::Update && changes.is_empty() {
        return None;
    }
    let user = request.user_info.username.as_deref().unwrap_or_default();
    let organization = object
        .metadata
        .namespace
        .as_ref()
        .or(object.metadata.name.as_ref())?;
    let entry = Entry {
        changes,
        ..Entry::new(user, action, organization)
    };
    let entry = match (Kind::from_name(&request.kind.kind), new) {
        (Some(kind), new) => {
            let entry = trail::about(entry, &Summary::of(kind, &object.metadata, &object.data));
            let is_ours = user.starts_with(&format!("system:serviceaccount:{own_namespace}:"));
            new.map_or(entry.clone(), |new| with_people(entry, old, new, is_ours))
        }
        (None, _) => {
            let asked = SecretChange::of(&object.metadata).ok().flatten();
            let detail = asked.map(|change| {
                format!(
                    "a request that project-controller carries out: {}",
                    change.word()
                )
            });
            // One that leaves its project is still that project's news.
            let labelled =
                old.filter(|_| labels::get(&object.metadata.labels, labels::PROJECT).is_none());
            trail::about_secret(
                Entry { detail, ..entry },
                &labelled.unwrap_or(object).metadata,
            )
        }
    };
    let attempt = Attempt {
        uid: object.metadata.uid.clone()?,
        version_before: before["metadata"]["resourceVersion"]
            .as_str()
            .map(String::from),
        digest: (action == Action::Update).then(|| difference::digest(&after)),
        stored_as: object.metadata.name.clone()?,
        watch_from: String::new(),
    };
    Some((entry, attempt))
}

/// The same for each try at one change of one version, since at most one of them is stored.
pub fn name(attempt: &Attempt) -> String {
    let change = json!([attempt.uid, attempt.version_before, attempt.digest]);
    format!("attempt-{}", names::digest(&change.to_string(), 32))
}

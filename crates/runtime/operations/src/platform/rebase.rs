//! A server gives each object that it creates a new UID, time and generation. This mends what went by the old ones. Pure.

use std::{collections::BTreeMap, sync::LazyLock};

use api_types::{Kind, Transferred, decode, items, labels, text};
use regex::{Captures, Regex};
use serde_json::{Value, json};

/// The value of [`labels::HELD`] until an object has its status and its references back.
pub const INCOMPLETE: &str = "incomplete";

/// Each old UID with the new one.
pub type Uids = BTreeMap<String, String>;

/// The UID that a saved object first had.
pub fn first_uid(saved: &Value) -> &str {
    let metadata = &saved["metadata"];
    metadata["annotations"][labels::FIRST_UID]
        .as_str()
        .unwrap_or(text(&metadata["uid"]))
}

/// A saved object as it is created. It refers to the new UIDs, and has no owner that is not among those.
pub fn to_create(saved: &Value, uids: &Uids) -> Value {
    static UID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").expect("it is valid")
    });
    let replace = |found: &Captures| {
        uids.get(&found[0])
            .map_or(found[0].to_owned(), Clone::clone)
    };
    let mut object: Value = UID
        .replace_all(&saved.to_string(), replace)
        .parse()
        .expect("a UID needs no escape");
    // What a user wrote stays as it is, and so does the generation.
    if let Some(spec) = saved.get("spec") {
        object["spec"] = spec.clone();
    }
    let old = object["metadata"].take();
    let owners = items(&saved["metadata"]["ownerReferences"])
        .iter()
        .zip(items(&old["ownerReferences"]));
    let owners = owners
        .filter(|(was, _)| uids.contains_key(text(&was["uid"])))
        .map(|(_, owner)| owner);
    object["metadata"] = json!({ "ownerReferences": Vec::from_iter(owners) });
    for field in [
        "name",
        "namespace",
        "labels",
        "annotations",
        "finalizers",
        "managedFields",
    ] {
        object["metadata"][field] = old[field].clone();
    }
    let annotations = &mut object["metadata"]["annotations"];
    annotations[labels::FIRST_UID] = first_uid(saved).into();
    if annotations[labels::FIRST_CREATED].is_null() {
        annotations[labels::FIRST_CREATED] = old["creationTimestamp"].clone();
    }
    if Kind::of(saved).is_some() {
        annotations[labels::HELD] = INCOMPLETE.into();
    }
    object
}

/// Makes all that spoke of the `old` generation speak of the first, and all that spoke of an earlier one of none.
pub fn to_first_generation(object: &mut Value, old: i64) {
    let moved = |generation: &Value| json!(i64::from(*generation == old));
    let annotations = &mut object["metadata"]["annotations"];
    let is_a_rollback = api_types::text(&annotations[labels::ROLLBACK]).parse() == Ok(old);
    annotations[labels::ROLLBACK] = is_a_rollback.then_some("1").into();
    annotations[labels::APPLIED_WITH] = Value::Null;
    let Some(status) = object.get_mut("status").filter(|status| status.is_object()) else {
        return;
    };
    status["observedGeneration"] = moved(&status["observedGeneration"]);
    for condition in status
        .get_mut("conditions")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        condition["observedGeneration"] = moved(&condition["observedGeneration"]);
    }
    if let Some(generation) = status.get_mut("lastRollback") {
        *generation = moved(generation);
    }
}

/// A Backup or a Restore that was under way has ended long ago, or has lost its Jobs. It must not run again.
pub fn end_transfer(object: &mut Value) {
    let mut run: Transferred = decode(&object["status"]).unwrap_or_default();
    if matches!(Kind::of(object), Some(Kind::Backup | Kind::Restore)) && !run.has_ended() {
        run.failure = Some("it had not ended when the platform was backed up".into());
        run.inventory = Default::default();
        run.end();
        object["status"] = json!(run);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "00000000-0000-0000-0000-000000000001";
    const NEW: &str = "00000000-0000-0000-0000-000000000002";
    const GONE: &str = "00000000-0000-0000-0000-000000000003";

    fn binding() -> Value {
        json!({
            "apiVersion": api_types::API_VERSION,
            "kind": "ServiceBinding",
            "metadata": {
                "name": "cart", "uid": OLD, "creationTimestamp": "2030-01-01T00:00:00Z", "resourceVersion": "9",
                "annotations": { labels::PROMOTION: OLD, labels::ROLLBACK: "7" },
                "ownerReferences": [{ "uid": GONE }, { "uid": OLD }],
            },
            "spec": { "note": OLD },
            "status": {
                "observedGeneration": 7, "lastRollback": 7, "lastAbort": format!("{OLD}/2"),
                "conditions": [{ "observedGeneration": 7 }, { "observedGeneration": 1 }],
            },
        })
    }

    #[test]
    fn references_follow_the_new_uids_and_a_second_restore_keeps_the_first_identity() {
        let uids = Uids::from([(OLD.into(), NEW.into())]);
        let mut object = to_create(&binding(), &uids);
        assert_eq!(
            object["metadata"]["ownerReferences"],
            json!([{ "uid": NEW }])
        );
        assert_eq!(object["metadata"]["annotations"][labels::PROMOTION], NEW);
        assert_eq!(object["status"]["lastAbort"], format!("{NEW}/2"));
        assert_eq!(object["spec"]["note"], OLD);
        object["metadata"]["uid"] = NEW.into();
        object["metadata"]["creationTimestamp"] = "2031-01-01T00:00:00Z".into();
        let annotations = to_create(&object, &uids)["metadata"]["annotations"].take();
        assert_eq!(annotations[labels::FIRST_UID], OLD);
        assert_eq!(annotations[labels::FIRST_CREATED], "2030-01-01T00:00:00Z");
    }

    #[test]
    fn an_earlier_generation_is_not_taken_for_the_new_first_one() {
        let after = |old| {
            let mut object = binding();
            to_first_generation(&mut object, old);
            let status = &object["status"];
            json!([
                object["metadata"]["annotations"][labels::ROLLBACK],
                status["lastRollback"],
                status["conditions"]
            ])
        };
        let of = |first, second| json!([{ "observedGeneration": first }, { "observedGeneration": second }]);
        assert_eq!(after(7), json!(["1", 1, of(1, 0)]));
        assert_eq!(after(8), json!([null, 0, of(0, 0)]));
    }
}

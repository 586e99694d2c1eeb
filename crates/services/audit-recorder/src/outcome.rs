//! Whether an attempt was stored: it was if it is what happened to its object next.

use std::time::Duration;

use api_types::{
    Kind,
    audit::{Action, Attempt, Entry},
};
use controller_runtime::{Trail, Writer, is_status, watch};
use futures::TryStreamExt;
use k8s_openapi::{api::core::v1::Secret, jiff::Timestamp};
use kube::{
    Api,
    api::{DynamicObject, WatchEvent, WatchParams},
};
use serde_json::json;

use crate::difference;

/// An API server gives up a write after a minute.
const LONGEST_WRITE: Duration = Duration::from_secs(70);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Stored,
    NotStored,
    /// The object has changed since, and the server no longer knows how.
    Unknown,
}

/// The objects of the kind and the organization that an entry is about.
pub fn api(write: &Writer, entry: &Entry) -> Api<DynamicObject> {
    match entry.kind.as_deref().and_then(Kind::from_name) {
        Some(kind) if !kind.is_namespaced() => write.api(kind, ""),
        Some(kind) => write.api(kind, &entry.organization),
        None => watch::api(
            &write.client,
            &watch::resource::<Secret>(),
            &entry.organization,
        ),
    }
}

/// The field selector of an attempt's object.
pub fn selector(attempt: &Attempt) -> String {
    let name = attempt
        .stored_as
        .replace('\\', "\\\\")
        .replace(',', "\\,")
        .replace('=', "\\=");
    format!("metadata.name={name}")
}

/// Whether an object, or with `None` its absence, is what the attempt asked for.
fn is_result(action: Action, attempt: &Attempt, object: Option<&DynamicObject>) -> bool {
    match action {
        Action::Create => object.is_some(),
        Action::Delete => object.is_none_or(|object| object.metadata.deletion_timestamp.is_some()),
        _ => object.map(|object| difference::digest(&json!(object))) == attempt.digest,
    }
}

/// The outcome as far as the object's present state shows it.
fn by_the_present(action: Action, attempt: &Attempt, object: Option<&DynamicObject>) -> Outcome {
    let object = object.filter(|object| object.metadata.uid.as_ref() == Some(&attempt.uid));
    match object {
        _ if is_result(action, attempt, object) => Outcome::Stored,
        Some(object)
            if action == Action::Delete
                || object.metadata.resource_version == attempt.version_before =>
        {
            Outcome::NotStored
        }
        _ => Outcome::Unknown,
    }
}

/// `None` if the server does not look back that far.
async fn by_the_next_version(
    api: &Api<DynamicObject>,
    entry: &Entry,
    attempt: &Attempt,
) -> kube::Result<Option<Outcome>> {
    let params = WatchParams::default()
        .fields(&selector(attempt))
        .disable_bookmarks();
    loop {
        let left = (entry.timestamp() + LONGEST_WRITE)
            .duration_since(Timestamp::now())
            .as_secs();
        let params = params.clone().timeout(left.clamp(5, 70) as u32);
        let mut events = match api.watch(&params, &attempt.watch_from).await {
            Err(error) if is_status(&error, 410) => return Ok(None),
            events => Box::pin(events?),
        };
        while let Some(event) = events.try_next().await? {
            let (object, is_gone) = match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, false),
                WatchEvent::Deleted(object) => (object, true),
                WatchEvent::Bookmark(_) => continue,
                WatchEvent::Error(status) if status.code == 410 => return Ok(None),
                WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
            };
            if object.metadata.uid.as_ref() == Some(&attempt.uid) {
                let is_it = is_result(entry.action, attempt, (!is_gone).then_some(&object));
                return Ok(Some(if is_it {
                    Outcome::Stored
                } else {
                    Outcome::NotStored
                }));
            }
        }
        if entry.timestamp() + LONGEST_WRITE < Timestamp::now() {
            return Ok(Some(Outcome::NotStored));
        }
    }
}

/// An object may go for another cause soon after somebody was refused its deletion, which looks the same.
async fn was_refused(trail: &Trail, entry: &Entry, attempt: &Attempt) -> kube::Result<bool> {
    let Some(version) = &attempt.version_before else {
        return Ok(false);
    };
    let is_it = |other: &Entry| {
        other.user == entry.user
            && other.object() == entry.object()
            && other.timestamp() >= entry.timestamp()
    };
    Ok(trail.refused_deletions(version).await?.iter().any(is_it))
}

/// Waits until the outcome is known.
pub async fn of(write: &Writer, entry: &Entry, attempt: &Attempt) -> kube::Result<Outcome> {
    let api = api(write, entry);
    // A new object is mostly there by now. That spares a watch, which takes a connection of its own.
    if entry.action == Action::Create {
        let found = api.get_metadata_opt(&attempt.stored_as).await?;
        if found.is_some_and(|found| found.metadata.uid.as_ref() == Some(&attempt.uid)) {
            return Ok(Outcome::Stored);
        }
    }
    let outcome = match by_the_next_version(&api, entry, attempt).await? {
        Some(outcome) => outcome,
        None => by_the_present(
            entry.action,
            attempt,
            api.get_opt(&attempt.stored_as).await?.as_ref(),
        ),
    };
    if entry.action == Action::Delete
        && outcome == Outcome::Stored
        && was_refused(&Trail::new(&write.client), entry, attempt).await?
    {
        return Ok(Outcome::NotStored);
    }
    Ok(outcome)
}

#[cfg(test)]
mod tests {
    use super::{Outcome::*, *};

    #[test]
    fn without_the_history_only_what_is_certain_is_said() {
        let object = |uid: &str, version: &str, spec: i32| -> DynamicObject {
            api_types::decode(
                &json!({ "metadata": { "uid": uid, "resourceVersion": version }, "spec": spec }),
            )
            .unwrap()
        };
        let attempt = Attempt {
            uid: "u".into(),
            version_before: Some("1".into()),
            digest: Some(difference::digest(&json!(object("u", "1", 2)))),
            ..Default::default()
        };
        for (action, now, outcome) in [
            (Action::Update, Some(object("u", "5", 2)), Stored),
            (Action::Update, Some(object("u", "1", 1)), NotStored),
            (Action::Update, Some(object("u", "5", 3)), Unknown),
            (Action::Update, None, Unknown),
            (Action::Create, Some(object("u", "5", 3)), Stored),
            (Action::Create, Some(object("other", "5", 2)), Unknown),
            (Action::Delete, Some(object("other", "5", 2)), Stored),
            (Action::Delete, Some(object("u", "5", 2)), NotStored),
        ] {
            assert_eq!(
                by_the_present(action, &attempt, now.as_ref()),
                outcome,
                "{action:?} {now:?}"
            );
        }
    }
}

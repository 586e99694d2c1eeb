//! How the record changes: what is seen, a new wish, a rollback, and a version that has become healthy.

use api_types::{Digests, Fate, Version, VersionRecord, digests_agree};

use super::{Asked, Seen, Tried, Verdict};

const MOST_VERSIONS: usize = 20;

fn get_mut<'a>(record: &'a mut VersionRecord, id: &str) -> Option<&'a mut Version> {
    record.versions.iter_mut().find(|version| version.id == id)
}

/// Enters what is seen. It also fills a record that is new, or was lost.
pub fn note(record: &mut VersionRecord, seen: &Seen) {
    let was_empty = record.asked().is_none_or(|last| last.image.is_none());
    if let Some(pods) = seen
        .on_plane
        .as_ref()
        .filter(|pods| record.get(&pods.id).is_none())
    {
        let fate = if pods.is_gated {
            Fate::Waiting
        } else if !was_empty {
            Fate::Starting
        } else if pods.has_served || seen.trial.is_some() {
            Fate::Serving
        } else {
            Fate::Waiting
        };
        record.versions.push(Version {
            id: pods.id.clone(),
            image: pods.image.clone(),
            fate,
            ..Default::default()
        });
    }
    let Some(Tried {
        id,
        image,
        attempt,
        verdict: Verdict::Aborted(cause),
    }) = &seen.trial
    else {
        return;
    };
    // Its Rollout may still say so after a person has named it again.
    if record.last_abort.replace(attempt.clone()).as_ref() == Some(attempt) || seen.is_retried {
        return;
    }
    if was_empty && record.get(id).is_none() {
        record.versions.push(Version {
            id: id.clone(),
            image: Some(image.clone()),
            fate: Fate::Trying,
            ..Default::default()
        });
    }
    if let Some(version) = get_mut(record, id).filter(|version| version.fate == Fate::Trying) {
        version.fate = Fate::Aborted;
        version.cause = Some(cause.clone());
    }
}

/// Notes that the pods on the plane serve, where another version was asked for before they were Ready.
pub fn note_overtaken(record: &mut VersionRecord, asked: &Asked, seen: &Seen) {
    if let Some(pods) = &seen.on_plane
        && pods.is_healthy
        && !pods.is_gated
        && pods.id != asked.id
        && record
            .get(&pods.id)
            .is_some_and(|version| version.fate == Fate::Starting)
    {
        mark_serving(record, &pods.id);
    }
}

/// Marks what a rollback has left behind. Says whether this is the first that is seen of that rollback.
pub fn turn_down(record: &mut VersionRecord, asked: &Asked) -> bool {
    let is_target = |other: &&Version| match record.get(&asked.id) {
        Some(known) if known.id != asked.content => other.id == known.id,
        _ => other.revision.is_some() && other.content.as_ref() == Some(&asked.content),
    };
    let mut targets = record.versions.iter().filter(is_target).peekable();
    let is_a_way_back =
        targets.peek().is_none() || targets.any(|target| target.fate != Fate::RolledBack);
    // A record that was lost may have seen this rollback before.
    let is_fresh = record.last_rollback.is_none()
        && record
            .asked()
            .is_some_and(|last| last.content.is_none() && last.fate == Fate::Aborted);
    let is_new = asked.rollback > record.last_rollback && !is_fresh;
    record.last_rollback = record
        .last_rollback
        .max(asked.rollback)
        .or(is_fresh.then_some(0));
    let last = record.asked().map(|last| last.id.clone());
    for version in record
        .versions
        .iter_mut()
        .filter(|version| version.id != asked.id)
    {
        let is_left = is_new
            && is_a_way_back
            && (Some(&version.id) == last.as_ref() || version.fate == Fate::Starting);
        let is_listed = matches!(version.fate, Fate::Serving | Fate::Replaced)
            && version
                .revision
                .is_some_and(|number| asked.turned_down.contains(&number));
        if is_listed || (is_left && !version.fate.is_turned_down()) {
            version.fate = Fate::RolledBack;
            version.cause = asked.rollback_cause.clone();
        }
    }
    is_new
}

/// The fate of a version that another has overtaken.
fn given_up(version: &Version) -> Fate {
    if version.revision.is_some() {
        Fate::Replaced
    } else {
        Fate::Dropped
    }
}

/// Makes the version that is asked for the last one, and ends the way of any other that had not arrived.
pub fn enter<'a>(
    record: &'a mut VersionRecord,
    asked: &Asked,
    seen: &Seen,
    is_rollback: bool,
) -> &'a mut Version {
    let was_noted = |last: &Version| last.id == asked.content && last.is_way_back;
    let has_served = |other: &Version| {
        other
            .revision
            .is_some_and(|number| !asked.turned_down.contains(&number))
            && other.content.as_ref() == Some(&asked.content)
            && other.values == asked.values
    };
    let has_come_back = (is_rollback || record.asked().is_some_and(was_noted))
        && record.versions.iter().any(has_served);
    let is_new_wish = record.asked().is_none_or(|last| last.id != asked.id);
    let mut version = record.get(&asked.id).cloned().unwrap_or_default();
    record.versions.retain(|other| {
        other.id != asked.id && (other.id != asked.content || other.fate.is_turned_down())
    });
    for other in &mut record.versions {
        let is_on_plane = seen
            .on_plane
            .as_ref()
            .is_some_and(|pods| pods.id == other.id);
        let is_under_way = match other.fate {
            Fate::Waiting | Fate::Migrating | Fate::Trying => true,
            Fate::Starting => !is_on_plane,
            _ => false,
        };
        if is_under_way {
            other.fate = given_up(other);
        }
        other.is_way_back = false;
    }
    if record.versions.len() >= MOST_VERSIONS
        && let Some(oldest) = record
            .versions
            .iter()
            .position(|other| !other.fate.is_running())
    {
        record.versions.remove(oldest);
    }

    version.id.clone_from(&asked.id);
    version.content = Some(asked.content.clone());
    version.settings = Some(asked.settings.clone());
    version.values.clone_from(&asked.values);
    version.image = Some(asked.image.clone());
    version.digests.extend(asked.digests.clone());
    version.is_way_back |= has_come_back || version.fate == Fate::Replaced;
    if is_new_wish || version.author.is_none() {
        version.author.clone_from(&asked.author);
    }
    record.versions.push_mut(version)
}

/// Enters a wish while nothing is deployed. With no pods to tell it by, its id is its content.
pub fn note_undeployed(record: &mut VersionRecord, asked: &Asked, seen: &Seen) {
    note(record, seen);
    let is_same = |last: &Version| {
        last.content
            .as_ref()
            .is_none_or(|content| *content == asked.content)
    };
    if record.asked().is_none_or(is_same) {
        return;
    }
    let asked = &Asked {
        id: asked.content.clone(),
        ..asked.clone()
    };
    let is_rollback = turn_down(record, asked);
    let version = enter(record, asked, seen, false);
    version.fate = Fate::Waiting;
    version.is_way_back = is_rollback;
}

/// Notes that the version which is asked for is healthy, with these digests. Says whether it ran with others before.
pub fn serve(record: &mut VersionRecord, digests: &Digests) -> bool {
    let Some(version) = record.versions.last_mut() else {
        return false;
    };
    let has_changed = !digests_agree(&version.digests, digests);
    version.digests.extend(digests.clone());
    let id = version.id.clone();
    mark_serving(record, &id);
    has_changed
}

fn mark_serving(record: &mut VersionRecord, id: &str) {
    let asked = record.asked().map(|last| last.id.clone());
    for version in &mut record.versions {
        version.fate = match version.fate {
            _ if version.id == id => Fate::Serving,
            Fate::Serving => Fate::Replaced,
            Fate::Starting if Some(&version.id) != asked.as_ref() => given_up(version),
            other => other,
        };
        version.is_way_back &= version.id != id;
    }
}

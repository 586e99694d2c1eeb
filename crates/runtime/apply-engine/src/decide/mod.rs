//! Decides what becomes of each object. Pure.

#[cfg(test)]
mod histories;

use std::collections::{BTreeMap, BTreeSet};

use api_types::{ResourceRecord, labels};
use controller_runtime::{Name, Topic};
use serde_json::Value;

use crate::{GroupKind, Live, ObjectKey, wanted::Wanted};

/// An owner's inventory on one plane.
pub type Records = BTreeMap<ObjectKey, ResourceRecord>;

/// The other owners in an organization, between which objects may move. Names are label values.
pub trait Peers: Sync {
    fn exists(&self, name: &str) -> bool;

    /// The owners that want this object on this plane.
    fn wanting(&self, plane: &api_types::PlaneRef, key: &ObjectKey) -> Vec<String>;

    /// Whether this owner goes because its Project or Environment does, which asks for its data to go too.
    fn is_swept_away(&self) -> bool {
        false
    }
}

/// One owner, on one plane.
pub struct Decider<'a> {
    /// With the name as a label value.
    pub name: Name,
    pub claim: Option<Topic>,
    pub plane: &'a api_types::PlaneRef,
    pub peers: Option<&'a dyn Peers>,
}

/// What to do about one wanted object.
#[derive(Debug, PartialEq)]
pub enum Step {
    Keep,
    /// `drift` if someone else changed or deleted what we had applied.
    Apply {
        drift: bool,
    },
    /// It runs once, has failed, and has changed since.
    Replace,
    /// It is being deleted, and is made again once it is gone.
    Wait,
    /// It ran to its end, and has been removed since.
    Done,
    /// It is someone else's; says whose.
    Refuse(String),
}

/// What to do about one object that is not wanted any more.
#[derive(Debug, PartialEq)]
pub enum Disposal {
    /// It is gone, kept on purpose, or not ours.
    Forget,
    Delete,
    /// Its deletion is under way.
    Wait,
    /// It stays until this other owner has taken it.
    HandOver(String),
}

impl Decider<'_> {
    /// Whether this is the very object that we applied, and no other owner has taken it since.
    fn recorded(&self, live: &Live, record: Option<&ResourceRecord>) -> bool {
        record.and_then(|record| record.uid.as_ref()) == Some(&live.uid)
            && live
                .holder
                .as_ref()
                .is_none_or(|holder| *holder == self.name)
    }

    fn claims(&self, live: &Live) -> bool {
        self.claim.is_some() && live.claim == self.claim
    }

    /// Decides about a wanted object. With `full`, it is applied even if it seems to be in order.
    pub fn step(
        &self,
        wanted: &Wanted,
        live: Option<&Live>,
        record: Option<&ResourceRecord>,
        full: bool,
    ) -> Step {
        let fingerprint = record.and_then(|record| record.fingerprint.as_ref());
        let has_ended = wanted.has_ended(record);
        if has_ended && live.is_none_or(|live| live.terminating) {
            return Step::Done;
        }
        let Some(live) = live else {
            return Step::Apply {
                drift: fingerprint.is_some(),
            };
        };
        let ours = live.holder.as_ref() == Some(&self.name)
            || self.recorded(live, record)
            || self.claims(live);
        if !ours && let Some(whose) = self.obstacle(wanted, live) {
            return Step::Refuse(whose);
        }
        if live.terminating {
            return Step::Wait;
        }
        if wanted.asks(labels::ONCE) && ours {
            let has_failed =
                live.verdict.has_ended && live.verdict.health == api_types::Health::Degraded;
            return if has_failed && live.digest.as_ref() != Some(&wanted.digest) {
                Step::Replace
            } else {
                Step::Keep
            };
        }
        let untouched = if wanted.shared {
            live.body
                .as_ref()
                .is_some_and(|body| holds_all(&body.value(), &wanted.body))
        } else {
            ours && fingerprint.is_some() && live.fingerprint.as_ref() == fingerprint
        };
        let may_expire_now = has_ended && wanted.expires() && !live.expires;
        if untouched
            && live.digest.as_ref() == Some(&wanted.digest)
            && !full
            && !may_expire_now
            && live.ungenerated.is_empty()
        {
            Step::Keep
        } else {
            Step::Apply {
                drift: ours && fingerprint.is_some() && !untouched,
            }
        }
    }

    /// Why an object that is not ours may not be taken.
    fn obstacle(&self, wanted: &Wanted, live: &Live) -> Option<String> {
        if live
            .organization
            .as_ref()
            .is_some_and(|organization| **organization != *self.name.namespace)
        {
            return Some("belongs to another organization".into());
        }
        let adopts = wanted.asks(labels::ADOPT);
        let Some(holder) = &live.holder else {
            return (!adopts && !wanted.shared).then(|| {
                format!(
                    "is not ours; to take it over, annotate it with {}: \"true\"",
                    labels::ADOPT
                )
            });
        };
        let dropped = self.peers.is_some_and(|peers| {
            peers.exists(&holder.name)
                && !peers
                    .wanting(self.plane, &wanted.key)
                    .iter()
                    .any(|name| **name == *holder.name)
        });
        // If both adopt it, the one that has it keeps it, or the two would take turns for ever.
        let contested = live.adopts && self.peers.is_none_or(|peers| peers.exists(&holder.name));
        (!dropped && (!adopts || contested)).then(|| {
            format!(
                "belongs to {}; remove it there to move it here",
                holder.name
            )
        })
    }

    /// Decides about an object that is not wanted any more.
    pub fn disposal(
        &self,
        key: &ObjectKey,
        live: Option<&Live>,
        record: Option<&ResourceRecord>,
    ) -> Disposal {
        let Some(live) = live else {
            return Disposal::Forget;
        };
        // Labels alone prove nothing: other controllers copy them onto what they make.
        let applied = live.holder.as_ref() == Some(&self.name) && live.fingerprint.is_some();
        if live.keep || !(applied || self.recorded(live, record) || self.claims(live)) {
            return Disposal::Forget;
        }
        if live.terminating {
            return Disposal::Wait;
        }
        let heir = self.peers.and_then(|peers| {
            peers
                .wanting(self.plane, key)
                .into_iter()
                .find(|name| **name != *self.name.name)
        });
        heir.map_or(Disposal::Delete, Disposal::HandOver)
    }
}

/// Adds a record for each wanted object that has none. Says whether the inventory must be stored before anything is
/// applied: it must if a crash could leave an object that no search would find.
pub fn enter(
    records: &mut Records,
    wanted: &[Wanted],
    searched: impl Fn(&GroupKind) -> bool,
) -> bool {
    let mut urgent = false;
    for wanted in wanted.iter().filter(|wanted| !wanted.shared) {
        let record = records.entry(wanted.key.clone()).or_insert_with(|| {
            urgent |= !searched(&wanted.key.kind);
            wanted.key.record(&wanted.id, &wanted.version)
        });
        record.id.clone_from(&wanted.id);
        record.version.clone_from(&wanted.version);
    }
    urgent
}

/// What may be ours and is not wanted: what is recorded, and what carries our labels.
pub fn stale(
    wanted: &[Wanted],
    records: &Records,
    labelled: impl IntoIterator<Item = ObjectKey>,
) -> BTreeSet<ObjectKey> {
    let wanted: BTreeSet<&ObjectKey> = wanted.iter().map(|wanted| &wanted.key).collect();
    records
        .keys()
        .cloned()
        .chain(labelled)
        .filter(|key| !wanted.contains(key))
        .collect()
}

/// Whether `live` has all of `wanted` but its identity. What the server added is let be.
fn holds_all(live: &Value, wanted: &Value) -> bool {
    fn holds(live: &Value, wanted: &Value) -> bool {
        match (live, wanted) {
            (Value::Object(_), Value::Object(fields)) => {
                fields.iter().all(|(key, value)| holds(&live[key], value))
            }
            (Value::Array(live), Value::Array(wanted)) => {
                live.len() == wanted.len() && live.iter().zip(wanted).all(|(l, w)| holds(l, w))
            }
            _ => live == wanted || (live.is_null() && wanted.as_array().is_some_and(Vec::is_empty)),
        }
    }
    // In a policy an added field can change the meaning, as a selector does that was empty.
    let same = |key: &str, value: &Value| {
        if key == "spec" {
            live[key] == *value
        } else {
            holds(&live[key], value)
        }
    };
    let mut fields = wanted.as_object().into_iter().flatten();
    holds(&live["metadata"]["labels"], &wanted["metadata"]["labels"])
        && fields.all(|(key, value)| {
            ["apiVersion", "kind", "metadata"].contains(&key.as_str()) || same(key, value)
        })
}

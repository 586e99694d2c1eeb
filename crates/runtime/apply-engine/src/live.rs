//! What is kept of an object on a plane, and the marks by which we know it.

use std::collections::BTreeMap;

use api_types::{Json, labels, names};
use controller_runtime::{Name, Topic, Versioned, version_of};
use kube::api::DynamicObject;
use serde_json::json;

use crate::{GroupKind, ProjectNamespace, health::Verdict, kinds};

/// An object's labels.
pub type Labels = BTreeMap<String, String>;

/// The annotation that holds a hash of what was applied. It is on the object so that it changes in the same write.
pub const DIGEST: &str = "pavane.dev/digest";
/// The label, with the organization as its value, of an object that several owners ensure.
pub const SHARED_BY: &str = "pavane.dev/shared-by";
/// The field manager of shared objects, the same in every controller.
pub const SHARED_MANAGER: &str = "pavane";

/// How one controller marks and finds its objects.
pub struct Profile {
    /// The controller's name, which is its field manager.
    pub manager: &'static str,
    /// The word in its labels, as in `openchoreo.dev/release-name`.
    pub owner: &'static str,
    /// The kinds that are always searched for an owner's objects, in case its status was lost.
    pub net: &'static [GroupKind],
    /// Selects an organization's objects, where the owner's labels would select too few.
    pub selector: Option<fn(&str) -> String>,
    /// Says which labels make an object an owner's whoever made it: those with an equal result.
    pub claim: fn(&Labels) -> Option<Topic>,
}

impl Profile {
    /// A profile for the field manager `manager`, whose labels start with `owner`. The kinds of `net` are searched by label.
    pub const fn new(
        manager: &'static str,
        owner: &'static str,
        net: &'static [GroupKind],
    ) -> Self {
        Self {
            manager,
            owner,
            net,
            selector: None,
            claim: |_| None,
        }
    }

    pub(crate) fn searched_kinds(&self) -> &'static [GroupKind] {
        self.net
    }

    pub(crate) fn label(&self, suffix: &str) -> String {
        format!("openchoreo.dev/{}-{suffix}", self.owner)
    }

    pub(crate) fn selector(&self, organization: &str) -> String {
        let ours = || {
            format!(
                "{}={},{}={organization}",
                labels::MANAGED_BY,
                self.manager,
                self.label("namespace")
            )
        };
        self.selector
            .map_or_else(ours, |selector| selector(organization))
    }

    /// The labels that name an owner.
    pub(crate) fn marks(&self, owner: &Name, uid: &str) -> Labels {
        let marks = [
            ("name", &*owner.name),
            ("namespace", &owner.namespace),
            ("uid", uid),
        ];
        marks
            .into_iter()
            .map(|(suffix, value)| (self.label(suffix), value.into()))
            .collect()
    }
}

/// What is kept of an object on a plane.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Live {
    pub(crate) version: u64,
    pub uid: String,
    /// The owner that its labels name, with the name as a label value.
    pub(crate) holder: Option<Name>,
    /// The organization that its labels name, whichever controller put them there.
    pub(crate) organization: Option<String>,
    pub(crate) claim: Option<Topic>,
    /// For a build's run: the UID of its Build.
    pub run_of: Option<String>,
    pub(crate) id: Option<String>,
    pub(crate) digest: Option<String>,
    /// A hash of the fields that our manager owns. `None` if it never applied this object.
    pub(crate) fingerprint: Option<String>,
    /// Whoever else wrote to it last.
    pub(crate) rival: Option<String>,
    pub(crate) terminating: bool,
    /// Whether it stays when it is not wanted any more.
    pub(crate) keep: bool,
    pub(crate) adopts: bool,
    /// Whether it is a Job that runs once, in a wave. Once it runs, it is let run to its end.
    pub(crate) is_hook: bool,
    /// Whether it has a time to live.
    pub(crate) expires: bool,
    /// Its replica count, if our manager sets that.
    pub(crate) replicas: Option<i64>,
    /// For a claim: the size that it asks for.
    pub(crate) size: Option<Box<str>>,
    /// For a claim: whether a Restore is moving its volume, and whether one has loaded it.
    pub(crate) is_moving: bool,
    pub(crate) is_restored: bool,
    /// For a claim that a Restore made: what tells its data from other data.
    pub(crate) data_id: Option<Box<str>>,
    /// For a Secret: the keys that are to be generated, and have no value yet.
    pub(crate) ungenerated: Box<[String]>,
    pub status: Option<Json>,
    pub(crate) verdict: Verdict,
    /// For a namespace that a controller made: what for.
    pub(crate) project_namespace: Option<Box<ProjectNamespace>>,
    /// Whether it is a namespace that OpenChoreo made. Ours name their organization.
    pub(crate) is_inherited: bool,
    /// For a shared object: all of it.
    pub(crate) body: Option<Json>,
}

impl Versioned for Live {
    fn version(&self) -> u64 {
        self.version
    }
}

impl Live {
    /// Whether it is a Job with a pod that runs.
    pub(crate) fn has_a_running_pod(&self) -> bool {
        let status = self.status.as_ref().map(Json::value).unwrap_or_default();
        !self.verdict.has_ended && status["ready"].as_i64() > Some(0)
    }
    pub(crate) fn of(profile: &Profile, kind: &GroupKind, object: DynamicObject) -> Self {
        let meta = &object.metadata;
        let label = |key: &str| labels::get(&meta.labels, key);
        let mark = |key: &str| labels::get(&meta.annotations, key).or(label(key));
        let fields = applied_fields(meta, profile.manager);
        let holder = label(&profile.label("namespace")).zip(label(&profile.label("name")));
        let project_namespace = if *kind == kinds::NAMESPACE {
            ProjectNamespace::of(meta)
        } else {
            None
        };
        let unowned = holder.is_none() && meta.owner_references.as_ref().is_none_or(Vec::is_empty);
        Self {
            version: version_of(meta),
            uid: meta.uid.clone().unwrap_or_default(),
            holder: holder.map(|(namespace, name)| Name::new(namespace, name)),
            organization: organization_of(meta).map(String::from),
            claim: if unowned {
                meta.labels.as_ref().and_then(profile.claim)
            } else {
                None
            },
            run_of: label("uuid").map(String::from),
            id: label(&profile.label("resource-id")).map(String::from),
            digest: labels::get(&meta.annotations, DIGEST).map(String::from),
            fingerprint: fields.map(|fields| names::digest(&fields.to_string(), 12)),
            rival: last_rival(meta, profile.manager),
            terminating: meta.deletion_timestamp.is_some(),
            keep: mark(labels::PRUNE) == Some("disabled") || project_namespace.is_some(),
            adopts: mark(labels::ADOPT) == Some("true"),
            is_hook: mark(labels::ONCE) == Some("true") && mark(labels::WAVE).is_some(),
            expires: !object.data["spec"][TIME_TO_LIVE].is_null(),
            replicas: own_replicas(fields, &object),
            size: object.data["spec"]["resources"]["requests"]["storage"]
                .as_str()
                .map(Into::into),
            is_moving: mark(labels::MOVING).is_some(),
            is_restored: mark(labels::RESTORED_BY).is_some(),
            data_id: mark(labels::DATA_ID).map(Into::into),
            ungenerated: ungenerated_keys(kind, &object).into(),
            status: object
                .data
                .get("status")
                .filter(|status| status.as_object().is_some_and(|map| !map.is_empty()))
                .map(Json::from),
            verdict: Verdict::of_object(kind, &object),
            is_inherited: project_namespace.is_some() && label(labels::ORGANIZATION).is_none(),
            project_namespace: project_namespace.map(Box::new),
            body: label(SHARED_BY).map(|_| {
                let mut body = object.data.clone();
                body["metadata"] =
                    json!({ "labels": meta.labels, "annotations": meta.annotations });
                body.into()
            }),
        }
    }
}

/// It is applied only once a Job's end is recorded, so that no Job goes before we know how it ended.
pub const TIME_TO_LIVE: &str = "ttlSecondsAfterFinished";

/// An object's replica count, if that is among the `fields` that we hold.
fn own_replicas(fields: Option<&serde_json::Value>, object: &DynamicObject) -> Option<i64> {
    fields?["f:spec"].get("f:replicas")?;
    object.data["spec"]["replicas"].as_i64()
}

/// What tells whether an object has changed: the digest of what was last applied to it. A Secret's would let a reader
/// of the inventory test guesses, so its resource version stands for it.
pub fn content(kind: &GroupKind, digest: Option<&str>, version: u64) -> Option<String> {
    if *kind == kinds::SECRET {
        Some(version.to_string())
    } else {
        digest.map(String::from)
    }
}

/// The keys that a Secret asks for and does not have.
fn ungenerated_keys(kind: &GroupKind, secret: &DynamicObject) -> Vec<String> {
    let asked = if *kind == kinds::SECRET {
        labels::get(&secret.metadata.annotations, labels::GENERATED_KEYS)
    } else {
        None
    };
    let keys = asked
        .into_iter()
        .flat_map(|keys| keys.split(','))
        .map(str::trim);
    keys.filter(|key| !key.is_empty() && secret.data["data"][key].is_null())
        .map(String::from)
        .collect()
}

/// The fields that `manager` holds by its last apply.
fn applied_fields<'a>(
    meta: &'a kube::api::ObjectMeta,
    manager: &str,
) -> Option<&'a serde_json::Value> {
    let applied = meta.managed_fields.iter().flatten().find(|entry| {
        entry.manager.as_deref() == Some(manager)
            && entry.operation.as_deref() == Some("Apply")
            && entry.subresource.as_deref().unwrap_or_default().is_empty()
    })?;
    applied.fields_v1.as_ref().map(|fields| &fields.0)
}

/// The field manager other than `manager` that last wrote more than the status.
fn last_rival(meta: &kube::api::ObjectMeta, manager: &str) -> Option<String> {
    let all = meta.managed_fields.iter().flatten();
    let rivals = all.filter(|entry| {
        entry.manager.as_deref() != Some(manager) && entry.subresource.as_deref() != Some("status")
    });
    // A write through `scale` leaves no time, and is likelier to be the recent one.
    rivals
        .max_by_key(|entry| (entry.time.is_none(), entry.time.clone()))?
        .manager
        .clone()
}

/// The organization that any of our controllers has put an object on the plane for.
fn organization_of(meta: &kube::api::ObjectMeta) -> Option<&str> {
    let owners = ["release", "deployment", "endpoint", "project", "build"]
        .map(|owner| format!("openchoreo.dev/{owner}-namespace"));
    let others = [SHARED_BY, labels::ORGANIZATION, "organization-name"];
    owners
        .iter()
        .map(String::as_str)
        .chain(others)
        .find_map(|key| labels::get(&meta.labels, key))
}

//! Turns an owner's manifests into what is sent to a plane. Pure.

use std::collections::BTreeSet;

use api_types::{Problem, Reason, ResourceRecord, items, labels, names, text};
use base64::{Engine, prelude::BASE64_STANDARD};
use controller_runtime::Name;
use serde_json::{Map, Value, json};
use validation::wave_of;

use crate::{
    DesiredState, GroupKind, ObjectKey, Profile,
    discovery::Discovery,
    kinds,
    live::{DIGEST, SHARED_BY, TIME_TO_LIVE},
};

/// One object, ready to be sent.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub id: String,
    pub key: ObjectKey,
    pub version: String,
    /// The manifest, with our labels and its digest.
    pub body: Value,
    pub digest: String,
    /// Ensured by several owners, and in none's inventory.
    pub shared: bool,
}

impl Wanted {
    /// Whether an annotation, or a label, of this key says `"true"`.
    pub fn asks(&self, key: &str) -> bool {
        ["annotations", "labels"]
            .iter()
            .any(|place| self.body["metadata"][place][key] == "true")
    }

    /// The wave that it is applied in.
    pub fn wave(&self) -> i32 {
        wave_of(&self.body).unwrap_or_default()
    }

    /// Whether Kubernetes would delete it some time after it has ended.
    pub fn expires(&self) -> bool {
        self.key.kind == kinds::JOB && !self.body["spec"][TIME_TO_LIVE].is_null()
    }

    /// Whether it has run to its end with this very content, or with any if it runs once and succeeded.
    pub fn has_ended(&self, record: Option<&ResourceRecord>) -> bool {
        let has_succeeded = |record: &ResourceRecord| {
            record.ended.is_some() && record.health_status == Some(api_types::Health::Healthy)
        };
        record.is_some_and(|record| {
            record.ended.as_ref() == Some(&self.digest)
                || (self.asks(labels::ONCE) && has_succeeded(record))
        })
    }

    /// The objects that this policy guards, or that this autoscaler scales.
    pub fn targets(&self) -> impl Iterator<Item = ObjectKey> {
        let spec = &self.body["spec"];
        items(&spec["targetRefs"])
            .iter()
            .chain([&spec["targetRef"], &spec["scaleTargetRef"]])
            .filter_map(|target| {
                let kind = GroupKind::of(target).map(|(kind, _)| kind);
                let kind = kind.or_else(|| {
                    Some(GroupKind::new(
                        target["group"].as_str()?,
                        target["kind"].as_str()?,
                    ))
                })?;
                Some(ObjectKey::new(
                    kind,
                    &self.key.name.namespace,
                    target["name"].as_str()?,
                ))
            })
    }

    /// `message` without any of this Secret's values.
    pub fn redact(&self, mut message: String) -> String {
        let data = if self.key.kind == kinds::SECRET {
            self.body["data"].as_object()
        } else {
            None
        };
        for encoded in data.into_iter().flatten().map(|(_, value)| text(value)) {
            let plain =
                String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap_or_default())
                    .into_owned();
            for value in [encoded, &plain]
                .into_iter()
                .filter(|value| value.len() > 2)
            {
                message = message.replace(value, "(hidden)");
            }
        }
        message
    }
}

/// What an owner wants of one plane.
#[derive(Default)]
pub struct DesiredObjects {
    pub objects: Vec<Wanted>,
    /// What can't be sent, because its kind is not served. A route that one of these guards is held back.
    pub unserved: Vec<Wanted>,
    /// One for each manifest that is not in `objects`.
    pub problems: Vec<Problem>,
    /// Objects that are not created yet, each with what it waits for.
    pub waiting: Vec<(ObjectKey, Problem)>,
}

/// Checks each manifest, and gives it its namespace, its owner's labels and its digest.
pub fn prepare(
    profile: &Profile,
    owner: &Name,
    uid: &str,
    desired_state: &DesiredState,
    discovery: &Discovery,
) -> DesiredObjects {
    let mut desired = DesiredObjects {
        waiting: desired_state.waiting.clone(),
        ..Default::default()
    };
    let mut ids = BTreeSet::new();
    let mut keys = BTreeSet::new();
    let own = desired_state
        .own_namespaces
        .first()
        .map_or("", |own| own.namespace.as_str());
    let owned = desired_state
        .objects
        .iter()
        .map(|(id, manifest)| (id.as_str(), manifest, false));
    let shared = desired_state
        .shared
        .iter()
        .map(|manifest| (text(&manifest["kind"]), manifest, true));
    for (id, manifest, shared) in owned.chain(shared) {
        let prepared = clean(manifest).and_then(|(kind, version, body)| {
            let key = key_of(kind, &body, own, discovery);
            if !shared && !ids.insert(id) {
                return Err("its id is used twice; give each entry its own".into());
            }
            if !keys.insert(key.clone()) {
                return Err(format!("{key} is listed twice; remove one"));
            }
            let wanted = Wanted {
                id: id.into(),
                key,
                version,
                body,
                digest: String::new(),
                shared,
            };
            Ok(marked(wanted, profile, owner, uid))
        });
        match prepared {
            Ok(wanted) => desired.add(wanted, desired_state, own, discovery),
            Err(cause) => desired.problems.push(Problem::stalled(
                Reason::InvalidResource,
                format!("resource {id:?}: {cause}"),
            )),
        }
    }
    desired
}

/// An object that names no namespace goes into `own`, unless its kind has none.
fn key_of(kind: GroupKind, body: &Value, own: &str, discovery: &Discovery) -> ObjectKey {
    let is_namespaced = discovery.find(&kind).is_none_or(|served| served.namespaced);
    let namespace = match text(&body["metadata"]["namespace"]) {
        _ if !is_namespaced => "",
        "" => own,
        named => named,
    };
    ObjectKey::new(kind, namespace, text(&body["metadata"]["name"]))
}

fn marked(mut wanted: Wanted, profile: &Profile, owner: &Name, uid: &str) -> Wanted {
    let marks = if wanted.shared {
        labels::of([(SHARED_BY, &*owner.namespace)])
    } else {
        let mut marks = profile.marks(owner, uid);
        marks.extend(labels::of([
            (labels::MANAGED_BY, profile.manager),
            (&profile.label("resource-id"), &wanted.id),
        ]));
        marks
    };
    let metadata = &mut wanted.body["metadata"];
    for (label, value) in marks {
        metadata["labels"][label] = value.into();
    }
    metadata["namespace"] = (&*wanted.key.name.namespace).into();
    wanted.digest = names::digest(&wanted.body.to_string(), 16);
    wanted.body["metadata"]["annotations"][DIGEST] = wanted.digest.clone().into();
    wanted
}

impl DesiredObjects {
    /// Takes an object, unless the plane lacks its kind or confines its owner to the namespace `own`.
    fn add(
        &mut self,
        wanted: Wanted,
        desired_state: &DesiredState,
        own: &str,
        discovery: &Discovery,
    ) {
        let served = discovery.find(&wanted.key.kind);
        if served.is_none_or(|served| !served.versions.contains(&wanted.version)) {
            self.problems.push(unserved(&wanted, desired_state));
            self.unserved.push(wanted);
        } else if desired_state.confined && *wanted.key.name.namespace != *own {
            let rule = "the plane's policy.confineToProject allows only objects in the project's namespace";
            let message = format!("resource {:?}: {}: {rule}", wanted.id, wanted.key);
            self.problems
                .push(Problem::stalled(Reason::NotPermitted, message));
        } else if wanted.asks(labels::CONFINED) && *wanted.key.name.namespace != *own {
            let rule = "only a ClusterComponentType or a ClusterTrait may make an object outside the project's namespace";
            self.problems.push(Problem::stalled(
                Reason::NotPermitted,
                format!("resource {:?}: {}: {rule}", wanted.id, wanted.key),
            ));
        } else {
            self.objects.push(wanted);
        }
    }
}

/// An owner's objects as a plane would get them, without the two marks that depend on the owner's UID.
pub fn preview(
    profile: &Profile,
    organization: &str,
    owner: &str,
    desired_state: &DesiredState,
) -> Result<Vec<Value>, Problem> {
    let discovery = Discovery::assuming(
        desired_state
            .objects
            .iter()
            .map(|(_, manifest)| manifest)
            .chain(&desired_state.shared),
    );
    let desired = prepare(
        profile,
        &Name::new(organization, &names::label_value(owner)),
        "",
        desired_state,
        &discovery,
    );
    Problem::join(desired.problems)?;
    let unmarked = |Wanted { mut body, .. }: Wanted| {
        for (place, key) in [
            ("labels", profile.label("uid")),
            ("annotations", DIGEST.into()),
        ] {
            if let Some(map) = body["metadata"][place].as_object_mut() {
                map.remove(&key);
            }
        }
        if let Some(meta) = body["metadata"].as_object_mut() {
            meta.retain(|_, value| *value != "" && *value != json!({}));
        }
        body
    };
    Ok(desired
        .objects
        .into_iter()
        .filter(|wanted| !wanted.shared)
        .map(unmarked)
        .collect())
}

fn unserved(wanted: &Wanted, desired_state: &DesiredState) -> Problem {
    let Wanted {
        id, key, version, ..
    } = wanted;
    let defines = |(_, manifest): &(String, Value)| {
        manifest["kind"] == *kinds::DEFINITION.kind
            && (
                text(&manifest["spec"]["group"]),
                text(&manifest["spec"]["names"]["kind"]),
            ) == (&key.kind.group, &key.kind.kind)
    };
    if desired_state.objects.iter().any(defines) {
        Problem::progressing(
            Reason::ResourceHealthProgressing,
            format!("resource {id:?} waits for its CRD to be established"),
        )
    } else {
        Problem::retry(
            Reason::UnknownKind,
            format!(
                "resource {id:?}: the plane does not serve {} in version {version}; install its CRD, or correct it",
                key.kind
            ),
        )
    }
}

/// The fields of `metadata` that an owner may set.
const KEPT: [&str; 6] = [
    "name",
    "namespace",
    "labels",
    "annotations",
    "finalizers",
    "ownerReferences",
];
const SERVER_SET: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

/// Drops what a server sets, so that a pasted object applies, and folds a Secret's `stringData` into `data`.
fn clean(manifest: &Value) -> Result<(GroupKind, String, Value), String> {
    let (kind, version) =
        GroupKind::of(manifest).ok_or("the object needs an apiVersion and a kind")?;
    templates::Expression::check_annotations(manifest)?;
    wave_of(manifest)?;
    let mut body: Map<String, Value> = manifest.as_object().cloned().unwrap_or_default();
    body.remove("status");
    let metadata = body
        .get_mut("metadata")
        .and_then(Value::as_object_mut)
        .ok_or("the object needs metadata.name")?;
    metadata.retain(|key, value| {
        !(SERVER_SET.contains(&key.as_str()) || KEPT.contains(&key.as_str()) && value.is_null())
    });
    // Both go into the request's URL.
    let name = metadata
        .get("name")
        .and_then(Value::as_str)
        .filter(|name| !name.is_empty())
        .ok_or("the object needs metadata.name")?;
    if [".", ".."].contains(&name) || name.contains(['/', '%']) {
        return Err(format!("metadata.name: {name:?} is not a valid name"));
    }
    if let Some(namespace) = metadata.get("namespace").filter(|ns| {
        !ns.as_str()
            .is_some_and(|ns| ns.is_empty() || names::is_dns_label(ns))
    }) {
        return Err(format!(
            "metadata.namespace: {namespace} is not a valid name"
        ));
    }
    for place in ["labels", "annotations"] {
        if let Some(map) = metadata.get_mut(place) {
            map.as_object_mut()
                .ok_or(format!("metadata.{place}: it must be a map"))?
                .retain(|key, _| ![labels::LAST_APPLIED, DIGEST].contains(&key.as_str()));
        }
    }
    // It is its own proof that it has run, for as long as it is wanted.
    if manifest["metadata"]["annotations"][labels::ONCE] == "true"
        && let Some(spec) = body.get_mut("spec").and_then(Value::as_object_mut)
    {
        spec.remove(TIME_TO_LIVE);
    }
    if kind == kinds::SECRET {
        fold_string_data(&mut body)?;
    }
    Ok((kind, version.into(), body.into()))
}

/// The server never shows `stringData` back, so it would not remove a key that was set that way.
fn fold_string_data(secret: &mut Map<String, Value>) -> Result<(), String> {
    let mut data = Map::new();
    for (field, encoded) in [("data", true), ("stringData", false)] {
        let entries = secret
            .remove(field)
            .filter(|entries| !entries.is_null())
            .unwrap_or(json!({}));
        for (key, value) in entries
            .as_object()
            .ok_or(format!("{field}: it must be a map"))?
        {
            // Checked here, since the server's own complaint would quote the value.
            let value = value.as_str().ok_or(format!(
                "{field}.{key}: it must be a string; put it in quotes"
            ))?;
            let bytes = if encoded {
                BASE64_STANDARD
                    .decode(value.replace(['\r', '\n'], ""))
                    .map_err(|_| format!("data.{key}: it is not base64"))?
            } else {
                value.into()
            };
            data.insert(key.clone(), json!(BASE64_STANDARD.encode(bytes)));
        }
    }
    if !data.is_empty() {
        secret.insert("data".into(), data.into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(rest: Value) -> Result<Value, String> {
        let mut manifest =
            json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "s" } });
        for (key, value) in rest.as_object().unwrap() {
            manifest[key] = value.clone();
        }
        clean(&manifest).map(|(_, _, body)| body)
    }

    #[test]
    fn string_data_wins_and_ends_up_in_data() {
        let body =
            secret(json!({ "data": { "a": "YQ==", "b": "Yg==" }, "stringData": { "b": "c" } }))
                .unwrap();
        assert_eq!(
            (&body["data"], body.get("stringData")),
            (&json!({ "a": "YQ==", "b": "Yw==" }), None)
        );
    }

    #[test]
    fn a_bad_value_is_named_and_not_quoted() {
        assert_eq!(
            secret(json!({ "stringData": { "pin": 1234 } })).unwrap_err(),
            "stringData.pin: it must be a string; put it in quotes"
        );
        assert_eq!(
            secret(json!({ "data": { "pin": "12 34!" } })).unwrap_err(),
            "data.pin: it is not base64"
        );
    }

    #[test]
    fn a_name_cannot_leave_its_place_in_the_url() {
        for metadata in [
            json!({ "name": "../x" }),
            json!({ "name": ".." }),
            json!({ "name": "s", "namespace": "a/secrets" }),
            json!(7),
        ] {
            assert!(
                secret(json!({ "metadata": metadata })).is_err(),
                "{metadata}"
            );
        }
    }
}

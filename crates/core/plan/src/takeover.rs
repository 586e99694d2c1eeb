//! What is kept of a Release that OpenChoreo wrote: its hosts, and its pods.
//!
//! Both are noted on the Release in the write that first changes it, so no interruption can lose them.

use api_types::{FormerHost, items, names, text};
use render::{Manifest, canary};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What is kept of OpenChoreo's Release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Takeover {
    pub hosts: Vec<FormerHost>,
    /// A hash of the pod template that we render, for as long as OpenChoreo's stands in for it.
    pub(crate) pods: Option<String>,
}

/// We leave an object's namespace to the Release.
pub(crate) fn is_inherited(object: &Value) -> bool {
    object["metadata"]["namespace"].is_string()
}

/// Where an object of this kind has its pod template.
pub fn pods_at(object: &Value) -> Option<&'static str> {
    match text(&object["kind"]) {
        "Deployment" | "StatefulSet" | "DaemonSet" => Some("/spec/template"),
        "CronJob" => Some("/spec/jobTemplate/spec/template"),
        _ => None,
    }
}

impl Takeover {
    /// Puts OpenChoreo's pod template in the place of ours, if the two meant the same and ours has not changed since.
    pub fn keep_pods(&mut self, old: &[Manifest], new: &mut [Manifest]) {
        let noted = self.pods.take();
        let runs = |object: &Value| pods_at(object).is_some() && !canary::is_of_a_candidate(object);
        let Some((_, was)) = old
            .iter()
            .find(|(_, object)| runs(object) && (noted.is_some() || is_inherited(object)))
        else {
            return;
        };
        let now = new
            .iter_mut()
            .map(|(_, object)| object)
            .find(|object| object["kind"] == was["kind"]);
        let place = pods_at(was).unwrap_or_default();
        let Some((theirs, ours)) = was
            .pointer(place)
            .zip(now.and_then(|now| now.pointer_mut(place)))
        else {
            return;
        };
        let digest = names::digest(&ours.to_string(), 16);
        if noted.as_ref() == Some(&digest)
            || (is_inherited(was) && pod_differences(theirs, ours).is_empty())
        {
            *ours = render::tidy(theirs.clone());
            self.pods = Some(digest);
        }
    }

    /// As the Release keeps it. `None` if nothing is kept.
    pub fn as_annotation(&self) -> Option<String> {
        (*self != Self::default()).then(|| json!(self).to_string())
    }
}

/// The fields in which two pod templates differ, but for the order of lists and for how the same image is pulled.
pub fn pod_differences(theirs: &Value, ours: &Value) -> Vec<String> {
    let mut ours = ours.clone();
    if theirs["spec"]["imagePullSecrets"].is_null() {
        ours["spec"]["imagePullSecrets"].take();
    }
    for container in ours
        .pointer_mut("/spec/containers")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        let their_own = items(&theirs["spec"]["containers"])
            .iter()
            .find(|found| found["name"] == container["name"]);
        if let Some(image) = their_own
            .map(|found| text(&found["image"]))
            .filter(|image| text(&container["image"]).ends_with(&format!("/{image}")))
        {
            container["image"] = image.into();
        }
    }
    differences("", theirs, &ours)
}

/// The paths at which two values differ. Entries that have names are matched by those, and nothing equals empty.
pub fn differences(path: &str, old: &Value, new: &Value) -> Vec<String> {
    let by_name = |value: &Value| match value {
        Value::Array(entries) if !path.ends_with("initContainers") => entries
            .iter()
            .map(|entry| Some((entry["name"].as_str()?.to_owned(), entry.clone())))
            .collect(),
        Value::Object(fields) => Some(fields.clone()),
        Value::Null => Some(serde_json::Map::new()),
        _ => None,
    };
    let is_blank = |value: &Value| {
        value.is_null() || *value == "" || (*value == false && path.ends_with(".suspend"))
    };
    let Some((old, new)) = by_name(old).zip(by_name(new)) else {
        return Vec::from_iter(
            (old != new && !(is_blank(old) && is_blank(new)))
                .then(|| path.trim_start_matches('.').into()),
        );
    };
    let keys = std::collections::BTreeSet::from_iter(old.keys().chain(new.keys()));
    let below = |key: &String| {
        let [old, new] = [&old, &new].map(|fields| fields.get(key).unwrap_or(&Value::Null));
        differences(&format!("{path}.{key}"), old, new)
    };
    keys.into_iter().flat_map(below).collect()
}

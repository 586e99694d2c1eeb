//! Why a workload's pods don't start. A namespace's pods are watched only while something there is not healthy.

use std::{collections::BTreeMap, sync::Arc};

use api_types::{items, text};
use controller_kit::{
    Hub, Name, Reader, Topic,
    watch::{self, Event, Target},
};
use k8s_openapi::api::core::v1::Pod;
use kube::{Client, api::DynamicObject};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::{health::PodOwner, kind_watch::Progress};

/// The reason and message of a pod that can't start. Both stay the same while the kubelet cycles through its retries.
pub fn trouble(status: &Value) -> Option<(String, String)> {
    items(&status["initContainerStatuses"]).iter().chain(items(&status["containerStatuses"])).find_map(|container| {
        let (name, waiting) = (text(&container["name"]), &container["state"]["waiting"]);
        let restarting = container["ready"] != true && container["restartCount"].as_i64() > Some(1);
        let (reason, cause) = match text(&waiting["reason"]) {
            "ErrImagePull" | "ImagePullBackOff" => {
                ("ImagePullBackOff", format!("can't pull {}", text(&container["image"])))
            }
            reason @ ("InvalidImageName"
            | "ErrImageNeverPull"
            | "CreateContainerConfigError"
            | "CreateContainerError") => (reason, format!("can't start: {}", text(&waiting["message"]))),
            reason if reason == "CrashLoopBackOff" || restarting => {
                ("CrashLoopBackOff", "keeps crashing; see its log".into())
            }
            _ => return None,
        };
        Some((reason.into(), format!("container {name} {cause}")))
    })
}

#[derive(PartialEq)]
struct Troubled {
    controller: String,
    revision: Option<String>,
    trouble: (String, String),
}

impl Troubled {
    fn of(pod: &DynamicObject) -> Option<Self> {
        let meta = Some(&pod.metadata).filter(|meta| meta.deletion_timestamp.is_none())?;
        Some(Self {
            trouble: trouble(&pod.data["status"])?,
            controller: meta.owner_references.as_ref()?.first()?.name.clone(),
            revision: api_types::labels::get(&meta.labels, "controller-revision-hash").map(String::from),
        })
    }
}

pub struct PodWatch {
    troubled: Arc<Mutex<BTreeMap<Name, Troubled>>>,
    progress: Progress,
    topic: Topic,
    _task: AbortOnDropHandle<()>,
}

impl PodWatch {
    pub fn start(client: &Client, namespace: &str, hub: Hub, topic: Topic) -> Self {
        let (troubled, progress) = (Arc::<Mutex<BTreeMap<Name, Troubled>>>::default(), Progress::default());
        let (known, report, mut listed) = (troubled.clone(), progress.clone(), BTreeMap::new());
        let task = Target::new(client, watch::resource::<Pod>(), namespace).follow(move |event| {
            let mut known = known.lock();
            let changed = match &event {
                Ok(Event::Init) => {
                    listed.clear();
                    false
                }
                Ok(Event::InitApply(pod)) => {
                    listed.extend(Troubled::of(pod).map(|found| (Name::of(&pod.metadata), found)));
                    false
                }
                Ok(Event::InitDone) => std::mem::replace(&mut *known, std::mem::take(&mut listed)) != *known,
                Ok(Event::Apply(pod)) if let Some(found) = Troubled::of(pod) => {
                    let name = Name::of(&pod.metadata);
                    known.insert(name.clone(), found).as_ref() != known.get(&name)
                }
                Ok(Event::Apply(pod) | Event::Delete(pod)) => known.remove(&Name::of(&pod.metadata)).is_some(),
                Err(_) => false,
            };
            report.note(&event);
            if changed {
                hub.notify(topic);
            }
        });
        Self { troubled, progress, topic, _task: AbortOnDropHandle::new(tokio::spawn(task)) }
    }

    pub async fn trouble_of(&self, read: &Reader, owner: &PodOwner) -> Option<(String, String)> {
        read.follow(self.topic);
        self.progress.listed().await.ok()?;
        let is_owned = |pod: &&Troubled| {
            let parent = if owner.exact {
                Some(pod.controller.as_str())
            } else {
                pod.controller.rsplit_once('-').map(|(stem, _)| stem)
            };
            parent == Some(&owner.name) && (owner.revision.is_none() || owner.revision == pod.revision)
        };
        self.troubled.lock().values().find(is_owned).map(|pod| pod.trouble.clone())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_kubelets_retries_read_as_one_trouble() {
        let of = |state: Value, restarts: i64| {
            trouble(
                &json!({ "containerStatuses": [{ "name": "main", "image": "i", "state": state, "restartCount": restarts }] }),
            )
        };
        let waiting = |reason: &str| json!({ "waiting": { "reason": reason, "message": reason } });
        assert_eq!(
            of(waiting("ErrImagePull"), 0),
            Some(("ImagePullBackOff".into(), "container main can't pull i".into()))
        );
        assert_eq!(of(waiting("ErrImagePull"), 0), of(waiting("ImagePullBackOff"), 0));
        assert_eq!(of(waiting("CrashLoopBackOff"), 2), of(json!({ "running": {} }), 3));
        assert_eq!(of(waiting("ContainerCreating"), 0), None);
    }
}

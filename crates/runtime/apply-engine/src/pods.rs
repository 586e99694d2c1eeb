//! Why a workload's pods don't serve. A namespace's pods are watched only while something there is not healthy.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use api_types::{Problem, Reason, items, labels};
use controller_runtime::{
    Hub, Name, Reader, Topic,
    watch::{self, Detail, Event, Target},
};
use k8s_openapi::{
    api::core::v1::{self, Pod},
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{DynamicObject, ListParams, LogParams},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Cluster,
    causes::{Trouble, fatal_probe},
    health::PodOwner,
    kind_watch::Progress,
};

/// A pod that has been unready for this long is looked into, and again after each such time.
pub const RECHECK_INTERVAL: Duration = Duration::from_secs(10);
const QUOTED_LINES: i64 = 5;
const QUOTED_BYTES: usize = 600;

#[derive(Clone)]
struct Unready {
    uid: String,
    created: Timestamp,
    controller: String,
    revision: Option<String>,
    trouble: Option<Trouble>,
    /// What is said of a crash. It is asked once, so that it does not change with each restart.
    account: Arc<OnceCell<String>>,
}

impl Unready {
    fn of(pod: &DynamicObject) -> Option<Self> {
        let meta = Some(&pod.metadata).filter(|meta| meta.deletion_timestamp.is_none())?;
        let status = &pod.data["status"];
        let owner = meta.owner_references.as_ref()?.first()?;
        (status["phase"] != "Succeeded").then_some(())?;
        let failed_run = if owner.kind == "Job" {
            Trouble::of_failed_run(status)
        } else {
            None
        };
        let trouble = failed_run.or_else(|| Trouble::in_status(status));
        let is_ready = items(&status["conditions"])
            .iter()
            .any(|found| found["type"] == "Ready" && found["status"] == "True");
        (trouble.is_some() || !is_ready).then_some(())?;
        Some(Self {
            uid: meta.uid.clone()?,
            created: meta.creation_timestamp.as_ref()?.0,
            controller: owner.name.clone(),
            revision: labels::get(&meta.labels, "controller-revision-hash").map(String::from),
            trouble,
            account: Arc::default(),
        })
    }

    fn belongs_to(&self, owner: &PodOwner) -> bool {
        let stem = self.controller.rsplit_once('-').map(|(stem, _)| stem);
        let parent = if owner.exact {
            Some(self.controller.as_str())
        } else {
            stem
        };
        parent == Some(&owner.name) && (owner.revision.is_none() || owner.revision == self.revision)
    }
}

type Pods = BTreeMap<Name, Unready>;

/// Says whether the pod's trouble has changed. That a pod is merely not ready yet wakes nobody.
fn note(known: &mut Pods, name: Name, now: Option<Unready>) -> bool {
    let same = |old: &Unready| {
        now.as_ref()
            .is_some_and(|now| now.uid == old.uid && now.trouble == old.trouble)
    };
    if known.get(&name).is_some_and(same) {
        return false;
    }
    let troubled = [known.remove(&name).as_ref(), now.as_ref()]
        .into_iter()
        .flatten()
        .any(|pod| pod.trouble.is_some());
    known.extend(now.map(|now| (name, now)));
    troubled
}

/// The pods of one namespace that are not ready.
pub struct PodWatch {
    unready: Arc<Mutex<Pods>>,
    progress: Progress,
    topic: Topic,
    _task: AbortOnDropHandle<()>,
}

impl PodWatch {
    /// Starts to watch.
    pub fn start(client: &Client, namespace: &str, hub: Hub, topic: Topic) -> Self {
        let unready = Arc::<Mutex<Pods>>::default();
        let progress = Progress::default();
        let known = unready.clone();
        let report = progress.clone();
        let mut listed = Pods::new();
        let task = Target::new(client, watch::resource::<Pod>(), namespace)
            .detail(Detail::Unmanaged)
            .follow(move |event| {
                let mut known = known.lock();
                let mut changed = false;
                match &event {
                    Ok(Event::Init) => listed.clear(),
                    Ok(Event::InitApply(pod)) => listed
                        .extend(Unready::of(pod).map(|found| (Name::of(&pod.metadata), found))),
                    Ok(Event::InitDone) => {
                        for name in Vec::from_iter(known.keys().chain(listed.keys()).cloned()) {
                            changed |= note(&mut known, name.clone(), listed.get(&name).cloned());
                        }
                        listed.clear();
                    }
                    Ok(Event::Apply(pod)) => {
                        changed = note(&mut known, Name::of(&pod.metadata), Unready::of(pod))
                    }
                    Ok(Event::Delete(pod)) => {
                        changed = note(&mut known, Name::of(&pod.metadata), None)
                    }
                    Err(_) => {}
                }
                report.note(&event);
                if changed {
                    hub.notify(topic);
                }
            });
        Self {
            unready,
            progress,
            topic,
            _task: AbortOnDropHandle::new(tokio::spawn(task)),
        }
    }

    /// A cause that only events tell of is found after [`RECHECK_INTERVAL`], and wakes nobody when it changes.
    pub async fn trouble_of(
        &self,
        cluster: &Cluster,
        read: &Reader,
        owner: &PodOwner,
    ) -> Option<Trouble> {
        read.follow(self.topic);
        self.progress.listed().await.ok()?;
        let (name, pod) = {
            let unready = self.unready.lock();
            let own = unready.iter().filter(|(_, pod)| pod.belongs_to(owner));
            own.min_by_key(|(_, pod)| (pod.trouble.is_none(), pod.created))
                .map(|(name, pod)| (name.clone(), pod.clone()))?
        };
        let inquiry = Inquiry {
            cluster,
            name: &name,
            uid: &pod.uid,
        };
        let Some(mut trouble) = pod.trouble else {
            let is_late = Timestamp::now()
                .duration_since(pod.created)
                .try_into()
                .is_ok_and(|age: Duration| age >= RECHECK_INTERVAL);
            return if is_late {
                inquiry.waiting().await.ok()?
            } else {
                None
            };
        };
        if let Some(container) = &trouble.crashed {
            let account = pod
                .account
                .get_or_try_init(|| inquiry.crash(container))
                .await;
            trouble.message += account.map_or("; see its log", String::as_str);
        }
        Some(trouble)
    }
}

/// The requests about one pod that no watch can answer.
struct Inquiry<'a> {
    cluster: &'a Cluster,
    name: &'a Name,
    uid: &'a str,
}

impl Inquiry<'_> {
    fn api<K: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>>(
        &self,
    ) -> Api<K> {
        Api::namespaced(self.cluster.client().clone(), &self.name.namespace)
    }

    async fn pod(&self) -> Result<Value, Problem> {
        Ok(json!(
            self.cluster
                .ask("read a pod", self.api::<Pod>().get(&self.name.name))
                .await?
        ))
    }

    /// The newest first.
    async fn warnings(&self) -> Result<Vec<Value>, Problem> {
        let about =
            ListParams::default().fields(&format!("involvedObject.uid={},type=Warning", self.uid));
        let mut events = self
            .cluster
            .ask("list events", self.api::<v1::Event>().list(&about))
            .await?
            .items;
        events.sort_by_key(|event| {
            std::cmp::Reverse(event.last_timestamp.as_ref().map(|time| time.0))
        });
        Ok(events.iter().map(|event| json!(event)).collect())
    }

    async fn quotable(&self, pod: &Value, said: &str) -> Result<Option<String>, Problem> {
        self.cluster.quotable(pod, said, QUOTED_BYTES).await
    }

    async fn waiting(&self) -> Result<Option<Trouble>, Problem> {
        let pod = self.pod().await?;
        let mut found = Trouble::of_waiting(&pod["status"], &self.warnings().await?);
        if let Some(probe) = found
            .as_mut()
            .filter(|trouble| trouble.reason == Reason::ProbeFailing)
        {
            probe.message = self
                .quotable(&pod, &probe.message)
                .await?
                .unwrap_or("see the pod's events".into());
        }
        Ok(found)
    }

    /// The rest of the sentence that says that a container keeps crashing.
    async fn crash(&self, container: &str) -> Result<String, Problem> {
        let pod = self.pod().await?;
        if let Some(probe) = fatal_probe(&self.warnings().await?) {
            let said = self.quotable(&pod, probe).await?;
            return Ok(format!(
                ", since it fails a probe: {}",
                said.as_deref().unwrap_or("see the pod's events")
            ));
        }
        let lists =
            ["initContainerStatuses", "containerStatuses"].map(|list| items(&pod["status"][list]));
        let previous = lists
            .concat()
            .iter()
            .any(|found| found["name"] == container && found["state"]["running"].is_object());
        let params = LogParams {
            container: Some(container.into()),
            previous,
            tail_lines: Some(QUOTED_LINES),
            limit_bytes: Some(1 << 20),
            ..Default::default()
        };
        let log = self
            .cluster
            .ask(
                "read a log",
                self.api::<Pod>().logs(&self.name.name, &params),
            )
            .await?;
        // The kubelet answers so, as if it were the log, when the container has just been removed.
        if log.starts_with("unable to retrieve container logs") {
            return Err(Problem::retry(Reason::RequestFailed, log));
        }
        Ok(match self.quotable(&pod, &log).await? {
            Some(lines) if lines.is_empty() => "; it printed nothing".into(),
            Some(lines) => format!("; its last lines:\n{lines}"),
            None => "; see its log".into(),
        })
    }
}

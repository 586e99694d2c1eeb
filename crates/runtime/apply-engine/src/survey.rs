//! A few facts about objects on a plane that may be anyone's, kept current by a watch.

use std::sync::Arc;

use api_types::{Problem, Reason, version_of};
use controller_runtime::{
    Index, Mirror, Reader, Topic, Versioned,
    watch::{Detail, Target},
};
use kube::api::DynamicObject;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::{Cluster, GroupKind, kind_watch::Progress};

/// What to watch, and what to keep of it.
pub struct Subject {
    pub kind: GroupKind,
    pub labels: &'static str,
    pub fields: &'static str,
    pub read: fn(&DynamicObject) -> Facts,
}

/// What a survey keeps of one object, and the keys that it is found under.
#[derive(Default)]
pub struct Facts {
    /// What the object is found by.
    pub keys: Vec<String>,
    pub value: Value,
}

struct Entry {
    version: u64,
    keys: Box<[Topic]>,
    /// As JSON text. Each organization on a plane keeps those of all, so with twenty this saves 18 KiB for each route.
    value: Box<str>,
}

impl Versioned for Entry {
    fn version(&self) -> u64 {
        self.version
    }
}

#[derive(Default)]
struct Seen {
    mirror: Mirror<Entry>,
    by_key: Index,
}

pub(crate) struct Survey {
    pub resource: kube::api::ApiResource,
    progress: Progress,
    seen: Arc<Mutex<Seen>>,
    _task: AbortOnDropHandle<()>,
}

impl Cluster {
    /// The facts of the objects that have this key. Only a change of those wakes the reader.
    pub async fn survey(
        &self,
        read: &Reader,
        subject: &'static Subject,
        key: &str,
    ) -> Result<Vec<Value>, Problem> {
        let topic = Topic::of((self.topics.plane, &subject.kind, key));
        read.follow(topic);
        let Some(survey) = self.survey_of(subject) else {
            let doubt = || {
                Problem::retry(
                    Reason::UnknownKind,
                    format!("{} does not serve {} yet", self.plane, subject.kind),
                )
            };
            return self
                .lacks(&subject.kind)
                .await
                .then(Vec::new)
                .ok_or_else(doubt);
        };
        survey.progress.listed().await.map_err(|failure| {
            let problem =
                self.unreachable(format!("can't watch {}: {}", subject.kind, failure.cause));
            if failure.general {
                problem
            } else {
                problem.with_reason(Reason::WatchFailed)
            }
        })?;
        let seen = survey.seen.lock();
        Ok(seen
            .by_key
            .members(topic)
            .filter_map(|name| seen.mirror.get(name)?.value.parse().ok())
            .collect())
    }

    fn survey_of(&self, subject: &'static Subject) -> Option<Arc<Survey>> {
        let resource = self.discovery().resource(&subject.kind, None)?;
        let mut surveys = self.surveys.lock();
        let slot = surveys.entry((subject.kind.clone(), subject.fields));
        Some(
            slot.or_insert_with(|| Arc::new(self.start_survey(subject, resource)))
                .clone(),
        )
    }

    fn start_survey(&self, subject: &'static Subject, resource: kube::api::ApiResource) -> Survey {
        let progress = Progress::default();
        let seen = Arc::<Mutex<Seen>>::default();
        let report = progress.clone();
        let fed = seen.clone();
        let hub = self.hub.clone();
        let plane = self.topics.plane;
        let target = Target::new(&self.client, resource.clone(), "")
            .labels(subject.labels)
            .fields(subject.fields)
            .detail(Detail::Unmanaged);
        let task = target.follow(move |event| {
            let mut seen = fed.lock();
            report.note(&event);
            let digest = |object: DynamicObject| {
                let facts = (subject.read)(&object);
                let topic = |key: &String| Topic::of((plane, &subject.kind, key.as_str()));
                Entry {
                    version: version_of(&object.metadata),
                    keys: facts.keys.iter().map(topic).collect(),
                    value: facts.value.to_string().as_str().into(),
                }
            };
            for change in event
                .map(|event| seen.mirror.observe(event, digest))
                .unwrap_or_default()
            {
                let [old, new] = [&change.old, &change.new]
                    .map(|entry| entry.as_ref().map(|entry| (&entry.keys, &entry.value)));
                if old != new {
                    for (facts, is_present) in [(old, false), (new, true)] {
                        for topic in facts.iter().flat_map(|(keys, _)| keys.iter()) {
                            seen.by_key.set(*topic, &change.name, is_present);
                            hub.notify(*topic);
                        }
                    }
                }
            }
        });
        Survey {
            resource,
            progress,
            seen,
            _task: AbortOnDropHandle::new(tokio::spawn(task)),
        }
    }
}

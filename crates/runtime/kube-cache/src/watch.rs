//! One watch that never gives up.

use std::time::Duration;

use futures::StreamExt;
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject, PartialObjectMeta},
    core::DynamicResourceScope,
    runtime::watcher::{self, Error},
};
use serde::de::DeserializeOwned;
use serde_json::json;
use service_runtime::{Backoff, admin::Note, jittered};
use tokio::time::Instant;
pub use watcher::Event;

use crate::wire;

type Events = futures::stream::BoxStream<'static, watcher::Result<Event<DynamicObject>>>;

const FIRST_RETRY: Duration = Duration::from_millis(100);
/// A resumed watch that breaks again within this time was not really resumed.
const SOUND_AFTER: Duration = Duration::from_secs(10);

/// What to watch.
#[derive(Clone)]
pub struct Target {
    pub client: Client,
    pub resource: ApiResource,
    /// Empty for all namespaces, or for a kind that has none.
    pub namespace: String,
    pub config: watcher::Config,
    pub metadata_only: bool,
    detail: Detail,
}

/// How much of each object is read.
#[derive(Clone, Copy)]
pub enum Detail {
    Whole,
    /// All but `managedFields`.
    Unmanaged,
    Summary,
}

/// The API of a kind in one namespace, or in all if that is empty.
pub fn api(client: &Client, resource: &ApiResource, namespace: &str) -> Api<DynamicObject> {
    api_of(client, resource, namespace)
}

/// The API of a resource in a namespace, with objects read as `K`.
pub fn api_of<K>(client: &Client, resource: &ApiResource, namespace: &str) -> Api<K>
where
    K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>,
{
    match namespace {
        "" => Api::all_with(client.clone(), resource),
        namespace => Api::namespaced_with(client.clone(), namespace, resource),
    }
}

/// Describes a kind that has a Rust type.
pub fn resource<K: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
}

impl Target {
    /// Every object of a kind in a namespace, or in all if that is empty.
    pub fn new(client: &Client, resource: ApiResource, namespace: &str) -> Self {
        // A page is held in memory whole, as trees of maps.
        let config = watcher::Config::default().page_size(100);
        Self {
            client: client.clone(),
            resource,
            namespace: namespace.into(),
            config,
            metadata_only: false,
            detail: Detail::Whole,
        }
    }

    /// Narrows it by a label selector.
    pub fn labels(self, selector: &str) -> Self {
        Self {
            config: self.config.labels(selector),
            ..self
        }
    }

    /// Narrows it by a field selector.
    pub fn fields(self, selector: &str) -> Self {
        Self {
            config: self.config.fields(selector),
            ..self
        }
    }

    /// Sets how much of each object is read.
    pub fn detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// Asks the server for metadata alone.
    pub fn metadata_only(self) -> Self {
        Self {
            metadata_only: true,
            ..self
        }
    }

    /// Hands each event to `on`, and each refusal to list or watch. A watch that breaks is resumed from its
    /// version. If that fails too, the server may come back from a backup, so it lists again, and `InitDone` marks the
    /// recovery.
    pub async fn follow(self, mut on: impl FnMut(Result<Event<DynamicObject>, kube::Error>)) {
        // One object that makes `on` panic must not end the watch of all, which nobody would notice.
        let mut on = |event| {
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| on(event))).is_err() {
                tracing::error!(
                    kind = self.resource.kind,
                    "an event was dropped, since handling it panicked"
                );
            }
        };
        let mut backoff = Backoff::up_to(Duration::from_secs(8));
        let note = Note::new(
            "watches",
            || json!({ "kind": self.resource.kind, "namespace": self.namespace, "labels": self.config.label_selector }),
        );
        loop {
            let mut events = self.events();
            let mut resumed: Option<Instant> = None;
            while let Some(event) = events.next().await {
                note.set(|| json!({ "listing": matches!(event, Ok(Event::Init | Event::InitApply(_))), "error": event.as_ref().err().map(ToString::to_string) }));
                match event {
                    Ok(event) => {
                        if matches!(event, Event::Apply(_) | Event::Delete(_)) {
                            backoff.reset();
                        }
                        resumed = None;
                        on(Ok(event));
                    }
                    Err(Error::InitialListFailed(error)) => {
                        on(Err(error));
                        break;
                    }
                    Err(Error::WatchStartFailed(error)) if resumed.is_some() => {
                        on(Err(error));
                        break;
                    }
                    Err(_) if resumed.is_some_and(|at| at.elapsed() < SOUND_AFTER) => break,
                    Err(error) => {
                        tracing::debug!(kind = self.resource.kind, %error, "the watch broke");
                        tokio::time::sleep(jittered(FIRST_RETRY)).await;
                        resumed = Some(Instant::now());
                    }
                }
            }
            tokio::time::sleep(backoff.fail()).await;
        }
    }

    fn events(&self) -> Events {
        match self.detail {
            _ if self.metadata_only => {
                self.events_of(|partial: PartialObjectMeta<DynamicObject>| DynamicObject {
                    types: None,
                    metadata: partial.metadata,
                    data: serde_json::Value::Null,
                })
            }
            Detail::Whole => self.events_of(|read: wire::Whole| read.0),
            Detail::Unmanaged => self.events_of(|read: wire::Unmanaged| read.0),
            Detail::Summary => self.events_of(|read: wire::Summarised| read.0),
        }
    }

    fn events_of<K>(&self, convert: fn(K) -> DynamicObject) -> Events
    where
        K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>,
        K: Clone + DeserializeOwned + std::fmt::Debug + Send + 'static,
    {
        let convert = move |event| match event {
            Event::Apply(object) => Event::Apply(convert(object)),
            Event::Delete(object) => Event::Delete(convert(object)),
            Event::InitApply(object) => Event::InitApply(convert(object)),
            Event::Init => Event::Init,
            Event::InitDone => Event::InitDone,
        };
        let api = api_of::<K>(&self.client, &self.resource, &self.namespace);
        watcher::watcher(api, self.config.clone())
            .map(move |event| event.map(convert))
            .boxed()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use http::{Request, Response};
    use kube::client::Body;
    use parking_lot::Mutex;

    use super::*;

    /// What is asked for while the first few watches are refused, and how many errors the caller hears of.
    async fn asked(refusals: usize) -> (Vec<&'static str>, usize) {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = asked.clone();
        let server = tower::service_fn(move |request: Request<Body>| {
            let query = request.uri().query().unwrap_or_default();
            let is_watch = query.contains("watch=true") && query.contains("resourceVersion=7");
            log.lock()
                .push(if is_watch { "watch from 7" } else { "list" });
            let watches = log.lock().iter().filter(|asked| **asked != "list").count();
            async move {
                if !is_watch {
                    Ok(Response::new(Body::from(
                        br#"{"metadata":{"resourceVersion":"7"},"items":[]}"#.to_vec(),
                    )))
                } else if watches <= refusals {
                    Err(std::io::Error::other("connection reset"))
                } else {
                    std::future::pending().await
                }
            }
        });
        let mut errors = 0;
        let target = Target::new(
            &Client::new(server, "default"),
            api_types::Kind::Release.resource(),
            "",
        );
        let following = target.follow(|event| errors += usize::from(event.is_err()));
        tokio::time::timeout(Duration::from_secs(60), following)
            .await
            .unwrap_err();
        (asked.lock().clone(), errors)
    }

    #[tokio::test(start_paused = true)]
    async fn a_watch_that_breaks_is_resumed_from_its_version() {
        assert_eq!(
            asked(1).await,
            (vec!["list", "watch from 7", "watch from 7"], 0)
        );
    }

    #[tokio::test(start_paused = true)]
    async fn one_that_can_not_be_resumed_is_reported_and_listed_again() {
        assert_eq!(
            asked(2).await,
            (
                vec![
                    "list",
                    "watch from 7",
                    "watch from 7",
                    "list",
                    "watch from 7"
                ],
                1
            )
        );
    }
}

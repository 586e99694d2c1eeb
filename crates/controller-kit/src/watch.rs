//! One watch that never gives up.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject, PartialObjectMeta},
    runtime::watcher::{self, Error},
};
pub use watcher::Event;

use serde_json::json;

use crate::{Backoff, admin::Note};

/// What to watch.
#[derive(Clone)]
pub struct Target {
    pub client: Client,
    pub resource: ApiResource,
    /// Empty for all namespaces, or for a kind that has none.
    pub namespace: String,
    pub config: watcher::Config,
    pub metadata_only: bool,
}

/// The API of a kind in one namespace, or in all if that is empty.
pub fn api(client: &Client, resource: &ApiResource, namespace: &str) -> Api<DynamicObject> {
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
    pub fn new(client: &Client, resource: ApiResource, namespace: &str) -> Self {
        // A page is held in memory whole, as trees of maps.
        let config = watcher::Config::default().page_size(100);
        Self { client: client.clone(), resource, namespace: namespace.into(), config, metadata_only: false }
    }

    pub fn labels(self, selector: &str) -> Self {
        Self { config: self.config.labels(selector), ..self }
    }

    pub fn fields(self, selector: &str) -> Self {
        Self { config: self.config.fields(selector), ..self }
    }

    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }

    /// Hands each event to `on`, and each refusal to list or watch. After an error it lists again, so that
    /// `InitDone` always marks the recovery.
    pub async fn follow(self, mut on: impl FnMut(Result<Event<DynamicObject>, kube::Error>)) {
        // One object that makes `on` panic must not end the watch of all, which nobody would notice.
        let mut on = |event| {
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| on(event))).is_err() {
                tracing::error!(kind = self.resource.kind, "an event was dropped, since handling it panicked");
            }
        };
        let mut backoff = Backoff::up_to(Duration::from_secs(8));
        let note = Note::new(
            "watches",
            || json!({ "kind": self.resource.kind, "namespace": self.namespace, "labels": self.config.label_selector }),
        );
        loop {
            let mut events = pin!(self.events());
            while let Some(event) = events.next().await {
                note.set(|| json!({ "listing": matches!(event, Ok(Event::Init | Event::InitApply(_))), "error": event.as_ref().err().map(ToString::to_string) }));
                match event {
                    Ok(event) => {
                        if matches!(event, Event::Apply(_) | Event::Delete(_)) {
                            backoff.reset();
                        }
                        on(Ok(event));
                    }
                    Err(Error::InitialListFailed(error) | Error::WatchStartFailed(error)) => {
                        on(Err(error));
                        break;
                    }
                    Err(error) => {
                        tracing::debug!(kind = self.resource.kind, %error, "the watch ended");
                        break;
                    }
                }
            }
            tokio::time::sleep(backoff.fail()).await;
        }
    }

    fn events(&self) -> impl futures::Stream<Item = watcher::Result<Event<DynamicObject>>> + use<> {
        if !self.metadata_only {
            return watcher::watcher(api(&self.client, &self.resource, &self.namespace), self.config.clone())
                .left_stream();
        }
        let api: Api<PartialObjectMeta<DynamicObject>> = match self.namespace.as_str() {
            "" => Api::all_with(self.client.clone(), &self.resource),
            namespace => Api::namespaced_with(self.client.clone(), namespace, &self.resource),
        };
        let whole = |partial: PartialObjectMeta<DynamicObject>| DynamicObject {
            types: None,
            metadata: partial.metadata,
            data: serde_json::Value::Null,
        };
        let convert = move |event| match event {
            Event::Apply(object) => Event::Apply(whole(object)),
            Event::Delete(object) => Event::Delete(whole(object)),
            Event::InitApply(object) => Event::InitApply(whole(object)),
            Event::Init => Event::Init,
            Event::InitDone => Event::InitDone,
        };
        watcher::watcher(api, self.config.clone()).map(move |event| event.map(convert)).right_stream()
    }
}

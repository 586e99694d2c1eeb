//! Kubernetes events, posted in the background so that they never hold up a reconcile.

use api_types::{API_VERSION, names, now};
use futures::StreamExt;
use hierarchy::Outline;
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
    jiff::Timestamp,
};
use kube::Api;
use tokio::sync::mpsc;

use crate::Writer;

/// Events beyond this many unposted ones are dropped; the conditions and the log still have their news.
const BACKLOG: usize = 4096;

#[derive(Clone)]
pub(crate) struct Events {
    sender: mpsc::Sender<Box<Event>>,
    service: &'static str,
}

impl Events {
    pub fn start(writer: &Writer) -> Self {
        let (sender, mut receiver) = mpsc::channel::<Box<Event>>(BACKLOG);
        let poster = writer.clone();
        tokio::spawn(futures::stream::poll_fn(move |task| receiver.poll_recv(task)).for_each_concurrent(
            2,
            move |event| {
                let api = Api::<Event>::namespaced(
                    poster.client.clone(),
                    event.metadata.namespace.as_deref().unwrap_or_default(),
                );
                let params = poster.post_params();
                async move {
                    // A namespace that is being deleted takes no events, so this is no alarm.
                    if let Err(problem) = Writer::call("post an event", api.create(&params, &event)).await {
                        tracing::debug!(%problem);
                    }
                }
            },
        ));
        Self { sender, service: writer.manager }
    }

    pub fn post(&self, about: &Outline, warning: bool, reason: &str, message: &str) {
        tracing::info!(warning, reason, "{message}");
        crate::metrics::METRICS
            .events
            .get_or_create(&[("type", if warning { "Warning" } else { "Normal" }.into()), ("reason", reason.into())])
            .inc();
        let stem = names::limited(200, &[&about.name]);
        let event = Event {
            metadata: ObjectMeta {
                // Names sort in the order of posting, which their times, in whole seconds, can't give.
                name: Some(format!("{stem}.{:x}", Timestamp::now().as_nanosecond())),
                namespace: Some(if about.kind.is_namespaced() { about.namespace.clone() } else { "default".into() }),
                ..Default::default()
            },
            involved_object: ObjectReference {
                api_version: Some(API_VERSION.into()),
                kind: Some(about.kind.name().into()),
                namespace: about.kind.is_namespaced().then(|| about.namespace.clone()),
                name: Some(about.name.clone()),
                uid: Some(about.uid.clone()),
                ..Default::default()
            },
            type_: Some(if warning { "Warning" } else { "Normal" }.into()),
            reason: Some(reason.into()),
            message: Some(message[..message.floor_char_boundary(1024)].into()),
            source: Some(EventSource { component: Some(self.service.into()), host: None }),
            reporting_component: Some(self.service.into()),
            first_timestamp: Some(now()),
            last_timestamp: Some(now()),
            count: Some(1),
            ..Default::default()
        };
        let _ = self.sender.try_send(Box::new(event));
    }
}

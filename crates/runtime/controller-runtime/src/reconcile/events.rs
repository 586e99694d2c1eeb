//! Kubernetes events, posted in the background so that they never hold up a reconcile.

use api_types::{Condition, Kind, READY, names};
use futures::StreamExt;
use hierarchy::Summary;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use kube_cache::Writer;
use service_runtime::metrics::METRICS;
use tokio::sync::mpsc;

/// Events beyond this many unposted ones are dropped; the conditions and the log still have their news.
const BACKLOG: usize = 4096;
/// The recorder adds the time to an object's name to make the event's, which may have 253 characters.
const LONGEST_NAME: usize = 236;
const LONGEST_NOTE: usize = 1024;

/// Whether its good news is that of its component or its Binding, which tell it.
pub(crate) fn is_a_part(about: &Summary) -> bool {
    match about.kind {
        Kind::Workload | Kind::DeploymentTrack | Kind::DeployableArtifact | Kind::Endpoint => true,
        Kind::Release => about.controller.is_some(),
        kind => Kind::RUNNABLES.contains(&kind),
    }
}

/// The changed conditions that get an event: each warning, each that ends one, and one of the others.
pub(super) fn news(about: &Summary, before: &[Condition], now: &[Condition]) -> Vec<Condition> {
    let old = |new: &Condition| before.iter().find(|old| old.r#type == new.r#type);
    let is_changed = |new: &&Condition| {
        old(new).is_none_or(|old| {
            (old.status, &old.reason) != (new.status, &new.reason)
                || (new.is_alarming() && old.message != new.message)
        })
    };
    let (mut told, others): (Vec<_>, Vec<_>) = now
        .iter()
        .filter(is_changed)
        .partition(|new| new.is_alarming() || old(new).is_some_and(Condition::is_alarming));
    if told.is_empty() && !is_a_part(about) {
        told.extend(others.into_iter().min_by_key(|new| new.r#type != READY));
    }
    told.into_iter().cloned().collect()
}

/// Posts events in the background.
#[derive(Clone)]
pub struct Events {
    sender: mpsc::Sender<Box<(Event, ObjectReference)>>,
}

impl Events {
    /// A warning that repeats is counted, and not posted again. Any other event is news each time.
    pub fn start(writer: &Writer) -> Self {
        let (sender, mut receiver) = mpsc::channel::<Box<(Event, ObjectReference)>>(BACKLOG);
        let client = writer.client.clone();
        let reporter = Reporter::from(writer.manager);
        let warnings = Recorder::new(client.clone(), reporter.clone());
        let post = move |posted: Box<(Event, ObjectReference)>| {
            let (event, about) = *posted;
            // A recorder keeps each event for minutes, and looks through them all at each new one.
            let recorder = match event.type_ {
                EventType::Warning => warnings.clone(),
                EventType::Normal => Recorder::new(client.clone(), reporter.clone()),
            };
            async move {
                // A namespace that is being deleted takes no events, so this is no alarm.
                if let Err(problem) =
                    Writer::call("post an event", recorder.publish(&event, &about)).await
                {
                    tracing::debug!(%problem);
                }
            }
        };
        tokio::spawn(
            futures::stream::poll_fn(move |task| receiver.poll_recv(task))
                .for_each_concurrent(2, post),
        );
        Self { sender }
    }

    /// `action` is the type of the condition that changed, if one did.
    pub(crate) fn post(
        &self,
        about: &Summary,
        warning: bool,
        action: &str,
        reason: &str,
        message: &str,
    ) {
        tracing::info!(warning, reason, "{message}");
        let type_ = if warning {
            EventType::Warning
        } else {
            EventType::Normal
        };
        METRICS
            .events
            .get_or_create(&[("type", format!("{type_:?}")), ("reason", reason.into())])
            .inc();
        let event = Event {
            type_,
            reason: reason.into(),
            note: Some(message[..message.floor_char_boundary(LONGEST_NOTE)].into()),
            // The recorder does not compare notes, so two warnings with different ones must differ here.
            action: if warning {
                format!("{action}-{}", names::digest(message, 8))
            } else {
                action.into()
            },
            secondary: None,
        };
        let regarding = ObjectReference {
            api_version: Some(about.kind.api_version().into()),
            kind: Some(about.kind.name().into()),
            namespace: about.kind.is_namespaced().then(|| about.namespace.clone()),
            name: Some(if about.name.len() > LONGEST_NAME {
                names::limited(LONGEST_NAME, &[&about.name])
            } else {
                about.name.clone()
            }),
            uid: Some(about.uid.clone()),
            ..Default::default()
        };
        let _ = self.sender.try_send(Box::new((event, regarding)));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use fixtures::{component, stored};

    use super::*;

    #[test]
    fn good_news_is_told_once_and_every_warning_with_its_end() {
        let conditions = |all: &[(&str, bool, api_types::Reason)]| {
            let mut status = api_types::Status::<api_types::NoDetails>::default();
            for (name, is_true, reason) in all {
                status.set(name, *is_true, *reason, "");
            }
            status.conditions
        };
        use api_types::Reason::{ResourceHealthDegraded, ResourcesActive};
        let good = conditions(&[
            ("Created", true, ResourcesActive),
            (READY, true, ResourcesActive),
        ]);
        let bad = conditions(&[
            ("Created", true, ResourcesActive),
            (READY, false, ResourceHealthDegraded),
        ]);
        let whole = Summary::of_manifest(&stored(component("c", "Service"))).unwrap();
        let part = Summary::of_manifest(&stored(fixtures::workload("c", "image"))).unwrap();
        for (about, before, now, told) in [
            (&whole, &vec![], &good, vec![READY]),
            (&whole, &good, &good, vec![]),
            (&part, &vec![], &good, vec![]),
            (&part, &good, &bad, vec![READY]),
            (&part, &bad, &good, vec![READY]),
        ] {
            let news = news(about, before, now);
            assert_eq!(
                Vec::from_iter(news.iter().map(|one| one.r#type.as_str())),
                told
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_warning_that_says_the_same_again_is_merged() {
        let server = kube_cache::recorder::Recorder::default();
        let events = Events::start(&Writer::new(server.client(), "service"));
        let about = Summary::of_manifest(&stored(component(&"c".repeat(253), "Service"))).unwrap();
        for (warning, message) in [
            (true, "a"),
            (true, "b"),
            (true, "a"),
            (false, "c"),
            (false, "c"),
        ] {
            events.post(&about, warning, "Ready", "Reason", message);
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let writes = server.take_writes();
        assert_eq!(
            Vec::from_iter(writes.iter().map(|write| write.verb)),
            ["create", "create", "patch", "create", "create"]
        );
        assert_eq!(writes[2].body["series"]["count"], 2);
        assert!(names::is_subdomain(api_types::text(
            &writes[0].body["metadata"]["name"]
        )));
    }
}

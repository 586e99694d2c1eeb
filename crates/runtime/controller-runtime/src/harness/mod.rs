//! Runs one reconcile of a service with no server, and shows its effects.
//!
//! Each run starts the service anew from the objects so far, with its real set-up and a paused clock.

mod lifecycle;

use std::time::Duration;

use crate::leases::Term;
use crate::reconcile::Next;
use api_types::{Kind, Name, Problem, READY, items, text};
pub use kube_cache::recorder::{Recorder, Write};
pub use lifecycle::Lifecycle;
use serde_json::Value;
use tokio::time::Instant;

use crate::{Kit, Service, Writer};

/// Runs one reconcile at a time, against recorded objects.
pub struct Harness {
    pub control: Recorder,
    /// It stands for every plane. With none, the broker can't be reached.
    pub plane: Option<Recorder>,
    /// The service's flags.
    pub flags: Vec<&'static str>,
    /// Off for a reconcile that waits for a program, whose time limit would otherwise pass at once.
    pub is_paused: bool,
    /// How many times a run goes on to the recheck that it has asked for.
    pub rechecks: usize,
}

/// What one reconcile did.
#[derive(Debug)]
pub struct Effects {
    /// The object afterwards.
    pub object: Value,
    /// Its writes to the control plane, but for events.
    pub writes: Vec<Write>,
    pub plane_writes: Vec<Write>,
    /// The reasons of its events.
    pub events: Vec<String>,
    /// Why it asks to be tried again.
    pub retry: Option<Problem>,
    pub recheck: Option<Duration>,
}

impl Effects {
    /// A condition of the object after the reconcile, or null.
    pub fn condition(&self, r#type: &str) -> &Value {
        let conditions = items(&self.object["status"]["conditions"]);
        conditions
            .iter()
            .find(|found| found["type"] == r#type)
            .unwrap_or(&Value::Null)
    }

    /// The reason of `Ready`.
    pub fn reason(&self) -> &str {
        text(&self.condition(READY)["reason"])
    }

    /// Each write but those of a status, as its verb and resource. Those to a plane come last.
    pub fn changes(&self) -> Vec<String> {
        let control = self.writes.iter().map(|write| ("", write));
        let all = control.chain(self.plane_writes.iter().map(|write| ("plane: ", write)));
        let changes = all.filter(|(_, write)| !write.resource.contains('/'));
        changes
            .map(|(place, write)| format!("{place}{} {}", write.verb, write.resource))
            .collect()
    }
}

impl Harness {
    /// The manifests need what a server would have given them, such as a UID.
    pub fn of(manifests: impl IntoIterator<Item = Value>) -> Self {
        let control = Recorder::default();
        for manifest in manifests {
            control.put(manifest);
        }
        Self {
            control,
            plane: Some(Recorder::default()),
            flags: Vec::new(),
            is_paused: true,
            rechecks: 0,
        }
    }

    /// An object of the control plane, given as `Kind/name`.
    pub fn get(&self, object: &str) -> Value {
        let (kind, name) = object.split_once('/').expect("Kind/name");
        let found = self
            .control
            .all(kind)
            .into_iter()
            .find(|found| found["metadata"]["name"] == name);
        found.unwrap_or_else(|| panic!("there is no {object}"))
    }

    /// Marks an object as being deleted.
    pub fn delete(&self, object: &str) {
        let mut manifest = self.get(object);
        let metadata = &mut manifest["metadata"];
        metadata["deletionTimestamp"] = "2026-01-02T00:00:00Z".into();
        metadata["generation"] = (metadata["generation"].as_i64().unwrap_or_default() + 1).into();
        self.control.put(manifest);
    }

    /// Reconciles the object `Kind/name` as the service `S` would.
    pub fn reconcile<S: Service>(&self, object: &str) -> Effects {
        let manifest = self.get(object);
        let kind = Kind::of(&manifest).expect("one of our kinds");
        let name = Name::new(
            text(&manifest["metadata"]["namespace"]),
            text(&manifest["metadata"]["name"]),
        );
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .start_paused(self.is_paused)
            .build();
        let Next::Again { retry, recheck } = runtime
            .expect("a runtime")
            .block_on(self.run::<S>(kind, name))
        else {
            panic!("{object} is not cached");
        };
        let (events, writes): (Vec<_>, _) = self
            .control
            .take_writes()
            .into_iter()
            .partition(|write| write.resource == "events");
        Effects {
            object: self.get(object),
            writes,
            plane_writes: self.plane.iter().flat_map(Recorder::take_writes).collect(),
            events: events
                .iter()
                .map(|event| text(&event.body["reason"]).into())
                .collect(),
            retry,
            recheck,
        }
    }

    async fn run<S: Service>(&self, kind: Kind, name: Name) -> Next {
        let service = S::parse_from([S::NAME, "--progress-delay=0s"].iter().chain(&self.flags));
        let config = kube::Config::new("https://recorder.invalid".parse().expect("a URL"));
        let write = Writer::new(self.control.client(), S::NAME);
        let mut kit = Kit::new(write, config, service.flags().clone(), Default::default());
        kit.plane_client = self.plane.as_ref().map(Recorder::client);
        service
            .set_up(&mut kit)
            .await
            .expect("the service is set up");
        kit.start_watches();
        kit.synced().await;
        kit.shards.set(
            0,
            Some(Term::new(Instant::now() + Duration::from_secs(3600))),
        );
        let controller = kit
            .controllers
            .iter()
            .find(|controller| controller.kind() == kind);
        let controller =
            controller.unwrap_or_else(|| panic!("{} does not reconcile {kind}", S::NAME));
        let mut next = controller.once(name.clone()).await;
        for _ in 0..self.rechecks {
            if let Next::Again {
                recheck: Some(delay),
                ..
            } = next
            {
                tokio::time::sleep(delay).await;
                next = controller.once(name.clone()).await;
            }
        }
        // A paused clock moves on only once every task waits, so the events have been posted by then.
        if !self.is_paused {
            tokio::time::pause();
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
        next
    }
}

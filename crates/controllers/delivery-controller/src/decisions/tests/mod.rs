mod alerts;
mod analyses;
mod automatic;
mod git;
mod promotions;
mod rollouts;
mod undo;

use std::collections::BTreeMap;

use api_types::{Reason, text};
use fixtures::*;
use hierarchy::{Summary, View};
use jiff::Timestamp;
use plan::Placement;

/// Stored objects and a clock. A controller keeps nothing else, so it may crash between any two of its writes.
struct World {
    objects: BTreeMap<String, Value>,
    now: Timestamp,
}

impl World {
    fn of(own: impl IntoIterator<Item = Value>) -> Self {
        let objects = organization(own)
            .into_iter()
            .map(|object| (name_of(&object), object))
            .collect();
        Self {
            objects,
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
        }
    }

    fn view(&self) -> View {
        View::of(ORG, self.objects.values().cloned())
    }

    fn get(&self, object: &str) -> Value {
        self.objects.get(object).cloned().unwrap_or_default()
    }

    fn placed(&self, object: &str) -> (Summary, Placement) {
        (
            Summary::of_manifest(&self.get(object)).unwrap(),
            Placement::read(&self.get(object)).unwrap(),
        )
    }

    /// As a server does: the status stays, and a new spec is a new generation.
    fn write(&mut self, manifest: Value) {
        let old = self.get(&name_of(&manifest));
        let mut new = stored(manifest);
        new["metadata"]["generation"] =
            (old["metadata"]["generation"].as_i64().unwrap_or_default()
                + i64::from(old["spec"] != new["spec"]))
            .into();
        new["status"] = if old["status"].is_null() {
            json!({})
        } else {
            old["status"].clone()
        };
        self.objects.insert(name_of(&new), new);
    }

    fn patch(&mut self, object: &str, patch: &str) {
        self.write(with(self.get(object), patch));
    }

    fn set_status(&mut self, object: &str, status: Value) {
        self.objects.get_mut(object).unwrap()["status"] = status;
    }

    fn report(&mut self, object: &str, reason: Reason) {
        self.objects
            .insert(object.into(), reporting(reason, self.get(object)));
    }

    fn pass(&mut self, seconds: i64) {
        self.now += jiff::SignedDuration::from_secs(seconds);
    }

    fn freeze(&mut self, environment: &str, is_frozen: bool) {
        self.patch(
            &format!("Environment/{environment}"),
            if is_frozen {
                FROZEN
            } else {
                "spec: {freezes: null}"
            },
        );
    }

    fn is_frozen(&self, environment: &str) -> bool {
        self.get(&format!("Environment/{environment}"))["spec"]["freezes"].is_array()
    }

    /// An AnalysisRun that has not ended.
    fn open_analysis(&self) -> Option<Value> {
        self.objects
            .values()
            .find(|found| found["kind"] == "AnalysisRun" && found["status"]["passed"].is_null())
            .cloned()
    }
}

fn image(image: &str) -> String {
    format!("spec: {{workloadSpec: {{containers: {{main: {{image: '{image}'}}}}}}}}")
}

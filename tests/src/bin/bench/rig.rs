//! Pavane under measurement: every service is a process, and admission is in the way.

use std::{
    collections::BTreeMap,
    sync::LazyLock,
    time::{Duration, Instant},
};

use futures::StreamExt;
use indicatif::{MultiProgress, ProgressBar};
use kube::api::{Patch, PatchParams};
use serde_json::Value;
use tests::{Lab, Plane, Replica, block_on, objects::name_of, text};

use crate::work::Item;

/// A count that has not moved for this long never will.
pub const STALL: Duration = Duration::from_secs(300);

pub fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

/// Of an even number, the larger of the two in the middle.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Lists a kind in one namespace, or in all if that is empty. The answer is read and not parsed.
pub fn list_bare(plane: &Plane, kind: &str, namespace: &str) {
    let list = kube::core::Request::new(plane.api(kind, namespace).resource_url())
        .list(&Default::default())
        .unwrap();
    block_on(plane.cluster.client.request_text(list)).unwrap();
}

fn progress_bar(length: usize) -> ProgressBar {
    static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
    BARS.add(ProgressBar::new(length as u64))
}

/// Does `work` for each item, so many at once.
pub fn each<T>(items: &[T], at_once: usize, work: impl AsyncFn(&T)) {
    let progress = progress_bar(items.len());
    block_on(
        futures::stream::iter(progress.wrap_iter(items.iter()))
            .for_each_concurrent(at_once, |item| work(item)),
    );
    progress.finish_and_clear();
}

/// Waits until `left` gives 0.
pub fn count_down(what: &str, left: impl Fn() -> usize) {
    let mut last = left();
    let mut moved = Instant::now();
    let all = last;
    let progress = progress_bar(last);
    while last > 0 {
        // Looking costs the measured processes time, so it is rare while the end is far.
        std::thread::sleep(Duration::from_millis((last as u64 * 3).clamp(50, 2000)));
        let before = std::mem::replace(&mut last, left());
        moved = if before == last {
            moved
        } else {
            Instant::now()
        };
        assert!(moved.elapsed() < STALL, "stuck with {last} {what} to go");
        progress.set_position(all.saturating_sub(last) as u64);
    }
    progress.finish_and_clear();
}

pub fn kind(manifest: &Value) -> &str {
    text(&manifest["kind"])
}

pub fn name(manifest: &Value) -> &str {
    text(&manifest["metadata"]["name"])
}

/// Requests by verb and resource, on the control and the data plane.
pub type Requests = [BTreeMap<String, u64>; 2];

pub fn requests(lab: &Lab) -> Requests {
    [&lab.control, &lab.data].map(Plane::requests)
}

/// Waits until no request comes any more: events and Kubernetes' own controllers trail behind.
pub fn settle(lab: &Lab) {
    settle_planes(&[&lab.control, &lab.data]);
}

pub fn settle_planes(planes: &[&Plane; 2]) {
    let requests = || planes.map(Plane::requests);
    let mut last = requests();
    while {
        std::thread::sleep(Duration::from_secs(1));
        std::mem::replace(&mut last, requests()) != last
    } {}
}

/// Applies the items, and waits for nothing.
pub fn send(control: &Plane, items: &[Item], at_once: usize) {
    let apis = Vec::from_iter(
        items[0]
            .iter()
            .map(|first| control.api(kind(first), &control.cluster.namespace)),
    );
    each(items, at_once, async |item| {
        for (api, manifest) in apis.iter().zip(item) {
            api.patch(
                name(manifest),
                &PatchParams::apply("bench"),
                &Patch::Apply(manifest),
            )
            .await
            .unwrap();
        }
    });
}

pub struct Rig {
    /// The controller of `kind`, which counts the ready ones.
    pub counter: Replica,
    pub lab: Lab,
    pub at_once: usize,
    kind: &'static str,
}

impl Rig {
    /// An item is done when its object of this kind is Ready.
    pub fn start(kind: &'static str, at_once: usize) -> Self {
        Self::on(Lab::alone(), kind, at_once, &[])
    }

    /// For a run in turns, which takes twice the clock's time: `--progress-delay` is twice its default.
    pub fn for_turns(kind: &'static str, at_once: usize) -> Self {
        let (lab, flags) = (Lab::alone(), ["--progress-delay=2m"]);
        for name in tests::controllers() {
            lab.platform.services.start(name, &flags).unwrap();
        }
        Self::on(lab, kind, at_once, &flags)
    }

    fn on(lab: Lab, kind: &'static str, at_once: usize, flags: &[&str]) -> Self {
        Self {
            counter: lab.restart(&format!("{}-controller", kind.to_lowercase()), flags),
            lab,
            at_once,
            kind,
        }
    }

    /// Kills the controller that counts, and starts it again.
    pub fn restart(self) -> Self {
        drop(self.counter);
        Self::on(self.lab, self.kind, self.at_once, &[])
    }

    /// How many there are, in one state or in any.
    pub fn count(&self, state: Option<&str>) -> usize {
        let state = state
            .map(|state| format!(",state=\"{state}\""))
            .unwrap_or_default();
        self.counter
            .metric(&format!("pavane_objects{{kind=\"{}\"{state}", self.kind)) as usize
    }

    pub fn send(&self, items: &[Item]) {
        send(&self.lab.control, items, self.at_once);
    }

    /// The seconds from the first apply until `ready` objects in all are Ready.
    pub fn install(&self, items: &[Item], ready: usize) -> f64 {
        seconds(|| {
            self.send(items);
            let wait = || {
                count_down(self.kind, || {
                    ready.saturating_sub(self.count(Some("ready")))
                })
            };
            wait();
            // Until the controller has heard of the last change, its count is of the versions before.
            self.lab.control.ready(&name_of(&items[items.len() - 1][0]));
            wait();
        })
    }

    pub fn requests_since(&self, [control, data]: &Requests) -> Requests {
        [
            self.lab.control.requests_since(control),
            self.lab.data.requests_since(data),
        ]
    }

    /// Pavane's and its user's writes since `before`, and the events. Kubernetes' own controllers never apply.
    pub fn writes_since(&self, before: &Requests) -> [f64; 2] {
        let [mut control, data] = self.requests_since(before);
        let events = control.remove("POST events").unwrap_or_default();
        control.retain(|request, _| {
            !request.starts_with("GET")
                && !request.starts_with("LIST")
                && !request.ends_with("reviews")
        });
        let applies = data
            .iter()
            .filter(|(request, _)| request.starts_with("APPLY"))
            .map(|(_, count)| count);
        [control.values().chain(applies).sum(), events].map(|count| count as f64)
    }
}

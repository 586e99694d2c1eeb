//! Releases written by hand, as in Flux's benchmark.

use std::time::Duration;

use futures::StreamExt;
use kube::api::{Patch, PatchParams, WatchEvent, WatchParams};
use serde_json::{Value, json};
use tests::{Lab, becomes, block_on, text};

use crate::{
    floor::{Floor, Stored},
    report::{Figures, TENFOLD},
    rig::{self, Rig, count_down, each, seconds},
    usage::Usage,
    work::{self, SAMPLE},
};

const CONTROLLER: &str = "release-controller";
const REPAIRS: usize = 200;
const INSTALL: &str = "install: Pavane, s";
const INSTALL_PEAK: &str = "install: release-controller's peak, MiB";

/// With the sample installed, and what its two versions come to.
fn start(at_once: usize) -> (Rig, [Stored; 2]) {
    let rig = Rig::for_turns("Release", at_once);
    let samples = [1, 2].map(|version| {
        let sample = work::release(SAMPLE, version);
        rig.install(std::slice::from_ref(&sample), 1);
        Stored::of_sample(&rig.lab, &sample)
    });
    rig::settle(&rig.lab);
    (rig, samples)
}

pub fn best_concurrency(count: usize) -> usize {
    let [first, second] = start(1).1;
    let mut floor = Floor::start(&first, 16);
    let mut trial = |at_once| {
        floor.at_once = at_once;
        let took = floor.install(&first, count)[1]
            + floor.upgrade(&second, count)[1]
            + floor.delete(&second, count);
        eprintln!("the bare client with {count} Releases, {at_once} at once: {took:.1} s");
        floor.settle();
        (took, at_once)
    };
    [4, 16, 64]
        .map(&mut trial)
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(1, |(_, at_once)| at_once)
}

pub fn measure(figures: &mut Figures, at_once: usize, idle: u64) {
    let count = figures.count;
    let (mut rig, [first, second]) = start(at_once);
    figures.memory("idle with one Release", &Usage::of(&rig.lab));
    let all = [1, 2].map(|version| work::releases(count, version));
    let floor = Floor::start(&first, at_once);
    let requests = rig::requests(&rig.lab);
    figures.beside_floor(
        "install",
        (&rig, || rig.install(&all[0], count + 1)),
        (&floor, || floor.install(&first, count)),
    );
    floor.settle();
    rig::settle(&rig.lab);
    figures.writes("install", rig.writes_since(&requests));
    figures.note(INSTALL_PEAK, Usage::of(&rig.lab).0[CONTROLLER].peak);
    figures.beside_floor(
        "upgrade",
        (&rig, || rig.install(&all[1], count + 1)),
        (&floor, || floor.upgrade(&second, count)),
    );
    floor.settle();

    rig::settle(&rig.lab);
    let requests = rig::requests(&rig.lab);
    std::thread::sleep(Duration::from_secs(idle));
    let made = rig.requests_since(&requests);
    // They include the servers' own, such as a list of Services every three minutes.
    eprintln!("requests while idle, on the control and the data plane: {made:?}");
    let made = made.iter().flat_map(|plane| plane.values()).sum::<u64>();
    figures.note(&format!("requests over {idle} idle seconds"), made as f64);
    figures.memory("idle with all Releases", &Usage::of(&rig.lab));
    drift(figures, &rig.lab);
    rig::settle(&rig.lab);
    let peak = Usage::of(&rig.lab).0[CONTROLLER].peak;
    let requests = rig::requests(&rig.lab);

    rig = rig.restart();
    becomes(
        || {
            rig.counter
                .metric("pavane_reconcile_duration_seconds_count")
                >= count as f64
        },
        true,
    );
    rig::settle(&rig.lab);
    figures.note(
        "writes after a restart",
        rig.writes_since(&requests).iter().sum(),
    );
    let api = rig.lab.control.api("Release", &rig.lab.org);
    let delete = || {
        seconds(|| {
            each(&all[1], at_once, async |item| {
                drop(
                    api.delete(rig::name(&item[0]), &Default::default())
                        .await
                        .unwrap(),
                )
            });
            count_down("Releases", || rig.count(None) - 1);
        })
    };
    figures.beside_floor(
        "delete",
        (&rig, delete),
        (&floor, || [floor.delete(&second, count); 2]),
    );
    figures.note(
        "release-controller's peak in all, MiB",
        peak.max(Usage::of(&rig.lab).0[CONTROLLER].peak),
    );
}

/// A repair is timed from the edit's answer to the watch's news of the repair.
fn drift(figures: &mut Figures, lab: &Lab) {
    let api = lab.data.api("ServiceAccount", &lab.home);
    let params = PatchParams::apply("bench").force();
    let spare = |version| work::application("spare", version)[1].clone();
    let from = lab.data.apply(&spare(0))["metadata"]["resourceVersion"].clone();
    let mut events = Box::pin(block_on(api.watch(&WatchParams::default(), text(&from))).unwrap());
    let mut bare = Vec::new();
    let mut repairs = Vec::new();
    for index in 0..REPAIRS.min(figures.count) {
        let name = work::name(index);
        let spare = spare(index + 1);
        // Neither is timed against what the other left to do.
        std::thread::sleep(Duration::from_millis(25));
        bare.push(seconds(|| {
            drop(block_on(api.patch("spare", &params, &Patch::Apply(spare))).unwrap())
        }));
        lab.data.patch(
            &format!("ServiceAccount/{name}"),
            json!({ "metadata": { "labels": { "version": "edited" } } }),
        );
        let is_repair = |object: Value| {
            rig::name(&object) == name && object["metadata"]["labels"]["version"] == "v2"
        };
        let mut next = || block_on(events.next()).unwrap().unwrap();
        repairs.push(seconds(|| {
            while !matches!(next(), WatchEvent::Modified(object) if is_repair(json!(object))) {}
        }));
    }
    for times in [&mut bare, &mut repairs] {
        times.sort_by(f64::total_cmp);
    }
    let bare = bare[bare.len() / 2];
    figures.note("drift: one bare apply, ms", bare * 1000.0);
    for (name, percent) in [("median", 50), ("p99", 99)] {
        figures.note(
            &format!("drift: {name}, in bare applies"),
            repairs[repairs.len() * percent / 100] / bare,
        );
    }
}

pub fn scale(figures: &mut Figures, at_once: usize) {
    let count = figures.count * 10;
    let (rig, [sample, _]) = start(at_once);
    let all = work::releases(count, 1);
    let floor = Floor::start(&sample, at_once);
    let took = figures.beside_floor(
        TENFOLD,
        (&rig, || rig.install(&all, count + 1)),
        (&floor, || floor.install(&sample, count)),
    );
    let usage = Usage::of(&rig.lab);
    figures.memory(&format!("after the {TENFOLD}"), &usage);
    figures.note(
        &format!("{TENFOLD}: release-controller's peak, MiB"),
        usage.0[CONTROLLER].peak,
    );
    for (name, value, base) in [
        ("time", took, INSTALL),
        ("memory", usage.0[CONTROLLER].peak, INSTALL_PEAK),
    ] {
        if let Some(base) = figures.median(base) {
            figures.note(&format!("{TENFOLD}: {name}, as a multiple"), value / base);
        }
    }
}

//! The memory and CPU of the ten services that a released commit has, there and here. Each side is its own
//! `pavane dev --separate`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};
use sandbox::{Child, Folder};
use serde_json::json;
use tests::{Plane, binaries, block_on, eventually, objects, released, up::process_of};

use crate::{
    report::Figures,
    rig::{self, seconds},
    usage::Process,
    work,
};

const TEN: [&str; 10] = [
    "credential-broker",
    "admission",
    "project-controller",
    "environment-controller",
    "component-controller",
    "release-controller",
    "deploymenttrack-controller",
    "deployment-controller",
    "endpoint-controller",
    "build-controller",
];

/// The folder of the released commit's binaries, which are built if need be.
pub fn build_released() -> PathBuf {
    let folder = released::export(released::FORMAT_1, "released");
    released::cargo(&folder, "build --locked --release --workspace --bins", &[]).ok();
    folder.join("target/release")
}

pub fn measure(figures: &mut Figures, at_once: usize, released: Option<&Path>) {
    let ours = run(figures, at_once, "now", binaries());
    if let Some(released) = released {
        let theirs = run(figures, at_once, released::FORMAT_1, released);
        figures.note(
            "footprint: share of the released commit's CPU",
            ours / theirs,
        );
    }
}

/// Gives the CPU seconds.
fn run(figures: &mut Figures, at_once: usize, side: &str, programs: &Path) -> f64 {
    let folder = Folder::open(None).unwrap();
    let root = folder.path.join("dev");
    let log = folder.path.join("dev.log");
    let arguments = [
        "dev",
        "--separate",
        "--empty",
        "--dir",
        root.to_str().unwrap(),
    ];
    let mut dev = Child::spawn(&programs.join("pavane"), arguments, &[], &log).unwrap();
    eventually(|| {
        dev.check().unwrap();
        Some(std::fs::read_to_string(&log).unwrap())
            .filter(|said| !said.contains("Ctrl-C"))
            .map_or(Ok(()), Err)
    });
    let planes = ["control", "data"]
        .map(|plane| Plane::connect(&root.join(format!("{plane}.kubeconfig")), "default"));
    let control = &planes[0];
    let process = |name: &str| process_of(&root, name).map(Process::with_id);
    let count = figures.count;
    let mut look = |when: &str| {
        rig::settle_planes(&planes.each_ref());
        let ten = TEN.map(|name| process(name).expect("it runs"));
        let all = Vec::from_iter(
            pavane::dev::NAMES
                .iter()
                .filter_map(|name| Some((name, process(name)?))),
        );
        figures.note(
            &format!("footprint, {side}: the ten's Pss {when}, MiB"),
            ten.iter().map(|own| own.proportional).sum(),
        );
        figures.note(
            &format!("footprint, {side}: all services' Pss {when}, MiB"),
            all.iter().map(|(_, own)| own.proportional).sum(),
        );
        for (name, own) in &all {
            figures.note(
                &format!("MiB, footprint, {side}, {when}, {name}, heap"),
                own.heap,
            );
            figures.note(
                &format!("MiB, footprint, {side}, {when}, {name}, peak"),
                own.peak,
            );
        }
        ten
    };
    let before = look("at rest");
    control.apply(&objects::group("common", "key", "first"));
    let items = Vec::from_iter((0..count).map(|index| work::bound(&work::name(index), "common")));
    let took = seconds(|| {
        std::thread::scope(|scope| {
            scope.spawn(|| rig::send(control, &items, at_once));
            await_components(control, count);
        });
    });
    let after = look("when all are Ready");
    figures.note(&format!("footprint, {side}: until all are Ready, s"), took);
    let spent = Vec::from_iter(
        before
            .iter()
            .zip(after)
            .map(|(before, after)| after.seconds - before.seconds),
    );
    for (name, spent) in TEN.iter().zip(&spent) {
        figures.note(&format!("CPU s, footprint, {side}, {name}"), *spent);
    }
    figures.note(
        &format!("footprint, {side}: the ten's CPU, s"),
        spent.iter().sum(),
    );
    spent.iter().sum()
}

/// By a watch of its own, so that no service is asked.
fn await_components(control: &Plane, count: usize) {
    let mut events =
        watcher::watcher(control.api("Component", "default"), Default::default()).boxed();
    let mut ready = BTreeSet::new();
    while ready.len() < count {
        let event = block_on(async { tokio::time::timeout(rig::STALL, events.next()).await })
            .expect("no news");
        if let Some(Ok(Event::Apply(found) | Event::InitApply(found))) = event
            && objects::condition(&json!(found), "Ready")["status"] == "True"
        {
            ready.insert(found.metadata.name);
        }
    }
}

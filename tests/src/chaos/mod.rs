//! The fault run. A seed fixes the changes and the faults, though not how they interleave with the services' work.

mod data;
mod outage;
mod production;
pub mod sequences;
mod shop;

use std::{collections::BTreeMap, io::Write, os::unix::net::UnixStream, time::Duration};

pub use data::data;
use fastrand::Rng;
use indicatif::ProgressBar;
pub use outage::outage;
use pavane::dev::NAMES;
use production::Production;
use rustix::process::Signal;
use serde_json::{Value, json};
use shop::Shop;

use crate::{objects::*, *};

/// The even ones are in the binding flow. The first two are changed and never deleted, and always want `KEPT`.
const COMPONENTS: usize = 8;
const NEVER_DELETED: usize = 2;
/// One of the track flow, whose changes go through a canary.
const WITH_CANARY: usize = 3;
const KEPT: [&str; 4] = ["Deployment", "Service", "ConfigMap", "HTTPRoute"];
const PLANES: [&str; 2] = ["DataPlane/default", "BuildPlane/default"];

/// A second replica of each of these comes and goes.
const SHARDED: [&str; 2] = ["release-controller", "component-controller"];
const SHARDS: [&str; 3] = [
    "--shards=4",
    "--shard-by=organization",
    "--lease-duration=6s",
];

const PIPELINE_EDITED: &str = "pipeline edited";

struct World {
    lab: Lab,
    proxy: Proxy,
    status: SlowStatus,
    production: Production,
    shop: Shop,
    /// In the order of `SHARDED`.
    second_replicas: [Option<Replica>; 2],
    /// The process that is stopped until this fault ends.
    paused: Option<u32>,
    random: Rng,
    wanted: BTreeMap<usize, Vec<Value>>,
    settings: Value,
    builds: usize,
    /// The UID of each object that may never be made again, as first seen.
    identities: BTreeMap<String, String>,
}

impl World {
    fn apply(&self, manifest: &Value) {
        eventually(|| self.lab.control.try_apply(manifest));
    }

    fn version(&mut self, index: usize) -> Vec<Value> {
        let name = format!("c{index}");
        let random = &mut self.random;
        let is_kept = index < NEVER_DELETED;
        let mut application = json!({ "args": [random.u8(..3).to_string()] });
        application["envFrom"] = json!(Vec::from_iter(
            (random.bool() || is_kept)
                .then(|| json!({ "configurationGroupRef": { "name": "settings" } }))
        ));
        application["scaling"] = json!(
            random
                .bool()
                .then(|| json!({ "hpa": { "maxReplicas": 2 } }))
        );
        let exposed = random.bool() || is_kept;
        if index.is_multiple_of(2) {
            let mut parts = service(&name, &format!("image:{}", random.u8(..3)));
            parts[2]["spec"]["application"] = application;
            parts[2]["spec"]["apis"] = json!(exposed.then(
                || json!({ "api": { "type": "REST", "rest": { "exposeLevels": ["Public"] } } })
            ));
            return parts.map(render::tidy).into();
        }
        if index == WITH_CANARY {
            application["rollout"] = yaml("canary: {steps: [{weight: 20}]}");
        }
        let mut parts = tracked(&name, "image:1");
        parts[2]["spec"]["configuration"]["application"] = application;
        if let Some(templates) =
            parts[2]["spec"]["configuration"]["endpointTemplates"].as_array_mut()
        {
            templates.retain(|_| exposed);
        }
        parts.map(render::tidy).into()
    }

    fn change(&mut self) {
        self.shop.change(&mut self.random);
        let index = self.random.usize(..COMPONENTS);
        let component = format!("Component/c{index}");
        let version = self.version(index);
        match self.random.u8(..8) {
            0 => {
                self.settings = group("settings", "key", &self.random.u8(..).to_string());
                self.apply(&self.settings);
            }
            1 => {
                self.builds += 1;
                self.apply(&build(&format!("b{}", self.builds), "built", "argo", "app"));
            }
            2 | 3 if index >= NEVER_DELETED && self.wanted.remove(&index).is_some() => {
                eventually(|| self.lab.control.try_delete(&component))
            }
            // What is applied under a Component that is being deleted goes with it.
            _ if !self.wanted.contains_key(&index) && self.lab.control.has(&component) => {}
            _ => {
                for manifest in &version {
                    self.apply(manifest);
                }
                self.wanted.insert(index, version);
            }
        }
    }

    fn fault(&mut self) -> &'static str {
        let lab = &self.lab;
        let plane = self.random.usize(..2);
        let service = NAMES[self.random.usize(..NAMES.len())];
        let mut is_cut = false;
        let (name, link) = match self.random.u8(..66) {
            0 => {
                let mut server = lab.platform.servers.lock()[plane].take().unwrap();
                block_on(server.restart_api_server()).unwrap();
                lab.platform.servers.lock()[plane] = Some(server);
                ("API server restarted", Link::Sound)
            }
            1..=2 => {
                compact(lab, plane);
                ("compaction", Link::Sound)
            }
            3..=5 => {
                self.proxy.carry(lab, PLANES[plane]);
                ("credential replaced", Link::Sound)
            }
            6..=9 => ("plane slow", Link::Slow),
            10..=12 => ("plane silent", Link::Silent),
            13..=15 => ("429", Link::Refusing(429)),
            16..=18 => ("500", Link::Refusing(500)),
            19..=23 => ("500 after the write", Link::Forgetful),
            24..=28 => {
                let controllers = controllers();
                signal(
                    *self
                        .paused
                        .insert(lab.process(controllers[self.random.usize(..controllers.len())])),
                    Signal::STOP,
                );
                ("controller paused", Link::Sound)
            }
            29..=33 => {
                self.status.set(Pace::Slow);
                ("status writes slow", Link::Sound)
            }
            34..=39 => {
                self.production.edit_pipeline(lab, &mut self.random);
                (PIPELINE_EDITED, Link::Sound)
            }
            40..=43 => {
                is_cut = true;
                ("tunnel cut", Link::Sound)
            }
            44..=45 => {
                self.shop.restart_agent();
                ("agent killed", Link::Sound)
            }
            46..=49 => {
                let index = self.random.usize(..SHARDED.len());
                let second = &mut self.second_replicas[index];
                if second.take().is_none() {
                    *second = Some(lab.spawn(
                        SHARDED[index],
                        &[&SHARDS[..], &["--identity=second"]].concat(),
                        &[],
                    ));
                }
                ("shards handed over", Link::Sound)
            }
            _ => {
                restart(lab, service);
                ("service killed", Link::Sound)
            }
        };
        self.proxy.set(link);
        self.shop.tunnel.cut(is_cut);
        name
    }

    fn check_identities(&mut self) {
        self.production.check(&self.lab);
        self.shop.check();
        let kept = KEPT.map(|kind| (kind, "organization-name,component-name in (c0,c1)"));
        for (kind, labels) in kept.into_iter().chain([("Workflow", "")]) {
            for object in self.lab.data.within("").select(kind, labels) {
                let name = format!("{kind}/{}", text(&object["metadata"]["name"]));
                let uid = text(&object["metadata"]["uid"]);
                assert_eq!(
                    self.identities.entry(name.clone()).or_insert(uid.into()),
                    uid,
                    "{name} was made again"
                );
            }
        }
    }
}

fn restart(lab: &Lab, service: &str) {
    let flags: &[&str] = match service {
        // Every Build is kept, so that each can be checked at the end.
        "build-controller" => &["--keep-builds=0"],
        _ if SHARDED.contains(&service) => &SHARDS,
        _ => &[],
    };
    lab.platform.services.start(service, flags).unwrap();
}

/// Drops the storage's history, so that no watch can go on from where it was.
fn compact(lab: &Lab, plane: usize) {
    let revision =
        yaml(&[&lab.control, &lab.data][plane].raw("/api/v1/namespaces?limit=1"))["metadata"]["resourceVersion"]
            .clone();
    let mut storage =
        UnixStream::connect(&lab.platform.servers.lock()[plane].as_ref().unwrap().storage).unwrap();
    let body = json!({ "revision": revision }).to_string();
    write!(
        storage,
        "POST /v3/kv/compaction HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    let answer = std::io::read_to_string(storage).unwrap();
    assert!(
        answer.contains("200 OK") || answer.contains("compacted"),
        "{answer}"
    );
}

/// Gives how many faults of each kind there were. Panics if anything was lost.
pub fn run(seed: u64, faults: u64, progress: &ProgressBar) -> BTreeMap<&'static str, u32> {
    let lab = Lab::alone();
    for service in SHARDED.into_iter().chain(["build-controller"]) {
        restart(&lab, service);
    }
    let proxy = Proxy::start(&lab);
    let settings = group("settings", "key", "first");
    for plane in &PLANES {
        proxy.carry(&lab, plane);
    }
    let mut world = World {
        status: SlowStatus::start(&lab, "*"),
        production: Production::set_up(&lab),
        shop: Shop::set_up(&lab),
        second_replicas: [None, None],
        paused: None,
        lab,
        proxy,
        random: Rng::with_seed(seed),
        wanted: BTreeMap::new(),
        settings,
        builds: 0,
        identities: BTreeMap::new(),
    };
    world.wanted = (0..COMPONENTS)
        .map(|index| (index, world.version(index)))
        .collect();
    let first = [
        vec![world.settings.clone()],
        world.wanted.values().flatten().cloned().collect(),
    ]
    .concat();
    world
        .lab
        .apply(first.iter().cloned().chain([component("built", "Service")]));
    world.lab.all_ready(&first);
    let mut copy = config("copied-labels", "1");
    copy["metadata"]["labels"] =
        world.lab.data.one("Deployment", "component-name=c0")["metadata"]["labels"].clone();
    let strangers = [
        config("stranger", "1"),
        with(copy, "metadata: {labels: {organization-name: null}}"),
    ]
    .map(|stranger| world.lab.data.apply(&stranger));

    world.check_identities();
    let mut counts = BTreeMap::new();
    for _ in 0..faults {
        world.change();
        let fault = world.fault();
        *counts.entry(fault).or_default() += 1;
        world.change();
        // A pipeline that an administrator has just stripped of its guard has none.
        if fault != PIPELINE_EDITED {
            world.production.tempt(&mut world.random);
        }
        world.check_identities();
        // This is how long the fault lasts, and no wait for anything.
        std::thread::sleep(Duration::from_millis(world.random.u64(..400)));
        if let Some(process) = world.paused.take() {
            signal(process, Signal::CONT);
        }
        world.status.set(Pace::Prompt);
        if fault == PIPELINE_EDITED {
            world.production.mend_pipeline(&world.lab);
        }
        progress.inc(1);
    }
    world.proxy.set(Link::Sound);
    world.shop.tunnel.cut(false);
    world.shop.check_at_the_end();

    let lab = &world.lab;
    let wanted = [
        vec![world.settings.clone()],
        world.wanted.values().flatten().cloned().collect(),
    ]
    .concat();
    for index in (0..COMPONENTS).filter(|index| !world.wanted.contains_key(index)) {
        lab.control.await_gone(&format!("Component/c{index}"));
    }
    lab.all_ready(&wanted);
    for build in 1..=world.builds {
        lab.control.ready(&format!("Build/b{build}"));
    }
    let others = || {
        Vec::from_iter(
            lab.departures(&wanted)
                .into_iter()
                .filter(|departure| !departure.contains("/ledger-")),
        )
    };
    becomes(others, [""; 0]);
    lab.control.ready("Service/ledger");
    let is_going = |object: &Value| object["metadata"]["deletionTimestamp"].is_string();
    becomes(
        || {
            api_types::Kind::ALL
                .iter()
                .flat_map(|kind| lab.control.select(kind.name(), ""))
                .filter(is_going)
                .count()
        },
        0,
    );
    for stranger in &strangers {
        assert_eq!(lab.data.get(&name_of(stranger)), *stranger);
    }
    world.check_identities();
    assert_eq!(
        world.identities.len(),
        NEVER_DELETED * KEPT.len() + world.builds,
        "{:?}",
        world.identities
    );
    counts
}

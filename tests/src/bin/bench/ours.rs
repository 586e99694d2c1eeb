//! The same work through Pavane, with every service running as a process and admission in the way.

use std::{collections::BTreeMap, time::Duration};

use futures::StreamExt;
use kube::api::{Patch, PatchParams, WatchEvent, WatchParams};
use serde_json::{Value, json};
use tests::{Lab, Plane, Replica, becomes, block_on, text};

use crate::{Figures, application, each, releases, seconds};

const REPAIRS: usize = 100;

/// A line of a process's status, such as its peak memory, in MiB.
fn memory(process: &str, line: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.trim())).unwrap();
    status.lines().find_map(|found| found.strip_prefix(line)?.split_whitespace().next()?.parse::<f64>().ok()).unwrap()
        / 1024.0
}

/// The stored writes to what Pavane writes. The controller manager's own, to ReplicaSets and statuses, are left out.
fn writes(lab: &Lab, before: &[BTreeMap<String, u64>; 2]) -> f64 {
    let [control, data] = [lab.control.requests_since(&before[0]), lab.data.requests_since(&before[1])];
    let ours = control.iter().filter(|(request, _)| {
        request.ends_with(" releases") && !request.starts_with("GET") && !request.starts_with("LIST")
    });
    ours.chain(data.iter().filter(|(request, _)| request.starts_with("APPLY"))).map(|(_, count)| *count as f64).sum()
}

pub fn measure(count: usize, at_once: usize, idle: u64) -> Figures {
    let lab = Lab::alone();
    let (mut figures, planes, api) = (Figures::new(), [&lab.control, &lab.data], lab.control.api("Release", &lab.org));
    let mut note = |name: &str, value: f64| figures.insert(name.into(), value);
    let others = pavane::dev::NAMES.iter().filter(|name| **name != "release-controller");
    let largest = |line| {
        others
            .clone()
            .map(|name| {
                memory(&std::fs::read_to_string(lab.platform.folder.path.join("pids").join(name)).unwrap(), line)
            })
            .fold(0.0, f64::max)
    };
    note("largest other service, idle, MiB", largest("VmRSS:"));
    let replica = lab.restart("release-controller", &[]);
    let await_objects = |replica: &Replica, state: &str, wanted: usize| {
        becomes(|| replica.metric(&format!("pavane_objects{{kind=\"Release\"{state}")), wanted as f64)
    };
    let write = |releases: Vec<Value>| {
        seconds(|| {
            each(&releases, at_once, async |release| {
                drop(
                    api.patch(text(&release["metadata"]["name"]), &PatchParams::apply("bench"), &Patch::Apply(release))
                        .await
                        .unwrap(),
                )
            });
            lab.control.ready(&format!("Release/app{}", count - 1));
            await_objects(&replica, ",state=\"ready\"", count);
        })
    };
    let before = planes.map(Plane::requests);
    note("install: Pavane, s", write(releases(count, 1)));
    note("writes for each installed Release", writes(&lab, &before) / count as f64);
    note("upgrade: Pavane, s", write(releases(count, 2)));

    // Kubernetes' own controllers trail behind.
    let mut last = planes.map(Plane::requests);
    while {
        std::thread::sleep(Duration::from_secs(2));
        std::mem::replace(&mut last, planes.map(Plane::requests)) != last
    } {}
    std::thread::sleep(Duration::from_secs(idle));
    note(
        "requests while idle",
        planes.iter().zip(&last).flat_map(|(plane, before)| plane.requests_since(before).into_values()).sum::<u64>()
            as f64,
    );
    let [bare, repairs] = drift(&lab, count);
    note("drift repair, median, in bare applies", repairs[repairs.len() / 2] / bare[bare.len() / 2]);
    note("drift repair, p99, in bare applies", repairs[repairs.len() * 99 / 100] / bare[bare.len() / 2]);
    await_objects(&replica, ",state=\"ready\"", count);
    let peak = memory(&replica.child.id().to_string(), "VmHWM:");
    note("largest other service, peak, MiB", largest("VmHWM:"));

    drop(replica);
    let (before, replica) = (planes.map(Plane::requests), lab.restart("release-controller", &[]));
    becomes(|| replica.metric("pavane_reconcile_duration_seconds_count") >= count as f64, true);
    note("writes after a restart", writes(&lab, &before));
    let all = releases(count, 2);
    let deletion = seconds(|| {
        each(&all, at_once, async |release| {
            drop(api.delete(text(&release["metadata"]["name"]), &Default::default()).await.unwrap())
        });
        await_objects(&replica, "", 0);
    });
    note("delete: Pavane, s", deletion);
    note("release-controller, peak, MiB", peak.max(memory(&replica.child.id().to_string(), "VmHWM:")));
    figures
}

/// The sorted times of a bare apply, and of a repair from the edit's answer to the watch's news of it.
fn drift(lab: &Lab, count: usize) -> [Vec<f64>; 2] {
    let (api, params, mut times) =
        (lab.data.api("ServiceAccount", &lab.home), PatchParams::apply("bench").force(), [Vec::new(), Vec::new()]);
    let from = lab.data.apply(&application(count, 0)[1])["metadata"]["resourceVersion"].clone();
    let mut events = Box::pin(block_on(api.watch(&WatchParams::default(), text(&from))).unwrap());
    for index in 0..REPAIRS.min(count) {
        let (name, spare) = (format!("app{index}"), &application(count, index as u8)[1]);
        times[0].push(seconds(|| {
            drop(block_on(api.patch(&format!("app{count}"), &params, &Patch::Apply(spare))).unwrap())
        }));
        lab.data.patch(&format!("ServiceAccount/{name}"), json!({ "metadata": { "labels": { "version": "edited" } } }));
        let is_repair =
            |object: Value| object["metadata"]["name"] == name && object["metadata"]["labels"]["version"] == "v2";
        times[1].push(seconds(|| while !matches!(block_on(events.next()).unwrap().unwrap(), WatchEvent::Modified(object) if is_repair(json!(object))) {}));
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    times
}

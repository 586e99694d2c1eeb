//! Whole components, with their pods simulated.

use std::collections::BTreeSet;

use serde_json::Value;
use tests::{becomes, items, objects::group};

use crate::{
    floor::{Floor, Stored},
    report::Figures,
    rig::{self, Rig, count_down},
    usage::Usage,
    work::{self, Item, SAMPLE},
};

/// The first so many components use the group that is changed, and the others another.
pub const USERS: usize = 10;

pub fn measure(
    figures: &mut Figures,
    at_once: usize,
    flow: &str,
    component: fn(&str, &str) -> Item,
) {
    let count = figures.count;
    let rig = Rig::for_turns("Component", at_once);
    let groups = ["rare", "common"].map(|name| group(name, "key", "first"));
    let first = component(SAMPLE, "common");
    rig.lab.apply(groups.clone());
    rig.install(std::slice::from_ref(&first), 1);
    rig::settle(&rig.lab);
    let sample = Stored::of_sample(&rig.lab, &[&groups[..], &first].concat());
    let all = Vec::from_iter((0..count).map(|index| {
        component(
            &work::name(index),
            if index < USERS { "rare" } else { "common" },
        )
    }));

    let floor = Floor::start(&sample, at_once);
    let requests = rig::requests(&rig.lab);
    figures.beside_floor(
        flow,
        (&rig, || rig.install(&all, count + 1)),
        (&floor, || floor.install(&sample, count)),
    );
    drop(floor);
    rig::settle(&rig.lab);
    figures.writes(flow, rig.writes_since(&requests));
    figures.note(
        &format!("{flow}: the floor's writes for each"),
        sample.writes() as f64,
    );
    figures.memory(&format!("after the {flow}"), &Usage::of(&rig.lab));
    let reconciled = reconciled_by(rig, group("rare", "key", "second"), "ConfigMap");
    assert!(
        (0..USERS).all(|index| reconciled.contains(&work::name(index))),
        "only {reconciled:?} got the change"
    );
    figures.note(
        &format!("{flow}: components reconciled when a group of {USERS} changes"),
        reconciled.len() as f64,
    );
}

/// The components of which any service reconciled any object after a `change`, by the services' debug logs. It puts the
/// word `second` into an object of this kind.
pub fn reconciled_by(Rig { counter, lab, .. }: Rig, change: Value, kind: &str) -> BTreeSet<String> {
    drop(counter);
    let services = tests::controllers();
    let _replicas = Vec::from_iter(services.iter().map(|name| {
        lab.restart(
            name,
            &["--log=warn,controller_runtime::reconcile::reconciler=debug"],
        )
    }));
    let logs = || {
        Vec::from_iter(services.iter().map(|name| {
            std::fs::read_to_string(lab.platform.folder.path.join(format!("logs/{name}.log")))
                .unwrap()
        }))
    };
    let quiet = || {
        let length = || logs().iter().map(String::len).sum::<usize>();
        count_down("bytes of log", || {
            let before = length();
            rig::settle(&lab);
            length() - before
        });
        logs()
    };
    let before = quiet();
    lab.apply([change]);
    becomes(
        || {
            lab.data
                .select(kind, "component-name=app0")
                .iter()
                .any(|found| found.to_string().contains("second"))
        },
        true,
    );
    let component = |line: &str| {
        let line: Value = serde_json::from_str(line).ok()?;
        let object = items(&line["spans"])
            .iter()
            .find_map(|span| span["object"].as_str())?;
        let name = object.split('/').nth(1)?.split('-').next()?;
        (name.starts_with("app") || name == SAMPLE).then(|| name.to_owned())
    };
    quiet()
        .iter()
        .zip(before)
        .flat_map(|(log, before)| log[before.len()..].lines().filter_map(component))
        .collect()
}

//! Components of a ComponentType, beside those of a built-in type.

use serde_json::Value;
use tests::objects::{component_type, group, with};

use crate::{
    flows::{USERS, reconciled_by},
    report::Figures,
    rig::{self, Rig},
    turns::Side,
    usage::Usage,
    work::{self, Item, SAMPLE},
};

/// OpenChoreo's `service` if that is present, and otherwise a smaller one with the same objects.
fn common_type() -> Value {
    let file = tests::outside("openchoreo-1.2/defaults/component-types/service.yaml");
    file.map_or_else(
        || component_type("first"),
        |file| pavane::manifests::read_file(&file).unwrap().remove(0).value,
    )
}

fn rare_type(edition: &str) -> Value {
    with(component_type(edition), "metadata: {name: rare}")
}

pub fn measure(figures: &mut Figures, at_once: usize) {
    let (count, common, rare) = (figures.count, common_type(), rare_type("first"));
    let built_in = |name: &str, _| work::bound(name, "common");
    let typed = |name: &str, index| {
        work::typed(name, "common", if index < USERS { &rare } else { &common })
    };
    let prepare = |item: &dyn Fn(&str, usize) -> Item| {
        let rig = Rig::for_turns("Component", at_once);
        rig.lab.apply([
            group("common", "key", "first"),
            common.clone(),
            rare.clone(),
        ]);
        rig.install(&[item(SAMPLE, count)], 1);
        rig::settle(&rig.lab);
        (
            Usage::of(&rig.lab),
            Vec::from_iter((0..count).map(|index| item(&work::name(index), index))),
            rig,
        )
    };
    let both = [("built-in", prepare(&built_in)), ("typed", prepare(&typed))];
    let times = figures.in_turns(both.each_ref().map(|(name, (_, items, rig))| {
        Side::new(format!("types: {name}"), &rig.lab, move || {
            rig.install(items, count + 1)
        })
    }));
    let [of_built_in, of_typed] = both.each_ref().map(|(_, (before, _, rig))| {
        let now = Usage::of(&rig.lab);
        let ours = now
            .spent_since(before)
            .filter(|(name, _)| pavane::dev::NAMES.contains(name));
        [
            ours.map(|(_, spent)| spent).sum::<f64>(),
            now.spent_since(before).map(|(_, spent)| spent).sum(),
        ]
    });
    figures.note("types: times the built-in ones' time", times[1] / times[0]);
    figures.note(
        "types: times their services' CPU",
        of_typed[0] / of_built_in[0],
    );
    figures.note(
        "types: times their CPU with the servers'",
        of_typed[1] / of_built_in[1],
    );

    let [_, (_, (.., rig))] = both;
    let reconciled = reconciled_by(rig, rare_type("second"), "Deployment");
    assert!(
        (0..USERS).all(|index| reconciled.contains(&work::name(index))),
        "only {reconciled:?} got the change"
    );
    figures.note(
        &format!("types: components reconciled when a type of {USERS} changes"),
        reconciled.len() as f64,
    );
}

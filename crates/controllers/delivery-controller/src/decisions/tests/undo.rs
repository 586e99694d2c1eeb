//! A model of a Promotion of three components, in which anything may befall any of them. The Bindings' controller is
//! simulated.

use api_types::{Promotion, Undo, labels};
use plan::revisions::{self, Revision};

use super::*;
use crate::decisions::{
    automatic,
    promotion::{self, Next},
};

/// Each calls the one before.
const MEMBERS: [&str; 3] = ["stock", "cart", "front"];
const PROMOTION: &str = "Promotion/p";

fn target(member: &str) -> String {
    format!("ServiceBinding/{member}-staging")
}

fn shop() -> World {
    let mut objects = vec![
        pipeline_with("autoRollback: true", ""),
        fixtures::promotion("p", "{}"),
    ];
    for (index, member) in MEMBERS.into_iter().enumerate() {
        let mut source = binding(member, "development", "v2");
        if let Some(called) = MEMBERS[..index].last() {
            let connection = format!(
                "{{type: api, params: {{componentName: {called}, endpoint: api}}, inject: {{}}}}"
            );
            source["spec"]["workloadSpec"]["connections"]["c"] = yaml(&connection);
        }
        objects.push(component(member, "Service"));
        objects.extend(
            [source, binding(member, "staging", "v1")]
                .map(|found| reporting(Reason::ResourcesActive, found)),
        );
    }
    World::of(objects)
}

fn history(member: &str, now: &Placement) -> Vec<Revision> {
    let data = json!({ "spec": binding(member, "staging", "v1")["spec"], "format": 3 });
    Revision::read_all(
        now,
        [api_types::decode(&json!({ "metadata": {}, "revision": 1, "data": data })).unwrap()],
    )
}

fn runs(world: &World, member: &str) -> String {
    world.placed(&target(member)).1.runs().unwrap().into()
}

/// Gives a member a status that speaks of its present generation.
fn say(world: &mut World, member: &str, is_aborted: bool) {
    let generation = world.get(&target(member))["metadata"]["generation"].take();
    let condition = |r#type: &str, status: &str, reason: Reason| json!({ "type": r#type, "status": status, "reason": reason.as_str(), "message": "", "observedGeneration": generation });
    let status = if is_aborted {
        let conditions = [
            condition("Ready", "False", Reason::RolloutAborted),
            condition("Stalled", "True", Reason::RolloutAborted),
        ];
        json!({ "conditions": conditions, "versions": [{ "id": "2", "fate": "Aborted" }] })
    } else {
        json!({ "conditions": [condition("Ready", "True", Reason::ResourcesActive)] })
    };
    world.set_status(&target(member), status);
}

/// As `autoRollback` does, and `pavane rollback --promotion`.
fn take_back(world: &mut World, member: &str) {
    let (_, placement) = world.placed(&target(member));
    let (_, restored) =
        revisions::take_back(&placement, &history(member, &placement), "it is bad").unwrap();
    world.write(restored.to_value());
}

/// One write of the Promotion's reconciler. Gives the member that it took back, if it did.
fn step(world: &mut World) -> Option<String> {
    let asked: Promotion = typed(world.get(PROMOTION));
    match promotion::next(&world.view(), &asked, &asked.status.details, world.now) {
        Next::Record(state) => world.set_status(PROMOTION, json!(state)),
        Next::Write(change) => world.write(change.1.to_value()),
        Next::TakeBack(index, target) => {
            let member = asked.status.details.items[index].component.clone();
            let (_, restored) =
                automatic::taken_back(&target, &history(&member, &target), "undone").unwrap();
            world.write(restored.to_value());
            return Some(member);
        }
        Next::Start(_) | Next::Wait(..) | Next::Done(_) => {}
    }
    None
}

/// A step, with the rules that hold at each.
fn checked_step(world: &mut World, is_struck: bool, seed: u64) {
    let before = MEMBERS.map(|member| runs(world, member));
    if let Some(taken) = step(world) {
        let mut later = MEMBERS
            .into_iter()
            .skip_while(|member| *member != taken)
            .skip(1);
        assert!(
            is_struck,
            "seed {seed}: nothing is taken back without a cause"
        );
        assert!(
            later.all(|member| runs(world, member) == "v1"),
            "seed {seed}: callers go back first"
        );
    }
    let has_moved_on = MEMBERS
        .iter()
        .zip(before)
        .any(|(member, before)| runs(world, member) > before);
    assert!(
        !(is_struck && has_moved_on),
        "seed {seed}: the rest is stopped"
    );
}

/// Plays one seed. Gives whether something befell a member.
fn play(seed: u64) -> bool {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut world = shop();
    let mut is_struck = false;
    let mut aborted = None;
    for turn in 0..160 {
        let member = MEMBERS[random.usize(..3)];
        let (summary, placement) = world.placed(&target(member));
        let may_be_struck = !is_struck && turn < 50 && placement.runs() == Some("v2");
        match random.u8(..20) {
            0 if may_be_struck => {
                take_back(&mut world, member);
                is_struck = true;
            }
            1 if may_be_struck && summary.ready.is_none() => {
                say(&mut world, member, true);
                (is_struck, aborted) = (true, Some(member));
            }
            0..9 if aborted != Some(member) || placement.runs() == Some("v1") => {
                say(&mut world, member, false)
            }
            _ => checked_step(&mut world, is_struck, seed),
        }
    }
    let expected = if is_struck { "v1" } else { "v2" };
    assert_eq!(
        MEMBERS.map(|member| runs(&world, member)),
        [expected; 3],
        "seed {seed}: all have one version"
    );
    let asked: Promotion = typed(world.get(PROMOTION));
    assert!(
        asked
            .status
            .details
            .items
            .iter()
            .all(|item| item.undo != Some(Undo::Kept))
    );
    is_struck
}

#[test]
fn a_promotion_ends_with_all_of_its_members_on_one_version() {
    let struck = (0..30).filter(|seed| play(*seed)).count();
    assert!((10..30).contains(&struck), "{struck}");
}

#[test]
fn a_later_version_that_is_rolled_back_undoes_nothing_of_the_promotion_before() {
    let mut world = shop();
    for _ in 0..20 {
        step(&mut world);
        for member in MEMBERS {
            say(&mut world, member, false);
        }
    }
    world.patch(&target("cart"), &image("v3"));
    assert!(
        world
            .placed(&target("cart"))
            .1
            .annotation(labels::PROMOTION)
            .is_some()
    );
    take_back(&mut world, "cart");
    assert_eq!((0..10).filter_map(|_| step(&mut world)).count(), 0);
    assert_eq!(runs(&world, "front"), "v2");
}

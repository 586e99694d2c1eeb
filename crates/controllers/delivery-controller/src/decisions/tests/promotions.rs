use std::collections::BTreeSet;

use api_types::{Promotion, items};

use super::*;
use crate::decisions::promotion::{self, Next};

const GUARDED: &str = "requiresApproval: true, verify: {job: {image: check}}";

/// `cart` calls `stock`, and both are Ready in development.
fn shop(staging: &str) -> World {
    let calls = "spec: {workloadSpec: {connections: {c: {type: api, params: {componentName: stock, endpoint: api}, inject: {}}}}}";
    let bindings = [
        with(binding("cart", "development", "v0"), calls),
        binding("stock", "development", "v0"),
    ];
    let components = ["cart", "stock"].map(|name| component(name, "Service"));
    World::of(
        bindings
            .map(|found| reporting(Reason::ResourcesActive, found))
            .into_iter()
            .chain(components)
            .chain([pipeline_with(staging, "")]),
    )
}

/// One write of `delivery-controller`. Gives the Binding, if it wrote one.
fn step(world: &mut World, object: &str) -> Option<Value> {
    let asked: Promotion = typed(world.get(object));
    match promotion::next(&world.view(), &asked, &asked.status.details, world.now) {
        Next::Record(state) => world.set_status(object, json!(state)),
        Next::Start(run) => world.write(run.to_value()),
        Next::Write(change) => {
            world.write(change.1.to_value());
            return Some(change.1.to_value());
        }
        Next::Wait(..) | Next::Done(_) | Next::TakeBack(..) => {}
    }
    None
}

fn settle(world: &mut World, object: &str) -> Vec<String> {
    (0..8)
        .filter_map(|_| step(world, object))
        .map(|written| text(&written["metadata"]["name"]).into())
        .collect()
}

#[test]
#[expect(clippy::too_many_lines, reason = "it is one model")]
fn no_history_skips_an_approval_an_analysis_or_a_freeze_or_applies_anything_else_or_twice() {
    let mut writes = 0;
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = shop(GUARDED);
        let mut asked = 0;
        let mut approved = BTreeMap::new();
        let mut verified = BTreeSet::new();
        let mut written = BTreeSet::new();
        for turn in 0..200 {
            let object = format!(
                "Promotion/p{}",
                asked - i32::from(asked > 1 && random.u8(..4) == 0)
            );
            let found = world.get(&object);
            let name = random.choice(["cart", "stock"]).unwrap();
            let target = format!("ServiceBinding/{name}-staging");
            match random.u8(..100) {
                roll if roll < 3 || found.is_null() => {
                    asked += 1;
                    world.write(fixtures::promotion(&format!("p{asked}"), "{}"));
                }
                0..60 => {
                    let Some(binding) = step(&mut world, &object) else {
                        continue;
                    };
                    let component = text(&binding["spec"]["owner"]["componentName"]).to_owned();
                    let seen: &Value = approved.get(&object).expect("it was approved");
                    let seen = items(seen)
                        .iter()
                        .find(|item| item["component"] == component)
                        .unwrap();
                    assert_eq!(
                        binding["spec"]["workloadSpec"]["containers"]["main"]["image"],
                        seen["runs"]
                    );
                    assert!(
                        !world.is_frozen("staging")
                            && verified.contains(&(object.clone(), component.clone())),
                        "seed {seed}"
                    );
                    assert!(
                        component == "stock"
                            || items(&found["status"]["items"])
                                .iter()
                                .all(|item| item["component"] == "cart" || item["done"] == true)
                    );
                    assert!(written.insert((object, component)), "seed {seed}");
                    writes += 1;
                }
                60..70
                    if found["spec"]["decision"].is_null()
                        && found["status"]["digest"].is_string() =>
                {
                    let digest = if random.u8(..8) == 0 {
                        "another".into()
                    } else {
                        text(&found["status"]["digest"]).to_owned()
                    };
                    if digest != "another" {
                        approved.insert(object.clone(), found["status"]["items"].clone());
                    }
                    world.patch(
                        &object,
                        &format!("spec: {{decision: {{verdict: Approved, digest: '{digest}'}}}}"),
                    );
                }
                70..82 if let Some(run) = world.open_analysis() => {
                    let passed = random.u8(..6) > 0;
                    let of = format!(
                        "Promotion/{}",
                        text(&run["metadata"]["ownerReferences"][0]["name"])
                    );
                    if passed {
                        verified
                            .insert((of, text(&run["spec"]["owner"]["componentName"]).to_owned()));
                    }
                    world.set_status(&name_of(&run), json!({ "passed": passed }));
                }
                82..92 if !world.get(&target).is_null() => {
                    world.report(&target, Reason::ResourcesActive)
                }
                92 if !world.get(&target).is_null() => world.patch(&target, &image("v0")),
                93..96 => {
                    let source = format!("ServiceBinding/{name}-development");
                    world.patch(&source, &image(&format!("v{turn}")));
                    world.report(&source, Reason::ResourcesActive);
                }
                96.. => world.freeze("staging", random.u8(..3) == 0),
                _ => {}
            }
        }
    }
    assert!(writes > 20, "{writes}");
}

#[test]
fn those_that_call_each_other_move_together_and_after_what_they_call() {
    let calls = [vec![1], vec![2], vec![1, 3], vec![], vec![]].map(BTreeSet::from_iter);
    assert_eq!(crate::decisions::request::stages(&calls), [3, 1, 1, 0, 0]);
}

#[test]
fn a_project_stops_at_a_failure() {
    let mut world = shop("");
    world.write(fixtures::promotion("p", "{}"));
    assert_eq!(settle(&mut world, "Promotion/p"), ["stock-staging"]);
    world.write(release("stock-staging", &[]));
    world.set_status(
        "Release/stock-staging",
        yaml(
            "resources: [{id: d, version: v1, kind: Deployment, name: d, healthStatus: Degraded}]",
        ),
    );
    for object in &["Release/stock-staging", "ServiceBinding/stock-staging"] {
        world.report(object, Reason::ResourceHealthDegraded);
    }
    assert_eq!(settle(&mut world, "Promotion/p"), [""; 0]);
    assert_eq!(
        world.get("Promotion/p")["status"]["outcome"],
        "stock: Deployment d: it is Degraded"
    );
}

#[test]
fn what_is_not_ready_lacks_a_value_or_would_undo_a_later_change_does_not_move() {
    let outcome = |before: fn(&mut World), after: fn(&mut World)| {
        let mut world = shop("");
        before(&mut world);
        world.write(fixtures::promotion("p", "components: [stock]"));
        step(&mut world, "Promotion/p");
        after(&mut world);
        assert_eq!(settle(&mut world, "Promotion/p"), [""; 0]);
        text(&world.get("Promotion/p")["status"]["outcome"]).to_owned()
    };
    assert!(
        outcome(
            |world| world.patch("ServiceBinding/stock-development", &image("new")),
            |_| ()
        )
        .contains("not Ready in development")
    );
    assert!(
        outcome(
            |_| (),
            |world| world.write(binding("stock", "staging", "hotfix"))
        )
        .contains("has changed since the request")
    );
    let lacking = |world: &mut World| {
        world.write(settings(
            "stock",
            "staging",
            "application: {envFrom: [{configurationGroupRef: {name: lost}}]}",
        ))
    };
    assert!(outcome(|_| (), lacking).contains("without a value"));
}

/// Makes `image` the Ready version of `stock` in development, and asks for its promotion.
fn request(world: &mut World, name: &str, revision: i64) {
    let source = "ServiceBinding/stock-development";
    world.patch(source, &image(&format!("v{revision}")));
    world.set_status(
        source,
        json!({ "revision": { "number": revision, "digest": "" } }),
    );
    world.report(source, Reason::ResourcesActive);
    world.write(fixtures::promotion(name, "components: [stock]"));
    settle(world, &format!("Promotion/{name}"));
}

fn phase(world: &World, name: &str) -> Value {
    world.get(&format!("Promotion/{name}"))["status"]["phase"].take()
}

#[test]
fn of_four_requests_that_wait_for_a_freeze_the_newest_wins_in_any_order() {
    for seed in 0..8 {
        let mut world = shop("");
        world.freeze("staging", true);
        let mut names = ["d", "c", "b", "a"];
        for (name, revision) in names.into_iter().zip(1..) {
            request(&mut world, name, revision);
        }
        world.freeze("staging", false);
        fastrand::Rng::with_seed(seed).shuffle(&mut names);
        let written = names.map(|name| settle(&mut world, &format!("Promotion/{name}")).len());
        assert_eq!(written.iter().sum::<usize>(), 1);
        assert_eq!(
            world.placed("ServiceBinding/stock-staging").1.runs(),
            Some("v4")
        );
        assert_eq!(
            ["d", "c", "b", "a"].map(|name| phase(&world, name)),
            ["Superseded", "Superseded", "Superseded", "Applying"]
        );
    }
}

#[test]
fn a_request_that_is_approved_later_replaces_what_an_older_one_moved_and_never_the_reverse() {
    for (order, phases) in [
        (["old", "new"], ["Superseded", "Applying"]),
        (["new", "old"], ["Superseded", "Applying"]),
    ] {
        let mut world = shop("requiresApproval: true");
        request(&mut world, "old", 1);
        request(&mut world, "new", 2);
        for name in order.map(|name| format!("Promotion/{name}")) {
            let digest = world.get(&name)["status"]["digest"].take();
            world.patch(
                &name,
                &format!("spec: {{decision: {{verdict: Approved, digest: {digest}}}}}"),
            );
            settle(&mut world, &name);
        }
        settle(&mut world, "Promotion/old");
        assert_eq!(
            world.placed("ServiceBinding/stock-staging").1.runs(),
            Some("v2")
        );
        assert_eq!(["old", "new"].map(|name| phase(&world, name)), phases);
    }
}

#[test]
fn one_that_was_undone_or_had_nothing_to_move_has_not_succeeded() {
    let mut world = shop("");
    request(&mut world, "p", 1);
    world.report("ServiceBinding/stock-staging", Reason::ResourcesActive);
    settle(&mut world, "Promotion/p");
    assert_eq!(phase(&world, "p"), "Succeeded");
    world.patch(
        "ServiceBinding/stock-staging",
        "metadata: {annotations: {pavane.dev/rolled-back: it crashes}}",
    );
    settle(&mut world, "Promotion/p");
    assert_eq!(
        world.get("Promotion/p")["status"]["outcome"],
        "stock: it was rolled back: it crashes"
    );

    let mut world = World::of([component("cart", "Service")]);
    world.write(fixtures::promotion("p", "{}"));
    settle(&mut world, "Promotion/p");
    assert_eq!(phase(&world, "p"), "Failed");
}

#[test]
fn what_is_rolled_back_in_the_source_while_it_waits_does_not_move() {
    let mut world = shop("");
    world.freeze("staging", true);
    request(&mut world, "p", 7);
    world.patch(
        "ServiceBinding/stock-development",
        "metadata: {annotations: {pavane.dev/turned-down: '7'}}",
    );
    world.freeze("staging", false);
    assert_eq!(settle(&mut world, "Promotion/p"), [""; 0]);
    assert_eq!(
        world.get("Promotion/p")["status"]["outcome"],
        "stock: it has been rolled back in development"
    );
}

use super::*;
use crate::decisions::automatic;

const SOURCE: &str = "ServiceBinding/cart-development";

#[test]
fn a_version_soaks_from_when_it_became_ready_and_is_asked_for_once() {
    let mut world = World::of([
        component("cart", "Service"),
        binding("cart", "development", "v2"),
        pipeline_with("autoPromote: {soak: 10m}", ""),
    ]);
    let due = |world: &World| {
        let (summary, source) = world.placed(SOURCE);
        let (due, wait) = automatic::promotions(&world.view(), &summary, &source, world.now);
        (due, wait.map(|wait| wait.as_secs()))
    };
    world.set_status(
        SOURCE,
        json!({ "revision": { "number": 2, "digest": "d", "since": world.now.to_string() } }),
    );
    assert_eq!(due(&world), (vec![], None));
    world.report(SOURCE, Reason::ResourcesActive);
    world.pass(599);
    assert_eq!(due(&world), (vec![], Some(1)));
    world.pass(1);
    world.write(due(&world).0[0].to_value());
    assert_eq!(due(&world), (vec![], None));
}

#[test]
fn only_a_new_version_is_rolled_back_and_its_own_settings_stay() {
    let world = World::of([with(
        binding("cart", "staging", "v2"),
        "spec: {application: {replicas: 3}}",
    )]);
    let (_, placement) = world.placed("ServiceBinding/cart-staging");
    let back = |history: &[(&str, i64)]| {
        let revision = |((image, age), number): (&(&str, i64), i64)| {
            (
                number,
                world.now - jiff::SignedDuration::from_mins(*age),
                binding("cart", "staging", image)["spec"].take(),
            )
        };
        let restored = automatic::rolled_back(
            &placement,
            history.iter().zip(1..).map(revision).collect(),
            "why",
            world.now,
        )?;
        Some((
            restored.runs()?.to_owned(),
            restored.own_application()?.replicas?,
        ))
    };
    assert_eq!(back(&[("v0", 90), ("v1", 60)]), Some(("v1".into(), 3)));
    assert_eq!(back(&[("v1", 60), ("v2", 9)]), Some(("v1".into(), 3)));
    assert_eq!(
        [
            back(&[]),
            back(&[("v1", 60), ("v2", 11)]),
            back(&[("v2", 5), ("v3", 2)])
        ],
        [None, None, None]
    );
}

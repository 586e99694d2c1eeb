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
            let time = world.now - jiff::SignedDuration::from_mins(*age);
            let data = json!({ "spec": binding("cart", "staging", image)["spec"], "format": 3 });
            api_types::decode(&json!({ "metadata": { "creationTimestamp": time.to_string() }, "revision": number, "data": data })).unwrap()
        };
        let restored = automatic::rolled_back(
            &placement,
            &plan::revisions::Revision::read_all(&placement, history.iter().zip(1..).map(revision)),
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

#[test]
fn what_the_target_has_turned_down_is_not_offered_again_under_a_new_revision() {
    let version = |fate: &str| json!({ "id": fate, "content": "c", "fate": fate });
    for (fate, is_offered) in [
        ("RolledBack", false),
        ("Aborted", false),
        ("HookFailed", false),
        ("Replaced", true),
    ] {
        let mut world = World::of([
            component("cart", "Service"),
            binding("cart", "development", "v2"),
            binding("cart", "staging", "v1"),
            pipeline_with("autoPromote: {}", ""),
        ]);
        let revision = json!({ "number": 3, "digest": "d", "since": world.now.to_string() });
        world.set_status(
            SOURCE,
            json!({ "revision": revision, "versions": [version("Serving")] }),
        );
        world.report(SOURCE, Reason::ResourcesActive);
        world.set_status(
            "ServiceBinding/cart-staging",
            json!({ "versions": [version(fate)] }),
        );
        let (summary, source) = world.placed(SOURCE);
        let (due, _) = automatic::promotions(&world.view(), &summary, &source, world.now);
        assert_eq!(!due.is_empty(), is_offered, "{fate}");
    }
}

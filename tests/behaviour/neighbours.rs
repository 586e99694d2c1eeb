//! One project's slow work holds up no other. The benchmark has the times.

use tests::neighbours::{self, NOISY, Webhook};

use crate::prelude::*;

fn lab() -> Lab {
    let lab = Lab::shared();
    neighbours::set_up(&lab);
    lab
}

#[test]
fn each_of_600_names_is_checked_within_the_webhooks_deadline() {
    let lab = lab();
    let [class, mut resource] = neighbours::long_list();
    lab.apply([class]);
    resource["spec"]["parameters"]["names"][599] = "no name".into();
    eventually(|| {
        lab.control
            .try_apply(&resource)
            .err()
            .filter(|cause| cause.contains("[599]"))
            .ok_or("taken".into())
    });
    lab.apply(neighbours::long_list());
}

#[test]
fn an_expression_is_refused_for_what_it_builds_on_the_way() {
    let lab = Lab::shared();
    let file = lab.file(&json!(neighbours::costly_expression()));
    lab.pavane(&["validate", "-f", &file])
        .fails(&["templates[0].object.data.key", "its cost limit of 2 MiB"]);
}

#[test]
fn a_push_overtakes_another_projects_polls_of_a_silent_host() {
    const POLLING: usize = 40;
    let lab = lab();
    let asked = neighbours::poll_a_silent_host(&lab, POLLING);
    neighbours::push_and_await_build(&lab, 1);
    assert!(asked.lock().len() < POLLING);
}

#[test]
fn a_push_overtakes_webhooks_whose_bodies_come_slowly() {
    let lab = lab();
    let slow = [(); 4].map(|()| Webhook::begin(&lab, NOISY, &push(1, 2, "f")));
    lab.control.ready("Trigger/quiet");
    assert_eq!(
        Webhook::begin(&lab, "default", &push(1, 2, "f")).finish(),
        "202"
    );
    // None had to be given up on to make room.
    assert_eq!(slow.map(Webhook::finish), ["401"; 4]);
}

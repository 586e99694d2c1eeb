//! One project's changes, while another does something slow.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Value;
use tests::{
    Lab,
    neighbours::{self, NOISY, Webhook},
    objects::{push, service, with, workload},
};

use crate::{report::Figures, rig::seconds};

const CHANGES: u8 = 10;

/// Notes the slowest of several changes of either kind.
fn time_changes(figures: &mut Figures, lab: &Lab, beside: &str) {
    let mut slowest = [0.0_f64; 2];
    for number in 1..=CHANGES {
        let image = format!("cart:{}", number + 1);
        slowest[0] = slowest[0].max(seconds(|| {
            lab.apply([workload("cart", &image)]);
            lab.control.until("ServiceBinding/cart", |found| {
                found["status"]["image"] == image
            });
            lab.control.ready("ServiceBinding/cart");
        }));
        slowest[1] = slowest[1].max(seconds(|| neighbours::push_and_await_build(lab, number)));
    }
    figures.note(
        &format!("beside {beside}: the slowest image until Ready, s"),
        slowest[0],
    );
    figures.note(
        &format!("beside {beside}: the slowest push until its Build, s"),
        slowest[1],
    );
}

/// Times the changes while so many clients keep writing a Resource.
fn time_beside_writes(
    figures: &mut Figures,
    lab: &Lab,
    beside: &str,
    clients: usize,
    [class, resource]: [Value; 2],
) {
    lab.apply([class]);
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for client in 0..clients {
            let (is_over, resource) = (&is_over, resource.clone());
            scope.spawn(move || {
                for round in (0..100_000).take_while(|_| !is_over.load(Relaxed)) {
                    let patch =
                        format!("metadata: {{name: r{client}, annotations: {{round: '{round}'}}}}");
                    // A refusal is as good: the work is done before it.
                    let _ = lab.control.try_apply(&with(resource.clone(), &patch));
                }
            });
        }
        time_changes(figures, lab, beside);
        is_over.store(true, Relaxed);
    });
    let admission = crate::usage::Usage::of(lab)
        .services()
        .find(|(name, _)| *name == "admission")
        .unwrap()
        .1
        .peak;
    figures.note(
        &format!("beside {beside}: admission's peak, MiB"),
        admission,
    );
}

fn fresh() -> Lab {
    let lab = Lab::alone();
    neighbours::set_up(&lab);
    lab.apply(service("cart", "cart:1"));
    lab.control.ready("Component/cart");
    lab
}

pub fn measure(figures: &mut Figures) {
    time_changes(figures, &fresh(), "nothing");
    for (beside, clients) in [("a long list", 1), ("four long lists", 4)] {
        time_beside_writes(figures, &fresh(), beside, clients, neighbours::long_list());
    }
    time_beside_writes(
        figures,
        &fresh(),
        "four costly expressions",
        4,
        neighbours::costly_expression(),
    );

    let lab = fresh();
    neighbours::poll_a_silent_host(&lab, 16);
    time_changes(figures, &lab, "a silent git host");
    drop(lab);

    let lab = fresh();
    let _unfinished = [(); 4].map(|()| Webhook::begin(&lab, NOISY, &push(1, 2, "f")));
    time_changes(figures, &lab, "slow webhooks");
}

//! What a page and an open stream cost, with many components.

use tests::Lab;

use crate::{
    report::Figures,
    rig::{self, Rig, seconds},
    work,
};

const TURNS: usize = 21;
const STREAMS: usize = 200;

/// By the control plane's own count.
fn watches(lab: &Lab) -> f64 {
    let metrics = lab.control.raw("/metrics");
    let open = metrics.lines().filter(|line| {
        line.starts_with("apiserver_longrunning_requests{") && line.contains("verb=\"WATCH\"")
    });
    open.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .sum()
}

pub fn measure(figures: &mut Figures, at_once: usize) {
    let count = figures.count;
    let rig = Rig::start("Component", at_once);
    let lab = &rig.lab;
    lab.apply([tests::objects::group("common", "key", "first")]);
    rig.install(
        &Vec::from_iter((0..count).map(|index| work::bound(&work::name(index), "common"))),
        count,
    );
    rig::settle(lab);
    let console = lab.console();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..TURNS {
        times[0].push(seconds(|| {
            rig::list_bare(&lab.control, "ServiceBinding", &lab.org)
        }));
        times[1].push(seconds(|| {
            assert!(
                console
                    .ask("GET", "/orgs/default/projects/default", "")
                    .1
                    .contains(&work::name(0))
            )
        }));
    }
    let [list, page] = times.map(|all| rig::median(all) * 1e3);
    figures.note("console: one bare list of the Bindings, ms", list);
    figures.note("console: the project page, ms", page);
    figures.note("console: the page as a share of the list", page / list);

    let before = watches(lab);
    let streams = Vec::from_iter((0..STREAMS).map(|_| console.changes(&lab.org)));
    lab.control.annotate("Project/default", "note", "changed");
    let added = watches(lab) - before;
    assert!(
        before > 0.0
            && streams
                .into_iter()
                .all(|mut stream| stream.any(|change| change["kind"] == "Project"))
    );
    figures.note(
        &format!("console: watches that {STREAMS} streams add"),
        added,
    );
}

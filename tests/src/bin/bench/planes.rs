//! Twenty DataPlanes of one organization. All lead to the same API server, and one does so through a proxy that hangs.

use tests::{Link, Proxy};

use crate::{
    report::Figures,
    rig::{self, Rig},
    usage::Usage,
    work::{self, Item},
};

const PLANES: usize = 20;

fn releases(planes: std::ops::Range<usize>, batch: &str, each: usize) -> Vec<Item> {
    let release = |index: usize, plane: usize| {
        let mut item = work::release(&format!("{batch}-{plane}-{index}"), 1);
        item[0]["spec"]["environmentName"] = format!("plane{plane}").into();
        item
    };
    (0..each)
        .flat_map(|index| planes.clone().map(move |plane| release(index, plane)))
        .collect()
}

pub fn measure(figures: &mut Figures, at_once: usize) {
    let each = figures.count / 100 + 1;
    let rig = Rig::start("Release", at_once);
    let proxy = Proxy::start(&rig.lab);
    for plane in 0..PLANES {
        rig.lab
            .add_plane(&format!("plane{plane}"), &rig.lab.data, |_| ());
    }
    proxy.carry(&rig.lab, "DataPlane/plane0");
    rig.install(&releases(0..1, "first", 1), 1);
    let before = Usage::of(&rig.lab);
    rig.install(&releases(1..PLANES, "first", 1), PLANES);
    rig::settle(&rig.lab);
    let growth =
        Usage::of(&rig.lab).0["release-controller"].heap - before.0["release-controller"].heap;
    figures.note(
        "planes: release-controller's heap for each, MiB",
        growth / (PLANES - 1) as f64,
    );

    // Sound, hung, hung, sound: so neither side gains from going first.
    let mut took = [0.0; 2];
    let mut sound = PLANES;
    for (round, hangs) in [false, true, true, false].into_iter().enumerate() {
        let batch = releases(1..PLANES, &format!("r{round}"), each / 2 + 1);
        let stuck = releases(0..1, &format!("r{round}"), each * 2);
        proxy.set(if hangs { Link::Silent } else { Link::Sound });
        if hangs {
            rig.send(&stuck);
        } else {
            rig::count_down("Releases", || rig.count(None) - rig.count(Some("ready")));
            sound = rig.count(None);
            rig::settle(&rig.lab);
        }
        // Whatever was Ready on the hung plane still counts as so.
        sound += batch.len();
        took[usize::from(hangs)] += rig.install(&batch, sound);
        assert_eq!(rig.count(None) > sound, hangs, "the hung plane's Releases");
    }
    figures.note("planes: all sound, s", took[0]);
    figures.note("planes: one hung, s", took[1]);
    figures.note("planes: share of the rate with one hung", took[0] / took[1]);
}

//! A plane with an agent: its rate beside the direct one, and a long cut.

use std::time::Duration;

use tests::{
    Invitation,
    up::{FIXTURE, Up, address, public_service},
};

use crate::{
    report::Figures,
    rig::{self, Rig, seconds},
    turns::Side,
    work::{self, SAMPLE},
};

const CUT: Duration = Duration::from_secs(300);

pub fn measure(figures: &mut Figures, at_once: usize) {
    let count = figures.count;
    let ways = [("tunnel: direct", false), ("tunnel: through it", true)].map(|(way, has_agent)| {
        let rig = Rig::start("Release", at_once);
        let agent =
            has_agent.then(|| Invitation::of(&rig.lab, &["default", "--replace"]).start("agent"));
        rig.lab.control.ready("DataPlane/default");
        rig.install(&[work::release(SAMPLE, 1)], 1);
        rig::settle(&rig.lab);
        (way, agent, rig)
    });
    let all = work::releases(count, 1);
    let sides = ways
        .each_ref()
        .map(|(way, _, rig)| Side::new(*way, &rig.lab, || rig.install(&all, count + 1)));
    let [direct, through] = figures.in_turns(sides);
    figures.note("tunnel: share of the direct rate", direct / through);
}

/// On a real node, under steady traffic. A change that is made during the cut arrives after it.
pub fn cut(figures: &mut Figures) {
    let port = sandbox::free_port().unwrap();
    let up = Up::start(&["--empty", &format!("--forward={port}")]);
    up.load_fixture();
    let remote = up.add_remote_organization("remote", port);
    remote
        .control
        .apply_all(public_service("before", FIXTURE, ""));
    let load = up
        .gateway
        .load(&address(&remote.control, "ServiceBinding/before"));
    let pod = || remote.data.one("Pod", "component-name=before")["metadata"]["uid"].take();
    let before = pod();
    remote.network.cut(true);
    remote
        .control
        .apply_all(public_service("during", FIXTURE, ""));
    std::thread::sleep(CUT);
    for object in ["DataPlane/default", "Release/before", "Release/during"] {
        remote
            .control
            .reports(object, "AgentDisconnected", &["no tunnel"]);
    }
    remote.network.cut(false);
    figures.note(
        "cut: until a change made during it is Ready, s",
        seconds(|| drop(remote.control.ready("Component/during"))),
    );
    remote.control.ready("Component/before");
    load.assert_no_error();
    assert_eq!(pod(), before);
}

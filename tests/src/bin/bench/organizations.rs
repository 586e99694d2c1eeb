//! Whole components in twenty organizations, each with a DataPlane of its own: so many, and then ten times as many.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use futures::StreamExt;
use kube::runtime::watcher;
use serde_json::json;
use tests::{
    Lab, block_on,
    objects::{group, ours, service, workload},
};

use crate::{
    report::Figures,
    rig::{self, Rig, count_down, seconds},
    usage::Usage,
    work::{self, Item},
};

const ORGANIZATIONS: usize = 20;
/// The components of one project.
const PROJECT: usize = 50;
const TURNS: usize = 11;
/// What is stored for a component.
const KINDS: [&str; 5] = [
    "Component",
    "Workload",
    "Service",
    "ServiceBinding",
    "Release",
];

pub fn measure(figures: &mut Figures, at_once: usize) {
    let [small, large] = [1, 10].map(|times| run(figures, at_once, figures.count * times));
    for ((what, small), (_, large)) in small.into_iter().zip(large) {
        figures.note(
            &format!("organizations: {what} at ten times the components, times"),
            large / small,
        );
    }
}

/// Gives the figures that are compared between the sizes.
fn run(figures: &mut Figures, at_once: usize, count: usize) -> [(&'static str, f64); 4] {
    let mut note = |what: &str, value: f64| {
        eprintln!("{count}: {what}: {value:.2}");
        figures.note(&format!("organizations, {count}: {what}"), value);
        value
    };
    let rig = Rig::start("Component", at_once);
    let lab = &rig.lab;
    let teams =
        Vec::from_iter((0..ORGANIZATIONS).map(|index| team(lab, index, count / ORGANIZATIONS)));
    lab.apply(service("cart", "cart:0"));
    lab.control.ready("Component/cart");
    rig::settle(lab);

    let before = Usage::of(lab);
    note("all services' Pss at rest, MiB", pss(&before));
    let requests = rig::requests(lab);
    let (took, changes) = install(&rig, &teams, count);
    note("until all are Ready, s", took);
    note(
        "a change meanwhile, median, s",
        rig::median(changes.clone()),
    );
    note(
        "a change meanwhile, slowest, s",
        changes.into_iter().fold(0.0, f64::max),
    );
    rig::settle(lab);
    note(
        "events for each",
        rig.writes_since(&requests)[1] / count as f64,
    );
    let after = Usage::of(lab);
    let memory = note("all services' Pss, MiB", pss(&after));
    for (name, own) in after.services() {
        let growth = (own.heap - before.0[name].heap) * 1024.0 / count as f64;
        note(&format!("{name}, heap for each, KiB"), growth);
        note(&format!("{name}, peak, MiB"), own.peak);
    }
    for (program, spent) in after.spent_since(&before) {
        note(&format!("{program}, CPU s"), spent);
    }

    let console = lab.console();
    let page = median(|| {
        let (_, page) = console.ask("GET", "/orgs/team0/projects/project0", "");
        assert!(page.contains(&work::name(0)));
    });
    note("a project's page, ms", page * 1e3);
    let status = median(|| {
        let said = teams[0].pavane(&["status", "--project=project0"]).ok();
        assert!(said.contains(&work::name(0)));
    });
    note("status --project, ms", status * 1e3);

    note(
        "one bare list of the same objects, s",
        seconds(|| {
            for kind in KINDS {
                rig::list_bare(&lab.control, kind, "");
            }
        }),
    );
    let Rig { counter, lab, .. } = rig;
    drop(counter);
    let [restarting, writes, statuses] = restart(&lab);
    note(
        "from a restart until a change is on the plane, s",
        restarting,
    );
    note("further writes to the plane after it", writes);
    note("further writes to Releases after it", statuses);
    let restarted = Usage::of(&lab);
    note("all services' Pss after it, MiB", pss(&restarted));
    for (name, own) in restarted.services() {
        note(&format!("{name}, peak after it, MiB"), own.peak);
    }
    [
        ("time", took),
        ("memory", memory),
        ("a project's page", page),
        ("status --project", status),
    ]
}

fn pss(usage: &Usage) -> f64 {
    usage.services().map(|(_, own)| own.proportional).sum()
}

fn median(work: impl Fn()) -> f64 {
    rig::median([(); TURNS].map(|()| seconds(&work)))
}

fn project_of(index: usize) -> String {
    format!("project{}", index / PROJECT)
}

/// An organization with the projects for so many components.
fn team(lab: &Lab, index: usize, components: usize) -> Lab {
    let team = Lab::on(lab.platform.clone(), &format!("team{index}"), false);
    let projects = (0..components).step_by(PROJECT).map(|first| {
        ours(
            "Project",
            &project_of(first),
            json!({ "deploymentPipelineRef": "default" }),
        )
    });
    team.apply(projects.chain([group("common", "key", "first")]));
    team
}

fn component(index: usize) -> Item {
    let mut parts = work::bound(&work::name(index), "common");
    for part in &mut parts {
        part["spec"]["owner"]["projectName"] = project_of(index).into();
    }
    parts
}

/// Gives the seconds until all are Ready, and those of each change that one more organization made meanwhile.
fn install(rig: &Rig, teams: &[Lab], count: usize) -> (f64, Vec<f64>) {
    let items = Vec::from_iter((0..count / teams.len()).map(component));
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let changes = scope.spawn(|| {
            let rounds = (1..2000).take_while(|_| !is_over.load(Relaxed));
            Vec::from_iter(rounds.map(|round| {
                std::thread::sleep(Duration::from_secs(5));
                change(&rig.lab, &format!("cart:{round}"))
            }))
        });
        let took = seconds(|| {
            for team in teams {
                rig::send(&team.control, &items, rig.at_once);
            }
            let all = items.len() * teams.len();
            count_down("Components", || {
                all.saturating_sub(rig.count(Some("ready")))
            });
        });
        is_over.store(true, Relaxed);
        (took, changes.join().unwrap())
    })
}

/// The seconds until the plane's Deployment has a new image. Its rollout waits in Kubernetes' one queue.
fn change(lab: &Lab, image: &str) -> f64 {
    let deployments = lab.data.api("Deployment", &lab.home);
    seconds(|| {
        // A webhook refuses, or does not answer, while its service starts.
        tests::eventually(|| lab.control.try_apply(&workload("cart", image)));
        let has_it = |event: watcher::Result<_>| async move {
            let (watcher::Event::Apply(found) | watcher::Event::InitApply(found)) = event.ok()?
            else {
                return None;
            };
            let containers = &json!(found)["spec"]["template"]["spec"]["containers"];
            (containers[0]["image"] == image).then_some(())
        };
        let news = watcher(deployments, Default::default()).filter_map(has_it);
        block_on(async { tokio::time::timeout(rig::STALL, std::pin::pin!(news).next()).await })
            .expect("the change never came");
    })
}

/// The seconds until a change goes through, and the writes besides its own: to the plane, and to Releases.
fn restart(lab: &Lab) -> [f64; 3] {
    let cost = |image: &str, first: &dyn Fn()| {
        let before = rig::requests(lab);
        let took = seconds(|| {
            first();
            change(lab, image);
        });
        eprintln!("{image} is on the plane after {took:.1} s");
        rig::settle(lab);
        let control = lab.control.requests_since(&before[0]);
        eprintln!("the control plane's requests: {control:?}");
        let requests = lab.data.requests_since(&before[1]).into_iter();
        let applies = requests.filter(|(request, _)| request.starts_with("APPLY"));
        let applies = applies.map(|(_, count)| count as f64).sum();
        [took, applies, control["PATCH releases"] as f64]
    };
    let services = &lab.platform.services;
    let [took, applies, patches] = cost("cart:restarted", &|| {
        for name in pavane::dev::NAMES {
            services.kill(name);
        }
        for name in pavane::dev::NAMES {
            services.start(name, &[]).unwrap();
        }
    });
    let [_, own_applies, own_patches] = cost("cart:plain", &|| ());
    [took, applies - own_applies, patches - own_patches]
}

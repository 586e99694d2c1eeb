//! How four shards of organizations divide component-controller's memory.

use tests::{Lab, Replica, becomes, objects::group};

use crate::{
    report::Figures,
    rig::{self, count_down},
    usage::Process,
    work,
};

const SERVICE: &str = "component-controller";
const SHARDS: u16 = 4;
/// For each shard. Their names are picked so, since so few would fall unevenly by chance.
const ORGANIZATIONS: usize = 2;

fn heap(replica: &Replica) -> f64 {
    Process::with_id(replica.child.id()).heap
}

/// The most that any of `count` replicas grows by.
fn growth(components: usize, at_once: usize, count: u16) -> f64 {
    let lab = Lab::alone();
    lab.platform.services.kill(SERVICE);
    let shards = controller_runtime::Shards::new(SHARDS, Default::default());
    let of_shard = |shard| {
        let names = (0..).map(|index| format!("team{index}"));
        Vec::from_iter(
            names
                .filter(|name| shards.shard_of(&api_types::Name::new("", name)) == shard)
                .take(ORGANIZATIONS),
        )
    };
    let teams = Vec::from_iter(
        (0..SHARDS.into())
            .flat_map(of_shard)
            .map(|name| Lab::on(lab.platform.clone(), &name, false)),
    );
    let start = |index| {
        lab.spawn(
            SERVICE,
            &[
                &format!("--identity={index}"),
                &format!("--shards={SHARDS}"),
                "--shard-by=organization",
            ],
            &[],
        )
    };
    let replicas = Vec::from_iter((0..count).map(start));
    becomes(
        || {
            replicas
                .iter()
                .all(|replica| replica.metric("pavane_shards_held") == f64::from(SHARDS / count))
        },
        true,
    );
    rig::settle(&lab);
    let idle = Vec::from_iter(replicas.iter().map(heap));
    let items = Vec::from_iter(
        (0..components / teams.len()).map(|index| work::bound(&work::name(index), "common")),
    );
    for team in &teams {
        team.apply([group("common", "key", "first")]);
        rig::send(&team.control, &items, at_once);
    }
    let ready = |replica: &Replica| {
        replica.metric("pavane_objects{kind=\"Component\",state=\"ready\"") as usize
    };
    count_down("Components", || {
        items.len() * teams.len() - replicas.iter().map(ready).sum::<usize>()
    });
    rig::settle(&lab);
    replicas
        .iter()
        .zip(idle)
        .map(|(replica, idle)| heap(replica) - idle)
        .fold(0.0, f64::max)
}

pub fn measure(figures: &mut Figures, at_once: usize) {
    let [one, largest] = [1, SHARDS].map(|count| growth(figures.count, at_once, count));
    figures.note("shards: one replica's heap above idle, MiB", one);
    figures.note("shards: the largest of four, MiB", largest);
    figures.note("shards: its share", largest / one);
}

//! Measures Pavane against what the API servers themselves allow. Linux only, as it reads `/proc`.
//!
//! ```text
//! releases, flows, planes, scale ─▶ a Rig (Pavane) and a Floor (a bare client), each on fresh servers ─▶ report
//! ```

#![allow(clippy::too_many_lines, reason = "a scenario reads best in one piece")]

mod backups;
mod console;
mod deploy;
mod floor;
mod flows;
mod footprint;
mod gateway;
mod logs;
mod neighbours;
mod organizations;
mod planes;
mod releases;
mod report;
mod rig;
mod rollout;
mod shards;
mod tunnel;
mod turns;
mod types;
mod usage;
mod work;

use std::{cell::LazyCell, path::PathBuf};

use clap::Parser;
use report::Figures;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Part {
    /// Install, upgrade and delete, memory, idle requests and drift
    Releases,
    /// Components in the binding flow, and a changed ConfigurationGroup
    Binding,
    /// The same in the track flow
    Track,
    /// Components of a ComponentType beside built-in ones, and a changed type
    Types,
    /// Twenty DataPlanes, of which one hangs
    Planes,
    /// Ten times the Releases, once
    Scale,
    /// Whole components in twenty organizations, and ten times as many, once
    Organizations,
    /// Requests to a plain route and to one with JWT, on a real node
    Gateway,
    /// The project page beside a bare list, and the watches that open streams add
    Console,
    /// Ten services' memory and CPU, beside those of the released commit
    Footprint,
    /// Releases through an agent, beside the direct way
    Tunnel,
    /// That tunnel cut for five minutes, on a real node, once
    Cut,
    /// The memory of four shards of organizations, beside one replica's
    Shards,
    /// From a new image to its first answer, on a real node
    Rollout,
    /// One project's changes beside another's slow work
    Neighbours,
    /// The backup and restore of 1 GiB beside plain pg_dump and restic, on a real node
    Backups,
    /// A page of a million stored lines beside the bare query, on a real node
    Logs,
    /// A folder's first deploy and a one-line change, beside buildah and kubectl by hand, on a real node
    Deploy,
}

/// Measures Pavane against a bare client, each on fresh API servers.
#[derive(Parser)]
struct Args {
    /// What to measure
    #[arg(
        value_delimiter = ',',
        default_value = "releases,binding,track,types,planes,scale,organizations,gateway,console,footprint,tunnel,cut,shards,rollout,neighbours,backups,logs,deploy"
    )]
    parts: Vec<Part>,
    /// The Releases or components
    #[arg(long, default_value_t = 1000, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(50..))]
    count: usize,
    /// How often everything is measured
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The client's concurrency [default: the bare client's best, found by trial]
    #[arg(long)]
    at_once: Option<usize>,
    /// The seconds over which idle requests are counted
    #[arg(long, default_value_t = 60)]
    idle: u64,
    /// The folder for the table, the JSON and the chart
    #[arg(long, default_value = "dist/bench")]
    out: PathBuf,
    /// A release build of the released commit, for footprint [default: make one]
    #[arg(long, value_name = "FOLDER")]
    released: Option<PathBuf>,
    /// Leave the released commit out of footprint
    #[arg(long, conflicts_with = "released")]
    alone: bool,
    /// Add to the runs that the folder has, and don't replace them
    #[arg(long)]
    add: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut figures = if args.add {
        Figures::read(&args.out, args.count)?
    } else {
        Figures::new(args.count)
    };
    let at_once = LazyCell::new(|| {
        args.at_once
            .unwrap_or_else(|| releases::best_concurrency(args.count.min(100)))
    });
    let released = LazyCell::new(|| {
        (!args.alone).then(|| {
            args.released
                .clone()
                .unwrap_or_else(footprint::build_released)
        })
    });
    for run in 1..=args.runs {
        for part in args.parts.iter().filter(|part| {
            ![Part::Scale, Part::Organizations, Part::Cut].contains(part) || run == args.runs
        }) {
            eprintln!("run {run} of {}: {part:?}", args.runs);
            match part {
                Part::Releases => releases::measure(&mut figures, *at_once, args.idle),
                Part::Binding => {
                    flows::measure(&mut figures, *at_once, "binding flow", work::bound)
                }
                Part::Track => flows::measure(&mut figures, *at_once, "track flow", work::tracked),
                Part::Types => types::measure(&mut figures, *at_once),
                Part::Planes => planes::measure(&mut figures, *at_once),
                Part::Scale => releases::scale(&mut figures, *at_once),
                Part::Organizations => organizations::measure(&mut figures, *at_once),
                Part::Gateway => gateway::measure(&mut figures),
                Part::Footprint => footprint::measure(&mut figures, *at_once, released.as_deref()),
                Part::Tunnel => tunnel::measure(&mut figures, *at_once),
                Part::Cut => tunnel::cut(&mut figures),
                Part::Shards => shards::measure(&mut figures, *at_once),
                Part::Rollout => rollout::measure(&mut figures),
                Part::Neighbours => neighbours::measure(&mut figures),
                Part::Backups => backups::measure(&mut figures),
                Part::Deploy => deploy::measure(&mut figures),
                Part::Logs => logs::measure(&mut figures),
                Part::Console => console::measure(&mut figures, *at_once),
            }
            figures.write(&args.out)?;
        }
    }
    print!("{}", figures.table());
    Ok(())
}

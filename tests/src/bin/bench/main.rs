//! Measures Releases against what the API servers themselves allow. Linux only, as memory is read from `/proc`.

mod floor;
mod ours;
mod report;

use std::{collections::BTreeMap, path::PathBuf, time::Instant};

use clap::Parser;
use futures::StreamExt;
use serde_json::Value;
use tests::{block_on, objects::*};

/// The figures of one run, by name.
type Figures = BTreeMap<String, f64>;

const PHASES: [&str; 3] = ["install", "upgrade", "delete"];

/// Measures Releases against a bare client, each on fresh API servers.
#[derive(Parser)]
struct Args {
    /// The applications, one Release each
    #[arg(long, default_value_t = 1000)]
    count: usize,
    /// How often everything is measured
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The seconds over which idle requests are counted
    #[arg(long, default_value_t = 60)]
    idle: u64,
    /// The folder for the table, the JSON and the chart
    #[arg(long, default_value = "dist/bench")]
    out: PathBuf,
}

/// A Deployment scaled to zero, a ServiceAccount, a Service and an Ingress. A new version changes all four.
fn application(index: usize, version: u8) -> [Value; 4] {
    let name = format!("app{index}");
    let objects = [
        with(pods("Deployment", &name, &format!("app:{version}")), "spec: {replicas: 0}"),
        object("v1", "ServiceAccount", &name, "{}"),
        object("v1", "Service", &name, &format!("spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}")),
        object(
            "networking.k8s.io/v1",
            "Ingress",
            &name,
            &format!("spec: {{defaultBackend: {{service: {{name: {name}, port: {{number: 80}}}}}}}}"),
        ),
    ];
    objects.map(|object| with(object, &format!("metadata: {{labels: {{version: v{version}}}}}")))
}

fn releases(count: usize, version: u8) -> Vec<Value> {
    (0..count)
        .map(|index| {
            with(
                release(&format!("app{index}"), &application(index, version)),
                "spec: {interval: null, progressingInterval: null}",
            )
        })
        .collect()
}

/// Does `work` for each Release, so many at once.
fn each(releases: &[Value], at_once: usize, work: impl AsyncFn(&Value)) {
    block_on(futures::stream::iter(releases).for_each_concurrent(at_once, |release| work(release)));
}

fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    eprintln!("finding the bare client's best concurrency");
    let at_once = floor::best_concurrency(args.count.min(150));
    let mut runs = Vec::new();
    for run in 1..=args.runs {
        eprintln!("run {run} of {}: the floor, {at_once} at once", args.runs);
        let mut figures = floor::measure(args.count, at_once);
        eprintln!("run {run} of {}: Pavane", args.runs);
        figures.extend(ours::measure(args.count, at_once, args.idle));
        for phase in PHASES {
            figures.insert(
                format!("{phase}: share of the floor's rate"),
                figures[&format!("{phase}: floor, s")] / figures[&format!("{phase}: Pavane, s")],
            );
        }
        runs.push(figures);
    }
    report::write(&args.out, args.count, &runs)
}

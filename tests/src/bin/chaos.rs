use clap::Parser;

/// Keeps changing components under faults, then checks that nothing was lost.
#[derive(Parser)]
struct Args {
    /// One run for each
    #[arg(long, value_delimiter = ',', default_value = "1,2,3,4,5")]
    seeds: Vec<u64>,
    /// The faults in each run
    #[arg(long, default_value_t = 100)]
    faults: u64,
    /// Leave out the outage of the control plane, which needs a real node
    #[arg(long)]
    no_outage: bool,
}

fn main() {
    let args = Args::parse();
    for seed in args.seeds {
        let progress = indicatif::ProgressBar::new(args.faults);
        let faults = tests::chaos::run(seed, args.faults, &progress);
        progress.finish_and_clear();
        println!("seed {seed}: nothing lost after {faults:?}");
    }
    if !args.no_outage && tests::up::can_run() {
        tests::chaos::outage();
        println!("no request failed while the control plane was stopped");
    }
}

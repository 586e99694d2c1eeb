use clap::Parser;

/// Keeps changing components under faults, then checks that nothing was lost.
#[derive(Parser)]
struct Args {
    /// One run for each
    #[arg(long, value_delimiter = ',', default_value = "1,2,3,4,5")]
    seeds: Vec<u64>,
    /// The faults in each run; 0 leaves these runs out
    #[arg(long, default_value_t = 100)]
    faults: u64,
    /// The sequences of the model of versions to play through the real commands
    #[arg(long, default_value_t = 200)]
    sequences: u64,
    /// The seed of the first of those
    #[arg(long, default_value_t = 0)]
    first_sequence: u64,
    /// The operations in each of those
    #[arg(long, default_value_t = 6)]
    operations: usize,
    /// Leave out the outage of the control plane and the faults during backups, which need a real node
    #[arg(long)]
    no_outage: bool,
}

fn main() {
    let args = Args::parse();
    let runs = if args.faults > 0 {
        args.seeds
    } else {
        Vec::new()
    };
    for seed in runs {
        let progress = indicatif::ProgressBar::new(args.faults);
        let faults = tests::chaos::run(seed, args.faults, &progress);
        progress.finish_and_clear();
        println!("seed {seed}: nothing lost after {faults:?}");
    }
    let seeds = args.first_sequence..args.first_sequence + args.sequences;
    let tests::chaos::sequences::Report { accepted, failures } = tests::chaos::sequences::run(
        seeds,
        args.operations,
        6,
        &indicatif::ProgressBar::new(args.sequences),
    );
    assert!(
        failures.is_empty(),
        "the sequences {:?} break a rule",
        failures.keys()
    );
    println!(
        "{} sequences broke no rule of versions after {accepted:?}",
        args.sequences
    );
    if !args.no_outage && tests::up::can_run() {
        tests::chaos::outage();
        println!("no request failed while the control plane was stopped");
        let kills = tests::chaos::data();
        println!("no row was lost by {kills} kills during a backup, a restore and an upgrade");
    }
}

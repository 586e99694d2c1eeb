use std::{sync::mpsc, time::Duration};

use clap::Parser;
use tests::fuzz::{self, TARGETS};

/// A case that takes this long counts as a hang.
const HANG: Duration = Duration::from_secs(10);

/// Feeds the parsers and the renderer damaged input. A case's number is its seed.
#[derive(Parser)]
struct Args {
    /// The first case
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The cases for each target
    #[arg(long, default_value_t = 5000)]
    cases: u64,
    /// Only this target
    #[arg(long, value_parser = TARGETS.map(|(name, _)| name))]
    target: Option<String>,
}

fn main() -> anyhow::Result<()> {
    let Args {
        from,
        cases,
        target: only,
    } = Args::parse();
    for (name, target) in TARGETS
        .into_iter()
        .filter(|(name, _)| only.as_ref().is_none_or(|only| only == name))
    {
        let (sender, outcomes) = mpsc::channel();
        fuzz::spawn(move || {
            (from..from + cases).try_for_each(|case| sender.send(fuzz::case(target, case)))
        });
        let mut accepted = 0;
        for case in from..from + cases {
            let outcome = outcomes.recv_timeout(HANG);
            accepted += u64::from(outcome.map_err(|_| {
                anyhow::anyhow!("{name} panics or hangs: --target {name} --from {case} --cases 1")
            })?);
        }
        println!("{name}: {cases} cases, of which {accepted} were accepted; no panic, no hang");
    }
    Ok(())
}

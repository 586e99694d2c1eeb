//! Checks that what worked with a released commit works with this tree.

#![allow(clippy::too_many_lines, reason = "a scenario reads best in one piece")]

mod stored;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use tests::released::{FORMAT_2, export};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// Objects that the released services have stored
    Stored,
    /// Write those objects into tests/stored, where the tests read them
    Record,
}

/// Checks that what worked with a released commit works with this tree.
#[derive(Parser)]
struct Args {
    #[arg(default_values = ["stored"])]
    parts: Vec<Part>,
    /// The released commit
    #[arg(long, default_value = FORMAT_2)]
    commit: String,
}

fn main() -> ExitCode {
    let Args { parts, commit } = Args::parse();
    let mut code = ExitCode::SUCCESS;
    for part in parts {
        let (checked, breaks) = match part {
            Part::Stored => stored::check(&export(&commit, "released")),
            Part::Record => (
                stored::record(&export(&commit, "released"), &commit),
                Vec::new(),
            ),
        };
        println!("{part:?}: {checked}; {} broken", breaks.len());
        for broken in breaks {
            println!("  {broken}");
            code = ExitCode::FAILURE;
        }
    }
    code
}

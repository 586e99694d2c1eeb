//! Checks that what worked with a released commit works with this tree.

mod stored;
mod surface;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use tests::released::{FORMAT_1, export};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// CRDs, flags, chart values and the broker's interface
    Surface,
    /// Objects that the released services have stored
    Stored,
}

/// Checks that what worked with a released commit works with this tree.
#[derive(Parser)]
struct Args {
    #[arg(default_values = ["surface", "stored"])]
    parts: Vec<Part>,
    /// The released commit
    #[arg(long, default_value = FORMAT_1)]
    commit: String,
}

fn main() -> ExitCode {
    let Args { parts, commit } = Args::parse();
    let mut code = ExitCode::SUCCESS;
    for part in parts {
        let (checked, breaks) = match part {
            Part::Surface => surface::check(&export(&commit, "released")),
            Part::Stored => stored::check(&export(&commit, "released")),
        };
        println!("{part:?}: {checked}; {} broken", breaks.len());
        for broken in breaks {
            println!("  {broken}");
            code = ExitCode::FAILURE;
        }
    }
    code
}

//! Tests that need programs which `cargo test` can't fetch, or root. `just` runs them.

mod build_steps;
mod console;
mod machines;
mod observe;
mod upgrade;

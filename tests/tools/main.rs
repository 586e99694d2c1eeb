//! Tests that need programs which `cargo test` can't fetch, or root. `just` runs them.

#![allow(clippy::too_many_lines, reason = "a scenario reads best in one piece")]

mod bare;
mod build_steps;
mod console;
mod install;
mod machines;
mod manual;
mod observe;
mod sign_in;
mod upgrade;

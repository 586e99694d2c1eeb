//! What the tests, the benchmark and the fault run share: real planes, and short ways to talk to them.
//!
//! ```text
//! Lab (one organization) ─▶ Platform (pavane dev's own) ─▶ control and data Plane
//! ```

#![allow(clippy::too_many_lines, reason = "a scenario reads best in one piece")]

mod agent;
pub mod applications;
mod balancer;
pub mod bank;
pub mod base_images;
pub mod browser;
pub mod bucket;
pub mod chaos;
mod console;
pub mod database_images;
pub mod fuzz;
mod git;
pub mod gitea;
mod issuer;
mod lab;
mod load;
pub mod lost_control_plane;
pub mod manual;
mod mcp;
pub mod neighbours;
mod plane;
mod programs;
mod proxy;
mod receiver;
pub mod released;
pub mod remote;
mod slow_status;
mod stores;
pub mod up;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, Instant},
};

pub use agent::Invitation;
pub use api_types::{items, text};
pub use balancer::Balancer;
pub use console::Console;
pub use fixtures as objects;
pub use git::{GitServer, git};
pub use issuer::Issuer;
pub use lab::{Lab, Replica};
pub use load::Load;
pub use mcp::Mcp;
pub use plane::Plane;
pub use programs::{Ran, binaries, cargo, helm, http, pavane, serve, signal};
pub use proxy::{Link, Proxy};
pub use receiver::Receiver;
use serde_json::{Value, json};
pub use slow_status::{Pace, SlowStatus};
pub use stores::Stores;

/// Only a failing test ever waits this long.
const PATIENCE: Duration = Duration::from_secs(240);

pub fn block_on<F: Future>(future: F) -> F::Output {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

/// Waits until `look` gives `Ok`. Its last error says what was seen instead.
#[track_caller]
pub fn eventually<T>(look: impl FnMut() -> Result<T, String>) -> T {
    match try_eventually(look) {
        Ok(found) => found,
        Err(seen) => panic!("never happened; last seen: {seen}"),
    }
}

/// The same, for a caller that goes on after a failure.
pub fn try_eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> Result<T, String> {
    let began = Instant::now();
    let patience = std::env::var("PAVANE_TEST_PATIENCE")
        .map_or(PATIENCE, |text| api_types::duration::parse(&text).unwrap());
    loop {
        match look() {
            Err(_) if began.elapsed() < patience => {}
            outcome => return outcome,
        }
        std::thread::sleep(
            (began.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(250)),
        );
    }
}

/// Waits until a value is as expected.
#[track_caller]
pub fn becomes<T: PartialEq<U> + std::fmt::Debug, U>(mut look: impl FnMut() -> T, expected: U) {
    eventually(|| {
        Some(look())
            .filter(|seen| *seen != expected)
            .map_or(Ok(()), |seen| Err(format!("{seen:?}")))
    });
}

#[track_caller]
pub fn assert_has(text: impl std::fmt::Display, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

/// The names of the services that are controllers.
pub fn controllers() -> Vec<&'static str> {
    let names = pavane::dev::NAMES.iter().copied();
    names.filter(|name| name.ends_with("-controller")).collect()
}

/// A path from the repository's root.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .join(path)
}

/// Other projects' CRDs and samples, if `build.rs` has found them.
pub fn outside(path: &str) -> Option<PathBuf> {
    option_env!("OUTSIDE_DATA").map(|folder| Path::new(folder).join(path))
}

/// Each field of `wanted` that `found` lacks or has otherwise. A server leaves out what is empty, and adds defaults.
pub fn mismatches(path: &str, wanted: &Value, found: &Value) -> Vec<String> {
    match (wanted, found) {
        (Value::Object(fields), _) => fields
            .iter()
            .flat_map(|(key, field)| mismatches(&format!("{path}.{key}"), field, &found[key]))
            .collect(),
        (Value::Array(wanted), Value::Array(found)) if wanted.len() == found.len() => wanted
            .iter()
            .zip(found)
            .flat_map(|(wanted, found)| mismatches(&format!("{path}[]"), wanted, found))
            .collect(),
        (_, Value::Null) if [json!([]), json!(""), json!(false), json!(0)].contains(wanted) => {
            Vec::new()
        }
        _ => {
            Vec::from_iter((wanted != found).then(|| format!("{path} is {found} and not {wanted}")))
        }
    }
}

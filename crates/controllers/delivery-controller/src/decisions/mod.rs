//! What this controller decides, as pure functions of objects and a clock.
//!
//! ```text
//! a webhook, a poll ─▶ pushes ─▶ a Build        a Rollout, its Release ─▶ rollout ──┬─▶ analysis
//! pull requests ─────▶ pulls ──▶ Previews       a Binding ─▶ automatic ─▶ promotion ─┘
//! a Binding, its figures ─▶ alerts ─▶ Alerts
//! ```

pub mod alerts;
pub mod analysis;
pub mod automatic;
pub mod promotion;
pub mod pulls;
pub mod pushes;
mod remote;
pub mod request;
mod rivals;
pub mod rollout;
#[cfg(test)]
mod tests;
mod undo;

use std::time::Duration;

use api_types::{Health, ResourceRecord};
use jiff::Timestamp;
pub use remote::Remote;

/// What is left of a wait that began at `since`, if anything is.
fn left(since: Timestamp, length: Duration, now: Timestamp) -> Option<Duration> {
    length
        .checked_sub(now.duration_since(since).try_into().unwrap_or_default())
        .filter(|left| !left.is_zero())
}

/// Why the first of these objects that is Degraded is so.
fn first_failure<'a>(records: impl IntoIterator<Item = &'a ResourceRecord>) -> Option<String> {
    let failed = records
        .into_iter()
        .find(|record| record.health_status == Some(Health::Degraded))?;
    Some(format!(
        "{} {}: {}",
        failed.kind,
        failed.name,
        failed
            .cause
            .as_ref()
            .map_or("it is Degraded", |cause| &cause.message)
    ))
}

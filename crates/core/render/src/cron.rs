//! When a cron line is due.

use chrono::NaiveDateTime;
use jiff::{Timestamp, tz::TimeZone};

use crate::check::cron_parser;

/// A moment on a zone's wall clock, in the type that the parser takes.
pub fn wall_clock(zone: &TimeZone, time: Timestamp) -> Result<NaiveDateTime, chrono::ParseError> {
    zone.to_datetime(time).strftime("%FT%T").to_string().parse()
}

/// The first time after `since` at which a CronJob's schedule is due. `None` for `@every`, which has no fixed times.
pub fn next(schedule: &str, zone: &str, since: Timestamp) -> Option<Timestamp> {
    let zone = jiff::tz::TimeZoneDatabase::bundled().get(zone).ok()?;
    let cron = cron_parser().parse(&schedule.replace('?', "*")).ok()?;
    let mut wall = wall_clock(&zone, since).ok()?;
    // Kubernetes skips a time that the change to summer time leaves out. That is at most one hour's.
    for _ in 0..=60 {
        wall = cron.find_next_occurrence(&wall, false).ok()?;
        let civil: jiff::civil::DateTime = format!("{wall:?}").parse().ok()?;
        let due = zone.to_ambiguous_timestamp(civil).later().ok()?;
        if zone.to_datetime(due) == civil {
            return Some(due);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_is_due_on_its_zones_clock_and_not_in_the_hour_that_summer_time_skips() {
        let due = |line, since: &str| {
            next(line, "Europe/Paris", since.parse().unwrap()).map(|due| due.to_string())
        };
        assert_eq!(
            due("0 3 * * *", "2030-01-01T02:00:00Z").unwrap(),
            "2030-01-02T02:00:00Z"
        );
        assert_eq!(
            due("30 2 * * *", "2030-03-30T12:00:00Z").unwrap(),
            "2030-04-01T00:30:00Z"
        );
        assert_eq!(due("@every 1h", "2030-01-01T00:00:00Z"), None);
    }
}

//! When an environment is frozen.

use std::time::Duration;

use api_types::{EnvironmentSpec, Freeze, Problem, Reason, given};
use hierarchy::View;
use jiff::{Timestamp, ToSpan, civil, tz::TimeZoneDatabase};
use render::check;

/// The verb on an Environment that lets a change through its freeze.
pub const OVERRIDE: &str = "override";

/// A freeze that holds now.
#[derive(Clone, Debug, PartialEq)]
pub struct Frozen {
    pub problem: Problem,
    /// The time until the window ends. Another may follow.
    pub left: Duration,
}

/// The end of the window that `now` is in, if it is in one.
pub fn end_of(field: &str, freeze: &Freeze, now: Timestamp) -> Result<Option<Timestamp>, Problem> {
    let zone = given(&freeze.timezone).unwrap_or("Etc/UTC");
    check::time_zone(&format!("{field}.timezone"), zone)?;
    let zone = TimeZoneDatabase::bundled()
        .get(zone)
        .map_err(|cause| Problem::invalid(field, cause))?;
    let moment = |name: &str, text: &str, days: i32| {
        let local = || {
            if text.contains([':', 'T']) {
                text.parse::<civil::DateTime>()
            } else {
                Ok(text
                    .parse::<civil::Date>()?
                    .checked_add(days.days())?
                    .into())
            }
        };
        let cause = format!("{text:?} is not a date; write it like 2030-12-20 or 2030-12-20T18:00");
        text.parse()
            .or_else(|_| zone.to_timestamp(local()?))
            .map_err(|_| Problem::invalid(format!("{field}.{name}"), cause))
    };
    let (start, end) = match [&freeze.from, &freeze.until, &freeze.cron, &freeze.duration]
        .map(given)
    {
        [Some(from), Some(until), None, None] => {
            (moment("from", from, 0)?, moment("until", until, 1)?)
        }
        [None, None, Some(line), Some(_)] => {
            let length = check::duration(
                format!("{field}.duration"),
                &freeze.duration,
                Duration::ZERO,
            )?;
            let unfit =
                |cause: &dyn std::fmt::Display| Problem::invalid(format!("{field}.cron"), cause);
            let cron = check::cron_parser()
                .parse(line)
                .map_err(|cause| unfit(&cause))?;
            let wall = render::cron::wall_clock(&zone, now).map_err(|cause| unfit(&cause))?;
            let start = cron
                .find_previous_occurrence(&wall, true)
                .map_err(|cause| unfit(&cause))?;
            let start = moment("cron", &format!("{start:?}"), 0)?;
            (start, start.checked_add(length).unwrap_or(Timestamp::MAX))
        }
        _ => {
            return Err(Problem::invalid(
                field,
                "give from and until, or cron and duration",
            ));
        }
    };
    check::require(start < end, field, "it ends before it begins")?;
    Ok((start..end).contains(&now).then_some(end))
}

/// A window in words.
pub fn describe(freeze: &Freeze) -> String {
    let [from, until, cron, duration] =
        [&freeze.from, &freeze.until, &freeze.cron, &freeze.duration]
            .map(|field| given(field).unwrap_or_default());
    let window = match check::cron_parser().parse(cron) {
        Ok(cron) => format!("{}, for {duration}", cron.describe().trim_end_matches('.')),
        Err(_) if cron.is_empty() => format!("From {from} until {until}"),
        Err(_) => format!("At {cron}, for {duration}"),
    };
    let why = given(&freeze.reason).map(|why| format!(": {why}"));
    format!(
        "{window} ({}){}",
        given(&freeze.timezone).unwrap_or("UTC"),
        why.unwrap_or_default()
    )
}

/// A window that can't be read counts as open, until it is corrected.
pub fn check(view: &View, environment: &str, now: Timestamp) -> Result<(), Frozen> {
    let Ok(found) = view.named::<EnvironmentSpec>(environment) else {
        return Ok(());
    };
    for (index, freeze) in found.spec.freezes.iter().enumerate() {
        let (cause, end) = match end_of(&format!("spec.freezes[{index}]"), freeze, now) {
            Ok(None) => continue,
            Ok(Some(end)) => (
                given(&freeze.reason)
                    .map_or(format!("until {end}"), |why| format!("until {end} ({why})")),
                end,
            ),
            Err(fault) => (
                format!("by a window that can't be read ({fault})"),
                Timestamp::MAX,
            ),
        };
        let left = end
            .duration_since(now)
            .unsigned_abs()
            .min(Duration::from_secs(3600));
        return Err(Frozen {
            problem: Problem::progressing(
                Reason::Frozen,
                format!("{} is frozen {cause}", found.name()),
            ),
            left,
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use fixtures::yaml;

    use super::*;

    fn end(freeze: &str, now: &str) -> Result<Option<String>, String> {
        let found = end_of(
            "f",
            &api_types::decode(&yaml(freeze)).unwrap(),
            now.parse().unwrap(),
        );
        found
            .map(|end| end.map(|end| end.to_string()))
            .map_err(|problem| problem.message)
    }

    #[test]
    fn dates_are_whole_days_in_their_zone() {
        let freeze = "{from: '2030-12-20', until: '2030-12-21', timezone: Asia/Tokyo}";
        let ends = [
            "2030-12-19T14:59:59Z",
            "2030-12-19T15:00:00Z",
            "2030-12-21T15:00:00Z",
        ]
        .map(|now| end(freeze, now).unwrap());
        assert_eq!(ends, [None, Some("2030-12-21T15:00:00Z".into()), None]);
    }

    #[test]
    fn a_cron_window_follows_summer_time() {
        let weekend = "{cron: '0 18 * * 5', duration: 62h, timezone: Europe/Paris}";
        assert_eq!(
            end(weekend, "2030-07-05T16:30:00.5Z"),
            Ok(Some("2030-07-08T06:00:00Z".into()))
        );
        assert_eq!(end(weekend, "2030-01-04T16:30:00Z"), Ok(None));
    }

    #[test]
    fn a_window_that_can_never_work_is_named() {
        for (freeze, start) in [
            (
                "{from: '2030-01-02', until: '2030-01-01'}",
                "f: it ends before",
            ),
            ("{from: soon, until: '2030-01-01'}", "f.from: "),
            ("{cron: '* * * * *'}", "f: give from and until"),
            ("{cron: often, duration: 1h}", "f.cron: "),
        ] {
            assert!(
                end(freeze, "2030-01-01T00:00:00Z")
                    .unwrap_err()
                    .starts_with(start),
                "{freeze}"
            );
        }
    }
}

//! Durations in Go's form: `1h30m`, `1.5s`, `0`.

use std::time::Duration;

/// What [`parse`] accepts, for a schema.
pub const PATTERN: &str = r"^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$";

const UNITS: [(&str, f64); 7] = [
    ("ns", 1e-9),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
];
/// Go's own limit, about 292 years.
const LONGEST: f64 = i64::MAX as f64 / 1e9;

/// Reads a duration such as `30s` or `1h30m`. The error says how to write one.
pub fn parse(text: &str) -> Result<Duration, String> {
    let refuse = || format!("{text:?} is not a duration; write it like 30s, 5m or 1h30m");
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let mut rest = text;
    let mut seconds = 0.0;
    loop {
        let digits = rest
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .ok_or_else(refuse)?;
        let number: f64 = rest[..digits].parse().map_err(|_| refuse())?;
        let (unit, scale) = UNITS
            .iter()
            .find(|(unit, _)| rest[digits..].starts_with(unit))
            .ok_or_else(refuse)?;
        seconds += number * scale;
        rest = &rest[digits + unit.len()..];
        if seconds > LONGEST {
            return Err(format!("{text:?} is too long; the limit is 292 years"));
        }
        if rest.is_empty() {
            return Ok(Duration::from_secs_f64(seconds));
        }
    }
}

/// Like [`parse`], but also a number of days, such as `7d`.
pub fn parse_with_days(text: &str) -> Result<Duration, String> {
    match text.strip_suffix('d').map(str::parse::<u16>) {
        Some(Ok(days)) => Ok(Duration::from_hours(24 * u64::from(days))),
        _ => parse(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_gos_forms() {
        for (text, millis) in [
            ("0", 0),
            ("0s", 0),
            ("1h30m", 5_400_000),
            ("1.5s", 1500),
            ("250ms", 250),
            ("1m1ms", 60_001),
        ] {
            assert_eq!(
                (parse(text).unwrap().as_secs_f64() * 1e3).round() as u64,
                millis,
                "{text}"
            );
        }
    }

    #[test]
    fn refuses_the_rest() {
        for text in [
            "",
            "5",
            "s",
            "1d",
            "-1s",
            "1 s",
            "1..2s",
            "1sé",
            "99999999999999999999h",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}

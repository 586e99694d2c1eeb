//! What can never work. Each error names the field below the one that it is given.

pub use api_types::require;
use api_types::{EnvVar, Problem, ValueFrom, given};
use croner::parser::{CronParser, Seconds, Year};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

/// Refuses a number that is no port.
pub fn port(field: &str, port: i32) -> Result<(), Problem> {
    require(
        (1..=65535).contains(&port),
        field,
        format!("{port} is not a port; use 1 to 65535"),
    )
}

/// A route's timeout in Gateway API's form. A bare number is of seconds.
pub fn timeout(field: &str, stated: &Option<IntOrString>) -> Result<Option<String>, Problem> {
    let text = match stated {
        Some(IntOrString::Int(seconds)) => format!("{seconds}s"),
        Some(IntOrString::String(text)) => text.clone(),
        None => return Ok(None),
    };
    let length =
        api_types::duration::parse(&text).map_err(|cause| Problem::invalid(field, cause))?;
    let is_fit = length.is_zero() || (1..=86_400_000).contains(&length.as_millis());
    require(
        is_fit,
        field,
        "it must be from 1ms to 24h, or 0 for no limit",
    )?;
    Ok(Some(match length.subsec_millis() {
        0 => format!("{}s", length.as_secs()),
        millis => format!("{}s{millis}ms", length.as_secs()),
    }))
}

/// A schedule as a CronJob takes it.
pub fn cron_parser() -> CronParser {
    CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .build()
}

/// Refuses a schedule that a CronJob would not take.
pub fn cron(field: &str, line: &str) -> Result<(), Problem> {
    let line = line.trim();
    let parser = cron_parser();
    // Kubernetes knows none of `L`, `W`, `#` and `+`, and its week ends at 6.
    let is_plain = |(index, field): (usize, &str)| {
        field
            .split([',', '-', '/'])
            .all(|word| match word.parse::<u8>() {
                Ok(number) => !word.starts_with('+') && (index != 4 || number < 7),
                Err(_) => {
                    ["*", "?"].contains(&word)
                        || (word.len() == 3 && word.chars().all(|c| c.is_ascii_alphabetic()))
                }
            })
    };
    let valid = match line.strip_prefix('@') {
        Some(word) if let Some(period) = word.strip_prefix("every ") => {
            api_types::duration::parse(period).is_ok()
        }
        Some(word) => [
            "yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly",
        ]
        .contains(&word),
        None => {
            line.split_whitespace().enumerate().all(is_plain)
                && parser.parse(&line.replace('?', "*")).is_ok()
        }
    };
    require(
        valid,
        field,
        format!("{line:?} is not a cron line; write five fields, such as \"*/5 * * * *\""),
    )
}

/// Refuses a policy whose schedule has no fixed times.
pub fn backup_policy(field: &str, policy: &Option<api_types::BackupPolicy>) -> Result<(), Problem> {
    let Some(line) = policy.as_ref().and_then(|policy| policy.schedule.as_ref()) else {
        return Ok(());
    };
    let field = format!("{field}.schedule");
    cron(&field, line)?;
    require(
        crate::cron::next(line, "Etc/UTC", jiff::Timestamp::UNIX_EPOCH).is_some(),
        field,
        format!("{line:?} has no fixed times; write five fields, such as \"0 3 * * *\""),
    )
}

/// The Service and the namespace in an address on a plane.
pub fn service_of(url: &url::Url) -> Result<(&str, &str), String> {
    let mut labels = url.host_str().unwrap_or_default().split('.');
    let found = labels.next().zip(labels.next());
    found
        .filter(|_| url.scheme() == "http" && labels.next().is_none_or(|label| label == "svc"))
        .ok_or("with onPlane, give http://SERVICE.NAMESPACE:PORT".into())
}

/// The address of a plane's Prometheus or OpenSearch. It is not quoted back, since it may hold a password.
pub fn store_url(field: &str, text: &str, is_on_plane: bool) -> Result<url::Url, Problem> {
    let url = url::Url::parse(text)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or(Problem::invalid(field, "give an http or https URL"))?;
    if is_on_plane {
        service_of(&url).map_err(|cause| Problem::invalid(field, cause))?;
    }
    Ok(url)
}

/// The duration in a field, or `default` where that is empty.
pub fn duration(
    field: impl std::fmt::Display,
    stated: &Option<String>,
    default: std::time::Duration,
) -> Result<std::time::Duration, Problem> {
    api_types::given(stated)
        .map_or(Ok(default), api_types::duration::parse)
        .map_err(|cause| Problem::invalid(field, cause))
}

/// Refuses a time zone that Kubernetes would not know.
pub fn time_zone(field: &str, zone: &str) -> Result<(), Problem> {
    // The look-up ignores case, and Kubernetes does not.
    let known = jiff::tz::TimeZoneDatabase::bundled()
        .get(zone)
        .is_ok_and(|found| found.iana_name() == Some(zone));
    require(
        known,
        field,
        format!("{zone:?} is not a time zone; use an IANA name, such as Europe/Paris"),
    )
}

/// The amount that a Kubernetes quantity stands for.
pub fn quantity(field: &str, text: &str) -> Result<f64, Problem> {
    let (number, suffix) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && !"+.".contains(c))
            .unwrap_or(text.len()),
    );
    let power = |units: &[&str]| {
        units
            .iter()
            .zip(0..)
            .find_map(|(unit, power)| (*unit == suffix).then_some(power))
    };
    let decimal = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"])
        .map(|power| 1000_f64.powi(power - 3));
    let binary = power(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|power| 1024_f64.powi(power + 1));
    let exponent = suffix
        .strip_prefix(['e', 'E'])
        .and_then(|digits| digits.parse().ok())
        .map(|power| 10_f64.powi(power));
    let amount = number
        .parse::<f64>()
        .ok()
        .zip(decimal.or(binary).or(exponent))
        .map(|(number, unit)| number * unit);
    amount.ok_or_else(|| {
        Problem::invalid(
            field,
            format!("{text:?} is not a quantity; write one such as 500m or 256Mi"),
        )
    })
}

/// A variable or a file has one source.
pub(crate) fn source(
    field: &str,
    value: &Option<String>,
    from: &Option<ValueFrom>,
) -> Result<(), Problem> {
    let references = from
        .iter()
        .flat_map(|from| [&from.configuration_group_ref, &from.secret_ref])
        .flatten()
        .count();
    require(
        usize::from(given(value).is_some()) + references <= 1,
        field,
        "give only one of value, configurationGroupRef and secretRef",
    )
}

/// Refuses a variable with a bad name, or with more than one source.
pub fn variables(field: &str, variables: &[EnvVar]) -> Result<(), Problem> {
    variables
        .iter()
        .enumerate()
        .try_for_each(|(index, variable)| {
            variable_name(&format!("{field}[{index}].key"), &variable.key)?;
            source(
                &format!("{field}[{index}]"),
                &variable.value,
                &variable.value_from,
            )
        })
}

/// Refuses a name that no variable can have.
pub fn variable_name(field: &str, name: &str) -> Result<(), Problem> {
    let valid = !name.is_empty() && name.chars().all(|c| c != '=' && (' '..='~').contains(&c));
    require(
        valid,
        field,
        format!("{name:?} is not a variable's name; use printable ASCII without ="),
    )
}

pub(crate) fn mount_path(field: String, path: &str) -> Result<(), Problem> {
    let valid = path.starts_with('/')
        && path.len() > 1
        && !path.contains(':')
        && path.split('/').all(|part| part != "..");
    require(
        valid,
        field,
        format!("{path:?} can't be mounted; give an absolute path without .. or a colon"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cron_lines_are_those_that_kubernetes_takes() {
        for good in [
            "*/5 * * * *",
            "0 9 * JAN-MAR mon,wed",
            "@daily",
            "@every 90m",
            "0 0 ? * 0",
            "5/10 * * * *",
        ] {
            assert_eq!(cron("f", good), Ok(()), "{good}");
        }
        for bad in [
            "",
            "* * * *",
            "* * * * * *",
            "61 * * * *",
            "0 0 L * *",
            "0 0 * * 7",
            "0 0 * * 1#2",
            "TZ=UTC * * * * *",
            "@often",
        ] {
            assert!(cron("f", bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn quantities_have_their_amounts() {
        let amounts = ["500m", "1Ki", "1e3", "0.5", "2k"].map(|text| quantity("f", text).unwrap());
        assert_eq!(amounts, [0.5, 1024.0, 1000.0, 0.5, 2000.0]);
        assert!(
            ["", "1GB", "-1", "Mi", "1 Gi"]
                .iter()
                .all(|text| quantity("f", text).is_err())
        );
    }

    #[test]
    fn a_timeout_is_a_duration_or_a_number_of_seconds() {
        let of = |stated| {
            timeout("f", &api_types::decode(&stated).unwrap())
                .map(Option::unwrap)
                .ok()
        };
        let stated = serde_json::json!([0, "0", 30, "2m", "1.5s", -1, "25h", "1us", "soon"]);
        let found = Vec::from_iter(api_types::items(&stated).iter().cloned().filter_map(of));
        assert_eq!(found, ["0s", "0s", "30s", "120s", "1s500ms"]);
    }

    #[test]
    fn a_time_zone_is_spelt_exactly() {
        assert!(
            ["Etc/UTC", "UTC", "Europe/Paris"]
                .iter()
                .all(|zone| time_zone("f", zone).is_ok())
        );
        assert!(
            ["europe/paris", "Local", "Mars/Olympus"]
                .iter()
                .all(|zone| time_zone("f", zone).is_err())
        );
    }
}

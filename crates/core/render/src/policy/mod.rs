//! The one model of gateway policies, which an APIClass and an Endpoint both lower into.

mod class;
mod endpoint;

use std::collections::BTreeSet;

use api_types::{
    CircuitBreaker, Claim, ClaimToHeader, Cors, Problem, auth_policy::ApiKey, duration,
};
pub use endpoint::{basic_users, users_secret};
use ipnet::IpNet;

use crate::{Labels, Manifest, schemas::gateway_api::Filter};

/// All the policies of one route.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Without it the route is not published.
    pub protection: Result<Protection, Problem>,
    pub(crate) cors: Option<Cors>,
    pub(crate) limits: Vec<Limit>,
    pub(crate) breaker: Option<CircuitBreaker>,
    pub(crate) request_headers: HeaderChanges,
    pub(crate) response_headers: HeaderChanges,
    pub(crate) class: Option<String>,
    /// What is wrong with the parts that keep nobody out.
    pub faults: Vec<Problem>,
    pub notes: Vec<String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            protection: Ok(Protection::default()),
            cors: None,
            limits: Vec::new(),
            breaker: None,
            request_headers: HeaderChanges::default(),
            response_headers: HeaderChanges::default(),
            class: None,
            faults: Vec::new(),
            notes: Vec::new(),
        }
    }
}

/// Who may call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Protection {
    pub(crate) jwt: Option<Jwt>,
    pub(crate) api_key: Option<ApiKey>,
    /// The Secret on the plane that holds the users of basic authentication.
    pub users: Option<String>,
    pub(crate) allowed: Vec<String>,
    pub(crate) blocked: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Jwt {
    pub keys: String,
    pub issuer: Option<String>,
    pub audiences: Vec<String>,
    pub scopes: Vec<String>,
    pub claims: Vec<Claim>,
    pub headers: Vec<ClaimToHeader>,
    pub operations: Vec<(Operation, Vec<String>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operation {
    pub method: String,
    pub target: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limit {
    pub operation: Option<Operation>,
    /// As it was stated.
    pub requests: u64,
    pub window_millis: u64,
    /// The same rate, in one of Envoy's units.
    pub in_unit: (u64, &'static str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HeaderChanges {
    pub add: Labels,
    pub set: Labels,
    pub remove: BTreeSet<String>,
}

impl Jwt {
    /// In the order in which they are judged: `/books/new` before `/books/{id}`.
    pub fn ordered_operations(&self) -> Vec<&(Operation, Vec<String>)> {
        let mut operations = Vec::from_iter(&self.operations);
        operations.sort_by_key(|(operation, _)| {
            (
                operation.target.contains('*'),
                operation.target.matches('{').count(),
            )
        });
        operations
    }
}

impl Operation {
    /// Backends answer HEAD with their GET handler.
    pub fn methods(&self) -> Vec<&str> {
        [self.method.as_str()]
            .into_iter()
            .chain((self.method == "GET").then_some("HEAD"))
            .collect()
    }
}

impl Policy {
    /// Whether it keeps anybody out, or has asked to.
    pub fn protects(&self) -> bool {
        self.protection
            .as_ref()
            .map_or(true, |protection| *protection != Protection::default())
    }

    /// Whether it has parts that keep nobody out, and that Gateway API can't express.
    pub(crate) fn shapes_traffic(&self) -> bool {
        self.cors.is_some() || !self.limits.is_empty() || self.breaker.is_some()
    }

    /// A warning for each rate limit that Envoy Gateway can't keep as it is stated, since it counts in whole units.
    pub fn bursts(&self) -> Vec<String> {
        let warning = |limit: &Limit| {
            let Limit {
                requests,
                in_unit: (burst, unit),
                ..
            } = limit;
            let window = std::time::Duration::from_millis(limit.window_millis);
            format!(
                "rateLimit: Envoy Gateway counts {requests} in {window:?} as {burst} in one {}, so {burst} can pass at \
                 once; a window of one second, minute, hour or day is kept exactly",
                unit.to_lowercase()
            )
        };
        self.limits
            .iter()
            .filter(|limit| limit.in_unit.0 != limit.requests)
            .map(warning)
            .collect()
    }

    /// Everything that is wrong with it.
    pub fn problems(&self) -> Vec<Problem> {
        self.protection
            .clone()
            .err()
            .into_iter()
            .chain(self.faults.iter().cloned())
            .collect()
    }

    fn tolerate<T>(&mut self, part: Result<T, Problem>) -> Option<T> {
        part.map_err(|fault| self.faults.push(fault)).ok()
    }
}

fn key_set(field: &str, uri: &str) -> Result<String, Problem> {
    let valid = url::Url::parse(uri).is_ok_and(|url| ["http", "https"].contains(&url.scheme()))
        && uri.len() <= 253;
    valid.then(|| uri.into()).ok_or_else(|| {
        Problem::invalid(
            field,
            "give the key set's http or https URL, in at most 253 characters",
        )
    })
}

pub(crate) fn ranges(field: &str, entries: &[String]) -> Result<Vec<String>, Problem> {
    let range = |(index, entry): (usize, &String)| {
        let range = entry.trim().parse::<IpNet>().ok().or_else(|| {
            entry
                .trim()
                .parse::<std::net::IpAddr>()
                .ok()
                .map(IpNet::from)
        });
        let invalid = || {
            Problem::invalid(
                format!("{field}[{index}]"),
                format!("{entry:?} is neither an address nor a range such as 10.0.0.0/8"),
            )
        };
        range
            .map(|range| range.trunc().to_string())
            .ok_or_else(invalid)
    };
    entries.iter().enumerate().map(range).collect()
}

fn header(field: &str, name: &str) -> Result<String, Problem> {
    let valid = (1..=256).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c));
    valid
        .then(|| name.into())
        .ok_or_else(|| Problem::invalid(field, format!("{name:?} is not a header's name")))
}

fn api_key(field: &str, key: ApiKey) -> Result<ApiKey, Problem> {
    if let Some(name) = &key.header {
        header(field, name)?;
    }
    match (
        key.header.is_some() || key.parameter.is_some(),
        key.secrets.is_empty(),
    ) {
        (false, _) => Err(Problem::invalid(
            field,
            "name the header or the query parameter that holds the key",
        )),
        (_, true) => Err(Problem::invalid(
            format!("{field}.secretRefs"),
            "name the Secrets that hold the keys",
        )),
        _ => Ok(key),
    }
}

fn cors(field: &str, cors: Cors) -> Result<Cors, Problem> {
    let is_origin = |origin: &&String| {
        let plain = origin
            .replacen("://*.", "://any.", 1)
            .replacen("://*", "://any", 1);
        *origin == "*"
            || url::Url::parse(&plain).is_ok_and(|url| {
                url.scheme().starts_with("http") && url.path() == "/" && !plain.ends_with('/')
            })
    };
    if let Some(origin) = cors
        .lists
        .allow_origins
        .iter()
        .find(|origin| !is_origin(origin))
    {
        return Err(Problem::invalid(
            format!("{field}.allowOrigins"),
            format!("{origin:?} is not an origin such as https://example.com, or *"),
        ));
    }
    let words = cors
        .lists
        .allow_methods
        .iter()
        .chain(&cors.lists.allow_headers)
        .chain(&cors.lists.expose_headers);
    for word in words {
        header(field, word)?;
    }
    match cors.lists.max_age {
        Some(..0) => Err(Problem::invalid(
            format!("{field}.maxAge"),
            "it can't be negative",
        )),
        _ => Ok(cors),
    }
}

/// Envoy's unit is the shortest in which the rate is a whole number of requests.
fn limit(
    field: &str,
    operation: Option<Operation>,
    requests: i64,
    window: &str,
) -> Result<Limit, Problem> {
    const UNITS: [(&str, u128); 4] = [
        ("Second", 1_000),
        ("Minute", 60_000),
        ("Hour", 3_600_000),
        ("Day", 86_400_000),
    ];
    let named = UNITS
        .iter()
        .find(|(unit, _)| unit.eq_ignore_ascii_case(window.trim_end_matches('s')))
        .map(|(_, length)| *length);
    let unknown = || {
        Problem::invalid(
            field,
            format!(
                "{window:?} is not a window; use second, minute, hour, day, or a duration such as 10s"
            ),
        )
    };
    let length = named
        .or_else(|| Some(duration::parse(window).ok()?.as_millis()))
        .filter(|length| *length > 0)
        .ok_or_else(unknown)?;
    let requests = u128::try_from(requests).unwrap_or_default();
    let same = UNITS.iter().find(|(_, unit)| *unit == length);
    let (unit, unit_length) = same
        .or(UNITS
            .iter()
            .find(|(_, unit)| (requests * unit).is_multiple_of(length)))
        .unwrap_or(&UNITS[3]);
    match u32::try_from(requests * unit_length / length) {
        Ok(converted @ 1..) => Ok(Limit {
            operation,
            requests: requests as u64,
            window_millis: length as u64,
            in_unit: (converted.into(), unit),
        }),
        _ => Err(Problem::invalid(
            field,
            "the rate must be at least one request a day, and below 2^32 in its unit",
        )),
    }
}

/// What a dialect adds to a route.
#[derive(Default)]
pub(crate) struct Attached {
    pub objects: Vec<Manifest>,
    /// Those of the objects that its protection needs.
    pub guards: Vec<Manifest>,
    pub filters: Vec<Filter>,
    /// Those of a request that must not reach the backend.
    pub removed_headers: Vec<String>,
    pub notes: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_keeps_its_rate_in_any_window() {
        let rate = |requests, window| limit("f", None, requests, window).map(|limit| limit.in_unit);
        assert_eq!(rate(120, "1m"), Ok((120, "Minute")));
        assert_eq!(rate(5, "10s"), Ok((30, "Minute")));
        assert_eq!(rate(100, "10s"), Ok((10, "Second")));
        assert_eq!(rate(7, "5m"), Ok((84, "Hour")));
        assert_eq!(rate(9, "24h"), Ok((9, "Day")));
        assert_eq!(rate(3, "minutes"), Ok((3, "Minute")));
        assert!(
            rate(0, "1m").is_err()
                && rate(-1, "1m").is_err()
                && rate(1, "0s").is_err()
                && rate(1, "week").is_err()
        );
    }

    #[test]
    fn an_address_becomes_a_range() {
        assert_eq!(
            ranges("f", &["10.0.0.1".into(), "10.1.2.3/8".into(), "::1".into()]).unwrap(),
            ["10.0.0.1/32", "10.0.0.0/8", "::1/128"]
        );
        assert!(
            ranges("f", &["10.0.0.0/33".into()])
                .unwrap_err()
                .message
                .starts_with("f[0]")
        );
    }
}

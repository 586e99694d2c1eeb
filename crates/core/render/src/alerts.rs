//! What an alert's rule means.

use std::{collections::BTreeMap, time::Duration};

use api_types::{AlertRule, BUILT_IN_ALERTS, Problem};

use crate::{
    Place, analysis,
    check::{self, require},
};

const MOST_RULES: usize = 20;
const USUAL_WINDOW: Duration = Duration::from_mins(5);
const WINDOWS: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(10)..=Duration::from_hours(24);

/// The last while that a rule's figure is taken over.
pub fn window(field: &str, rule: &AlertRule) -> Result<Duration, Problem> {
    let field = format!("{field}.over");
    let window = check::duration(&field, &rule.over, USUAL_WINDOW)?;
    require(WINDOWS.contains(&window), field, "give from 10s to 24h").map(|()| window)
}

/// Refuses rules that can never work.
pub(crate) fn check(field: &str, rules: &BTreeMap<String, AlertRule>) -> Result<(), Problem> {
    require(
        rules.len() <= MOST_RULES,
        field,
        format!("the limit is {MOST_RULES} alerts"),
    )?;
    for (name, rule) in rules {
        let is_plain = (1..=40).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        require(
            is_plain,
            field,
            format!("{name:?} is not a name; use up to 40 letters, digits and -"),
        )?;
        let field = format!("{field}.{name}");
        let given = [
            rule.error_rate.is_some(),
            rule.latency.is_some(),
            rule.restarts.is_some(),
            rule.query.is_some(),
        ];
        let given = given.iter().filter(|is| **is).count();
        if BUILT_IN_ALERTS.contains(&name.as_str()) {
            require(
                given == 0 && rule.over.is_none(),
                &field,
                "it is built in, and takes only disabled",
            )?;
        } else {
            let cause = "give one of errorRate, latency, restarts and query";
            require(given == 1 || (given == 0 && rule.disabled), &field, cause)?;
        }
        window(&field, rule)?;
        check::duration(format!("{field}.latency"), &rule.latency, Duration::ZERO)?;
        if let Some(query) = &rule.query {
            require(
                rule.over.is_none(),
                format!("{field}.over"),
                "a query states its own range",
            )?;
            analysis::query(&format!("{field}.query"), query, &Place::default(), "")?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_has_exactly_one_measure() {
        let checked = |rules| {
            check("alerts", &api_types::decode(&rules).unwrap()).map_err(|problem| problem.message)
        };
        let good = json!({ "a": { "errorRate": 5, "over": "1m" }, "b": { "disabled": true }, "crashLoop": {}, "c": { "query": "x > 1" } });
        assert_eq!(checked(good), Ok(()));
        for (rules, cause) in [
            (json!({ "a": {} }), "alerts.a: give one of"),
            (
                json!({ "a": { "errorRate": 1, "restarts": 1 } }),
                "alerts.a: give one of",
            ),
            (
                json!({ "a": { "latency": "1s", "over": "25h" } }),
                "alerts.a.over: give from",
            ),
            (
                json!({ "a": { "query": "x >" } }),
                "alerts.a.query: it is not PromQL",
            ),
            (
                json!({ "crashLoop": { "restarts": 1 } }),
                "alerts.crashLoop: it is built in",
            ),
            (
                json!({ "a b": { "restarts": 1 } }),
                "alerts: \"a b\" is not a name",
            ),
        ] {
            assert!(checked(rules).unwrap_err().starts_with(cause), "{cause}");
        }
    }
}

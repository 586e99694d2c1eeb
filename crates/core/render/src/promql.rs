//! Keeps a query to the series of one project's namespace.

use std::time::Duration;

use promql_parser::{
    label::{MatchOp, Matcher},
    parser::{self, Expr, VectorSelector, token},
};

const MOST_BYTES: usize = 2000;
const LONGEST_RANGE: Duration = Duration::from_hours(7 * 24);

/// A name as a part of Traefik's own, which has one hyphen for each run of signs.
fn as_in_traefik(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("-")
}

/// A pattern for any of these names, which needs no quoting in a string.
pub fn any_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', ".");
    format!(
        "({})",
        Vec::from_iter(names.into_iter().map(|name| plain(name.as_ref()))).join("|")
    )
}

/// The pattern of Traefik's label `service` for some Services of a namespace, or with `None` for all. Its newer
/// versions put the route in front.
pub fn traefik_services(namespace: &str, services: Option<&[String]>) -> String {
    let namespace = as_in_traefik(namespace);
    let services = services.map_or(".*".into(), |names| {
        any_of(names.iter().map(|name| as_in_traefik(name)))
    });
    format!(
        "((http|grpc)route-{namespace}-.*-svc-)?{namespace}-{services}-(http-|grpc-)?[0-9]+@kubernetesgateway"
    )
}

/// The pattern of Envoy's label `envoy_cluster_name` for some routes of a namespace, or with `None` for all.
pub fn envoy_clusters(namespace: &str, routes: Option<&[String]>) -> String {
    let routes = routes.map_or(".*".into(), any_of);
    format!("(http|grpc)route/{}/{routes}/rule/.*", any_of([namespace]))
}

struct Confiner<'a> {
    label: &'a str,
    namespace: &'a str,
}

impl Confiner<'_> {
    /// A gateway's series have the gateway's own namespace, and name the project's in another label.
    fn filter(&self, selector: &VectorSelector) -> Result<Matcher, String> {
        let matching =
            |label: &str, pattern| Matcher::new_matcher(token::T_EQL_REGEX, label.into(), pattern);
        let name = selector.name.as_deref().unwrap_or_default();
        if name.starts_with("traefik_service_") {
            // A scrape that has a label `service` of its own renames Traefik's.
            let is_renamed = !selector
                .matchers
                .find_matchers("exported_service")
                .is_empty();
            let label = if is_renamed {
                "exported_service"
            } else {
                "service"
            };
            matching(label, traefik_services(self.namespace, None))
        } else if name.starts_with("envoy_cluster_") {
            matching("envoy_cluster_name", envoy_clusters(self.namespace, None))
        } else {
            Ok(Matcher::new(MatchOp::Equal, self.label, self.namespace))
        }
    }

    /// Each kind of expression is named, since the library's own walk leaves some out.
    fn confine(&self, expression: &mut Expr) -> Result<(), String> {
        let within_limit = |range| {
            (range <= LONGEST_RANGE)
                .then_some(())
                .ok_or("the limit of a range is 7d")
        };
        let inner: Vec<&mut Box<Expr>> = match expression {
            Expr::VectorSelector(selector) => return self.add_filter(selector),
            Expr::MatrixSelector(matrix) => {
                within_limit(matrix.range)?;
                return self.add_filter(&mut matrix.vs);
            }
            Expr::Subquery(subquery) => {
                within_limit(subquery.range).map(|()| vec![&mut subquery.expr])?
            }
            Expr::Aggregate(aggregate) => aggregate
                .param
                .iter_mut()
                .chain([&mut aggregate.expr])
                .collect(),
            Expr::Unary(unary) => vec![&mut unary.expr],
            Expr::Binary(binary) => vec![&mut binary.lhs, &mut binary.rhs],
            Expr::Paren(paren) => vec![&mut paren.expr],
            Expr::Call(call) if call.func.name == "info" => {
                return Err("info() reads series that it does not name".into());
            }
            Expr::Call(call) => call.args.args.iter_mut().collect(),
            Expr::NumberLiteral(_) | Expr::StringLiteral(_) => Vec::new(),
            Expr::Extension(_) => return Err("it is not PromQL".into()),
        };
        inner.into_iter().try_for_each(|inner| self.confine(inner))
    }

    fn add_filter(&self, selector: &mut VectorSelector) -> Result<(), String> {
        if !selector.matchers.or_matchers.is_empty() {
            return Err("or between matchers is not PromQL".into());
        }
        let filter = self.filter(selector)?;
        if !selector.matchers.matchers.contains(&filter) {
            selector.matchers.matchers.push(filter);
        }
        Ok(())
    }
}

/// The query with the namespace's filter in each of its selectors. `label` is the one that names a series' namespace.
pub fn confine(query: &str, label: &str, namespace: &str) -> Result<String, String> {
    if query.len() > MOST_BYTES {
        return Err(format!("the limit is {MOST_BYTES} bytes"));
    }
    let mut expression =
        parser::parse(query).map_err(|cause| format!("it is not PromQL: {cause}"))?;
    let confiner = Confiner { label, namespace };
    confiner.confine(&mut expression)?;
    let confined = expression.to_string();
    // A name in quotes must not come out as more of the query.
    let again = parser::parse(&confined).ok().and_then(|mut read| {
        let before = read.to_string();
        confiner.confine(&mut read).ok()?;
        (read.to_string() == before).then_some(())
    });
    again
        .map(|()| confined)
        .ok_or("write its names without quotes".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confined(query: &str) -> Result<String, String> {
        confine(query, "namespace", "own")
    }

    #[test]
    fn every_selector_gets_the_filter_wherever_it_stands() {
        for (query, selectors) in [
            ("up", 1),
            (
                "sum(rate(a{namespace='other'}[1m])) / on (x) -b offset 5m",
                2,
            ),
            ("topk(scalar(a), b)", 2),
            ("max_over_time((a or b)[5m:1m])", 2),
            ("{__name__=~'traefik_service_.*'} # }", 1),
            (
                r#"label_replace(a{x="\"} or b{y=\""}, "c", "$1", "d", "(.*)")"#,
                1,
            ),
            ("quantile(scalar(a), b) > bool 1", 2),
        ] {
            let result = confined(query).unwrap();
            assert_eq!(
                result.matches("namespace=\"own\"").count(),
                selectors,
                "{result}"
            );
        }
    }

    #[test]
    fn a_gateways_series_are_kept_to_the_projects_services() {
        let result = confined("traefik_service_requests_total{service=~'.*'}").unwrap();
        assert!(result.contains(&traefik_services("own", None)), "{result}");
        let pattern = |services| {
            regex::Regex::new(&format!("^{}$", traefik_services("dp--a-1", services))).unwrap()
        };
        let own = ["cart.v1".to_owned()];
        for (label, is_own) in [
            ("dp-a-1-cart-v1-http-8080@kubernetesgateway", true),
            ("dp-a-1-cart-v1-80@kubernetesgateway", true),
            (
                "httproute-dp-a-1-r-gw-g-ep-web-0-bcf3-svc-dp-a-1-cart-v1-0@kubernetesgateway",
                true,
            ),
            (
                "httproute-dp-b-2-r-gw-g-ep-web-0-bcf3-svc-dp-b-2-svc-dp-a-1-cart-v1-0@kubernetesgateway",
                false,
            ),
            ("dp-b-2-dp-a-1-cart-v1-http-8080@kubernetesgateway", false),
        ] {
            assert_eq!(
                [
                    pattern(None).is_match(label),
                    pattern(Some(&own)).is_match(label)
                ],
                [is_own; 2],
                "{label}"
            );
        }
    }

    #[test]
    fn what_could_get_round_the_filter_or_costs_too_much_is_refused() {
        for (query, cause) in [
            ("a{x='1' or y='2'}", "not PromQL"),
            ("info(a)", "info"),
            ("rate(a[8d])", "7d"),
            ("sum(", "not PromQL"),
            (&"(".repeat(2001), "2000 bytes"),
        ] {
            assert!(confined(query).unwrap_err().contains(cause), "{query}");
        }
        let smuggled = confined(r#"sum by ("a) (other) or sum by (a") (up)"#);
        assert!(
            smuggled
                .as_ref()
                .map_or(true, |text| text.contains("\"a) (other)")),
            "{smuggled:?}"
        );
        assert!(confined(&format!("{}1{}", "(".repeat(990), ")".repeat(990))).is_ok());
    }
}

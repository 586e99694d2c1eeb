//! Queries to a plane's Prometheus.

use std::time::Duration;

use api_types::{DataPlane, Problem, Reason, items, text};
use jiff::Timestamp;
use kube::Client;
use serde_json::Value;
use url::form_urlencoded::Serializer;

use crate::{
    Figures, Subject, Versions, Way,
    store::{Address, Store, TIMEOUT},
    subject::FIGURE,
};

pub struct Prometheus(Store);

/// Why a query gave no numbers.
#[derive(Debug, PartialEq)]
pub enum Fault {
    /// It can never work.
    Invalid(String),
    /// It could not be run in full, as when one of Thanos' stores is away.
    NotRun(String),
    /// Prometheus does not answer.
    Unavailable(String),
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let (Fault::Invalid(cause) | Fault::NotRun(cause) | Fault::Unavailable(cause)) = fault;
        Self::retry(Reason::PrometheusUnavailable, cause)
    }
}

/// One result of an instant query.
#[derive(Debug, PartialEq)]
pub struct Series {
    pub labels: Value,
    pub value: f64,
}

fn unavailable(cause: impl std::fmt::Display) -> Fault {
    Fault::Unavailable(format!("Prometheus: {cause}"))
}

fn number(sample: &Value) -> Option<f64> {
    text(&sample[1])
        .parse::<f64>()
        .ok()
        .filter(|number| !number.is_nan())
}

/// The `data` of an answer that is whole.
fn data(status: u16, body: &[u8]) -> Result<Value, Fault> {
    let mut answer: Value = serde_json::from_slice(body).unwrap_or_default();
    // The others only remark on how a query is written.
    let missing = items(&answer["warnings"])
        .iter()
        .map(text)
        .find(|warning| !warning.starts_with("PromQL "));
    let error = text(&answer["error"]);
    match (status, text(&answer["status"]), missing) {
        (200, "success", None) => Ok(answer["data"].take()),
        (200, "success", Some(warning)) => Err(Fault::NotRun(format!(
            "Prometheus answers only in part: {warning}"
        ))),
        (400, "error", _) => Err(Fault::Invalid(format!(
            "Prometheus refuses the query: {error}"
        ))),
        (422, "error", _) => Err(Fault::NotRun(format!(
            "Prometheus could not run the query: {error}"
        ))),
        _ => Err(unavailable(format!("it answered {status}, with no result"))),
    }
}

fn instant(data: &Value) -> Result<Vec<Series>, Fault> {
    let series = |labels: &Value, sample| {
        Some(Series {
            labels: labels.clone(),
            value: number(sample)?,
        })
    };
    match text(&data["resultType"]) {
        "vector" => Ok(items(&data["result"])
            .iter()
            .filter_map(|found| series(&found["metric"], &found["value"]))
            .collect()),
        "scalar" => Ok(Vec::from_iter(series(&Value::Null, &data["result"]))),
        _ => Err(Fault::Invalid(
            "the query gives neither a number nor an instant vector".into(),
        )),
    }
}

impl Prometheus {
    /// That of a plane.
    pub async fn open(
        plane: &DataPlane,
        way: Way<impl Future<Output = Result<Client, String>>>,
    ) -> Result<Self, Problem> {
        let missing = || {
            Problem::waiting(
                Reason::PrometheusUnavailable,
                format!("DataPlane {} {}.prometheus", plane.name(), crate::UNNAMED),
            )
        };
        let stated = plane.spec.prometheus.as_ref().ok_or_else(missing)?;
        let address = Address {
            url: &stated.url,
            is_on_plane: stated.on_plane,
            organization: plane.org(),
            secret: stated.headers_secret_ref.as_deref(),
        };
        Ok(Self(Store::open(address, way).await.map_err(unavailable)?))
    }

    async fn ask(&mut self, endpoint: &str, pairs: &[(&str, &str)]) -> Result<Value, Fault> {
        // Thanos would otherwise leave out the series of a store that is away.
        let path = format!(
            "api/v1/{endpoint}?partial_response=false&timeout={}",
            TIMEOUT.as_secs()
        );
        let form = Serializer::new(String::new()).extend_pairs(pairs).finish();
        let answer = self
            .0
            .post(&path, "application/x-www-form-urlencoded", form)
            .await
            .map_err(unavailable)?;
        data(answer.status.as_u16(), &answer.body)
    }

    /// The result of a query, which must have its project's filter.
    pub async fn query(&mut self, query: &str, at: Timestamp) -> Result<Vec<Series>, Fault> {
        instant(
            &self
                .ask("query", &[("query", query), ("time", &at.to_string())])
                .await?,
        )
    }

    /// The figures of the `window` that ends at a time.
    pub async fn figures(
        &mut self,
        subject: &Subject,
        versions: Versions<'_>,
        window: Duration,
        end: Timestamp,
    ) -> Result<Figures, Fault> {
        let mut figures = Figures::default();
        for series in self.query(&subject.query(versions, window), end).await? {
            figures.set(text(&series.labels[FIGURE]), series.value);
        }
        Ok(figures)
    }

    /// The figures of each of `count` steps of whole seconds, the last of which ends at `end`.
    pub async fn steps(
        &mut self,
        subject: &Subject,
        versions: Versions<'_>,
        step: Duration,
        count: u32,
        end: Timestamp,
    ) -> Result<Vec<Figures>, Fault> {
        let (last, length) = (end.as_second(), step.as_secs().cast_signed());
        let first = last - length * i64::from(count - 1);
        let [start, end, step_text] = [first, last, length].map(|number| number.to_string());
        let query = subject.query(versions, step);
        let pairs = [
            ("query", &*query),
            ("start", &start),
            ("end", &end),
            ("step", &step_text),
        ];
        let mut all = vec![Figures::default(); count as usize];
        for series in items(&self.ask("query_range", &pairs).await?["result"]) {
            for sample in items(&series["values"]) {
                let index = (sample[0].as_f64().unwrap_or_default() as i64 - first) / length;
                if let Some((figures, value)) = all.get_mut(index as usize).zip(number(sample)) {
                    figures.set(text(&series["metric"][FIGURE]), value);
                }
            }
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_in_part_is_no_answer() {
        let read = |warning: &str| {
            let answer = json!({ "status": "success", "data": 1, "warnings": [warning] });
            data(200, answer.to_string().as_bytes())
        };
        assert_eq!(read("PromQL warning: a mix of histograms"), Ok(json!(1)));
        assert!(matches!(read("a store is away"), Err(Fault::NotRun(_))));
        assert!(matches!(data(200, b"<html>"), Err(Fault::Unavailable(_))));
    }

    #[test]
    fn what_is_not_a_number_is_no_value() {
        let result = ["NaN", "+Inf", "2"].map(|value| json!({ "metric": {}, "value": [1, value] }));
        let found = instant(&json!({ "resultType": "vector", "result": result })).unwrap();
        assert_eq!(
            Vec::from_iter(found.iter().map(|series| series.value)),
            [f64::INFINITY, 2.0]
        );
        assert!(instant(&json!({ "resultType": "matrix" })).is_err());
    }
}

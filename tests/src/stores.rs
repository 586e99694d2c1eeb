//! Stand-ins for Prometheus and OpenSearch, for platforms whose pods are simulated.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Json, Router, extract::Request, http::StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Plane, serve};

#[derive(Clone, Default)]
pub struct Stores {
    /// What answers every request, in place of the usual.
    fault: Arc<Mutex<Option<(u16, Value)>>>,
    /// The share of a volume that is in use, if one is nearly full.
    pub volume: Arc<Mutex<Option<f64>>>,
    /// Each request's `Authorization`, and its query.
    pub asked: Arc<Mutex<Vec<(String, String)>>>,
}

fn prometheus(form: &BTreeMap<String, String>, volume: Option<f64>) -> Value {
    let figures = [
        ("requests", 120.0),
        ("errors", 3.0),
        ("latency", 0.04),
        ("cpu", 0.2),
        ("memory", 9e7),
    ];
    let series = |(name, value): (&str, f64)| {
        let number = |key: &str| form.get(key).and_then(|text| text.parse::<i64>().ok());
        let times = number("start").zip(number("end")).zip(number("step"));
        let times = times
            .into_iter()
            .flat_map(|((start, end), step)| (start..=end).step_by(step as usize));
        let values =
            Vec::from_iter(times.zip(1..).map(|(time, index)| {
                json!([time, (value * f64::from(index % 7) / 7.0).to_string()])
            }));
        json!({ "metric": { "figure": name }, "value": [0, value.to_string()], "values": values })
    };
    let claim = |share: f64| json!({ "metric": { "persistentvolumeclaim": "db" }, "value": [0, share.to_string()] });
    let result = if form["query"].contains("kubelet_volume_stats") {
        Vec::from_iter(volume.map(claim))
    } else {
        figures.map(series).into()
    };
    json!({ "status": "success", "data": { "resultType": "vector", "result": result } })
}

fn opensearch() -> Value {
    let origin = json!({ "pod_name": "gone-1", "container_name": "main" });
    let source =
        json!({ "@timestamp": api_types::now(), "log": "<b>stored</b>", "kubernetes": origin });
    json!({ "timed_out": false, "_shards": { "total": 1, "successful": 1 }, "hits": { "hits": [{ "_id": "1", "_source": source, "sort": [1] }] } })
}

impl Stores {
    /// Makes them those of the DataPlane `default`.
    pub fn of(control: &Plane) -> Self {
        let stores = Self::default();
        let own = stores.clone();
        let answer = async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let form: BTreeMap<String, String> =
                url::form_urlencoded::parse(&body).into_owned().collect();
            let credential = head
                .headers
                .get("authorization")
                .map_or("", |value| value.to_str().unwrap());
            let query = form
                .get("query")
                .cloned()
                .unwrap_or(String::from_utf8_lossy(&body).into());
            own.asked.lock().push((credential.into(), query));
            let usual = || {
                (
                    200,
                    if form.contains_key("query") {
                        prometheus(&form, *own.volume.lock())
                    } else {
                        opensearch()
                    },
                )
            };
            let (status, body) = own.fault.lock().clone().unwrap_or_else(usual);
            (StatusCode::from_u16(status).unwrap(), Json(body))
        };
        let address = json!({ "url": format!("http://{}", serve(Router::new().fallback(answer))) });
        control.patch(
            "DataPlane/default",
            json!({ "spec": { "prometheus": address, "logs": { "opensearch": address } } }),
        );
        control.ready("DataPlane/default");
        stores
    }

    /// From now on, every answer is this one, or with `None` the usual again.
    pub fn answer(&self, fault: Option<(u16, Value)>) {
        *self.fault.lock() = fault;
    }
}

//! The process's metrics. No label has a value for each object.

use std::sync::LazyLock;

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Fixed<M, const N: usize> = Family<[(&'static str, &'static str); N], M>;
type Counters<const N: usize> = Family<[(&'static str, String); N], Counter>;

macro_rules! metrics {
    ($($field:ident: $type:ty = $make:expr, $name:literal, $help:literal;)*) => {
        /// The series that every service has.
        pub struct Metrics {
            registry: Registry,
            $(#[doc = $help] pub $field: $type,)*
        }

        /// This process's series.
        pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
            let mut metrics = Metrics { registry: Registry::with_prefix("pavane"), $($field: $make,)* };
            $(metrics.registry.register($name, $help, metrics.$field.clone());)*
            metrics
        });
    };
}

fn seconds() -> Fixed<Histogram, 1> {
    Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 11)))
}

metrics! {
    reconcile_seconds: Fixed<Histogram, 1> = seconds(), "reconcile_duration_seconds", "How long reconciles take";
    queue_seconds: Fixed<Histogram, 1> = seconds(), "queue_wait_seconds", "How long objects wait for their reconcile";
    queue_depth: Fixed<Gauge, 1> = Default::default(), "queue_depth", "Objects that wait for their reconcile";
    errors: Counters<2> = Default::default(), "reconcile_errors", "Reconciles that ended with something wrong";
    objects: Fixed<Gauge, 2> = Default::default(), "objects", "This replica's objects, as ready, progressing, resting or failing";
    shards: Gauge = Default::default(), "shards_held", "The shards that this replica works on";
    events: Counters<2> = Default::default(), "events", "Kubernetes events posted";
    plane_requests: Counters<2> = Default::default(), "plane_requests", "Requests to planes, watches aside";
    drift_repairs: Counters<1> = Default::default(), "drift_repairs", "Objects restored after an edit or a deletion";
    grants: Fixed<Counter, 1> = Default::default(), "broker_grants", "The broker's answers, as granted, failed or refused";
}

impl Metrics {
    /// In the OpenMetrics text format.
    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string can't fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}

//! The way to each plane's Prometheus.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use api_types::{PlaneRef, Problem};
use controller_runtime::Writer;
use dataplane_client::{Broker, Connections};
use hierarchy::Target;
use monitoring::{Prometheus, Way};
use parking_lot::Mutex;

/// A Prometheus that is away for less than this is only being restarted.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Metrics {
    control: kube::Client,
    planes: Arc<Connections>,
    /// Since when the alerts of the object with each UID could not be checked.
    unchecked: Arc<Mutex<HashMap<String, Instant>>>,
}

impl Metrics {
    pub fn new(broker: Broker, write: &Writer) -> Self {
        Self {
            control: write.client.clone(),
            planes: Connections::new(broker, write.store.clone()).into(),
            unchecked: Arc::default(),
        }
    }

    /// The Prometheus of an environment's plane.
    pub async fn open(&self, target: &Target) -> Result<Prometheus, Problem> {
        let plane = async |plane: PlaneRef| {
            self.planes
                .client(plane)
                .await
                .map_err(|problem| problem.message)
        };
        Prometheus::open(
            &target.plane,
            Way {
                control: self.control.clone(),
                plane: plane(target.plane_ref()),
            },
        )
        .await
    }

    /// Notes whether an object's alerts could be checked, and says whether they could not for some while.
    pub fn stays_unchecked(&self, uid: &str, is_unchecked: bool) -> bool {
        let mut all = self.unchecked.lock();
        if !is_unchecked {
            all.remove(uid);
            return false;
        }
        all.entry(uid.into()).or_insert_with(Instant::now).elapsed() >= PATIENCE
    }
}

//! The way to a plane. It outlives the [`Cluster`] that it leads to, which starts anew when the plane's address changes.

use std::{sync::Arc, time::Duration};

use api_types::{PlaneRef, Problem};
use controller_runtime::{Hub, Reader, Topic};
use dataplane_client::{Broker, Connection};
use kube::Client;
use parking_lot::Mutex;

use crate::{Cluster, Profile, cluster::Shared, kind_watch::Topics};

/// What is the same for each of a service's planes.
#[derive(Clone)]
pub(crate) struct Settings {
    pub broker: Broker,
    pub hub: Hub,
    /// The least time between two requests to one plane.
    pub spacing: Duration,
    /// In a test, what stands for every plane.
    pub plane_client: Option<Client>,
}

pub(crate) struct Connector {
    shared: Shared,
    cluster: Mutex<Option<Arc<Cluster>>>,
}

impl Connector {
    /// Starts to ask the broker for the plane's credential.
    pub fn new(
        profile: &'static Profile,
        settings: &Settings,
        plane: &PlaneRef,
        organization: &str,
    ) -> Self {
        let topics = Topics {
            plane: Topic::of((profile.manager, plane, organization)),
        };
        let hub = settings.hub.clone();
        let connection = match settings.plane_client.clone() {
            Some(client) => Connection::fixed(plane.clone(), client),
            None => settings
                .broker
                .connect(plane.clone(), move || hub.notify(topics.plane)),
        };
        let shared = Shared {
            profile,
            plane: plane.clone(),
            organization: organization.into(),
            hub: settings.hub.clone(),
            topics,
            connection: Arc::new(connection),
            spacing: settings.spacing,
        };
        Self {
            shared,
            cluster: Mutex::default(),
        }
    }

    /// Whether a credential is at hand now.
    pub fn is_connected(&self) -> bool {
        self.shared.connection.ready_client().is_some()
    }

    /// The plane, once there is a credential for it. The reader is woken when that changes.
    pub async fn open(&self, read: &Reader) -> Result<Arc<Cluster>, Problem> {
        read.follow(self.shared.topics.plane);
        let client = self
            .shared
            .connection
            .client()
            .await
            .inspect_err(|_| *self.cluster.lock() = None)?;
        let cluster = {
            let mut cluster = self.cluster.lock();
            cluster.take_if(|cluster| !Arc::ptr_eq(&cluster.client, &client));
            cluster
                .get_or_insert_with(|| Cluster::start(&self.shared, client))
                .clone()
        };
        cluster.await_discovery().await?;
        Ok(cluster)
    }
}
